package native

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/symbol"
	"github.com/rankscope/rankscope/internal/trace"
)

// These mirror internal/probe/c/layout.h. path.c says how the records are kept.
const (
	pathFolded      = 1
	pathUntraced    = 2
	pathParentShift = 32
	firstTimer      = 1 << 16
	pathDepthLimit  = 256
	textPiece       = 24
	textIsSymbol    = 1 << 15
)

func (r record) isRoot() bool { return r.kind() == kindPath && r.item() == noFunction }

// latestTick is that of a thread's latest event, as far as this record tells.
func (r record) latestTick() uint64 {
	switch {
	case r.kind() == kindThread:
		return max(uint64(r.Count), uint64(r.Amount))
	case r.isRoot():
		return uint64(r.Amount)
	}
	return 0
}

// timerNames gives the regions' names by the timers' numbers. It leaves out a name that is still being written.
func (f *rankFile) timerNames() map[uint32]string {
	type pieceKey struct {
		timer uint32
		piece uint16
	}
	pieces := map[pieceKey]record{}
	for _, r := range f.records {
		if r.kind() == kindText {
			pieces[pieceKey{r.item(), r.Detail &^ textIsSymbol}] = r
		}
	}
	names := map[uint32]string{}
	for key, first := range pieces {
		var text []byte
		for r, more := first, key.piece == 0; more; r, more = pieces[key] {
			text = order.AppendUint64(order.AppendUint64(order.AppendUint64(text, r.Site), uint64(r.Count)), uint64(r.Amount))
			if end := bytes.IndexByte(text[len(text)-textPiece:], 0); end >= 0 {
				names[key.timer] = regionName(string(text[:len(text)-textPiece+end]), first.Detail&textIsSymbol != 0)
				break
			}
			key.piece++
		}
	}
	return names
}

// regionName keeps a timer apart from the MPI function after which it may be named.
func regionName(text string, isSymbol bool) string {
	if isSymbol {
		text = symbol.SourceName(text)
	}
	if _, taken := mpi.Lookup(text); taken {
		return text + " (timer)"
	}
	return cmp.Or(strings.ToValidUTF8(text, "\uFFFD"), "(unnamed)")
}

// timerTotals turns one thread's records of paths into the model.
type timerTotals struct {
	file    *rankFile
	regions regionsOf
	latest  uint64 // the tick up to which open timers are known to have lasted
	paths   []trace.Path
	calls   map[trace.RegionID]*trace.Calls
}

// regionsOf gives the region of a path's item, if it is known.
type regionsOf func(item uint32) (trace.RegionID, bool)

// addTimers adds each thread's call tree, and its timers to its calls.
func (f *rankFile) addTimers(p *trace.Process, names map[uint32]string, regions regionsOf) error {
	byThread, latest := map[uint16][]record{}, map[uint16]uint64{}
	for _, r := range f.records {
		if latest[r.Thread] = max(latest[r.Thread], r.latestTick()); r.kind() == kindPath {
			byThread[r.Thread] = append(byThread[r.Thread], r)
		}
	}
	for _, r := range f.records {
		if name, known := names[r.item()-firstTimer]; known && r.kind() == kindPath && r.Site == pathUntraced && r.Count > 0 {
			p.Throttled = append(p.Throttled, trace.Throttled{Name: name, Count: r.Count})
		}
	}
	for i, number := range f.threadNumbers() {
		if byThread[number] == nil {
			continue
		}
		t := timerTotals{file: f, regions: regions, latest: latest[number], calls: map[trace.RegionID]*trace.Calls{}}
		if !t.add(&p.Threads[i], byThread[number], &p.Gaps) {
			return errImplausible
		}
	}
	return nil
}

func (t *timerTotals) timeOf(r record) time.Duration {
	if r.Amount < 0 { // it is open
		return t.file.duration(max(0, r.Amount+int64(t.latest)))
	}
	return t.file.duration(r.Amount)
}

func (t *timerTotals) callsOf(region trace.RegionID) *trace.Calls {
	if t.calls[region] == nil {
		t.calls[region] = &trace.Calls{Region: region, Site: trace.NoSite}
	}
	return t.calls[region]
}

// add takes the records in the order in which they were made, and so each parent before its children.
func (t *timerTotals) add(thread *trace.Thread, records []record, gaps *trace.Gaps) (plausible bool) {
	places := map[uint64]int32{} // by site of their children
	var depths []int
	for _, r := range records {
		region, known := t.regions(r.item())
		parent, hasParent := places[r.Site]
		switch spent := t.timeOf(r); {
		case r.isRoot():
			places[uint64(r.Detail)<<pathParentShift] = trace.NoPath
		case r.Count < 0 || spent > trace.LongestRun:
			return false
		case r.Site == pathUntraced:
		case known && r.Site == pathFolded:
			calls := t.callsOf(region)
			calls.Count, calls.Time, calls.Inner = calls.Count+r.Count, calls.Time+spent, calls.Inner+spent
		case !known || !hasParent || parent != trace.NoPath && depths[parent] > pathDepthLimit:
			gaps.Lost = true
		default:
			depths = append(depths, 1)
			if parent != trace.NoPath {
				depths[len(t.paths)] += depths[parent]
			}
			if r.item() >= firstTimer {
				places[uint64(r.Detail)<<pathParentShift] = int32(len(t.paths))
			}
			t.paths = append(t.paths, trace.Path{Parent: parent, Region: region, Count: r.Count, Time: spent, Self: spent})
		}
	}
	t.sum(thread)
	return true
}

// sum works out self times and the timers' totals. MPI calls outside any timer are what the paths leave of theirs.
func (t *timerTotals) sum(thread *trace.Thread) {
	outside := map[trace.RegionID]*trace.Path{}
	var inOrder []*trace.Path
	for _, c := range thread.Calls {
		if outside[c.Region] == nil {
			outside[c.Region] = &trace.Path{Parent: trace.NoPath, Region: c.Region}
			inOrder = append(inOrder, outside[c.Region])
		}
		outside[c.Region].Count += c.Count
		outside[c.Region].Time += c.Time
	}
	for _, path := range t.paths {
		if path.Parent != trace.NoPath {
			t.paths[path.Parent].Self = max(0, t.paths[path.Parent].Self-path.Time)
		}
	}
	for _, path := range t.paths {
		if rest := outside[path.Region]; rest != nil {
			rest.Count, rest.Time = rest.Count-path.Count, rest.Time-path.Time
			continue
		}
		calls := t.callsOf(path.Region)
		calls.Count, calls.Inner = calls.Count+path.Count, calls.Inner-path.Self
		if !t.isRecursion(path) {
			calls.Time, calls.Inner = calls.Time+path.Time, calls.Inner+path.Time
		}
	}
	for _, rest := range inOrder {
		if rest.Count > 0 {
			rest.Time = max(0, rest.Time)
			rest.Self = rest.Time
			t.paths = append(t.paths, *rest)
		}
	}
	first := len(thread.Calls)
	for _, calls := range t.calls {
		calls.Inner = max(0, calls.Inner)
		thread.Calls = append(thread.Calls, *calls)
	}
	slices.SortFunc(thread.Calls[first:], func(a, b trace.Calls) int { return cmp.Compare(a.Region, b.Region) })
	thread.Paths = t.paths
}

func (t *timerTotals) isRecursion(path trace.Path) bool {
	for at := path.Parent; at != trace.NoPath; at = t.paths[at].Parent {
		if t.paths[at].Region == path.Region {
			return true
		}
	}
	return false
}
