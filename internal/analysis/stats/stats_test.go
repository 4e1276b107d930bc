package stats

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomValues come from a few ranges of any magnitude, so that the median may lie in a gap or among equal values.
func randomValues(random *rand.Rand, n int) []int64 {
	shifts := []int{random.IntN(63), random.IntN(63), random.IntN(63)}[:1+random.IntN(3)]
	values := make([]int64, n)
	for i := range values {
		values[i] = random.Int64() >> shifts[i%len(shifts)]
	}
	return values
}

func expectDescribed(t *testing.T, got Summary, values []int64) {
	t.Helper()
	values = slices.Sorted(slices.Values(values))
	n, sum := len(values), new(big.Int)
	for _, v := range values {
		sum.Add(sum, big.NewInt(v))
	}
	total, _ := sum.Float64()
	if got.N != int64(n) || got.Min != values[0] || got.Max != values[n-1] || got.Sum().Cmp(sum) != 0 ||
		math.Abs(got.Mean()*float64(n)-total) > 1e-12*total {
		t.Errorf("%d values from %d to %d with the sum %v give %+v", n, values[0], values[n-1], sum, got)
	}
	median, tolerance := (float64(values[(n-1)/2])+float64(values[n/2]))/2, 0.0
	if n > ExactUpTo {
		tolerance = 0.001
	}
	if math.Abs(got.Median-median) > tolerance*median {
		t.Errorf("the median of %d values is %f, not %f", n, median, got.Median)
	}
	var mean, squares float64
	for _, v := range values {
		mean += float64(v-values[0]) / float64(n)
	}
	for _, v := range values {
		squares += math.Pow(float64(v-values[0])-mean, 2)
	}
	if want := math.Sqrt(squares / float64(n)); !(math.Abs(got.StdDev-want) <= 1e-9*want) {
		t.Errorf("the standard deviation of %d values is %g, not %g", n, want, got.StdDev)
	}
}

func TestSummariesDoNotDependOnHowValuesAreSplit(t *testing.T) {
	var whole, merged, part Series // reused, as Reset allows
	for seed, n := range slices.Repeat([]int{1, 2, 3, 10, 999, ExactUpTo, ExactUpTo + 1, 3*ExactUpTo + 2}, 3) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		values := randomValues(random, n)
		whole.Reset()
		for _, v := range values {
			whole.Add(v)
		}
		want := whole.Summary()
		expectDescribed(t, want, values)

		random.Shuffle(n, func(i, j int) { values[i], values[j] = values[j], values[i] })
		var totals Totals
		for merged.Reset(); len(values) > 0; part.Reset() {
			size := random.IntN(len(values) + 1)
			totals.Merge(part.Add(values[:size]...))
			merged.Merge(&part)
			values = values[size:]
		}
		if got := merged.Summary(); got != want || totals != want.Totals {
			t.Errorf("seed %d: the parts give %+v and %+v, the whole %+v", seed, got, totals, want)
		}
	}
}

func TestExtremeValues(t *testing.T) {
	const clock = 1_800_000_000_000_000_000 // a float64 cannot tell these apart
	for _, values := range [][]int64{{0}, {clock, clock + 1, clock + 2}, {math.MaxInt64, math.MaxInt64, math.MaxInt64, 0, 0},
		slices.Repeat([]int64{math.MaxInt64}, ExactUpTo+1), slices.Repeat([]int64{0, 1023, 1024}, ExactUpTo)} {
		var s Series
		s.Add(values...)
		expectDescribed(t, s.Summary(), values)
	}
	if got := new(Series).Summary(); got != (Summary{}) {
		t.Errorf("no values give %+v", got)
	}
}
