package lanes

import "math"

// Kinds is how many kinds of item a bucket keeps apart, so that they can be filtered after it was stored.
const Kinds = 3

// Item is one thing in a lane.
type Item struct {
	Start, End int64
	ID         int32
	Kind       uint8 // all items of an ID have the same
	Begins     bool  // it counts as a call, being not the rest of an earlier item
	Value      float64
}

// MaxTime is the latest time in a lane, 104 days: what a browser can count exactly.
const MaxTime = 1<<53 - 1

// Bucket sums up the items that end in an aligned stretch of time, whose width is a power of two.
type Bucket struct {
	// Long is an item that is at least as long as the width, if HasLong. Only the first can be.
	Long    Item
	HasLong bool
	// The rest is about the others.
	Parts       [Kinds]Part
	Least, Most float64 // of the values

	count int
	times []timeOf // an ID may be there several times
}

// Part is the short items of one kind in a bucket.
type Part struct {
	Items, Calls int64
	Start, End   int64
	Time         int64
	LongestID    int32 // the first of the longest
	DominantID   int32 // the least of those with the most time
	Dominant     int64 // that time

	longest int64
}

type timeOf struct {
	id   int32
	kind uint8
	time int64
}

func (b *Bucket) reset() { *b = Bucket{times: b.times[:0], Least: math.Inf(1), Most: math.Inf(-1)} }

func (b *Bucket) add(items []Item, level int, values bool) {
	b.count += len(items)
	for i := range items {
		item := &items[i]
		length := item.End - item.Start
		if length>>level != 0 {
			b.Long, b.HasLong = *item, true
			continue
		}
		p := &b.Parts[item.Kind]
		if p.Items == 0 {
			p.Start, p.longest = item.Start, -1
		}
		if length > p.longest {
			p.longest, p.LongestID = length, item.ID
		}
		p.Items, p.Calls, p.End, p.Time = p.Items+1, p.Calls+flag(item.Begins), item.End, p.Time+length
		if b.times = append(b.times, timeOf{item.ID, item.Kind, length}); values {
			b.Least, b.Most = min(b.Least, item.Value), max(b.Most, item.Value)
		}
	}
}

// merge adds a bucket of the level below, which follows all that is there.
func (b *Bucket) merge(half *Bucket, level int, values bool) {
	if half.HasLong {
		b.add([]Item{half.Long}, level, values)
	}
	for kind := range half.Parts {
		p, more := &b.Parts[kind], &half.Parts[kind]
		switch {
		case more.Items == 0:
		case p.Items == 0:
			*p = *more
		default:
			if more.longest > p.longest {
				p.longest, p.LongestID = more.longest, more.LongestID
			}
			p.Items, p.Calls, p.End, p.Time = p.Items+more.Items, p.Calls+more.Calls, more.End, p.Time+more.Time
		}
	}
	b.count += half.count - int(flag(half.HasLong))
	b.times, b.Least, b.Most = append(b.times, half.times...), min(b.Least, half.Least), max(b.Most, half.Most)
}

// scratch has, by ID, one more than its place in a list. It is all 0 between uses.
type scratch []int32

func (s *scratch) of(id int32) *int32 {
	if int(id) >= len(*s) {
		*s = append(*s, make([]int32, int(id)+1-len(*s))...)
	}
	return &(*s)[id]
}

// settle adds up each ID's times, and finds the dominant ones.
func (b *Bucket) settle(s *scratch) {
	sums := b.times[:0]
	for _, t := range b.times {
		if place := s.of(t.id); *place != 0 {
			sums[*place-1].time += t.time
		} else {
			sums = append(sums, t)
			*place = int32(len(sums))
		}
	}
	for kind := range b.Parts {
		b.Parts[kind].Dominant = -1
	}
	for _, t := range sums {
		if p := &b.Parts[t.kind]; t.time > p.Dominant || t.time == p.Dominant && t.id < p.DominantID {
			p.Dominant, p.DominantID = t.time, t.id
		}
		(*s)[t.id] = 0
	}
	b.times = sums
}

// A value loses its last three bits, to fit a word.
func valueWord(value float64) int64 { return int64(math.Float64bits(value) >> 3) }
func wordValue(word int64) float64  { return math.Float64frombits(uint64(word) << 3) }

func (item *Item) word() int64 { return int64(item.ID)<<3 | int64(item.Kind)<<1 | flag(item.Begins) }

func (item *Item) setWord(word int64) {
	item.ID, item.Kind, item.Begins = int32(word>>3), uint8(word>>1&3), word&1 != 0
}

// encode takes the place after its last item. Times are written as how long before that they are.
func (b *Bucket) encode(words []int64, after position, start int64, values bool) []int64 {
	present := flag(b.HasLong) << Kinds
	words = append(words, 0, int64(after.ordinal), int64(after.at), after.key-start, int64(b.count))
	if b.HasLong {
		words = append(words, after.key-b.Long.Start, after.key-b.Long.End, b.Long.word())
	}
	for kind := range b.Parts {
		if p := &b.Parts[kind]; p.Items > 0 {
			present |= 1 << kind
			words = append(words, p.Items, p.Calls, after.key-p.Start, after.key-p.End, p.Time, int64(p.LongestID), int64(p.DominantID), p.Dominant)
		}
	}
	if words[0] = present; values {
		words = append(words, valueWord(b.Long.Value), valueWord(b.Least), valueWord(b.Most))
	}
	return words
}

// firstOf gives the ordinal of an encoded bucket's first item.
func firstOf(words []int64) int { return int(words[1] - words[4]) }

func (b *Bucket) decode(words []int64, start int64) (after position) {
	b.reset()
	present, after := words[0], position{int(words[1]), int(words[2]), start + words[3]}
	if words = words[5:]; present>>Kinds != 0 {
		b.HasLong, b.Long = true, Item{Start: after.key - words[0], End: after.key - words[1]}
		b.Long.setWord(words[2])
		words = words[3:]
	}
	for kind := range b.Parts {
		if present>>kind&1 != 0 {
			b.Parts[kind] = Part{Items: words[0], Calls: words[1], Start: after.key - words[2], End: after.key - words[3], Time: words[4],
				LongestID: int32(words[5]), DominantID: int32(words[6]), Dominant: words[7]}
			words = words[8:]
		}
	}
	if len(words) > 0 {
		b.Long.Value, b.Least, b.Most = wordValue(words[0]), wordValue(words[1]), wordValue(words[2])
	}
	return after
}
