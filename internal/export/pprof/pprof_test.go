package pprof

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	et "github.com/rankscope/rankscope/internal/export/exporttest"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

func expectTop(t *testing.T, path, sampleType, want string, flags ...string) {
	t.Helper()
	et.ExpectLines(t, fmt.Sprint(sampleType, flags), et.Sorted(et.Top(t, path, sampleType, flags...)), want)
}

func expectTags(t *testing.T, path, want string) {
	t.Helper()
	rows := regexp.MustCompile(`(?m)^ *(\w+):|(\d+)ns \(.*\): ([\d-]+)`).FindAllStringSubmatch(et.Pprof(t, path, "-tags", "-unit=ns"), -1)
	var got []string
	for _, row := range rows {
		got = append(got, strings.TrimSpace(row[1]+row[3]+" "+row[2]))
	}
	et.ExpectLines(t, "tags", got, want)
}

func TestCallTree(t *testing.T) {
	path, warnings := et.Write(t, Target, et.All(et.Run()))
	// Outside are 100 ns of rank 0, and of rank 1 all but its pause of 20 and its calls of 206.
	expectTop(t, path, "time", `
		MPI_Allreduce 150 150
		MPI_Irecv 10 10
		MPI_Put 10 10
		MPI_Send 60 60
		MPI_Test 26 26
		MPI_Wait 120 120
		[outside MPI and regions] 874 874
		libsolver.so+0x1a 0 370
		main 480 900
		odd\xff\x1b 20 20
		solve 250 300
		step /src/app.c:7 0 370`, "-lines")
	expectTop(t, path, "bytes_sent", "MPI_Send 800 800\nlibsolver.so+0x1a 0 800\nmain 0 800\nsolve 0 800\nstep 0 800", "-focus=solve$")
	expectTop(t, path, "bytes_received", "MPI_Allreduce 8 8\nMPI_Irecv 800 800", "-tagfocus=rank=1", "-show=MPI")
	expectTop(t, path, "calls", "MPI_Allreduce 1 1\nMPI_Put 1 1\nMPI_Send 2 2", "-tagfocus=rank=0", "-show=MPI")
	expectTags(t, path, "rank\n0 1020\n1 980")
	if want := "rank 1 did not finish"; !strings.Contains(fmt.Sprint(warnings), want) || !strings.Contains(et.Pprof(t, path, "-comments"), want) {
		t.Errorf("the warnings %q or the comments lack %q", warnings, want)
	}
}

func TestNamesCannotTurnTextRound(t *testing.T) {
	run := et.Run()
	run.Regions[et.Odd].Name = "é\u202e\u2066\u2028x"
	path, _ := et.Write(t, Target, et.All(run))
	expectTop(t, path, "calls", `é\u202e\u2066\u2028x 1 1`, "-show=2066")
}

func TestUnrecordedPayloadIsWarnedOf(t *testing.T) {
	for _, unrecorded := range []bool{false, true} {
		run := et.Run()
		run.Regions[et.Odd].Unrecorded[trace.Sent] = unrecorded
		if _, warnings := et.Write(t, Target, et.All(run)); strings.Contains(fmt.Sprint(warnings), "leave out the payload") != unrecorded {
			t.Errorf("unrecorded is %t, and the warnings are %q", unrecorded, warnings)
		}
	}
}

func TestRanksAndRange(t *testing.T) {
	path, _ := et.Write(t, Target, et.Part(et.Run(), "0", 220, 450))
	expectTop(t, path, "time", "MPI_Send 30 30\nlibsolver.so+0x1a 0 30\nmain 50 230\nsolve 150 180\nstep 0 30")
}

func TestProfileOnly(t *testing.T) {
	run := tt.New(tt.Process(1000, tt.Spent(tt.Send, 100), tt.Spent(tt.Send, 50)), tt.Process(500, tt.Spent(tt.Recv, 300)))
	run.Processes[0].Transfers = []trace.Transfers{{Region: tt.Send, Size: 4, Count: 1, Bytes: 8}, {Region: tt.Send, Size: 5, Count: 1, Bytes: 16}}
	run.Processes[1].Threads = append(run.Processes[1].Threads, trace.Thread{Calls: []trace.Calls{tt.Spent(tt.Recv, 400)}})
	run.Processes[1].Concurrent = true
	path, _ := et.Write(t, Target, et.All(run))
	expectTop(t, path, "time", "MPI_Recv 700 700\nMPI_Send 150 150\n[outside MPI and regions] 950 950\nstep 0 850")
	expectTop(t, path, "bytes_sent", "MPI_Send 24 24\nstep 0 24")
}

func parse(t *testing.T, path string) *profile.Profile {
	t.Helper()
	data, _ := os.ReadFile(path)
	p, err := profile.ParseData(data)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestUnknownTimesAndSizes(t *testing.T) {
	path, warnings := et.Write(t, Target, et.All(et.Unknowing()))
	expectTop(t, path, "calls", "MPI_Recv 1 1\nMPI_Send 1 1")
	if p := parse(t, path); len(p.SampleType) != 3 || p.DefaultSampleType != "calls" || !strings.Contains(fmt.Sprint(warnings), "sizes of some") {
		t.Errorf("got the types %v and the warnings %q", p.SampleType, warnings)
	}
}

// nested enters a region in each nanosecond, each inside the last, and then leaves one in each.
func nested(regions []trace.RegionID, names ...string) *tt.Run {
	run := tt.New(tt.Process(0))
	run.EventsOnly, run.Regions = true, nil
	for _, name := range names {
		run.Regions = append(run.Regions, trace.Region{Name: name})
	}
	for i, region := range regions {
		run.Add(0, 0, et.Enter(region, trace.Time(i)))
	}
	for i := range regions {
		run.Add(0, 0, et.Leave(regions[len(regions)-1-i], trace.Time(len(regions)+i)))
	}
	return run
}

func TestDeepRecursionIsFolded(t *testing.T) {
	var regions []trace.RegionID
	for i := range trace.RegionID(90000) {
		regions = append(regions, i%3)
	}
	path, warnings := et.Write(t, Target, et.All(nested(append(regions, 3, 0, 4), "a", "b", "c", "inner", "leaf")))
	// Each entry has 2 ns of its own, and the innermost 1.
	expectTop(t, path, "time", "a 60002 180005\nb 60000 180003\nc 60000 180001\ninner 2 5\nleaf 1 1")
	if samples := len(parse(t, path).Sample); samples > 2*foldDepth || len(warnings) > 0 {
		t.Errorf("got %d samples and the warnings %q", samples, warnings)
	}
}

func TestDeepNestingIsCut(t *testing.T) {
	var regions []trace.RegionID
	var names []string
	for i := range trace.RegionID(2 * maxDepth) {
		regions, names = append(regions, i), append(names, fmt.Sprint("f", i))
	}
	path, warnings := et.Write(t, Target, et.All(nested(regions, names...)))
	top := et.Top(t, path, "time")
	if top["f0"] != (et.Node{Flat: 2, Cum: 4*maxDepth - 1}) || top["f1000"].Flat != 2 || !strings.Contains(fmt.Sprint(warnings), "512 deep") {
		t.Errorf("got %v, %v and the warnings %q", top["f0"], top["f1000"], warnings)
	}
}

func TestManyRanksAreGrouped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	warnings, err := writeAtMost(context.Background(), path, et.All(et.Ring(10000)), 9)
	if err != nil || !strings.Contains(fmt.Sprint(warnings), "groups of 4096") {
		t.Fatalf("got %v and the warnings %q", err, warnings)
	}
	expectTags(t, path, "ranks\n0-4095 409600\n4096-8191 409600\n8192-9999 180800")
}

func TestSameBytes(t *testing.T) {
	run := et.Ring(500)
	for rank := range trace.Rank(run.Ranks) {
		run.Regions = append(run.Regions, trace.Region{Name: fmt.Sprint("own", rank)})
		own, shared := trace.RegionID(len(run.Regions)-1), trace.RegionID(rank%5)
		run.Add(rank, 0, et.Enter(own, 40), et.Enter(shared, 45), et.Leave(shared, 50), et.Leave(own, 60))
	}
	first, _ := et.Write(t, Target, et.All(run))
	second, _ := et.Write(t, Target, et.All(run))
	a, _ := os.ReadFile(first)
	if b, _ := os.ReadFile(second); !bytes.Equal(a, b) {
		t.Error("two exports differ")
	}
}
