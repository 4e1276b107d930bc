package native

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// batchLength keeps a batch in the processor's first cache.
const batchLength = 256

// streams reads one rank's events. It opens the file for each block, so that any number can be read side by side.
type streams struct {
	path    string
	file    *rankFile
	info    os.FileInfo
	find    locate
	timers  map[uint64]trace.RegionID // by number
	process *trace.Process

	callees   []callee
	threads   []uint16
	positions map[uint16]record
	// current lists the blocks of the file that is now at the path, which may have been sealed since we read it.
	current []placedStretch
	losses  []loss
}

// loss is a time of which a thread's events cannot be read.
type loss struct {
	thread      int
	from, until trace.Time
	cause       error
}

// errReported is the cause of a loss that Process.Damage has told of.
var errReported = errors.New("a part of the file is missing")

func (s *streams) prepare() {
	s.threads, s.positions, s.current = s.file.threadNumbers(), map[uint16]record{}, s.file.stretches
	for _, r := range s.file.records {
		if r.kind() == kindThread {
			s.positions[r.Thread] = r
		} else if r.kind() == kindCall {
			for len(s.callees) <= int(r.Detail) {
				s.callees = append(s.callees, noCallee)
			}
			s.callees[r.Detail].region, s.callees[r.Detail].site = s.find(r)
		}
	}
}

func (s *streams) Process() *trace.Process { return s.process }
func (s *streams) Close() error            { return nil }

// timeOf converts from the trace's unit.
func (f *rankFile) timeOf(units uint64) trace.Time {
	return f.time(max(f.Begin.Tick, units<<f.TimeShift))
}

func (f *rankFile) stretchesOf(thread uint16) []placedStretch {
	first, _ := slices.BinarySearchFunc(f.stretches, placedStretch{indexEntry: indexEntry{Thread: uint32(thread)}}, compareStretches)
	end, _ := slices.BinarySearchFunc(f.stretches, placedStretch{indexEntry: indexEntry{Thread: uint32(thread) + 1}}, compareStretches)
	return f.stretches[first:end]
}

// visit gives access to the block of a stretch.
func (s *streams) visit(wanted placedStretch, read func(io.ReaderAt, placedStretch) error) error {
	if wanted.tail != nil {
		return read(nil, wanted)
	}
	if s.file.isCut && wanted.end() > s.file.size {
		return errReported
	}
	source, info, err := openRankFile(s.path)
	if err != nil {
		return err
	}
	defer source.Close()
	if !os.SameFile(info, s.info) {
		replacement, err := parseRankFile(source, info.Size(), withoutTails)
		if err != nil {
			return err
		}
		s.info, s.current = info, replacement.stretches
	}
	i, found := slices.BinarySearchFunc(s.current, wanted, compareStretches)
	if !found {
		return errors.New("the file was replaced while it was being read")
	}
	return read(source, s.current[i])
}

// walk goes through a thread's stretches from a time on. It calls `lost` for each that is missing or that `take` fails
// on, and stops when either returns false.
func (s *streams) walk(thread int, from trace.Time, take func(placedStretch) (bool, error), lost func(loss) bool) bool {
	f := s.file
	report := func(l loss) bool {
		if l.until < from {
			return true
		}
		s.losses = append(s.losses, l)
		return lost(l)
	}
	sequence, reached, hasTail := uint64(0), s.process.Begin, false
	for _, placed := range f.stretchesOf(s.threads[thread]) {
		first, last := f.timeOf(placed.First), f.timeOf(placed.Last)
		if placed.Sequence != sequence && !report(loss{thread, reached, first, errors.New("a block of events is missing")}) {
			return false
		}
		sequence, reached, hasTail = placed.Sequence+1, last, placed.tail != nil
		if last+1 < from { // the decoder rounds its own way
			continue
		}
		if more, err := take(placed); !more || err != nil && !report(loss{thread, first, last, err}) {
			return false
		}
	}
	return hasTail || !f.mayLack && (f.sealed || !f.isCut) || report(loss{thread, reached, s.process.End, errReported})
}

func (s *streams) Events(thread int, from trace.Time) iter.Seq[[]trace.Event] {
	return func(yield func([]trace.Event) bool) {
		if s.process.Trace == nil {
			return
		}
		d := &decoder{scale: s.file.scale, shift: s.file.TimeShift, ranks: s.file.Ranks, callees: s.callees, timers: s.timers,
			open: noCallee, latest: s.process.Begin, earliest: s.process.Begin}
		batch := make([]trace.Event, 0, batchLength)
		flush := func() bool {
			full := batch
			batch = batch[:0]
			return len(full) == 0 || yield(full)
		}
		var reader stretchReader
		take := func(placed placedStretch) (bool, error) {
			err := s.visit(placed, func(source io.ReaderAt, placed placedStretch) error {
				read, err := reader.read(source, placed)
				if err == nil {
					d.begin(read)
				}
				return err
			})
			for err == nil && !d.done() {
				if batch = d.fill(batch); !flush() {
					return false, nil
				}
			}
			d.openTimers = entered
			if err == nil && (d.malformed || len(d.times) > 0) {
				err = errMalformed
			}
			return true, err
		}
		lost := func(l loss) bool {
			var e *trace.Event
			batch = d.leave(batch)
			batch, e = push(batch, trace.Lost, max(d.latest, l.from), noCallee)
			d.latest, e.Received, d.openTimers = e.Time, int64(max(e.Time, l.until)), interrupted
			return flush()
		}
		if s.walk(thread, from, take, lost) {
			batch = s.addOpenCall(d.leave(batch), thread, d.latest)
			flush()
		}
	}
}

func (s *streams) Verify() {
	var reader stretchReader
	check := func(source io.ReaderAt, placed placedStretch) (err error) {
		if placed.tail == nil {
			_, err = reader.block(source, placed.indexEntry)
		}
		return err
	}
	for thread := range s.threads {
		if s.process.Trace != nil {
			s.walk(thread, 0, func(placed placedStretch) (bool, error) { return true, s.visit(placed, check) }, func(loss) bool { return true })
		}
	}
}

// Damage has a line for each thread that has lost events.
func (s *streams) Damage() []string {
	slices.SortFunc(s.losses, func(a, b loss) int { return cmp.Or(a.thread-b.thread, cmp.Compare(a.from, b.from)) })
	s.losses = slices.CompactFunc(s.losses, func(a, b loss) bool { return a.thread == b.thread && a.from == b.from })
	var lines []string
	news := slices.DeleteFunc(slices.Clone(s.losses), func(l loss) bool { return l.cause == errReported })
	for len(news) > 0 {
		n := 1
		for n < len(news) && news[n].thread == news[0].thread {
			n++
		}
		line := fmt.Sprintf("%s: the events of thread %d %s are lost", s.path, news[0].thread, between(news[0].from, news[0].until))
		if n > 1 {
			line += fmt.Sprintf(", and those of %s more up to %s", units.Plural(n-1, "block"), seconds(news[n-1].until))
		}
		lines, news = append(lines, fmt.Sprintf("%s: %v", line, news[0].cause)), news[n:]
	}
	return lines
}
