package otf2

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/trace"
)

// batchSize is where a batch ends. Its last record may take it further.
const batchSize = 256

// decoder turns the records of one location into events.
type decoder struct {
	scanner
	batch []trace.Event

	tick, lastTick uint64 // as stored
	now            trace.Time
	line           line
	lines          correction // those from `line` on
	scale          scale
	lineEnd        uint64 // the last tick that is both on that line and in the file
	last           trace.Time
	timed          bool // a time has been read, and nothing lost since

	stack
	recent     *[recentRegions]recentRegion // by the low bits of the id in the file
	recentComm recentComm
	plain      bool       // the thread has Enter and Leave records, so its calling contexts are ignored
	path       []pathStep // otherwise, those of the open regions

	run      *run
	streams  *streams
	location *location
	thread   int
	mappings *[mapKinds]mapping

	attributes []attribute // of the record being read, in an archive of rankscope's own
	ledger
	windowState

	lostAt               trace.Time
	losing, lost         bool // events are being lost now, or have ever been
	finished, hasSkipped bool
}

func (s *streams) newDecoder(thread int) *decoder {
	r, l := s.run, s.threads[thread]
	d := &decoder{run: r, streams: s, location: l, thread: thread, scale: r.scale, tick: l.first, lastTick: l.last, last: l.end}
	d.now, d.stack = max(l.begin, s.model.Begin), newStack()
	d.batch = make([]trace.Event, 0, min(batchSize, max(l.size, 0)/4+2))
	own, err := &locals{}, l.unusable
	if err == nil && !l.noLocals && l.size != noFile {
		own, err = readLocals(r.pathOf(l, ".def"), r.definitionChunk)
	}
	switch {
	case err != nil:
		s.noteDamage(lossOfAll(err))
		d.ended, d.losing, d.lostAt = true, true, d.now
	case l.size == noFile:
		d.ended = true
	default:
		d.scanner, d.mappings, d.lines = *r.scan(l, bufferSize), &own.mappings, newCorrection(own.offsets)
		d.line = d.lines[0]
	}
	return d
}

func (d *decoder) global(kind int, id uint32) uint32 { return d.mappings[kind].global(id) }

// fill makes the next batch, which may be empty. It gives false once there are no more.
func (d *decoder) fill() bool {
	d.batch = d.batch[:0]
	if d.finished {
		return false
	}
	room := min(cap(d.batch), batchSize)
	for !d.finished && len(d.batch) < room {
		if d.recent != nil && d.timed && !d.big {
			d.readCommonItems(room)
		}
		if len(d.batch) < room {
			d.readItem()
		}
	}
	return true
}

// readItem reads a time, or a record with its attributes.
func (d *decoder) readItem() {
	id, ok := d.next()
	d.attributes = d.attributes[:0]
	if ok && id == markAttributes {
		if d.run.extras != nil {
			d.readAttributes()
		}
		id, ok = d.next()
	}
	switch {
	case !ok:
		d.stop()
	case id == markTime:
		d.setTime(d.fixed(8))
	case !d.timed:
		d.damaged(untimed)
	default:
		if d.readRecord(id); d.bad {
			d.damaged("a record does not fit its length")
		}
	}
}

func (d *decoder) setTime(tick uint64) {
	if tick < d.tick || tick > d.lastTick {
		// A file that is cut may end in a time that no record follows, and so lies after the last.
		offset := d.offset()
		id, ok := d.next()
		if ok && id == markAttributes {
			_, ok = d.next()
		}
		if ok {
			d.fault = &fault{d.scanner.path, offset, outOfOrder}
			d.damaged(outOfOrder)
		}
		return
	}
	if tick > d.line.until {
		d.lines = d.lines.from(tick)
		d.line = d.lines[0]
	}
	d.tick, d.lineEnd, d.timed = tick, min(d.line.until, d.lastTick), true
	d.now = max(d.now, min(d.scale.time(d.line.correct(tick)), d.last))
	if d.losing {
		d.endLoss(d.now)
	}
}

// stop deals with the end of the file, or with a fault.
func (d *decoder) stop() {
	d.attributes, d.bad = nil, false
	if d.fault != nil {
		d.streams.noteDamage(lossAt(&d.scanner))
		if !d.losing {
			d.lostAt = d.now
		}
		if d.rehearsal {
			d.note(note{what: losing})
		}
		d.losing, d.lost, d.timed, d.tick = true, true, false, d.location.first
		d.stack, d.path, d.requests, d.targets = newStack(), nil, requestTable{}, requestTable{}
		if d.skipChunk() {
			return
		}
	}
	if d.finished = true; d.losing {
		d.endLoss(trace.EndOfTime)
	} else {
		d.leaveImplied()
	}
}

func (d *decoder) endLoss(until trace.Time) {
	e := d.add(trace.Lost)
	e.Time, e.Received, d.losing = d.lostAt, int64(until), false
}

// skipped notes the first record of the thread that makes no sense, though it can be read.
func (d *decoder) skipped(what string) {
	if !d.hasSkipped && !d.bad {
		d.hasSkipped = true
		d.streams.noteDamage(fmt.Sprintf("%s has an event with %s at byte %d, and all such are left out", d.scanner.path, what, d.offset()))
	}
}

// readRecord leaves alone the records for which the model has no place.
func (d *decoder) readRecord(id byte) {
	switch id {
	case evtEnter, evtLeave:
		d.readCall(id)
	case evtSend, evtIsend:
		d.readSend(id)
	case evtRecv, evtIrecv:
		d.readReceive(id)
	case evtIrecvRequest:
		d.begin(d.add(trace.Post), requestKey{raw: d.c64()})
	case evtIsendComplete:
		d.readEnd(trace.Complete)
	case evtCancelled:
		d.readEnd(trace.Cancel)
	case evtCollectiveEnd:
		d.keep(d.addCollective(readCollective(&d.fields)))
	case evtCollectiveRequest:
		d.readCollectiveRequest()
	case evtCollectiveComplete:
		d.readCollectiveComplete()
	case evtCommCreate:
		d.create(trace.NewComm, d.comm(d.c32()))
	case evtCommDestroy:
		d.free(d.comm(d.c32()))
	case evtMetric:
		d.readMetrics()
	case evtOnOff:
		d.readSwitch()
	case evtUnsignedParameter:
		if len(d.attributes) > 0 {
			d.keep(d.add(0))
		}
	case evtContextEnter, evtContextLeave, evtContextSample:
		if !d.run.hasTrialContexts() && !d.plain {
			d.readContext(id)
		}
	case evtWinCreate, evtWinDestroy, evtRmaCollectiveEnd, evtGroupSync, evtRequestLock, evtAcquireLock, evtReleaseLock,
		evtRmaSync, evtPut, evtGet, evtAtomic, evtRmaCompleteBlocking, evtRmaComplete, evtRmaCompleteRemote:
		d.readOneSided(id)
	case evtIoCreate, evtIoDestroy, evtIoDuplicate, evtIoBegin, evtIoComplete, evtIoCancelled:
		d.readIO(id)
	}
}

// add starts an event in the open call. It is built in place, since copying what was just stored stalls the
// processor. keep has to follow before the next.
func (d *decoder) add(kind trace.Kind) *trace.Event {
	d.batch = append(d.batch, trace.Event{})
	e, top := &d.batch[len(d.batch)-1], d.top()
	e.Time, e.Region, e.Site, e.Peer, e.Kind = d.now, top.region, top.site, trace.NoRank, kind
	return e
}

// keep ends the event that add started, and reports whether it stays.
func (d *decoder) keep(e *trace.Event) bool {
	if d.bad || len(d.attributes) > 0 && !d.restore(e) {
		d.batch = d.batch[:len(d.batch)-1]
		return false
	}
	switch e.Kind {
	case trace.Enter:
		d.push(e)
	case trace.Leave:
		d.popTo(d.innermost(e.Region))
	}
	return true
}

func (d *decoder) restore(e *trace.Event) bool {
	if !d.run.extras.restoreEvent(e, d.attributes) {
		d.skipped("attributes that are out of range")
	}
	return e.Kind != 0
}

func (d *decoder) readAttributes() {
	for range d.count(uint64(d.c32())) {
		id, typ := d.global(mapAttribute, d.c32()), d.u8()
		value := d.value(typ)
		if kind := int(typ) - typeString; 0 <= kind && kind < mapKinds && kind != mapLocation {
			value = uint64(d.global(kind, uint32(value)))
		}
		d.attributes = append(d.attributes, attribute{id, value})
	}
	if d.bad {
		d.damaged("an attribute list does not fit its length")
	}
}
