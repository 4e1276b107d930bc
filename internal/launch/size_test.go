package launch

import (
	"strconv"
	"testing"
)

var sizes = map[string]int64{ // 0 for what is refused
	"1": 1, "4096": 4096, "010": 10, "7B": 7, "500M": 500e6, "500m": 500e6, "2GB": 2e9, "2 GB": 2e9, "1.5G": 1.5e9, "0.1k": 100,
	"1GiB": 1 << 30, "64Ki": 64 << 10, "3TB": 3e12, "8191PiB": 8191 << 50, "9223372036854775807": 1<<63 - 1,
	"": 0, "0": 0, "0.5": 0, "-1": 0, "G": 0, "1e9": 0, "1,000": 0, "0x10": 0, "1iB": 0, "1GG": 0, "1G\n": 0, "8192PiB": 0,
	"9223372036854775808": 0,
}

func TestParseSize(t *testing.T) {
	for text, want := range sizes {
		if got, err := ParseSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %d and %v, want %d", text, got, err, want)
		}
	}
}

func FuzzParseSize(f *testing.F) {
	for text := range sizes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, err := ParseSize(text)
		if err != nil {
			return
		}
		if plain, err := strconv.ParseInt(text, 10, 64); size <= 0 || err == nil && plain != size {
			t.Errorf("%q gives %d", text, size)
		}
		if again, err := ParseSize(strconv.FormatInt(size, 10)); again != size {
			t.Errorf("%q gives %d, which gives %d and %v", text, size, again, err)
		}
	})
}
