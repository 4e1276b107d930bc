package native

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	indexEntrySize = 40
	endBlockSize   = blockHeaderSize + 8
)

// readSealed reads what describes the rank. The file has that twice, before and after the events, so that
// neither a cut nor one damaged block can make the intact events unreadable.
func (f *rankFile) readSealed(source io.ReaderAt) error {
	f.sealed = true
	summary, index, err := f.readSummary(source, preambleSize)
	offset, lastErr := lastSummaryAt(source, f.size)
	var lastSummary, lastIndex block
	if lastErr == nil {
		lastSummary, lastIndex, lastErr = f.readSummary(source, offset)
	}
	switch {
	case err != nil && lastErr != nil && summary.kind != blockSummary:
		return err
	case err != nil && lastErr != nil:
		f.damage, f.mayLack = append(f.damage, fmt.Sprintf("its totals are whole, but any events are lost: %v", err)), true
	case err != nil:
		summary, index = lastSummary, lastIndex
		f.damage = append(f.damage, fmt.Sprintf("%v; nothing is lost, as the file has a copy", err))
	}

	entries := make([]indexEntry, len(index.payload)/indexEntrySize)
	_, _ = binary.Decode(index.payload, order, entries) // they fit
	whole := preambleSize + 2*(summary.size()+index.size()) + endBlockSize
	for _, entry := range entries {
		f.stretches = append(f.stretches, placedStretch{indexEntry: entry})
		whole += entry.end() - entry.Offset
	}
	if f.isCut = err == nil && f.size < whole; err == nil && lastErr != nil && !f.isCut {
		f.damage = append(f.damage, fmt.Sprintf("%v; nothing is lost, as that part is a copy", lastErr))
	}
	return f.defineAll(summary.payload)
}

func (f *rankFile) readSummary(source io.ReaderAt, offset int64) (summary, index block, err error) {
	if summary, err = readBlock(source, offset, f.size-offset-blockHeaderSize, nil); err == nil {
		offset += summary.size()
		index, err = readBlock(source, offset, f.size-offset-blockHeaderSize, nil)
	}
	if err == nil && (summary.kind != blockSummary || index.kind != blockIndex) {
		return block{}, block{}, fmt.Errorf("the block at byte %d is not the one that belongs there", offset)
	}
	return summary, index, err
}

func lastSummaryAt(source io.ReaderAt, size int64) (int64, error) {
	end, err := readBlock(source, max(0, size-endBlockSize), endBlockSize-blockHeaderSize, nil)
	if err != nil || end.kind != blockEnd || end.size() != endBlockSize {
		return 0, errors.New("its last block is damaged")
	}
	return int64(order.Uint64(end.payload) & (1<<62 - 1)), nil
}

func (f *rankFile) defineAll(packed []byte) error {
	data, err := unpacker().DecodeAll(packed, nil)
	for offset := int64(0); err == nil && offset < int64(len(data)); {
		var b block
		if b, err = readBlock(bytes.NewReader(data), offset, int64(len(data))-offset, nil); err == nil {
			err = f.define(b)
		}
		offset += b.size()
	}
	if err != nil {
		return fmt.Errorf("its summary is malformed: %w", err)
	}
	return nil
}

// summary packs the blocks that describe the rank.
func (f *rankFile) summary() []byte {
	used := make([][]byte, len(f.functions))
	for _, r := range f.records {
		if id, has := r.function(); has {
			used[id] = []byte(f.functions[id])
		}
	}
	data := appendBlock(nil, blockHeader, encode(f.header))
	data = appendBlock(data, blockProcess, f.process)
	data = appendBlock(data, blockFunctions, bytes.Join(used, []byte{0}))
	for _, lists := range []struct {
		kind     uint32
		payloads []fields
	}{{blockModule, f.modules}, {blockOffset, f.offsets}, {blockName, f.names}} {
		for _, payload := range lists.payloads {
			data = appendBlock(data, lists.kind, payload)
		}
	}
	data = appendBlock(data, blockRecords, encode(f.records))
	return appendBlock(nil, blockSummary, packer().EncodeAll(append(data, f.unknown...), nil))
}

// seal writes the compact form of a live file, in which every byte is under a checksum.
func (f *rankFile) seal(out io.WriterAt, source io.ReaderAt) error {
	summary := f.summary()
	offset := int64(preambleSize + len(summary) + blockHeaderSize + len(f.stretches)*indexEntrySize)
	entries := make([]indexEntry, len(f.stretches))
	var reader stretchReader
	var packed, data []byte
	for i, placed := range f.stretches {
		s, err := reader.read(source, placed)
		if err != nil {
			return err
		}
		packed = s.appendPacked(packed[:0])
		data = appendBlock(data[:0], blockPacked, packed)
		if _, err := out.WriteAt(data, offset); err != nil {
			return err
		}
		entries[i] = place(s.stretchHead, offset, len(packed)).indexEntry
		offset += int64(len(data))
	}
	summary = appendBlock(summary, blockIndex, encode(entries))
	_, errFirst := out.WriteAt(slices.Concat([]byte(magic), encode([]uint32{Version, 0}), summary), 0)
	_, errLast := out.WriteAt(appendBlock(summary, blockEnd, encode(offset)), offset)
	return cmp.Or(errFirst, errLast)
}
