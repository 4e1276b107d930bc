package memaxes

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

func built(method trace.SampleMethod) (*tt.Run, *tt.Samples) {
	run := tt.New(tt.Process(time.Second), tt.Process(time.Second), tt.Process(time.Second))
	return run, run.Sample(method)
}

func read(t *testing.T, parts ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(parts...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// exported reads rows as MemAxes does: it cuts them at every comma, and gives up on one with another number of fields.
func exported(t *testing.T, run *tt.Run) (folder string, rows []string, warnings string) {
	t.Helper()
	folder = filepath.Join(t.TempDir(), "out")
	said, err := Target.To(t.Context(), folder, false, export.Source{Run: run.Open(), Within: trace.Whole})
	if err != nil {
		t.Fatal(err)
	}
	rows = strings.Split(strings.TrimSuffix(read(t, folder, SamplesFile), "\n"), "\n")
	columns := strings.Split(rows[0], ",")
	for name := range strings.FieldsSeq("source line instruction bytes ip variable buffer_size dims xidx yidx zidx pid tid time addr cpu latency level") {
		if !slices.Contains(columns, name) {
			t.Errorf("MemAxes needs the column %s", name)
		}
	}
	for _, row := range rows {
		if strings.Count(row, ",") != len(columns)-1 {
			t.Errorf("MemAxes would stop at %q", row)
		}
	}
	return folder, rows[1:], strings.Join(said, "\n")
}

func TestEverySampleOfEveryRankHasARow(t *testing.T) {
	run, s := built(trace.PEBS)
	run.ClockOrigin, s.Sampled[1].Machine = 7e9, twoSockets(2)
	load, missed := tt.Measure(tt.Inner, tt.Matrix, trace.RemoteRAM, 400), tt.Measure(tt.Setup, tt.Field, trace.L1, 0)
	load.IP, load.Offset, load.TID, load.CPU, load.Access.TLB, load.Access.Snoop = 0x1040, 8*(5*200+7), 77, 9, trace.TLBWalked, trace.SnoopModified
	missed.Offset, missed.Access.Missed, missed.Access.Operation = 8*(3+4*10), true, trace.Store
	for rank := range trace.Rank(3) {
		s.Add(rank, 10, load)
		s.Add(rank, 1, missed)
		s.Add(rank, 1, tt.Measure(tt.Stripped, tt.Stack, 0, 9))
		s.Add(rank, 5, tt.Tick(tt.Inner, trace.NoVariable, 0))
	}
	_, rows, _ := exported(t, run)
	if len(rows) != 36 {
		t.Fatalf("%d rows", len(rows))
	}
	for i, want := range map[int]string{
		12: "app.c,12,mulsd,8,4096,4160,b,8,2,7,5,0,1001,77,7000500000,65536,9,400,Remote RAM 1 Hop,Hit,Load,Snoop Hit Modified,TLB Hardware Walker,2,1,1",
		22: "setup.f90,5,??,0,0,0,grid::u,8,2,3,5,0,1001,0,7010500000,65536,0,0,Not Available,Miss,Store,Not Available,Not Available,0,1,1",
		35: "??,0,??,0,0,0,stack,0,1,0,0,0,1002,0,7011500000,65536,0,9,Not Available,Not Available,Load,Not Available,Not Available,0,2,1",
	} {
		if rows[i] != want {
			t.Errorf("row %d is\n%s, want\n%s", i, rows[i], want)
		}
	}
}

func TestSourcesLieFlatUnderNamesThatMemAxesCanRead(t *testing.T) {
	run, s := built(trace.Timer)
	run.Sampling.Variables[tt.Matrix].Name = "=map<int, \"x\">\n"
	for i, name := range []string{"a/u,til.c", "b/u,til.c", "id_rsa"} {
		file := filepath.Join(t.TempDir(), name)
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(file, []byte(name), 0o666); err != nil {
			t.Fatal(err)
		}
		run.Sampling.Instructions[i].Frame.File = file
		s.Add(0, 3-i, tt.Tick(trace.InstructionID(i), tt.Matrix, 0))
	}
	folder, rows, warnings := exported(t, run)
	if copied, _ := os.ReadDir(filepath.Join(folder, "src")); len(copied) != 2 || read(t, folder, "src/u;til.c") != "a/u,til.c" || read(t, folder, "src/u;til.2.c") != "b/u,til.c" {
		t.Errorf("src/ has %v", copied)
	}
	if want := "u;til.2.c,10,??,0,0,0,_=map<int; _x_>_,8,2,0,0,0,1000,0,3500000,65536,0,0,Not Available,"; !strings.HasPrefix(rows[3], want) {
		t.Errorf("%s, want %s", rows[3], want)
	}
	for _, want := range []string{"lacks 1 source file", "measures no latency", "only a stand-in"} {
		if !strings.Contains(warnings, want) {
			t.Errorf("no %q in %s", want, warnings)
		}
	}

	again := func() error {
		_, err := Target.To(t.Context(), folder, true, export.Source{Run: run.Open(), Within: trace.Whole})
		return err
	}
	if err := again(); err != nil {
		t.Error(err)
	}
	if err := os.WriteFile(filepath.Join(folder, SamplesFile), []byte(strings.Replace(header, ",rank,weight", "", 1)), 0o666); err != nil || again() == nil {
		t.Errorf("a folder of Mitos was replaced: %v", err)
	}
}

// twoSockets has 8 cores in each, with two threads that are numbered 32 apart, and one L3.
func twoSockets(nodesInEach int) *trace.Machine {
	m := &trace.Machine{Model: `Xeon <&">`, Nodes: make([]trace.Node, 2*nodesInEach), Caches: []trace.Cache{{Level: 3, Bytes: 8 << 20}, {Level: 3, Bytes: 8 << 20}}}
	for core := range 16 {
		cpus, n := []int{core, core + 32}, core*nodesInEach/8
		m.CPUs = append(m.CPUs, trace.CPU{Number: core, Core: core % 8, Package: core / 8}, trace.CPU{Number: core + 32, Core: core % 8, Package: core / 8})
		m.Caches = append(m.Caches, trace.Cache{Level: 1, Bytes: 32 << 10, LineSize: 64, CPUs: cpus}, trace.Cache{Level: 2, Bytes: 1 << 20, LineSize: 64, CPUs: cpus})
		m.Caches[core/8].CPUs, m.Nodes[n] = append(m.Caches[core/8].CPUs, cpus...), trace.Node{Number: n, Bytes: 1 << 30, CPUs: append(m.Nodes[n].CPUs, cpus...)}
	}
	return m
}

func TestHwlocReadsTheHardware(t *testing.T) {
	if _, err := exec.LookPath("lstopo-no-graphics"); err != nil {
		t.Skip("skipped: hwloc is not installed")
	}
	for want, machine := range map[string]*trace.Machine{
		"Package:2 [NUMANode(memory=1073741824)] L3Cache:1(size=8388608) L2Cache:8(size=1048576) L1dCache:1(size=32768) Core:1 PU:2(indexes=0,32,1,33,":         twoSockets(1),
		"Package:2 L3Cache:1(size=8388608) Group:2 [NUMANode(memory=1073741824)] L2Cache:4(size=1048576) L1dCache:1(size=32768) Core:1 PU:2(indexes=0,32,1,33,": twoSockets(2),
		"Package:1 [NUMANode] L3Cache:1 L2Cache:2 L1dCache:1 Core:1 PU:1(indexes=0,5)":                                                                          nil,
	} {
		run, s := built(trace.IBS)
		sample := tt.Measure(tt.Inner, tt.Matrix, trace.L3, 40)
		s.Add(0, 1, sample)
		sample.CPU, s.Sampled[0].Machine = 5, machine
		s.Add(0, 1, sample)
		folder, _, _ := exported(t, run)
		lstopo := exec.Command("lstopo-no-graphics", "--input", filepath.Join(folder, hardwareFile), "--of", "synthetic", "-")
		lstopo.Env = append(os.Environ(), "HWLOC_DEBUG_CHECK=1")
		if out, err := lstopo.CombinedOutput(); err != nil || !strings.HasPrefix(string(out), want) {
			t.Errorf("hwloc reads %s (%v), want %s", out, err, want)
		}
	}
}
