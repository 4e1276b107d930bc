// Package stats sums up any number of values, none negative, in bounded memory. Results do not depend on the order in
// which values are added or parts merged.
package stats

import (
	"math/big"
	"math/bits"
)

// Totals has the count, sum and extremes of some values.
type Totals struct {
	N        int64
	Min, Max int64
	// Millions of times that overlap can add up to more than 64 bits of nanoseconds.
	low, high uint64
}

// Merge takes all values of another.
func (t *Totals) Merge(other Totals) {
	if t.N == 0 {
		*t = other
	} else if other.N > 0 {
		var carry uint64
		t.low, carry = bits.Add64(t.low, other.low, 0)
		t.N, t.Min, t.Max, t.high = t.N+other.N, min(t.Min, other.Min), max(t.Max, other.Max), t.high+other.high+carry
	}
}

// Sum is exact.
func (t Totals) Sum() *big.Int { return join(t.high, t.low) }

// Total is the sum, rounded.
func (t Totals) Total() float64 { return float64(t.high)*(1<<64) + float64(t.low) }

// Mean needs a value.
func (t Totals) Mean() float64 { return t.Total() / float64(t.N) }

// join takes the highest word first.
func join(words ...uint64) *big.Int {
	var sum, word big.Int
	for _, w := range words {
		sum.Lsh(&sum, 64).Add(&sum, word.SetUint64(w))
	}
	return &sum
}
