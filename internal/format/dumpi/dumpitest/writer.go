// Package dumpitest writes DUMPI traces for tests and benchmarks. It shares nothing with the reader.
package dumpitest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Started is when a trace begins, in Unix seconds.
const Started = 1_700_000_000

const (
	magic   = "\xff\xaa\xddDUMPI"
	counted = 290
)

// The parts of a record's mask.
const (
	Statuses = 0x03
	CPU      = 0x04
	Wall     = 0x08
	Threads  = 0x40
)

// Status is what a receive got.
type Status struct {
	Bytes, Source, Tag int
	Cancelled          bool
}

// Ignored stands for MPI_STATUS_IGNORE.
var Ignored []Status

// Writer writes one rank's file. Its fields may be changed between calls.
type Writer struct {
	Rank, Ranks int
	Host        string
	Started     int64 // by the host's time of day, in Unix seconds
	Mask        uint8
	Thread      uint16
	// Now is the wall clock. A call begins then, takes Duration, and is followed by Gap.
	Now, Duration, Gap time.Duration
	Labels             map[int64]string
	Sizes              []int // the table of datatypes, which is left out if nil
	// Killed leaves out all that follows the records.
	Killed bool

	out             io.Writer
	buffer          []byte
	written         int64
	bias            time.Duration
	called, ignored [counted + 1]uint32
	err             error
}

// NewWriter begins a file of version 13.
func NewWriter(out io.Writer, rank, ranks int) *Writer {
	return &Writer{Rank: rank, Ranks: ranks, Host: "node", Started: Started, Mask: Statuses | CPU | Wall | Threads, out: out,
		Now: 1000 * time.Second, Duration: time.Microsecond, Gap: time.Microsecond}
}

// Write writes a trace, a rank at a time, and gives the path of its .meta file.
func Write(folder string, ranks int, program func(*Writer)) (string, error) {
	prefix := filepath.Join(folder, "dumpi")
	for rank := range ranks {
		file, err := os.Create(fmt.Sprintf("%s-%04d.bin", prefix, rank))
		if err != nil {
			return "", err
		}
		w := NewWriter(file, rank, ranks)
		program(w)
		if err, closing := w.Close(), file.Close(); err != nil || closing != nil {
			return "", fmt.Errorf("writing %s: %w", file.Name(), cmp.Or(err, closing))
		}
	}
	return prefix + ".meta", os.WriteFile(prefix+".meta", Meta(ranks), 0o666)
}

// Meta is the text of dumpi.meta.
func Meta(ranks int) []byte {
	return fmt.Appendf(nil, "hostname=node\nnumprocs=%d\nusername=user\nstartime=%d\nfileprefix=dumpi\n"+
		"version=13\nsubversion=0\nsubsubversion=0\n", ranks, Started)
}

func (w *Writer) offset() int64 { return w.written + int64(len(w.buffer)) }

func (w *Writer) begin() {
	if w.offset() == 0 {
		w.bias = w.Now.Truncate(time.Second)
		w.buffer = append(w.buffer, magic...)
		w.put(0, int(w.bias/time.Second))
	}
}

// Call writes a record. Its arguments are in the file's order: an int takes 32 bits, and a Handle, byte or int64 its
// own size. A string or a slice comes with its length.
func (w *Writer) Call(function Function, arguments ...any) {
	w.begin()
	w.buffer = append(binary.BigEndian.AppendUint16(w.buffer, uint16(function)), w.Mask)
	if w.Mask&Threads != 0 {
		w.put(Handle(w.Thread))
	}
	for _, clock := range []uint8{CPU, Wall} {
		if w.Mask&clock != 0 {
			w.putTime(w.Now - w.bias)
			w.putTime(w.Now - w.bias + w.Duration)
		}
	}
	w.put(arguments...)
	w.Now += w.Duration + w.Gap
	if function < counted {
		w.called[function]++
		w.called[counted]++
	}
	if len(w.buffer) > 1<<20 {
		w.flush()
	}
}

// Ignore counts a call that leaves no record.
func (w *Writer) Ignore(function Function) {
	for _, slot := range []Function{function, counted} {
		w.called[slot]++
		w.ignored[slot]++
	}
}

// Uncount takes a call from the footer's counts, as a race among the recorder's threads may.
func (w *Writer) Uncount(function Function) { w.called[function]-- }

func (w *Writer) putTime(t time.Duration) {
	w.buffer = binary.BigEndian.AppendUint16(w.buffer, uint16(t/time.Second))
	w.buffer = binary.BigEndian.AppendUint32(w.buffer, uint32(t%time.Second))
}

func putList[T any](w *Writer, list []T) {
	w.put(len(list))
	for _, element := range list {
		w.put(element)
	}
}

func (w *Writer) put(values ...any) {
	for _, value := range values {
		switch v := value.(type) {
		case int:
			w.buffer = binary.BigEndian.AppendUint32(w.buffer, uint32(v))
		case Handle:
			w.buffer = binary.BigEndian.AppendUint16(w.buffer, uint16(v))
		case byte:
			w.buffer = append(w.buffer, v)
		case int64:
			w.buffer = binary.BigEndian.AppendUint64(w.buffer, uint64(v))
		case Status:
			var cancelled byte
			if v.Cancelled {
				cancelled = 1
			}
			w.put(v.Bytes, v.Source, cancelled, byte(0), v.Tag)
		case string:
			putList(w, []byte(v))
		case []byte:
			putList(w, v)
		case []int:
			putList(w, v)
		case [][]int:
			putList(w, v)
		case []Handle:
			putList(w, v)
		case []string:
			putList(w, v)
		case []Status:
			if w.Mask&Statuses != 0 {
				putList(w, v)
			}
		default:
			panic("dumpitest: an argument is of no type that DUMPI has")
		}
	}
}

func (w *Writer) putText(text string) {
	w.put(Handle(len(text)))
	w.buffer = append(w.buffer, text...)
}

func (w *Writer) flush() {
	if w.err == nil {
		_, w.err = w.out.Write(w.buffer)
	}
	w.written, w.buffer = w.offset(), w.buffer[:0]
}

// Close ends the file.
func (w *Writer) Close() error {
	if w.begin(); !w.Killed {
		w.putSections()
	}
	w.flush()
	return w.err
}

func (w *Writer) putSections() {
	const endMarker, footerMagic, body, absent = Handle(293), int64(0xf007fee7), int64(len(magic)), int64(0)
	w.put(endMarker)
	header := w.offset()
	w.put(byte(13), byte(0), byte(0), w.Started)
	w.putText(w.Host)
	w.putText("user")
	w.put(0, 0)
	footer := w.offset()
	w.put(footerMagic)
	for _, count := range slices.Concat(w.called[:], w.ignored[:]) {
		w.buffer = binary.BigEndian.AppendUint32(w.buffer, count)
	}
	sizes := absent
	if w.Sizes != nil {
		sizes = w.offset()
		w.put(w.Sizes)
	}
	labels := w.offset()
	w.put(len(w.Labels))
	for _, key := range slices.Sorted(maps.Keys(w.Labels)) {
		w.put(key)
		w.putText(w.Labels[key])
	}
	w.buffer = append(w.buffer, magic...)
	w.put(sizes, labels, absent, header, body, footer, absent)
}
