// Package spill keeps what an analysis needs again later: tightly encoded, in memory up to a budget and then in a
// temporary file. So an analysis can make several passes in memory that does not follow the length of a trace.
package spill

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rankscope/rankscope/internal/portable"
)

// Block is some bytes, in memory or else in the file.
type Block struct {
	data   []byte
	offset int64
	length int
}

// Store holds blocks. Several goroutines may use it. It remembers its first failure, so that inner loops need not
// pass errors on.
type Store struct {
	dir, purpose string
	room         atomic.Int64 // in memory
	size         atomic.Int64 // of the file
	create       sync.Once
	file         *os.File
	failed       atomic.Pointer[error]
}

// NewStore takes the bytes that may stay in memory, the folder for the file ("" for the system's), and the words
// with which an error begins, such as "matching this many messages".
func NewStore(memory int64, dir, purpose string) *Store {
	s := &Store{dir: dir, purpose: purpose}
	s.room.Store(memory)
	return s
}

// Put keeps a copy of data.
func (s *Store) Put(data []byte) Block {
	length := int64(len(data))
	if s.room.Add(-length) >= 0 {
		return Block{data: slices.Clone(data)}
	}
	s.room.Add(length)
	s.create.Do(func() {
		var err error
		s.file, err = portable.CreateNameless(s.dir)
		s.note(err)
	})
	b := Block{offset: s.size.Add(length) - length, length: len(data)}
	if s.Failure() == nil {
		_, err := s.file.WriteAt(data, b.offset)
		s.note(err)
	}
	return b
}

// Read gives a block's bytes. It may use buffer, which it makes if need be. After a failure there are none.
func (s *Store) Read(b Block, buffer *[]byte) []byte {
	if b.data != nil {
		return b.data
	}
	if s.Failure() != nil {
		return nil
	}
	*buffer = slices.Grow((*buffer)[:0], b.length)[:b.length]
	if _, err := s.file.ReadAt(*buffer, b.offset); err != nil {
		s.note(err)
		return nil
	}
	return *buffer
}

// Take is the last Read of a block, and frees its room.
func (s *Store) Take(b *Block, buffer *[]byte) []byte {
	data := s.Read(*b, buffer)
	s.room.Add(int64(len(b.data)))
	*b = Block{}
	return data
}

func (s *Store) note(err error) {
	if err != nil {
		wrapped := fmt.Errorf("%s needs a temporary file (TMPDIR chooses its folder): %w", s.purpose, err)
		s.failed.CompareAndSwap(nil, &wrapped)
	}
}

// Failure gives the first error of the file.
func (s *Store) Failure() error {
	if err := s.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// Interrupted says why work on the store has to stop, if it has.
func (s *Store) Interrupted(ctx context.Context) error { return cmp.Or(s.Failure(), ctx.Err()) }

// Spilled is the size of the file.
func (s *Store) Spilled() int64 { return s.size.Load() }

// Close gives up the file.
func (s *Store) Close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
	}
}
