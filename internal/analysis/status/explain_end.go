package status

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

func (d *diagnosis) death() {
	first := d.s.DiedFirst
	if first == nil {
		return
	}
	r := &d.ranks[first.Rank]
	switch first.Basis {
	case ByAbort:
		i := slices.IndexFunc(r.threads, func(t *thread) bool { return d.name(t.Region) == "MPI_Abort" })
		d.note("died_first", r.Rank, fmt.Sprintf("Rank %d called %s.", r.Rank, d.call(r.threads[i].Place)))
	case ByExit:
		d.note("died_first", r.Rank, fmt.Sprintf("Rank %d was the first to exit without MPI_Finalize, %s.", r.Rank, d.where(r)))
	case ByWatching:
		d.note("died_first", r.Rank, fmt.Sprintf("Rank %d died first, %s.", r.Rank, d.where(r)))
	case ByCloseCall:
		d.note("died_first", r.Rank, fmt.Sprintf("Rank %d probably died first, %s.", r.Rank, d.where(r)),
			fmt.Sprintf("It was seen to die first, but %s followed within %s, and a launcher can kill the others before the first death shows.",
				ranks(d.ranksWhere(func(o *rank) bool { return o != r && o.diedWith(r) })), units.Duration(together)),
			"The job's output may name the rank or its process.")
	default:
		reason := "its being the one rank that was not waiting for others."
		if r == d.failingInCall() {
			reason = "its having just entered that call, well after any other rank moved."
		}
		d.note("died_first", r.Rank, fmt.Sprintf("Rank %d probably died first, %s.", r.Rank, d.where(r)),
			"The order of deaths does not show it: this is inferred from "+reason,
			map[bool]string{true: "Look in the job's output for an error from that call.",
				false: "If the whole job was killed at once, it was only the slowest."}[r.inMPI()])
	}
}

// launcherMayHaveStopped is true unless rankscope saw the whole command end. It does that only from outside the
// launcher, where the launcher's own signals do not reach it.
func (j *job) launcherMayHaveStopped() bool {
	return j.Stop != nil && !j.Stop.OnHang && j.Ending == nil
}

// stoppedAfterError gives the rank whose error the launcher may have answered with the signal, or nil.
func (j *job) stoppedAfterError() *rank {
	if !j.launcherMayHaveStopped() {
		return nil
	}
	if r := j.failingInCall(); r != nil && r.timeOfDay(r.still.from).Before(j.Stop.At) {
		return r
	}
	return nil
}

func (d *diagnosis) stop() {
	switch {
	case d.Stop == nil || len(d.inState(trace.Finished)) == len(d.ranks):
	case d.Stop.OnHang:
		d.note("stopped", trace.NoRank, "rankscope stopped the job with "+d.Stop.Signal+", because no rank made progress.")
	case d.launcherMayHaveStopped():
		rank, hint := trace.NoRank, "Look in the job's output for an error."
		if r := d.stoppedAfterError(); r != nil {
			rank, hint = r.Rank, fmt.Sprintf("Rank %d had just entered %s: look in the job's output for an error from that call.",
				r.Rank, d.call(r.threads[0].Place))
		}
		d.note("stopped", rank, "The job got "+d.Stop.Signal+". That may be a time limit or Ctrl-C, "+
			"but a launcher also sends it after an error on some rank.", hint)
	default:
		d.note("stopped", trace.NoRank, "The job was stopped from outside by "+d.Stop.Signal+", as by a time limit or Ctrl-C.")
	}
}

// badEnding says how the command ended, or is "" if it succeeded or that is unknown.
func (j *job) badEnding() string {
	switch e := j.Ending; {
	case e == nil:
	case e.Signal != "":
		return "was ended by " + e.Signal
	case e.ExitCode != 0:
		return fmt.Sprintf("exited with status %d", e.ExitCode)
	}
	return ""
}

func (d *diagnosis) ending() {
	if how := d.badEnding(); how != "" {
		d.note("exit_status", trace.NoRank, "The command "+how+".")
	}
}
