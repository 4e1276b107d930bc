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
	want := fetched{ip: 0x400000, time: 20, address: 0x1000, latency: 250, operation: uint8(trace.Load), level: uint8(trace.LocalRAM), measured: true}
	if c.batchLength.Load() != 1 || c.batch[0] != want {
		t.Errorf("got %+v, want only %+v", c.batch[:c.batchLength.Load()], want)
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
