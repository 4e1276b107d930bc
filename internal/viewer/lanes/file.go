// Package lanes stores things that follow each other in time, so that any stretch of them can be drawn at a cost that follows
// the pixels and not the things. It knows nothing of MPI.
//
// A file holds named lanes. A lane is a series of items (series.go), a pyramid of buckets that sum them up (pyramid.go), and
// running totals (totals.go). All of it is written in one pass, in small checksummed chunks that are read as they are needed.
// The files are a cache, so their format carries no promise.
package lanes

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/spill"
)

// ErrDamaged is the error for a file that is not as it was written.
var ErrDamaged = errors.New("the index is damaged")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

const (
	checksumSize = 4
	trailerSize  = 16 // the ref of the contents
)

// ref is where a chunk is. Its checksum follows it.
type ref struct{ Offset, Length int64 }

// File is being written, by several goroutines that each have a Builder. It remembers its first failure.
type File struct {
	file  *os.File
	lock  sync.Mutex
	size  int64
	lanes map[string]ref
	err   error
}

// Create takes an empty file.
func Create(file *os.File) *File { return &File{file: file, lanes: map[string]ref{}} }

func (f *File) reserve(length int) (offset int64) {
	f.lock.Lock()
	defer f.lock.Unlock()
	offset, f.size = f.size, f.size+int64(length)
	return offset
}

func (f *File) writeAt(data []byte, offset int64) {
	if _, err := f.file.WriteAt(data, offset); err != nil {
		f.lock.Lock()
		defer f.lock.Unlock()
		f.err = err
	}
}

// Failure gives an error of writing, if there has been one.
func (f *File) Failure() error {
	f.lock.Lock()
	defer f.lock.Unlock()
	return f.err
}

// Finish adds whatever else Open is to give back. All builders have to be closed.
func (f *File) Finish(facts any) error {
	var contents bytes.Buffer
	encoder := gob.NewEncoder(&contents)
	if err := errors.Join(encoder.Encode(f.lanes), encoder.Encode(facts)); err != nil {
		return err
	}
	length := contents.Len()
	data := binary.LittleEndian.AppendUint32(contents.Bytes(), crc32.Checksum(contents.Bytes(), castagnoli))
	data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, uint64(f.size)), uint64(length))
	f.writeAt(data, f.size)
	return f.Failure()
}

// Stored gives what closed builders have written so far.
func (f *File) Stored() *Stored { return &Stored{file: f.file, lanes: f.lanes} }

// Builder writes lanes for one goroutine. It fills a stretch of the file at a time.
type Builder struct {
	file    *File
	offset  int64
	extent  []byte
	scratch scratch
	spare   []*Writer
}

// Builder has to be closed.
func (f *File) Builder() *Builder { return &Builder{file: f} }

func (b *Builder) put(data []byte) ref {
	const extentSize = 256 << 10
	if need := len(data) + checksumSize; need > cap(b.extent)-len(b.extent) {
		b.Close()
		b.extent = slices.Grow(b.extent, max(need, extentSize))
		b.offset = b.file.reserve(cap(b.extent))
	}
	r := ref{b.offset + int64(len(b.extent)), int64(len(data))}
	b.extent = binary.LittleEndian.AppendUint32(append(b.extent, data...), crc32.Checksum(data, castagnoli))
	return r
}

// Close writes what is left.
func (b *Builder) Close() {
	b.file.writeAt(b.extent, b.offset)
	b.extent = b.extent[:0]
}

// Stored is a file to read from. Several goroutines may, each with its own Reader.
type Stored struct {
	file  *os.File
	lanes map[string]ref

	lock   sync.Mutex
	loaded map[string]*directory
	held   int64 // bytes of those, as stored
}

// Open reads the facts that Finish was given.
func Open(file *os.File, facts any) (*Stored, error) {
	size, err := file.Seek(0, io.SeekEnd)
	var trailer [trailerSize]byte
	if err == nil {
		_, err = file.ReadAt(trailer[:], size-trailerSize)
	}
	contents := ref{int64(binary.LittleEndian.Uint64(trailer[:])), int64(binary.LittleEndian.Uint64(trailer[8:]))}
	if err != nil || contents.Offset < 0 || contents.Length < 0 || contents.Offset != size-trailerSize-checksumSize-contents.Length {
		return nil, ErrDamaged
	}
	s := &Stored{file: file}
	data, err := s.read(contents, nil)
	if err != nil {
		return nil, err
	}
	if decoder := gob.NewDecoder(bytes.NewReader(data)); decoder.Decode(&s.lanes) != nil || decoder.Decode(facts) != nil {
		return nil, ErrDamaged
	}
	return s, nil
}

// read gives a chunk, followed by the slack that decoding needs.
func (s *Stored) read(r ref, buffer []byte) ([]byte, error) {
	data := slices.Grow(buffer[:0], int(r.Length)+spill.Slack)[:r.Length+spill.Slack]
	if _, err := s.file.ReadAt(data[:r.Length+checksumSize], r.Offset); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	} else if crc32.Checksum(data[:r.Length], castagnoli) != binary.LittleEndian.Uint32(data[r.Length:]) {
		return nil, ErrDamaged
	}
	return data, nil
}

func (s *Stored) directory(name string) (*directory, error) {
	const mostHeld = 32 << 20
	s.lock.Lock()
	d := s.loaded[name]
	s.lock.Unlock()
	r, exists := s.lanes[name]
	if d != nil {
		return d, nil
	} else if !exists {
		return &directory{}, nil
	}
	data, err := s.read(r, nil)
	if err != nil {
		return &directory{}, err
	}
	d = decodeDirectory(data)
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.held += r.Length; s.loaded == nil || s.held > mostHeld {
		s.loaded, s.held = map[string]*directory{}, r.Length
	}
	s.loaded[name] = d
	return d, nil
}

// Reader reads for one goroutine. After a failure, or once its context has ended, all its lanes seem to end.
type Reader struct {
	stored  *Stored
	ctx     context.Context
	err     error
	scratch scratch
}

// Reader may be called on nil, which has no lanes.
func (s *Stored) Reader(ctx context.Context) *Reader { return &Reader{stored: s, ctx: ctx} }

// Err says whether what has been read is whole.
func (r *Reader) Err() error { return r.err }

// Lane is empty if there is none of that name.
func (r *Reader) Lane(name string) Lane {
	lane := Lane{r, &directory{}}
	if r.stored != nil && r.err == nil {
		lane.directory, r.err = r.stored.directory(name)
	}
	return lane
}

func (r *Reader) read(chunk ref, buffer []byte) (data []byte) {
	if r.err == nil {
		r.err = r.ctx.Err()
	}
	if r.err == nil {
		data, r.err = r.stored.read(chunk, buffer)
	}
	return data
}
