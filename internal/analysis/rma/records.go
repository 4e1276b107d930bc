package rma

import (
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// A step is a call or a run of them, as the first pass leaves it for the third.
type step [9]int64

// The words of a step.
const (
	stepEnter    = iota
	stepDuration // or Unknown
	stepWhat     // a what
	stepPart     // an index into the rank's parts, or Unknown
	stepPeer
	stepBytes
	stepEpoch // its number
	stepRequest
	stepCalls // 0 for a call that is not chosen, and only completes others; past 1 their times are in a log of their own
)

// what has the small fields of a step or a signal.
type what struct {
	code  uint8 // a step's Function or one of the two below; a signal's type
	kind  EpochKind
	marks uint8
}

const (
	endOfRequest = uint8(functions) + iota
	gap          // anything may have happened here
)

// The marks.
const (
	unsized   = 1 << iota // an operation
	exclusive             // a lock epoch
	excused               // an epoch that had reason to be empty, or of which a part was not seen
)

func (w what) word() int64 { return int64(w.code) | int64(w.kind)<<8 | int64(w.marks)<<16 }

func whatOf(word int64) what { return what{uint8(word), EpochKind(word >> 8), uint8(word >> 16)} }

// signal is a synchronisation, as the first pass leaves it for the second.
type signal struct {
	what
	at     trace.Time
	part   int
	peer   trace.Rank
	site   trace.SiteID
	epoch  int64 // its number; for `arrived` that of the fence
	shared int64 // for `offered` and `awaited`: how many epochs these two ranks have shared, with this one
	span         // see the types

	// These sum up the epoch, for `arrived` and `closed`.
	operations         int64
	length, busy, idle time.Duration
}

// The types of signals.
const (
	// arrived is the entry into a fence. Its span is the call.
	arrived uint8 = iota
	// offered is the entry into the post or complete for which the peer may wait, in an epoch of this kind.
	offered
	// awaited comes just before `closed`, once for each rank of the epoch's group. It may have waited in its span, for no
	// more than its length.
	awaited
	// released is the entry into an unlock. The lock was held for its span.
	released
	// closed is the return from the call that closes any other epoch than a fence's. Its span is the epoch's longest call.
	closed
)

type span struct{ from, until trace.Time }

func (s span) length() time.Duration { return s.until.Sub(s.from) }

const signalWords = 13

func (s *signal) words() [signalWords]int64 {
	return [...]int64{int64(s.at), s.word(), int64(s.part), int64(s.peer), int64(s.site), s.epoch, s.shared,
		int64(s.from - s.at), int64(s.until - s.at), s.operations, int64(s.length), int64(s.busy), int64(s.idle)}
}

func signalOf(w *[signalWords]int64) signal {
	at := trace.Time(w[0])
	return signal{whatOf(w[1]), at, int(w[2]), trace.Rank(w[3]), trace.SiteID(w[4]), w[5], w[6],
		span{at + trace.Time(w[7]), at + trace.Time(w[8])}, w[9], time.Duration(w[10]), time.Duration(w[11]), time.Duration(w[12])}
}
