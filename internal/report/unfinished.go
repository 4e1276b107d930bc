package report

import (
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/internal/units"
)

// This file has what a report adds for a job that hung, was killed or is still running.

// stop says what ended the job from outside.
func (s screen) stop() {
	stop := s.p.Stop
	if stop == nil {
		return
	}
	text := "by " + stop.Signal
	if stop.OnHang {
		text = "by rankscope"
	}
	if !s.p.Started.IsZero() && stop.At.After(s.p.Started) {
		text += " after " + units.Duration(stop.At.Sub(s.p.Started))
	}
	if stop.OnHang {
		text += ", because no rank made progress (--kill-on-hang)"
	}
	s.longFact("Stopped", text)
}

// unseen gives the time that ranks lived on after their last events, and reports whether that is noticeable.
func (s screen) unseen() bool {
	inside, outside := s.p.UnseenRanks()
	var where []string
	if len(inside) > 0 {
		where = append(where, "in a call still in progress on "+units.Numbered("rank", inside))
	}
	if len(outside) > 0 {
		where = append(where, "outside MPI on "+units.Numbered("rank", outside))
	}
	if len(where) == 0 {
		return false
	}
	bound := "up to"
	if s.p.UnseenAtLeast {
		bound = "at least"
	}
	s.longFact("Not shown", fmt.Sprintf("%s %s more after a rank's last event, spent %s", bound, units.Duration(s.p.Unseen), strings.Join(where, ", and ")))
	return true
}
