package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	et "github.com/rankscope/rankscope/internal/export/exporttest"
	"github.com/rankscope/rankscope/internal/format/native/nativetest"
	"github.com/rankscope/rankscope/internal/mpitest"
)

// starter runs a command line of rankscope on several tasks, in a folder.
type starter func(t *testing.T, dir string, args ...string) mpitest.Result

// startTask does what a launcher does for one task.
func startTask(t *testing.T, dir, job string, task, count int, args ...string) *mpitest.Process {
	command := rankscope(args...)
	command.Dir = dir
	command.Env = append(command.Env, "SLURM_JOB_ID="+job, "SLURM_STEP_ID=0", fmt.Sprint("SLURM_PROCID=", task), fmt.Sprint("SLURM_STEP_NUM_TASKS=", count))
	return command.Start(t)
}

func startTasks(t *testing.T, dir, job string, count int, args ...string) (tasks []*mpitest.Process) {
	for task := range count {
		tasks = append(tasks, startTask(t, dir, job, task, count, args...))
	}
	return tasks
}

// gather joins the tasks' output, and expects them all to end alike.
func gather(t *testing.T, tasks ...*mpitest.Process) mpitest.Result {
	t.Helper()
	all := tasks[0].Wait(t)
	for _, task := range tasks[1:] {
		result := task.Wait(t)
		if all.Stdout, all.Stderr = all.Stdout+result.Stdout, all.Stderr+result.Stderr; result.ExitCode != all.ExitCode {
			t.Errorf("the tasks ended differently:\n%v\n%v", all, result)
		}
	}
	return all
}

// likeSlurm leaves the other tasks running when one dies, and gives every launch the same identity, as a requeue does.
func likeSlurm(count int) starter {
	return func(t *testing.T, dir string, args ...string) mpitest.Result {
		return gather(t, startTasks(t, dir, "7", count, args...)...)
	}
}

func launchedBy(m mpitest.MPI, count int) starter {
	return func(t *testing.T, dir string, args ...string) mpitest.Result {
		return inJob(m, dir, m.Launcher(count, append([]string{binary}, args...)...)...).Run(t)
	}
}

func alone(t *testing.T, dir string, args ...string) mpitest.Result {
	command := rankscope(args...)
	command.Dir = dir
	return command.Run(t)
}

func haloRun(t *testing.T, h nativetest.Halo) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "halo")
	if err := h.Write(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func filesIn(t *testing.T, dir string, describe func(fs.FileInfo) any) (names []string) {
	t.Helper()
	if err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			names = append(names, fmt.Sprint(strings.TrimPrefix(path, dir), describe(info)))
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return names
}

func expectOnly(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

var reuseNote = regexp.MustCompile(`rankscope: reusing .*\n`)

func expectSameResult(t *testing.T, got, want mpitest.Result) {
	t.Helper()
	if got.ExitCode != want.ExitCode || got.Stdout != want.Stdout || reuseNote.ReplaceAllString(got.Stderr, "") != want.Stderr {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func expectSameReport(t *testing.T, start starter, run string, flags ...string) {
	t.Helper()
	dir, args := t.TempDir(), append([]string{"report", run}, flags...)
	expectSameResult(t, start(t, dir, append(args, "--parallel")...), alone(t, dir, args...).MustSucceed(t))
	expectOnly(t, dir)
}

// expectSameTables compares the rows of each file, which are in no particular order.
func expectSameTables(t *testing.T, got, want string) {
	t.Helper()
	mode := func(info fs.FileInfo) any { return info.Mode() }
	if a, b := filesIn(t, got, mode), filesIn(t, want, mode); !slices.Equal(a, b) {
		t.Fatalf("got the files %q\nwant %q", a, b)
	}
	var query strings.Builder
	tables, _ := os.ReadDir(want)
	for _, table := range tables {
		rows := func(dir string) string {
			return fmt.Sprintf("(SELECT * REPLACE (parse_filename(filename) AS filename) FROM read_parquet('%s/%s/*', filename = true))", dir, table.Name())
		}
		fmt.Fprintf(&query, "(%s EXCEPT ALL %s) UNION ALL (%[2]s EXCEPT ALL %[1]s) LIMIT 3;", rows(got), rows(want))
	}
	t.Run("rows", func(t *testing.T) { // only this is skipped without DuckDB
		if differing := et.DuckDB(t, got, query.String()); len(differing) > 0 {
			t.Errorf("only one export has these rows:\n%s", strings.Join(differing, "\n"))
		}
	})
}

func expectSameExport(t *testing.T, start starter, run string, flags ...string) {
	t.Helper()
	dir, args := t.TempDir(), append([]string{"export", run, "--to", "parquet"}, flags...)
	expectSameResult(t, start(t, dir, append(args, "--parallel", "-o", "many")...), alone(t, dir, append(args, "-o", "one")...).MustSucceed(t))
	expectOnly(t, dir, "many", "one")
	expectSameTables(t, filepath.Join(dir, "many"), filepath.Join(dir, "one"))
}

func TestParallelUnderEachLauncher(t *testing.T) {
	run := haloRun(t, nativetest.Halo{Ranks: 21, Steps: 20, Traced: true})
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		expectSameReport(t, launchedBy(m, 3), run)
		expectSameExport(t, launchedBy(m, 3), run)
	})
}

func TestParallelEqualsOneProcess(t *testing.T) {
	m := anyMPI(t)
	mixed, _ := record(t, m, m.Launcher(2, m.Compile(t, "testdata/jobs/mixed.c", "-g"), filepath.Join(t.TempDir(), "data")), "--trace")
	damaged := haloRun(t, nativetest.Halo{Ranks: 21, Steps: 20, Traced: true, Hung: true})
	writeFile(t, damaged, "ranks/4.rank", "not a rank's file")
	writeFile(t, damaged, "ranks/9.rank", readFile(t, filepath.Join(damaged, "ranks/9.rank"))[:600])
	if err := os.Remove(filepath.Join(damaged, "ranks/13.rank")); err != nil {
		t.Fatal(err)
	}
	dumpi, _ := filepath.Abs("../format/dumpi/testdata/p2p_coll")
	runs := map[string]string{"more tasks than ranks": mixed, "damaged": damaged, "DUMPI": dumpi, "OTF2": exportTo(t, "otf2", mixed)}
	part := []string{"--ranks", "1,3-17", "--from", "1ms", "--until", "1h"}
	reports := [][]string{{"--format", "json", "--match"}, append([]string{"--by", "tree"}, part...)}
	exports := [][]string{part}
	if mpitest.HasConda() {
		exports = append(exports, nil)
		for _, flags := range []string{"", "--format html", "--format csv", "--by function", "--by rank", "--by site", "--by size", "--by pair", "--by tree"} {
			reports = append(reports, strings.Fields(flags), append(strings.Fields(flags), part...))
		}
	}
	for name, run := range runs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			changed := func(info fs.FileInfo) any { return info.ModTime() }
			alone(t, run, "report", run) // the first reader finishes a run folder
			before := filesIn(t, run, changed)
			for _, flags := range reports {
				expectSameReport(t, likeSlurm(3), run, flags...)
			}
			for _, flags := range exports {
				expectSameExport(t, likeSlurm(3), run, flags...)
			}
			if !slices.Equal(filesIn(t, run, changed), before) {
				t.Error("the input was written to")
			}
		})
	}
	t.Run("several ranks in a part", func(t *testing.T) {
		expectSameReport(t, likeSlurm(3), haloRun(t, nativetest.Halo{Ranks: 601, Steps: 10}), "--format", "json")
	})
	t.Run("timers and samples", func(t *testing.T) {
		needSampling(t)
		run, _ := record(t, m, m.Launcher(2, compileStages(t, m)), "--sample")
		for _, flags := range [][]string{nil, {"--by", "tree"}, {"--by", "code"}, {"--format", "json"}} {
			expectSameReport(t, likeSlurm(2), run, flags...)
		}
	})
}

func TestParallelReportToAFile(t *testing.T) {
	run, dir := haloRun(t, nativetest.Halo{Ranks: 3, Steps: 10}), t.TempDir()
	path := writeFile(t, dir, "out.csv", "an earlier report")
	likeSlurm(2)(t, dir, "report", run, "--parallel", "--format", "csv", "-o", "out.csv").MustSucceed(t)
	if got, want := readFile(t, path), alone(t, dir, "report", run, "--format", "csv").Stdout; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	expectOnly(t, dir, "out.csv")
}

func TestParallelExportIntoTheWorkingDirectory(t *testing.T) {
	run, many, one := haloRun(t, nativetest.Halo{Ranks: 4, Steps: 3, Traced: true}), t.TempDir(), t.TempDir()
	likeSlurm(2)(t, many, "export", run, "--to", "parquet", "--parallel", "-o", ".").MustSucceed(t)
	alone(t, one, "export", run, "--to", "parquet", "-o", ".").MustSucceed(t)
	expectSameTables(t, many, one)
}

func TestParallelWithoutALauncher(t *testing.T) {
	run, dir := haloRun(t, nativetest.Halo{Ranks: 3, Steps: 10}), t.TempDir()
	result := alone(t, dir, "report", run, "--parallel").MustSucceed(t)
	if expectMessage(t, result, "no launcher"); result.Stdout != alone(t, dir, "report", run).Stdout {
		t.Errorf("the report differs: %v", result)
	}
	expectOnly(t, dir)
}

func TestTwoParallelJobsAtOnce(t *testing.T) {
	run, dir := haloRun(t, nativetest.Halo{Ranks: 9, Steps: 10}), t.TempDir()
	args, want := []string{"report", run, "--parallel"}, alone(t, dir, "report", run)
	// The first waits for its second task, while the other comes and goes.
	first := startTask(t, dir, "1", 0, 2, args...)
	awaitParts(t, dir, 5)
	expectSameResult(t, gather(t, startTasks(t, dir, "2", 3, args...)...), want)
	expectSameResult(t, gather(t, first, startTask(t, dir, "1", 1, 2, args...)), want)
	expectOnly(t, dir)
}

func TestParallelOnARunningJob(t *testing.T) {
	m, dir := anyMPI(t), t.TempDir()
	run := filepath.Join(t.TempDir(), "run")
	runCommand(m, run, m.Launcher(2, m.Compile(t, ringSource, "-g"), "hang")).Start(t).AwaitOutput(t, "hanging")
	result := likeSlurm(2)(t, dir, "report", run, "--parallel", "--by", "pair").MustSucceed(t)
	if !strings.Contains(result.Stderr, "task 0 works alone") || !strings.Contains(result.Stdout, "4.00 kB") {
		t.Errorf("want a warning, and the ring's messages: %v", result)
	}
	expectOnly(t, dir)
}

func TestParallelTellsOfBadInputOnce(t *testing.T) {
	run, dir := haloRun(t, nativetest.Halo{Ranks: 3, Steps: 10}), t.TempDir()
	for _, args := range [][]string{{"report", "nowhere"}, {"report", run, "--ranks", "5"}, {"export", run, "--to", "parquet", "-o", "tables"}} {
		expectSameResult(t, likeSlurm(3)(t, dir, append(args, "--parallel")...), alone(t, dir, args...))
		expectOnly(t, dir)
	}
}

func TestParallelOnTwoHosts(t *testing.T) {
	c, run := newCluster(t), haloRun(t, nativetest.Halo{Ranks: 21, Steps: 20, Traced: true})
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		launch := func(program ...string) []string { return c.launcherOn(m, []string{"alpha", "beta"}, 2, program...) }
		start := func(t *testing.T, dir string, args ...string) mpitest.Result {
			return c.run(t, dir, launch(append([]string{binary}, args...)...)...)
		}
		expectSameReport(t, start, run, "--format", "json")
		expectSameExport(t, start, run)
		t.Run("a task killed on the other host", func(t *testing.T) {
			expectKilledTaskNamed(t, run, 2, "beta", start, func(dir string, program ...string) *mpitest.Process {
				return c.command(dir, launch(program...)...).Start(t)
			})
		})
	})
}
