package waits

import (
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// Watcher is told of each wait and of each stretch of the critical path, from one goroutine. Their times are as recorded.
type Watcher interface {
	// Restart voids what has been told, as the clocks had to be repaired.
	Restart()
	// Wait must not keep its argument.
	Wait(*Wait)
	OnPath(thread Thread, from, until trace.Time)
}

// Thread names one.
type Thread struct {
	Rank  trace.Rank
	Index int
}

// Wait is one wait, with what the late thread had done since the two last met.
type Wait struct {
	Thread
	From, Until trace.Time
	Pattern     Pattern

	Late      Thread
	Met, Came trace.Time // on the late thread's clock
	// Delays is its extra time in all activities, of which Delay is that in Cause, the largest. Inherited is its own waiting.
	Cause                    *Activity // nil if there is no delay
	Delay, Delays, Inherited time.Duration
}

func (l *lane) name() Thread { return Thread{l.rank.rank, l.number} }

// asRecorded undoes the repair of a recent time.
func (l *lane) asRecorded(t trace.Time) trace.Time { return max(t-trace.Time(l.clock.shift), 0) }

func (j *delays) tell(l *lane, w *wait, met trace.Time, d, inherited time.Duration) {
	j.told = Wait{Thread: l.name(), From: l.recorded.from, Until: min(l.recorded.from+trace.Time(d), l.recorded.until), Pattern: w.pattern,
		Late: w.lane.name(), Met: w.lane.asRecorded(met), Came: w.lane.asRecorded(w.time), Inherited: inherited}
	for _, item := range j.items {
		if j.told.Delays += item.delay; item.delay > j.told.Delay {
			j.told.Cause, j.told.Delay = w.lane.activities[item.slot], item.delay
		}
	}
	j.watcher.Wait(&j.told)
}
