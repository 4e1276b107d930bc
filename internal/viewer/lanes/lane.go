package lanes

import (
	"math/bits"
	"slices"

	"github.com/rankscope/rankscope/internal/spill"
)

// Shape says what a lane's items have.
type Shape struct {
	Extras int  // further numbers, of up to 60 bits and a sign
	Values bool // Item.Value counts
	// Moments says that only the ends of items matter, so that no buckets are needed.
	Moments bool
}

// Writer writes a lane.
type Writer struct {
	builder *Builder
	name    string
	shape   Shape
	items   seriesWriter
	pyramid pyramid
	totals  totalsWriter
}

// Lane begins a lane, which has to be closed.
func (b *Builder) Lane(name string, shape Shape) *Writer {
	w := &Writer{builder: b}
	if n := len(b.spare); n > 0 {
		w, b.spare = b.spare[n-1], b.spare[:n-1]
	}
	// A seek decodes half a chunk, so wide records get short ones, and more so those that are only ever sought.
	w.name, w.shape = name, shape
	w.items.reset(shape.width(), 512>>bits.Len(uint(shape.width()-1))<<flag(!shape.Moments))
	w.pyramid.reset()
	w.totals.reset()
	return w
}

// An item's key is its end. Its fields are the gap since the last one's end, its word, any value, and its extras.
func (s Shape) width() int { return 2 + int(flag(s.Values)) + s.Extras }

// Add takes items in order, with as many extras as the shape says. One that begins before the last has ended is cut short.
func (w *Writer) Add(item Item, extras ...int64) {
	p := &w.pyramid
	item.End = min(max(item.End, p.last), MaxTime)
	item.Start = min(max(item.Start, p.last), item.End)
	if level := bits.Len64(uint64(item.End ^ p.last)); level > p.low {
		w.rise(level)
	}
	data := w.items.begin(item.End, w.items.width)
	data = spill.AppendWord(spill.AppendWord(data, uint64(item.Start-p.last)), uint64(item.word()))
	if w.shape.Values {
		data, item.Value = spill.AppendWord(data, uint64(valueWord(item.Value))), wordValue(valueWord(item.Value))
	}
	for _, extra := range extras {
		data = spill.AppendWord(data, uint64(extra<<1^extra>>63))
	}
	w.items.end(w.builder, data)
	if p.last = item.End; w.items.inChunk == 0 {
		w.totals.mayStore(w)
	}
	if !w.shape.Moments {
		if p.pending = append(p.pending, item); len(p.pending) > crowd {
			w.descend()
		}
	}
}

// Close ends the lane. The writer must not be used again.
func (w *Writer) Close() {
	b, d := w.builder, directory{shape: w.shape}
	w.finishPyramid(&d)
	w.items.flush(b)
	w.totals.stored.flush(b)
	if d.items, d.totals = w.items.series, w.totals.stored.series; d.items.count > 0 {
		at := b.put(d.encode())
		b.file.lock.Lock()
		b.file.lanes[w.name] = at
		b.file.lock.Unlock()
	}
	b.spare = append(b.spare, w)
}

// Lane is a lane that is being read.
type Lane struct {
	reader *Reader
	*directory
}

// Cursor reads a lane's items.
type Cursor struct {
	Item
	cursor
	values bool
}

// Items stands before the first.
func (l Lane) Items() *Cursor {
	return &Cursor{cursor: cursor{series: &l.items, reader: l.reader}, values: l.shape.Values}
}

// From stands before the first item that ends at a time or later.
func (l Lane) From(t int64) *Cursor {
	c := l.Items()
	c.seek(t)
	return c
}

// Next moves past an item, and reports whether there was one.
func (c *Cursor) Next() bool {
	last := c.key
	if !c.next() {
		return false
	}
	c.Start, c.End = last+c.fields[0], c.key
	if c.setWord(c.fields[1]); c.values {
		c.Value = wordValue(c.fields[2])
	}
	return true
}

// Extra gives one of the current item's.
func (c *Cursor) Extra(i int) int64 {
	word := c.fields[2+int(flag(c.values))+i]
	return word>>1 ^ -(word & 1)
}

// SkipTo moves before the first item that ends at a time or later, and gives the number of those before it.
func (c *Cursor) SkipTo(t int64) int {
	c.seek(t)
	return c.ordinal
}

// MoveTo moves past so many items from the lane's start.
func (c *Cursor) MoveTo(ordinal int) { c.moveTo(ordinal) }

// At gives the item that holds a moment, or else the last that ends at it.
func (l Lane) At(t int64) (c *Cursor, found bool) {
	c = l.Items()
	ended := c.SkipTo(t + 1)
	if c.Next() && c.Start <= t {
		return c, true
	}
	c.MoveTo(ended - 1)
	return c, ended > 0 && c.Next() && c.End == t
}

// Keep gives the current item with its extras, to look at after the cursor has moved on.
func (c *Cursor) Keep() *Cursor {
	return &Cursor{Item: c.Item, cursor: cursor{fields: slices.Clone(c.fields)}, values: c.values}
}
