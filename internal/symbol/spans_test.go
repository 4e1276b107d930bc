package symbol

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSpansFindWhatAScanFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		addresses := rapid.Uint64Range(0, 40)
		address := addresses.Draw(t, "address")
		var all []span[int]
		var want []int
		for i := range rapid.IntRange(0, 12).Draw(t, "count") {
			s := span[int]{low: addresses.Draw(t, "low"), high: addresses.Draw(t, "high"), value: i}
			all = append(all, s)
			if s.low <= address && address < s.high {
				want = append(want, i)
			}
		}
		if got := slices.Sorted(newSpans(all).containing(address)); !slices.Equal(got, want) {
			t.Fatalf("got spans %v, want %v", got, want)
		}
	})
}
