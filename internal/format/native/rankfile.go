// Package native reads and finishes rankscope's own run folders. docs/run-folder.md describes them.
package native

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
)

// Version is the newest format of run folder that this package reads, and the one that it writes.
const Version = 1

// These mirror internal/probe/c/layout.h.
const (
	magic        = "RANKSCOP"
	preambleSize = 16
	headerSize   = 256
	recordsStart = 4096
	recordSize   = 32
	recordLimit  = 65536

	blockHeaderSize = 12
	blockLimit      = 16 << 20
	depthLimit      = 16
)

const (
	flagFinished = 1 << iota
	flagExited
	flagLost
	flagFolded
	flagUnmapped
	flagSyncAsked
	flagSync
	flagConcurrent
)

const (
	kindThread = iota + 1
	kindCall
	kindHit
	kindSync
	kindSent
	kindReceived
	kindMessage
	kindFrame
)

const (
	kindShift   = 28
	noFunction  = 0xffff
	peerForeign = 1<<kindShift - 1
	peerFolded  = peerForeign - 1
)

const (
	blockProcess = iota + 1
	blockFunctions
	blockModule
	blockHeader
	blockRecords
	blockEnd
)

type preamble struct {
	Magic      [8]byte
	Version    uint32
	RegionSize uint32 // 0 in a sealed file
}

type checkpoint struct {
	Tick                                  uint64
	Monotonic, CPU, Preemptions, Runqueue int64
}

type header struct {
	Preamble                         preamble
	Rank, Ranks                      int32
	Flags, Records, Depth, Latest    uint32
	UnsizedReceives, AssumedReceives int64
	UntimedPolls, UnsureTicks        int64
	PausedTicks, PausedSince         uint64
	BeginUnix                        int64
	Begin, Ready                     checkpoint
	Checkpoints                      [2]checkpoint
}

type record struct {
	Site          uint64
	Tag           uint32
	Thread, _     uint16
	Count, Amount int64
}

func (r record) kind() uint32 { return r.Tag >> kindShift }
func (r record) item() uint32 { return r.Tag & (1<<kindShift - 1) }

// function returns the number of the function that the record is about, if it is about one.
func (r record) function() (uint32, bool) {
	switch r.kind() {
	case kindThread, kindCall, kindHit, kindSync:
		return r.item(), r.item() != noFunction
	case kindSent, kindReceived:
		return r.item() >> 8, true
	}
	return 0, false
}

// fields is the payload of a block of "key=value" strings.
type fields []byte

func (f fields) all(key string) []string {
	var values []string
	for field := range bytes.SplitSeq(f, []byte{0}) {
		if value, found := bytes.CutPrefix(field, []byte(key+"=")); found {
			values = append(values, string(value))
		}
	}
	return values
}

func (f fields) get(key string) string {
	if values := f.all(key); len(values) > 0 {
		return values[0]
	}
	return ""
}

// rankFile is the content of one rank's file, live or sealed.
type rankFile struct {
	header
	sealed    bool
	records   []record // without those that hold nothing
	process   fields
	functions []string
	modules   []fields
}

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	order      = binary.LittleEndian
)

// newerError refuses data from a later release.
type newerError struct{ version int }

func (e newerError) Error() string {
	return fmt.Sprintf("it has format version %d, and this rankscope reads up to %d; use a newer rankscope", e.version, Version)
}

func readRankFile(path string) (*rankFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	parsed, err := parseRankFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, nil
}

func readAt(source io.ReaderAt, offset int64, length int, what string) ([]byte, error) {
	data := make([]byte, length)
	if n, err := source.ReadAt(data, offset); n < length {
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("the file ends at byte %d, short of the end of %s", offset+int64(n), what)
		}
		return nil, err
	}
	return data, nil
}

func parseRankFile(source io.ReaderAt) (*rankFile, error) {
	start, err := readAt(source, 0, preambleSize, "the magic number and version")
	if err != nil {
		return nil, err
	}
	version, regionSize := order.Uint32(start[8:]), order.Uint32(start[12:])
	switch {
	case string(start[:len(magic)]) != magic || version == 0:
		return nil, errors.New("it does not begin as a rank's file does")
	case version > Version:
		return nil, newerError{int(version)}
	}
	f := &rankFile{sealed: regionSize == 0}
	if f.sealed {
		err = f.readBlocks(source, preambleSize)
	} else if err = f.readRegion(source); err == nil {
		// The probe may be in the middle of its last block, or have been killed there.
		_ = f.readBlocks(source, int64(regionSize))
	}
	if err != nil {
		return nil, err
	}
	return f, f.check()
}

func (f *rankFile) readRegion(source io.ReaderAt) error {
	data, err := readAt(source, 0, headerSize, "the header")
	if err != nil {
		return err
	}
	if _, err := binary.Decode(data, order, &f.header); err != nil {
		return err
	}
	if f.Records > recordLimit || recordsStart+f.Records*recordSize > f.Preamble.RegionSize {
		return fmt.Errorf("the header claims %d records in a region of %d bytes", f.Records, f.Preamble.RegionSize)
	}
	if data, err = readAt(source, recordsStart, int(f.Records)*recordSize, "the counters"); err != nil {
		return err
	}
	f.addRecords(data)
	return nil
}

func (f *rankFile) addRecords(data []byte) {
	for ; len(data) >= recordSize; data = data[recordSize:] {
		r := record{Site: order.Uint64(data), Tag: order.Uint32(data[8:]), Thread: order.Uint16(data[12:]),
			Count: int64(order.Uint64(data[16:])), Amount: int64(order.Uint64(data[24:]))}
		if r.Tag != 0 && (r.Count != 0 || r.Amount != 0) {
			f.records = append(f.records, r)
		}
	}
}

// readBlocks reads up to the end mark, and skips kinds of block that it does not know.
func (f *rankFile) readBlocks(source io.ReaderAt, offset int64) error {
	for {
		head, err := readAt(source, offset, blockHeaderSize, "a block's header")
		if err != nil {
			return err
		}
		kind, length := order.Uint32(head[4:]), order.Uint32(head[8:])
		if length > blockLimit {
			return fmt.Errorf("the block at byte %d claims %d bytes, and the limit is %d", offset, length, blockLimit)
		}
		payload, err := readAt(source, offset+blockHeaderSize, int(length), "a block")
		if err != nil {
			return err
		}
		if crc32.Update(crc32.Checksum(head[4:], castagnoli), castagnoli, payload) != order.Uint32(head) {
			return fmt.Errorf("the block at byte %d is damaged: its checksum is wrong", offset)
		}
		switch kind {
		case blockProcess:
			f.process = payload
		case blockFunctions:
			f.functions = strings.SplitN(string(payload), "\x00", noFunction)
		case blockModule:
			f.modules = append(f.modules, payload)
		case blockHeader:
			if _, err := binary.Decode(payload, order, &f.header); err != nil {
				return fmt.Errorf("the header at byte %d: %w", offset, err)
			}
		case blockRecords:
			f.addRecords(payload)
		case blockEnd:
			return nil
		}
		offset += blockHeaderSize + int64(length)
	}
}

// check refuses what the probe cannot have written. The live region has no checksum to do that.
func (f *rankFile) check() error {
	switch {
	case f.Ranks > trace.MaxRanks:
		return fmt.Errorf("it claims %d ranks, and the limit is %d", f.Ranks, trace.MaxRanks)
	case f.Rank < 0 || f.Rank >= f.Ranks:
		return fmt.Errorf("it claims to be rank %d of %d", f.Rank, f.Ranks)
	case f.Latest > 1 || f.Depth > depthLimit || min(f.UnsizedReceives, f.AssumedReceives, f.UntimedPolls, f.UnsureTicks) < 0:
		return errors.New("its header is damaged")
	case f.process == nil || f.functions == nil:
		return errors.New("it ends before the description of its process")
	}
	if rate := f.nsPerTick(); math.IsNaN(rate) || rate < 0.01 || rate > 1000 {
		return errors.New("its clock readings are damaged")
	}
	for _, r := range f.records {
		id, has := r.function()
		switch {
		case has && (int(id) >= len(f.functions) || f.functions[id] == ""):
			return fmt.Errorf("a counter is for function %d, which has no name", id)
		case r.kind() == kindMessage && r.item() >= uint32(f.Ranks) && r.item() < peerFolded:
			return fmt.Errorf("a counter is for messages to rank %d of %d", r.item(), f.Ranks)
		case (r.kind() == kindSent || r.kind() == kindReceived) && r.item()&0xff > 63,
			r.kind() == kindFrame && r.item() >= depthLimit,
			r.kind() <= kindSync && (r.Count < 0 || r.Amount < 0):
			return errors.New("a counter is damaged")
		}
	}
	return nil
}

func (f *rankFile) latest() checkpoint { return f.Checkpoints[f.Latest] }

func (f *rankFile) nsPerTick() float64 {
	return float64(f.latest().Monotonic-f.Begin.Monotonic) / float64(f.latest().Tick-f.Begin.Tick)
}

func appendBlock(data []byte, kind uint32, payload []byte) []byte {
	body := append(order.AppendUint32(order.AppendUint32(nil, kind), uint32(len(payload))), payload...)
	return append(order.AppendUint32(data, crc32.Checksum(body, castagnoli)), body...)
}

// seal returns the file's compact form, in which every byte is under a checksum.
func (f *rankFile) seal() []byte {
	encode := func(value any) []byte {
		data, _ := binary.Append(nil, order, value) // fails only for a type with no fixed size
		return data
	}
	used := make([]string, len(f.functions))
	for _, r := range f.records {
		if id, has := r.function(); has {
			used[id] = f.functions[id]
		}
	}
	data := slices.Concat([]byte(magic), encode([]uint32{Version, 0}))
	data = appendBlock(data, blockHeader, encode(f.header))
	data = appendBlock(data, blockProcess, f.process)
	data = appendBlock(data, blockFunctions, []byte(strings.Join(used, "\x00")))
	for _, module := range f.modules {
		data = appendBlock(data, blockModule, module)
	}
	data = appendBlock(data, blockRecords, encode(f.records))
	return appendBlock(data, blockEnd, nil)
}
