package native

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

// These mirror internal/probe/c/layout.h.
const (
	stretchHeadSize = 48
	foldLimit       = 64
	foldSize        = 32
	tailBytes       = 132 << 10
	tailSize        = stretchHeadSize + foldLimit*foldSize + tailBytes
	tailAlignment   = 64

	stretchLimit = 2 * tailBytes // of a block of events in any form
)

// stretchHead begins a block of one thread's events. Its times are in the trace's unit.
type stretchHead struct {
	Checksum, Thread      uint32
	Sequence, First, Last uint64
	Request               uint64
	Fill                  uint64
}

func (h stretchHead) codeBytes() int { return int(h.Fill & (1<<24 - 1)) }
func (h stretchHead) timeBytes() int { return int(h.Fill >> 24 & (1<<24 - 1)) }
func (h stretchHead) folds() int     { return int(h.Fill >> 48) }

func decodeStretchHead(data []byte) stretchHead {
	word := func(i int) uint64 { return order.Uint64(data[8*i:]) }
	return stretchHead{order.Uint32(data), order.Uint32(data[4:]), word(1), word(2), word(3), word(4), word(5)}
}

func stretchHeadIsIntact(data []byte) bool {
	return crc32.Checksum(data[4:stretchHeadSize], castagnoli) == order.Uint32(data)
}

// stretch is a block of events, unpacked. Its times are read from their end backwards.
type stretch struct {
	stretchHead
	codes, times []byte
}

// indexEntry says where a stretch is in the file.
type indexEntry struct {
	Offset                int64
	Length, Thread        uint32 // of the payload
	Sequence, First, Last uint64
}

func (e indexEntry) end() int64 { return e.Offset + blockHeaderSize + int64(e.Length) }

type placedStretch struct {
	indexEntry
	tail *stretch // if it has been read from a thread's tail, and so is in no block
}

func place(h stretchHead, offset int64, length int) placedStretch {
	return placedStretch{indexEntry: indexEntry{offset, uint32(length), h.Thread, h.Sequence, h.First, h.Last}}
}

func compareStretches(a, b placedStretch) int {
	return cmp.Or(cmp.Compare(a.Thread, b.Thread), cmp.Compare(a.Sequence, b.Sequence))
}

// stretchReader reads stretches into buffers that it uses again.
type stretchReader struct{ raw, unpacked []byte }

// block reads and checks the block that an entry points to.
func (r *stretchReader) block(source io.ReaderAt, at indexEntry) (block, error) {
	b, err := readBlock(source, at.Offset, stretchLimit, r.raw)
	if err != nil {
		return block{}, err
	}
	r.raw = b.payload
	if (b.kind == blockEvents || b.kind == blockPacked) && len(b.payload) >= stretchHeadSize {
		if h := decodeStretchHead(b.payload); h.Thread == at.Thread && h.Sequence == at.Sequence {
			return b, nil
		}
	}
	return block{}, fmt.Errorf("the block at byte %d is not the one that belongs there", at.Offset)
}

func (r *stretchReader) read(source io.ReaderAt, at placedStretch) (stretch, error) {
	if at.tail != nil {
		return *at.tail, nil
	}
	b, err := r.block(source, at.indexEntry)
	if err != nil {
		return stretch{}, err
	}
	s, body := stretch{stretchHead: decodeStretchHead(b.payload)}, b.payload[stretchHeadSize:]
	if b.kind == blockPacked {
		const slack = 32 // with which the decompressor copies faster
		r.unpacked, err = unpacker().DecodeAll(body, slices.Grow(r.unpacked[:0], min(s.codeBytes()+s.timeBytes(), stretchLimit)+slack))
		body = r.unpacked
	}
	if err == nil && len(body) != s.codeBytes()+s.timeBytes() {
		err = errors.New("its length is wrong")
	}
	if err != nil {
		return stretch{}, fmt.Errorf("the block at byte %d is malformed: %w", at.Offset, err)
	}
	s.codes, s.times = body[:s.codeBytes()], body[s.codeBytes():]
	return s, nil
}

// appendPacked gives codes and times a frame each, since they have nothing in common.
func (s stretch) appendPacked(data []byte) []byte {
	s.Fill = uint64(len(s.codes)) | uint64(len(s.times))<<24
	head := encode(s.stretchHead)
	order.PutUint32(head, crc32.Checksum(head[4:], castagnoli))
	return packer().EncodeAll(s.times, packer().EncodeAll(s.codes, append(data, head...)))
}
