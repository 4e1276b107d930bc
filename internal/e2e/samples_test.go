package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/trace"
)

// oftenSampled gives 100 samples for each walk of testdata/memory/walk.h.
var oftenSampled = []string{"--memory", "--frequency", "5000"}

func memorySource(name string) string {
	path, _ := filepath.Abs(filepath.Join("testdata", "memory", name))
	return path
}

func needSampling(t *testing.T) {
	t.Helper()
	recorder, err := perf.NewRecorder()
	if err != nil {
		t.Skip(err)
	}
	recorder.Close()
}

func compileOptimised(t *testing.T, m mpitest.MPI, name string, flags ...string) string {
	t.Helper()
	return m.Compile(t, memorySource(name), append([]string{"-O2", "-g"}, flags...)...)
}

func compileStages(t *testing.T, m mpitest.MPI) string {
	t.Helper()
	return compileOptimised(t, m, "stages.c", sdkFlags(sharedSDK(t), "-lrankscope", "-pthread")...)
}

// namedSample is a sample with its names looked up.
type namedSample struct {
	trace.Sample
	variable     trace.Variable
	place, timer string
}

// readSamples gives those of a rank that were taken outside MPI.
func readSamples(t *testing.T, dir string, rank trace.Rank) (samples []namedSample, how *trace.Sampled) {
	t.Helper()
	d := openTrace(t, dir).Definitions()
	if d.Sampling == nil {
		t.Fatal("the run has no samples")
	} else if len(d.Sampling.Warnings) > 0 {
		t.Error(d.Sampling.Warnings)
	}
	how, err := d.Sampling.Source.Samples(rank, func(batch []trace.Sample) error {
		for _, s := range batch {
			named := namedSample{Sample: s, place: d.Sampling.Instructions[s.Instruction].Frame.Place()}
			if s.Variable != trace.NoVariable {
				named.variable = d.Sampling.Variables[s.Variable]
			}
			if s.Timer != trace.NoTimer {
				named.timer = d.Regions[s.Timer].Name
			}
			if s.Flags&trace.InMPI == 0 {
				samples = append(samples, named)
			}
		}
		return nil
	})
	mustWork(t, err)
	return samples, how
}

func placeOf(t *testing.T, source, mark string) string {
	t.Helper()
	return fmt.Sprintf("%s:%d", source, markedLine(t, memorySource(source), mark))
}

func heapAt(t *testing.T, source, mark string) string {
	t.Helper()
	return "heap at " + placeOf(t, source, mark)
}

func countBy(samples []namedSample, key func(namedSample) string) map[string]int {
	counts := map[string]int{}
	for _, s := range samples {
		counts[key(s)]++
	}
	return counts
}

func variableName(s namedSample) string { return s.variable.Name }

// walked gives the samples of each variable that walk.h's loop has loaded from.
func walked(t *testing.T, samples []namedSample) []namedSample {
	t.Helper()
	place := placeOf(t, "walk.h", "walk")
	return slices.DeleteFunc(slices.Clone(samples), func(s namedSample) bool { return s.place != place || s.Variable == trace.NoVariable })
}

func expectWalked(t *testing.T, dir string, rank trace.Rank, variables ...string) *trace.Sampled {
	t.Helper()
	samples, how := readSamples(t, dir, rank)
	counts := countBy(walked(t, samples), variableName)
	if len(counts) != len(variables) || slices.ContainsFunc(variables, func(name string) bool { return counts[name] < 10 }) {
		t.Errorf("rank %d walked %v, want %q (%+v)", rank, counts, variables, how)
	}
	return how
}

func expectAllStages(t *testing.T, dir string, rank trace.Rank) *trace.Sampled {
	t.Helper()
	return expectWalked(t, dir, rank, "before", "during", "after", heapAt(t, "stages.c", "late"))
}

func TestSamplesNameEveryKindOfMemory(t *testing.T) {
	needSampling(t)
	library := plainC(t, "library.so", "-O2", "-g", "-shared", "-fPIC", memorySource("library.c"))
	want := map[string]string{"global": "grid::global_table", "stack": "stack", "thread's stack": "stack", "registered": "pressure",
		"library": "library_table"}
	for _, mark := range strings.Fields("early first second calloc realloc posix_memalign new small vector mmap alloc_mem win_allocate unregistered") {
		want[mark] = heapAt(t, "kinds.cc", mark)
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		program := compileOptimised(t, m, "kinds.cc", sdkFlags(sharedSDK(t), "-lrankscope", "-pthread", "-ldl")...)
		dir, result := record(t, m, m.Launcher(2, program, library), oftenSampled...)
		if !strings.Contains(result.Stdout, "an address was reused") {
			t.Errorf("the allocator did not reuse the address:\n%v", result)
		}
		if !strings.Contains(result.Stdout, "munmap is in libc.so") {
			t.Errorf("MPI libraries would put their hook in the wrong place:\n%v", result)
		}
		for rank := range trace.Rank(2) {
			samples, how := readSamples(t, dir, rank)
			// Some builds of Open MPI do that as they start.
			notes := slices.DeleteFunc(how.Notes, func(note string) bool { return strings.Contains(note, "allocate and free so often") })
			if how.Cut || how.Lost > 0 || len(notes) > 0 {
				t.Errorf("rank %d: %+v", rank, how)
			}
			counts := countBy(walked(t, samples), func(s namedSample) string { return s.timer + ": " + s.variable.Name })
			for timer, variable := range want {
				if counts[timer+": "+variable] < 10 {
					t.Errorf("rank %d has too few samples of %s in timer %s", rank, variable, timer)
				}
				delete(counts, timer+": "+variable)
			}
			if len(counts) > 0 {
				t.Errorf("rank %d has wrong samples: %v", rank, counts)
			}
		}
	})
}

func TestSamplesInBothForms(t *testing.T) {
	needSampling(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		stages := compileStages(t, m)
		eachForm(t, onThisHost(m, 2), func(t *testing.T, job form, _ bool) {
			dir := t.TempDir()
			result := inJob(m, dir, job(append([]string{"--trace"}, oftenSampled...), stages)...).Run(t).MustSucceed(t)
			expectAllStages(t, filepath.Join(dir, "run"), 0)
			how := expectAllStages(t, filepath.Join(dir, "run"), 1)
			if announced := strings.Count(result.Stderr, "sampled by timer"); (announced == 1) != (how.Method == trace.Timer) {
				t.Errorf("the method is %q:\n%v", how.Method, result)
			}
		})
	})
}

func TestSamplesOnTwoHosts(t *testing.T) {
	needSampling(t)
	c, m := newTracedCluster(t), anyMPI(t)
	stages := compileStages(t, m)
	eachForm(t, func(program ...string) []string { return c.launcher(m, program...) }, func(t *testing.T, job form, _ bool) {
		dir := t.TempDir()
		c.run(t, dir, job(oftenSampled, stages)...).MustSucceed(t)
		duration := trace.Time(readReport(t, filepath.Join(dir, "run")).DurationNs)
		for rank := range trace.Rank(2) {
			expectAllStages(t, filepath.Join(dir, "run"), rank)
			samples, _ := readSamples(t, filepath.Join(dir, "run"), rank)
			if times := walked(t, samples); times[0].Time < 0 || times[len(times)-1].Time > duration {
				t.Errorf("rank %d walked from %d to %d in a run of %d", rank, times[0].Time, times[len(times)-1].Time, duration)
			}
		}
	})
}

func TestSamplesOfOneProgram(t *testing.T) {
	needSampling(t)
	m := anyMPI(t)
	stages := compileStages(t, m)

	t.Run("a region limits them", func(t *testing.T) {
		dir, _ := record(t, m, m.Launcher(1, stages, "region"), oftenSampled...)
		expectWalked(t, dir, 0, "during")
	})
	t.Run("they survive a crash", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "run")
		runCommand(m, dir, m.Launcher(2, stages, "crash"), oftenSampled...).Run(t)
		expectWalked(t, dir, 0, "before", "during")
		expectWalked(t, dir, 1, "before", "during")
	})
	t.Run("a site that allocates too often is given up, and no other", func(t *testing.T) {
		dir, _ := record(t, m, m.Launcher(1, stages, "hurry"), oftenSampled...)
		if how := expectAllStages(t, dir, 0); !strings.Contains(strings.Join(how.Notes, " "), "other heap") {
			t.Errorf("nothing says so: %+v", how)
		}
	})
	t.Run("an array from such a site loses its name when it is freed", func(t *testing.T) {
		dir, _ := record(t, m, m.Launcher(1, stages, "orphan"), oftenSampled...)
		expectWalked(t, dir, 0, "before", "other heap", "during", "after", heapAt(t, "stages.c", "late"))
	})
	t.Run("allocating does not wait for the loader", func(t *testing.T) {
		dir, _ := record(t, m, m.Launcher(1, stages, "loader"), oftenSampled...)
		expectAllStages(t, dir, 0)
	})
	t.Run("their weights add up to the CPU time", func(t *testing.T) {
		dir, _ := record(t, m, m.Launcher(1, stages), "--sample", "--frequency", "5000")
		samples, _ := readSamples(t, dir, 0)
		var spent float64
		for _, s := range samples {
			if s.Variable != trace.NoVariable {
				t.Fatalf("--sample has sought addresses: %+v", s)
			} else if strings.HasPrefix(s.place, "walk.h:") {
				spent += float64(s.Weight) / 1e9
			}
		}
		if spent < 0.04 || spent > 0.16 {
			t.Errorf("four walks of 0.02 s took %g s", spent)
		}
	})
	t.Run("from a scratch folder", func(t *testing.T) {
		dir, _ := record(t, m, m.Launcher(1, stages), append([]string{"--scratch", t.TempDir()}, oftenSampled...)...)
		expectAllStages(t, dir, 0)
	})
	t.Run("names outlast the program", func(t *testing.T) {
		program := writeFile(t, t.TempDir(), "stages", readFile(t, stages))
		mustWork(t, os.Chmod(program, 0o755))
		dir, _ := record(t, m, m.Launcher(1, program), oftenSampled...)
		writeFile(t, filepath.Dir(program), "stages", readFile(t, "/bin/true"))
		expectAllStages(t, dir, 0)
	})
	t.Run("as an ordinary user", func(t *testing.T) {
		if os.Getuid() != 0 {
			t.Skip("all tests are run so")
		}
		home, err := os.MkdirTemp("", "rankscope-user-")
		mustWork(t, err)
		defer os.RemoveAll(home)
		mustWork(t, os.Chmod(filepath.Dir(binary), 0o755))
		const moveIn = `cp -r "$1" "$2" . && chown -R 65534 .`
		mpitest.Command{Args: []string{"sh", "-c", moveIn, "sh", cacheDir, stages}, Dir: home}.Run(t).MustSucceed(t)
		asUser := []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "HOME=" + home, "XDG_CACHE_HOME=" + home + "/cache",
			binary, "run", "-o", "run"}
		inJob(m, home, slices.Concat(asUser, oftenSampled, m.Launcher(2, "./stages"))...).Run(t).MustSucceed(t)
		expectAllStages(t, filepath.Join(home, "run"), 1)
	})
	t.Run("with few descriptors", func(t *testing.T) {
		dir, _ := record(t, m, m.Launcher(1, "prlimit", "--nofile=60", stages), oftenSampled...)
		if _, how := readSamples(t, dir, 0); !strings.Contains(how.Failure, "ulimit -n") { // as with many CPUs
			expectAllStages(t, dir, 0)
		}
	})
	t.Run("with too few addresses for the sampler", func(t *testing.T) {
		dir, result := record(t, m, m.Launcher(1, "prlimit", "--as=500000000", stages), "--memory")
		if _, how := readSamples(t, dir, 0); !strings.Contains(how.Failure, "ulimit -v") {
			t.Errorf("%+v\n%v", how, result)
		}
		expectTotals(t, readFullReport(t, dir), "MPI_Barrier", 1, 0)
	})
	t.Run("where sampling is forbidden", func(t *testing.T) {
		dir, result := record(t, m, append([]string{plainC(t, "forbid", memorySource("forbid.c"))}, m.Launcher(2, stages)...), "--memory")
		if strings.Count(result.Stderr, "profiled, but not sampled") != 1 || !strings.Contains(result.Stderr, "seccomp") {
			t.Error(result)
		}
		if _, how := readSamples(t, dir, 1); !strings.Contains(how.Failure, "seccomp") {
			t.Errorf("the run does not say why: %+v", how)
		}
		expectTotals(t, readFullReport(t, dir), "MPI_Barrier", 2, 0)
	})
}

func TestSamplingFlagsAreChecked(t *testing.T) {
	for _, c := range []struct{ flags, variable, want string }{
		{"--period 100", "", "need --memory"},
		{"--frequency 100", "", "--memory or --sample"},
		{"--memory --frequency 0", "", `--frequency takes a whole number from 1 to 100000, not "0"`},
		{"--memory", "MITOS_LATENCY_THRESHOLD=high", `MITOS_LATENCY_THRESHOLD takes a whole number`},
	} {
		command := rankscope(slices.Concat([]string{"run"}, strings.Fields(c.flags), []string{"true"})...)
		command.Dir, command.Env = t.TempDir(), append(command.Env, strings.Fields(c.variable)...)
		if result := command.Run(t); result.ExitCode != 2 || !strings.Contains(result.Stderr, c.want) {
			t.Errorf("%s %s:\n%v", c.variable, c.flags, result)
		}
	}
}
