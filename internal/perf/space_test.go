package perf

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSpaceAgreesWithATableOfAddresses(t *testing.T) {
	type cell struct{ inode, offset uint64 }
	const size = 64
	check := func(s *Space, cells [size]cell) {
		t.Helper()
		for address, want := range cells {
			var got cell
			if m := s.Find(uint64(address)); m != nil {
				got = cell{m.Inode, m.Offset + uint64(address) - m.Start}
			}
			if got != want {
				t.Fatalf("at %d: %v, want %v", address, got, want)
			}
		}
		end := uint64(0)
		for m := range s.All {
			if m.Start < end || m.End <= m.Start {
				t.Fatalf("%+v follows %d", m, end)
			}
			end = m.End
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var space Space
		var cells [size]cell
		for inode := range uint64(40) {
			clone, cloned := space.Clone(), cells
			m := Mapping{Start: random.Uint64N(size), Offset: random.Uint64N(1000), Inode: inode + 1}
			m.End = min(size, m.Start+random.Uint64N(20))
			space.Add(m)
			for address := m.Start; address < m.End; address++ {
				cells[address] = cell{m.Inode, m.Offset + address - m.Start}
			}
			check(&space, cells)
			check(clone, cloned)
		}
	}
}

func TestSpaceStaysShallowAndDropsWhatIsReplaced(t *testing.T) {
	const count = 20_000
	var space Space
	for i := range uint64(2 * count) {
		space.Add(Mapping{Start: i % count * 8, End: i%count*8 + 4})
	}
	var depth func(*node) int
	depth = func(n *node) int {
		if n == nil {
			return 0
		}
		return 1 + max(depth(n.left), depth(n.right))
	}
	if got := len(slices.Collect(space.All)); got != count || depth(space.root) > 100 {
		t.Errorf("%d mappings, %d deep", got, depth(space.root))
	}
}

const someMaps = `00400000-00402000 r-xp 00001000 fe:00 123                    /my  folder/a\012b (deleted)
7f0000000000-7f0000001000 rw-p 00000000 00:00 0 
ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0                  [vsyscall]
`

func TestParseSpace(t *testing.T) {
	space, err := parseSpace(strings.NewReader(someMaps))
	if err != nil {
		t.Fatal(err)
	}
	want := []*Mapping{
		{Start: 0x400000, End: 0x402000, Offset: 0x1000, Path: "/my  folder/a\nb (deleted)", Executable: true, Inode: 123},
		{Start: 0x7f0000000000, End: 0x7f0000001000},
		{Start: 0xffffffffff600000, End: 0xffffffffff601000, Path: "[vsyscall]", Executable: true},
	}
	if got := slices.Collect(space.All); !slices.EqualFunc(got, want, func(a, b *Mapping) bool { return *a == *b }) {
		t.Errorf("%+v", got)
	}
	if _, err := parseSpace(strings.NewReader("1-x r 0 0 0\n")); err == nil {
		t.Error("a bad line was taken")
	}
}

func FuzzMaps(f *testing.F) {
	f.Add(someMaps)
	f.Fuzz(func(t *testing.T, maps string) {
		if space, err := parseSpace(strings.NewReader(maps)); err == nil {
			for m := range space.All {
				if space.Find(m.Start) != m || space.Find(m.End-1) != m {
					t.Errorf("%+v is not found", m)
				}
			}
		}
	})
}

func BenchmarkSpace(b *testing.B) {
	var space Space
	const count = 100_000
	add := func(i uint64) { space.Add(Mapping{Start: i << 13, End: i<<13 + 4096}) }
	for i := range uint64(count) {
		add(i)
	}
	b.Run("add", func(b *testing.B) {
		for b.Loop() {
			add(rand.Uint64N(count))
		}
	})
	b.Run("find", func(b *testing.B) {
		for b.Loop() {
			space.Find(rand.Uint64N(count) << 13)
		}
	})
}
