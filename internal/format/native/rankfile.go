// Package native reads and finishes rankscope's own run folders. docs/run-folder.md describes them.
package native

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
)

// Version is the newest format of run folder that this package reads, and the one that it writes.
const Version = 1

// rankFile is the content of one rank's file, live or sealed, without its events.
type rankFile struct {
	header
	sealed    bool
	records   []record // without those that hold nothing
	process   fields
	functions []string
	modules   []fields
	offsets   []fields
	names     []fields
	unknown   []byte // blocks from a later release

	stretches []placedStretch // by thread and sequence
	size      int64
	isCut     bool     // the file is shorter than it was written
	damage    []string // other faults
	mayLack   bool     // those may have cost it events

	scale scale // how its ticks become times
}

// newerError refuses data from a later release.
type newerError struct{ version int }

func (e newerError) Error() string {
	return fmt.Sprintf("it has format version %d, and this rankscope reads up to %d; use a newer rankscope", e.version, Version)
}

// openRankFile explains a link to a scratch disk that this host does not have.
func openRankFile(path string) (*os.File, os.FileInfo, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		if target, host := scratchTarget(path); target != "" {
			return nil, nil, awayError{path, target, host}
		}
		file, err = os.Open(path) // the link may just have been replaced
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// How much of a live file to read.
const (
	withoutTails = false
	withTails    = true
)

func readRankFile(path string, tails bool) (*rankFile, os.FileInfo, error) {
	file, info, err := openRankFile(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	parsed, err := parseRankFile(file, info.Size(), tails)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, info, nil
}

func parseRankFile(source io.ReaderAt, size int64, tails bool) (*rankFile, error) {
	start, err := readAt(source, 0, preambleSize, "the magic number and version")
	if err != nil {
		return nil, err
	}
	version, regionSize := order.Uint32(start[8:]), order.Uint32(start[12:])
	f := &rankFile{size: size}
	switch {
	case string(start[:len(magic)]) != magic || version == 0:
		err = errors.New("it does not begin as a rank's file does")
	case version > Version:
		return nil, newerError{int(version)}
	case regionSize == 0:
		err = f.readSealed(source)
	default:
		err = f.readLive(source, int64(regionSize), tails)
	}
	if err != nil && !f.sealed { // perhaps it is a sealed file that is damaged at the very start
		f = &rankFile{size: size, damage: []string{"its first bytes are damaged, but nothing is lost"}}
		if _, endErr := lastSummaryAt(source, size); endErr == nil {
			err = f.readSealed(source)
		}
	}
	if err == nil {
		err = f.check()
	}
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(f.stretches, compareStretches)
	f.stretches = slices.CompactFunc(f.stretches, func(a, b placedStretch) bool { return compareStretches(a, b) == 0 })
	return f, nil
}

// addRecords takes records from the live region, or from a block.
func (f *rankFile) addRecords(data []byte, live bool) {
	for number := 0; len(data) >= recordSize; number, data = number+1, data[recordSize:] {
		r := record{Site: order.Uint64(data), Tag: order.Uint32(data[8:]), Thread: order.Uint16(data[12:]), Detail: order.Uint16(data[14:]),
			Count: int64(order.Uint64(data[16:])), Amount: int64(order.Uint64(data[24:]))}
		if live && (r.kind() == kindCall || r.kind() == kindPath) {
			r.Detail = uint16(number)
		}
		if r.Tag != 0 && (r.Count != 0 || r.Amount != 0 || r.kind() >= kindContext) {
			f.records = append(f.records, r)
		}
	}
}

// define takes in a block that describes the rank.
func (f *rankFile) define(b block) error {
	switch b.kind {
	case blockProcess:
		f.process = b.payload
	case blockFunctions:
		f.functions = strings.SplitN(string(b.payload), "\x00", noFunction)
	case blockModule:
		f.modules = append(f.modules, b.payload)
	case blockOffset:
		f.offsets = append(f.offsets, b.payload)
	case blockName:
		f.names = append(f.names, b.payload)
	case blockHeader:
		if _, err := binary.Decode(b.payload, order, &f.header); err != nil {
			return fmt.Errorf("its header is damaged: %w", err)
		}
	case blockRecords:
		f.addRecords(b.payload, false)
	default:
		f.unknown = appendBlock(f.unknown, b.kind, b.payload)
	}
	return nil
}

// check refuses what the probe cannot have written. The live region has no checksum to do that.
func (f *rankFile) check() error {
	switch {
	case f.Ranks > trace.MaxRanks:
		return fmt.Errorf("it claims %d ranks, and the limit is %d", f.Ranks, trace.MaxRanks)
	case f.Rank < 0 || f.Rank >= f.Ranks:
		return fmt.Errorf("it claims to be rank %d of %d", f.Rank, f.Ranks)
	case f.Latest > 1 || f.Depth > depthLimit || f.TimeShift > 16 || min(f.UnsizedReceives, f.AssumedReceives, f.UntimedPolls, f.UnsureTicks) < 0:
		return errors.New("its header is damaged")
	case f.process == nil || f.functions == nil:
		return errors.New("it ends before the description of its process")
	}
	if !f.clock().plausible() {
		return errors.New("its clock readings are damaged")
	}
	f.scale = scaleOf(f.clock(), nil)
	// A need is written over an older one, so a running or killed rank may show one that is half of each.
	f.records = slices.DeleteFunc(f.records, func(r record) bool {
		id, has := r.function()
		return r.kind() == kindNeed && (f.Flags&flagFinished != 0 || has && !f.hasFunction(id))
	})
	for _, r := range f.records {
		id, has := r.function()
		switch {
		case has && !f.hasFunction(id):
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

func (f *rankFile) hasFunction(id uint32) bool {
	return int(id) < len(f.functions) && f.functions[id] != ""
}
