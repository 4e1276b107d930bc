package waits

import (
	"math"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// Clocks that disagree can put a receive before its send. The controlled logical clock repairs that by moving a thread's events
// later. Forwards, a receive jumps to the time of its send, and the shift then fades slowly, so that intervals keep nearly their
// length. Backwards, the jump is spread over the time before it as a ramp, which bends so that no send passes its own receive.
// A sweep can only go forwards, so the first one notes the ramps, and if there are any a second one follows them.

// repair has the constants of the method.
type repair struct {
	keep    float64    // the least share of an interval that is kept
	slope   float64    // of a ramp
	latency trace.Time // the least of a message
}

var usualRepair = repair{keep: 0.99999, slope: 0.01}

// clock repairs the times of one thread.
type clock struct {
	shift    float64
	last     trace.Time // as recorded
	followed []bend     // what is left of the ramps of an earlier sweep
	noted    []bend
	limits   []bend // for the latest sends, the most that each may be shifted; both rise
}

// bend is a point of a ramp: the shift at a recorded time.
type bend struct {
	at    trace.Time
	shift float64
	first bool // of its ramp
}

// at takes times that never fall.
func (c *clock) at(r *repair, recorded trace.Time) trace.Time {
	if c.shift == 0 && len(c.followed) == 0 {
		c.last = recorded
		return recorded
	}
	return c.shifted(r, recorded)
}

func (c *clock) shifted(r *repair, recorded trace.Time) trace.Time {
	c.shift, c.last = max(c.shift-(1-r.keep)*float64(recorded-c.last), 0), recorded
	for len(c.followed) > 1 && c.followed[0].at <= recorded {
		from, to := c.followed[0], c.followed[1]
		if recorded < to.at {
			if !to.first {
				c.shift = max(c.shift, from.shift+(to.shift-from.shift)*float64(recorded-from.at)/float64(to.at-from.at))
			}
			break
		}
		if c.followed = c.followed[1:]; !to.first {
			c.shift = max(c.shift, to.shift-(1-r.keep)*float64(recorded-to.at))
		}
	}
	if len(c.followed) == 1 {
		c.followed = nil
	}
	return recorded + trace.Time(math.Round(c.shift))
}

// jump moves the latest event to a later time. It notes a ramp if asked to, and gives the number of its points.
func (c *clock) jump(r *repair, to trace.Time, withRamp bool) int {
	before, after, points := c.shift, float64(to-c.last), len(c.noted)
	if c.shift = after; !withRamp {
		return 0
	}
	start := bend{c.last - trace.Time(min((after-before)/r.slope, 1<<61)), before, true}
	if points > 0 {
		start.at = max(start.at, c.noted[points-1].at)
	}
	c.noted = append(c.noted, start)
	for _, limit := range c.limits {
		from := c.noted[len(c.noted)-1]
		if limit.at > from.at && limit.at < c.last && limit.shift < from.shift+(after-from.shift)*float64(limit.at-from.at)/float64(c.last-from.at) {
			c.noted = append(c.noted, bend{limit.at, max(limit.shift, from.shift), false})
		}
	}
	c.noted, c.limits = append(c.noted, bend{c.last, after, false}), c.limits[:0]
	return len(c.noted) - points
}

// noteSend takes the recorded time of a send, and the repaired one of its receive; sends may come in any order. A ramp only rises,
// so a send's limit makes those of earlier ones needless unless they are lower.
func (c *clock) noteSend(r *repair, sent, received trace.Time) {
	const most = 64
	limit, later := float64(received-r.latency-sent), len(c.limits)
	for later > 0 && c.limits[later-1].at >= sent {
		if later--; c.limits[later].shift <= limit {
			return
		}
	}
	needless := later
	if later < len(c.limits) && c.limits[later].at == sent {
		later++
	}
	for needless > 0 && c.limits[needless-1].shift >= limit {
		needless--
	}
	if c.limits = slices.Replace(c.limits, needless, later, bend{at: sent, shift: limit}); len(c.limits) > most {
		c.limits = slices.Delete(c.limits, most-1, most)
	}
}
