package otf2

import (
	"github.com/rankscope/rankscope/internal/format/otf2/encode"
	"github.com/rankscope/rankscope/internal/trace"
)

// readAndWrite is the access mode of every file, since the model has none, and OTF2 no value for that.
const readAndWrite = 2

func (t *thread) beginIO(e *trace.Event) {
	const nonBlocking, collective = 1, 2
	t.carry(e)
	f := t.object(e, file)
	if f == nil || e.Flags&trace.Unreturned != 0 {
		return
	}
	match, bytes := t.newMatch(), uint64(e.Bytes+e.Received)
	flags := nonBlocking*flag(e.Request != 0) | collective*flag(t.inCollective)
	if e.Request == 0 {
		t.hide(e.Time, &encode.IoOperationBegin, f.id, flag(e.Op == trace.Write), flags, bytes, match)
		t.owed = append(t.owed, func(at trace.Time) { t.hide(at, &encode.IoOperationComplete, f.id, bytes, match) })
		return
	}
	if e.Op == trace.Read {
		bytes = encode.Undefined // until it has completed
	}
	t.hide(e.Time, &encode.IoOperationBegin, f.id, flag(e.Op == trace.Write), flags, bytes, match)
	t.hide(e.Time, &encode.IoOperationIssued, f.id, match)
	t.begun(e, noOperation, match)
}

func (t *thread) completeIO(e *trace.Event, begun *request) {
	t.carry(e)
	if f := t.byID[begun.Object]; e.Kind == trace.Cancel {
		t.hide(e.Time, &encode.IoOperationCancelled, f.id, begun.match)
	} else {
		t.hide(e.Time, &encode.IoOperationComplete, f.id, uint64(begun.Bytes+e.Received), begun.match)
	}
}
