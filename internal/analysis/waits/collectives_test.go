package waits

import (
	"testing"

	"github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
	"github.com/rankscope/rankscope/internal/trace"
)

// together makes a call on each rank, with its entry and return.
func together(name string, o waitstest.Op, spans ...[2]int64) func(*program) {
	return func(p *program) {
		for rank, s := range spans {
			p.Rank(rank).Call(name, s[0], s[1], o)
		}
	}
}

type during = [2]int64

func TestBlockingCollectives(t *testing.T) {
	examples := []example{
		{"MPI_Barrier", 3, together("MPI_Barrier", joint().Empty(), during{1, 7}, during{4, 8}, during{6, 9}),
			times{"wait_at_barrier on 0": 5, "wait_at_barrier on 1": 2, "completion on 1": 1, "completion on 2": 2}},
		{"MPI_Finalize", 3, together("MPI_Finalize", joint().Empty(), during{1, 7}, during{4, 8}, during{6, 9}),
			times{"wait_at_barrier on 0": 5, "wait_at_barrier on 1": 2}},
		{"MPI_Comm_split", 2, together("MPI_Comm_split", joint().Empty(), during{1, 7}, during{4, 8}), times{"wait_at_other_collective on 0": 3}},
		{"no bytes", 2, together("MPI_Allreduce", joint().Empty(), during{1, 7}, during{4, 8}), times{}},
		{"unknown bytes", 2, together("MPI_Allreduce", joint().Empty().With(trace.Unsized), during{1, 7}, during{4, 7}), times{"wait_at_n_x_n on 0": 3}},
	}
	add := func(o waitstest.Op, spans []during, want times, names ...string) {
		for _, name := range names {
			examples = append(examples, example{name, len(spans), together("MPI_"+name, o, spans...), want})
		}
	}
	add(joint(), []during{{0, 5}, {3, 5}, {2, 6}}, times{"wait_at_n_x_n on 0": 3, "wait_at_n_x_n on 2": 1, "completion on 2": 1},
		"Allreduce", "Allgather", "Allgatherv", "Alltoall", "Alltoallv", "Alltoallw", "Reduce_scatter", "Reduce_scatter_block", "Neighbor_alltoall")
	add(rooted(0), []during{{4, 5}, {1, 5}, {6, 7}}, times{"late_broadcast on 1": 3}, "Bcast", "Scatter", "Scatterv")
	add(rooted(0), []during{{1, 8}, {3, 7}, {6, 7}}, times{"early_reduce on 0": 5}, "Reduce", "Gather", "Gatherv")
	add(joint(), []during{{4, 5}, {1, 5}, {6, 7}, {2, 8}}, times{"early_scan on 1": 3, "early_scan on 3": 4}, "Scan", "Exscan")
	checkExamples(t, examples)
}

func TestCollectivesInWhichNotAllNeedAll(t *testing.T) {
	checkExamples(t, []example{
		{"a neighbour waits for the last who came before it left", 3,
			together("MPI_Neighbor_allgather", joint(), during{1, 5}, during{4, 21}, during{20, 21}),
			times{"wait_at_n_x_n on 0": 3, "wait_at_n_x_n on 1": 16, "completion on 1": 1, "completion on 2": 1}},
		{"a member that moves nothing is not waited for", 3, func(p *program) {
			together("MPI_Gatherv", rooted(0), during{1, 9}, during{3, 4})(p)
			p.Rank(2).Call("MPI_Gatherv", 8, 9, rooted(0).Empty())
		}, times{"early_reduce on 0": 2}},
		{"an intercommunicator", 3, together("MPI_Barrier", joint().With(trace.Inter), during{1, 2}, during{3, 9}, during{8, 9}),
			times{"wait_at_barrier on 1": 5, "completion on 1": 1, "completion on 2": 1}},
		{"sub-communicators", 4, func(p *program) {
			even, odd := p.Group(0, 2), p.Group(1, 3)
			p.Rank(0).Call("MPI_Barrier", 1, 4, joint().On(even))
			p.Rank(2).Call("MPI_Barrier", 3, 4, joint().On(even))
			p.Rank(1).Call("MPI_Bcast", 2, 9, rooted(3).On(odd))
			p.Rank(3).Call("MPI_Bcast", 8, 9, rooted(3).On(odd))
		}, times{"wait_at_barrier on 0": 2, "late_broadcast on 1": 6}},
		{"a scan goes by the order in its communicator", 3, func(p *program) {
			together("MPI_Scan", joint().On(p.Group(2, 1, 0)), during{1, 7}, during{6, 7}, during{3, 4})(p)
		}, times{"early_scan on 0": 5}},
		{"or by what its creation tells", 3, func(p *program) {
			for rank := range 3 {
				p.Rank(rank).Call("MPI_Comm_split", 0, 0, waitstest.Op{Kind: trace.Create, Op: trace.NewComm, Object: 9, Tag: int32(2 - rank), Size: 3})
			}
			together("MPI_Scan", joint().On(9), during{1, 7}, during{6, 7}, during{3, 4})(p)
		}, times{"early_scan on 0": 5}},
	})
}

func TestCollectivesWithRequests(t *testing.T) {
	checkExamples(t, []example{
		{"the wait is until the last posting", 3, func(p *program) {
			p.Rank(0).Call("MPI_Iallreduce", 0, 1, joint().As(1)).Call("MPI_Wait", 3, 9, complete(1))
			p.Rank(1).Call("MPI_Iallreduce", 7, 8, joint().As(1)).Call("MPI_Wait", 8, 9, complete(1))
			p.Rank(2).Call("MPI_Iallreduce", 1, 2, joint().As(1)).Call("MPI_Test", 2, 9, complete(1))
		}, times{"wait_at_n_x_n on 0": 4}},
		{"several in one call are charged the largest wait", 2, func(p *program) {
			p.Rank(0).Call("MPI_Ibarrier", 0, 1, joint().As(1)).Call("MPI_Ibcast", 1, 2, rooted(1).As(2)).Call("MPI_Waitall", 2, 9, complete(1), complete(2))
			p.Rank(1).Call("MPI_Ibarrier", 4, 5, joint().As(1)).Call("MPI_Ibcast", 7, 8, rooted(1).As(2)).Call("MPI_Waitall", 8, 9, complete(1), complete(2))
		}, times{"late_broadcast on 0": 5}},
		{"each start of a persistent one is an instance", 2, func(p *program) {
			together("MPI_Allreduce_init", joint().Empty(), during{0, 1}, during{0, 1})(p)
			p.Rank(0).Call("MPI_Start", 1, 2, waitstest.Start(0, 1).As(1)).Call("MPI_Wait", 2, 6, complete(1)).
				Call("MPI_Start", 12, 13, waitstest.Start(0, 2).As(2)).Call("MPI_Wait", 13, 14, complete(2))
			p.Rank(1).Call("MPI_Start", 4, 5, waitstest.Start(0, 1).As(1)).Call("MPI_Wait", 5, 6, complete(1)).
				Call("MPI_Start", 6, 7, waitstest.Start(0, 2).As(2)).Call("MPI_Wait", 7, 14, complete(2))
		}, times{"wait_at_n_x_n on 0": 2, "wait_at_n_x_n on 1": 5}},
	})
}
