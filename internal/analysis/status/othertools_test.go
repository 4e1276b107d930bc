package status

import (
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

func TestAnotherToolsTraceNamesNoFirstDeath(t *testing.T) {
	for state, want := range map[trace.State]Verdict{trace.Finished: Finished, trace.Died: Unknown, trace.Unfinished: Unknown} {
		run := build(tracetest.Process(time.Second), tracetest.Process(time.Second))
		run.EventsOnly, run.Processes[1].State = true, state
		s, slept := diagnoseEach(t, run)
		if s.Verdict != want || s.DiedFirst != nil || s.Live || slept > 0 || len(s.Warnings) > 0 || s.Positions[1].State != state {
			t.Errorf("%s: %+v", state, s)
		}
	}
}
