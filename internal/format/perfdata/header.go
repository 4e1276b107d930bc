package perfdata

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/rankscope/rankscope/internal/perf"
)

const (
	magic        = "PERFILE2"
	swappedMagic = "2ELIFREP"
	oldMagic     = "PERFFILE"

	pipeHeaderSize = 16
	fileHeaderSize = 104
	sectionSize    = 16

	mostEvents  = 4096
	mostIDs     = 1 << 24  // an event has one for each CPU, or for each thread on each CPU
	mostFeature = 64 << 20 // bytes
)

const recordAgain = "Copy it again, or record again"

// header is what a file says besides its records. What was written to a pipe has all of this among the records.
type header struct {
	start, end int64 // of the records. The end may lie beyond the file's.
	unfinished bool  // perf did not come back to write the header
	cutAfter   bool  // the file ends within the features, which follow the records

	decoder perf.Decoder
	events  []*event
	ids     int
	features
}

type section struct{ offset, size uint64 }

// read gives nil unless the file has all of the section.
func (s section) read(file *io.SectionReader, most uint64) []byte {
	if !s.isIn(file) || s.size > most {
		return nil
	}
	data := make([]byte, s.size)
	if n, _ := file.ReadAt(data, int64(s.offset)); n < len(data) {
		return nil
	}
	return data
}

func (s section) isIn(file *io.SectionReader) bool {
	return s.offset <= uint64(file.Size()) && s.size <= uint64(file.Size())-s.offset
}

func readHeader(file *io.SectionReader) (*header, error) {
	var start [fileHeaderSize]byte
	n, err := file.ReadAt(start[:], 0)
	if err != nil && err != io.EOF {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	f := fields{rest: start[:n]}
	kind, size := string(f.take(8)), f.word()
	h := &header{features: features{buildIDs: map[string]string{}}}
	cut := fmt.Errorf("is truncated: it ends within its header, at byte %d. %s", file.Size(), recordAgain)
	switch {
	case kind == swappedMagic:
		return nil, errors.New("was recorded on a big-endian processor, and rankscope reads only little-endian files. Use `perf report` on it")
	case kind != magic:
		return nil, errors.New("is not in the format that perf has written since Linux 3.4. Record with a newer perf")
	case size == pipeHeaderSize:
		h.start, h.end = pipeHeaderSize, file.Size()
		return h, nil
	case n < fileHeaderSize:
		return nil, cut
	}
	eventSize, events, data := f.word(), f.section(), f.section()
	f.section() // no longer used
	switch {
	case size < fileHeaderSize || eventSize <= sectionSize || eventSize > 4096 || events.size%eventSize != 0 ||
		data.offset < fileHeaderSize || max(data.offset, data.size) > math.MaxInt64/2:
		return nil, errors.New("has a damaged header. " + recordAgain)
	case events.size/eventSize > mostEvents:
		return nil, errManyEvents
	}
	table := fields{rest: events.read(file, math.MaxInt)}
	if table.rest == nil {
		return nil, cut
	}
	for len(table.rest) > 0 {
		attribute, ids := table.take(eventSize-sectionSize), table.section()
		if !ids.isIn(file) {
			return nil, cut
		} else if ids.size/8 > mostIDs {
			return nil, errManyEvents
		} else if err := h.addEvent(attribute, ids.read(file, ids.size)); err != nil {
			return nil, err
		}
	}
	h.start, h.end = int64(data.offset), int64(data.offset+data.size)
	if h.unfinished = data.size == 0; h.unfinished {
		h.end = max(h.start, file.Size())
	} else {
		h.readFeatures(file, f.take(32))
	}
	return h, nil
}

var errManyEvents = fmt.Errorf("has more than %d events or %d ids of them, which is more than rankscope reads. Record fewer", mostEvents, mostIDs)

func (h *header) addEvent(attribute, ids []byte) error {
	if h.ids += len(ids) / 8; len(h.events) == mostEvents || h.ids > mostIDs {
		return errManyEvents
	}
	e := &event{Event: perf.Event{Attribute: perf.ParseAttribute(attribute)}}
	h.events = append(h.events, e)
	h.decoder.Add(&e.Event)
	for f := (fields{rest: ids}); len(f.rest) >= 8; {
		h.decoder.Add(&e.Event, f.word())
	}
	return nil
}

// readFeatures follows the table after the records, which has a section for each bit that is set.
func (h *header) readFeatures(file *io.SectionReader, present []byte) {
	at := uint64(h.end)
	for number := range uint64(8 * len(present)) {
		if present[number/8]>>(number%8)&1 == 0 {
			continue
		}
		entry := fields{rest: section{at, sectionSize}.read(file, sectionSize)}
		at += sectionSize
		if s := entry.section(); entry.short || !s.isIn(file) {
			h.cutAfter = true
		} else if reader := featureReaders[number]; reader != nil {
			reader(&h.features, &fields{rest: s.read(file, mostFeature)})
		}
	}
}

// fields reads values one after another. Past the end it gives zeros, and notes that.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) take(size uint64) []byte {
	if size > uint64(len(f.rest)) {
		f.rest, f.short = nil, true
		return nil
	}
	taken := f.rest[:size]
	f.rest = f.rest[size:]
	return taken
}

func (f *fields) word() uint64 {
	if data := f.take(8); data != nil {
		return binary.LittleEndian.Uint64(data)
	}
	return 0
}

func (f *fields) half() uint64 {
	if data := f.take(4); data != nil {
		return uint64(binary.LittleEndian.Uint32(data))
	}
	return 0
}

func (f *fields) section() section { return section{f.word(), f.word()} }

// text reads one that has its size before it.
func (f *fields) text() string { return terminated(f.take(f.half())) }

// list yields once for each item of a list that has its length before it.
func (f *fields) list(yield func() bool) {
	for left := f.half(); left > 0 && !f.short && yield(); left-- {
	}
}

func terminated(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}
