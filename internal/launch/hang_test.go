package launch

import (
	"slices"
	"testing"
)

func TestEachStallIsToldOnce(t *testing.T) {
	type stamps = map[string]uint64
	s := stalls{}
	for i, step := range []struct {
		stamps  stamps
		resumed bool
		fresh   []string
		all     bool
	}{
		{}, {}, {}, // before MPI_Init
		{stamps: stamps{"a": 0}},
		{stamps: stamps{"a": 0}},
		{stamps: stamps{"a": 0}, fresh: []string{"a"}, all: true},
		{stamps: stamps{"a": 0}, all: true},
		{stamps: stamps{"a": 0}, resumed: true},
		{stamps: stamps{"a": 0}, all: true},
		{stamps: stamps{"a": 1, "b": 1}},
		{stamps: stamps{"a": 1, "b": 2}},
		{stamps: stamps{"a": 1, "b": 3}, fresh: []string{"a"}},
		{stamps: stamps{"b": 3}},
		{stamps: stamps{"b": 3}, resumed: true},
		{stamps: stamps{"b": 3}, fresh: []string{"b"}, all: true},
		{}, // all have finalised
	} {
		if step.resumed {
			s.restart()
		}
		if fresh, all := s.update(step.stamps, 1, 2); !slices.Equal(fresh, step.fresh) || all != step.all {
			t.Errorf("step %d gives %q and %t", i, fresh, all)
		}
	}
}
