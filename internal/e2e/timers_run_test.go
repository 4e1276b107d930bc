package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	et "github.com/rankscope/rankscope/internal/export/exporttest"
	"github.com/rankscope/rankscope/internal/mpitest"
)

type treeNode struct {
	Name    string
	Parent  *int
	Calls   int64
	Time    int64 `json:"time_ns"`
	Self    int64 `json:"self_time_ns"`
	Min     int64 `json:"min_time_ns"`
	Mean    int64 `json:"mean_time_ns"`
	Max     int64 `json:"max_time_ns"`
	MaxRank int   `json:"max_rank"`
}

// callTree has the nodes of a report by their paths, such as "total/step".
type callTree map[string]treeNode

func readTree(t *testing.T, run string, flags ...string) callTree {
	t.Helper()
	var document struct{ Tree []treeNode }
	result := rankscope(append([]string{"report", run, "--by", "tree", "--format", "json"}, flags...)...).Run(t).MustSucceed(t)
	mustWork(t, json.Unmarshal([]byte(result.Stdout), &document))
	tree, paths := callTree{}, make([]string, len(document.Tree))
	for i, node := range document.Tree {
		if paths[i] = node.Name; node.Parent != nil {
			paths[i] = paths[*node.Parent] + "/" + node.Name
		}
		tree[paths[i]] = node
	}
	return tree
}

func (tree callTree) sketch() (lines []string) {
	for path, node := range tree {
		lines = append(lines, fmt.Sprint(path, " ", node.Calls))
	}
	return slices.Sorted(slices.Values(lines))
}

// expectSameTrees demands that the events give the tree that the counters give.
func expectSameTrees(t *testing.T, run string) callTree {
	t.Helper()
	counted, traced := readTree(t, run), readTree(t, run, "--from", "0")
	expectLines(t, traced.sketch(), counted.sketch()...)
	for path, node := range counted {
		if distance(node.Time, traced[path].Time) > unitNs*(node.Calls+1) {
			t.Errorf("%s took %d ns by the counters, and %d by the events", path, node.Time, traced[path].Time)
		}
	}
	return counted
}

func expectSteps(t *testing.T, tree callTree) {
	t.Helper()
	expectLines(t, tree.sketch(), "total 2", "total/MPI_Allreduce 2", "total/MPI_Barrier 2", "total/MPI_Finalize 2", "total/MPI_Init 2",
		"total/after 2", "total/before 2", "total/step 8", "total/step/exchange 8", "total/step/exchange/MPI_Allreduce 8", "total/step/physics 8")
	step, physics, exchange := tree["total/step"], tree["total/step/physics"], tree["total/step/exchange"]
	if physics.Max < 400e6 || physics.MaxRank != 1 || physics.Min < 4e6 || distance(physics.Mean, (physics.Min+physics.Max)/2) > 1 ||
		physics.Self != physics.Time || step.Self != step.Time-physics.Time-exchange.Time ||
		tree["total/before"].Min < 10e6 || tree["total/after"].Min < 10e6 {
		t.Errorf("the sleeps do not show in %+v", tree)
	}
}

func TestTimersAreRegionsEverywhere(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		program := buildParallel(t, m)
		t.Run("profile", func(t *testing.T) {
			run, _ := record(t, m, slices.Concat([]string{"env", "-C", t.TempDir()}, m.Launcher(2, program, "steps")))
			expectSteps(t, readTree(t, run))
			expectProfileAgrees(t, exportTo(t, "pprof", run), readNullableReport(t, run))
		})
		t.Run("under the launcher", func(t *testing.T) {
			s := play(t, m, m.Launcher(2, binary, "run", "-o", "run", program, "steps")).done(t)
			expectSteps(t, readTree(t, filepath.Join(s.dir, "run")))
		})
		t.Run("trace", func(t *testing.T) {
			run := play(t, m, m.Launcher(2, program, "steps"), "--trace").done(t).run
			expectSteps(t, expectSameTrees(t, run))
			d := readWaits(t, run)
			if len(d.Causes) == 0 || d.Causes[0].Name != "physics" || d.Causes[0].Rank != 1 ||
				d.Causes[0].Line != markedLine(t, timersSource("parallel.c"), "exchange") {
				t.Errorf("the first cause is not rank 1's physics: %+v", d)
			}
			expectExportsAgree(t, run)
			expectViewerShows(t, run, "physics", 8)
		})
		t.Run("killed", func(t *testing.T) {
			run := play(t, m, m.Launcher(1, program, "killed"), "--trace").run
			tree := expectSameTrees(t, run)
			expectLines(t, tree.sketch(), "MPI_Barrier 1", "MPI_Init 1", "first 1", "first/outer 1", "outer 0", "outer/last 1", "outer/middle 1",
				"outer/middle/inner 50000", "outer/middle/inner/MPI_Iprobe 50000", "outer/middle/inner/MPI_Send 25000")
			if tree["outer"].Self < 30e6 || readReport(t, run).Complete {
				t.Errorf("the open timer lacks its sleep, or the run passes for complete: %+v", tree["outer"])
			}
			expectRangeHasItsTimers(t, run)
		})
	})
}

func expectExportsAgree(t *testing.T, run string) {
	t.Helper()
	whole := readNullableReport(t, run, "--match", "--from", "0")
	checkOTF2Export(t, run)
	expectProfileAgrees(t, exportTo(t, "pprof", run), whole)
	expectTimelineAgrees(t, et.ReadTimeline(t, exportTo(t, "perfetto", run)), whole)
	t.Run("parquet", func(t *testing.T) { expectTablesAgree(t, exportTo(t, "parquet", run), whole) })
}

// expectRangeHasItsTimers reads from many blocks after those in which "outer" and "middle" were started.
func expectRangeHasItsTimers(t *testing.T, run string) {
	t.Helper()
	var starts []string
	for _, line := range dumpLines(t, run) {
		if line.kind == "enter" && line.fields["region"] == "inner" {
			starts = append(starts, fmt.Sprintf("%dns", line.time))
		}
	}
	expectLines(t, readTree(t, run, "--from", starts[49000]).sketch(), "outer 0", "outer/last 1", "outer/middle 0",
		"outer/middle/inner 1000", "outer/middle/inner/MPI_Iprobe 1000", "outer/middle/inner/MPI_Send 500")
}

func TestInstrumentedFunctions(t *testing.T) {
	const long = "physics::a_function_with_a_name_that_is_far_longer_than_any_table_of_timers_has_room_for"
	program := buildAlone(t, "g++", append([]string{"-finstrument-functions", timersSource("functions.cc")},
		sdkFlags(sharedSDK(t), "-lgptl", "-lrankscope")...)...)
	aloneAndRecorded(t, func(t *testing.T, flags ...string) {
		s := play(t, mpitest.MPI{}, []string{program}, flags...)
		s.MustSucceed(t)
		file := readTiming(t, s.dir, "timing.000000")
		rows := file.threads[0].sketch()
		cut := strings.TrimSuffix(strings.TrimSpace(rows[2]), " 1")
		expectLines(t, rows, "solve 1", "*   _ZN7physicsL4tinyEv 100001", "  "+cut+" 1", "  lands 1", "    jumps 1", "  throws 1", "    guarded 1")
		if !regexp.MustCompile(regexp.QuoteMeta("\n"+cut+" = ") + `_ZN7physics\d+` + long[len("physics::"):]).MatchString(file.text) {
			t.Errorf("%s is not translated:\n%s", cut, file.text)
		}
		file.expect(t, "WARNING: functions that were left by longjmp")
		if s.run == "" {
			return
		}
		if !strings.Contains(s.Stderr, "longjmp") {
			t.Error(s.Result)
		}
		expectLines(t, readTree(t, s.run).sketch(), "main 1", "main/solve 1", "main/solve/lands 1", "main/solve/lands/jumps 1",
			"main/solve/"+long+" 1", "main/solve/"+long+"/physics::tiny 1", "main/solve/physics::tiny 100000",
			"main/solve/throws 1", "main/solve/throws/guarded 1")
		expectThrottled(t, s, "physics::tiny", 100001)
		expectProfileAgrees(t, exportTo(t, "pprof", s.run), readNullableReport(t, s.run))
		checkOTF2Export(t, s.run)
	})
}

func TestAPluginDoesNotInheritTheNamesOfAnUnloadedOne(t *testing.T) {
	build := func(flags ...string) string {
		return buildAlone(t, "gcc", append([]string{"-finstrument-functions", timersSource("plugins.c")}, sdkFlags(sharedSDK(t), flags...)...)...)
	}
	plugin := func(work string) string { return build("-shared", "-fPIC", "-Wl,--build-id", "-DWORK="+work) }
	s := play(t, mpitest.MPI{}, []string{build("-lrankscope", "-ldl"), plugin("first"), plugin("other")}, "--trace").done(t)
	expectLines(t, expectSameTrees(t, s.run).sketch(), "main 1", "main/entry 3", "main/entry/first 1", "main/entry/other 2")
}

func TestInstrumentedSignalHandlersDoNotAllocate(t *testing.T) {
	program := buildAlone(t, "gcc", append([]string{"-finstrument-functions", timersSource("signals.c")}, sdkFlags(sharedSDK(t), "-lrankscope")...)...)
	s := play(t, mpitest.MPI{}, []string{program}, "--trace").done(t)
	expectLines(t, expectSameTrees(t, s.run).sketch(), "main 1", "main/interrupted 3", "main/interrupted/after 3")
}

func expectThrottled(t *testing.T, s scenario, name string, calls int64) {
	t.Helper()
	var document struct {
		Trace struct {
			Throttled []struct {
				Name  string
				Calls int64 `json:"untraced_calls"`
			}
		}
	}
	mustWork(t, json.Unmarshal([]byte(rankscope("report", s.run, "--format", "json").Run(t).MustSucceed(t).Stdout), &document))
	throttled, traced := document.Trace.Throttled, functionIn(readReport(t, s.run, "--from", "0"), name).Calls
	if len(throttled) != 1 || throttled[0].Name != name || throttled[0].Calls+traced != calls || traced < 10000 {
		t.Errorf("%d calls were traced, and these not: %+v", traced, throttled)
	}
	if !strings.Contains(s.Stderr, "throttled") {
		t.Error(s.Result)
	}
}

func TestMoreCallPathsThanAFileHolds(t *testing.T) {
	run := play(t, mpitest.MPI{}, []string{buildSerial(t), "many"}, "--trace").done(t).run
	r, exported := readFullReport(t, run), et.Top(t, exportTo(t, "pprof", run), "calls")
	for i := range 250 {
		if calls := exported[fmt.Sprint("inner ", i)].Flat; calls != 250 {
			t.Errorf("pprof has %d calls of inner %d", calls, i)
		}
		expectTotals(t, r, fmt.Sprint("outer ", i), 250, 0)
		expectTotals(t, r, fmt.Sprint("inner ", i), 250, 0)
	}
	if !strings.Contains(fmt.Sprint(r.Warnings), "too many paths") {
		t.Errorf("the warnings are %q", r.Warnings)
	}
}

func expectViewerShows(t *testing.T, run, name string, calls int64) {
	t.Helper()
	view := rankscope("view", run, "--no-open")
	view.Env = append(view.Env, "XDG_CONFIG_HOME="+t.TempDir())
	server := view.Start(t)
	defer server.Kill()
	page := strings.TrimSpace(server.AwaitOutput(t, "\n"))
	var found struct{ Total int64 }
	eventually(t, "the viewer has its index", func() bool {
		answer, err := http.Get(strings.Replace(page, "/?", "/api/find?at=0&direction=next&name="+name+"&", 1))
		mustWork(t, err)
		defer answer.Body.Close()
		return answer.StatusCode == http.StatusOK && json.NewDecoder(answer.Body).Decode(&found) == nil
	})
	if found.Total != calls {
		t.Errorf("the viewer finds %s %d times, want %d", name, found.Total, calls)
	}
}
