package nativetest

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	packer, _  = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
)

// Kinds of block, kinds of record and codes of events, as far as they are needed here.
const (
	blockProcess, blockFunctions, blockModule, blockHeader, blockRecords, blockEnd = 1, 2, 3, 4, 5, 6
	blockOffset, blockSummary, blockIndex, blockPacked                             = 9, 11, 12, 13

	kindThread, kindCall, kindSent, kindReceived, kindMessage = 1, 2, 5, 6, 7
	kindFrame, kindArrival, kindObject, kindNeed              = 8, 9, 11, 12

	codeSend, codePost, codeReceive, codeComplete, codeCollective = 4, 5, 6, 10, 16
)

func encode(values ...any) (data []byte) {
	for _, value := range values {
		data, _ = binary.Append(data, order, value) // all have a fixed size
	}
	return data
}

func block(kind uint32, payload []byte) []byte {
	rest := append(encode(kind, uint32(len(payload))), payload...)
	return append(encode(crc32.Checksum(rest, castagnoli)), rest...)
}

func fields(kind uint32, all ...string) []byte {
	return block(kind, []byte(strings.Join(all, "\x00")+"\x00"))
}

type record struct {
	Site           uint64
	Tag            uint32
	Thread, Detail uint16
	Count, Amount  int64
}

func tag(kind, item int) uint32 { return uint32(kind<<28 | item) }

// event has the fields of one, but its request as it is.
type event struct{ request, detail, object, peer, tag, bytes, received, number int64 }

// tape packs one thread's calls into stretches.
type tape struct {
	packed                   [][]byte
	spans                    [][2]int64
	codes, times             []byte // the times still run forwards
	cells                    [256][8]int64
	record                   int
	first, now               int64
	firstRequest, topRequest int64
}

func (t *tape) call(record int, begin, end int64) {
	if len(t.codes)+len(t.times) > 128<<10 {
		t.endStretch()
	}
	t.codes = append(t.codes, 128+byte(record>>8), byte(record))
	t.times = binary.AppendUvarint(binary.AppendUvarint(t.times, uint64(begin-t.now)), uint64(end-begin))
	t.record, t.now = record, end
}

func (t *tape) event(code byte, e event) {
	if request := e.request; request != 0 {
		e.request, t.topRequest = 2*(request-t.topRequest)+1, max(request, t.topRequest)
	}
	cell, values := &t.cells[(5*t.record+int(code))%256], [8]int64{e.request, e.detail, e.object, e.peer, e.tag, e.bytes, e.received, e.number}
	if *cell == values {
		t.codes = append(t.codes, code)
		return
	}
	t.codes = append(t.codes, 64+code, 0)
	changed := len(t.codes) - 1
	for i, value := range values {
		if value != cell[i] {
			t.codes[changed] |= 1 << i
			t.codes = binary.AppendVarint(t.codes, value-cell[i])
		}
	}
	*cell = values
}

func (t *tape) endStretch() {
	if len(t.codes) == 0 {
		return
	}
	slices.Reverse(t.times)
	head := encode(uint32(0), []int64{int64(len(t.packed)), t.first, t.now, t.firstRequest, int64(len(t.codes) | len(t.times)<<24)})
	head = append(encode(crc32.Checksum(head, castagnoli)), head...)
	t.packed = append(t.packed, block(blockPacked, packer.EncodeAll(t.times, packer.EncodeAll(t.codes, head))))
	t.spans = append(t.spans, [2]int64{t.first, t.now})
	t.codes, t.times, t.cells, t.first, t.firstRequest = t.codes[:0], t.times[:0], [256][8]int64{}, t.now, t.topRequest
}

// sealed gives a rank's file, from the blocks that describe it.
func (t *tape) sealed(description []byte) []byte {
	const preambleSize, blockHeadSize, entrySize = 16, 12, 40
	t.endStretch()
	summary := block(blockSummary, packer.EncodeAll(description, nil))
	offset := int64(preambleSize + len(summary) + blockHeadSize + entrySize*len(t.packed))
	var index []byte
	for i, stretch := range t.packed {
		index = append(index, encode(offset, uint32(len(stretch)-blockHeadSize), uint32(0), int64(i), t.spans[i])...)
		offset += int64(len(stretch))
	}
	summary = append(summary, block(blockIndex, index)...)
	return slices.Concat(preamble, summary, slices.Concat(t.packed...), summary, block(blockEnd, encode(offset)))
}

var preamble = encode([]byte("RANKSCOP"), uint32(1), uint32(0))
