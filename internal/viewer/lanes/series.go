package lanes

import (
	"slices"
	"sort"

	"github.com/rankscope/rankscope/internal/spill"
)

// series is records whose keys never fall. A record is the step from the last key, and then its fields.
type series struct {
	width    int // fields in a record; with 0, each record tells
	perChunk int // records
	count    int
	chunks   []chunk
}

type chunk struct {
	base int64 // the key before its first
	ref
}

// position is a place between two records.
type position struct {
	ordinal int // of the next
	at      int // in its chunk
	key     int64
}

type seriesWriter struct {
	series
	data      []byte
	base, key int64
	inChunk   int
}

func (w *seriesWriter) reset(width, perChunk int) {
	*w = seriesWriter{series: series{width: width, perChunk: perChunk, chunks: w.chunks[:0]}, data: w.data[:0]}
}

// begin gives the data with a record's key, and room for its fields.
func (w *seriesWriter) begin(key int64, fields int) []byte {
	data := spill.AppendWord(slices.Grow(w.data, 8*(fields+2)+spill.Slack), uint64(key-w.key))
	w.key = key
	return data
}

func (w *seriesWriter) end(b *Builder, data []byte) {
	w.data = data
	if w.inChunk++; w.inChunk == w.perChunk {
		w.flush(b)
	}
}

// add writes a record that tells its width.
func (w *seriesWriter) add(b *Builder, key int64, fields []int64) {
	w.end(b, appendWords(spill.AppendWord(w.begin(key, len(fields)), uint64(len(fields))), fields))
}

func appendWords(data []byte, words []int64) []byte {
	for _, word := range words {
		data = spill.AppendWord(data, uint64(word))
	}
	return data
}

func (w *seriesWriter) flush(b *Builder) {
	if w.inChunk > 0 {
		w.chunks = append(w.chunks, chunk{w.base, b.put(w.data)})
		w.data, w.base, w.count, w.inChunk = w.data[:0], w.key, w.count+w.inChunk, 0
	}
}

func (w *seriesWriter) position() position { return position{w.count + w.inChunk, len(w.data), w.key} }

// cursor reads a series. It reads a chunk only when it needs a record of it.
type cursor struct {
	*series
	position
	reader *Reader
	data   []byte
	// first and last are the ordinals of the records in data, the second one past.
	first, last int
	fields      []int64
}

func (c *cursor) isLoaded() bool { return c.first <= c.ordinal && c.ordinal < c.last }

// pass moves past a record, which ends at an offset.
func (c *cursor) pass(key int64, at int) {
	if c.ordinal, c.key, c.at = c.ordinal+1, key, at; c.ordinal == c.last {
		c.at = 0
	}
}

func (c *cursor) next() bool {
	if !c.isLoaded() && !c.load() {
		return false
	}
	step, at := spill.Word(c.data, c.at)
	if c.width == 0 {
		var width uint64
		width, at = spill.Word(c.data, at)
		c.fields = slices.Grow(c.fields[:0], int(width))[:width]
	}
	data, fields := c.data, c.fields
	for i := range fields {
		var word uint64
		word, at = spill.Word(data, at)
		fields[i] = int64(word)
	}
	c.pass(c.key+int64(step), at)
	return true
}

func (c *cursor) load() bool {
	if c.ordinal >= c.count {
		return false
	}
	number := c.ordinal / c.perChunk
	if c.data, c.first, c.last = c.reader.read(c.chunks[number].ref, c.data), 0, 0; c.data == nil {
		return false
	}
	c.first, c.last = number*c.perChunk, min((number+1)*c.perChunk, c.count)
	c.fields = slices.Grow(c.fields[:0], c.width)[:c.width]
	return true
}

func (c *cursor) toChunk(number int) {
	c.position = position{number * c.perChunk, 0, c.chunks[number].base}
}

// seek moves before the first record whose key is not less.
func (c *cursor) seek(key int64) {
	if c.count == 0 {
		return
	}
	number := max(sort.Search(len(c.chunks), func(i int) bool { return c.chunks[i].base >= key })-1, 0)
	if c.ordinal < number*c.perChunk || c.key >= key {
		c.toChunk(number)
	}
	for before := c.position; c.next(); before = c.position {
		if c.key >= key {
			c.position = before
			return
		}
	}
}

// moveTo moves before a record.
func (c *cursor) moveTo(ordinal int) {
	if ordinal = min(max(ordinal, 0), c.count); ordinal == c.count && ordinal > 0 {
		c.toChunk(len(c.chunks) - 1)
	} else if c.count > 0 {
		c.toChunk(ordinal / c.perChunk)
	}
	for c.ordinal < ordinal && c.next() {
	}
}

// directory lists the chunks of a lane's series.
type directory struct {
	shape         Shape
	top           int // the level at which one bucket holds all
	items, totals series
	levels        [levels]*series // nil where no bucket is stored
}

func (s *series) describe(words []int64) []int64 {
	words = append(words, int64(s.width), int64(s.perChunk), int64(s.count))
	for _, c := range s.chunks {
		words = append(words, c.base, c.Offset, c.Length)
	}
	return words
}

func (d *directory) encode() []byte {
	words := []int64{int64(d.shape.Extras), flag(d.shape.Moments), flag(d.shape.Values), int64(d.top)}
	words = d.totals.describe(d.items.describe(words))
	for level, s := range d.levels {
		if s != nil {
			words = s.describe(append(words, int64(level)))
		}
	}
	return appendWords(make([]byte, 0, 8*len(words)+spill.Slack), words)
}

func decodeDirectory(data []byte) *directory {
	at := 0
	word := func() int64 {
		var word uint64
		word, at = spill.Word(data, at)
		return int64(word)
	}
	read := func() series {
		s := series{width: int(word()), perChunk: int(word()), count: int(word())}
		s.chunks = make([]chunk, (s.count+s.perChunk-1)/s.perChunk)
		for i := range s.chunks {
			s.chunks[i] = chunk{word(), ref{word(), word()}}
		}
		return s
	}
	d := &directory{shape: Shape{Extras: int(word()), Moments: word() != 0, Values: word() != 0}, top: int(word())}
	d.items, d.totals = read(), read()
	for at < len(data)-spill.Slack {
		level := word()
		d.levels[level] = new(read())
	}
	return d
}

func flag(is bool) int64 {
	if is {
		return 1
	}
	return 0
}
