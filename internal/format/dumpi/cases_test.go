package dumpi_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

func (m moved) with(changes moved) moved {
	all := maps.Clone(m)
	maps.Copy(all, changes)
	return all
}

func TestCasesGiveTheirProgramsTotals(t *testing.T) {
	basic := moved{"Put": {60, 7680, 0}, "Get": {40, 0, 2560}, "Accumulate": {20, 320, 0}, "Win_fence": {24}}
	chain := moved{"Put": {24, 1152, 0}, "Sendrecv": {4, 24, 24}}
	mixed := moved{
		"Isend": {24, 10800, 0}, "Irecv": {26, 0, 10818}, "Send": {3, 240, 0}, "Recv": {3, 0, 240}, "Ssend": {2, 18, 0},
		"Sendrecv": {4, 192, 192}, "Startall": {8, 512, 512}, "Send_init": {4}, "Bcast": {4, 256, 768}, "Allreduce": {8, 272, 272},
		"Reduce": {4, 128, 32}, "Gather": {4, 48, 48}, "Scatter": {4, 80, 80}, "Alltoall": {4, 256, 256},
		"Gatherv": {4, 40, 40}, "Allgatherv": {4, 40, 160},
	}
	for name, want := range map[string]struct {
		moved
		messages, bytes int64
		warning         string
		wildcards       int64 // with no status
	}{
		"fence_basic":           {moved: basic},
		"conf_cpu_only":         {moved: basic},
		"conf_wall_only":        {moved: basic.with(moved{"Get": {}}), warning: "not in the figures: 40 MPI_Get"},
		"fence_windows":         {moved: moved{"Put": {28, 3072 + 28, 0}, "Get": {24, 0, 1440}, "Accumulate": {20, 1600, 0}, "Win_fence": {64}}},
		"fence_get_only":        {moved: moved{"Get": {16, 0, 4096}, "Win_fence": {20}}},
		"fence_subcomm":         {moved: moved{"Put": {12, 480 + 960, 0}}},
		"fence_type_reuse":      {moved: moved{"Put": {12, 3584, 0}}},
		"fence_proc_null":       {moved: chain, messages: 3, bytes: 24},
		"fence_proc_null_mpich": {moved: chain, messages: 3, bytes: 24},
		"fence_then_lock":       {moved: moved{"Put": {8, 512, 0}, "Get": {12, 0, 384}}},
		"pscw":                  {moved: moved{"Put": {32, 8192, 0}, "Get": {16, 0, 512}}},
		"lock":                  {moved: moved{"Put": {20, 320, 0}, "Get": {20, 0, 2560}, "Accumulate": {20, 160, 0}, "Win_lock": {40}}},
		"win_allocate":          {moved: moved{"Put": {12, 768, 0}}, warning: "a window's creation is not in the trace"},
		"fortran":               {moved: moved{"Put": {12, 1152, 0}, "Sendrecv": {4, 64, 64}}, messages: 4, bytes: 64},
		"p2p_coll":              {moved: mixed, messages: 41, bytes: 11762},
		"p2p_coll_mpich":        {moved: mixed, messages: 41, bytes: 11762},
		// The JSON has null for bytes that are partly unknown.
		"conf_no_time_no_status": {moved: mixed.with(moved{"Recv": {3}, "Irecv": {26}}), messages: 41, bytes: 11762,
			warning: "size of 5 transfers", wildcards: 5},
		// The five broadcasts on the world are of 24, 23, 48, 24 and 8 B, and one of 8 B goes to two ranks.
		"many_calls": {moved: moved{"Bcast": {24, 127 + 8, 3*127 + 16}, "File_write_at_all": {4, 320, 0}, "File_read": {4, 0, 320},
			"Reduce_scatter": {4, 160, 40}, "Exscan": {4, 32, 24}, "Alltoallv": {4, 160, 160}, "Alltoallw": {4, 128, 128}},
			messages: 8, bytes: 4 * (12 + 16), warning: "8 MPI_Barrier"},
	} {
		t.Run(name, func(t *testing.T) {
			s := reportOf(t, "testdata/"+name)
			for function, totals := range want.moved {
				if got := s.moved()["MPI_"+function]; got != totals {
					t.Errorf("%s has calls, sent and received of %v, want %v", function, got, totals)
				}
			}
			var messages, bytes int64
			for _, m := range s.Messages {
				messages, bytes = messages+m.Count, bytes+m.Bytes
			}
			if messages != want.messages || bytes != want.bytes || s.Ranks != 4 || !s.Complete {
				t.Errorf("%d messages of %d B on %d ranks, complete: %v", messages, bytes, s.Ranks, s.Complete)
			}
			if s.Matched != messages-want.wildcards || s.UnmatchedSends != want.wildcards || s.UnmatchedReceives != want.wildcards ||
				s.Backward+s.Partial+s.Mismatched != 0 || want.wildcards == 0 && s.Doubtful != 0 {
				t.Errorf("matching gives %+v", s)
			}
			if want.warning != "" {
				wantWarning(t, s.Warnings, want.warning)
			} else if len(s.Warnings) > 0 && name != "conf_cpu_only" {
				t.Errorf("it warns: %q", s.Warnings)
			}
		})
	}
}

func TestLAMMPSReceivesWhatItSends(t *testing.T) {
	s := reportOf(t, "testdata/lammps")
	got, calls := s.moved(), int64(0)
	for _, f := range s.Functions {
		calls += f.Calls
	}
	sent := got["MPI_Send"][1]
	if calls != 8625 || got["MPI_Send"][0] != 1984 || got["MPI_Wait"][0] != 1984 || sent == 0 || got["MPI_Irecv"] != [3]int64{1984, 0, sent} {
		t.Errorf("%d calls: %v", calls, got)
	}
	if s.UnmatchedSends+s.UnmatchedReceives+s.Doubtful+s.Partial+s.Mismatched != 0 || len(s.Warnings) > 0 {
		t.Errorf("matching gives %+v", s)
	}
	if want := []string{"./prog", "-in", "in.lj", "-log", "none"}; !slices.Equal(s.Command, want) {
		t.Errorf("the command is %q", s.Command)
	}
}

func TestVersion1WithTimesOfDay(t *testing.T) {
	folder := tracetest.Shared(t, "dumpi", "public_v1_0")
	compareWithText(t, folder)
	run := opened(folder)
	shortest := trace.EndOfTime
	for rank := range trace.Rank(4) {
		p := must(run.Process(rank))
		shortest = min(shortest, p.End-p.Begin)
	}
	// A float64 would round these times to 256 ns.
	if d := run.Definitions(); shortest != 2646000 || d.Origin.UnixNano() != d.ClockOrigin || d.Producer != "DUMPI 1.0.0" {
		t.Errorf("the shortest rank takes %d ns, from %v, by %s", shortest, d.Origin, d.Producer)
	}
}

func TestWindowsHaveOneIdentityOnAllMembers(t *testing.T) {
	type window struct {
		members []trace.Rank
		bytes   int64
	}
	all := []trace.Rank{0, 1, 2, 3}
	for name, want := range map[string][]window{
		"fence_windows": {{all, 3072}, {all, 1468}, {all, 1600}},
		"fence_subcomm": {{[]trace.Rank{2, 0}, 480}, {[]trace.Rank{3, 1}, 960}},
		"win_allocate":  {{all, 768}},
	} {
		run := opened("testdata/" + name)
		var order []trace.ObjectID
		bytes := map[trace.ObjectID]int64{}
		for _, rank := range all {
			for _, e := range eventsOf(run, rank, trace.Access) {
				if bytes[e.Object] == 0 {
					order = append(order, e.Object)
				}
				bytes[e.Object] += e.Bytes + e.Received
				if e.Flags&trace.Guessed != 0 != (name == "win_allocate") || name == "fence_subcomm" && e.Peer != (rank+2)%4 ||
					name == "win_allocate" && e.Peer != (rank+1)%4 {
					t.Errorf("%s: rank %d has %+v", name, rank, e)
				}
			}
		}
		if !slices.EqualFunc(order, want, func(id trace.ObjectID, w window) bool {
			return bytes[id] == w.bytes && slices.Equal(run.Definitions().Groups[id].Members, w.members)
		}) {
			t.Errorf("%s has the windows %v, with %v", name, bytes, run.Definitions().Groups)
		}
	}
}

func TestSynchronisationNamesItsTargets(t *testing.T) {
	type step struct {
		op   trace.Op
		peer trace.Rank
	}
	for name, round := range map[string][]step{
		"pscw": {{trace.WinPost, 0}, {trace.WinStart, 2}, {trace.WinComplete, trace.AnyRank}, {trace.WinWait, trace.AnyRank}},
		"lock": {{trace.LockExclusive, 0}, {trace.Unlock, 0}, {trace.LockShared, 2}, {trace.Unlock, 2}},
	} {
		var got []step
		for _, e := range eventsOf(opened("testdata/"+name), 1, trace.Synchronise) {
			got = append(got, step{e.Op, e.Peer})
		}
		if want := slices.Repeat(round, map[string]int{"pscw": 4, "lock": 5}[name]); !slices.Equal(got, want) {
			t.Errorf("%s: %v, want %v", name, got, want)
		}
	}
}

func TestCPUTimesAreNotWallTimes(t *testing.T) {
	run := opened("testdata/conf_cpu_only")
	events := eventsOf(run, 2)
	if !run.Definitions().Untimed || len(events) == 0 || slices.ContainsFunc(events, func(e trace.Event) bool { return e.Time != 0 }) {
		t.Error("the trace has times")
	}
}
