package waits

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// A script is what the first pass keeps of a thread. Its cost goes with the number of words, so fields share them, lowest first:
//
//	work  (type, slot, duration)                  the time in an activity since the last call, as far as it lies in the range
//	call  (type, slot, duration), gap             the gap is from the last call's return
//	op    (type, kind, state, object), (peer, tag), request if it has one, and for opJoin its collective and number
//
// A slot or duration that does not fit follows in words of its own. An op is a part of the call before it, and a block ends
// only before work or a call.
const (
	workRecord = iota
	callRecord
	openCallRecord // a call that never returned
	opRecord

	recordBits = 2
)

// Where the fields are in their words.
const (
	durationShift = 10
	largeSlot     = 1<<(durationShift-recordBits) - 1

	kindMask     = 15
	requestShift = recordBits + 4
	stateShift   = requestShift + 1
	stateMask    = 31
	objectShift  = stateShift + 5
	tagShift     = 23 // above any rank
)

// op is a part of a call.
type op struct {
	kind    opKind
	state   uint32 // of opSend and opPost: see below; of opJoin its role; of opSynchronise its trace.Op
	object  int32  // an index into job.objects, or unknownObject
	peer    trace.Rank
	tag     int32 // of opJoin, which start of a persistent one it is
	request trace.RequestID

	collective collective
	number     int64
}

type opKind uint8

const (
	opSend opKind = iota
	opPost
	opReceive
	opProbe
	opJoin
	opAccess
	opSynchronise
	// These have only a request.
	opComplete
	opAbandon
)

// The bits of a message's state.
const (
	partitioned = 1 << iota
	synchronous
	cancelled
	unresolved // a receive whose envelope was not all known when it was posted
)

// The bits of a member's role in a collective.
const (
	source = 1 << iota // others may wait for it
	sink               // it may wait for others
)

const (
	unknownObject = -1
	blockSize     = 8 << 10
	// The envelope of a request is written when it is posted, and mended when it ends. So much of a script is held back for that.
	mostHeld = 8 << 20
	// A peer, a tag and an object are written with this added, so that none is negative.
	bias = 8
)

// scriptWriter writes one thread's script.
type scriptWriter struct {
	store  *spill.Store // nil if it is not wanted
	blocks []spill.Block
	data   []byte
	cuts   []int // where blocks end in data
	base   int64 // the bytes before data
}

// startRecord makes room for a record.
func (w *scriptWriter) startRecord() []byte {
	const longest = 96
	if cap(w.data)-len(w.data) < longest {
		w.data = slices.Grow(w.data, longest)
	}
	return w.data
}

// timed writes the first word of work or a call.
func (w *scriptWriter) timed(record uint64, slot int32, d time.Duration) {
	if data := w.startRecord(); slot < largeSlot && d < 1<<(spill.WordBits-durationShift) {
		w.data = spill.AppendWord(data, uint64(d)<<durationShift|uint64(slot)<<recordBits|record)
	} else {
		w.data = spill.AppendWord(spill.AppendWord(spill.AppendWord(data, largeSlot<<recordBits|record), uint64(slot)), uint64(d))
	}
}

func (w *scriptWriter) call(slot int32, record uint64, gap, d time.Duration) {
	w.timed(record, slot, d)
	w.data = spill.AppendWord(w.data, uint64(gap))
}

func (o *op) head(kind opKind) uint64 {
	return uint64(uint32(o.object+bias))<<objectShift | uint64(o.state)<<stateShift | bit(o.request != 0)<<requestShift |
		uint64(kind)<<recordBits | opRecord
}

func (o *op) envelope() uint64 {
	return uint64(uint32(o.tag+bias))<<tagShift | uint64(uint32(o.peer+bias))&(1<<tagShift-1)
}

// op gives the position at which mend can change an operation that has a request.
func (w *scriptWriter) op(o *op) (position int64) {
	data := w.startRecord()
	if position = w.base + int64(len(data)); o.kind <= opPost && o.request != 0 {
		data = spill.AppendWide(spill.AppendWide(data, o.head(o.kind)), o.envelope())
	} else {
		data = spill.AppendWord(spill.AppendWord(data, o.head(o.kind)), o.envelope())
	}
	if o.request != 0 {
		data = spill.AppendWord(data, uint64(o.request))
	}
	if o.kind == opJoin {
		data = spill.AppendWord(spill.AppendWord(data, o.collective.word()), uint64(o.number))
	}
	w.data = data
	return position
}

// mend reports whether the operation was still held.
func (w *scriptWriter) mend(position int64, o *op) bool {
	if position < w.base {
		return false
	}
	head, _ := spill.Word(w.data, int(position-w.base))
	spill.AppendWide(spill.AppendWide(w.data[:position-w.base], o.head(opKind(head>>recordBits)&kindMask)), o.envelope())
	return true
}

// endCall may end a block. It takes whether any operation is yet to be mended, and reports whether it gave up on some.
func (w *scriptWriter) endCall(mending bool) bool {
	last := 0
	if len(w.cuts) > 0 {
		last = w.cuts[len(w.cuts)-1]
	}
	if len(w.data)-last < blockSize {
		return false
	}
	if w.cuts = append(w.cuts, len(w.data)); !mending {
		w.release(len(w.cuts))
	} else if len(w.data) > mostHeld {
		w.release((len(w.cuts) + 1) / 2)
		return true
	}
	return false
}

func (w *scriptWriter) release(blocks int) {
	data, from := w.startRecord(), 0
	for _, until := range w.cuts[:blocks] {
		if w.store != nil {
			w.blocks = append(w.blocks, w.store.Put(data[from:until+spill.Slack]))
		}
		from = until
	}
	w.cuts = slices.Delete(w.cuts, 0, blocks)
	for i := range w.cuts {
		w.cuts[i] -= from
	}
	w.data, w.base = slices.Delete(data, 0, from), w.base+int64(from)
}

// finish gives the script, and begins another.
func (w *scriptWriter) finish() []spill.Block {
	w.cuts = append(w.cuts, len(w.data))
	w.release(len(w.cuts))
	blocks := w.blocks
	w.blocks = nil
	return blocks
}

// scriptReader reads words.
type scriptReader struct {
	blocks       []spill.Block
	data, buffer []byte
	at           int
}

// more reports whether there is another record, and may move to the next block for it.
func (r *scriptReader) more(store *spill.Store) bool {
	for !r.inBlock() {
		if len(r.blocks) == 0 {
			r.data, r.buffer = nil, nil
			return false
		}
		r.data, r.at, r.blocks = store.Read(r.blocks[0], &r.buffer), 0, r.blocks[1:]
	}
	return true
}

func (r *scriptReader) inBlock() bool { return r.at < len(r.data)-spill.Slack }

func (r *scriptReader) word() (word uint64) {
	word, r.at = spill.Word(r.data, r.at)
	return word
}

// hasOp reports whether an operation comes next. A word's lowest three bits are its length.
func (r *scriptReader) hasOp() bool {
	return r.inBlock() && r.data[r.at]>>3&(1<<recordBits-1) == opRecord
}

// timed reads the first word of work or a call.
func (r *scriptReader) timed() (record uint64, slot int32, d time.Duration) {
	head := r.word()
	if slot, d = int32(head>>recordBits&largeSlot), time.Duration(head>>durationShift); slot == largeSlot {
		slot, d = int32(r.word()), time.Duration(r.word())
	}
	return head & (1<<recordBits - 1), slot, d
}

func (r *scriptReader) op(o *op) {
	head, envelope := r.word(), r.word()
	o.kind, o.state, o.object = opKind(head>>recordBits)&kindMask, uint32(head>>stateShift)&stateMask, int32(head>>objectShift)-bias
	o.peer, o.tag, o.request = trace.Rank(envelope&(1<<tagShift-1))-bias, int32(envelope>>tagShift)-bias, 0
	if head>>requestShift&1 != 0 {
		o.request = trace.RequestID(r.word())
	}
	if o.kind == opJoin {
		o.collective, o.number = collectiveOf(r.word()), int64(r.word())
	}
}
