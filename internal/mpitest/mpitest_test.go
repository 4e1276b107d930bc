package mpitest

import (
	"fmt"
	"testing"
)

// A compiler paired with the wrong launcher gives several jobs of one rank, and no error.
func TestEachLibraryRunsOneJob(t *testing.T) {
	Each(t, func(t *testing.T, m MPI) {
		got := m.Run(t, 3, m.Compile(t, "testdata/describe.c")).MustSucceed(t).Stdout
		if want := fmt.Sprintln(3, m.Family, m.MPI4); got != want {
			t.Errorf("ranks, family and MPI 4 = %q, want %q", got, want)
		}
	})
}
