package native

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/trace"
)

var errImplausible = errors.New("its counters are damaged: they give impossible times or sizes")

func (f *rankFile) duration(ticks int64) time.Duration { return f.scale.duration(ticks) }
func (f *rankFile) time(tick uint64) trace.Time        { return f.scale.time(tick) }

// lastTick is that of the last event.
func (f *rankFile) lastTick() uint64 {
	var last uint64
	for _, r := range f.records {
		last = max(last, r.latestTick())
	}
	if f.Flags&flagFinished == 0 || last == 0 {
		last = max(last, f.latest().Tick)
	}
	return last
}

// locate gives the definitions for a record that is about a function.
type locate func(record) (trace.RegionID, trace.SiteID)

// toProcess converts a rank's file to the model.
func (f *rankFile) toProcess(state trace.State, find locate) (*trace.Process, error) {
	last := f.lastTick()
	p := &trace.Process{
		Rank:       trace.Rank(f.Rank),
		State:      state,
		Host:       f.process.get("host"),
		Library:    libraryName(f.process.get("library")),
		Command:    f.process.all("arg"),
		Begin:      f.time(f.Begin.Tick),
		End:        f.time(last),
		Origin:     time.Unix(0, f.BeginUnix),
		Paused:     f.duration(int64(f.PausedTicks)),
		Clock:      f.scale.Clock,
		Threads:    f.threads(find),
		Concurrent: f.Flags&flagConcurrent != 0,
		Usage:      f.usage(),
		Gaps: trace.Gaps{
			Lost:            f.Flags&(flagLost|flagTimersLost) != 0,
			Pathless:        f.Flags&flagPathsFolded != 0,
			Overrun:         f.Flags&flagTimersOverrun != 0,
			Folded:          f.Flags&flagFolded != 0,
			Stale:           f.Flags&flagUnmapped != 0 && f.Flags&(flagFinished|flagExited) == 0,
			UnsizedReceives: f.UnsizedReceives,
			AssumedReceives: f.AssumedReceives,
			UntimedPolls:    f.UntimedPolls,
			UnsureTime:      f.duration(f.UnsureTicks),
		},
	}
	if f.PausedSince != 0 && f.PausedSince < last {
		p.Paused += f.duration(int64(last - f.PausedSince))
	}
	if f.Flags&flagSync != 0 {
		p.Sync = trace.SyncOn
	} else if f.Flags&flagSyncAsked != 0 {
		p.Sync = trace.SyncRefused
	}
	if span := p.End.Sub(p.Begin); span < 0 || span > trace.LongestRun || p.Paused < 0 || p.Paused > trace.LongestRun {
		return nil, errImplausible
	}
	f.addLifeSigns(p)
	f.addExtent(p)
	if state != trace.Finished {
		f.addPending(p, find)
	}
	return p, f.addTraffic(p, find)
}

func (f *rankFile) addLifeSigns(p *trace.Process) {
	p.Alive = p.Origin.Add(p.End.Sub(p.Begin))
	if noted := time.Unix(0, max(f.AliveUnix, f.DiedUnix)); noted.After(p.Alive) {
		p.Alive = noted
	}
	if f.DiedUnix != 0 {
		p.Died = time.Unix(0, f.DiedUnix)
	}
}

// threadNumbers lists the threads that the model shows, in its order.
func (f *rankFile) threadNumbers() []uint16 {
	var numbers []uint16
	for _, r := range f.records {
		if _, has := r.function(); has && r.kind() <= kindCall || r.isRoot() {
			numbers = append(numbers, r.Thread)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

type counterKey struct {
	thread uint16
	site   uint64
	tag    uint32
}

func (f *rankFile) threads(find locate) []trace.Thread {
	parts := map[counterKey]record{}
	for _, r := range f.records {
		if r.kind() == kindHit || r.kind() == kindSync {
			parts[counterKey{r.Thread, r.Site, r.Tag}] = r
		}
	}
	threads := map[uint16]trace.Thread{}
	for _, r := range f.records {
		id, has := r.function()
		if !has || r.kind() > kindCall {
			continue
		}
		thread := threads[r.Thread]
		region, site := find(r)
		if r.kind() == kindThread {
			thread.Ended = r.Detail == threadEnded
			thread.Last = &trace.Position{Region: region, Site: site, Inside: r.Count > r.Amount,
				Since: f.time(uint64(max(r.Count, r.Amount)))}
		} else {
			part := func(kind uint32) record { return parts[counterKey{r.Thread, r.Site, kind<<kindShift | id}] }
			calls := trace.Calls{Region: region, Site: site, Count: r.Count, Time: f.duration(r.Amount),
				SyncWait: f.duration(min(part(kindSync).Amount, r.Amount))}
			if function, _ := mpi.Lookup(f.functions[id]); function.Polls() {
				calls.EmptyPolls = max(0, r.Count-part(kindHit).Count)
				calls.EmptyPollTime = f.duration(max(0, r.Amount-part(kindHit).Amount))
			}
			thread.Calls = append(thread.Calls, calls)
		}
		threads[r.Thread] = thread
	}
	var ordered []trace.Thread
	for _, number := range f.threadNumbers() {
		ordered = append(ordered, threads[number])
	}
	return ordered
}

// addTraffic sums over threads first, since one thread may take back a cancelled send that another counted.
func (f *rankFile) addTraffic(p *trace.Process, find locate) error {
	sums := map[counterKey]record{}
	for _, r := range f.records {
		if r.kind() >= kindSent && r.kind() <= kindMessage {
			key := counterKey{site: r.Site, tag: r.Tag}
			r.Count += sums[key].Count
			r.Amount += sums[key].Amount
			sums[key] = r
		}
	}
	byKey := func(a, b record) int { return cmp.Or(cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.Site, b.Site)) }
	for _, r := range slices.SortedFunc(maps.Values(sums), byKey) {
		switch {
		case (r.Count < 0 || r.Amount < 0) && !p.Gaps.Folded:
			return errImplausible
		case r.Count == 0 && r.Amount == 0:
		case r.kind() != kindMessage:
			transfers := trace.Transfers{Size: trace.SizeClass(r.item()), Count: r.Count, Bytes: r.Amount}
			transfers.Region, transfers.Site = find(r)
			if r.kind() == kindReceived {
				transfers.Direction = trace.Received
			}
			p.Transfers = append(p.Transfers, transfers)
		case r.item() == peerForeign:
			p.Gaps.ForeignMessages += r.Count
		case r.item() != peerFolded:
			p.Messages = append(p.Messages, trace.Messages{To: trace.Rank(r.item()), Count: r.Count, Bytes: r.Amount})
		}
	}
	return nil
}

func (f *rankFile) usage() *trace.Usage {
	from, to := f.Ready, f.latest()
	if to.Monotonic <= from.Monotonic {
		return nil
	}
	usage := &trace.Usage{
		Span:        time.Duration(to.Monotonic - from.Monotonic),
		CPU:         time.Duration(to.CPU - from.CPU),
		Preemptions: to.Preemptions - from.Preemptions,
		CPUs:        parseCPUs(f.process.get("cpus")),
	}
	if from.Runqueue >= 0 && to.Runqueue >= 0 {
		usage.Runqueue = new(time.Duration(to.Runqueue - from.Runqueue))
	}
	return usage
}

// parseCPUs reads rising ranges, such as "0-3,8-8,". Anything else gives nil.
func parseCPUs(list string) []int {
	var cpus []int
	for part := range strings.SplitSeq(strings.TrimSuffix(list, ","), ",") {
		from, to, _ := strings.Cut(part, "-")
		first, errFirst := strconv.ParseUint(from, 10, 13)
		last, errLast := strconv.ParseUint(to, 10, 13)
		if errFirst != nil || errLast != nil || len(cpus) > 0 && int(first) <= cpus[len(cpus)-1] {
			return nil
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, int(cpu))
		}
	}
	return cpus
}

// libraryName keeps the name and version, without what follows about packaging.
func libraryName(library string) string {
	name, _, _ := strings.Cut(library, ",")
	return strings.Join(strings.Fields(strings.Replace(name, "Version:", "", 1)), " ")
}
