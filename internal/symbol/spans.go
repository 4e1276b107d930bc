package symbol

import (
	"cmp"
	"slices"
	"sort"
)

// span gives a value to the addresses from low up to, but not including, high.
type span[T any] struct {
	low, high uint64
	reach     uint64 // the greatest high of this span and all before it
	value     T
}

// spans finds values by address. Spans may nest or overlap (aliases, entry points inside a
// function, copies of a template), so the last to start before an address need not contain it. A
// search therefore walks back from there, and reach tells it when no earlier span can.
type spans[T any] []span[T]

func newSpans[T any](all []span[T]) spans[T] {
	slices.SortFunc(all, func(a, b span[T]) int { return cmp.Compare(a.low, b.low) })
	reach := uint64(0)
	for i := range all {
		reach = max(reach, all[i].high)
		all[i].reach = reach
	}
	return all
}

// containing yields the values of the spans that contain address, the latest to start first.
func (s spans[T]) containing(address uint64) func(yield func(T) bool) {
	return func(yield func(T) bool) {
		after := sort.Search(len(s), func(i int) bool { return s[i].low > address })
		for i := after - 1; i >= 0 && s[i].reach > address; i-- {
			if s[i].high > address && !yield(s[i].value) {
				return
			}
		}
	}
}

// at returns the value of the latest span to start among those that contain address.
func (s spans[T]) at(address uint64) (value T, found bool) {
	for value := range s.containing(address) {
		return value, true
	}
	return value, false
}
