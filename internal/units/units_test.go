package units

import "testing"

func TestWriting(t *testing.T) {
	evens := make([]int, 15)
	for i := range evens {
		evens[i] = 2 * i
	}
	for _, c := range [][2]string{
		{Duration(999), "999 ns"}, {Duration(999_600), "1.00 ms"}, {Duration(12_340), "12.3 µs"}, {Duration(7200e9), "7200 s"},
		{Bytes(0), "0"}, {Bytes(9_996), "10.0 kB"}, {Bytes(1 << 31), "2.15 GB"},
		{Count(999), "999"}, {Count(1234567), "1,234,567"}, {Count(-123), "-123"},
		{Plural(1, "rank"), "1 rank"}, {Plural(2000, "rank"), "2,000 ranks"},
		{Numbered("rank", []int{4}), "rank 4"}, {Numbered("rank", []int{0, 1, 2, 7}), "ranks 0-2,7"},
		{Ranges(evens), "0,2,4,6,8,10,12,14,16,18,20,22 and 3 more"},
	} {
		if c[0] != c[1] {
			t.Errorf("have %q, want %q", c[0], c[1])
		}
	}
}
