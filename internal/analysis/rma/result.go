package rma

import (
	"cmp"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/stats"
	"github.com/rankscope/rankscope/internal/trace"
)

// Unknown stands for a time or a size that the trace does not give. No real one is negative.
const Unknown = -1

// Result is the one-sided communication of what was chosen of a run.
type Result struct {
	*trace.Definitions
	Choice Choice

	Costs   Costs[stats.Summary]
	Ranks   []*Rank   // those that are chosen and could be read, ascending
	Windows []*Window // those that are chosen, by ID
	Pairs   []Pair    // most bytes first
	// AllRanks has those with a trace, chosen or not; only the chosen have costs. AllWindows counts the run's windows.
	AllRanks   []*Rank
	AllWindows int

	Omissions Omissions
	Complete  bool // every rank finished, and no event was lost
	// Unsynchronised says that there are operations, but that the whole trace has no other one-sided call.
	Unsynchronised bool
	Trace          profile.TraceWarnings
	Warnings       []string
}

// Cost is what the calls of one function took. Only operations have bytes and bounds.
type Cost[Stats any] struct {
	Function Function
	Calls    int64
	Bytes    Bytes
	// Bound ends where the data has to arrive, and OriginBound at the origin.
	Duration, Bound, OriginBound Stats
}

// Costs has the functions that were called, in their order.
type Costs[Stats any] []Cost[Stats]

// Of gives a function's cost, which is empty if it was not called.
func (c Costs[Stats]) Of(f Function) Cost[Stats] {
	if i := slices.IndexFunc(c, func(cost Cost[Stats]) bool { return cost.Function == f }); i >= 0 {
		return c[i]
	}
	return Cost[Stats]{Function: f}
}

// Operations sums the calls that move data.
func (c Costs[Stats]) Operations() (calls int64, bytes Bytes) {
	for _, cost := range c {
		if cost.Function.IsOperation() {
			calls += cost.Calls
			bytes.add(cost.Bytes)
		}
	}
	return calls, bytes
}

// Bytes is payload, of both directions together.
type Bytes struct {
	Known   int64
	Unsized int64 // operations whose size the trace does not give
}

func (b *Bytes) add(more Bytes) { b.Known, b.Unsized = b.Known+more.Known, b.Unsized+more.Unsized }

// Rank is what one rank did.
type Rank struct {
	Rank  trace.Rank
	Host  string
	Clock trace.Clock
	State trace.State
	// RunTime goes from the start of MPI_Init to the end of MPI_Finalize. Span is the part of the chosen range between
	// the rank's first event and its last.
	RunTime, Span time.Duration
	Initialised   trace.Time // when MPI_Init returned

	Costs      Costs[stats.Summary]
	InRMA      time.Duration
	EmptyTests Tests
	Fences     int64 // the closing ones at which it and another rank arrived
	Delays     [EpochKinds]Delay
}

// Tests are calls of MPI_Win_test that found nothing, where the trace has only their sum.
type Tests struct {
	Calls int64
	Time  time.Duration
}

// Delay is the waiting of other ranks for one, in epochs of one kind.
type Delay struct {
	Times  int64         // for fences, how often it came last
	Waited time.Duration // by all others together, directly or through ranks that it held up
	// PerWaiter is Waited, with each fence's part divided among the other ranks that were there.
	PerWaiter time.Duration
	Lead      time.Duration // by which it came after the last but one at fences
	Worst     Occasion      // if any has waited
}

// Occasion is one epoch in which others waited for a rank, and the call at which that rank was late.
type Occasion struct {
	Window int
	Epoch  int64 // as that rank numbers it
	Site   trace.SiteID
	Waited time.Duration
}

// Pair is the operations of one origin on one target.
type Pair struct {
	Origin, Target trace.Rank
	Calls          int64
	Bytes          Bytes
}

// Window is one window, as all its members see it.
type Window struct {
	ID      int          // in the order in which windows are met when ranks are read in theirs
	Members []trace.Rank // in the order of its communicator; NoRank for one that is unknown
	MadeBy  Function     // 0 if no rank was seen to create it
	Parts   []*Part      // of the members that were seen to use it, by world rank

	Costs  Costs[stats.Totals]
	Use    [EpochKinds]Use
	Epochs []*Epoch // if they were asked for: by kind, origin and number
	// Uncorrected says that its members' clocks may not agree.
	Uncorrected bool

	fences fenceState
	locks  lockState
	epochs map[epochKey]*Epoch
}

// Part gives a member's side of the window, or nil.
func (w *Window) Part(rank trace.Rank) *Part {
	if i, found := slices.BinarySearchFunc(w.Parts, rank, func(p *Part, rank trace.Rank) int { return cmp.Compare(p.Rank, rank) }); found {
		return w.Parts[i]
	}
	return nil
}

// Part is one member's side of a window.
type Part struct {
	Rank               trace.Rank
	Size               int64 // unknown for a dynamic window
	Attached           int64 // to a dynamic window, in all
	Creation, Lifetime time.Duration

	object       trace.ObjectID
	window       *Window
	madeBy       Function
	place, among int32 // its rank in the window and the number of members, if madeBy is set
	born         trace.Time
	freed        bool
	fences       int64 // one more than the number of its last
	fenceEnds    column
}

// EpochKind says how an epoch is synchronised.
type EpochKind uint8

const (
	FenceEpoch    EpochKind = iota // between two fences of all members
	AccessEpoch                    // of an origin, from MPI_Win_start to MPI_Win_complete
	ExposureEpoch                  // of a target, from MPI_Win_post to MPI_Win_wait
	LockEpoch                      // of an origin, on one target or all

	// EpochKinds is their number.
	EpochKinds
	noEpoch = EpochKinds
)

// Word is what results call the kind.
func (k EpochKind) Word() string { return [...]string{"fence", "access", "exposure", "lock"}[k] }

// Use sums up a window's epochs of one kind. All but fence epochs are summed over ranks.
type Use struct {
	Epochs int64
	Empty  int64 // those with no operation, where one would be expected
	// EmptyCost is the time in their synchronisation, over all ranks, without what was spent waiting for a late one.
	EmptyCost time.Duration
	// The rest is about epochs with operations, summed over origins. Moving is the time in their operations, flushes and
	// closing calls, again without waiting. Idle is the time for which they stayed open besides; see epoch.idle.
	Measured     int64
	Idle, Moving time.Duration
}

// Epoch is one epoch of a window.
type Epoch struct {
	Kind   EpochKind
	Number int64
	// Rank opened it, and is NoRank for a fence epoch. Target is that of a lock, AnyRank for all, and otherwise NoRank.
	Rank, Target trace.Rank
	Exclusive    bool
	// Length ends with the closing call. It begins with the opening call, or after it for a fence epoch, which has that of
	// its longest member.
	Length time.Duration
	Closed trace.Time // the latest return from its closing call, or else the last that is known of it
	Costs  Costs[stats.Totals]

	// Holder is the rank for which the others waited, or NoRank.
	Holder trace.Rank
	Waited time.Duration

	// These are of fence epochs only.
	Arrivals []Arrival // at the closing fence, earliest first
	Partial  bool      // some member's is not known
	Aimed    map[trace.Rank]int64
}

type epochKey struct {
	number int64
	rank   trace.Rank
	kind   EpochKind
}

// Arrival is one rank's call of a closing fence.
type Arrival struct {
	Rank         trace.Rank
	Site         trace.SiteID
	Enter, Leave trace.Time // Leave may be unknown
}

// Omissions counts what the figures leave out, or are less sure of.
type Omissions struct {
	Unclosed    int64 // operations that nothing was seen to complete, and that have no bound
	Unpaired    int64 // operations whose target's closing fence is unknown, and that have only a bound at the origin
	Negative    int64 // those whose target closed the epoch before they began, going by the clocks; likewise
	Uncorrected int64 // bounds between clocks that may not agree
	Unreturned  int64 // calls that never returned, and have no duration
	Windowless  int64 // calls whose window is unknown
	Untargeted  int64 // operations whose target is unknown
}

func (o *Omissions) add(more Omissions) {
	o.Unclosed += more.Unclosed
	o.Unpaired += more.Unpaired
	o.Negative += more.Negative
	o.Uncorrected += more.Uncorrected
	o.Unreturned += more.Unreturned
	o.Windowless += more.Windowless
	o.Untargeted += more.Untargeted
}

// HasUncorrectedClocks reports whether the clocks of any window's members may not agree.
func (r *Result) HasUncorrectedClocks() bool {
	return slices.ContainsFunc(r.Windows, func(w *Window) bool { return w.Uncorrected })
}
