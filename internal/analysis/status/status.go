// Package status tells where each rank of a job is, or was at its death, for whom it waits, and whether that can
// ever end. It reads positions and counters, and no events. docs/status.md gives the rules in a user's words.
package status

import (
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/trace"
)

// Status is the diagnosis of a whole job.
type Status struct {
	*trace.Definitions
	Verdict  Verdict
	Headline string
	// Live is set if the job may still be running.
	Live bool

	Positions []Position // of the chosen ranks, ascending
	// Cycles holds each set of ranks that wait for each other for good: ascending, and the largest first.
	Cycles [][]trace.Rank
	// HeldUp are on no cycle, but can never go on because of one, or of a rank that has finished.
	HeldUp []trace.Rank
	// Possible are on a cycle that the recording cannot prove to be a deadlock.
	Possible  []trace.Rank
	DiedFirst *Death // nil if none died, or it is unknown

	Findings []findings.Finding
	Warnings []string
}

// Verdict is the answer in a word.
type Verdict string

const (
	Deadlock         Verdict = "deadlock"
	Crashed          Verdict = "crashed" // a rank died or exited early, and the job was not stopped from outside before
	Hung             Verdict = "hung"    // ranks wait for one that has finished
	PossibleDeadlock Verdict = "possible_deadlock"
	Stopped          Verdict = "stopped"
	Running          Verdict = "running"
	Finished         Verdict = "finished"
	Unknown          Verdict = "unknown" // no rank is seen to be running, but not all are known to have ended
)

// Position is where a rank is. Its own Place is that of the thread that has been in MPI longest.
type Position struct {
	Rank  trace.Rank
	State trace.State // "" if the rank has no readable recording
	Host  string
	Role  Role
	Place
	Threads []Place // all that have called MPI and not ended, if there are several
}

// Role is a rank's part in a hang.
type Role uint8

const (
	OnCycle Role = iota + 1
	OnPossibleCycle
	HeldUp
)

// Place is where a thread is.
type Place struct {
	Thread int
	// Region and Site are the call that it is in, or else its last. Region is NoRegion if there is none.
	Region  trace.RegionID
	Site    trace.SiteID
	InMPI   bool
	Polling bool          // it is in a loop of polls that find nothing, which counts as in MPI
	For     time.Duration // how long it is known to have been there; 0 if unknown
	Waiting RankList
	Needs   Needs
}

// Needs says how many of the ranks that a call waits for have to act.
type Needs string

const (
	NeedsAll  Needs = "all"
	NeedsAny  Needs = "any"
	NeedsSome Needs = "some" // the recording does not show which
)

// Death names the rank that died first.
type Death struct {
	Rank  trace.Rank
	Basis Basis
}

// Basis is how a death is known to have been the first.
type Basis string

const (
	ByAbort     Basis = "abort"
	ByExit      Basis = "exit"
	ByWatching  Basis = "observed"
	ByCloseCall Basis = "close" // seen to die first, but so shortly before another that the order may be wrong
	ByInference Basis = "inferred"
)

// Certain is false for a best guess.
func (b Basis) Certain() bool { return b != ByCloseCall && b != ByInference }
