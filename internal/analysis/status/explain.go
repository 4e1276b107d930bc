package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// mostExamples is how many cycles, messages, collectives or places a finding spells out.
const mostExamples = 3

// explain gives the verdict, and the findings that back it.
func (d *diagnosis) explain(now time.Time) {
	d.deadlocks()
	d.death()
	abandoned := d.waitsForEnded()
	d.possibleDeadlocks()
	d.messageMismatches()
	d.collectives()
	slow := d.slowRanks()
	d.stop()
	d.ending()
	d.unseen(now)
	d.s.Verdict, d.s.Headline = d.verdict(abandoned, slow)
}

func (d *diagnosis) verdict(abandoned, slow []trace.Rank) (Verdict, string) {
	s := d.s
	finished := d.inState(trace.Finished)
	switch {
	case len(s.Cycles) > 0:
		text := "Deadlock: " + d.circle(s.Cycles)
		if len(s.HeldUp) > 0 {
			text += fmt.Sprintf(", and %s %s held up", ranks(s.HeldUp), d.be(s.HeldUp))
		}
		return Deadlock, text + "."
	case s.DiedFirst != nil:
		return Crashed, fmt.Sprintf("Rank %d %s.", s.DiedFirst.Rank, map[Basis]string{ByAbort: "aborted the job",
			ByExit: "exited without MPI_Finalize", ByWatching: "died first",
			ByCloseCall: "probably died first", ByInference: "probably died first"}[s.DiedFirst.Basis])
	case len(abandoned) > 0:
		return Hung, fmt.Sprintf("Hung: %s %s waiting for a rank that had ended.", ranks(abandoned), d.be(abandoned))
	case len(s.Possible) > 0:
		return PossibleDeadlock, "Possible deadlock: " + d.circle(d.possible) + "."
	case len(finished) == len(d.ranks) && d.badEnding() != "":
		return Finished, "Finished: every rank got through MPI_Finalize, but the command " + d.badEnding() + "."
	case len(finished) == len(d.ranks):
		return Finished, "Finished: every rank got through MPI_Finalize."
	}
	rest := "no deadlock found."
	if len(slow) > 0 {
		rest = fmt.Sprintf("no deadlock found; others %s waiting for %s, outside MPI.", d.be(nil), ranks(slow))
	}
	switch {
	case len(d.inState(trace.Running)) > 0:
		return Running, "Running: " + rest
	case d.stoppedAfterError() != nil:
		return Stopped, fmt.Sprintf("Stopped by %s, perhaps after an error on rank %d: %s", d.Stop.Signal, d.stoppedAfterError().Rank, rest)
	case d.Stop != nil:
		return Stopped, "Stopped by " + d.Stop.Signal + ": " + rest
	case d.timedOut():
		return Stopped, "Stopped by a time limit: " + rest
	case s.Live:
		return Unknown, "Running or dead on other hosts: " + rest
	case len(d.ranksWhere((*rank).dead)) > 0:
		return Crashed, "The job died, and which rank died first is unknown: " + rest
	}
	return Unknown, "The ranks that were recorded have finished; the others are unknown."
}

func (j *job) waitedForBy(list []trace.Rank) []trace.Rank {
	var all RankList
	for _, id := range list {
		for _, t := range j.ranks[id].threads {
			all.Add(t.Waiting)
		}
	}
	return all.Ranks()
}

func (d *diagnosis) describeCycles(kind string, cycles [][]trace.Rank, advice func([]trace.Rank) string) {
	for i, cycle := range cycles[:min(len(cycles), mostExamples)] {
		text := d.whereabouts(cycle, func(list []trace.Rank) string {
			peers := slices.DeleteFunc(d.waitedForBy(list), func(id trace.Rank) bool {
				_, on := slices.BinarySearch(cycle, id)
				return !on
			})
			switch {
			case len(peers) == 0:
				return ""
			case slices.Equal(peers, list):
				return ", waiting for " + agree(list, "itself", "each other")
			}
			return ", waiting for " + ranks(peers)
		})
		more := ""
		if i == mostExamples-1 && len(cycles) > mostExamples {
			more = fmt.Sprintf("That leaves %s undescribed.", units.Plural(len(cycles)-mostExamples, "cycle"))
		}
		d.note(kind, cycle[0], text, advice(cycle), more)
	}
}

func (j *job) anyThread(list []trace.Rank, test func(*rank, *thread) bool) bool {
	return slices.ContainsFunc(list, func(id trace.Rank) bool {
		r := &j.ranks[id]
		return slices.ContainsFunc(r.threads, func(t *thread) bool { return test(r, t) })
	})
}

func (d *diagnosis) deadlocks() {
	d.describeCycles("deadlock", d.s.Cycles, func(cycle []trace.Rank) string {
		var advice []string
		if !d.anyThread(cycle, func(_ *rank, t *thread) bool {
			return t.InMPI && !slices.ContainsFunc(t.awaits, func(op trace.Operation) bool {
				return op.Kind == trace.Sending && len(t.awaits) == 1
			})
		}) {
			advice = append(advice, "A send may wait until its receive is posted, and a large one does: post the receives first, or use MPI_Sendrecv.")
		}
		if d.anyThread(cycle, func(r *rank, _ *thread) bool { return r.Concurrent }) {
			advice = append(advice, "MPI was started with MPI_THREAD_MULTIPLE, as mpi4py does by default: "+
				"if the program has another thread that is yet to call MPI, that one could still end the wait.")
		}
		return strings.Join(advice, " ")
	})
}

func (d *diagnosis) possibleDeadlocks() {
	d.describeCycles("possible_deadlock", d.possible, func(cycle []trace.Rank) string {
		switch {
		case d.anyThread(cycle, func(_ *rank, t *thread) bool { return t.Polling }):
			return "This is a deadlock unless a polling loop gives up, or has other work to finish."
		case d.anyThread(cycle, func(r *rank, t *thread) bool { return r.Concurrent && !t.InMPI }):
			return "This is a deadlock unless a thread that is outside MPI ends it."
		}
		return "This is a deadlock unless data is still moving; the recording does not show enough to rule that out."
	})
}

// waitsForEnded names the ranks that wait for one that has finished, or that live on and wait for a dead one.
func (d *diagnosis) waitsForEnded() []trace.Rank {
	stuck := d.s.HeldUp
	ended := slices.DeleteFunc(d.waitedForBy(stuck), func(id trace.Rank) bool { return d.ranks[id].State != trace.Finished })
	if len(ended) > 0 {
		d.note("waits_for_ended", ended[0], fmt.Sprintf("%s got through MPI_Finalize while others still needed %s.",
			units.Capital(ranks(ended)), agree(ended, "it", "them")), d.whereabouts(stuck, nil))
		return stuck
	}
	waiters := d.ranksWhere(func(r *rank) bool { return r.live() && r.inMPI() && r.threads[0].Needs != NeedsAny })
	ended = slices.DeleteFunc(d.waitedForBy(waiters), func(id trace.Rank) bool { return !d.ranks[id].dead() })
	if len(ended) > 0 {
		d.note("waits_for_ended", ended[0], fmt.Sprintf("Ranks that are still running wait for %s, which %s dead: that wait will never end.",
			ranks(ended), agree(ended, "is", "are")))
	}
	return nil
}

func (d *diagnosis) messageMismatches() {
	var first trace.Rank
	var sentences []string
	for id := range d.ranks {
		for _, t := range d.ranks[id].threads {
			// Behind a cycle, a message that does not match is more likely just early.
			atFault := d.roles[id] == OnCycle || d.roles[id] == HeldUp && len(d.s.Cycles) == 0
			if !atFault || len(sentences) == mostExamples {
				continue
			}
			if text := cmp.Or(t.mismatch, d.mismatchAmongMany(&d.ranks[id], t)); text != "" {
				if sentences = append(sentences, text); len(sentences) == 1 {
					first = t.rank
				}
			}
		}
	}
	if len(sentences) > 0 {
		d.note("message_mismatch", first, sentences...)
	}
}

// slowRanks names the ranks outside MPI for which others have waited for long.
func (d *diagnosis) slowRanks() []trace.Rank {
	waiters := d.ranksWhere(func(r *rank) bool { return r.inMPI() && r.threads[0].For >= patience && d.roles[r.Rank] == 0 })
	slow := slices.DeleteFunc(d.waitedForBy(waiters), func(id trace.Rank) bool {
		r := &d.ranks[id]
		return len(r.threads) == 0 || r.inMPI() || r.dead() && (d.s.Live || d.s.DiedFirst != nil)
	})
	if len(slow) == 0 {
		return nil
	}
	d.note("slow_rank", slow[0], d.whereabouts(slow, func(list []trace.Rank) string {
		var longest time.Duration
		for _, id := range list {
			longest = max(longest, d.ranks[id].threads[0].For)
		}
		if longest == 0 {
			return ""
		}
		return ", for " + agree(list, "", "up to ") + units.Duration(longest)
	}), fmt.Sprintf("Others %s waiting for %s: look at the code that follows that call.", d.be(nil), agree(slow, "it", "them")))
	return slow
}

// unseen says what is not known of ranks on other hosts and of those with no file.
func (d *diagnosis) unseen(now time.Time) {
	if remote := d.inState(trace.Unfinished); len(remote) > 0 {
		var oldest time.Duration
		for _, id := range remote {
			r := &d.ranks[id]
			oldest = max(oldest, min(now.Sub(r.timeOfDay(r.End)), now.Sub(r.Alive)))
		}
		d.note("other_hosts", remote[0],
			fmt.Sprintf("Only the files of %s can be seen from here, so %s may be running or dead; the last sign of life is %s%s old.",
				ranks(remote), agree(remote, "it", "they"), agree(remote, "", "up to "), units.Duration(max(oldest, time.Millisecond))),
			fmt.Sprintf("On a network file system a position may be about %s out of date. `rankscope status` on a rank's own host sees it as it is.",
				units.Duration(fileLag)))
	}
	if missing := d.inState(""); len(missing) > 0 {
		d.note("missing_ranks", missing[0], fmt.Sprintf("There is no readable recording of %s, so a deadlock that involves %s cannot be found.",
			ranks(missing), agree(missing, "it", "them")),
			"A rank has none before it gets through MPI_Init, if it does not run under rankscope, or if its host cannot write to the run folder.",
			"One that is damaged, or on another host's scratch disk, is named in a warning.")
	}
}
