package trace

import (
	"slices"
	"testing"
)

func TestIndicesOfAnElement(t *testing.T) {
	// real(8) :: u(-1:8, 5:7), in which u(2, 6) has 13 elements before it.
	u := Shape{ElementBytes: 8, Dimensions: []Dimension{{-1, 10}, {5, 3}}, Fortran: true}
	if got := u.Indices(nil, 13*8+7); !slices.Equal(got, []int64{2, 6}) {
		t.Errorf("got %v, want [2 6]", got)
	}
	if got := (Shape{}).Indices(nil, 8); got != nil {
		t.Errorf("no shape gives %v", got)
	}
}
