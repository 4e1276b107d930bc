package lanes

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// randomItems has bursts, long items, gaps, and items of no length, at scales from a nanosecond to a second.
func randomItems(random *rand.Rand) (items []Item) {
	now, ids := random.Int64N(1<<random.IntN(40)), 1+random.IntN(40)
	for range random.IntN(12) {
		scale, gaps := int64(1)<<random.IntN(30)>>random.IntN(10)+1, random.Int64N(2)
		for range random.IntN(1 << random.IntN(11)) {
			id := int32(random.IntN(ids))
			now += gaps * random.Int64N(scale)
			items = append(items, Item{now, now + random.Int64N(scale), id, uint8(id % Kinds), random.IntN(3) > 0, float64(random.IntN(2000)-1000) / 4})
			now = items[len(items)-1].End
		}
	}
	return items
}

func store(t testing.TB, all ...[]Item) *os.File {
	file, err := os.Create(filepath.Join(t.TempDir(), "lanes"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	f := Create(file)
	b := f.Builder()
	for i, items := range all {
		w := b.Lane(fmt.Sprint(i), Shape{Extras: 1, Values: true})
		for n, item := range items {
			w.Totals().Add(item.ID, flag(item.Begins), item.End-item.Start)
			w.Add(item, int64(-n))
		}
		w.Close()
	}
	if b.Close(); f.Finish("facts") != nil {
		t.Fatal(f.Failure())
	}
	return file
}

// plainBucket is the definition of a bucket.
func plainBucket(items []Item, level int) (b Bucket) {
	b.Least, b.Most = math.Inf(1), math.Inf(-1)
	var short [Kinds][]Item
	for _, item := range items {
		if item.End-item.Start >= 1<<level {
			b.Long, b.HasLong = item, true
		} else {
			short[item.Kind], b.Least, b.Most = append(short[item.Kind], item), min(b.Least, item.Value), max(b.Most, item.Value)
		}
	}
	for kind, own := range short {
		if len(own) == 0 {
			continue
		}
		p, times := Part{Items: int64(len(own)), Start: own[0].Start, End: own[len(own)-1].End, Dominant: -1}, map[int32]int64{}
		p.LongestID = slices.MaxFunc(own, func(a, b Item) int { return int((a.End - a.Start) - (b.End - b.Start)) }).ID
		for _, item := range own {
			p.Calls, p.Time, times[item.ID] = p.Calls+flag(item.Begins), p.Time+item.End-item.Start, times[item.ID]+item.End-item.Start
		}
		for id, time := range times {
			if time > p.Dominant || time == p.Dominant && id < p.DominantID {
				p.Dominant, p.DominantID = time, id
			}
		}
		b.Parts[kind] = p
	}
	return b
}

type shown struct {
	long        Item
	parts       [Kinds]Part
	least, most float64
}

func show(b *Bucket) shown {
	s := shown{parts: b.Parts, least: b.Least, most: b.Most}
	for kind := range s.parts {
		if s.parts[kind].longest = 0; s.parts[kind].Items == 0 {
			s.parts[kind] = Part{}
		}
	}
	if b.HasLong {
		s.long = b.Long
	}
	return s
}

func TestBucketsAgreeWithBruteForceAtEveryZoom(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	all := make([][]Item, 60)
	for i := range all {
		all[i] = randomItems(random)
	}
	stored, err := Open(store(t, all...), new(""))
	if err != nil {
		t.Fatal(err)
	}
	reader, crowded := stored.Reader(t.Context()), 0
	for i, items := range all {
		for level := range levels {
			from, until := int64(0), int64(MaxTime)
			if len(items) > 0 && random.IntN(3) > 0 {
				from = items[random.IntN(len(items))].Start + random.Int64N(3)
				until = from + 1 + random.Int64N(1<<min(level+8, 52))
			}
			var have, want []shown
			reader.Lane(fmt.Sprint(i)).Buckets(level, from, until, func(b *Bucket) { have = append(have, show(b)) })
			for rest, past := items, false; len(rest) > 0 && !past; {
				number := rest[0].End >> level
				n := slices.IndexFunc(rest, func(item Item) bool { return item.End>>level != number })
				if n < 0 {
					n = len(rest)
				}
				// A lane that ends before the range may give its last bucket, which does no harm.
				if past = number > (until-1)>>level; number >= from>>level {
					want, crowded = append(want, show(new(plainBucket(rest[:n], level)))), crowded+int(flag(n > crowd))
				}
				rest = rest[n:]
			}
			if !slices.Equal(have, want) && (len(items) == 0 || items[len(items)-1].End >= from) {
				t.Fatalf("lane %d, level %d, %d to %d:\nhave %v\nwant %v", i, level, from, until, have, want)
			}
		}
	}
	if reader.Err() != nil || crowded < 1000 {
		t.Error(reader.Err(), crowded)
	}
}

func TestTotalsAndSeeksAgreeWithBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	for range 30 {
		items := randomItems(random)
		stored, _ := Open(store(t, items), new(""))
		lane, isEven := stored.Reader(t.Context()).Lane("0"), func(id int32) bool { return id%2 == 0 }
		calls := slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !item.Begins || !isEven(item.ID) })
		moving := lane.Items()
		for range min(len(items), 20) {
			at := items[random.IntN(len(items))].End + random.Int64N(2)
			before, _ := slices.BinarySearchFunc(items, at, func(item Item, at int64) int { return int(item.End - at) })
			if n := moving.SkipTo(at); n != before || n < len(items) && (!moving.Next() || moving.Item != items[n] || moving.Extra(0) != int64(-n)) {
				t.Fatalf("at %d: %d and %v, want %d", at, n, moving.Item, before)
			}
			var have, want int64
			for _, item := range items[:before] {
				want += item.End - item.Start
			}
			for c := lane.Before(at, func(total Total) { have += total.Amount }); c.Next() && c.End < at; {
				have += c.End - c.Start
			}
			n := random.IntN(len(calls) + 1)
			if item, found := lane.Nth(int64(n), isEven); have != want || found != (n < len(calls)) || found && item != calls[n] {
				t.Fatalf("before %d: %d, want %d; call %d of %d: %v", at, have, want, n, len(calls), item)
			}
		}
	}
}

func readAll(ctx context.Context, file *os.File) (items []Item, err error) {
	stored, err := Open(file, new(""))
	if err != nil {
		return nil, err
	}
	reader := stored.Reader(ctx)
	for level := range levels {
		reader.Lane("0").Buckets(level, 0, MaxTime, func(*Bucket) {})
	}
	for c := reader.Lane("0").Items(); c.Next(); {
		items = append(items, c.Item)
	}
	return items, reader.Err()
}

func steadyItems() (items []Item) {
	for i := range int64(600) {
		items = append(items, Item{Start: 10 * i, End: 10*i + 7, Begins: true})
	}
	return items
}

func TestAnAbandonedReaderStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if items, err := readAll(ctx, store(t, steadyItems())); len(items) > 0 || !errors.Is(err, context.Canceled) {
		t.Error(len(items), err)
	}
}

// Damage is noticed, or else lies where nothing is read.
func FuzzDamage(f *testing.F) {
	f.Add(uint32(100), []byte{1}, false)
	f.Add(uint32(256<<10+30), []byte{1, 2, 3}, false)
	f.Add(uint32(1000), []byte{}, true)
	f.Fuzz(func(t *testing.T, at uint32, junk []byte, cut bool) {
		file := store(t, steadyItems())
		info, _ := file.Stat()
		if _, _ = file.WriteAt(junk, int64(at)%info.Size()); cut {
			_ = file.Truncate(int64(at) % info.Size())
		}
		if items, err := readAll(t.Context(), file); err == nil && !slices.Equal(items, steadyItems()) || err != nil && !errors.Is(err, ErrDamaged) {
			t.Error(len(items), err)
		}
	})
}
