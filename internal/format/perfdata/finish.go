package perfdata

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

const howToRecord = "Record with `perf mem record`, or with `perf record -e cpu-clock -d --user-regs`"

// finish makes a rank of each process that has samples. Those that use MPI come first, in the order in which they
// started, which on one host is usually that of their ranks.
func (p *replay) finish(path string) (*run, error) {
	if len(p.sampled) == 0 {
		return nil, p.whyNone()
	} else if len(p.sampled) > trace.MaxRanks {
		return nil, fmt.Errorf("has samples of more than %d processes, which is more than rankscope reads", trace.MaxRanks)
	}
	r := &run{store: p.store, origin: p.sampled[0].first, cycle: p.pace.cycle()}
	if p.inCycles && r.cycle == 0 && p.count(forTime) > 0 {
		return nil, errors.New("has samples of cycles, but too few with times to tell how long they took. " + howToRecord)
	}
	if p.method != trace.Timer && p.count(forAccesses) == 0 {
		p.method = ""
	}
	for _, of := range p.sampled {
		r.origin = min(r.origin, of.first)
	}
	slices.SortFunc(p.sampled, func(a, b *process) int {
		if a.usesMPI == b.usesMPI {
			return a.born - b.born
		} else if a.usesMPI {
			return -1
		}
		return 1
	})
	r.definitions = trace.Definitions{Path: path, Format: trace.Perf, Producer: strings.TrimSpace("perf " + p.version), Command: p.command,
		ClockOrigin: int64(r.origin), Untimed: !p.timed, Ranks: len(p.sampled), Warnings: p.fileWarnings(path),
		Sampling: &trace.Sampling{Memory: p.method != "", Count: p.count(forTime) + p.count(forAccesses), Source: r,
			Instructions: p.names.instructions, Variables: p.names.variables.All(), Warnings: p.sampleWarnings()}}
	for i, of := range p.sampled {
		r.definitions.Recorded = append(r.definitions.Recorded, trace.Rank(i))
		r.ranks = append(r.ranks, p.rankOf(of, trace.Rank(i), r.origin))
	}
	// The file has no time of day. Its own date is near enough to tell which sources have changed since.
	r.definitions.Started = p.names.written.Add(-since(r.origin, max(r.origin, p.now)).Sub(0))
	p.shareLosses(r)
	if err := p.store.Failure(); err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	return r, nil
}

// shareLosses spreads what no rank was told of by the ranks' numbers of samples. The rings are shared, so only the sum
// can be trusted anyway.
func (p *replay) shareLosses(r *run) {
	lost, samples := max(p.overflowedInAll, p.overflowed)-p.overflowed, uint64(r.definitions.Sampling.Count)
	for _, more := range p.lostByPID {
		lost += more
	}
	for i, of := range p.sampled {
		high, low := bits.Mul64(lost, uint64(of.count))
		part, _ := bits.Div64(high, low, samples)
		r.ranks[i].sampled.Lost += int64(part)
		lost, samples = lost-part, samples-uint64(of.count)
	}
}

func (p *replay) rankOf(of *process, number trace.Rank, origin uint64) rank {
	of.end()
	r := rank{logs: of.logs,
		process: trace.Process{Rank: number, State: trace.Finished, Host: p.host, Begin: since(origin, of.first), End: since(origin, of.last)},
		sampled: trace.Sampled{Method: p.method, PID: int(of.pid), Cut: p.damage != "", Lost: int64(p.lostByPID[of.pid])}}
	delete(p.lostByPID, of.pid)
	if of.pid == 0 {
		of.name = cmp.Or(of.name, "swapper") // the kernel's idle task, as perf calls it
	}
	if of.name != "" {
		r.process.Command = []string{of.name}
	}
	if r.sampled.Cut {
		r.process.State = trace.Unfinished
	}
	if len(p.machine.CPUs) > 0 {
		r.sampled.Machine = &p.machine
	}
	if of.inexact {
		r.sampled.Notes = []string{"some samples name the instruction after the access, so their lines may be off. Record with the event's modifier :P"}
	}
	return r
}

func (p *replay) count(u use) (samples int64) {
	for _, e := range p.header.events {
		if e.use == u {
			samples += e.samples
		}
	}
	return samples
}

// leftOut names the events whose samples were not used.
func (p *replay) leftOut() string {
	const most = 4
	var names []string
	for _, e := range p.header.events {
		if e.use == unused && e.samples > 0 {
			names = append(names, fmt.Sprintf("%q", e.name))
		}
	}
	if len(names) > most {
		names = append(names[:most], "others")
	}
	return strings.Join(names, ", ")
}

func (p *replay) whyNone() error {
	switch {
	case p.leftOut() != "" && !p.isX86():
		return fmt.Errorf("has only samples of %s, from a processor of the kind %q. rankscope reads samples of memory from x86-64 alone; "+
			"record with `perf record -e cpu-clock` for functions and lines", p.leftOut(), p.arch)
	case p.leftOut() != "":
		return fmt.Errorf("has only samples of %s, which rankscope reads neither as time nor as accesses to memory. %s", p.leftOut(), howToRecord)
	case p.hasAux:
		return errors.New("has only a hardware trace, such as Arm SPE or Intel PT, which rankscope does not decode. " +
			"Record with `perf record -e cpu-clock` for functions and lines")
	case p.damage != "":
		return fmt.Errorf("%s, before its first sample. %s", p.damage, recordAgain)
	case p.notAccess > 0:
		return errors.New("has samples of IBS, but none is marked as a load or store. Record with `perf mem record`, on Linux 6.1 or later")
	case p.unreadable > 0:
		return errors.New("is damaged: its records do not fit its events. " + recordAgain)
	}
	return errors.New("has no samples: the program ran too briefly, or perf was only counting. " + howToRecord)
}

func (p *replay) fileWarnings(path string) (warnings []string) {
	warn := func(applies bool, format string, values ...any) {
		if applies {
			warnings = append(warnings, fmt.Sprintf(format, values...))
		}
	}
	warn(p.damage != "", "%s %s; only the samples before that were read. %s", path, p.damage, recordAgain)
	warn(p.damage == "" && p.cutAfter, "%s is truncated: it has all its samples, but not all that perf wrote after them. %s", path, recordAgain)
	warn(p.unreadable > 0, "%s is damaged: %s could not be read", path, units.Plural(p.unreadable, "record"))
	warn(p.late > 0, "%s has %s of mappings and processes out of order, so some names may be wrong. Record with smaller rings (-m)",
		path, units.Plural(p.late, "record"))
	warn(len(p.sampled) > 1, "perf does not record MPI ranks: the ranks here are the processes in the order of their start, those with MPI first")
	return warnings
}

func (p *replay) sampleWarnings() []string {
	warnings := p.names.problems()
	warn := func(applies bool, text string) {
		if applies {
			warnings = append(warnings, text)
		}
	}
	warn(p.leftOut() != "", "the samples of "+p.leftOut()+" were left out: rankscope reads one event of time, and accesses to memory on x86-64")
	warn(p.hasAux, "the hardware trace in the file was left out, since rankscope does not decode Arm SPE or Intel PT")
	warn(!p.isX86(), fmt.Sprintf("the samples have no addresses: rankscope finds those only for x86-64, and the processor was of the kind %q", p.arch))
	warn(p.inCycles && p.count(forTime) > 0, "times are estimated from counts of cycles; `perf record -e cpu-clock` measures them")
	warn(p.throttled, "the kernel throttled the sampling, so times and counts are too low. Record at a lower frequency (-F)")
	warn(p.method != "" && !p.mapsData, "perf was not asked for the mappings of data, so only static variables have names. Record with -d")
	warn(p.names.sawHeap, "perf does not record allocations, so all heap blocks are one variable. `rankscope run --memory` names them by line")
	return warnings
}
