package trace

import (
	"fmt"
	"strconv"
	"strings"
)

// NumberSet is a choice of numbers, none negative. The empty set stands for all.
type NumberSet []numberRange

type numberRange struct{ first, last int64 }

// ParseNumbers reads a list such as "0-3,7" of things that a noun such as "window" names.
func ParseNumbers(text, noun string) (NumberSet, error) { return parseNumbers(text, noun, 63) }

func parseNumbers(text, noun string, bits int) (NumberSet, error) {
	var set NumberSet
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(strings.TrimSpace(from), 10, bits)
		last, errLast := strconv.ParseUint(strings.TrimSpace(to), 10, bits)
		if errFirst != nil || errLast != nil || first > last {
			article := "a"
			if strings.ContainsAny(noun[:1], "aeiou") {
				article = "an"
			}
			return nil, fmt.Errorf("%q is not %s %s or a rising range of %[3]ss; write a list such as 0-3,7", part, article, noun)
		}
		set = append(set, numberRange{int64(first), int64(last)})
	}
	return set, nil
}

// Contains reports whether a number is chosen.
func (s NumberSet) Contains(n int64) bool {
	for _, r := range s {
		if r.first <= n && n <= r.last {
			return true
		}
	}
	return len(s) == 0
}

// String writes the list as ParseNumbers reads it.
func (s NumberSet) String() string {
	parts := make([]string, len(s))
	for i, r := range s {
		if parts[i] = fmt.Sprint(r.first); r.last > r.first {
			parts[i] += fmt.Sprint("-", r.last)
		}
	}
	return strings.Join(parts, ",")
}

// RankSet is a choice of ranks. The empty set stands for all.
type RankSet NumberSet

// ParseRanks reads a list such as "0-3,7".
func ParseRanks(text string) (RankSet, error) {
	set, err := parseNumbers(text, "rank", 31)
	return RankSet(set), err
}

// Contains reports whether a rank is chosen.
func (s RankSet) Contains(rank Rank) bool { return NumberSet(s).Contains(int64(rank)) }

func (s RankSet) String() string { return NumberSet(s).String() }
