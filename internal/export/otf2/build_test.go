package otf2_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/export/otf2"
	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

type E = trace.Event

const none = trace.NoRank

// builder adds calls to a run that has only events.
type builder struct{ *tracetest.Run }

func newBuilder(ranks int, span time.Duration) builder {
	var processes []*trace.Process
	for range ranks {
		processes = append(processes, tracetest.Process(span))
	}
	b := builder{tracetest.New(processes...)}
	b.EventsOnly = true
	for rank := range trace.Rank(ranks) {
		b.Add(rank, 0)
	}
	return b
}

func (b builder) region(name string) trace.RegionID {
	id := slices.IndexFunc(b.Regions, func(r trace.Region) bool { return r.Name == name })
	if id < 0 {
		region := trace.Region{Name: name}
		if strings.HasPrefix(name, "MPI_") {
			region.Paradigm = trace.MPI
		}
		id, b.Regions = len(b.Regions), append(b.Regions, region)
	}
	return trace.RegionID(id)
}

// call adds one of 5 ns, in which events have the times that the recorder gives them.
func (b builder) call(rank trace.Rank, thread int, at trace.Time, name string, events ...E) {
	region := b.region(name)
	b.Add(rank, thread, E{Kind: trace.Enter, Time: at, Region: region, Peer: none})
	for _, e := range events {
		if e.Time, e.Region = at, region; comesLast(e.Kind) {
			e.Time += 5
		}
		b.Add(rank, thread, e)
	}
	b.Add(rank, thread, E{Kind: trace.Leave, Time: at + 5, Region: region, Peer: none})
}

func comesLast(kind trace.Kind) bool {
	return slices.Contains([]trace.Kind{trace.Receive, trace.Probe, trace.Create, trace.Free, trace.Complete, trace.Cancel, trace.Abandon}, kind)
}

func whole(run trace.Run) export.Source { return export.Source{Run: run, Within: trace.Whole} }

func write(t testing.TB, source export.Source) (folder string, warnings []string) {
	t.Helper()
	folder = filepath.Join(t.TempDir(), "out")
	warnings, err := otf2.Target.To(t.Context(), folder, false, source)
	if err != nil {
		t.Fatal(err)
	}
	return folder, warnings
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventsOf(streams trace.Streams, thread int) (events []E) {
	if streams.Process().Trace != nil {
		for batch := range streams.Events(thread, 0) {
			events = append(events, batch...)
		}
	}
	return events
}

func reportOf(t testing.TB, run trace.Run, choice profile.Choice) string {
	t.Helper()
	p, err := choice.Compute(run)
	if err != nil {
		t.Fatal(err)
	}
	if choice.Ranks == nil {
		p.AddMatching(must(match.Count(t.Context(), run)))
	}
	var text bytes.Buffer
	if err := report.JSON(&text, p, findings.Find(p)); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func sameLines(t testing.TB, what, got, want string) {
	t.Helper()
	have, wanted := strings.Split(got+"\n(the end)", "\n"), strings.Split(want+"\n(the end)", "\n")
	for i := range min(len(have), len(wanted)) {
		if have[i] != wanted[i] {
			around := func(lines []string) string { return strings.Join(lines[max(0, i-4):min(len(lines), i+3)], "\n") }
			t.Fatalf("%s differs in line %d. It has\n%s\nin place of\n%s", what, i+1, around(have), around(wanted))
		}
	}
}

// comesBack demands that an export have the chosen ranks of its source, with all their events, and give the same report.
func comesBack(t testing.TB, folder string, source export.Source) {
	t.Helper()
	run, back := source.Run, must(format.Open(folder))
	d, got := run.Definitions(), back.Definitions()
	chosen := must(source.Chosen())
	describe := func(d *trace.Definitions) string {
		return fmt.Sprintf("%#v\n%#v\n%#v\n%q\n%v %v %+v %+v %d %d %t", d.Regions, append([]trace.Site{}, d.Sites...),
			append([]trace.MetricDefinition{}, d.Metrics...), d.Command, d.Origin.UTC(), d.Started.UTC(), d.Ending, d.Stop, d.ClockOrigin, d.Ranks, d.Untimed)
	}
	if sameLines(t, "the run", describe(got), describe(d)); !slices.Equal(got.Recorded, chosen) {
		t.Fatalf("it has the ranks %v, want %v", got.Recorded, chosen)
	}
	for _, rank := range chosen {
		from, to := must(run.Streams(rank)), must(back.Streams(rank))
		for thread := range from.Process().Threads {
			want, have := eventsOf(from, thread), eventsOf(to, thread)
			for i, e := range want {
				if i == len(have) || have[i] != e {
					t.Fatalf("rank %d, thread %d, event %d: got\n%+v\nwant\n%+v", rank, thread, i, have[i:min(i+1, len(have))], e)
				}
				group, listed := d.Groups[e.Object]
				if e.Object > trace.World && (got.Names[e.Object] != d.Names[e.Object] || listed && fmt.Sprint(got.Groups[e.Object]) != fmt.Sprint(group)) {
					t.Fatalf("the object of %+v is %q %v, want %q %v", e, got.Names[e.Object], got.Groups[e.Object], d.Names[e.Object], group)
				}
			}
			if len(have) > len(want) {
				t.Fatalf("rank %d, thread %d has a further event: %+v", rank, thread, have[len(want)])
			}
		}
		if have, want := to.Process(), from.Process(); len(from.Damage()) == 0 && !reflect.DeepEqual(inUTC(*have), inUTC(*want)) {
			t.Fatalf("got the process\n%+v\nwant\n%+v", have, want)
		}
		from.Close()
		to.Close()
	}
	for _, choice := range []profile.Choice{{Ranks: source.Ranks}, {Ranks: source.Ranks, Range: &trace.Whole, Tree: true}} {
		sameLines(t, "the report", reportOf(t, back, choice), reportOf(t, run, choice))
	}
}

func inUTC(p trace.Process) trace.Process {
	p.Origin, p.Alive, p.Died, p.Command = p.Origin.UTC(), p.Alive.UTC(), p.Died.UTC(), append([]string{}, p.Command...)
	return p
}

func filesOf(folder string) map[string]string {
	files := map[string]string{}
	for _, path := range append(must(filepath.Glob(folder+"/traces.*")), must(filepath.Glob(folder+"/traces/*"))...) {
		files[strings.TrimPrefix(path, folder)] = string(must(os.ReadFile(path)))
	}
	return files
}
