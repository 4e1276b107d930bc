package dumpi_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
)

func TestAFileOfAnotherProgramIsLeftOut(t *testing.T) {
	other := copied(t, "lock")
	for rank := range 4 {
		folder, name := copied(t, "p2p_coll"), fmt.Sprintf("/run-%04d.bin", rank)
		check(os.Rename(other+name, folder+name))
		s := reportOf(t, folder)
		if wantWarning(t, s.Warnings, name+" is of another run"); s.Complete || !slices.Equal(s.Missing, []int{rank}) || s.moved()["MPI_Win_lock"][0] != 0 {
			t.Errorf("%+v", s)
		}
	}
}

func TestSignsOfAnotherRun(t *testing.T) {
	type variant struct {
		host           string
		byDay, byWall  time.Duration // how much later it began, by either clock
		slower         time.Duration
		barriers, size int // more than the others have
	}
	const doubted, leftOut = "dumpi-0001.bin may be of another run", "dumpi-0001.bin is of another run"
	for name, c := range map[string]struct {
		variant
		want string
	}{
		"another host":             {variant{host: "b", byDay: 5 * time.Minute, byWall: 900 * time.Hour}, ""},
		"a host of the same name":  {variant{byWall: time.Minute}, ""},
		"a wrong time of day":      {variant{host: "b", byDay: 7 * time.Hour}, doubted},
		"the same job, just after": {variant{byDay: time.Minute, byWall: time.Minute}, doubted},
		"the same job, elsewhere":  {variant{host: "b", slower: 3 * time.Second}, doubted},
		"other calls":              {variant{barriers: 1}, doubted},
		"other calls, later":       {variant{barriers: 1, byDay: time.Minute, byWall: time.Minute}, leftOut},
		"more ranks, a day before": {variant{host: "b", size: 5, byDay: -24 * time.Hour}, leftOut},
	} {
		t.Run(name, func(t *testing.T) {
			s := reportOf(t, must(Write(t.TempDir(), 3, func(w *Writer) {
				var v variant
				if w.Rank == 1 {
					v = c.variant
				}
				w.Host, w.Started, w.Now = w.Host+v.host, w.Started+int64(v.byDay/time.Second), w.Now+v.byWall
				w.Call(Init, []string{fmt.Sprint("./part", w.Rank)})
				w.Call(CommSize, World, 3+v.size)
				for range 2 + v.barriers {
					w.Call(Barrier, World)
					w.Now += v.slower
				}
				w.Call(Finalize)
			})))
			if c.want != "" {
				wantWarning(t, s.Warnings, c.want)
			}
			if (len(s.Missing) > 0) != (c.want == leftOut) || c.want == "" && strings.Contains(fmt.Sprint(s.Warnings), "another run") {
				t.Errorf("%+v", s)
			}
		})
	}
}
