package otf2_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/export/otf2"
	"github.com/rankscope/rankscope/internal/export/otf2/otf2test"
	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

func TestOddNames(t *testing.T) {
	t.Parallel()
	names := []string{"", "a\x00b", `a\x00b`, "\xff\xfe", "\x1b[31m\n", "100%", "%41", "\u202e", "größe\ufffd", strings.Repeat("é", 200_000), strings.Repeat("é", 200_001)}
	b := newBuilder(1, 1000)
	b.Names, b.Command = map[trace.ObjectID]string{}, names
	for i, name := range names {
		id, at := trace.ObjectID(10+i), trace.Time(20*i)
		b.Names[id], b.Metrics = name, append(b.Metrics, trace.MetricDefinition{Name: name, Unit: name})
		b.Sites = append(b.Sites, trace.Site{Frames: []trace.Frame{{Function: name, File: name, Module: name}}})
		b.call(0, i, at, name, E{Kind: trace.Create, Op: trace.NewFile, Object: id, Size: 1, Peer: none},
			E{Kind: trace.Free, Object: id, Site: trace.SiteID(i + 1), Peer: none})
		b.call(0, i, at+10, "main", E{Kind: trace.Metric, Tag: int32(i), Peer: none})
		b.Processes[0].Threads[i].Name = name
	}
	p := b.Processes[0]
	p.Host, p.Library, p.Command = "host\x00\xc3", "\xc3", append(names, make([]string, 100_000)...)
	folder, _ := check(t, b)
	sameLines(t, "what Python finds", otf2test.Python(t, `for r in list(trace.definitions.regions)[5:]: print(r.name[:12])`, folder),
		"(5) \nmain\na\\x00b\n(8) a\\x00b\n\\xff\\xfe\n\\x1b[31m\\x0a\n100%\n%41\n\\xe2\\x80\\xae\ngröße\ufffd\néééééééééééé\n(16) ééééééé\n")
}

func TestManyChunks(t *testing.T) {
	t.Parallel()
	const calls = 30_000
	b := newBuilder(2, 10*calls)
	for i := range calls {
		b.Regions = append(b.Regions, trace.Region{Name: fmt.Sprint("function ", i)})
		b.call(0, 0, trace.Time(10*i), "MPI_Send", E{Kind: trace.Send, Object: trace.World, Peer: 1, Tag: int32(i), Bytes: int64(i)})
	}
	folder, _ := write(t, whole(b.Open()))
	for _, name := range []string{"traces.def", "traces/0.evt"} {
		if size := must(os.Stat(filepath.Join(folder, name))).Size(); size < 4*256<<10 {
			t.Errorf("%s has only %d bytes", name, size)
		}
	}
	sends := 0
	for line := range strings.Lines(otf2test.Print(t, folder)) {
		if strings.HasPrefix(line, "MPI_SEND") {
			if strings.Fields(line)[2] != fmt.Sprint(10*sends) || !strings.HasSuffix(line, fmt.Sprintf("Tag: %d, Length: %[1]d\n", sends)) {
				t.Fatalf("send %d is %s", sends, line)
			}
			sends++
		}
	}
	if sends != calls {
		t.Errorf("%d sends, want %d", sends, calls)
	}
	comesBack(t, folder, whole(b.Open()))
}

func TestMoreLocationsThanDescriptors(t *testing.T) {
	const ranks, threads, descriptors = 300, 200, 100
	b := newBuilder(ranks, 10*threads)
	for i := range max(ranks, threads) {
		b.call(trace.Rank(i%ranks), 0, 0, "MPI_Send", E{Kind: trace.Send, Object: trace.World})
		b.call(0, i%threads, trace.Time(10*i+10), "MPI_Isend", E{Kind: trace.Send, Object: trace.World, Request: trace.RequestID(i + 1)})
	}
	var limit syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	if err = errors.Join(err, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: descriptors, Max: limit.Max})); err != nil {
		t.Fatal(err)
	}
	defer syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
	folder, _ := write(t, whole(b.Open()))
	comesBack(t, folder, whole(b.Open()))
}

func TestARunningRankIsNotRunningForGood(t *testing.T) {
	t.Parallel()
	b := newBuilder(1, 10)
	b.Processes[0].State = trace.Running
	folder, _ := write(t, whole(b.Open()))
	if p := must(must(format.Open(folder)).Process(0)); p.State != trace.Unfinished {
		t.Errorf("it is %s", p.State)
	}
}

func TestCancelling(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := otf2.Target.Write(ctx, filepath.Join(t.TempDir(), "out"), whole(randomRun(1).Open())); !errors.Is(err, context.Canceled) {
		t.Errorf("got the error %v", err)
	}
}

func TestTheRecordersTotalsOutlastAMissingFile(t *testing.T) {
	t.Parallel()
	b := builder{tracetest.New(tracetest.Process(time.Second, tracetest.Spent(tracetest.Send, 123)), tracetest.Process(time.Second))}
	b.Add(0, 0)
	b.Add(1, 0)
	folder, _ := write(t, whole(b.Open()))
	if err := os.Remove(filepath.Join(folder, "traces/0.evt")); err != nil {
		t.Fatal(err)
	}
	p := must(must(format.Open(folder)).Process(0))
	if p.Threads[0].Calls[0].Time != 123 || !p.Trace.Cut || !strings.Contains(p.Damage[0], "0.evt is missing") {
		t.Errorf("%+v", p)
	}
}

func TestTheProfileOutlastsATraceThatStopped(t *testing.T) {
	t.Parallel()
	b := builder{tracetest.New(tracetest.Process(time.Second, tracetest.Spent(tracetest.Send, 123)), tracetest.Process(time.Second))}
	b.Add(0, 0, E{Kind: trace.Enter, Time: 0, Region: tracetest.Recv, Peer: none})
	p := b.Processes[0]
	p.Trace.Stopped, p.Trace.StoppedAt, p.Messages = "the trace reached --max-size", 50, []trace.Messages{{To: 1, Count: 2, Bytes: 3}}
	folder, warnings := check(t, b)
	hasWarning(t, warnings, "hold less than the run's profile, as the trace of ranks 0-1")
	lists(t, folder, "0", "ENTER|LEAVE", "ENTER 0 0 \"MPI_Recv\"\nLEAVE 0 50 \"MPI_Recv\"")
	if back := must(must(format.Open(folder)).Process(0)); back.Threads[0].Calls[0].Time != 123 {
		t.Errorf("got %+v", back)
	}
	if anchor := blanks.ReplaceAllString(otf2test.Print(t, folder, "-I"), " "); !strings.Contains(anchor, "COMMUNICATION_COMPLETE\nProperty value false") {
		t.Errorf("the anchor says\n%s", anchor)
	}
}
