package match

import (
	"context"

	"github.com/rankscope/rankscope/internal/spill"
)

// cursor reads a sortedRun.
type cursor struct {
	placed
	rest         sortedRun
	data, buffer []byte
	last         words
}

// merger reads several runs as one. It ends early if it is cancelled or the store fails; see store.Interrupted.
type merger struct {
	ctx   context.Context
	table *table
	heap  []*cursor
	// head is the next record, or nil at the end. It is valid until advance.
	head *placed
}

// drain takes a partition out of the table. If there are more runs than fanIn, it first merges some into longer ones.
func (t *table) drain(ctx context.Context, partition, fanIn int) *merger {
	runs := t.partitions[partition]
	t.partitions[partition] = nil
	for len(runs) > fanIn && ctx.Err() == nil {
		writer := runWriter{store: t.store}
		n := min(fanIn, len(runs)-fanIn+1)
		for m := t.merge(ctx, runs[:n]); m.head != nil; m.advance() {
			writer.write(&m.head.record)
		}
		runs = append(runs[n:], writer.finish())
	}
	return t.merge(ctx, runs)
}

func (t *table) merge(ctx context.Context, runs []sortedRun) *merger {
	m := &merger{ctx: ctx, table: t}
	for _, run := range runs {
		if c := (&cursor{rest: run}); m.read(c) {
			m.heap = append(m.heap, c)
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
	m.setHead()
	return m
}

func (m *merger) advance() {
	if !m.read(m.heap[0]) {
		last := len(m.heap) - 1
		m.heap[0], m.heap[last] = m.heap[last], nil
		m.heap = m.heap[:last]
	}
	m.sink(0)
	m.setHead()
}

// within reports whether the next record is of the same channel or instance as a key.
func (m *merger) within(group *key) bool { return m.head != nil && m.head.key.sameGroup(group) }

func (m *merger) setHead() {
	m.head = nil
	if len(m.heap) > 0 {
		m.head = &m.heap[0].placed
	}
}

func (m *merger) read(c *cursor) bool {
	if len(c.data) <= spill.Slack {
		if len(c.rest) == 0 {
			return false
		}
		c.data, c.rest = m.table.store.Take(&c.rest[0], &c.buffer), c.rest[1:]
		if m.table.store.Interrupted(m.ctx) != nil {
			m.heap = m.heap[:min(len(m.heap), 1)] // the others' records would come with a part missing
			return false
		}
	}
	c.data = c.last.decode(c.data, &c.record)
	m.table.order(&c.placed)
	return true
}

// sink restores the heap below i. Going through container/heap's interface would slow the innermost loop.
func (m *merger) sink(i int) {
	heap := m.heap
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].key.compare(&heap[child].key) < 0 {
			child++
		}
		if heap[i].key.compare(&heap[child].key) <= 0 {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}
