package waits

import (
	"fmt"
	"maps"
	"math"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
	"github.com/rankscope/rankscope/internal/trace"
)

type program = waitstest.Program

var (
	newProgram                                    = waitstest.New
	send, post, receive, probe                    = waitstest.Send, waitstest.Post, waitstest.Receive, waitstest.Probe
	joint, rooted, complete, cancel, put, syncing = waitstest.Collective, waitstest.Rooted, waitstest.Complete, waitstest.Cancel, waitstest.Put, waitstest.Sync
)

// times are figures by name, with those that are 0 left out.
type times map[string]time.Duration

func (all times) add(d time.Duration, format string, args ...any) {
	if d != 0 {
		all[fmt.Sprintf(format, args...)] += d
	}
}

func analyse(t *testing.T, p *program, c Choice) *Result {
	t.Helper()
	return analyseRun(t, p.Open(), c)
}

// analyseRun also checks what has to hold of any result.
func analyseRun(t *testing.T, run trace.Run, c Choice) *Result {
	t.Helper()
	r, err := c.Compute(t.Context(), run)
	if err != nil {
		t.Fatal(err)
	}
	checkSums(t, r)
	checkRunningAhead(t, run, r)
	return r
}

func checkSums(t *testing.T, r *Result) {
	t.Helper()
	sum := func(what string, total *time.Duration, parts ...time.Duration) {
		t.Helper()
		for _, d := range parts {
			if *total += d; d < 0 {
				t.Errorf("%s has the time %d", what, d)
			}
		}
	}
	var patterns, sites, causes, ranks, path, others time.Duration
	for p, amount := range r.Patterns {
		if whole, isPart := Pattern(p).PartOf(); isPart && amount.Time > r.Patterns[whole].Time {
			t.Errorf("%s is more than %s", Pattern(p).Word(), whole.Word())
		} else if Pattern(p).AddsUp() {
			sum("a pattern", &patterns, amount.Time)
		}
	}
	for _, s := range r.Sites {
		if s.Pattern.AddsUp() {
			sum("a site", &sites, s.Time)
		}
	}
	sum("what is unexplained", &causes, r.Unexplained)
	for _, c := range r.Causes {
		sum("a cause", &causes, c.ShortTerm, c.LongTerm)
	}
	for _, rank := range r.Ranks {
		if rank.Chosen {
			sum("a rank", &ranks, rank.Waiting)
		}
	}
	if patterns != r.Waiting || sites != r.Waiting || causes != r.Waiting || ranks != r.Waiting || r.Waiting > r.RankTime {
		t.Errorf("the waiting is %d of %d, but by pattern %d, by site %d, by cause %d and by rank %d", r.Waiting, r.RankTime, patterns, sites, causes, ranks)
	}
	for _, a := range r.CriticalPath.Profile {
		sum("a part of the path", &path, a.Time)
	}
	if path != r.CriticalPath.Length {
		t.Errorf("the path's length is %d, and that of its parts %d", r.CriticalPath.Length, path)
	}
	sum("the run", &others, r.Duration, r.Working)
}

// waitsOf has names such as "late_sender on 1".
func waitsOf(r *Result) times {
	all := times{}
	for _, s := range r.Sites {
		all.add(s.Time, "%s on %d", s.Pattern.Word(), s.Rank)
	}
	return all
}

// causesOf has names such as "solve on 0" for the short term, and "solve on 0, later" for the long.
func causesOf(r *Result) times {
	all := times{}
	for _, c := range r.Causes {
		all.add(c.ShortTerm, "%s on %d", c.Activity.Name, c.Rank)
		all.add(c.LongTerm, "%s on %d, later", c.Activity.Name, c.Rank)
	}
	all.add(r.Unexplained, "unexplained")
	return all
}

func pathOf(r *Result) times {
	all := times{}
	for _, a := range r.CriticalPath.Profile {
		all.add(a.Time, "%s", a.Activity.Name)
	}
	return all
}

func expect(t *testing.T, what string, got, want times) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-9) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// checkMatching compares the counts of messages with those of package match.
func checkMatching(t *testing.T, run trace.Run, r *Result) *match.Summary {
	t.Helper()
	m, err := match.Count(t.Context(), run)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "matched, unmatched sends and unmatched receives", [3]int64{r.Counts.Matched, r.Counts.UnmatchedSends, r.Counts.UnmatchedReceives},
		[3]int64{m.Matched, m.UnmatchedSends, m.UnmatchedReceives})
	return m
}

// example is a program and all its waits.
type example struct {
	name  string
	ranks int
	build func(p *program)
	want  times
}

// checkExamples takes programs whose clocks agree.
func checkExamples(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			p := newProgram(e.ranks)
			e.build(p)
			r := analyse(t, p, Choice{})
			expect(t, "waits", waitsOf(r), e.want)
			equal(t, "repairs", r.Counts.Repairs, 0)
			checkMatching(t, p.Open(), r)
		})
	}
}
