package native

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// tail is the block that a thread was filling, and the run of empty polls that it was in.
type tail struct {
	stretch
	folds  []fold
	offset int64
}

// fold is the state of a counter when a run of empty polls first reached its site.
type fold struct{ Record, First, CallsBefore, TicksBefore uint64 }

// readTail returns nil if the thread has meanwhile appended the tail as a block.
func readTail(source io.ReaderAt, offset int64) (*tail, error) {
	const bytesStart = tailSize - tailBytes
	start, err := readAt(source, offset, bytesStart, "a thread's latest events")
	if err != nil {
		return nil, err
	}
	head := decodeStretchHead(start)
	if head.codeBytes()+head.timeBytes() > tailBytes || head.folds() > foldLimit {
		return nil, errors.New("a thread's latest events are damaged")
	}
	t := &tail{stretch{head, make([]byte, head.codeBytes()), make([]byte, head.timeBytes())}, make([]fold, head.folds()), offset}
	_, _ = binary.Decode(start[stretchHeadSize:], order, t.folds) // they fit
	err = errors.Join(
		readInto(t.codes, source, offset+bytesStart, "a thread's latest events"),
		readInto(t.times, source, offset+tailSize-int64(len(t.times)), "a thread's latest events"),
		readInto(start, source, offset, "a thread's latest events"))
	if again := decodeStretchHead(start); err != nil || again.Sequence != head.Sequence || again.codeBytes() < head.codeBytes() {
		return nil, err
	}
	return t, nil
}

// dropEndedFolds follows the reading of the counters, which give the length of a run of polls only while it is open.
// It reports whether there were any to drop.
func (t *tail) dropEndedFolds(source io.ReaderAt) bool {
	if len(t.folds) == 0 {
		return false
	}
	start, err := readAt(source, t.offset, stretchHeadSize, "")
	if now := decodeStretchHead(start); err != nil || now.Sequence != t.Sequence || now.codeBytes() != t.codeBytes() {
		t.folds = nil
	}
	return t.folds == nil
}

// addTails puts each tail after its thread's blocks.
func (f *rankFile) addTails(tails []tail) {
	latest := map[uint32]indexEntry{}
	for _, s := range f.stretches {
		latest[s.Thread] = s.indexEntry
	}
	positions, counters := map[uint32]record{}, map[uint64]record{}
	latestTicks := map[uint32]uint64{}
	for _, r := range f.records {
		latestTicks[uint32(r.Thread)] = max(latestTicks[uint32(r.Thread)], r.latestTick())
		if r.kind() == kindThread {
			positions[uint32(r.Thread)] = r
		} else if r.kind() == kindCall {
			counters[uint64(r.Detail)] = r
		}
	}
	for _, t := range tails {
		if written, any := latest[t.Thread]; any && written.Sequence > t.Sequence {
			continue
		} else if any && written.Sequence == t.Sequence { // it was stopped between appending the tail and emptying it
			t.stretch = stretch{stretchHead: stretchHead{Thread: t.Thread, Sequence: t.Sequence + 1, First: written.Last}}
		}
		position := positions[t.Thread]
		t.Last = max(t.First, latestTicks[t.Thread]>>min(f.TimeShift, 63))
		t.closeFolds(position, counters, uint64(position.Amount)>>min(f.TimeShift, 63))
		if len(t.codes) > 0 || t.Sequence > 0 {
			placed := place(t.stretchHead, 0, 0)
			placed.tail = &t.stretch
			f.stretches = append(f.stretches, placed)
		}
	}
}

// closeFolds writes the open run of polls as the probe would have, had it ended.
func (t *tail) closeFolds(position record, counters map[uint64]record, until uint64) {
	var times []byte
	for _, fold := range t.folds {
		counter := counters[fold.Record]
		calls := uint64(counter.Count) - fold.CallsBefore
		if position.Count > position.Amount && position.siteRef() == counter.siteRef() {
			calls-- // that one has not returned
		}
		if int64(calls) <= 0 {
			continue
		}
		t.codes = binary.AppendUvarint(binary.AppendUvarint(append(t.codes, codeLastPolls), fold.Record), calls)
		for _, value := range []uint64{fold.First, until - min(until, fold.First), uint64(counter.Amount) - fold.TicksBefore} {
			times = binary.AppendUvarint(times, value)
		}
	}
	slices.Reverse(times)
	t.times = append(times, t.times...)
}
