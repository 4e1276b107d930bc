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

func (j *delays) tell(l *lane, w *wait, met trace.Time, d, inherited time.Duration) {
	j.told = Wait{Thread: l.name(), From: l.recorded.from, Until: min(l.recorded.from+trace.Time(d), l.recorded.until), Pattern: w.pattern,
		Late: w.lane.name(), Met: met, Came: w.recorded, Inherited: inherited}
	slot := int32(noSlot) // of the cause; it settles a tie, as the order of the items depends on how far the late lane has gone since
	for _, item := range j.items {
		if j.told.Delays += item.delay; item.delay > j.told.Delay || item.delay == j.told.Delay && item.slot < slot {
			j.told.Cause, j.told.Delay, slot = w.lane.activities[item.slot], item.delay, item.slot
		}
	}
	j.watcher.Wait(&j.told)
}
