package waits

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// warn says what the trace lacks.
func (s *sweep) warn(r *Result) {
	var missing, unfinished, gapped []trace.Rank
	next, lost := trace.Rank(0), false
	for _, read := range s.readings {
		if read.process == nil {
			r.Trace.Damage = append(r.Trace.Damage, read.err.Error())
			continue
		}
		for ; next < read.rank; next++ {
			missing = append(missing, next)
		}
		next++
		if r.Trace.Add(read.process, read.damage...); read.process.State != trace.Finished {
			unfinished = append(unfinished, read.rank)
		}
		if min(read.paused, read.horizon) != trace.EndOfTime || len(read.damage) > 0 {
			gapped = append(gapped, read.rank)
		}
		lost = lost || read.horizon != trace.EndOfTime || read.process.Gaps.Lost || len(read.damage) > 0
		r.Counts.Unreturned += read.unreturned
	}
	for ; int(next) < s.Ranks; next++ {
		missing = append(missing, next)
	}
	r.Complete = len(missing)+len(unfinished)+len(r.Trace.Untraced) == 0 && !lost
	r.Warnings = slices.Concat(s.Warnings, r.Trace.Lines(), r.Trace.ClockLines())
	say := func(ranks []trace.Rank, format string) {
		if len(ranks) > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf(format, units.Numbered("rank", ranks)))
		}
	}
	say(missing, "there is nothing to read of %s, so neither their waits nor waits for them are seen")
	say(unfinished, "%s did not finish, so the analysis ends with the trace")
	say(gapped, "some calls of %s were not traced, so their waits are not seen")
	if leftOut := r.Counts.LeftOut(); leftOut != "" {
		r.Warnings = append(r.Warnings, "any waiting in these is not counted: "+leftOut)
	}
	const leastShare = 0.05
	if polling := s.polling(); polling > time.Millisecond && profile.Share(polling, r.RankTime) >= leastShare {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the ranks spent %s, %s of their time, in tests and probes that do not block. "+
			"Those never count as waiting, so the waits and the gains may be larger than shown",
			units.Duration(polling), units.Percent(profile.Share(polling, r.RankTime))))
	}
}

func (s *sweep) polling() (sum time.Duration) {
	for _, l := range s.lanes {
		for slot, a := range l.activities {
			if l.rank.chosen && a.Kind == InCall && s.function(a.Region).polls {
				sum += l.ledger.accounts[slot].total
			}
		}
	}
	return sum
}

// LeftOut lists what could not be analysed, or is "".
func (c Counts) LeftOut() string {
	var parts []string
	add := func(n int64, noun, rest string) {
		if n > 0 {
			parts = append(parts, units.Plural(n, noun)+rest)
		}
	}
	add(c.UnmatchedSends, "send", " with no receive")
	add(c.UnmatchedReceives, "receive", " with no send or no completion")
	add(c.PartialCollectives, "collective", " that not all members completed")
	add(c.MismatchedCollectives, "collective", " whose members made different calls")
	add(c.Unreturned, "call", " that never returned")
	return strings.Join(parts, ", ")
}
