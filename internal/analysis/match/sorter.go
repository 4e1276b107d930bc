package match

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/spill"
)

// table is records that can be read back in order, a partition at a time.
type table struct {
	store      *spill.Store
	order      ordering
	lock       sync.Mutex
	partitions [][]sortedRun
}

func newTable(store *spill.Store, order ordering, partitions int) *table {
	return &table{store: store, order: order, partitions: make([][]sortedRun, partitions)}
}

// scale maps hashes onto the numbers below n, keeping their order.
func scale(hash uint64, n int) int {
	high, _ := bits.Mul64(hash, uint64(n))
	return int(high)
}

// sorter is one goroutine's way into a table.
type sorter struct {
	table          *table
	limit          int
	batch          []placed
	starts, sorted []int32
	writer         runWriter
}

func newSorter(t *table, limit int) *sorter {
	return &sorter{table: t, limit: limit, writer: runWriter{store: t.store}}
}

func (s *sorter) add(r *record) {
	n := len(s.batch)
	if n == cap(s.batch) {
		s.batch = append(make([]placed, 0, min(4*n+16, s.limit)), s.batch...)
	}
	s.batch = s.batch[:n+1]
	s.batch[n].record = *r
	s.table.order(&s.batch[n])
	if n+1 == s.limit {
		s.flush()
	}
}

// flush adds the batch to the table, as a run in each partition.
func (s *sorter) flush() {
	t := s.table
	for sorted := s.sort(); len(sorted) > 0; {
		partitionOfFirst := func() int { return scale(s.batch[sorted[0]].key[0], len(t.partitions)) }
		partition := partitionOfFirst()
		for ; len(sorted) > 0 && partitionOfFirst() == partition; sorted = sorted[1:] {
			s.writer.write(&s.batch[sorted[0]].record)
		}
		run := s.writer.finish()
		t.lock.Lock()
		t.partitions[partition] = append(t.partitions[partition], run)
		t.lock.Unlock()
	}
	s.batch = s.batch[:0]
}

// sort gives the batch's indices in order. It first deals them into buckets by hash. A bucket then mostly holds one
// channel, whose records came nearly in order, so the whole takes linear time with few channels and with many.
func (s *sorter) sort() []int32 {
	n := len(s.batch)
	s.sorted, s.starts = slices.Grow(s.sorted[:0], n)[:n], slices.Grow(s.starts[:0], n+1)[:n+1]
	clear(s.starts)
	for i := range s.batch {
		s.starts[scale(s.batch[i].key[0], n)+1]++
	}
	for bucket := range n {
		s.starts[bucket+1] += s.starts[bucket]
	}
	for i := range s.batch {
		next := &s.starts[scale(s.batch[i].key[0], n)]
		s.sorted[*next] = int32(i)
		*next++
	}
	var start int32
	for _, end := range s.starts[:n] { // each start has moved to its bucket's end
		if end-start > 1 {
			slices.SortFunc(s.sorted[start:end], func(a, b int32) int { return s.batch[a].key.compare(&s.batch[b].key) })
		}
		start = end
	}
	return s.sorted
}
