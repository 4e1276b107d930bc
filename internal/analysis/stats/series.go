package stats

import (
	"math"
	"math/big"
	"math/bits"
	"slices"
)

// ExactUpTo is the most values whose median is exact. That of more is within 0.1%.
const ExactUpTo = 50_000

// Summary describes a series. Median and StdDev need a value.
type Summary struct {
	Totals
	Median float64 // of an even count, halfway between the middle two
	StdDev float64 // of the population
}

// Series keeps its values while they are few, and then counts them in buckets. Each power of two has 512, so a
// bucket's middle is within 1/1024 of all that it holds.
type Series struct {
	Totals
	squares [3]uint64 // their sum, lowest word first
	values  []int64
	buckets *[(64 - bucketBits) << bucketBits]int64
}

const bucketBits = 9

// Add takes some values, and gives their totals.
func (s *Series) Add(values ...int64) Totals {
	if len(values) == 0 {
		return Totals{}
	}
	least, most := values[0], values[0]
	var low, high, carry uint64
	square0, square1, square2 := s.squares[0], s.squares[1], s.squares[2]
	for _, value := range values {
		least, most = min(least, value), max(most, value)
		low, carry = bits.Add64(low, uint64(value), 0)
		high, _ = bits.Add64(high, 0, carry)
		upper, lower := bits.Mul64(uint64(value), uint64(value))
		square0, carry = bits.Add64(square0, lower, 0)
		square1, carry = bits.Add64(square1, upper, carry)
		square2, _ = bits.Add64(square2, 0, carry)
	}
	added := Totals{int64(len(values)), least, most, low, high}
	s.squares[0], s.squares[1], s.squares[2] = square0, square1, square2
	s.Totals.Merge(added)
	s.keep(values)
	return added
}

// keep takes values that the totals already include.
func (s *Series) keep(values []int64) {
	if s.N <= ExactUpTo {
		if len(s.values)+len(values) > cap(s.values) {
			s.values = slices.Grow(s.values, min(4*int(s.N), ExactUpTo)-len(s.values))
		}
		s.values = append(s.values, values...)
		return
	}
	if s.buckets == nil {
		s.buckets = new([len(s.buckets)]int64)
	}
	if len(s.values) > 0 {
		s.count(s.values)
		s.values = s.values[:0]
	}
	s.count(values)
}

func (s *Series) count(values []int64) {
	buckets := s.buckets
	for _, value := range values {
		shift := uint(bits.Len64(uint64(value>>bucketBits)|1)-1) % 64
		buckets[shift<<bucketBits+uint(value>>shift)]++
	}
}

// Merge takes all values of another.
func (s *Series) Merge(other *Series) {
	var carry uint64
	for i, word := range other.squares {
		s.squares[i], carry = bits.Add64(s.squares[i], word, carry)
	}
	s.Totals.Merge(other.Totals)
	if s.keep(other.values); other.N > ExactUpTo {
		for i, count := range other.buckets {
			s.buckets[i] += count
		}
	}
}

// Reset empties the series, and keeps its memory.
func (s *Series) Reset() {
	if s.N > ExactUpTo {
		clear(s.buckets[:])
	}
	*s = Series{values: s.values[:0], buckets: s.buckets}
}

// Summary describes the values so far.
func (s *Series) Summary() Summary {
	if s.N == 0 {
		return Summary{}
	}
	nth := s.nthByBucket
	if s.N <= ExactUpTo {
		slices.Sort(s.values)
		nth = func(i int64) int64 { return s.values[i] }
	}
	return Summary{s.Totals, (float64(nth((s.N-1)/2)) + float64(nth(s.N/2))) / 2, s.stdDev()}
}

// stdDev works in integers, since the difference of two large squares would lose most of its digits.
func (s *Series) stdDev() float64 {
	sum, spread := s.Sum(), join(s.squares[2], s.squares[1], s.squares[0])
	scaled, _ := spread.Mul(spread, big.NewInt(s.N)).Sub(spread, sum.Mul(sum, sum)).Float64()
	return math.Sqrt(scaled) / float64(s.N)
}

func (s *Series) nthByBucket(n int64) int64 {
	i := 0
	for ; n >= s.buckets[i]; i++ {
		n -= s.buckets[i]
	}
	shift := max(i>>bucketBits-1, 0)
	middle := int64(i-shift<<bucketBits)<<shift + 1<<shift>>1
	return min(max(middle, s.Min), s.Max)
}
