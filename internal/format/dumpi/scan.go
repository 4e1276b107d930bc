package dumpi

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/rankscope/rankscope/internal/units"
)

const (
	bufferSize = 64 << 10
	// Seconds are kept modulo 65,536. A time that seems this little before the last one is so, and has not wrapped.
	backwardSeconds = 600
)

// headSize gives, by mask, the size of a record up to its counters.
var headSize = func() (sizes [256]uint8) {
	for mask := range sizes {
		sizes[mask] = uint8(3 + 2*min(mask&hasThread, 1) + 12*min(mask&hasCPU, 1) + 12*min(mask&hasWall, 1))
	}
	return sizes
}()

var errCut = errors.New("it breaks off inside a record")

// scanner reads the records of a file in order. They have no lengths, so nothing after a bad one can be read.
type scanner struct {
	record
	kinds  *kinds
	file   io.ReaderAt
	buffer []byte
	used   int
	offset int64 // of the buffer
	end    int64

	bias, seconds int64 // the latest stop is their sum, and some nanoseconds
	timed         bool

	marked bool  // it stopped at the end marker
	err    error // or else for this fault, of the record at `at`
}

func newScanner(file io.ReaderAt, s *sections, end int64) *scanner {
	return &scanner{kinds: kindsOf(s.version), file: file, offset: s.records, end: end, bias: s.wallBias,
		buffer: make([]byte, 0, max(0, min(bufferSize, end-s.records)))}
}

// next reads a record, and reports whether there was one.
func (s *scanner) next() bool {
	for {
		b := raw(s.buffer[s.used:])
		s.at = s.offset + int64(s.used)
		size := 3
		if len(b) >= 2 && b.handle(0) >= kindCount {
			if s.marked = b.handle(0) == endMarker; s.marked {
				return false
			}
			return s.fail("there is no kind of record numbered %d", b.handle(0))
		}
		if len(b) >= size {
			id, mask := b.handle(0), b[2]
			k, head := &s.kinds[id], int(headSize[mask])
			args := head
			if mask&(hasCounters|hasNothing) != 0 || mask == 0 || k.name == "" {
				if args = s.unusualHead(b, k, head); args == malformed {
					return false
				}
			}
			size = args + k.fixed
			if k.rest != nil && size <= len(b) {
				if size = k.measure(b[args:], mask); size == malformed {
					return s.fail("a list in a record of %s has a negative length", k.name)
				}
				size += args
			}
			if size <= len(b) {
				s.kind, s.id, s.mask, s.thread, s.args = k, id, mask, 0, b[args:size]
				if mask&hasThread != 0 {
					s.thread = b.handle(3)
				}
				if mask&hasWall == 0 {
					s.start, s.used = s.stop, s.used+size
					return true
				}
				wall := b[head-12 : head]
				startNS, stopNS := uint32(wall.int(2)), uint32(wall.int(8))
				if wall.handle(0) != uint16(s.seconds) || wall.handle(6) != uint16(s.seconds) || max(startNS, stopNS) >= 1e9 || !s.timed {
					return s.newSecond(wall, size)
				}
				second := (s.bias + s.seconds) * 1e9
				s.start, s.stop, s.used = second+int64(startNS), second+int64(stopNS), s.used+size
				return true
			}
		}
		if !s.fill(size) {
			return false
		}
	}
}

// unusualHead checks a record's start, takes its counters, and gives the offset of its arguments.
func (s *scanner) unusualHead(b raw, k *kind, head int) int {
	const emptySend = 3 + afterEnvelope // what a block of zeros would pass for
	switch mask := b[2]; {
	case k.name == "" || mask&hasNothing != 0:
		s.fail("no record begins with the bytes % x", []byte(b[:3]))
		return malformed
	case len(b) >= emptySend && slices.Max(b[:emptySend]) == 0:
		s.fail("it holds zeros in place of a record")
		return malformed
	case mask&hasCounters == 0:
		return head
	case len(b) <= head:
		return head + 1
	}
	end := head + 1 + 16*int(b[head])
	s.counters = b[head+1 : min(end, len(b))]
	return end
}

// newSecond takes the times of a record that does not lie in the same second as the last.
func (s *scanner) newSecond(wall raw, size int) bool {
	ahead := func(later, earlier uint16) int64 { return int64(later-earlier+backwardSeconds) - backwardSeconds }
	if !s.timed {
		s.seconds, s.timed = int64(wall.handle(0)), true
	}
	s.seconds += ahead(wall.handle(6), uint16(s.seconds))
	startNS, stopNS := int64(uint32(wall.int(2))), int64(uint32(wall.int(8)))
	if max(startNS, stopNS) >= 1e9 || max(s.seconds, -s.seconds) > longestRun {
		return s.fail("a record of %s has an impossible time", s.name)
	}
	second := s.bias + s.seconds
	s.start, s.stop = (second-ahead(wall.handle(6), wall.handle(0)))*1e9+startNS, second*1e9+stopNS
	s.used += size
	return true
}

func (s *scanner) fail(format string, args ...any) bool {
	s.err = fmt.Errorf(format, args...)
	return false
}

// fill reads on, so that the buffer has at least `size` bytes from the next record's start.
func (s *scanner) fill(size int) bool {
	kept, left := s.buffer[s.used:], s.end-s.at
	switch {
	case left <= 0:
		return false
	case int64(size) > left && (left != 2 || len(kept) == 2): // the end marker is shorter than any record
		s.err = errCut
		return false
	case size > largestRecord:
		return s.fail("a record claims over %s", units.Bytes(largestRecord))
	}
	buffer := s.buffer
	if size > cap(buffer) || cap(buffer) > bufferSize && size <= bufferSize {
		buffer = make([]byte, 0, min(max(2*size, bufferSize), largestRecord, int(left)))
	}
	buffer = buffer[:min(int64(cap(buffer)), left)]
	n := copy(buffer, kept)
	if _, err := s.file.ReadAt(buffer[n:], s.at+int64(n)); err != nil {
		return s.fail("it cannot be read: %w", err)
	}
	s.buffer, s.offset, s.used = buffer, s.at, 0
	return true
}
