package symbol

import (
	"slices"
	"testing"
)

var tailFrames = expected{
	1:  {"single@tail.c:single", "main@tail.c:main_single"},
	2:  {"far_away@tail_other.c:far_away", "main@tail.c:main_far_away"},
	3:  {"far_away@tail_other.c:far_away", "chain@tail.c:chain", "main@tail.c:main_chain"},
	4:  {"inlined@tail.c:inlined", "cloned@tail.c:cloned", "main@tail.c:main_cloned"},
	5:  {"two_ways", "main@tail.c:main_two_ways"},
	6:  {"two_ways", "before_two_ways@tail.c:before_two_ways", "main@tail.c:main_before_two_ways"},
	7:  {"two_functions@tail.c:two_functions", "main@tail.c:main_two_functions"},
	8:  {"maybe_pointer", "main@tail.c:main_maybe_pointer"},
	9:  {"ping", "main@tail.c:main_ping"},
	10: {"main@tail.c:main_pointer"},
	11: {"main@tail.c:main_namesake"},
	12: {"main@tail.c:main_direct"},
}

func compileTail(t testing.TB, compiler string) string {
	library := compile(t, "gcc -O2 -shared -fPIC testdata/tail_library.c")
	return compile(t, compiler+" testdata/tail.c testdata/tail_other.c", library)
}

func TestTailCalls(t *testing.T) {
	forEach(t, []string{"-gdwarf-5", "-gdwarf-4", "-g" + linkTimeOptimised, "-g -fPIC"}, func(t *testing.T, flags string) {
		execute(t, compileTail(t, "gcc -O2 "+flags)).expect(t, tailFrames)
	})
}

func TestTailCallsNeedAMatchingCallee(t *testing.T) {
	t.Parallel()
	p := execute(t, compileTail(t, "gcc -g -O2"))
	table, want := p.open(t), parseFrames(t, []string{"main@tail.c:main_single"})
	for _, callee := range []string{"", "MPI_Send"} {
		if got := table.Call(p.returns[1], callee); !slices.Equal(got, want) {
			t.Errorf("callee %q: got %v, want %v", callee, got, want)
		}
	}
}

func TestSpellingsOfAnMPIFunction(t *testing.T) {
	for spelling, same := range map[string]bool{
		"PMPI_Send": true, "MPI_Send_c": true, "PMPI_Send_c": true, "MPI_SEND": true, "mpi_send_": true,
		"mpi_send__": true, "pmpi_send_": true, "mpi_send_f08_": true, "mpi_send_f08ts_": true,
		"mpi_send_f08ts_large_": true, "mpi_send_c_f08ts_": true,
		"MPI_Sendrecv": false, "MPI_Send_init": false, "MPI_Isend": false, "my_mpi_send": false, "send": false,
	} {
		if got := mpiStem(spelling) == mpiStem("MPI_Send"); got != same {
			t.Errorf("%s taken for MPI_Send: got %v, want %v", spelling, got, same)
		}
	}
}
