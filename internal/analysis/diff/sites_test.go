package diff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/diff"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

// withSites makes a run of calls such as "Send f a.c 10 5": the MPI function, its caller, the file, line and count.
// In a file named *.so the line is an offset, and "-" is no file.
func withSites(calls string) []diff.Run {
	r := tracetest.New(tracetest.Process(time.Hour))
	r.Sites = nil
	for text := range strings.SplitSeq(calls, ", ") {
		var name string
		var f trace.Frame
		c := trace.Calls{Site: trace.SiteID(len(r.Sites)), Time: ms}
		if _, err := fmt.Sscan(text, &name, &f.Function, &f.File, &f.Line, &c.Count); err != nil {
			panic(err)
		}
		if strings.HasSuffix(f.File, ".so") {
			f = trace.Frame{Function: f.Function, Module: f.File, Offset: uint64(f.Line)}
		} else if f.File == "-" {
			f = trace.Frame{Function: f.Function}
		}
		c.Region = trace.RegionID(slices.Index(r.Regions, trace.Region{Name: "MPI_" + name, Paradigm: trace.MPI}))
		r.Sites = append(r.Sites, trace.Site{Frames: []trace.Frame{f}})
		r.Processes[0].Threads[0].Calls = append(r.Processes[0].Threads[0].Calls, c)
	}
	return []diff.Run{profiled("run", r)}
}

// pairs writes each row as the lines or offsets that it joins, such as "10>12" or ">7".
func pairs(before, after string) (all []string) {
	place := func(a diff.Amount) string {
		if !a.Present {
			return ""
		}
		return fmt.Sprint(a.Frames[0].Line + int(a.Frames[0].Offset))
	}
	for _, row := range must(diff.Compare(withSites(before), withSites(after), false)).Sites {
		all = append(all, place(row.First())+">"+place(row.Last()))
	}
	slices.Sort(all)
	return all
}

func TestSitesArePaired(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"moved onto each other's lines", "Send f a.c 10 5, Send f a.c 20 5", "Send f a.c 20 5, Send f a.c 30 5", "10>20 20>30"},
		{"moved, and called more", "Send f a.c 10 5, Send f a.c 20 6", "Send f a.c 13 50, Send f a.c 23 60", "10>13 20>23"},
		{"pushed down by a new one", "Send f a.c 10 5", "Send f a.c 10 9, Send f a.c 11 5", "10>11 >10"},
		{"one of three removed", "Send f a.c 10 1, Send f a.c 20 2, Send f a.c 30 3", "Send f a.c 10 1, Send f a.c 20 3", "10>10 20> 30>20"},
		{"told apart by a neighbour", "Recv f a.c 10 5, Send f a.c 11 5", "Send f a.c 20 5, Recv f a.c 21 5, Send f a.c 22 5", "10>21 11>22 >20"},
		{"another branch of the same build", "Send f a.c 10 1, Send f a.c 20 2", "Send f a.c 20 3, Send f a.c 30 4", "10> 20>20 >30"},
		{"changed places", "Send f a.c 10 5, Recv f a.c 11 5", "Recv f a.c 10 5, Send f a.c 11 5", "10>11 11>10"},
		{"functions changed places", "Send f a.c 10 5, Send g a.c 20 5", "Send g a.c 10 5, Send f a.c 20 5", "10>20 20>10"},
		{"another checkout and file", "Send f /x/a.c 10 5, Send g /x/a.c 20 5", "Send f /y/a.c 11 5, Send g /y/b.c 3 7", "10>11 20>3"},
		{"a renamed function", "Send f a.c 10 5, Recv g a.c 20 5", "Send f2 a.c 12 5, Recv h a.c 40 8", "10>12 20> >40"},
		{"other addresses", "Send f a.so 100 5, Send f a.so 200 5", "Send f b.so 164 5, Send f b.so 280 5", "100>164 200>280"},
		{"one build without lines", "Send f a.c 10 5", "Send f a.so 164 5", "10>164"},
		{"a trace that knows only functions", "Send f a.c 10 5, Send f a.c 20 5", "Send f - 0 10", "0>0"},
		{"nothing in common", "Send f a.c 10 5", "Recv f a.c 10 5", ""},
	} {
		if got := strings.Join(pairs(c.before, c.after), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestMoreSitesThanCanBeAligned(t *testing.T) {
	var calls []string
	for line := range 2100 {
		calls = append(calls, fmt.Sprintf("Send f a.c %d 5", line+1))
	}
	if got := pairs(strings.Join(calls, ", "), strings.Join(calls[1:], ", ")); len(got) != 2100 || !slices.Contains(got, "1>") {
		t.Errorf("got %d rows, want 2100 with the first gone", len(got))
	}
}
