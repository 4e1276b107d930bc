package match

import "github.com/rankscope/rankscope/internal/spill"

// blockSize is the most bytes in a block, and so what a merge needs for each run that it reads.
const blockSize = 16 << 10

// sortedRun is records in order.
type sortedRun []spill.Block

// runWriter encodes records into one sortedRun after another.
type runWriter struct {
	store *spill.Store
	run   sortedRun
	last  words
	used  int
	data  [blockSize]byte
}

func (w *runWriter) write(r *record) {
	if w.used += w.last.encode((*[spill.MaxEncoded]byte)(w.data[w.used:]), r); w.used > blockSize-spill.MaxEncoded {
		w.endBlock()
	}
}

func (w *runWriter) endBlock() {
	if w.used > 0 {
		w.run = append(w.run, w.store.Put(w.data[:w.used+spill.Slack]))
		w.used = 0
	}
}

func (w *runWriter) finish() sortedRun {
	w.endBlock()
	run := w.run
	w.run, w.last = nil, words{}
	return run
}
