package trace

import (
	"math/bits"
	"time"
)

// PollsIn gives the part of a Polls event that lies in a range, taking its calls as evenly spread over the loop.
func (e *Event) PollsIn(r Range) (count int64, spent time.Duration) {
	if e.Time >= r.From && e.Until() < r.Until {
		return e.Number, e.Spent()
	}
	share := func(amount int64) int64 { return e.before(amount, r.Until) - e.before(amount, r.From) }
	return share(e.Number), time.Duration(share(e.Bytes))
}

// before gives the part of a loop's amount that lies before a time. It rounds up, since the first poll is at the start.
func (e *Event) before(amount int64, t Time) int64 {
	switch {
	case t <= e.Time || amount <= 0:
		return 0
	case t >= e.Until():
		return amount
	}
	high, low := bits.Mul64(uint64(amount), uint64(t-e.Time))
	part, rest := bits.Div64(high, low, uint64(e.Until()-e.Time))
	return int64(part + min(rest, 1))
}
