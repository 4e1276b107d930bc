package waits

import (
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
)

// Result says where the chosen ranks waited in the chosen range, why, and what a fix would gain. Lists are largest first.
type Result struct {
	*trace.Definitions
	Choice Choice

	Duration time.Duration // from the first event to the last
	Working  time.Duration // the part of that between starting and ending MPI
	Threads  int           // of the chosen ranks, that call MPI
	RankTime time.Duration // of those
	Waiting  time.Duration // the sum of the patterns that add up, and also of all causes and Unexplained
	Patterns [Patterns]Amount
	Sites    []SiteWait
	Ranks    []Rank // all that were traced, ascending

	Causes       []Cause
	Unexplained  time.Duration
	Top          []*TopCause
	CriticalPath Path
	Efficiency   *Efficiency // nil if it would mislead

	// These two are predictions of Duration. The first is nil if it would mislead, and the second if there was no WhatIf.
	IdealNetwork, AsAsked *time.Duration

	Counts   Counts
	Complete bool
	Trace    profile.TraceWarnings
	Warnings []string
}

// Subject is what the figures are about: "run" or "range".
func (r *Result) Subject() string {
	if r.Choice.Range != nil && *r.Choice.Range != trace.Whole {
		return "range"
	}
	return "run"
}

// PerThread divides a time of all chosen ranks by their threads.
func (r *Result) PerThread(d time.Duration) time.Duration {
	return d / time.Duration(max(r.Threads, 1))
}

// Gain is the predicted saving from balancing a cause, or 0.
func (r *Result) Gain(cause *TopCause) time.Duration {
	if !cause.Replayed {
		return 0
	}
	return max(r.Duration-cause.Balanced, 0)
}

// Amount is a number of waits, and their time.
type Amount struct {
	Count int64
	Time  time.Duration
}

// SiteWait is one rank's waiting of one pattern at one call.
type SiteWait struct {
	Pattern Pattern
	Call    *Activity
	Rank    trace.Rank
	Amount
}

// Rank is one rank's part.
type Rank struct {
	Rank                    trace.Rank
	Chosen                  bool
	Waiting, Caused, OnPath time.Duration
}

// Cause is one rank's extra time in one activity, and the waiting that it caused by making one call late.
type Cause struct {
	Rank     trace.Rank
	Activity *Activity // the first of those that have its name
	Call     *Activity
	// ShortTerm is the waiting for that call, and LongTerm what that waiting caused in turn.
	ShortTerm, LongTerm time.Duration
}

// Time is all the waiting that it caused.
func (c Cause) Time() time.Duration { return c.ShortTerm + c.LongTerm }

// TopCause is the causes that have one name.
type TopCause struct {
	Name   string
	Kind   ActivityKind
	Time   time.Duration
	Shares []Share   // of the ranks that caused it
	Call   *Activity // the one whose lateness cost most
	// Running is nil unless samples tell.
	Running *Running

	// Doubtful says that it is time in MPI that the user cannot mend, or that may itself be a wait which the trace does not show.
	Doubtful bool
	// MayBeNoise says that it may be only the wait for a core.
	MayBeNoise bool

	// The rest is known only if Replayed is set, which is not worth the time if even the first cause is slight.
	Replayed bool
	HeldUp   []Share       // the ranks that waited because of it
	Balanced time.Duration // the prediction of Duration with this work even over the ranks

	excess float64 // the share of its time that was delay
}

// Share is a rank's part of some time.
type Share struct {
	Rank trace.Rank
	Time time.Duration
}

// Path is the critical path.
type Path struct {
	Length         time.Duration
	EndRank        trace.Rank
	EndsAtFinalize bool
	Profile        []PathActivity
}

// PathActivity is the activities of one name on the critical path.
type PathActivity struct {
	Activity *Activity
	Time     time.Duration
	Mean     time.Duration // of its time on each rank, without waits
	Rank     trace.Rank    // the one that has most of it on the path
}

// Imbalance is how much longer it is on the path than on the average rank.
func (p PathActivity) Imbalance() time.Duration { return max(p.Time-p.Mean, 0) }

// Efficiency has the POP metrics, for the time between starting and ending MPI.
type Efficiency struct{ LoadBalance, Serialisation, Transfer float64 }

// Communication is the product of the last two.
func (e Efficiency) Communication() float64 { return e.Serialisation * e.Transfer }

// Parallel is the product of all.
func (e Efficiency) Parallel() float64 { return e.LoadBalance * e.Communication() }

// Counts says how much of the whole trace could be used.
type Counts struct {
	Matched, UnmatchedSends, UnmatchedReceives             int64
	Collectives, PartialCollectives, MismatchedCollectives int64
	Unreturned                                             int64 // calls
	// Backwards messages were received before they were sent, going by the clocks, and likewise members left collectives.
	Backwards, BackwardsCollectives int64
	// Repairs counts the times that a clock had to jump for that. One jump may mend many.
	Repairs       int64
	LargestRepair time.Duration
}
