package perf

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

const devices = "sys/bus/event_source/devices/"

// tree makes files from lines "path:content".
func tree(root fstest.MapFS, prefix, lines string) fstest.MapFS {
	for line := range strings.Lines(lines) {
		if path, content, ok := strings.Cut(line, ":"); ok {
			root[prefix+strings.TrimSpace(path)] = &fstest.MapFile{Data: []byte(content)}
		}
	}
	return root
}

func shared(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(tracetest.Shared(t, "perf", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func intel(unit, number, loads, stores string) string {
	return strings.ReplaceAll(`
		@/format/event:config:0-7
		@/format/umask:config:8-15
		@/format/ldlat:config1:0-15
		@/caps/max_precise:3
		@/type:`+number+"\n@/events/mem-loads:"+loads+",ldlat=3\n@/events/mem-stores:"+stores+"\n", "@", unit)
}

func goldenCove(unit string) string {
	return intel(unit, "4", "event=0xcd,umask=1", "event=0xcd,umask=2") + unit + "/events/mem-loads-aux:event=3,umask=0x82\n"
}

const zen = "cpu/type:4\nibs_op/type:11\nibs_op/format/cnt_ctl:config:19\n"

// machines has as much of each one's sysfs as sampling reads.
var machines = map[string]string{
	"no-pmu":         "software/type:1",
	"armspe":         "arm_spe_0/type:9",
	"skylake":        intel("cpu", "4", "event=0xcd,umask=1", "event=0xd0,umask=0x82"),
	"sapphirerapids": goldenCove("cpu"),
	"alderlake": goldenCove("cpu_core") + intel("cpu_atom", "10", "event=0xd0,umask=5", "event=0xd0,umask=6") +
		"cpu_core/cpus:0-3\ncpu_atom/cpus:4-11",
	"zen3":        zen,
	"zen4":        zen + "ibs_op/format/l3missonly:config:16",
	"zen4-swfilt": zen + "ibs_op/format/swfilt:config2:0",
}

func sysfs(machine string) fstest.MapFS { return tree(fstest.MapFS{}, devices, machines[machine]) }

func wholeSysfs(t *testing.T, machine string) fstest.MapFS {
	return tree(fstest.MapFS{}, devices, shared(t, "sysfs/"+machine+".txt"))
}

func TestWholeTreesGiveTheSamePlans(t *testing.T) {
	for machine := range machines {
		got, err := hardwarePlan(wholeSysfs(t, machine), Request{})
		if want, _ := hardwarePlan(sysfs(machine), Request{}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v; want %+v", machine, got, err, want)
		}
	}
}

// table gives the rows of a file of tab-separated values, without its heading.
func table(t *testing.T, name string) [][]string {
	var rows [][]string
	for line := range strings.Lines(shared(t, name)) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), "\t"))
	}
	return rows[1:]
}

func encoding(a *Attribute) string {
	return fmt.Sprintf("%d %#x %#x %#x", a.Type, a.Config[0], a.Config[1], a.Config[2])
}

func TestEncodingsAreThoseOfPerf(t *testing.T) {
	for _, row := range table(t, "sysfs/expected-attrs.tsv") {
		parts := strings.Split(row[1], "/")
		a, err := pmu{wholeSysfs(t, row[0]), parts[0]}.encode(parts[1])
		if want := strings.Join(row[2:6], " "); err != nil || encoding(&a) != want {
			t.Errorf("%s %s: %s, %v; want %s", row[0], row[1], encoding(&a), err, want)
		}
	}
}

func TestBadTermsAreRefused(t *testing.T) {
	unit := pmu{tree(fstest.MapFS{}, devices+"cpu/", `
		type:4
		format/event:config:0-7
		format/whole:config1:0-63
		format/wide:config:60-70
		format/new:config9:0
		events/empty:
		events/garbage:`+"\xff\x00\x01"), "cpu"}
	for _, terms := range []string{"event=0x100", "event=?", "nothing=1", "wide=1", "new", "empty", "garbage"} {
		if a, err := unit.encode(terms); err == nil {
			t.Errorf("%s gives %s", terms, encoding(&a))
		}
	}
	if a, err := unit.encode("whole=0xffffffffffffffff"); err != nil || a.Config[1] != 1<<64-1 {
		t.Errorf("%s, %v", encoding(&a), err)
	}
}

func TestRatesAndThresholds(t *testing.T) {
	for _, c := range []struct {
		machine, more string
		Request
		want string // the first event's encoding, its rate, and the threshold that is left to us
		note string
	}{
		{"skylake", "", Request{}, "4 0x1cd 0x1e 0x0 1000 Hz 0", ""},
		{"skylake", "", Request{Period: 4000, Frequency: 9, MinLatency: 4}, "4 0x1cd 0x4 0x0 4000 0", ""},
		{"skylake", "", Request{Frequency: 4000, MinLatency: 1}, "4 0x1cd 0x3 0x0 4000 Hz 0", ""},
		{"skylake", "", Request{Frequency: 50000, MinLatency: 1 << 20}, "4 0x1cd 0xffff 0x0 25000 Hz 0", "at 25000 Hz and not 50000"},
		{"zen3", "", Request{Period: 4001, MinLatency: 4}, "11 0x80000 0x0 0x0 4000 0", ""},
		{"zen4", "", Request{Period: 1, MinLatency: 200}, "11 0x80000 0x0 0x0 144 200", ""},
		{"zen4-swfilt", "", Request{}, "11 0x80000 0x0 0x1 1000 Hz 0", ""},
		{"zen4-swfilt", "ibs_op/format/ldlat:config1:0-11", Request{MinLatency: 100}, "11 0x80000 0x0 0x1 1000 Hz 100", ""},
		{"zen4-swfilt", "ibs_op/format/ldlat:config1:0-11", Request{MinLatency: 300}, "11 0x80000 0x100 0x1 1000 Hz 300", "Only loads"},
		{"zen4-swfilt", "ibs_op/format/ldlat:config1:0-11", Request{MinLatency: 5000}, "11 0x80000 0x800 0x1 1000 Hz 5000", "Only loads"},
	} {
		root := tree(tree(sysfs(c.machine), devices, c.more), "", "proc/sys/kernel/perf_event_max_sample_rate:25000")
		p, err := hardwarePlan(root, c.Request)
		if err != nil {
			t.Fatal(err)
		}
		e := p.sources[0].event
		got := fmt.Sprint(encoding(&e.Attribute), " ", e.Rate)
		if e.Frequency() != 0 {
			got += " Hz"
		}
		if got = fmt.Sprint(got, " ", e.minLatency); got != c.want || !hasNote(p.notes, c.note) {
			t.Errorf("%s %+v: %s, %q; want %s, %q", c.machine, c.Request, got, p.notes, c.want, c.note)
		}
	}
}

// hasNote reports whether there is just one note, which holds a text, or none if that is empty.
func hasNote(notes []string, text string) bool {
	return text == "" && len(notes) == 0 || text != "" && len(notes) == 1 && strings.Contains(notes[0], text)
}

func TestOtherArchitecturesHaveOnlyTheClock(t *testing.T) {
	root := sysfs("armspe")
	if p, err := hardwarePlan(root, Request{Memory: true}); p != nil || err != nil {
		t.Errorf("%+v, %v", p, err)
	}
	p := clockPlan(root, Request{Memory: true}, "arm64")
	if clock := p.sources[0].event; p.method != "" || !hasNote(p.notes, "arm64") || !clock.IsClock() || clock.Rate != 1e6 || clock.UserRegisters != 0 {
		t.Errorf("%+v, %+v", p, clock)
	}
}

func TestDataSources(t *testing.T) {
	type access = trace.MemoryAccess
	load := func(level trace.Level, snoop trace.Snoop, tlb trace.TLB) access {
		return access{Operation: trace.Load, Level: level, Snoop: snoop, TLB: tlb}
	}
	want := map[string]access{
		"intel local DRAM":                          load(trace.LocalRAM, trace.SnoopHit, trace.TLBHit),
		"intel L3, modified in another core":        load(trace.L3, trace.SnoopModified, trace.TLBHit),
		"skylake remote DRAM (no legacy level bit)": load(trace.RemoteRAM, trace.SnoopNone, trace.TLBHit),
		"skylake remote cache, forwarded":           load(trace.RemoteCache, trace.SnoopForwarded, trace.TLBHit),
		"skylake remote cache, modified":            load(trace.RemoteCache, trace.SnoopModified, trace.TLBHit),
		"skylake persistent memory":                 load(trace.PersistentMemory, trace.SnoopHit, trace.TLBHit),
		"L1 load blocked on data":                   load(trace.L1, trace.SnoopNone, trace.TLBHit),
		"store missing L1":                          {Operation: trace.Store, Level: trace.L1, Missed: true},
		"zen3 cache in the same node":               load(trace.L3, 0, trace.TLBFirstLevel),
		"zen4 near CCX cache":                       load(trace.RemoteCache, 0, trace.TLBFirstLevel),
		"zen remote DRAM":                           load(trace.RemoteRAM, 0, trace.TLBFirstLevel),
		"zen4 CXL memory":                           load(trace.CXLMemory, 0, trace.TLBFirstLevel),
		"not a memory operation":                    {},
		"L2 hit with page walk":                     load(trace.L2, trace.SnoopNone, trace.TLBWalked),
	}
	rows := table(t, "data-src-cases.tsv")
	for _, row := range rows {
		var word uint64
		if _, err := fmt.Sscan(row[1], &word); err != nil {
			t.Fatal(err)
		}
		if got := decodeDataSource(word); got != want[row[0]] {
			t.Errorf("%s: %+v, want %+v", row[0], got, want[row[0]])
		}
	}
	if len(rows) != len(want) {
		t.Errorf("%d cases, want %d", len(rows), len(want))
	}
}

func TestLevelsOfKernelsWithoutNumbers(t *testing.T) {
	for old, want := range map[uint64]trace.Level{0x80: trace.LocalRAM, 0x200: trace.FarRemoteRAM, 0x400: trace.RemoteCache, 0x2000: trace.Uncached, 1: 0} {
		if got := decodeDataSource((old|hit)<<5 | 2); got.Level != want || got.Missed {
			t.Errorf("%#x: %+v, want level %d", old, got, want)
		}
	}
}

func TestFieldsOfADataSource(t *testing.T) {
	const level, snoop, lock, tlb, number, remote, forwarded, hops = 5, 19, 24, 26, 33, 1 << 37, 1 << 38, 43
	for word, want := range map[uint64]trace.MemoryAccess{
		4 | (8|miss)<<level | 2<<lock:              {Operation: trace.Store, Level: trace.L1, Missed: true, Locked: true},
		13<<number | remote | 3<<hops:              {Level: trace.RemoteRAM},
		13<<number | remote | 4<<hops:              {Level: trace.FarRemoteRAM},
		3<<number | remote | 0x10<<snoop:           {Level: trace.RemoteCache, Snoop: trace.SnoopModified},
		15<<number | 0x20<<level | forwarded:       {Level: trace.L2, Snoop: trace.SnoopForwarded},
		8<<snoop | (0x10|hit)<<tlb:                 {Snoop: trace.SnoopMiss, TLB: trace.TLBSecondLevel},
		(0x10 | miss) << tlb:                       {TLB: trace.TLBMiss},
		(0x40 | miss) << tlb:                       {TLB: trace.TLBFaulted},
		1 | 1<<level | 1<<snoop | 1<<lock | 1<<tlb: {},
	} {
		if got := decodeDataSource(word); got != want {
			t.Errorf("%#x: %+v, want %+v", word, got, want)
		}
	}
}

func TestMachine(t *testing.T) {
	root := tree(fstest.MapFS{}, "sys/devices/system/", `
		cpu/online:0-1,3
		node/online:0,2
		node/node0/cpulist:0-1,3
		node/node0/meminfo:Node 0 MemTotal:       2048 kB
		node/node2/cpulist:
		node/node2/meminfo:Node 2 MemTotal:       1024 kB`)
	root["proc/cpuinfo"] = &fstest.MapFile{Data: []byte("processor\t: 0\nmodel\t\t: 85\nmodel name\t: Some CPU @ 2 GHz\n")}
	for cpu, c := range map[int]struct {
		pkg     int
		sharers string
	}{0: {0, "0-1"}, 1: {0, "0-1"}, 3: {1, "3"}} {
		folder := fmt.Sprintf("sys/devices/system/cpu/cpu%d/", cpu)
		tree(root, folder+"topology/", fmt.Sprintf("core_id:7\nphysical_package_id:%d", c.pkg))
		for i, cache := range []string{"type:Data\nlevel:1\nsize:32K", "type:Instruction\nlevel:1\nsize:64K", "type:Unified\nlevel:2\nsize:2M"} {
			tree(root, fmt.Sprintf("%scache/index%d/", folder, i), cache+"\ncoherency_line_size:64\nshared_cpu_list:"+c.sharers)
		}
	}
	const want = "{Some CPU @ 2 GHz [{0 7 0} {1 7 0} {3 7 1}] " +
		"[{1 32768 64 [0 1]} {1 32768 64 [3]} {2 2097152 64 [0 1]} {2 2097152 64 [3]}] [{0 2097152 [0 1 3]} {2 1048576 []}]}"
	if got := fmt.Sprint(*ReadMachine(root)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	bare := tree(fstest.MapFS{}, "", "sys/devices/system/cpu/online:0\nproc/meminfo:MemTotal: 4 kB")
	if got := fmt.Sprint(*ReadMachine(bare)); got != "{ [{0 0 0}] [] [{0 4096 [0]}]}" {
		t.Errorf("without NUMA or caches: %s", got)
	}
	if got := ReadMachine(fstest.MapFS{}); got != nil {
		t.Errorf("without /sys: %+v", got)
	}
}

func TestListsOfCPUs(t *testing.T) {
	for list, want := range map[string][]int{"0-2,8": {0, 1, 2, 8}, "": nil, "3-1": nil, "-1": nil, "0-99999999999": nil, "1,x": nil} {
		if got := ParseCPUs(list); !slices.Equal(got, want) {
			t.Errorf("%q: %v", list, got)
		}
	}
}
