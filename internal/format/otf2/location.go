package otf2

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strconv"

	"github.com/rankscope/rankscope/internal/trace"
)

// noFile is the size of a location that rightly has no event file.
const noFile = -1

// location is a thread, and what a look at both ends of its file has shown.
type location struct {
	locationDef
	thread trace.Thread
	size   int64 // of its event file

	unusable          error // why none of its events can be read
	cut               error // why its last events cannot, if not all
	damage            []string
	noLocals, mapsIDs bool

	hasEvents        bool
	first, last      uint64 // ticks as they are stored
	earliest, latest int64  // and corrected
	begin, end       trace.Time
	skew             skew
	command          []string
}

func (r *run) pathOf(l *location, extension string) string {
	return r.folder + "/" + strconv.FormatUint(l.id, 10) + extension
}

func (r *run) scan(l *location, buffer int) *scanner {
	s := newScanner(r.pathOf(l, ".evt"), l.size, r.eventChunk, buffer)
	s.hasEvents = true
	return s
}

func (l *location) isMissing() bool { return errors.Is(l.unusable, fs.ErrNotExist) }

// giveUp leaves all of the location's events out.
func (l *location) giveUp(cause error) {
	l.unusable, l.cut, l.hasEvents = cause, cause, false
	l.damage = []string{lossOfAll(cause)}
}

func lossOfAll(cause error) string { return cause.Error() + ", so its thread's events are lost" }

// lossAt describes the scanner's fault.
func lossAt(s *scanner) string {
	if s.fault.what == "" || s.chunkEnd >= s.size {
		return s.fault.Error() + ", so its thread's later events are lost"
	}
	return fmt.Sprintf("%v, so its thread's events from there to byte %d are lost", s.fault, s.chunkEnd)
}

// survey finds the times of a location's first and last record, in the first and last chunk that has a sound one.
func (r *run) survey(l *location, g *globals) {
	var err error
	if l.size, err = fileSize(r.pathOf(l, ".evt")); err != nil {
		l.giveUp(err)
		return
	}
	own, err := readLocals(r.pathOf(l, ".def"), r.definitionChunk)
	if err != nil {
		l.giveUp(err)
		return
	}
	l.noLocals, l.mapsIDs = own.absent, own.mapsIDs()

	lastChunk := max(l.size-2, 0) / r.eventChunk * r.eventChunk // the byte after an end mark may spill over
	s, firstChunk := r.scan(l, bufferSize), int64(0)
	for ; firstChunk <= lastChunk && !l.hasEvents; firstChunk += r.eventChunk {
		l.first, l.last, l.hasEvents = skim(s, firstChunk, 3, r.scale.mostTicks)
	}
	l.command = readCommand(s, &own.mappings[mapString], g)
	for chunk := lastChunk; chunk >= firstChunk-r.eventChunk; chunk -= r.eventChunk {
		_, last, found := skim(s, chunk, math.MaxInt, r.scale.mostTicks)
		if s.fault != nil && chunk == lastChunk {
			l.cut, l.damage = s.fault, []string{lossAt(s)}
		}
		if found && last-l.first <= r.scale.mostTicks {
			l.last = last
			break
		}
	}

	if !l.hasEvents {
		l.first, l.last = 1, 0 // so the decoder accepts no time either
		return
	}

	lines := newCorrection(own.offsets)
	l.earliest, l.latest = lines.from(l.first)[0].correct(l.first), lines.from(l.last)[0].correct(l.last)
	l.latest = max(l.earliest, l.latest)
	if n := len(own.offsets); n >= 2 {
		from, to := own.offsets[0], own.offsets[n-1]
		l.skew = skew{true, int64(l.first) - l.earliest, float64(from.amount-to.amount) / float64(to.at-from.at)}
	}
}

// skim gives the first and last time at which a chunk has a record, looking at no more than so many times.
// Where damage follows, the last time is not trusted: a wrong one is noticed only when the next is earlier.
func skim(s *scanner, chunk int64, mostTimes int, mostTicks uint64) (first, last uint64, found bool) {
	s.seek(chunk)
	var now, before uint64
	used, timed := 0, false
	for id, ok := s.next(); ok && s.offset() < chunk+s.chunkSize && used < mostTimes; id, ok = s.next() {
		switch {
		case id == markTime:
			if now, timed = s.fixed(8), true; used > 0 && (now < last || now-first > mostTicks) {
				s.damaged(outOfOrder)
			}
		case id == markAttributes:
		case !timed:
			s.damaged(untimed)
		case used == 0:
			first, last, used = now, now, 1
		case now != last:
			before, last = last, now
			if used++; mostTimes == math.MaxInt {
				before, last = s.skipCommonItems(before, last, first+mostTicks)
				now = last
			}
		}
	}
	if s.fault != nil && s.fault.what == outOfOrder && now < last && (used == 1 || now >= before) {
		return first, before, used > 1
	}
	return first, last, used > 0
}

const (
	outOfOrder = "a time is out of order"
	untimed    = "an event has no time"
)

// readCommand looks for ProgramBegin among a file's first few items.
func readCommand(s *scanner, strings *mapping, g *globals) []string {
	s.seek(0)
	for range 8 {
		if id, ok := s.next(); ok && id == evtProgramBegin {
			command := []string{g.text(strings.global(s.c32()))}
			length := 0
			for range s.count(uint64(s.c32())) {
				argument := g.text(strings.global(s.c32()))
				if length += len(argument) + 1; length > maxString {
					break
				}
				command = append(command, argument)
			}
			if !s.bad && command[0] != "" {
				return command
			}
		}
	}
	return nil
}
