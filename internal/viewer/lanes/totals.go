package lanes

import "sort"

// A lane may keep running totals under keys of its user's choice. They are stored whole now and then, so seldom that they take
// less room than the items. The totals up to any time are then the last stored ones, and a short run of items.

// Total is what has been counted under a key.
type Total struct {
	Key           int32
	Count, Amount int64
}

// Totals is a set of them. Its zero value is empty.
type Totals struct {
	List   []Total
	places scratch
}

// Add takes keys from 0 up, which should be dense.
func (t *Totals) Add(key int32, count, amount int64) {
	place := t.places.of(key)
	if *place == 0 {
		t.List = append(t.List, Total{Key: key})
		*place = int32(len(t.List))
	}
	total := &t.List[*place-1]
	total.Count, total.Amount = total.Count+count, total.Amount+amount
}

// Reset empties the set.
func (t *Totals) Reset() {
	for _, total := range t.List {
		t.places[total.Key] = 0
	}
	t.List = t.List[:0]
}

type totalsWriter struct {
	Totals
	stored seriesWriter
	since  int // the items at the last store
}

func (t *totalsWriter) reset() {
	const perChunk = 2
	t.Reset()
	t.stored.reset(0, perChunk)
	t.since = 0
}

// Totals are to be added to before the item that they count.
func (w *Writer) Totals() *Totals { return &w.totals.Totals }

// mayStore is called where a chunk of items ends.
func (t *totalsWriter) mayStore(w *Writer) {
	const itemsPerTotal = 16
	if len(t.List) == 0 || w.items.count-t.since < itemsPerTotal*len(t.List) {
		return
	}
	words := append(w.pyramid.words[:0], int64(w.items.count))
	for _, total := range t.List {
		words = append(words, int64(total.Key), total.Count, total.Amount)
	}
	t.stored.add(w.builder, w.items.key, words)
	t.since, w.pyramid.words = w.items.count, words
}

// resume gives the stored totals of a number, or none for -1, and a cursor on the items after them.
func (l Lane) resume(number int, each func(Total)) *Cursor {
	stored, items := cursor{series: &l.totals, reader: l.reader}, l.Items()
	if stored.moveTo(number); number < 0 || !stored.next() {
		return items
	}
	for words := stored.fields[1:]; len(words) > 0; words = words[3:] {
		each(Total{int32(words[0]), words[1], words[2]})
	}
	if count := int(stored.fields[0]); count == l.items.count {
		items.ordinal = count
	} else {
		items.toChunk(count / l.items.perChunk)
	}
	return items
}

// Before gives the last stored totals whose items all end before a time, and a cursor on the items after them.
func (l Lane) Before(t int64, each func(Total)) *Cursor {
	stored := cursor{series: &l.totals, reader: l.reader}
	stored.seek(t)
	return l.resume(stored.ordinal-1, each)
}

// Nth finds an item that begins a call of some IDs, counting from 0, in a lane that counts those under their IDs.
func (l Lane) Nth(n int64, wanted func(id int32) bool) (found Item, exists bool) {
	var count int64
	resume := func(number int) *Cursor {
		count = 0
		return l.resume(number, func(t Total) { count += t.Count * flag(wanted(t.Key)) })
	}
	items := resume(sort.Search(l.totals.count, func(number int) bool { resume(number); return count > n }) - 1)
	for items.Next() {
		if count += flag(items.Begins && wanted(items.ID)); count > n {
			return items.Item, true
		}
	}
	return Item{}, false
}
