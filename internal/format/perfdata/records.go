package perfdata

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/rankscope/rankscope/internal/perf"
)

// The types of record that perf adds to the kernel's.
const (
	recordAttribute   = 64
	recordTracingData = 66
	recordBuildID     = 67
	recordRound       = 68
	recordAuxTrace    = 71
	recordFeature     = 80
	recordCompressed  = 81
	recordCompressed2 = 83
)

const bufferSize = 64 << 10 // holds the largest record, and stays in the cache

var errCut = errors.New("it ends within a record")

// records reads them in the order of the file.
//
// With `perf record -z`, the kernel's records are one zstd stream, which is cut into records of perf's own with no regard
// for theirs. The decompressor pulls those pieces through Read, which hands on the plain records that lie between them.
type records struct {
	plain  *bufio.Reader
	offset int64 // of the next plain record
	visit  func(record []byte) error
	piece  []byte // what is left of a compressed record
	ended  error  // why there are no more plain records
}

func newRecords(file *io.SectionReader, h *header) *records {
	return &records{plain: bufio.NewReaderSize(io.NewSectionReader(file, h.start, h.end-h.start), bufferSize), offset: h.start}
}

// each visits all records, each of which lasts until visit returns. It gives the error of visit, or the damage that ended it.
func (r *records) each(visit func(record []byte) error) error {
	r.visit = visit
	if r.findPiece(); r.ended == nil {
		if err := r.unpack(); r.ended == nil || r.ended == io.EOF {
			return err
		}
	}
	if r.ended == io.EOF {
		return nil
	}
	return r.ended
}

func (r *records) unpack() error {
	const largestWindow = 128 << 20 // that of zstd's highest level
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
	if err != nil {
		return err
	}
	defer decoder.Close()
	unpacked := bufio.NewReaderSize(decoder, bufferSize)
	for {
		record, err := next(unpacked)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		} else if err := r.visit(record); err != nil {
			return err
		}
	}
}

// Read gives the compressed stream.
func (r *records) Read(buffer []byte) (int, error) {
	if r.findPiece(); r.ended != nil {
		return 0, io.EOF
	}
	n := copy(buffer, r.piece)
	r.piece = r.piece[n:]
	return n, nil
}

// findPiece visits plain records until it has compressed bytes.
func (r *records) findPiece() {
	for len(r.piece) == 0 && r.ended == nil {
		var record []byte
		if record, r.ended = next(r.plain); r.ended != nil {
			return
		}
		f, attached := fields{rest: record[perf.HeaderSize:]}, uint64(0)
		switch kind, _ := perf.Header(record); kind {
		case recordCompressed:
			r.piece = f.rest
		case recordCompressed2:
			r.piece = f.take(f.word())
		case recordTracingData:
			attached = f.half()
		case recordAuxTrace:
			attached = f.word()
			fallthrough
		default:
			r.ended = r.visit(record)
		}
		if _, err := r.plain.Discard(int(min(attached, 1<<62))); err != nil {
			r.ended = errCut
			return
		}
		r.offset += int64(len(record)) + int64(attached)
	}
}

// next gives io.EOF only between records. That is also where a compressed stream just stops, since perf never ends it.
func next(from *bufio.Reader) ([]byte, error) {
	record, err := from.Peek(perf.HeaderSize)
	if err == nil {
		_, size := perf.Header(record)
		if size < perf.HeaderSize {
			return nil, fmt.Errorf("a record has the size %d", size)
		}
		record, err = from.Peek(size)
	}
	switch {
	case err == nil:
		_, err = from.Discard(len(record))
		return record, err
	case err != io.EOF && err != io.ErrUnexpectedEOF:
		return nil, err
	case len(record) > 0:
		return nil, errCut
	}
	return nil, io.EOF
}
