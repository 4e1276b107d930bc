package trace

import "testing"

func TestParseRanks(t *testing.T) {
	set, err := ParseRanks("0-3, 7")
	for rank, want := range []bool{true, true, true, true, false, false, false, true, false} {
		if err != nil || set.Contains(Rank(rank)) != want {
			t.Errorf("rank %d in %v: %v", rank, set, err)
		}
	}
	for _, bad := range []string{"", "1,", "-1", "3-1", "a", "1-2-3", "99999999999"} {
		if _, err := ParseRanks(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func FuzzParseRanks(f *testing.F) {
	f.Add("0-3,7")
	f.Fuzz(func(t *testing.T, text string) {
		if set, err := ParseRanks(text); err == nil && (len(set) == 0 || set.Contains(-1) || !set.Contains(Rank(set[0].last))) {
			t.Errorf("%q gave %v", text, set)
		}
	})
}
