package perfdata

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/trace"
)

// use says what the samples of an event are taken for.
type use uint8

const (
	unused use = iota
	forTime
	forAccesses
)

type event struct {
	perf.Event
	name    string
	use     use
	samples int64
}

// plan is what the events of a file amount to.
type plan struct {
	method   trace.SampleMethod // "" if there are no addresses
	inCycles bool               // time was sampled by counting cycles
	mapsData bool
	timed    bool
	events   map[*perf.Event]*event
}

const (
	firstDynamicType = 6
	cycles           = 0
	referenceCycles  = 9
)

var cyclesName = regexp.MustCompile(`(^|/)((?:cpu-|ref-)?cycles)([:/,]|$)`)

// cycleKind is "" unless it counts cycles. The upper half of its number says on which kind of core.
func (e *event) cycleKind() string {
	if e.Type == perf.TypeHardware {
		return map[uint32]string{cycles: "cycles", referenceCycles: "ref-cycles"}[uint32(e.Config[0])]
	} else if match := cyclesName.FindStringSubmatch(e.name); match != nil {
		return match[2]
	}
	return ""
}

func (e *event) canSample() bool { return e.Rate != 0 && e.HasPlaces() }

// isX86 also holds for a file that has lost its features.
func (h *header) isX86() bool {
	return h.arch == "" || h.arch == "x86_64" || h.arch == "i686" || h.arch == "i386"
}

// accessMethod is "" unless an event samples accesses. Without the names of PMUs, IBS is known by giving addresses
// though it was not asked to be precise.
func (h *header) accessMethod(e *event) trace.SampleMethod {
	switch {
	case !e.canSample() || !e.HasAddresses() || !h.isX86() || e.cycleKind() != "":
		return ""
	case h.units[e.Type] == "ibs_op", h.units == nil && e.Type >= firstDynamicType && e.Precision() == 0:
		return trace.IBS
	case e.Precision() > 0 && e.Type != perf.TypeSoftware && h.units[e.Type] != "ibs_fetch":
		return trace.PEBS
	}
	return ""
}

// choose gives each event its use. Time is taken from one event, or one on each kind of core, so that it is not counted twice.
func (h *header) choose() *plan {
	p := &plan{events: map[*perf.Event]*event{}, timed: true}
	for i, e := range h.events {
		if e.name = fmt.Sprintf("event %#x of type %d", e.Config[0], e.Type); i < len(h.eventNames) {
			e.name = cmp.Or(h.eventNames[i], e.name)
		}
		p.events[&e.Event], p.mapsData = e, p.mapsData || e.MapsData()
		if method := h.accessMethod(e); method != "" {
			p.method, e.use, e.IBS = method, forAccesses, method == trace.IBS
		}
	}
	var timers []*event
	if i := slices.IndexFunc(h.events, func(e *event) bool { return e.canSample() && e.IsClock() }); i >= 0 {
		timers = h.events[i : i+1]
	} else {
		for _, e := range h.events {
			repeats := func(t *event) bool {
				return t.cycleKind() != e.cycleKind() || t.Type == e.Type && t.Config[0]>>32 == e.Config[0]>>32
			}
			if e.canSample() && e.cycleKind() != "" && !slices.ContainsFunc(timers, repeats) {
				timers, p.inCycles = append(timers, e), true
			}
		}
	}
	for _, e := range timers {
		if e.use = forTime; p.method == "" && e.HasRegisters() && h.isX86() {
			p.method = trace.Timer
		}
	}
	p.timed = !slices.ContainsFunc(h.events, func(e *event) bool { return e.use != unused && !e.HasTimes() })
	return p
}

// pace estimates how long a cycle took, from samples that follow each other on a thread. The median passes over the
// gaps in which a thread slept.
type pace struct {
	last   map[int32]uint64 // by thread
	cycles []float64
}

func (p *pace) add(r *perf.Record) {
	const enough = 1 << 16
	if len(p.cycles) == enough || len(p.last) == enough {
		return
	}
	if last, seen := p.last[r.TID]; seen && r.Time > last && r.Period > 0 {
		p.cycles = append(p.cycles, float64(r.Time-last)/float64(r.Period))
	}
	p.last[r.TID] = r.Time
}

// cycle is in nanoseconds, and 0 if nothing tells.
func (p *pace) cycle() float64 {
	if len(p.cycles) == 0 {
		return 0
	}
	slices.Sort(p.cycles)
	return p.cycles[len(p.cycles)/2]
}
