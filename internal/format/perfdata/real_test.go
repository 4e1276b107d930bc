package perfdata

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

func unzipped(t *testing.T, name string) []byte {
	file, err := os.Open(tracetest.Shared(t, "perf", "pebs", name))
	must(t, err)
	defer file.Close()
	reader, err := gzip.NewReader(file)
	must(t, err)
	data, err := io.ReadAll(reader)
	must(t, err)
	return data
}

func TestRealPEBSFile(t *testing.T) {
	got := mustRead(t, unzipped(t, "skylake-loadlat.perf.data.gz"))
	var want, lines []string
	for line := range strings.Lines(string(unzipped(t, "skylake-loadlat.script.txt.gz"))) {
		f := strings.Fields(line)
		want = append(want, strings.Join(slices.Concat(f[:4], f[len(f)-2:]), " "))
	}
	weights := map[trace.Level]uint32{}
	for _, s := range got.samples {
		lines = append(lines, fmt.Sprintf("%d/%d [%03d] %s: %x %d %x", s.PID, s.TID, s.CPU, got.clock(s), s.Address, s.Latency, s.IP))
		weights[s.Access.Level] += s.Latency
		if (s.Function == "[kernel]") != (s.IP >= 1<<63) || (s.variable == "kernel memory") != (s.Address >= 1<<63) || s.Method != trace.PEBS {
			t.Errorf("%+v", s)
		}
	}
	sameLines(t, lines, want)
	// These are the shares of `perf mem report`.
	for level, share := range map[trace.Level]string{trace.FillBuffer: "42.26", trace.L3: "29.39", trace.L1: "23.88", trace.L2: "4.46"} {
		if got := fmt.Sprintf("%.2f", float64(weights[level])/17.25); got != share {
			t.Errorf("level %d has %s%%, want %s%%", level, got, share)
		}
	}
	m := got.samples[0].Machine
	if len(m.CPUs) != 112 || m.CPUs[28].Package != 1 || m.CPUs[56].Core != m.CPUs[0].Core || len(m.Nodes) != 2 || !strings.Contains(m.Model, "8173M") {
		t.Errorf("%+v", m)
	}
	got.wantWarning(t, "/usr/local/bin/machdocd is gone")
}

func sameLines(t *testing.T, got, want []string) {
	t.Helper()
	slices.Sort(got)
	slices.Sort(want)
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("got  %s\nwant %s", got[i], want[i])
		}
	}
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("%d samples, want %d", len(got), len(want))
	}
}

// recording is a folder with the program, and what the real perf made of it.
type recording struct {
	*testing.T
	dir string
}

func (r recording) path(name string) string { return filepath.Join(r.dir, name) }

func (r recording) build(flags ...string) {
	output, err := exec.Command("gcc", append([]string{"-g", "-O2", "-fno-tree-vectorize", "testdata/columns.c", "-o", r.path("columns")}, flags...)...).CombinedOutput()
	if err != nil {
		r.Fatalf("%v\n%s", err, output)
	}
}

func (r recording) perf(args ...string) []byte {
	r.Helper()
	command := exec.CommandContext(r.Context(), "timeout", append([]string{"60", "perf"}, args...)...)
	var stderr bytes.Buffer
	command.Dir, command.Stderr, command.Env = r.dir, &stderr, append(os.Environ(), "HOME="+r.dir, "DEBUGINFOD_URLS=")
	output, err := command.Output()
	if err != nil && regexp.MustCompile(`perf_event_paranoid|No permission|not permitted|perf not found`).Match(stderr.Bytes()) {
		r.Skip("skipped: perf may not sample here: ", &stderr)
	} else if err != nil {
		r.Fatalf("perf %q: %v\n%s", args, err, &stderr)
	}
	return output
}

func record(t *testing.T, compilerFlag, flags string) recording {
	if _, err := exec.LookPath("perf"); err != nil {
		t.Skip("skipped: perf is not installed")
	}
	t.Parallel()
	r := recording{t, t.TempDir()}
	r.build(compilerFlag)
	output := r.perf(strings.Fields("record -N --no-bpf-event -e cpu-clock:u -o perf.data " + flags + " ./columns 60")...)
	if len(output) > 0 {
		must(t, os.WriteFile(r.path("perf.data"), output, 0o600))
	}
	return r
}

func (r recording) read() *result {
	run, err := Open(r.path("perf.data"))
	must(r, err)
	return collect(r, run)
}

func TestSamplesAreThoseOfPerfScript(t *testing.T) {
	for name, c := range map[string]struct{ compilerFlag, flags string }{
		"plain":                {"-pie", ""},
		"not PIE, with stacks": {"-no-pie", "--call-graph dwarf,1024 --buildid-mmap"},
		"compressed":           {"-pie", "-z -m 8 -g"},
		"pipe":                 {"-pie", "-o -"},
		"two clocks":           {"-pie", "-e task-clock:u"},
	} {
		t.Run(name, func(t *testing.T) {
			r := record(t, c.compilerFlag, c.flags)
			got := r.read()
			var want, lines []string
			for line := range strings.Lines(string(r.perf("script", "--ns", "-G", "-F", "pid,tid,time,period,event,ip,sym,dso"))) {
				if f := strings.Fields(line); strings.HasPrefix(f[3], "cpu-clock") {
					want = append(want, strings.Join(f[:3], " "))
					if f[len(f)-1] == "("+r.path("columns")+")" && f[5] != "[unknown]" && !strings.HasSuffix(f[5], "@plt") {
						want[len(want)-1] += " " + f[5]
					}
				}
			}
			for _, s := range got.samples {
				lines = append(lines, fmt.Sprintf("%d/%d %s: %d", s.PID, s.TID, got.clock(s), s.Weight))
				if s.Module == r.path("columns") && s.Function != "" {
					lines[len(lines)-1] += " " + s.Function
				}
			}
			sameLines(t, lines, want)
			if got.Ranks != 2 || got.samples[0].Cut || !strings.Contains(strings.Join(got.Command, " "), "./columns 60") {
				t.Errorf("%+v", got.Definitions)
			}
		})
	}
}

func TestAddressesFromRegisters(t *testing.T) {
	r := record(t, "-pie", "-d --user-regs")
	got := r.read()
	if !got.Sampling.Memory {
		t.Skip("skipped: this processor is not x86-64")
	}
	source, err := os.ReadFile("testdata/columns.c")
	must(t, err)
	hot := 1 + bytes.Count(source[:bytes.Index(source, []byte("the hot line"))], []byte("\n"))
	var all, right [2]int
	for _, s := range got.samples {
		if all[s.rank]++; s.variable == []string{"parents", "childs"}[s.rank] && s.Line == hot && s.Offset%8 == 0 && s.Method == trace.Timer {
			right[s.rank]++
		}
	}
	if right[0] <= all[0]*8/10 || right[1] <= all[1]*8/10 {
		t.Errorf("%v of %v samples are on the process's own matrix, at line %d", right, all, hot)
	}
}

func TestRebuiltProgramGetsNoNames(t *testing.T) {
	for flags, warning := range map[string]string{"": "its build id is", "--buildid-mmap": "its build id is", "-o -": "rebuilt or replaced"} {
		t.Run(flags, func(t *testing.T) {
			r := record(t, "-pie", "-d --user-regs "+flags)
			// Neither a new date nor a new inode matters where there is a build id.
			if must(t, os.Remove(r.path("columns"))); flags != "-o -" {
				r.build("-pie")
				if !slices.ContainsFunc(r.read().samples, func(s sample) bool { return s.Function == "sum_columns" }) {
					t.Error("the same build has no names")
				}
			}
			time.Sleep(20 * time.Millisecond) // the dates of files are coarse
			r.build("-pie", "-O1")
			got := r.read()
			for _, s := range got.samples {
				if s.Module == r.path("columns") && (s.Function != "" || s.Line != 0 || s.variable != "") {
					t.Fatalf("%+v", s)
				}
			}
			got.wantWarning(t, warning)
		})
	}
}

func TestLossesAreThoseOfPerfReport(t *testing.T) {
	r := record(t, "-pie", "-m 1 -c 20000 --user-regs")
	var want int64
	if exact := regexp.MustCompile(`(?s)cpu-clock.*LOST_SAMPLES events: +(\d+)`).FindSubmatch(r.perf("report", "--stats")); exact != nil {
		want, _ = strconv.ParseInt(string(exact[1]), 10, 64)
	}
	if want == 0 {
		t.Skip("skipped: this perf lost nothing, or does not count it")
	}
	if got := r.read().lost; got != want {
		t.Errorf("%d lost, want %d", got, want)
	}
}

func TestFolderOfThreadsIsRefused(t *testing.T) {
	r := record(t, "-pie", "--threads")
	found := Find(r.path("perf.data"))
	if len(found) != 1 {
		t.Fatal(found)
	}
	if _, err := Open(found[0]); err == nil || !strings.Contains(err.Error(), "--threads") {
		t.Error(err)
	}
}
