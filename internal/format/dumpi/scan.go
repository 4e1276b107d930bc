package dumpi

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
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

	// These describe a usual record.
	head                            uint
	wallAt                          uint8
	headBits, headLike, secondsLike uint64
	second                          int64 // in nanoseconds

	marked bool  // it stopped at the end marker
	err    error // or else for this fault, of the record at `at`
}

func newScanner(file io.ReaderAt, s *sections, end int64) *scanner {
	return &scanner{kinds: kindsOf(s.version), file: file, offset: s.records, end: end, bias: s.wallBias, headLike: 1,
		buffer: make([]byte, 0, max(0, min(bufferSize, end-s.records)))}
}

// next reads a record, and reports whether there was one. Nearly all are in the buffer, and have the mask, thread and
// second of the last; it leaves the others to nextUnusual.
func (s *scanner) next() bool {
	used := uint(s.used)
	if used >= uint(len(s.buffer)) || uint(len(s.buffer))-used < skimmed {
		return s.nextUnusual()
	}
	b := (*[skimmed]byte)(s.buffer[used : used+skimmed])
	start, wall := binary.LittleEndian.Uint64(b[:]), b[s.wallAt%32:][:12] // the remainder spares checks of bounds
	times, stopNS := binary.BigEndian.Uint64(wall), binary.BigEndian.Uint32(wall[8:])
	id, startNS := bits.ReverseBytes16(uint16(start)), uint32(times>>16)
	if start&s.headBits != s.headLike || times&secondBits != s.secondsLike || id >= kindCount || startNS >= 1e9 || stopNS >= 1e9 {
		return s.nextUnusual()
	}
	s.at, s.start, s.stop = s.offset+int64(used), s.second+int64(startNS), s.second+int64(stopNS)
	k, args := &s.kinds[id], used+s.head
	s.kind = k
	end := args + k.size
	if end > uint(len(s.buffer)) {
		return s.nextVaried(args)
	}
	s.args, s.used = s.buffer[args:end], int(end)
	return true
}

// nextVaried ends the work of next for a record whose size has to be measured.
func (s *scanner) nextVaried(args uint) bool {
	b := s.buffer[args:]
	size := s.measure(b, s.mask)
	if size == malformed || size > len(b) {
		return s.nextUnusual()
	}
	s.args, s.used = b[:size], int(args)+size
	return true
}

// secondBits are those of the start's and the stop's seconds, in the first 8 bytes of a pair of times.
const secondBits = 0xffff_0000_0000_ffff

// expectLike makes the record just read the pattern of usual ones.
func (s *scanner) expectLike() {
	s.headBits, s.headLike = 0, 1 // which none is like
	if s.mask&(hasWall|hasCounters) != hasWall {
		return
	}
	s.head = uint(headSize[s.mask])
	s.wallAt, s.headBits, s.headLike = uint8(s.head-12), 0xff<<16, uint64(s.mask)<<16|uint64(bits.ReverseBytes16(s.thread))<<24
	if s.mask&hasThread != 0 {
		s.headBits |= 0xffff << 24
	}
	s.secondsLike, s.second = uint64(s.seconds)<<48|uint64(uint16(s.seconds)), (s.bias+s.seconds)*1e9
}

func (s *scanner) nextUnusual() bool {
	for {
		s.at = s.offset + int64(s.used)
		b := raw(s.buffer[s.used:])
		size := s.take(b)
		if size == malformed || size > len(b) && !s.fill(size) {
			return false
		} else if size <= len(b) {
			s.used += size
			s.expectLike()
			return true
		}
	}
}

// take reads the record with which b begins, and gives its size. If b is too short, it gives some size beyond it.
func (s *scanner) take(b raw) int {
	const emptySend = 3 + afterEnvelope // what a block of zeros would pass for
	switch {
	case len(b) < 2:
		return 2
	case b.handle(0) == endMarker:
		s.marked = true
		return malformed
	case b.handle(0) >= kindCount:
		return s.fail("there is no kind of record numbered %d", b.handle(0))
	case len(b) < 3:
		return 3
	case s.kinds[b.handle(0)].name == "" || b[2]&hasNothing != 0:
		return s.fail("no record begins with the bytes % x", []byte(b[:3]))
	case b[2] == 0 && len(b) >= emptySend && slices.Max(b[:emptySend]) == 0:
		return s.fail("it holds zeros in place of a record")
	}
	k, mask := &s.kinds[b.handle(0)], b[2]
	head := int(headSize[mask])
	args := head
	if mask&hasCounters != 0 {
		if args++; head < len(b) {
			args += 16 * int(b[head])
		}
	}
	if args > len(b) {
		return args
	}
	size := k.measure(b[args:], mask)
	if size == malformed {
		return s.fail("a list in a record of %s has a negative length", k.name)
	} else if size += args; size > len(b) {
		return size
	}
	s.kind, s.mask, s.thread, s.counters, s.args, s.start = k, mask, 0, b[min(head+1, args):args], b[args:size], s.stop
	if mask&hasThread != 0 {
		s.thread = b.handle(3)
	}
	if mask&hasWall != 0 && !s.takeTimes(b[head-12:]) {
		return s.fail("a record of %s has an impossible time", k.name)
	}
	return size
}

func (s *scanner) takeTimes(wall raw) (arePossible bool) {
	ahead := func(later, earlier uint16) int64 { return int64(later-earlier+backwardSeconds) - backwardSeconds }
	if !s.timed {
		s.seconds, s.timed = int64(wall.handle(0)), true
	}
	s.seconds += ahead(wall.handle(6), uint16(s.seconds))
	second, startNS, stopNS := s.bias+s.seconds, int64(uint32(wall.int(2))), int64(uint32(wall.int(8)))
	s.start, s.stop = (second-ahead(wall.handle(6), wall.handle(0)))*1e9+startNS, second*1e9+stopNS
	return max(startNS, stopNS) < 1e9 && max(s.seconds, -s.seconds) <= longestRun
}

func (s *scanner) fail(format string, args ...any) int {
	s.err = fmt.Errorf(format, args...)
	return malformed
}

// fill reads on, so that the buffer has at least `size` bytes from the next record's start.
func (s *scanner) fill(size int) bool {
	kept, left := s.buffer[s.used:], s.end-s.at
	switch {
	case left <= 0:
		return false
	case int64(size) > left:
		s.err = errCut
		return false
	case size > largestRecord:
		s.fail("a record claims over %s, which is the limit", units.Bytes(largestRecord))
		return false
	}
	buffer := s.buffer
	if size > cap(buffer) || cap(buffer) > bufferSize && size <= bufferSize {
		buffer = make([]byte, 0, min(max(2*size, bufferSize), largestRecord, int(left)))
	}
	buffer = buffer[:min(int64(cap(buffer)), left)]
	n := copy(buffer, kept)
	if _, err := s.file.ReadAt(buffer[n:], s.at+int64(n)); err != nil {
		s.fail("it cannot be read: %w", err)
		return false
	}
	s.buffer, s.offset, s.used = buffer, s.at, 0
	return true
}
