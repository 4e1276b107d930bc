package otf2

import "testing"

func TestOffsetsAreInterpolatedAndExtended(t *testing.T) {
	lines := newCorrection([]offset{{1000, 50}, {11000, 70}})
	for tick, want := range map[uint64]int64{0: 48, 6000: 6060, 16000: 16080} {
		if got := lines.from(tick)[0].correct(tick); got != want {
			t.Errorf("%d becomes %d, want %d", tick, got, want)
		}
	}
}
