// Package profile sums a run's totals over its ranks: by function, site, size and pair of ranks.
package profile

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/hot"
	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/trace"
)

// Profile is where a run's time and bytes went. Its lists are sorted largest first, except Ranks.
type Profile struct {
	*trace.Definitions
	Range *trace.Range // nil for the whole run

	Ranks   []Rank       // those that were chosen and could be read, ascending
	Missing []trace.Rank // those that were chosen and could not

	Duration time.Duration // from the first event to the last, in the range
	End      trace.Time    // of the last event, whatever the range
	// RankTime is the recorded time of all ranks together, and MPITime and LifecycleTime are parts of it.
	RankTime, MPITime, LifecycleTime time.Duration
	// Unseen is the largest of the ranks'. UnseenAtLeast says that nobody saw that rank end, so it may be more.
	Unseen        time.Duration
	UnseenAtLeast bool

	Efficiency   *Efficiency // nil where it would mislead
	NoEfficiency string      // then why

	Functions []Row
	Sites     []Row
	Sizes     []Size
	Messages  []Pair
	Tree      []Node // depth first; nil unless it was chosen

	// SharedPolls counts the empty polls that are an estimate, being a share of a loop that crosses the range's bounds.
	SharedPolls int64

	Matching *match.Summary // nil unless it was added
	Waiting  *Waiting       // likewise
	Code     *hot.Profile   // likewise
	Trace    TraceWarnings
	Warnings []string

	failures       []error // of the ranks that could not be read
	lostInMatching bool
}

// FromEvents reports whether the figures were worked out from events, and not taken from the recorder's totals.
func (p *Profile) FromEvents() bool { return p.Range != nil || p.EventsOnly }

// Has reports whether any region of a paradigm was entered.
func (p *Profile) Has(paradigm trace.Paradigm) bool {
	return slices.ContainsFunc(p.Functions, func(r Row) bool { return p.Regions[r.Region].Paradigm == paradigm })
}

// KnowsEmptyPolls is false for a test or probe in another tool's trace, where one that finds nothing is a call like any other.
func (p *Profile) KnowsEmptyPolls(r Row) bool {
	function, _ := mpi.Lookup(p.Regions[r.Region].Name)
	return !p.EventsOnly || r.EmptyPolls > 0 || !function.Polls()
}

// WithoutMPI reports whether the run is of a program that made no MPI call.
func (p *Profile) WithoutMPI() bool {
	defines := func(paradigm trace.Paradigm) bool {
		return slices.ContainsFunc(p.Regions, func(r trace.Region) bool { return r.Paradigm == paradigm })
	}
	return (p.EventsOnly || defines(trace.User)) && (!defines(trace.MPI) || p.Range == nil && !p.Has(trace.MPI))
}

// CanHaveWaits reports whether there is a timed trace of ranks that could wait for each other.
func (p *Profile) CanHaveWaits() bool {
	return p.Traced && !p.Untimed && len(p.Recorded) > 1 && !p.WithoutMPI() && !p.Empty()
}

// Complete reports whether every rank finished and nothing was lost, from the totals or from the trace.
func (p *Profile) Complete() bool {
	unfinished := slices.ContainsFunc(p.Ranks, func(r Rank) bool { return r.State != trace.Finished })
	return !unfinished && !p.FallsShort() && len(p.Trace.Stops) == 0 && !p.LostEvents()
}

// LostEvents reports whether some of the trace is known to be unreadable.
func (p *Profile) LostEvents() bool {
	return len(p.Trace.Lost) > 0 || p.lostInMatching
}

// FallsShort reports whether the figures lack something. A fault of the trace does not touch the recorder's
// totals, and what happens after a range does not touch that range.
func (p *Profile) FallsShort() bool {
	return len(p.Missing) > 0 || slices.ContainsFunc(p.Ranks, func(r Rank) bool { return r.BreaksOff || r.Gaps.Lost })
}

// Empty reports whether nothing was recorded in the range.
func (p *Profile) Empty() bool { return p.Range != nil && p.Duration == 0 && len(p.Functions) == 0 }

// Subject is what the figures are about: "run" or "range".
func (p *Profile) Subject() string {
	if p.Range != nil && (*p.Range != trace.Whole || len(p.Trace.Stops) > 0) {
		return "range"
	}
	return "run"
}

// LivedUntil returns the latest time at which an unfinished rank may have been alive, or zero if that is unknown.
func (p *Profile) LivedUntil(state trace.State) time.Time {
	switch {
	case state == trace.Running:
		return time.Now()
	case state == trace.Died && p.Ending != nil:
		return p.Ending.At
	}
	return time.Time{}
}

// UnseenRanks lists the ranks of which a noticeable time is not in the figures: those that spent it in a call,
// and the others.
func (p *Profile) UnseenRanks() (inside, outside []trace.Rank) {
	const least, leastShare = 20 * time.Millisecond, 20 // a twentieth
	for _, r := range p.Ranks {
		switch {
		case r.Unseen < least || r.Unseen <= r.Span/leastShare:
		case r.Last != nil && r.Last.Inside:
			inside = append(inside, r.Rank)
		default:
			outside = append(outside, r.Rank)
		}
	}
	return inside, outside
}

// MeanPaused is how long recording was paused on an average rank.
func (p *Profile) MeanPaused() time.Duration {
	var mean time.Duration
	for _, rank := range p.Ranks {
		mean += rank.Paused / time.Duration(len(p.Ranks))
	}
	return mean
}

// Synced reports whether waiting in collectives was measured.
func (p *Profile) Synced() bool { return p.Ranks[0].Sync == trace.SyncOn }

// Totals is what a set of calls amounts to.
type Totals struct {
	Calls          int64
	Time, Self     time.Duration // with and without the regions inside
	Sent, Received int64
	// UnsizedSent and UnsizedReceived count the transfers whose bytes are unknown, and so not in the above.
	UnsizedSent, UnsizedReceived int64
	EmptyPolls                   int64
	EmptyPollTime                time.Duration
	SyncWait                     time.Duration
}

// Sized says that the bytes of all transfers are known.
func (t Totals) Sized() bool { return t.UnsizedSent == 0 && t.UnsizedReceived == 0 }

// Add takes in further calls.
func (t *Totals) Add(u Totals) {
	t.Calls += u.Calls
	t.Time += u.Time
	t.Self += u.Self
	t.UnsizedSent += u.UnsizedSent
	t.UnsizedReceived += u.UnsizedReceived
	t.Sent += u.Sent
	t.Received += u.Received
	t.EmptyPolls += u.EmptyPolls
	t.EmptyPollTime += u.EmptyPollTime
	t.SyncWait += u.SyncWait
}

// Key is a region, and the site from which it was entered where that matters.
type Key struct {
	Region trace.RegionID
	Site   trace.SiteID
}

// Row totals a function, or a function at one site, over the ranks.
type Row struct {
	Key
	Totals
	// The spread of Time over all ranks; one that made no such call counts as 0.
	Min, Mean, Max   time.Duration
	MinRank, MaxRank trace.Rank
}

// Size totals one function's transfers of like size.
type Size struct {
	Region       trace.RegionID
	Direction    trace.Direction
	Class        trace.SizeClass
	Count, Bytes int64
}

// Pair totals the messages from one rank to another.
type Pair struct {
	From trace.Rank
	trace.Messages
}

// Rank sums up one process.
type Rank struct {
	Rank    trace.Rank
	State   trace.State
	Host    string
	Library string
	Command []string
	Usage   *trace.Usage
	Sync    trace.Sync
	Gaps    trace.Gaps
	Clock   trace.Clock
	Extent  *trace.Extent // nil if it was not traced
	Threads int
	Totals  // over all threads

	// Clipped says that the range leaves some of its time out. BreaksOff says that its recording, or for a
	// range its trace, ends too soon to show all that was asked for.
	Clipped, BreaksOff bool

	Span, Paused time.Duration // Span is from its first event to its last
	// Unseen is how long it lived on unfinished after its last event, within the range; 0 if unknown.
	Unseen time.Duration
	// Lifecycle is spent starting and ending MPI. InMPI is spent in all other calls: by all threads
	// if they take turns, and else by the one that spent most.
	Lifecycle, InMPI time.Duration
	// ThreadTime is the whole of which regions have their shares: the rank's recorded time, and what further threads
	// spent in regions meanwhile.
	ThreadTime time.Duration
	// Overlapping is set if a thread besides the first spent much time in MPI, perhaps while others worked.
	Overlapping bool

	Last   *trace.Position // a call in progress if there is one, or else the latest; nil if unknown
	LastAt time.Time       // the time of day of Last.Since

	Small     Hotspot       // sends and collectives under SmallMessage bytes
	Polling   Hotspot       // tests and probes that found nothing
	Messaging time.Duration // in sends, receives, probes, waits, tests and collectives
}

// SmallMessage is the size below which a message's cost is nearly all latency.
const SmallMessage = 1024

// Hotspot counts something on one rank, and names where most of it happened.
type Hotspot struct {
	Count, Bytes int64
	Top          Key
}

// Window is the recorded time between starting and ending MPI.
func (r Rank) Window() time.Duration { return max(0, r.Span-r.Paused-r.Lifecycle) }

// Work is the part of the window that was spent outside MPI.
func (r Rank) Work() time.Duration { return max(0, r.Window()-r.InMPI) }

// MPIShare is the part of the recorded time that was spent in MPI.
func (r Rank) MPIShare() float64 { return Share(r.InMPI+r.Lifecycle, r.Span-r.Paused) }

// Share divides two times, giving 0 to 1.
func Share(part, whole time.Duration) float64 {
	if whole <= 0 {
		return 0
	}
	return min(1, float64(part)/float64(whole))
}
