package match

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// blockSize is the most bytes in a block, and so what a merge needs for each run that it reads.
const blockSize = 16 << 10

// block is some encoded records, in memory or else in the file.
type block struct {
	data   []byte
	offset int64
	length int
}

// store holds blocks, in memory while there is room and then in one file. Several goroutines may use it. It remembers
// its first failure, so that the inner loops need not pass errors on.
type store struct {
	dir    string
	room   atomic.Int64 // in memory
	size   atomic.Int64 // of the file
	create sync.Once
	file   *os.File
	failed atomic.Pointer[error]
}

func (s *store) put(data []byte) block {
	length := int64(len(data))
	if s.room.Add(-length) >= 0 {
		return block{data: slices.Clone(data)}
	}
	s.room.Add(length)
	s.create.Do(func() {
		var err error
		if s.file, err = os.CreateTemp(s.dir, "rankscope-match-"); err == nil {
			err = os.Remove(s.file.Name()) // it now goes with the process, however that ends
		}
		s.note(err)
	})
	b := block{offset: s.size.Add(length) - length, length: len(data)}
	if s.failure() == nil {
		_, err := s.file.WriteAt(data, b.offset)
		s.note(err)
	}
	return b
}

// take gives a block's bytes, once. It reads into buffer, which it makes if need be. After a failure there are none.
func (s *store) take(b *block, buffer *[]byte) []byte {
	if data := b.data; data != nil {
		b.data = nil
		s.room.Add(int64(len(data)))
		return data
	}
	if s.failure() != nil {
		return nil
	}
	*buffer = slices.Grow((*buffer)[:0], b.length)[:b.length]
	if _, err := s.file.ReadAt(*buffer, b.offset); err != nil {
		s.note(err)
		return nil
	}
	return *buffer
}

func (s *store) note(err error) {
	if err != nil {
		wrapped := fmt.Errorf("matching this many messages needs a temporary file (TMPDIR chooses its folder): %w", err)
		s.failed.CompareAndSwap(nil, &wrapped)
	}
}

func (s *store) failure() error {
	if err := s.failed.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *store) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
	}
}

// sortedRun is records in order.
type sortedRun []block

// runWriter encodes records into one sortedRun after another.
type runWriter struct {
	store *store
	run   sortedRun
	last  words
	used  int
	data  [blockSize]byte
}

func (w *runWriter) write(r *record) {
	if w.used += w.last.encode((*[maxEncoded]byte)(w.data[w.used:]), r); w.used > blockSize-maxEncoded {
		w.endBlock()
	}
}

func (w *runWriter) endBlock() {
	if w.used > 0 {
		w.run = append(w.run, w.store.put(w.data[:w.used+slack]))
		w.used = 0
	}
}

func (w *runWriter) finish() sortedRun {
	w.endBlock()
	run := w.run
	w.run, w.last = nil, words{}
	return run
}
