package report

import (
	"encoding/json"
	"io"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
)

// The JSON document. docs/report.md describes it. A key that has been released keeps its meaning for
// good, and what is unknown is null.
type (
	document struct {
		Schema     int             `json:"schema"`
		Command    []string        `json:"command"`
		Hosts      []string        `json:"hosts"`
		Library    *string         `json:"mpi_library"`
		Ranks      int             `json:"ranks"`
		Complete   bool            `json:"complete"`
		Missing    []trace.Rank    `json:"missing_ranks"`
		Unfinished []trace.Rank    `json:"unfinished_ranks"`
		Duration   *time.Duration  `json:"duration_ns"`
		MPIShare   *float64        `json:"mpi_share"`
		Waiting    *time.Duration  `json:"waiting_ns"`
		Range      *rangeJSON      `json:"range"`
		Trace      *traceJSON      `json:"trace"`
		Damage     []string        `json:"damage"`
		Efficiency *efficiencyJSON `json:"efficiency"`
		matchingJSON
		Findings     []findings.Finding `json:"findings"`
		Warnings     []string           `json:"warnings"`
		Functions    []functionJSON     `json:"functions"`
		Sites        []siteJSON         `json:"sites"`
		Messages     []pairJSON         `json:"messages"`
		Sizes        []sizeJSON         `json:"sizes"`
		RankProfiles []rankJSON         `json:"processes"`
		Tree         []nodeJSON         `json:"tree"`
		Compute      *computeJSON       `json:"compute"`
	}
	efficiencyJSON struct {
		Parallel      float64  `json:"parallel"`
		LoadBalance   float64  `json:"load_balance"`
		Communication float64  `json:"communication"`
		Serialisation *float64 `json:"serialisation"`
		Transfer      *float64 `json:"transfer"`
	}
	functionJSON struct {
		Name  string `json:"name"`
		Calls int64  `json:"calls"`
		timesJSON
		bytesJSON
		EmptyPolls *int64         `json:"empty_polls"`
		SyncWait   *time.Duration `json:"sync_wait_ns"`
	}
	timesJSON struct {
		Time    *time.Duration `json:"time_ns"`
		Self    *time.Duration `json:"self_time_ns"`
		Min     *time.Duration `json:"min_time_ns"`
		MinRank *trace.Rank    `json:"min_rank"`
		Mean    *time.Duration `json:"mean_time_ns"`
		Max     *time.Duration `json:"max_time_ns"`
		MaxRank *trace.Rank    `json:"max_rank"`
	}
	bytesJSON struct {
		Sent     *int64 `json:"bytes_sent"`
		Received *int64 `json:"bytes_received"`
	}
	frameJSON struct {
		File     *string `json:"file"`
		Line     *int    `json:"line"`
		Function *string `json:"function"`
		Module   *string `json:"module"`
		Offset   *uint64 `json:"offset"`
	}
	siteJSON struct {
		functionJSON
		frameJSON
		Callers []frameJSON `json:"callers"`
	}
	pairJSON struct {
		From  trace.Rank `json:"from"`
		To    trace.Rank `json:"to"`
		Count int64      `json:"count"`
		Bytes *int64     `json:"bytes"`
	}
	sizeJSON struct {
		Name      string `json:"name"`
		Direction string `json:"direction"`
		Least     int64  `json:"min_bytes"`
		Most      int64  `json:"max_bytes"`
		Count     int64  `json:"count"`
		Bytes     int64  `json:"bytes"`
	}
	rankJSON struct {
		Rank     trace.Rank     `json:"rank"`
		Host     *string        `json:"host"`
		State    trace.State    `json:"state"`
		Threads  int            `json:"threads"`
		Duration *time.Duration `json:"duration_ns"`
		Paused   *time.Duration `json:"paused_ns"`
		Work     *time.Duration `json:"work_ns"`
		MPITime  *time.Duration `json:"mpi_time_ns"`
		Calls    int64          `json:"calls"`
		bytesJSON
		Untimed     *int64         `json:"untimed_polls"`
		CPUs        []int          `json:"cpus"`
		CPUTime     *time.Duration `json:"cpu_time_ns"`
		Preemptions *int64         `json:"preemptions"`
		Runqueue    *time.Duration `json:"runqueue_ns"`
		Clock       clockJSON      `json:"clock"`
	}
)

// JSON writes the whole profile.
func JSON(w io.Writer, p *profile.Profile, found []findings.Finding) error {
	function := func(r profile.Row) functionJSON {
		return functionJSON{p.Regions[r.Region].Name, r.Calls, timesToJSON(p, r), bytesToJSON(r.Totals),
			nullIf(!p.KnowsEmptyPolls(r), r.EmptyPolls), nullIf(!p.Synced(), r.SyncWait)}
	}
	d := document{
		Schema:       1,
		Command:      p.Command,
		Hosts:        hostsOf(p),
		Library:      orNull(p.Ranks[0].Library),
		Ranks:        p.Definitions.Ranks,
		Complete:     p.Complete(),
		Missing:      neverNull(p.Missing),
		Unfinished:   neverNull(p.RanksWhere(func(r profile.Rank) bool { return r.State != trace.Finished })),
		Duration:     nullIf(p.Untimed, p.Duration),
		matchingJSON: matchingToJSON(p.Matching),
		Range:        rangeToJSON(p),
		Trace:        traceToJSON(p),
		Damage:       neverNull(p.Trace.Damage),
		Findings:     neverNull(found),
		Warnings:     neverNull(p.Warnings),
		Functions:    each(p.Functions, function),
		Sites: each(p.Sites, func(r profile.Row) siteJSON {
			frames := each(p.Frames(r.Site), frameToJSON)
			return siteJSON{function(r), frames[0], frames[1:]}
		}),
		Messages: each(p.Messages, func(m profile.Pair) pairJSON { return pairJSON{m.From, m.To, m.Count, nullIf(m.Unsized > 0, m.Bytes)} }),
		Sizes: each(p.Sizes, func(s profile.Size) sizeJSON {
			least, most := s.Class.Bounds()
			return sizeJSON{p.Regions[s.Region].Name, directions[s.Direction], least, most, s.Count, s.Bytes}
		}),
		RankProfiles: each(p.Ranks, func(r profile.Rank) rankJSON { return rankToJSON(p, r) }),
		Tree:         treeToJSON(p),
		Compute:      computeToJSON(p.Code),
	}
	if p.RankTime > 0 || !p.FromEvents() {
		d.MPIShare = new(profile.Share(p.MPITime, p.RankTime))
	}
	if e := p.Efficiency; e != nil {
		serialisation, transfer, known := p.SplitCommunication()
		d.Efficiency = &efficiencyJSON{e.Parallel, e.LoadBalance, e.Communication, nullIf(!known, serialisation), nullIf(!known, transfer)}
	}
	if p.Waiting != nil {
		d.Waiting = &p.Waiting.Time
	}
	if p.Format == trace.Perf { // its calls are unknown, and so is all that follows from them
		d.MPIShare, d.Efficiency, d.RankProfiles = nil, nil, nil
		d.Complete = d.Complete && (p.Code == nil || p.Code.Lost == 0)
	}
	encoder := json.NewEncoder(printableJSON{w})
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(d)
}

func frameToJSON(f trace.Frame) frameJSON {
	return frameJSON{orNull(f.File), orNull(f.Line), orNull(f.Function), orNull(f.Module), orNull(f.Offset)}
}

func timesToJSON(p *profile.Profile, r profile.Row) timesJSON {
	if p.Untimed {
		return timesJSON{}
	}
	return timesJSON{&r.Time, &r.Self, &r.Min, &r.MinRank, &r.Mean, &r.Max, &r.MaxRank}
}

func bytesToJSON(t profile.Totals) bytesJSON {
	return bytesJSON{nullIf(t.UnsizedSent > 0, t.Sent), nullIf(t.UnsizedReceived > 0, t.Received)}
}

func rankToJSON(p *profile.Profile, r profile.Rank) rankJSON {
	j := rankJSON{Rank: r.Rank, Host: orNull(r.Host), State: r.State, Threads: r.Threads, Calls: r.Calls,
		bytesJSON: bytesToJSON(r.Totals), Clock: clockToJSON(r.Clock)}
	if !p.Untimed {
		j.Duration, j.Paused, j.Work, j.MPITime = &r.Span, &r.Paused, new(r.Work()), new(r.InMPI+r.Lifecycle)
	}
	if !r.Clipped || r.Gaps.UntimedPolls == 0 {
		j.Untimed = &r.Gaps.UntimedPolls
	}
	if u := r.Usage; u != nil {
		j.CPUs, j.CPUTime, j.Preemptions, j.Runqueue = u.CPUs, &u.CPU, &u.Preemptions, u.Runqueue
	}
	return j
}

func each[From, To any](items []From, convert func(From) To) []To {
	result := make([]To, len(items))
	for i, item := range items {
		result[i] = convert(item)
	}
	return result
}

func neverNull[T any](items []T) []T { return append([]T{}, items...) }

func orNull[T comparable](value T) *T {
	var zero T
	return nullIf(value == zero, value)
}

func nullIf[T any](unknown bool, value T) *T {
	if unknown {
		return nil
	}
	return &value
}
