package sampler

import (
	"testing"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/trace"
)

// quietRank has no process and no file.
func quietRank(c *channel) *rank {
	return &rank{sampler: &sampler{noteBuffer: make([]uint64, 1024)}, channel: c, code: newCode(&perf.Space{}), memory: newMemory(),
		lanes: map[int32]*lane{}, writer: native.NewSampleWriter(nil), facts: native.SampleFacts{Method: trace.PEBS}}
}

func TestHardwareSamplesReachTheProgramWithTheirMeasurements(t *testing.T) {
	const tid = 9
	c := sharedChannel(t)
	r := quietRank(c)
	c.append(3<<8|noteBegin, 10, tid, 3<<8|noteEnd, 30, tid, 4<<8|noteFetch, 50, tid, batchSamples)
	load := perf.Record{Kind: perf.Sample, TID: tid, IP: 0x400000, Address: 0x1000, Latency: 250,
		Access: trace.MemoryAccess{Operation: trace.Load, Level: trace.LocalRAM}}
	for _, time := range []int64{5, 20, 40} {
		r.take(&load, time)
	}
	r.catchUp(50)
	want := native.FetchedSample{IP: 0x400000, Time: 20, Address: 0x1000, Weight: 1, Latency: 250, Instruction: 1, Variable: 1, TID: tid,
		Operation: trace.Load, Level: trace.LocalRAM, Measured: true}
	if c.batchLength.Load() != 1 || c.batch[0] != want {
		t.Errorf("got %+v, want only %+v", c.batch[:c.batchLength.Load()], want)
	}
}

func TestALongRegionIsHandedOverEvenly(t *testing.T) {
	const offered = mostFetches + 1000
	r, f := quietRank(sharedChannel(t)), &fetches{open: 1}
	for time := range trace.Time(offered) {
		r.keepForFetching(f, &trace.Sample{Time: time}, nil, &perf.Record{})
	}
	if len(f.samples) != offered/2 || len(r.facts.Notes) != 1 {
		t.Fatalf("%d of %d are kept, with the notes %q", len(f.samples), offered, r.facts.Notes)
	}
	for i, s := range f.samples {
		if s.Time != uint64(2*i) || s.Weight != 2 {
			t.Fatalf("sample %d is %+v", i, s)
		}
	}
}

func TestALongRunIsThinned(t *testing.T) {
	const offered = 40000
	r := quietRank(sharedChannel(t))
	r.stored = 2 * thinningStep
	for time := range int64(offered) {
		r.take(&perf.Record{Kind: perf.Sample, Clocked: true, Period: 1000}, time)
	}
	// The bounds are eleven standard deviations wide.
	if kept := r.stored - 2*thinningStep; kept < offered/4-1000 || kept > offered/4+1000 {
		t.Errorf("%d of %d are kept, want a quarter", kept, offered)
	}
}

func TestSamplesEndWhereTheRankGaveUpOnTheSampler(t *testing.T) {
	r := quietRank(sharedChannel(t))
	r.channel.abandoned.Store(25)
	for _, time := range []int64{10, 20, 30, 40} {
		r.take(&perf.Record{Kind: perf.Sample}, time)
	}
	if r.stored != 2 || !r.ended || len(r.facts.Notes) != 1 {
		t.Errorf("%d samples are kept, want 2 and a note: %q", r.stored, r.facts.Notes)
	}
}

// The paths are those that /proc/PID/maps gives for MAP_HUGETLB, for MAP_SHARED|MAP_ANONYMOUS and for shmat.
func TestMemoryThatIsInNoFileIsNamedForWhatItIs(t *testing.T) {
	for path, want := range map[string]string{"/anon_hugepage (deleted)": "other heap", "/dev/zero (deleted)": "shared memory", "/SYSV00000000 (deleted)": "shared memory"} {
		r := quietRank(sharedChannel(t))
		r.files = elfFiles{}
		r.take(&perf.Record{Kind: perf.Mmap, Mapping: perf.Mapping{Start: 2 << 20, End: 4 << 20, Path: path, Executable: true}}, 0)
		id, offset := r.variableAt(3 << 20)
		if named, known := r.ordinary[want]; !known || named != id || offset != 1<<20 {
			t.Errorf("%s: got %v at offset %d, want %q", path, r.ordinary, offset, want)
		}
		if len(r.facts.Notes) > 0 {
			t.Errorf("%s is taken for a library: %q", path, r.facts.Notes)
		}
	}
}
