package perf

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// Request says what to sample. Zero values take the defaults below.
type Request struct {
	// Memory seeks addresses: by hardware if there is any, and else by adding registers to the clock's samples.
	Memory bool
	// Period is the accesses (PEBS) or operations (IBS) between the hardware's samples. It beats Frequency, which is
	// samples a second for each thread. Neither applies to the timer, nor does MinLatency.
	Period, Frequency uint64
	MinLatency        uint32 // in cycles; faster loads are not sampled
	ClockFrequency    uint64 // samples a second of each thread's CPU time, which are always taken
}

const (
	DefaultClockFrequency = 1000
	// DefaultFrequency is a frequency and not a period, since only that bounds the cost whatever the program does.
	DefaultFrequency = 1000
	// DefaultMinLatency is that of `perf mem`. It is for PEBS; IBS has no threshold unless one is asked for.
	DefaultMinLatency = 30
)

const (
	// everySample is in the samples of all our events. The identifier tells apart those that share a ring.
	everySample    = sampleIdentifier | sampleIP | sampleTID | sampleTime | sampleCPU | samplePeriod
	hardwareSample = everySample | sampleAddress | sampleDataSource | sampleWeightStruct
	everyFlag      = flagInherit | flagSampleIDAll | flagUseClockID
	userOnly       = flagExcludeKernel | flagExcludeHV
)

// source is an event that is to be opened for each thread on each CPU.
type source struct {
	event  *Event
	leader *Attribute // of a group that it must be in, or nil
	cpus   []int      // that have it; nil for all
	// without is the note for a refusal of this source, if the others are of use without it.
	without string
}

// plan is a way to sample.
type plan struct {
	method  trace.SampleMethod
	sources []source
	notes   []string
}

func (p *plan) note(text string) {
	if !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

// limited keeps a frequency to what the kernel allows.
func (p *plan) limited(root fs.FS, hertz uint64) uint64 {
	const fastestTimer = 100_000
	most := uint64(min(fastestTimer, max(1, readNumber(root, fastestTimer, "proc/sys/kernel/perf_event_max_sample_rate"))))
	if hertz <= most {
		return hertz
	}
	p.note(fmt.Sprintf("Samples were taken at %d Hz and not %d, since the kernel allows no more (kernel.perf_event_max_sample_rate).", most, hertz))
	return most
}

// addClock adds the event that samples CPU time. It is also the one that tells of mappings, threads and programs.
func (p *plan) addClock(root fs.FS, q Request) {
	clock := Attribute{
		Type: TypeSoftware, Config: [3]uint64{cpuClock}, SampleType: everySample, ReadFormat: readLost,
		Rate:  1e9 / p.limited(root, cmp.Or(q.ClockFrequency, DefaultClockFrequency)),
		Flags: everyFlag | userOnly | flagMmap | flagMmap2 | flagMmapData | flagComm | flagCommExec | flagTask,
	}
	if p.method != "" { // with hardware too, since the stack pointer shows where a thread's stack is
		clock.SampleType |= sampleUserRegisters
		clock.UserRegisters = x86Registers
	}
	p.sources = append(p.sources, source{event: &Event{Attribute: clock}})
}

// clockPlan is for sampling without hardware, on a processor that Go calls arch.
func clockPlan(root fs.FS, q Request, arch string) *plan {
	p := &plan{}
	switch {
	case q.Memory && arch == "amd64":
		p.method = trace.Timer
	case q.Memory:
		p.note(fmt.Sprintf("No addresses were sampled: rankscope finds them only on x86-64 processors, and this one is %s. Functions and lines were still sampled.", arch))
	}
	p.addClock(root, q)
	return p
}

// hardwarePlan gives neither a plan nor an error if there is no hardware for sampling accesses.
func hardwarePlan(root fs.FS, q Request) (*plan, error) {
	p := &plan{}
	if ibs := (pmu{root, "ibs_op"}); ibs.has("type") {
		p.method = trace.IBS
		if err := p.addIBS(ibs, q); err != nil {
			return p, err
		}
	}
	for _, name := range []string{"cpu", "cpu_core", "cpu_atom"} {
		if unit := (pmu{root, name}); p.method != trace.IBS && unit.has("events/mem-loads") {
			p.method = trace.PEBS
			if err := p.addPEBS(unit, q); err != nil {
				return p, err
			}
		}
	}
	if p.method == "" {
		return nil, nil
	}
	p.addClock(root, q)
	return p, nil
}

// sampling makes an event sample accesses at the rate that was asked for.
func (p *plan) sampling(root fs.FS, a Attribute, q Request, flags uint64) *Event {
	a.SampleType, a.ReadFormat, a.Flags, a.Rate = hardwareSample, readLost, everyFlag|flags, q.Period
	if q.Period == 0 {
		a.Rate = p.limited(root, cmp.Or(q.Frequency, DefaultFrequency))
		a.Flags |= flagFrequency
	}
	return &Event{Attribute: a}
}

const noStores = "Only loads were sampled, since this processor or kernel cannot sample stores."

func (p *plan) addPEBS(unit pmu, q Request) error {
	const leastLatency, mostLatency = 3, 0xffff
	precision := min(3, readNumber(unit.root, 3, unit.path("caps/max_precise")))
	if precision <= 0 {
		return errors.New("the kernel offers no precise events, as in most virtual machines")
	}
	flags := userOnly | uint64(precision)<<preciseShift
	cpus := ParseCPUs(unit.text("cpus"))
	if cpus == nil && unit.name != "cpu" {
		return nil // all cores of this kind are offline
	}
	threshold := fmt.Sprintf(",ldlat=%d", min(mostLatency, max(leastLatency, cmp.Or(q.MinLatency, DefaultMinLatency))))
	attribute, err := unit.encode("mem-loads" + threshold)
	if err != nil && unit.name == "cpu_atom" { // some kernels have garbage in that file
		attribute, err = unit.encode("event=0xd0,umask=0x5" + threshold)
	}
	if err != nil {
		return err
	}
	loads := source{event: p.sampling(unit.root, attribute, q, flags), cpus: cpus}
	if unit.has("events/mem-loads-aux") { // without it, the kernel refuses to tell where data came from
		leader, err := unit.encode("mem-loads-aux")
		if err != nil {
			return err
		}
		leader.Flags = everyFlag | userOnly
		loads.leader = &leader
	}
	stores := source{cpus: cpus, without: noStores}
	if unit.name == "cpu_atom" {
		loads.without = "No loads were sampled on the efficiency cores, since the kernel refused that. Bind the ranks to the performance cores."
		stores.without = "No stores were sampled on the efficiency cores, since the kernel refused that."
	}
	p.sources = append(p.sources, loads)
	if attribute, err = unit.encode("mem-stores"); err != nil {
		p.note(stores.without)
		return nil
	}
	stores.event = p.sampling(unit.root, attribute, q, flags)
	p.sources = append(p.sources, stores)
	return nil
}

func (p *plan) addIBS(unit pmu, q Request) error {
	const (
		periodStep, leastPeriod  = 16, 144
		latencyStep, mostLatency = 128, 2048
		firstLevelHit            = 5 // cycles. IBS gives such loads no latency, so a threshold up to here lets all pass.
	)
	terms, flags := "", uint64(0)
	if unit.has("format/cnt_ctl") { // count operations and not cycles, so that each access is as likely to be sampled
		terms += ",cnt_ctl=1"
	}
	if unit.has("format/swfilt") { // without it the kernel cannot be left out, which takes privilege
		terms, flags = terms+",swfilt=1", userOnly
	}
	if unit.has("format/ldlat") && q.MinLatency >= latencyStep {
		terms += fmt.Sprintf(",ldlat=%d", min(mostLatency, q.MinLatency/latencyStep*latencyStep))
		p.note("Only loads were sampled, since IBS leaves out stores when it has a threshold of 128 cycles or more.")
	}
	attribute, err := unit.encode(terms)
	if err != nil {
		return err
	}
	if q.Period != 0 {
		q.Period = max(leastPeriod, (q.Period+periodStep/2)/periodStep*periodStep)
	}
	event := p.sampling(unit.root, attribute, q, flags)
	event.IBS = true
	if q.MinLatency > firstLevelHit {
		event.minLatency = q.MinLatency
	}
	p.sources = append(p.sources, source{event: event})
	return nil
}
