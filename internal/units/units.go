// Package units writes quantities and lists for people to read.
package units

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"
)

// scaled writes a value with three significant digits, in the first unit that keeps it under 1000.
// The smallest unit has no fractions.
func scaled(value float64, units ...string) string {
	unit := 0
	for ; value >= 999.5 && unit < len(units)-1; unit++ {
		value /= 1000
	}
	decimals := 0
	switch {
	case unit > 0 && value < 9.995:
		decimals = 2
	case unit > 0 && value < 99.95:
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64) + " " + units[unit]
}

// Duration writes "1.25 ms" or "3600 s".
func Duration(d time.Duration) string {
	if d == 0 {
		return "0"
	}
	return scaled(float64(d), "ns", "µs", "ms", "s")
}

// Signed writes a difference: "+1.25 ms", "-3.00 s" or "0".
func Signed(d time.Duration) string {
	if d < 0 {
		return "-" + Duration(d.Abs())
	} else if d > 0 {
		return "+" + Duration(d)
	}
	return "0"
}

// Bytes writes "12.5 MB", in powers of 1000.
func Bytes(n int64) string {
	if n == 0 {
		return "0"
	}
	return scaled(float64(n), "B", "kB", "MB", "GB", "TB", "PB")
}

// Count writes "1,234,567".
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Percent writes a share of 1 as "12.5%".
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// Plural writes "1 rank" or "4 ranks".
func Plural[N ~int | ~int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(int64(n)) + " " + noun + "s"
}

// Runs gives the first and last of each run of consecutive numbers in an ascending list.
func Runs[N ~int | ~int32](numbers []N) iter.Seq2[N, N] {
	return func(yield func(first, last N) bool) {
		for i := 0; i < len(numbers); i++ {
			first := numbers[i]
			for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
				i++
			}
			if !yield(first, numbers[i]) {
				return
			}
		}
	}
}

// Span writes "3", or with the mark "-" as "3-7".
func Span[N ~int | ~int32](first, last N, mark string) string {
	if first == last {
		return fmt.Sprint(first)
	}
	return fmt.Sprintf("%d%s%d", first, mark, last)
}

// Ranges writes ascending numbers as "0-3,7". A very long list ends with how many were left out.
func Ranges[N ~int | ~int32](numbers []N) string {
	const mostParts = 12
	var parts []string
	left := len(numbers)
	for first, last := range Runs(numbers) {
		if len(parts) == mostParts {
			return fmt.Sprintf("%s and %d more", strings.Join(parts, ","), left)
		}
		parts, left = append(parts, Span(first, last, "-")), left-int(last-first+1)
	}
	return strings.Join(parts, ",")
}

// Numbered writes "rank 2" or "ranks 0-3,7".
func Numbered[N ~int | ~int32](noun string, numbers []N) string {
	if len(numbers) != 1 {
		noun += "s"
	}
	return noun + " " + Ranges(numbers)
}
