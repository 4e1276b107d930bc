package sampler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/trace"
)

// mostFetches bounds the samples of one thread that wait to be fetched.
const mostFetches = 1 << 20

// fetches are the samples of a thread's own region, which it is given afterwards. When there are too many, every
// second one goes and the others weigh twice as much, so that they still cover the whole region evenly.
type fetches struct {
	open     int
	samples  []native.FetchedSample
	offered  uint64
	halvings int
}

func (f *fetches) halve() {
	for i := 0; i < len(f.samples); i += 2 {
		f.samples[i/2] = f.samples[i]
		f.samples[i/2].Weight *= 2
		f.samples[i/2].Period *= 2
	}
	f.samples = f.samples[:(len(f.samples)+1)/2]
	f.halvings++
}

func (r *rank) keepForFetching(f *fetches, s *trace.Sample, m *module, record *perf.Record) {
	if f == nil || f.open == 0 {
		return
	}
	if len(f.samples) == mostFetches {
		f.halve()
		r.remark(fmt.Sprintf("A thread's region had over %d samples, so its handler got an even share of them, with more weight.", mostFetches))
	}
	if f.offered++; (f.offered-1)%(1<<f.halvings) != 0 {
		return
	}
	a, weight := s.Access, uint64(1)
	if record.Clocked {
		weight = record.Period
	}
	f.samples = append(f.samples, native.FetchedSample{IP: s.IP, Time: uint64(s.Time), Address: s.Address, Period: record.Period << f.halvings,
		DataSource: record.DataSource, Weight: weight << f.halvings, Offset: s.Offset, Latency: s.Latency,
		Instruction: uint32(r.instructionAt(m, s.IP) + 1), Variable: uint32(s.Variable + 1), TID: s.TID, CPU: s.CPU, Node: r.nodeOf(s.CPU),
		Operation: a.Operation, Level: a.Level, Snoop: a.Snoop, TLB: a.TLB, Missed: a.Missed, Locked: a.Locked, Measured: !record.Clocked})
}

func (s *sampler) nodeOf(cpu int32) int32 {
	for i := 0; s.machine != nil && i < len(s.machine.Nodes); i++ {
		if node := &s.machine.Nodes[i]; slices.Contains(node.CPUs, int(cpu)) {
			return int32(node.Number)
		}
	}
	return 0
}

func (r *rank) fetch(tid int32, most uint64) {
	f := cmp.Or(r.fetches[tid], &fetches{})
	count := copy(r.channel.batch[:min(most, batchSamples)], f.samples)
	r.channel.batchLength.Store(uint32(count))
	if f.samples = f.samples[count:]; len(f.samples) == 0 && f.open == 0 {
		delete(r.fetches, tid)
	}
}

// description tells whether a file of definitions is out of date.
type description struct {
	definitions, notes int
	lost               int64
}

// describe writes what the numbers in fetched samples stand for, and then answers. Its reader tells of a failure.
func (r *rank) describe(path string) {
	now := description{r.writer.Defined(), len(r.facts.Notes), r.facts.Lost}
	if r.described != nil && *r.described == now {
		ring(&r.channel.answers)
		return
	}
	r.described = &now
	data := r.writer.Definitions(r.machine, r.facts)
	r.output.write(nil, func() {
		_ = portable.ReplaceFile(path, data, 0o666)
		ring(&r.channel.answers)
	})
}
