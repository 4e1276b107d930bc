package perf

import (
	"cmp"
	"slices"
)

// Queue puts records in order of time. Each CPU has a ring of its own, and even one ring is not quite in order, since
// a sample may interrupt the writing of another record. Records of the same time keep their order.
type Queue struct {
	waiting []place
	slots   []Record // records are large, so they stay where they are
	free    []int32
}

type place struct {
	time uint64
	slot int32
}

// Len is how many records wait.
func (q *Queue) Len() int { return len(q.waiting) }

// Push adds a copy of a record.
func (q *Queue) Push(r *Record) {
	slot := int32(len(q.slots))
	if last := len(q.free) - 1; last >= 0 {
		slot, q.free = q.free[last], q.free[:last]
		q.slots[slot] = *r
	} else {
		q.slots = append(q.slots, *r)
	}
	q.waiting = append(q.waiting, place{r.Time, slot})
}

// Release hands out the records up to and including a time. Each lasts until visit returns.
func (q *Queue) Release(until uint64, visit func(*Record)) {
	slices.SortStableFunc(q.waiting, func(a, b place) int { return cmp.Compare(a.time, b.time) })
	done := 0
	for ; done < len(q.waiting) && q.waiting[done].time <= until; done++ {
		slot := q.waiting[done].slot
		visit(&q.slots[slot])
		q.free = append(q.free, slot)
	}
	q.waiting = slices.Delete(q.waiting, 0, done)
}
