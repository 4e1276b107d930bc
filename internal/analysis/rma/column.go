package rma

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// column has the time at which each of a member's fences returned, for any origin to look up. A run may have more fences
// than fit in memory, so all but the last page are in the store.
type column struct {
	pages []page
	first int64 // the number of the first fence in last
	last  []byte
}

type page struct {
	first int64
	block spill.Block
}

const (
	pageSize = 4 << 10
	// mostPages is how many each goroutine keeps of those that it has read.
	mostPages = 1 << 10
)

// set takes rising numbers.
func (c *column) set(store *spill.Store, number int64, at trace.Time) {
	if len(c.last) == pageSize || number != c.first+int64(len(c.last)/8) {
		if len(c.last) > 0 {
			c.pages = append(c.pages, page{c.first, store.Put(c.last)})
		}
		c.first, c.last = number, c.last[:0]
	}
	c.last = binary.LittleEndian.AppendUint64(c.last, uint64(at))
}

// columnReader serves one goroutine.
type columnReader struct {
	store  *spill.Store
	recent map[*column]*readPage
}

type readPage struct {
	first        int64
	data, buffer []byte
}

// get gives the end of a fence, or Unknown.
func (r *columnReader) get(c *column, number int64) trace.Time {
	if number >= c.first {
		return timeAt(c.last, number-c.first)
	}
	p := r.recent[c]
	if p == nil {
		if r.recent == nil || len(r.recent) == mostPages {
			r.recent = map[*column]*readPage{}
		}
		p = &readPage{}
		r.recent[c] = p
	}
	if at := timeAt(p.data, number-p.first); at != Unknown {
		return at
	}
	i, _ := slices.BinarySearchFunc(c.pages, number+1, func(p page, number int64) int { return cmp.Compare(p.first, number) })
	if i == 0 {
		return Unknown
	}
	p.first, p.data = c.pages[i-1].first, r.store.Read(c.pages[i-1].block, &p.buffer)
	return timeAt(p.data, number-p.first)
}

func timeAt(data []byte, i int64) trace.Time {
	if i < 0 || i >= int64(len(data)/8) {
		return Unknown
	}
	return trace.Time(binary.LittleEndian.Uint64(data[8*i:]))
}
