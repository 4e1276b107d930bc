package spill

import "math/bits"

// Queue is a heap whose first item has the least key, and among those the least index. Going through container/heap's
// interface would slow the innermost loop of a merge.
type Queue []Item

// Item stands for one of the things that are merged.
type Item struct {
	Key   int64
	Index int
}

// precedes gives 1 or 0, with no branch, as none could be predicted.
func (a Item) precedes(b Item) int {
	const sign = 1 << 63
	_, borrow := bits.Sub64(uint64(a.Index)^sign, uint64(b.Index)^sign, 0)
	_, borrow = bits.Sub64(uint64(a.Key)^sign, uint64(b.Key)^sign, borrow)
	return int(borrow)
}

func (a Item) before(b Item) bool { return a.precedes(b) != 0 }

// Push adds an item.
func (q *Queue) Push(key int64, index int) {
	item := Item{key, index}
	*q = append(*q, item)
	heap, i := *q, len(*q)-1
	for ; i > 0 && item.before(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = item
}

// Pop removes the first item.
func (q *Queue) Pop() {
	last := (*q)[len(*q)-1]
	if *q = (*q)[:len(*q)-1]; len(*q) > 0 {
		q.sink(last)
	}
}

// Delay gives the first item a new key.
func (q Queue) Delay(key int64) { q.sink(Item{key, q[0].Index}) }

func (q Queue) sink(item Item) {
	i := 0
	for child := 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) {
			child += q[child+1].precedes(q[child])
		}
		if !q[child].before(item) {
			break
		}
		q[i] = q[child]
	}
	q[i] = item
}
