package waits

import (
	"context"
	"testing"

	wt "github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
)

// pipeline has five steps in which rank 0 works for 50, and ranks 1 and 2 for 20, before a message passes along them. So each
// does the same work between other calls. Rank 1 may pause before it passes the message on.
func pipeline(setUp, pause int64) *Result {
	p := wt.New(3)
	for rank := range 3 {
		p.Rank(rank).Call("MPI_Init at a.c:1", 0, 0)
	}
	for step := range int64(5) {
		sent := setUp + 50*(step+1)
		p.Rank(0).Call("MPI_Send at a.c:9", sent, sent, wt.Send(1))
		p.Rank(1).Call("MPI_Recv at a.c:8", sent-30, sent, wt.Receive(0)).Call("MPI_Send at a.c:9", sent+pause, sent+pause, wt.Send(2))
		p.Rank(2).Call("MPI_Recv at a.c:8", sent-30, sent+pause, wt.Receive(1))
	}
	r, _ := Choice{}.Compute(context.Background(), p.Open())
	return r
}

func TestTheSameWorkBetweenOtherCallsIsNoDelay(t *testing.T) {
	r := pipeline(0, 0)
	if c := r.Causes[0]; len(r.Causes) != 1 || c.Rank != 0 || c.Activity.Name != "between a.c:9 and a.c:9" || c.ShortTerm != 150 || c.LongTerm != 150 {
		t.Errorf("%+v", r.Causes)
	}
	// All would work for 30.
	if gain := r.Gain(r.Top[0]); gain != 100 {
		t.Error(gain)
	}
}

func TestALongSetUpIsNoFirstPass(t *testing.T) {
	r := pipeline(1000, 0)
	if len(r.Causes) != 2 || r.Causes[0].Time() != 240 || r.Causes[1].Activity.Name != "between a.c:1 and a.c:9" || r.Causes[1].Time() != 60 {
		t.Errorf("%+v", r.Causes)
	}
}

// Rank 1's short way to the send is commoner than rank 0's loop.
func TestAFirstPassJoinsTheWayThatIsAsLong(t *testing.T) {
	for _, c := range pipeline(0, 1).Causes {
		if c.Rank == 0 && c.Activity.Name != "between a.c:9 and a.c:9" {
			t.Error(c.Activity.Name)
		}
	}
}
