package waits

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// laneCosts is what the backward pass knows of a lane.
type laneCosts struct {
	wait int64 // the number of the wait that was taken last
	// Later waits hand costs back to a stretch of this lane's, in proportion to their lengths. So each stretch is a rate, which
	// begins to apply at its last wait and ends before its first.
	rate    float64
	applied int
	changes spill.Queue // by the wait at which each takes effect, latest first; the index has the bits of the change

	causes [][]cost        // by slot
	onPath []time.Duration // by slot
}

// cost is what a delay in one activity has cost, when it made one call late.
type cost struct {
	call        int32
	short, long float64
	spent       float64 // in the activity, in the intervals that were compared
}

// costs shares the waits out among their causes, and follows the critical path.
type costs struct {
	lanes       []laneCosts
	sweep       *sweep
	unexplained float64
	pathLane    int
	pathWait    int64
}

func (s *sweep) shareOut(ctx context.Context, done func(share float64)) (*costs, error) {
	c := &costs{lanes: make([]laneCosts, len(s.lanes)), sweep: s}
	for i, l := range s.lanes {
		c.lanes[i] = laneCosts{wait: l.waits, causes: make([][]cost, len(l.activities)), onPath: make([]time.Duration, len(l.activities))}
	}
	var buffer []byte
	var words []uint64
	for i := range slices.Backward(s.delays.blocks) {
		data := s.store.Take(&s.delays.blocks[i], &buffer)
		if err := s.store.Interrupted(ctx); err != nil {
			return nil, err
		}
		words = words[:0]
		for at, word := 0, uint64(0); at < len(data)-spill.Slack; words = append(words, word) {
			word, at = spill.Word(data, at)
		}
		for rest := words; len(rest) > 0; {
			head := (*[headWords]uint64)(rest[len(rest)-headWords:])
			first := len(rest) - headWords - itemWords*int(head[headItems])
			c.take(head, rest[first:len(rest)-headWords])
			rest = rest[:first]
		}
		done(1 - float64(i)/float64(len(s.delays.blocks)))
	}
	return c, nil
}

func (c *costs) take(head *[headWords]uint64, items []uint64) {
	waiter, late := int(head[headWaiter])-1, &c.lanes[head[headLate]]
	if waiter >= 0 {
		c.lanes[waiter].previousWait()
	}
	if waiter < 0 || waiter == c.pathLane && c.lanes[waiter].wait == c.pathWait {
		came, length := trace.Time(head[headCame]), trace.Time(0)
		for i := 0; i < len(items); i += itemWords {
			late.onPath[items[i+itemSlot]] += time.Duration(items[i+itemOnPath])
			length += trace.Time(items[i+itemOnPath])
		}
		if watcher := c.sweep.Choice.Watcher; watcher != nil && length > 0 {
			watcher.OnPath(c.sweep.lanes[head[headLate]].name(), max(came-length, 0), came)
		}
		c.pathLane, c.pathWait = int(head[headLate]), int64(head[headLastWait])-1
	}
	if waiter < 0 {
		return
	}
	wait, all := float64(int64(head[headWait])), int64(head[headWaited])
	for i := 0; i < len(items); i += itemWords {
		all += int64(items[i+itemDelay])
	}
	inherited := wait * c.lanes[waiter].rate
	if !c.sweep.lanes[waiter].rank.chosen {
		wait = 0
	}
	if all == 0 {
		c.unexplained += wait + inherited
		return
	}
	short, long := min(1, wait/float64(all)), inherited/float64(all)
	if c.unexplained += max(wait-float64(all), 0); short+long == 0 {
		return
	}
	for i := 0; i < len(items); i += itemWords {
		delay := float64(int64(items[i+itemDelay]))
		if delay == 0 {
			continue
		}
		cost := late.costOf(int32(items[i+itemSlot]), int32(head[headSlot])-1)
		if cost.short, cost.long = cost.short+short*delay, cost.long+long*delay; short > 0 {
			cost.spent += float64(int64(items[i+itemSpent]))
		}
	}
	if first, last := int64(head[headFirstWait]), int64(head[headLastWait]); first < last {
		late.changes.Push(-(last - 1), int(math.Float64bits(short+long)))
		late.changes.Push(-(first - 1), int(math.Float64bits(-short-long)))
	}
}

func (l *laneCosts) previousWait() {
	for l.wait--; len(l.changes) > 0 && -l.changes[0].Key >= l.wait; l.changes.Pop() {
		change := math.Float64frombits(uint64(l.changes[0].Index))
		if l.rate += change; change > 0 {
			l.applied++
		} else if l.applied--; l.applied == 0 {
			l.rate = 0 // and no error of rounding is left
		}
	}
}

func (l *laneCosts) costOf(slot, call int32) *cost {
	for i := range l.causes[slot] {
		if l.causes[slot][i].call == call {
			return &l.causes[slot][i]
		}
	}
	l.causes[slot] = append(l.causes[slot], cost{call: call})
	return &l.causes[slot][len(l.causes[slot])-1]
}
