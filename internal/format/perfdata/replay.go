package perfdata

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/format/samplenames"
	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

const (
	// mostWaiting bounds the records that wait for their turn. Two rounds of perf's default rings on 200 CPUs fit.
	mostWaiting = 1 << 21
	logMemory   = 8 << 20 // bytes of samples that are kept before a temporary file is used
)

// replay follows the processes through a file.
//
// perf copies one CPU's ring after another, and marks the end of each round. Whatever is older than the newest record of
// the round before has then been copied, and can be taken in order.
type replay struct {
	*header
	*plan // nil until the first sample, by which a pipe has told of all events
	names *names
	store *spill.Store

	queue          perf.Queue
	record         perf.Record
	newest, before uint64 // the latest times read by now, and by the end of the last round
	now            uint64

	byPID   map[int32]*process
	sampled []*process
	born    int
	pace    pace

	faults
}

// faults is what makes the samples poorer than they look.
type faults struct {
	damage     string // why the records end early; "" if they do not
	unreadable int64
	late       int64 // mappings and the like that came after their turn
	notAccess  int64 // samples of IBS
	hasAux     bool
	throttled  bool
	lostByPID  map[int32]uint64
	// A full ring is told of with its next record, if there is one. Since Linux 6.1, perf ends with the whole count too.
	overflowed, overflowedInAll uint64
}

type process struct {
	pid         int32
	born        int // its place in the order of starting
	name        string
	usesMPI     bool
	threads     map[int32]bool
	first, last uint64 // the times of its samples
	count       int64
	inexact     bool
	memory
	writer *spill.Writer // nil while it is not being sampled
	logs   []spill.Log
}

func newReplay(h *header, written time.Time) *replay {
	return &replay{header: h, names: newNames(h.buildIDs, written), store: spill.NewStore(logMemory, "", "reading this many samples"),
		byPID: map[int32]*process{}, pace: pace{last: map[int32]uint64{}}, faults: faults{lostByPID: map[int32]uint64{}}}
}

// readAll fails only past a limit. Damage ends the reading, and is noted.
func (p *replay) readAll(from *records) error {
	switch err := from.each(p.read); {
	case errors.Is(err, errManyEvents):
		return err
	case p.unfinished:
		p.damage = "was not finished, since perf was killed or is still recording"
	case errors.Is(err, errCut) || err == nil && from.offset < p.end:
		p.damage = fmt.Sprintf("is truncated: its records break off at byte %d", from.offset)
	case err != nil:
		p.damage = fmt.Sprintf("is damaged near byte %d (%v)", from.offset, err)
	}
	p.queue.Release(math.MaxUint64, p.take)
	return nil
}

// read takes a record in the order of the file.
func (p *replay) read(data []byte) error {
	kind, _ := perf.Header(data)
	if kind >= recordAttribute {
		return p.readOwn(kind, data)
	}
	if kind == perf.RecordSample && p.plan == nil {
		p.plan = p.choose()
	}
	r := &p.record
	switch wanted, err := p.decoder.Decode(data, r); {
	case err != nil:
		p.unreadable++
	case !wanted && kind == perf.RecordSample:
		p.notAccess++
	case !wanted:
	case r.Kind == perf.Lost:
		p.noteLoss(kind, binary.LittleEndian.Uint16(data[4:]), r)
	case r.Time == 0: // perf has made it up to tell what was there before, or the file has no times
		p.take(r)
	default:
		p.queue.Push(r)
		if p.newest = max(p.newest, r.Time); p.queue.Len() == mostWaiting {
			p.queue.Release(p.newest, p.take)
		}
	}
	return nil
}

// readOwn takes one of the records that perf adds to the kernel's.
func (p *replay) readOwn(kind uint32, data []byte) error {
	f := fields{rest: data[perf.HeaderSize:]}
	switch kind {
	case recordRound:
		if p.before > p.now {
			p.queue.Release(p.before, p.take)
		}
		p.before = p.newest
	case recordAttribute:
		size := (&fields{rest: f.rest}).word() >> 32
		if attribute := f.take(size); !f.short {
			return p.addEvent(attribute, f.rest)
		}
	case recordFeature:
		if reader := featureReaders[f.word()]; reader != nil {
			reader(&p.features, &f)
		}
	case recordBuildID:
		p.addBuildID(data)
	case recordAuxTrace:
		p.hasAux = true
	}
	return nil
}

func (p *replay) noteLoss(kind uint32, misc uint16, r *perf.Record) {
	const filtered = 1 << 15 // the user chose to drop them
	lost := min(r.Lost, 1<<40)
	switch {
	case kind != perf.RecordLostSamples:
		p.overflowed += lost
		p.lostByPID[r.PID] += lost
	case misc&filtered != 0:
	case r.Time == 0:
		p.overflowedInAll += lost
	default: // the hardware dropped them
		p.lostByPID[r.PID] += lost
	}
}

// take handles a record in the order of time.
func (p *replay) take(r *perf.Record) {
	if r.Time != 0 && r.Time < p.now && (r.Kind == perf.Mmap || r.Kind == perf.Fork || r.Exec) {
		p.late++
	}
	p.now = max(p.now, r.Time)
	switch r.Kind {
	case perf.Sample:
		p.sample(r)
	case perf.Mmap:
		if !r.Kernel {
			to := p.process(r.PID)
			to.add(r.Mapping)
			to.usesMPI = to.usesMPI || r.Mapping.Executable && samplenames.IsMPIInterface(r.Mapping.Path)
		}
	case perf.Fork:
		p.fork(r)
	case perf.Comm:
		of := p.process(r.PID)
		if r.Exec {
			of.memory, of.usesMPI = memory{}, false
			clear(of.threads)
		}
		if of.threads[r.TID] = true; r.Exec || r.TID == r.PID && (of.name == "" || r.Time == 0) {
			of.name = strings.ToValidUTF8(r.Name, "\uFFFD")
		}
	case perf.Exit:
		p.exit(r)
	case perf.Throttle:
		p.throttled = true
	}
}

func (p *replay) process(pid int32) *process {
	found := p.byPID[pid]
	if found == nil {
		found = &process{pid: pid, born: p.born, threads: map[int32]bool{pid: true}}
		p.byPID[pid], p.born = found, p.born+1
	}
	return found
}

func (p *replay) fork(r *perf.Record) {
	if r.PID == r.ParentPID || r.Time == 0 { // what was there before has its own mappings listed
		p.process(r.PID).threads[r.TID] = true
		return
	}
	if earlier := p.byPID[r.PID]; earlier != nil {
		earlier.end()
		delete(p.byPID, r.PID)
	}
	if parent, child := p.byPID[r.ParentPID], p.process(r.PID); parent != nil {
		child.name, child.space, child.code = parent.name, *parent.space.Clone(), *parent.code.Clone()
	}
}

// exit keeps a process that has samples, since the kernel is sampled for a little longer as it clears up.
func (p *replay) exit(r *perf.Record) {
	of := p.byPID[r.PID]
	if of == nil {
		return
	}
	delete(of.stacks, r.TID)
	if delete(of.threads, r.TID); len(of.threads) > 0 {
		return
	}
	if of.end(); of.count == 0 {
		delete(p.byPID, r.PID)
	}
}

// end frees what only further samples would need.
func (p *process) end() {
	if p.writer != nil {
		p.logs = append(p.logs, p.writer.Finish())
	}
	p.writer, p.memory = nil, memory{}
}

func (p *replay) sample(r *perf.Record) {
	e := p.plan.events[r.Event]
	if e == nil { // it was declared after the first sample
		p.unreadable++
		return
	}
	if e.samples++; e.use == unused {
		return
	}
	of := p.process(r.PID)
	if of.count == 0 {
		of.first, p.sampled = r.Time, append(p.sampled, of)
	}
	of.count, of.last = of.count+1, max(of.last, r.Time)
	s := trace.Sample{Time: trace.Time(of.last), Weight: 1, IP: r.IP, Variable: trace.NoVariable, TID: r.TID, CPU: r.CPU}
	if e.use == forAccesses {
		s.Address, s.Latency, s.Access = r.Address, r.Latency, r.Access
		of.inexact = of.inexact || !r.Exact
	} else if s.Weight, s.Flags = r.Period, trace.Clocked; p.inCycles {
		p.pace.add(r)
	}
	p.names.name(&s, r, &of.memory, p.plan)
	if of.writer == nil {
		of.writer = spill.NewWriter(p.store, sampleWords, blockSize)
	}
	writeSample(of.writer, &s)
}
