package e2e

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/trace"
)

func TestEventsAreAsExpected(t *testing.T) {
	jobs := map[string]tracedJob{
		"wildcards":           {source: "wildcards.c", ranks: 3},
		"requests":            {source: "requests.c", ranks: 2},
		"threaded_requests":   {source: "requests.c", ranks: 2, args: []string{"multiple"}},
		"collectives":         {source: "collectives.c", ranks: 3},
		"identities":          {source: "identities.c", ranks: 3},
		"windows":             {source: "windows.c", ranks: 3},
		"many_poll_sites":     {source: "many_poll_sites.c", ranks: 1, polls: true},
		"many_shared":         {source: "many_shared.c", ranks: 1},
		"shared_in_reverse":   {source: "shared_in_reverse.c", ranks: 2},
		"rejected_collective": {source: "rejected_collective.c", ranks: 2},
		"files":               {source: "files.c", ranks: 2},
	}
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		t.Run(name, func(t *testing.T) {
			mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
				dir, _ := jobs[name].check(t, m)
				matchedSizes(t, dir)
				checkOTF2Export(t, dir)
			})
		})
	}
}

// matchedSizes demands that each send be paired with a receive of its size, where that is known, and returns the sizes.
func matchedSizes(t *testing.T, dir string) (sizes []int64) {
	t.Helper()
	visit := func(m *match.Message) error {
		sized := m.Receive.Seen&match.Abandoned == 0 && m.Receive.Flags&trace.Failed == 0
		if sized && m.Send.Bytes != m.Receive.Bytes {
			t.Errorf("these do not belong together: %+v", *m)
		}
		sizes = append(sizes, m.Send.Bytes)
		return nil
	}
	visitor := func() match.Visitor { return match.Visitor{Message: visit} }
	if _, err := match.Join(t.Context(), openTrace(t, dir), match.Options{Workers: 1}, visitor); err != nil {
		t.Fatal(err)
	}
	return sizes
}

func TestEventsMatchWhereSizeIsIdentity(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir := tracedJob{source: "sized.c", ranks: 3}.record(t, m)
		checkTrace(t, dir, leftovers{})
		want := make([]int64, 600)
		for i := range want {
			want[i] = int64(i + 1)
		}
		if got := slices.Sorted(slices.Values(matchedSizes(t, dir))); !slices.Equal(got, want) {
			t.Errorf("the matched messages have the sizes %v, want 1 to %d", got, len(want))
		}
	})
}

func TestEventsFoldEmptyPolls(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir, lines := tracedJob{source: "polls.c", ranks: 1, polls: true}.check(t, m)
		checkOTF2Export(t, dir)
		// The first run has 20 sleeps of 2 ms between its polls, and one after them.
		first := slices.IndexFunc(lines, func(line dumpLine) bool { return line.kind == "polls" })
		run, next := lines[first], lines[first+1]
		until, spent := parseSeconds(t, run.fields["until"]), parseSeconds(t, run.fields["spent"])
		if spent <= 0 || until-run.time-spent < 40*time.Millisecond || next.time-until < 2*time.Millisecond {
			t.Errorf("the sleeps do not show in\n%s%s", run.text, next.text)
		}
	})
}
