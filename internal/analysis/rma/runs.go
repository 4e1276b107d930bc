package rma

import (
	"math/bits"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// Operations of one function, window and target that have no synchronisation between them are completed by the same calls.
// So they are gathered into a run, which is one step and whose times are in a log of their own. That leaves the third pass
// little to do for each operation.

// runs writes a rank's steps.
type runs struct {
	steps, times *spill.Writer
	open         [32]run
	used         uint32 // a bit for each of those
}

type run struct {
	step  step
	times []int64 // the start and duration of each operation
}

// longestRun keeps a run's times in the cache.
const longestRun = 256

// join gives the run that an operation belongs to. If it is empty, the caller fills in its step.
func (r *runs) join(w what, part int, target trace.Rank) *run {
	i := (uint(target)*5 + uint(w.code) + uint(part)*11) % uint(len(r.open))
	open := &r.open[i]
	if s := &open.step; r.used>>i&1 != 0 && (s[stepPeer] != int64(target) || s[stepWhat] != w.word() || s[stepPart] != int64(part) ||
		len(open.times) == 2*longestRun) {
		r.end(open)
	}
	r.used |= 1 << i
	return open
}

func (r *runs) end(open *run) {
	if open.step[stepCalls] = int64(len(open.times) / 2); len(open.times) == 2 {
		open.step[stepEnter], open.step[stepDuration] = open.times[0], open.times[1]
	} else {
		r.times.Write(open.times)
	}
	r.steps.Write(open.step[:])
	open.times = open.times[:0]
}

// flush comes before any step that may complete operations.
func (r *runs) flush() {
	for ; r.used != 0; r.used &= r.used - 1 {
		r.end(&r.open[bits.TrailingZeros32(r.used)])
	}
}
