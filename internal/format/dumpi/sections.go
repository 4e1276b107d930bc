package dumpi

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
)

const (
	magic       = "\xff\xaa\xddDUMPI"
	footerMagic = 0xf007fee7
	counted     = 290 // the kinds that a footer counts, before their total
)

// The index ends a file, with offsets in this order from the end. Early versions lack the last few.
const (
	keysSection = iota
	footerSection
	bodySection
	headerSection
	countersSection
	labelsSection
	sizesSection
	sectionCount
)

// sections is what a rank's file holds beside its records. A rank that was killed has written none of it.
type sections struct {
	size         int64
	records, end int64 // where they begin, and what follows them
	wallBias     int64
	indexed      bool

	version  version
	started  int64 // Unix seconds, or 0 with no header
	host     string
	footer   *footer
	counters []string
	labels   map[uint64]string
	sizes    []int32 // by datatype

	damage []string
}

type footer struct{ called, ignored [counted]uint32 }

// openRegular does not wait for a pipe's writer.
func openRegular(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	} else if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

// readSections reads all but the records. Without a header, the version is as assumed.
func readSections(file *os.File, size int64, assumed version) (*sections, error) {
	s := &sections{size: size, version: assumed, end: size}
	in := &input{file: file, size: size}
	in.seek(0)
	switch start := string(in.bytes(int(min(size, 8)))); {
	case in.err != nil:
		return nil, in.err
	case size == 0:
		return nil, fmt.Errorf("%s is empty, as when a rank is killed before DUMPI has written its buffer", file.Name())
	case start != magic[:len(start)]:
		return nil, fmt.Errorf("%s is not a DUMPI file: it does not begin as one", file.Name())
	case size < 16:
		return nil, fmt.Errorf("%s breaks off at byte %d, before its first record", file.Name(), size)
	}
	offsets, indexAt := in.index()
	body := int64(len(magic))
	if s.indexed = indexAt > 0; s.indexed {
		if s.end = indexAt; offsets[bodySection] > body && offsets[bodySection] <= indexAt-8 {
			body = offsets[bodySection]
		}
		in.size = indexAt
		s.readIndexed(in, offsets, body)
	}
	in.seek(body + 4) // past the bias of CPU times
	s.wallBias, s.records = int64(in.int()), body+8
	return s, in.err
}

func (s *sections) readIndexed(in *input, offsets [sectionCount]int64, body int64) {
	for _, section := range []struct {
		at   int64
		name string
		read func(*input)
	}{
		{offsets[headerSection], "header", s.readHeader},
		{offsets[footerSection], "footer", s.readFooter},
		{offsets[countersSection], "list of counters", s.readCounters},
		{offsets[labelsSection], "list of function labels", s.readLabels},
		{offsets[sizesSection], "table of datatype sizes", s.readSizes},
	} {
		if section.at == 0 {
			continue
		}
		in.seek(section.at)
		if section.read(in); in.err != nil {
			s.damage = append(s.damage, fmt.Sprintf("%s: its %s, at byte %d, is left out: %v", in.file.Name(), section.name, uint64(section.at), in.err))
		} else if section.at >= body+8 {
			s.end = min(s.end, section.at)
		}
	}
}

func (s *sections) readHeader(in *input) {
	v := version(in.bytes(3))
	started, host := in.bytes(8).long(0), in.text()
	if in.err == nil && (started < 0 || started > 1<<33) {
		in.err = errors.New("its start time is impossible")
	}
	if in.err == nil {
		s.version, s.started, s.host = v, started, host
	}
}

func (s *sections) readFooter(in *input) {
	if in.bytes(8).long(0) != footerMagic && in.err == nil {
		in.err = errors.New("it does not begin as one")
	}
	f := new(footer)
	for _, counts := range []*[counted]uint32{&f.called, &f.ignored} {
		b := in.bytes(4 * (counted + 1))
		for i := range counts {
			counts[i] = uint32(b.int(4 * i))
		}
	}
	if in.err == nil {
		s.footer = f
	}
}

func (s *sections) readCounters(in *input) {
	var names []string
	for n := in.count(2, 255); n > 0 && in.err == nil; n-- {
		names = append(names, in.text())
	}
	if in.err == nil {
		s.counters = names
	}
}

func (s *sections) readLabels(in *input) {
	labels := map[uint64]string{}
	for n := in.count(10, mostFunctions); n > 0 && in.err == nil; n-- {
		key := uint64(in.bytes(8).long(0))
		labels[key] = in.text()
	}
	if in.err == nil {
		s.labels = labels
	}
}

func (s *sections) readSizes(in *input) {
	sizes := make([]int32, in.count(4, 1<<16))
	b := in.bytes(4 * len(sizes))
	for i := range sizes {
		sizes[i] = b.int(4 * i)
	}
	if in.err == nil {
		s.sizes = sizes
	}
}

// input reads a section. After an error it gives zeros.
type input struct {
	file     *os.File
	size, at int64
	reader   *bufio.Reader
	err      error
}

var errPastEnd = errors.New("it reaches past the file's end")

func (in *input) seek(at int64) {
	in.at, in.err = at, nil
	if at < 0 || at > in.size {
		in.err = errPastEnd
	} else if section := io.NewSectionReader(in.file, at, in.size-at); in.reader == nil {
		in.reader = bufio.NewReader(section)
	} else {
		in.reader.Reset(section)
	}
}

func (in *input) bytes(n int) raw {
	b := make(raw, n)
	if in.at += int64(n); in.err == nil && in.at > in.size {
		in.err = errPastEnd
	} else if in.err == nil {
		_, in.err = io.ReadFull(in.reader, b)
	}
	return b
}

func (in *input) int() int32   { return in.bytes(4).int(0) }
func (in *input) text() string { return clipped(in.bytes(int(in.bytes(2).handle(0)))) }

// count reads the length of a list whose elements take at least so many bytes each.
func (in *input) count(each, most int64) int {
	n := int64(uint32(in.int()))
	switch {
	case in.err != nil:
	case n*each > in.size-in.at:
		in.err = errPastEnd
	case n > most:
		in.err = fmt.Errorf("it has %d entries, and the limit is %d", n, most)
	default:
		return int(n)
	}
	return 0
}

// index gives the sections' offsets and its own, which is 0 if there is none.
func (in *input) index() (offsets [sectionCount]int64, at int64) {
	length := int(min(8*(sectionCount+1), in.size-16))
	in.seek(in.size - int64(length))
	tail := in.bytes(length)
	for entries := sectionCount; entries > headerSection; entries-- {
		if start := length - 8*(entries+1); start >= 0 && string(tail[start:start+8]) == magic {
			for i := range entries {
				offsets[i] = tail.long(length - 8*(i+1))
			}
			// A whole index that has lost its last entries looks like an old one, but has them in the wrong places.
			if in.seek(offsets[footerSection]); entries < sectionCount && offsets[bodySection] != int64(len(magic)) &&
				in.bytes(8).long(0) != footerMagic {
				break
			}
			return offsets, in.size - int64(length-start)
		}
	}
	return offsets, 0
}
