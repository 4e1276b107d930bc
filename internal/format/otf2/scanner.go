package otf2

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/rankscope/rankscope/internal/portable"
)

const (
	headerSize = 18
	longestTop = 10 // of an item: its id and length, or a time
	bufferSize = 128 << 10
)

// fault is a place from which a file cannot be read, up to the end of the chunk.
type fault struct {
	path   string
	offset int64
	what   string // "" if the file just ends there
}

func (f *fault) Error() string {
	if f.what == "" {
		return fmt.Sprintf("%s is cut short at byte %d", f.path, f.offset)
	}
	return fmt.Sprintf("%s is damaged at byte %d (%s)", f.path, f.offset, f.what)
}

// scanner splits a chunked file into items: records and, in an event file, times and attribute lists. It opens
// the file anew for each bufferful, so any number of scanners can be under way.
type scanner struct {
	fields            // the body of the latest item
	start, pos    int // where in data that item starts, and the next
	filled        int // data[:filled] is from the file, and never reaches past the chunk
	base          int64
	seen, claimed uint64 // the chunk's records so far, and how many its header announces

	path                      string
	size, chunkSize, chunkEnd int64
	hasEvents                 bool
	inChunk, ended            bool
	fault                     *fault
}

// fileSize also checks that reading the file cannot block.
func fileSize(path string) (int64, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return 0, missingError(path)
	case err != nil:
		return 0, err
	case !info.Mode().IsRegular():
		return 0, fmt.Errorf("%s is not a regular file", path)
	}
	return info.Size(), unreadable(path, portable.CheckFile(path))
}

func unreadable(path string, err error) error {
	if err != nil {
		return fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return nil
}

type missingError string

func (e missingError) Error() string { return string(e) + " is missing" }
func (e missingError) Unwrap() error { return fs.ErrNotExist }

func newScanner(path string, size, chunkSize int64, buffer int) *scanner {
	return &scanner{path: path, size: size, chunkSize: chunkSize, fields: fields{data: make([]byte, min(size, int64(buffer))+slack)}}
}

// offset is where the latest item lies in the file.
func (s *scanner) offset() int64 { return s.base + int64(s.start) }

// seek goes to the chunk that starts at an offset.
func (s *scanner) seek(offset int64) {
	buffered := offset == s.base && s.filled > 0 // as for each look at a small file
	s.base, s.start, s.pos = offset, 0, 0
	s.inChunk, s.ended, s.fault = false, false, nil
	if buffered {
		s.enterChunk()
	} else {
		s.filled = 0
	}
}

// skipChunk goes on after a fault, and reports whether there is a chunk to go on with.
func (s *scanner) skipChunk() bool {
	if s.fault.what == "" || s.chunkEnd >= s.size {
		return false
	}
	s.seek(s.chunkEnd)
	return true
}

// damaged stops the scanner at the latest item.
func (s *scanner) damaged(what string) bool {
	if s.fault == nil {
		s.fault = &fault{s.path, s.offset(), what}
	}
	return s.stopHere()
}

func (s *scanner) stopHere() bool {
	s.pos, s.ended = s.filled, true
	return false
}

func (s *scanner) cut() bool {
	if s.fault == nil {
		s.fault = &fault{s.path, s.size, ""}
	}
	return s.damaged("")
}

// next moves to the next item and gives its id. It gives false at the end of the file, or with a fault.
func (s *scanner) next() (id byte, ok bool) {
	for {
		if s.filled-s.pos < longestTop && !s.prepare() {
			return 0, false
		}
		s.start, s.bad = s.pos, false
		id = s.data[s.pos]
		top, length := 2, uint64(s.data[s.pos+1])
		switch {
		case id == markPadding || id == markEnd:
			if !s.leaveChunk(id) {
				return 0, false
			}
			continue
		case id == markTime && s.hasEvents:
			top, length = 1, 8
		case isBare[id] && s.hasEvents:
			top, length = 1, 1+length%0xff
		case length == 0xff:
			s.at, s.end = s.pos+2, s.pos+longestTop
			top, length = longestTop, min(s.fixed(8), maxChunk)
		}
		size := top + int(length)
		if s.filled-s.pos < size && !s.fetch(size) {
			return 0, false
		}
		s.at, s.end = s.pos+top, s.pos+size
		s.pos = s.end
		if id != markTime && id != markAttributes {
			s.seen++
		}
		return id, true
	}
}

// prepare gets the top of the next item into the buffer, or as much of it as the chunk has.
func (s *scanner) prepare() bool {
	for !s.ended && (s.inChunk || s.enterChunk()) {
		s.start = s.pos
		if s.offset() == s.chunkEnd {
			s.leaveChunk(markPadding)
			continue
		}
		left := min(s.chunkEnd, s.size) - s.offset()
		return s.fetch(int(max(min(left, longestTop), 1)))
	}
	return false
}

func (s *scanner) enterChunk() bool {
	s.chunkEnd = s.base + s.chunkSize
	if !s.fetch(headerSize) {
		return false
	}
	if !isChunk(s.data[s.pos:]) {
		return s.damaged("no chunk starts here")
	}
	s.at, s.end, s.big = s.pos+2, s.pos+headerSize, s.data[s.pos+1] == bigEndian
	first, last := s.fixed(8), s.fixed(8)
	s.pos, s.inChunk, s.seen, s.claimed = s.end, true, 0, 0
	if s.hasEvents && last >= first {
		s.claimed = last - first + 1
	}
	return true
}

func isChunk(start []byte) bool {
	return len(start) >= 2 && start[0] == markHeader && (start[1] == littleEndian || start[1] == bigEndian)
}

// leaveChunk reports whether another chunk follows. OTF2 has no checksums, but damage seldom keeps the count right.
func (s *scanner) leaveChunk(mark byte) bool {
	switch {
	case s.claimed != 0 && s.seen != s.claimed:
		return s.damaged(fmt.Sprintf("the chunk ends after %d events, and should have %d", s.seen, s.claimed))
	case mark == markPadding:
		s.seek(s.chunkEnd)
		return true
	case s.size > s.chunkEnd+headerSize:
		return s.damaged("an end mark comes before the last chunk")
	}
	return s.stopHere()
}

// fetch sees to it that the buffer has so many bytes from pos on.
func (s *scanner) fetch(size int) bool {
	s.start = s.pos
	switch offset := s.offset(); {
	case s.filled-s.pos >= size:
		return true
	case offset+int64(size) > s.chunkEnd:
		return s.damaged("a record is longer than its chunk")
	case offset+int64(size) > s.size && offset < s.size && s.endsWithMark():
		return s.damaged("a record is longer than the file")
	case offset+int64(size) > s.size:
		return s.cut()
	}
	// The kernel copies several times as fast when the file's bytes and the buffer are aligned alike.
	offset := s.offset()
	s.base, s.start, s.pos = offset&^63, int(offset&63), int(offset&63)
	if len(s.data) < s.pos+size+slack {
		s.data = make([]byte, s.pos+size+slack)
	}
	s.filled = int(min(int64(len(s.data)-slack), min(s.chunkEnd, s.size)-s.base))
	if err := portable.ReadAt(s.path, s.data[:s.filled], s.base); err != nil {
		s.filled = 0
		return s.damaged(err.Error())
	}
	return true
}

func (s *scanner) endsWithMark() bool {
	var last [2]byte
	return s.size > headerSize && portable.ReadAt(s.path, last[:], s.size-2) == nil && last == [2]byte{markEnd, 1}
}
