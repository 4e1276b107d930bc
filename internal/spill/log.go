package spill

import "iter"

// Log is records of one width, which can be read in either direction.
type Log struct {
	store  *Store
	width  int
	blocks []Block
}

// Writer makes one log after another.
type Writer struct {
	log  Log
	last []int64
	data []byte
	used int
}

// NewWriter takes the words in a record, and the bytes in a block, which is what each open Cursor holds.
func NewWriter(store *Store, width, blockSize int) *Writer {
	return &Writer{log: Log{store: store, width: width}, last: make([]int64, width), data: make([]byte, blockSize+MaxEncoded)}
}

// Write appends one or more records.
func (w *Writer) Write(words []int64) {
	for width := len(w.last); len(words) > 0; words = words[width:] {
		if w.used += Encode((*[MaxEncoded]byte)(w.data[w.used:]), w.last, words[:width]); w.used > len(w.data)-MaxEncoded {
			w.endBlock()
		}
	}
}

func (w *Writer) endBlock() {
	if w.used > 0 {
		w.log.blocks = append(w.log.blocks, w.log.store.Put(w.data[:w.used+Slack]))
		w.used = 0
		clear(w.last)
	}
}

// Finish gives what has been written, and begins another log.
func (w *Writer) Finish() Log {
	w.endBlock()
	log := w.log
	w.log.blocks = nil
	return log
}

// Rewinder reads a log backwards.
type Rewinder struct {
	log          Log
	buffer       []byte
	words, spare []int64 // those of a block that have not been taken, and their room
}

// Rewinder stands after the last record.
func (l Log) Rewinder() *Rewinder { return &Rewinder{log: l} }

// Take gives the last so many records that are left, in their own order, valid until the next call. It may give fewer,
// and gives none at the start of the log or after a failure of the store.
func (r *Rewinder) Take(records int) []int64 {
	if len(r.words) == 0 {
		r.previousBlock()
	}
	rest := max(len(r.words)-records*r.log.width, 0)
	taken := r.words[rest:]
	r.words = r.words[:rest]
	return taken
}

func (r *Rewinder) previousBlock() {
	left, width := len(r.log.blocks), r.log.width
	if left == 0 {
		return
	}
	data := r.log.store.Read(r.log.blocks[left-1], &r.buffer)
	r.log.blocks = r.log.blocks[:left-1]
	words := append(r.spare[:0], make([]int64, width)...) // what the first record differs from
	for len(data) > Slack {
		for range width {
			words = append(words, words[len(words)-width])
		}
		data = Decode(data, words[len(words)-width:])
	}
	r.words, r.spare = words[width:], words
}

// Cursor reads a log forwards.
type Cursor struct {
	Record       []int64 // the current one, which must not be changed
	log          Log
	data, buffer []byte
}

// Cursor stands before the first record.
func (l Log) Cursor() *Cursor { return &Cursor{Record: make([]int64, l.width), log: l} }

// Next moves to the next record. There is none after a failure of the store.
func (c *Cursor) Next() bool {
	if len(c.data) <= Slack {
		if len(c.log.blocks) == 0 {
			c.data, c.buffer = nil, nil
			return false
		}
		c.data, c.log.blocks = c.log.store.Read(c.log.blocks[0], &c.buffer), c.log.blocks[1:]
		if clear(c.Record); c.data == nil {
			return false
		}
	}
	c.data = Decode(c.data, c.Record)
	return true
}

// Merge gives the records of all logs, each with the index of its log, in the order of their first words and then
// of the logs.
func Merge(logs []Log) iter.Seq2[int, []int64] {
	return func(yield func(int, []int64) bool) {
		cursors := make([]*Cursor, len(logs))
		var waiting Queue
		for i, log := range logs {
			if len(log.blocks) == 0 {
				continue
			}
			if cursors[i] = log.Cursor(); cursors[i].Next() {
				waiting.Push(cursors[i].Record[0], i)
			}
		}
		for len(waiting) > 0 {
			c := cursors[waiting[0].Index]
			if !yield(waiting[0].Index, c.Record) {
				return
			}
			if c.Next() {
				waiting.Delay(c.Record[0])
			} else {
				waiting.Pop()
			}
		}
	}
}
