package trace

import "testing"

func TestPlace(t *testing.T) {
	for want, frame := range map[string]Frame{
		"halo.c:88":         {File: "/src/halo.c", Line: 88, Module: "/bin/halo"},
		"libsolver.so+0x1a": {Module: "/lib/libsolver.so", Offset: 0x1a},
		"mpi4py+0x1a":       {Module: "/lib/site-packages/mpi4py/MPI.cpython-311-x86_64-linux-gnu.so", Offset: 0x1a},
		"halo.c":            {File: "/src/halo.c"},
		"unknown":           {},
	} {
		if got := frame.Place(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
