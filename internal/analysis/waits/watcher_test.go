package waits

import (
	"fmt"
	"slices"
	"testing"

	wt "github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
	"github.com/rankscope/rankscope/internal/trace"
)

type diary []string

func (d *diary) Restart() { *d = nil }

func (d *diary) Wait(w *Wait) {
	*d = append(*d, fmt.Sprintf("%d waits %d-%d for %d at %d: %s %d, inherited %d", w.Rank, w.From, w.Until, w.Late.Rank, w.Came, w.Cause.Name, w.Delay, w.Inherited))
}

func (d *diary) OnPath(thread Thread, from, until trace.Time) {
	*d = append(*d, fmt.Sprintf("path on %d %d-%d", thread.Rank, from, until))
}

func TestAWatcherIsToldOfEachWaitAndOfThePath(t *testing.T) {
	p := wt.New(3)
	p.Rank(0).Work("work", 0, 6).Call("MPI_Send", 6, 6, wt.Send(1))
	p.Rank(1).Work("work", 0, 3).Call("MPI_Recv", 3, 6, wt.Receive(0)).Work("pack", 6, 9).Call("MPI_Send", 9, 9, wt.Send(2))
	p.Rank(2).Work("work", 0, 3).Call("MPI_Recv", 3, 9, wt.Receive(1)).Work("out", 9, 12)
	var told diary
	want := diary{"1 waits 3-6 for 0 at 6: work 3, inherited 0", "2 waits 3-9 for 1 at 9: pack 3, inherited 3", "path on 2 9-12", "path on 1 6-9", "path on 0 0-6"}
	if _, err := (Choice{Watcher: &told}).Compute(t.Context(), p.Open()); err != nil || !slices.Equal(told, want) {
		t.Errorf("%q, %v", told, err)
	}
}
