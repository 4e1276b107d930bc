package lanes

import (
	"math/bits"

	"github.com/rankscope/rankscope/internal/spill"
)

// A bucket of level L is 2^L nanoseconds wide. Only *crowded* buckets are stored: a reader sums up the others from their few
// items. So the pyramid is small, and follows a lane's density wherever that changes, while a pixel never costs more than
// `crowd` items.
//
// Items come in the order of their ends, so the buckets that hold the latest one form a chain of levels. Those from `low` up
// are known to be crowded, and are open. The latest items wait in `pending` until it is known which is the lowest crowded
// bucket that holds them. A bucket that closes is merged into the one above it. So each item is summed up once.

const (
	levels = 54 // a bucket of the last holds any time
	crowd  = 24
)

type pyramid struct {
	pending []Item
	low     int
	last    int64 // the end of the latest item
	open    [levels]*Bucket
	stored  [levels]*seriesWriter
	words   []int64
}

func (p *pyramid) reset() {
	p.pending, p.low, p.last = p.pending[:0], levels-1, 0
	p.bucket(p.low).reset()
	clear(p.stored[:])
}

func (p *pyramid) bucket(level int) *Bucket {
	if p.open[level] == nil {
		p.open[level] = new(Bucket)
	}
	return p.open[level]
}

// rise closes the buckets below a level. It comes before the next item is written, as a bucket notes where that will be.
func (w *Writer) rise(level int) {
	const perChunk = 64
	p, values, after := &w.pyramid, w.shape.Values, w.items.position()
	p.open[p.low].add(p.pending, p.low, values)
	for p.pending = p.pending[:0]; p.low < level; p.low++ {
		b := p.open[p.low]
		if b.settle(&w.builder.scratch); b.count > crowd {
			if p.stored[p.low] == nil {
				p.stored[p.low] = &seriesWriter{series: series{perChunk: perChunk}}
			}
			p.words = b.encode(p.words[:0], after, p.last>>p.low<<p.low, values)
			p.stored[p.low].add(w.builder, p.last>>p.low, p.words)
		}
		if p.low+1 < levels {
			p.open[p.low+1].merge(b, p.low+1, values)
		}
	}
}

// descend takes more pending items than a crowd. Those in the earlier half of the lowest open bucket are too few for that half
// to be stored. If there are none, the later half is crowded too.
func (w *Writer) descend() {
	p := &w.pyramid
	for ; p.low > 0; p.bucket(p.low).reset() {
		earlier := 0
		for p.pending[earlier].End>>(p.low-1) != p.last>>(p.low-1) {
			earlier++
		}
		if earlier > 0 {
			p.open[p.low].add(p.pending[:earlier], p.low, w.shape.Values)
			p.pending = p.pending[:copy(p.pending, p.pending[earlier:])]
			return
		}
		p.low--
	}
	p.open[0].add(p.pending, 0, w.shape.Values)
	p.open[0].settle(&w.builder.scratch) // any number may end in one nanosecond
	p.pending = p.pending[:0]
}

func (w *Writer) finishPyramid(d *directory) {
	p := &w.pyramid
	if d.top = bits.Len64(uint64(p.last)); p.low <= d.top {
		w.rise(d.top + 1)
	}
	for level, s := range p.stored {
		if s != nil {
			s.flush(w.builder)
			d.levels[level] = &s.series
		}
	}
}

// LevelFor gives the level whose buckets are nearest to a width: from 0.7 to 1.4 times it.
func LevelFor(width float64) int {
	return min(max(bits.Len64(uint64(min(width*1.4142, MaxTime)))-1, 0), levels-1)
}

// Buckets gives, in order, those of a level that have an item in a range of time. Each is valid until the next.
func (l Lane) Buckets(level int, from, until int64, yield func(*Bucket)) {
	// A short item is shorter than a bucket, so a bucket above the top would be the same as the top one.
	level = min(level, l.top)
	items, stored := l.Items(), cursor{series: &series{}, reader: l.reader}
	if l.levels[level] != nil {
		stored.series = l.levels[level]
	}
	stored.seek(from >> level)
	hasStored := stored.next()
	if hasStored && stored.key == from>>level {
		items.ordinal = firstOf(stored.fields)
	} else {
		items.seek(from >> level << level)
	}
	var b Bucket
	var few []Item
	for number := int64(-1); number <= (until-1)>>level; yield(&b) {
		if hasStored && firstOf(stored.fields) == items.ordinal {
			number, items.position = stored.key, b.decode(stored.fields, stored.key<<level)
			hasStored = stored.next()
			continue
		}
		if few = items.bucket(few[:0], level); len(few) == 0 {
			return
		}
		number = few[0].End >> level
		b.reset()
		b.add(few, level, l.shape.Values)
		b.settle(&l.reader.scratch)
	}
}

// bucket appends the items that end in the same bucket as the next. Most of a viewport's time is spent here, so it decodes them
// itself.
func (c *Cursor) bucket(items []Item, level int) []Item {
	for c.isLoaded() || c.load() {
		step, at := spill.Word(c.data, c.at)
		end := c.key + int64(step)
		if len(items) > 0 && (end^c.key)>>level != 0 {
			break
		}
		gap, at := spill.Word(c.data, at)
		word, at := spill.Word(c.data, at)
		items = append(items, Item{Start: c.key + int64(gap), End: end})
		item := &items[len(items)-1]
		item.setWord(int64(word))
		for field := 2; field < c.width; field++ {
			if word, at = spill.Word(c.data, at); field == 2 && c.values {
				item.Value = wordValue(int64(word))
			}
		}
		c.pass(end, at)
	}
	return items
}
