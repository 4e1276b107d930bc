package waits

import (
	"testing"

	"github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
	"github.com/rankscope/rankscope/internal/trace"
)

const win trace.ObjectID = 7

func TestCollectivesOnWindows(t *testing.T) {
	var examples []example
	for name, pattern := range map[string]string{"MPI_Win_create": "wait_at_create", "MPI_Win_allocate": "wait_at_create",
		"MPI_Win_free": "wait_at_free", "MPI_Win_fence": "wait_at_fence"} {
		o := joint().On(win).Empty()
		examples = append(examples,
			example{name, 3, together(name, o, during{1, 7}, during{5, 7}, during{3, 8}), times{pattern + " on 0": 4, pattern + " on 2": 2}},
			example{name + " with no overlap", 2, together(name, o, during{1, 2}, during{5, 6}), times{}},
			example{name + " where only some overlap", 3, together(name, o, during{1, 2}, during{3, 8}, during{6, 8}), times{}})
	}
	checkExamples(t, append(examples, example{"early fence", 3, func(p *program) {
		p.Rank(1).Call("MPI_Put", 3, 4, put(win, 0))
		together("MPI_Win_fence", joint().On(win), during{1, 7}, during{5, 7}, during{3, 8})(p)
		p.Rank(1).Call("MPI_Put", 7, 7, put(win, 2)) // of the next epoch
	}, times{"wait_at_fence on 0": 4, "early_fence on 0": 3, "wait_at_fence on 2": 2}}))
}

func TestPostAndStart(t *testing.T) {
	posts := func(origins ...trace.Rank) (ops []waitstest.Op) {
		for _, origin := range origins {
			ops = append(ops, syncing(win, trace.WinPost, origin))
		}
		return ops
	}
	starts, completes, waits := syncing(win, trace.WinStart, 0), syncing(win, trace.WinComplete, trace.AnyRank), syncing(win, trace.WinWait, trace.AnyRank)
	earlyWait := func(p *program) {
		p.Rank(0).Call("MPI_Win_post", 0, 1, posts(1, 2)...).Call("MPI_Win_wait", 2, 10, waits)
		p.Rank(1).Call("MPI_Win_start", 1, 2, starts).Call("MPI_Put", 3, 4, put(win, 0)).Call("MPI_Win_complete", 5, 6, completes)
		p.Rank(2).Call("MPI_Win_start", 1, 2, starts).Call("MPI_Put", 2, 3, put(win, 0)).Call("MPI_Win_complete", 9, 10, completes)
	}
	checkExamples(t, []example{
		{"late post in the start, for the last target", 3, func(p *program) {
			p.Rank(0).Call("MPI_Win_post", 5, 6, posts(1)...)
			p.Rank(2).Call("MPI_Win_post", 3, 4, posts(1)...)
			p.Rank(1).Call("MPI_Win_start", 1, 6, starts, syncing(win, trace.WinStart, 2))
		}, times{"late_post on 1": 4}},
		{"late post in the complete", 2, func(p *program) {
			p.Rank(0).Call("MPI_Win_post", 5, 6, posts(1)...)
			p.Rank(1).Call("MPI_Win_start", 1, 2, starts).Call("MPI_Put", 2, 3, put(win, 0)).Call("MPI_Win_complete", 3, 8, completes)
		}, times{"late_post on 1": 2}},
		{"a post between calls", 2, func(p *program) {
			p.Rank(0).Call("MPI_Win_post", 5, 6, posts(1)...)
			p.Rank(1).Call("MPI_Win_start", 1, 2, starts).Call("MPI_Win_complete", 6, 8, completes)
		}, times{}},
		{"early wait and late complete", 3, earlyWait, times{"early_wait on 0": 7, "late_complete on 0": 5}},
		{"a transfer of the next epoch does not shorten a late complete", 3, func(p *program) {
			earlyWait(p)
			p.Rank(1).Call("MPI_Win_start", 6, 7, starts).Call("MPI_Put", 7, 8, put(win, 0))
		}, times{"early_wait on 0": 7, "late_complete on 0": 5}},
	})
}

func TestLocks(t *testing.T) {
	const target = 2 // which makes no call
	unlock := syncing(win, trace.Unlock, target)
	contend := func(first, second waitstest.Op) func(*program) {
		return func(p *program) {
			p.Rank(0).Call("MPI_Win_lock", 0, 1, first).Call("MPI_Win_unlock", 5, 6, syncing(win, trace.Unlock, first.Peer))
			p.Rank(1).Call("MPI_Win_lock", 2, 7, second).Call("MPI_Win_unlock", 8, 9, syncing(win, trace.Unlock, second.Peer))
		}
	}
	exclusive, shared, all := syncing(win, trace.LockExclusive, target), syncing(win, trace.LockShared, target), syncing(win, trace.LockShared, trace.AnyRank)
	held := times{"lock_contention on 1": 4}
	checkExamples(t, []example{
		{"in the lock", 3, contend(exclusive, exclusive), held},
		{"exclusive after shared", 3, contend(shared, exclusive), held},
		{"shared after exclusive", 3, contend(exclusive, shared), held},
		{"all after exclusive", 3, contend(exclusive, all), held},
		{"exclusive after all", 3, contend(all, exclusive), held},
		{"shared after shared", 3, contend(shared, shared), times{}},
		{"another target", 4, contend(exclusive, syncing(win, trace.LockExclusive, 3)), times{}},
		{"in the unlock", 3, func(p *program) {
			p.Rank(0).Call("MPI_Win_lock", 0, 1, exclusive).Call("MPI_Win_unlock", 5, 6, unlock)
			p.Rank(1).Call("MPI_Win_lock", 2, 3, exclusive).Call("MPI_Put", 3, 4, put(win, target)).Call("MPI_Win_unlock", 4, 9, unlock)
		}, times{"lock_contention on 1": 2}},
		{"wait for progress", 3, func(p *program) {
			p.Rank(0).Call("MPI_Win_lock", 0, 1, exclusive).Call("MPI_Win_unlock", 2, 10, unlock)
			p.Rank(target).Work("solve", 0, 7).Call("MPI_Iprobe", 7, 8).Call("MPI_Iprobe", 9, 10)
		}, times{"wait_for_progress on 0": 5}},
		{"a target that is in MPI makes progress", 3, func(p *program) {
			p.Rank(0).Call("MPI_Win_lock", 0, 1, exclusive).Call("MPI_Win_unlock", 2, 10, unlock)
			p.Rank(target).Call("MPI_Iprobe", 1, 3).Call("MPI_Iprobe", 7, 8)
		}, times{}},
	})
}

func TestAWindowThatIsFreedIsForgotten(t *testing.T) {
	p := newProgram(2)
	together("MPI_Put", put(win, 0), during{0, 1}, during{0, 1})(p)
	together("MPI_Win_free", joint().On(win), during{1, 3}, during{2, 3})(p)
	s := sweepOf(t, p)
	equal(t, "windows and sides", len(s.windows)+len(s.ranks[0].sides)+len(s.ranks[1].sides), 0)
}
