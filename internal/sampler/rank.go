package sampler

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/format/samplenames"
	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/procfs"
	"github.com/rankscope/rankscope/internal/trace"
)

// Each time a rank has stored this many samples, half as many of the rest are kept, each with twice the weight. So a
// file grows with the logarithm of the run's length.
const thinningStep = 1 << 21

// A rank is a process that is being sampled.
type rank struct {
	*sampler
	pid                int32
	started            string
	request            Request
	attachment         *perf.Attachment
	channel            *channel
	mayHaveDied, ended bool

	code
	memory
	regions
	lanes map[int32]*lane // in which each thread was last found

	writer      *native.SampleWriter
	output      *output
	facts       native.SampleFacts
	stored      int64
	lostEarlier int64 // by attachments before the present one
	latest      int64 // the time of the latest sample
}

func (s *sampler) admit(pid int32) (r *rank, channelFD int, err error) {
	if s.refusal != nil {
		return nil, -1, s.refusal
	}
	r = &rank{sampler: s, pid: pid, request: s.request, lanes: map[int32]*lane{}, writer: native.NewSampleWriter(s.machine)}
	if r.attachment, err = s.recorder.Attach(int(pid), r.request.events()); err != nil {
		return nil, -1, err
	}
	space, err := perf.ReadSpace(int(pid))
	if err != nil {
		err = fmt.Errorf("the sampler cannot see a rank's mappings: %w", err)
	} else if r.channel, channelFD, err = share[channel](); err != nil {
		err = unshared(err)
	}
	if err != nil {
		r.attachment.Close()
		return nil, -1, err
	}
	stat, _ := procfs.Read(int(pid))
	r.started, r.code, r.memory, r.output = stat.Started, newCode(space), newMemory(), newOutput()
	r.facts = native.SampleFacts{PID: int(pid), Method: r.attachment.Method, Notes: slices.Clone(r.attachment.Notes)}
	return r, channelFD, nil
}

func (r *rank) announcement() string {
	notes := r.attachment.Notes
	if r.attachment.Method == trace.Timer {
		notes = append([]string{"memory is sampled by timer, since no sampling hardware (PEBS or IBS) can be used here. " +
			"That gives shares of time, but no latencies or cache levels."}, notes...)
		if r.request.Period != 0 || r.request.MinLatency != 0 {
			notes = append(notes, "The period and the least latency are for hardware; the timer's rate is set by --frequency.")
		}
	}
	return strings.Join(notes, " ")
}

func (r *rank) lives() bool {
	stat, err := procfs.Read(int(r.pid))
	return errors.Is(err, syscall.EMFILE) || err == nil && !stat.Ended && stat.Started == r.started
}

// remark adds a note for the user, once.
func (r *rank) remark(text string) {
	if !slices.Contains(r.facts.Notes, text) {
		r.facts.Notes = append(r.facts.Notes, text)
	}
}

// take handles one of the kernel's records.
func (r *rank) take(record *perf.Record, time int64) {
	if r.catchUp(time); r.stopped {
		return
	}
	switch record.Kind {
	case perf.Sample:
		r.sample(record, time)
	case perf.Mmap:
		r.space.Add(record.Mapping)
		r.noteCode(&record.Mapping)
	case perf.Lost:
		r.facts.Lost += int64(record.Lost)
	case perf.Throttle:
		r.remark("The kernel throttled the sampling, so times are too low. Lower --frequency, or raise --period.")
	case perf.Exit:
		delete(r.lanes, record.TID)
		delete(r.stacks, record.TID)
		r.mayHaveDied = r.mayHaveDied || record.TID == r.pid
	case perf.Comm:
		if record.Exec {
			r.stopped, r.ended = true, true
		}
	}
}

func (r *rank) sample(record *perf.Record, time int64) {
	wanted, inRegion := r.covers(record.TID)
	thinning := min(r.stored/thinningStep, 16)
	fetches := r.fetches[record.TID]
	kept := rand.Uint64N(1<<thinning) == 0
	if !wanted || !kept && fetches == nil {
		return
	}
	r.latest = max(r.latest, time)
	doing := r.activityAt(record.TID, time)
	s := trace.Sample{Time: trace.Time(r.latest), Weight: 1 << thinning, IP: record.IP, Variable: trace.NoVariable, TID: record.TID, CPU: record.CPU,
		Timer: trace.RegionID(doing.path), Thread: int32(doing.thread&^inMPIBit) - 1, Address: record.Address, Latency: record.Latency, Access: record.Access}
	m := r.moduleAt(record.IP)
	if doing.thread&inMPIBit != 0 || m != nil && m.isMPI {
		s.Flags |= trace.InMPI
	}
	if record.Clocked {
		s.Flags, s.Weight, s.Address = s.Flags|trace.Clocked, s.Weight*record.Period, 0
		r.blame(&s, m, record)
	}
	if s.Flags&trace.InMPI == 0 && s.Address != 0 {
		s.Variable, s.Offset = r.variableAt(s.Address)
		r.keepForFetching(fetches, &s, m, record)
	}
	if kept {
		s.Instruction = r.instructionAt(m, s.IP)
		r.writer.Add(&s, inRegion)
		r.stored++
	}
}

// blame moves a clock sample to the access that it had been waiting for.
func (r *rank) blame(s *trace.Sample, m *module, record *perf.Record) {
	if record.HasRegisters {
		r.stacks.Note(record, r.space)
	}
	if m == nil || m.code == nil || s.Flags&trace.InMPI != 0 {
		return
	}
	access := m.code.Recover(record.IP, m.bias, &record.Registers)
	if s.IP = access.At; !access.Found || !record.HasRegisters || r.facts.Method != trace.Timer {
		return
	}
	if !r.isMapped(access.Address) { // a null at the end of a list, a prefetch past an array, or a wrong guess
		return
	}
	samplenames.SetAccess(s, access)
}

// activityAt gives a thread that has no timer of its own that of the first thread, for which it is taken to work.
func (r *rank) activityAt(tid int32, time int64) (doing activity) {
	lanes := r.channel.lanes[:min(r.channel.lanesUsed.Load(), laneCount)]
	known := true
	if l := r.lanes[tid]; l != nil {
		doing, known = l.at(time)
	}
	for i := 0; known && doing.tid != tid && i < len(lanes); i++ {
		if doing, _ = lanes[i].at(time); doing.tid == tid {
			r.lanes[tid] = &lanes[i]
		}
	}
	if !known {
		r.remark("The sampler fell behind, so some samples have no timer. Leave it a little of a core.")
	}
	if doing.tid != tid {
		doing = activity{}
	}
	if doing.path == 0 && len(lanes) > 0 && r.lanes[tid] != &lanes[0] {
		first, _ := lanes[0].at(time)
		doing.path = first.path
	}
	return doing
}

// store hands what has gathered to the file's writer.
func (r *rank) store() {
	if r.channel.skipped.Load() != 0 && r.request.Memory {
		r.remark(`Blocks were allocated faster than they could be noted, or too many of them. Those count as "other heap".`)
	}
	r.output.write(r.writer.Take(r.facts), nil)
}
