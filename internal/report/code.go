package report

import (
	"fmt"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/hot"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// This file has what a report adds for a run that was sampled.

func hasCode(p *profile.Profile) bool { return p.Code != nil && len(p.Code.Functions) > 0 }

func codeTable(code *hot.Profile) table {
	if code == nil {
		code = &hot.Profile{}
	}
	return tableOf[hot.Function]{rows: code.Functions, columns: []column[hot.Function]{
		{title: "Compute in", left: true, value: func(f hot.Function) cell { return words(samples.FunctionName(f.Frame)) }},
		{key: "name", value: func(f hot.Function) cell { return words(f.Function) }},
		{key: "module", value: func(f hot.Function) cell { return words(f.Module) }},
		{title: "Share", key: "share", value: func(f hot.Function) cell { return share(profile.Share(f.Time, code.Time)) }},
		{key: "samples", value: func(f hot.Function) cell { return count(f.Samples) }},
		timeColumnOf("", "cpu_time_ns", func(f hot.Function) time.Duration { return f.Time }),
		{title: "Min (rank)", value: func(f hot.Function) cell { return onRank(duration(f.Min), f.MinRank) }},
		timeColumnOf("", "min_time_ns", func(f hot.Function) time.Duration { return f.Min }),
		{key: "min_rank", value: func(f hot.Function) cell { return number(f.MinRank) }},
		timeColumnOf("Mean", "mean_time_ns", func(f hot.Function) time.Duration { return f.Mean }),
		{title: "Max (rank)", value: func(f hot.Function) cell { return onRank(duration(f.Max), f.MaxRank) }},
		timeColumnOf("", "max_time_ns", func(f hot.Function) time.Duration { return f.Max }),
		{key: "max_rank", value: func(f hot.Function) cell { return number(f.MaxRank) }},
		{title: titleIf(len(code.Functions) > 0 && code.Functions[0].Line.Line > 0, "Most at"), left: true, value: func(f hot.Function) cell { return words(samples.Place(f.Line)) }},
		{key: "file", value: func(f hot.Function) cell { return words(f.Line.File) }},
		{key: "line", value: func(f hot.Function) cell { return orUnknown(f.Line.Line) }},
	}}
}

func notableCode(code *hot.Profile) int {
	const most = 5
	return notable(each(code.Functions, func(f hot.Function) float64 { return profile.Share(f.Time, code.Time) }), most)
}

func aboutCode(p *profile.Profile) string {
	if !hasCode(p) {
		return "No sample of the CPU clock was taken outside MPI."
	}
	where := "outside MPI"
	if p.Sampling.Limited {
		where += ", in the regions that the program chose"
	}
	return fmt.Sprintf("Shares are of the %s of CPU time %s, estimated from %s.", units.Duration(p.Code.Time), where, units.Plural(p.Code.Samples, "sample"))
}

func (s screen) code(limit int, rest string) {
	if hasCode(s.p) {
		s.leftOut(codeTable(s.p.Code).writeText(s, s.style, limit), rest)
	}
	s.note(aboutCode(s.p))
}

type (
	computeJSON struct {
		Samples   int64             `json:"samples"`
		Lost      int64             `json:"lost_samples"`
		Time      time.Duration     `json:"cpu_time_ns"`
		Functions []hotFunctionJSON `json:"functions"`
	}
	hotFunctionJSON struct {
		Name    *string       `json:"name"`
		Module  *string       `json:"module"`
		Share   float64       `json:"share"`
		Samples int64         `json:"samples"`
		Time    time.Duration `json:"cpu_time_ns"`
		Min     time.Duration `json:"min_time_ns"`
		MinRank trace.Rank    `json:"min_rank"`
		Mean    time.Duration `json:"mean_time_ns"`
		Max     time.Duration `json:"max_time_ns"`
		MaxRank trace.Rank    `json:"max_rank"`
		File    *string       `json:"file"`
		Line    *int          `json:"line"`
	}
)

func computeToJSON(code *hot.Profile) *computeJSON {
	if code == nil || code.Failure != nil {
		return nil
	}
	return &computeJSON{code.Samples, code.Lost, code.Time, each(code.Functions, func(f hot.Function) hotFunctionJSON {
		return hotFunctionJSON{orNull(f.Function), orNull(f.Module), profile.Share(f.Time, code.Time), f.Samples, f.Time,
			f.Min, f.MinRank, f.Mean, f.Max, f.MaxRank, orNull(f.Line.File), orNull(f.Line.Line)}
	})}
}
