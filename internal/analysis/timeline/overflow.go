package timeline

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"os"
	"unsafe"

	"github.com/rankscope/rankscope/internal/portable"
)

// overflow is a temporary file of sections, each with events in order. It has no name, so nothing is left
// behind however the process ends.
type overflow struct {
	file     *os.File
	size     int64
	sections []*io.SectionReader
	err      error // of reading it back
}

// memoryOf lets an event, which holds no pointer, be written and read as it is.
func memoryOf(e *Event) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(e)), unsafe.Sizeof(*e)) }

func (s *overflow) add(events iter.Seq[*Event]) (err error) {
	if s.file == nil {
		if s.file, err = portable.CreateNameless(""); err != nil {
			return err
		}
	}
	start, out := s.size, bufio.NewWriterSize(s.file, 1<<18)
	for e := range events {
		n, err := out.Write(memoryOf(e))
		if err != nil {
			return err
		}
		s.size += int64(n)
	}
	s.sections = append(s.sections, io.NewSectionReader(s.file, start, s.size-start))
	return out.Flush()
}

func (s *overflow) cursors() []*cursor {
	cursors := make([]*cursor, len(s.sections))
	for i, section := range s.sections {
		c, in := &cursor{stop: func() {}}, bufio.NewReaderSize(section, 1<<15)
		c.next = func() bool {
			_, err := io.ReadFull(in, memoryOf(&c.head))
			if err != nil && err != io.EOF {
				s.err = fmt.Errorf("reading sorted events back: %w", err)
			}
			return err == nil
		}
		cursors[i] = c
	}
	return cursors
}

func (s *overflow) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
	}
}
