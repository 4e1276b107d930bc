package native

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// readLive reads a file that the probe may still be writing. Events name counters, and those name modules. So they
// are read in that order, and whatever one part refers to is in the parts that were read later.
func (f *rankFile) readLive(source io.ReaderAt, regionSize int64, withTails bool) error {
	if err := f.readHeader(source); err != nil {
		return err
	}
	scan := scanner{file: f, source: source, offset: regionSize}
	scan.run()
	// If a run of polls ends meanwhile, nothing that was read tells its length, though it may have begun long before. So all is read
	// again. That thread's later runs began during the reading, and may be left out.
	for ended := map[uint32]bool{}; ; {
		var tails []tail
		if withTails {
			tails = scan.readTails()
		}
		scan.run() // for the blocks that those tails follow
		stretches, known := f.stretches, len(ended)
		if err := f.readRegion(source); err != nil {
			return err
		}
		for i := range tails {
			if tails[i].dropEndedFolds(source) {
				ended[tails[i].Thread] = true
			}
		}
		if scan.run(); len(ended) == known {
			f.stretches = stretches
			f.addTails(tails)
			return nil
		}
		f.records = nil
	}
}

func (f *rankFile) readHeader(source io.ReaderAt) error {
	data, err := readAt(source, 0, headerSize, "the header")
	if err == nil {
		_, err = binary.Decode(data, order, &f.header)
	}
	return err
}

func (f *rankFile) readRegion(source io.ReaderAt) error {
	if err := f.readHeader(source); err != nil {
		return err
	}
	if f.Records > recordLimit || recordsStart+f.Records*recordSize > f.Preamble.RegionSize {
		return fmt.Errorf("the header claims %d records in a region of %d bytes", f.Records, f.Preamble.RegionSize)
	}
	data, err := readAt(source, recordsStart, int(f.Records)*recordSize, "the counters")
	if err == nil {
		f.addRecords(data, true)
	}
	return err
}

// scanner walks through a live file's blocks. Of a block of events it reads only the head.
type scanner struct {
	file   *rankFile
	source io.ReaderAt
	offset int64
	tails  []int64
	faults int
}

// After so many faults a file is given up, since each costs a search.
const faultLimit = 100

func (s *scanner) run() {
	for s.offset >= 0 {
		size, err := s.take(s.offset)
		switch {
		case err == nil:
			s.offset += size
			continue
		case s.offset >= s.file.FileEnd: // the end, or a block that the probe is writing or was killed in
			return
		}
		damaged := s.offset
		if s.offset = s.search(damaged + 1); s.offset >= 0 || !s.endsEarly() {
			s.fault(damaged, err)
		}
	}
}

func (s *scanner) readTails() (tails []tail) {
	for _, offset := range s.tails {
		if t, err := readTail(s.source, offset); err != nil {
			s.fault(offset, err)
		} else if t != nil {
			tails = append(tails, *t)
		}
	}
	return tails
}

// endsEarly notes if the file is shorter than its header says.
func (s *scanner) endsEarly() bool {
	_, err := readAt(s.source, s.file.FileEnd-1, 1, "")
	s.file.isCut = err != nil
	return s.file.isCut
}

func (s *scanner) fault(offset int64, err error) {
	s.file.mayLack = true
	if s.faults++; s.faults == 1 {
		s.file.damage = append(s.file.damage, fmt.Sprintf("what it held at byte %d is lost: %v", offset, err))
	}
}

// take takes in the block at an offset, and returns its size.
func (s *scanner) take(offset int64) (int64, error) {
	var start [blockHeaderSize + stretchHeadSize]byte
	n, _ := s.source.ReadAt(start[:], offset)
	kind, length := order.Uint32(start[4:]), int64(order.Uint32(start[8:]))
	size, payload := blockHeaderSize+length, start[blockHeaderSize:]
	switch head := decodeStretchHead(payload); {
	case n == len(start) && kind == blockEvents && stretchHeadIsIntact(payload) &&
		length == int64(stretchHeadSize+head.codeBytes()+head.timeBytes()):
		if _, err := readAt(s.source, offset+size-1, 1, "a block"); err != nil {
			return 0, err
		}
		s.file.stretches = append(s.file.stretches, place(head, offset, int(length)))
		return size, nil
	case kind == blockTail && crc32.Checksum(start[4:blockHeaderSize], castagnoli) == order.Uint32(start[:]) && length >= tailSize:
		if _, err := readAt(s.source, offset+size-1, 1, "a block"); err != nil {
			return 0, err
		}
		s.tails = append(s.tails, offset+size-tailSize)
		return size, nil
	case kind == 0 || kind == blockHeader || kind == blockRecords || kind == blockEvents:
		return 0, errors.New("a block's header is damaged")
	}
	b, err := readBlock(s.source, offset, stretchLimit, nil)
	if err != nil {
		return 0, err
	}
	return size, s.file.define(b)
}

// search finds the next intact block after a damaged one, or returns -1.
func (s *scanner) search(from int64) int64 {
	const mostTries = 1000
	window := make([]byte, 4*stretchLimit)
	n, _ := s.source.ReadAt(window, from)
	for i, tries := 0, 0; i+blockHeaderSize <= n && tries < mostTries && s.faults < faultLimit; i++ {
		kind, length := order.Uint32(window[i+4:]), order.Uint32(window[i+8:])
		if kind == 0 || kind > blockName || length == 0 || length > stretchLimit {
			continue
		}
		tries++
		trial := scanner{file: &rankFile{}, source: s.source}
		if _, err := trial.take(from + int64(i)); err == nil {
			return from + int64(i)
		}
	}
	return -1
}

// readCounters reads no more of a live file than its region and the block that describes its process.
func readCounters(path string) (*rankFile, error) {
	file, info, err := openRankFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	f := &rankFile{}
	if f.readHeader(file) != nil || f.Preamble.RegionSize == 0 {
		return parseRankFile(file, info.Size(), withoutTails)
	}
	if err := f.readRegion(file); err != nil {
		return nil, err
	}
	first, err := readBlock(file, int64(f.Preamble.RegionSize), stretchLimit, nil)
	if err != nil || first.kind != blockProcess {
		return nil, errors.New("it ends before the description of its process")
	}
	f.process = first.payload
	return f, nil
}
