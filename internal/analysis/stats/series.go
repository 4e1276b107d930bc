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
	values []int64 // those that are not yet in the rest
	moments
	buckets *[(64 - bucketBits) << bucketBits]int64
}

const bucketBits = 9

type moments struct {
	Totals
	squares [3]uint64 // their sum, lowest word first
}

func (m *moments) add(values []int64) {
	next := *m // which can stay in registers
	for _, value := range values {
		next.Add(value)
		high, low := bits.Mul64(uint64(value), uint64(value))
		next.addSquares([3]uint64{low, high})
	}
	*m = next
}

func (m *moments) addSquares(more [3]uint64) {
	var carry uint64
	m.squares[0], carry = bits.Add64(m.squares[0], more[0], 0)
	m.squares[1], carry = bits.Add64(m.squares[1], more[1], carry)
	m.squares[2] += more[2] + carry
}

// stdDev works in integers, since the difference of two large squares would lose most of its digits.
func (m *moments) stdDev() float64 {
	sum, spread := m.Sum(), join(m.squares[2], m.squares[1], m.squares[0])
	scaled, _ := spread.Mul(spread, big.NewInt(m.N)).Sub(spread, sum.Mul(sum, sum)).Float64()
	return math.Sqrt(scaled) / float64(m.N)
}

// Add takes a value.
func (s *Series) Add(value int64) {
	if s.values = append(s.values, value); len(s.values) > ExactUpTo {
		s.fold()
	}
}

func (s *Series) fold() {
	if s.buckets == nil {
		s.buckets = new([len(s.buckets)]int64)
	}
	s.add(s.values)
	for _, value := range s.values {
		shift := max(bits.Len64(uint64(value))-bucketBits-1, 0)
		s.buckets[shift<<bucketBits+int(value>>shift)]++
	}
	s.values = s.values[:0]
}

// Merge takes all values of another.
func (s *Series) Merge(other *Series) {
	for _, value := range other.values {
		s.Add(value)
	}
	if other.N == 0 {
		return
	}
	s.fold()
	s.Totals.Merge(other.Totals)
	s.addSquares(other.squares)
	for i, count := range other.buckets {
		s.buckets[i] += count
	}
}

// Reset empties the series, and keeps its memory.
func (s *Series) Reset() {
	if s.N > 0 {
		clear(s.buckets[:])
	}
	s.values, s.moments = s.values[:0], moments{}
}

// Summary describes the values so far.
func (s *Series) Summary() Summary {
	all, nth := s.moments, func(i int64) int64 { return s.values[i] }
	switch {
	case s.N > 0:
		s.fold()
		all, nth = s.moments, s.nthByBucket
	case len(s.values) == 0:
		return Summary{}
	default:
		all.add(s.values)
		slices.Sort(s.values)
	}
	return Summary{all.Totals, (float64(nth((all.N-1)/2)) + float64(nth(all.N/2))) / 2, all.stdDev()}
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

// Of describes a few values.
func Of(values ...int64) Summary {
	var s Series
	for _, value := range values {
		s.Add(value)
	}
	return s.Summary()
}
