package sampler

import (
	"cmp"
	"math"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/trace"
)

// regions says when the program wants to be sampled.
type regions struct {
	paused, stopped bool
	open            int // of all threads
	fetches         map[int32]*fetches
	described       *description
}

// covers wants all samples until the first region begins. Readers leave those out, if one ever does.
func (r *rank) covers(tid int32) (wanted, inRegion bool) {
	inRegion = r.open > 0 || r.fetches[tid] != nil && r.fetches[tid].open > 0
	return !r.paused && (inRegion || !r.facts.Limited), inRegion
}

// catchUp acts on what the rank has noted up to a time.
func (r *rank) catchUp(time int64) {
	if !r.stopped && !r.channel.readNotes(time, r.noteBuffer, r.obey) {
		r.remark("The program overwrote the memory that it shares with the sampler, which ended its sampling.")
		r.stopped, r.ended = true, true
	}
	// From then on, what we know of its heap and timers is out of date.
	if since := r.channel.abandoned.Load(); !r.stopped && since != 0 && since <= time {
		r.remark("The sampler did not answer for 3 s, so the rank went on without it and has no later samples. " +
			"Check that it is not stopped, and that it gets a little of a core and a file system that responds.")
		r.stopped, r.ended = true, true
	}
}

func (r *rank) obey(n note) {
	switch n.kind {
	case noteAllocated:
		r.allocated(n)
	case noteFreed:
		r.freed(n.word(0))
	case noteMapped:
		r.mapped(n)
	case noteUnmapped:
		r.unmapped(n.word(0), n.word(1))
	case noteForget:
		r.forgetBlocks()
	case noteRegister:
		r.register(n)
	case noteUnregister:
		r.unregister(n.text(0))
	case noteBegin:
		r.facts.Limited = true
		*r.depthOf(int32(n.word(0)))++
	case noteEnd:
		depth := r.depthOf(int32(n.word(0)))
		*depth = max(0, *depth-1)
	case notePause:
		r.paused = n.word(0) != 0
	case noteFile:
		r.output.name(native.SamplesPath(n.text(0)))
		r.store()
	case noteConfigure:
		r.configure(n.word(0), n.word(1), uint32(min(n.word(2), math.MaxUint16)))
		ring(&r.channel.answers)
	case noteDescribe:
		r.describe(n.text(0))
	case noteFetch:
		r.fetch(int32(n.word(0)), n.word(1))
		ring(&r.channel.answers)
	case noteExit:
		r.stopped, r.ended = true, true
	}
}

func (r *rank) depthOf(tid int32) *int {
	if tid == 0 {
		return &r.open
	}
	if r.fetches == nil {
		r.fetches = map[int32]*fetches{}
	}
	if r.fetches[tid] == nil {
		r.fetches[tid] = &fetches{}
	}
	return &r.fetches[tid].open
}

// configure follows the program's wishes, where the command line has none.
func (r *rank) configure(period, frequency uint64, minLatency uint32) {
	given, wish := r.sampler.request, r.request
	if given.Period == 0 && given.Frequency == 0 && period|frequency != 0 {
		wish.Period, wish.Frequency = period, frequency
	}
	wish.MinLatency = cmp.Or(given.MinLatency, minLatency, wish.MinLatency)
	if wish == r.request || r.facts.Method == trace.Timer && wish.Frequency == r.request.Frequency {
		return
	}
	attachment, err := r.recorder.Attach(int(r.pid), wish.events())
	if err != nil {
		r.remark("The program's own rate of sampling could not be set: " + err.Error())
		return
	}
	lost, _ := r.attachment.Lost()
	r.lostEarlier += int64(lost)
	r.attachment.Close()
	r.attachment, r.request = attachment, wish
}
