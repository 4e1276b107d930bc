package native

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/rankscope/rankscope/internal/trace"
)

// These mirror internal/probe/c/layout.h, where marks and ops have the values of trace.Flags and trace.Op.
const (
	codeLongCall = iota + 1
	codeMoment
	codePolls
	codeSend
	codePost
	codeReceive
	codeProbe
	codeFree
	codeSynchronise
	codeComplete
	codeCancel
	codeAbandon
	codeSyncWait
	codePause
	codeResume
	codeCollective
	codeCreate
	codeAccess
	codeIO
	codeEnter
	codeEnterAgain
	codeLeave
	codeLeaveForNow
	codeOpen

	codeLastPolls = 0x3f // like codePolls with an absolute time; only sealing writes it
	codeChanged   = 0x40
	codeCall      = 0x80

	cellCount = 256
)

// meanings gives each code's event, and whether that has the time of its call's end.
var meanings = [codeChanged]struct {
	kind  trace.Kind
	atEnd bool
}{
	codeSend: {trace.Send, false}, codePost: {trace.Post, false}, codeReceive: {trace.Receive, true},
	codeProbe: {trace.Probe, true}, codeFree: {trace.Free, true}, codeSynchronise: {trace.Synchronise, false},
	codeComplete: {trace.Complete, true}, codeCancel: {trace.Cancel, true}, codeAbandon: {trace.Abandon, true},
	codeSyncWait: {trace.SyncWait, false}, codePause: {trace.Pause, true}, codeResume: {trace.Resume, true},
	codeCollective: {trace.Collective, false}, codeCreate: {trace.Create, true}, codeAccess: {trace.Access, false},
	codeIO: {trace.IO, false},
}

// callee is what the record of a call stands for.
type callee struct {
	region trace.RegionID
	site   trace.SiteID
}

var (
	noCallee     = callee{trace.NoRegion, trace.NoSite}
	errMalformed = errors.New("a block of events is malformed")
)

// decoder turns one thread's stretches into events. See internal/probe/c/tape.h.
type decoder struct {
	scale   scale
	shift   uint32
	ranks   int32
	callees []callee // by record

	timers     map[uint64]trace.RegionID // by number
	openTimers openTimers
	earliest   trace.Time // at which the next open timer can have been entered

	// A call's events follow its record, perhaps into the next stretch, so its Leave waits for what comes after them.
	open        callee
	latest, end trace.Time // of the latest event, and of the open call

	stretch
	at, cell     int // in the codes, and the record by which cells are chosen
	now, request uint64
	cells        [cellCount][8]uint64
	malformed    bool
}

func (d *decoder) begin(s stretch) {
	d.stretch, d.at, d.cell, d.now, d.request, d.malformed = s, 0, 0, s.First, s.Request, false
	clear(d.cells[:])
	if d.open == noCallee {
		d.latest = d.time(s.First)
		d.end = d.latest
	}
}

func (d *decoder) done() bool { return d.at >= len(d.codes) || d.malformed }

// time converts from the trace's unit. It is no earlier than the latest event: cores' counters differ by a little.
func (d *decoder) time(units uint64) trace.Time { return max(d.latest, d.exactTime(units)) }

func (d *decoder) exactTime(units uint64) trace.Time {
	ticks := int64(units<<(d.shift&63) - d.scale.tick)
	return d.scale.start + trace.Time(float64(ticks)*d.scale.nsPerTick)
}

func (d *decoder) nextCode() (value uint64) {
	for shift := uint(0); d.at < len(d.codes); shift += 7 {
		b := d.codes[d.at]
		d.at++
		value |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return value
		}
	}
	d.malformed = true
	return 0
}

func (d *decoder) nextTime() (value uint64) {
	for i, shift := len(d.times)-1, uint(0); i >= 0; i, shift = i-1, shift+7 {
		b := d.times[i]
		value |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			d.times = d.times[:i]
			return value
		}
	}
	d.malformed = true
	return 0
}

// nextTimes gives two. Their lengths are as good as random, so unless one is over four bytes it takes no branch on them.
func (d *decoder) nextTimes() (first, second uint64) {
	if n := len(d.times); n >= 8 {
		word := binary.BigEndian.Uint64(d.times[n-8:])
		ends := ^word & 0x8080808080808080
		firstBits, bothBits := uint(bits.TrailingZeros64(ends)+1), uint(bits.TrailingZeros64(ends&(ends-1))+1)
		if firstBits <= 32 && bothBits-firstBits <= 32 && bothBits <= 64 {
			d.times = d.times[:n-int(bothBits/8)]
			return joinSevens(word, firstBits), joinSevens(word>>(firstBits&63), bothBits-firstBits)
		}
	}
	return d.nextTime(), d.nextTime()
}

// joinSevens decodes the number in the low bits of a word, of which there are at most 32.
func joinSevens(word uint64, length uint) uint64 {
	word &= 1<<(length&63) - 1
	return word&0x7f | word>>1&(0x7f<<7) | word>>2&(0x7f<<14) | word>>3&(0x7f<<21)
}

func (d *decoder) callee(record uint64) callee {
	if record >= uint64(len(d.callees)) || d.callees[record].region == trace.NoRegion {
		d.malformed = true
		return noCallee
	}
	return d.callees[record]
}

// push adds an event in place, which is much faster than building and copying it. The batch has room.
func push(batch []trace.Event, kind trace.Kind, at trace.Time, c callee) ([]trace.Event, *trace.Event) {
	batch = batch[:len(batch)+1]
	e := &batch[len(batch)-1]
	*e = trace.Event{}
	e.Time, e.Region, e.Site, e.Peer, e.Kind = at, c.region, c.site, trace.NoRank, kind
	return batch, e
}

// leave ends the open call, if there is one.
func (d *decoder) leave(batch []trace.Event) []trace.Event {
	if d.open.region != trace.NoRegion {
		batch, _ = push(batch, trace.Leave, d.end, d.open)
		d.open, d.latest = noCallee, d.end
	}
	return batch
}

// fill decodes until the stretch ends or the batch has no room for a record's two events. Calls, being most of the
// work, are decoded in this very loop.
func (d *decoder) fill(batch []trace.Event) []trace.Event {
	for codes := d.codes; len(batch)+2 <= cap(batch) && uint(d.at) < uint(len(codes)) && !d.malformed; {
		code := codes[d.at]
		d.at++
		switch {
		case code >= codeCall && d.at < len(codes):
			d.cell = int(code-codeCall)<<8 | int(codes[d.at])
			d.at++
		case code < codeCall && meanings[code%codeChanged].kind != 0:
			batch = d.event(batch, code)
			continue
		case code == codeLongCall && d.at+1 < len(codes):
			d.cell = int(codes[d.at])<<8 | int(codes[d.at+1])
			d.at += 2
		case code == codeOpen:
			batch = d.openTimer(batch)
			continue
		default:
			batch = d.other(d.leave(batch), code)
			continue
		}

		var gap, duration uint64
		if n := len(d.times); n >= 2 && d.times[n-1]|d.times[n-2] < 0x80 {
			gap, duration, d.times = uint64(d.times[n-1]), uint64(d.times[n-2]), d.times[:n-2]
		} else {
			gap, duration = d.nextTimes()
		}
		c := d.callee(uint64(d.cell))
		if d.malformed {
			break
		}
		batch = d.leave(batch)
		start := d.now + gap
		d.now, d.latest = start+duration, d.time(start)
		d.open, d.end = c, d.time(d.now)
		batch, _ = push(batch, trace.Enter, d.latest, c)
	}
	return batch
}

// other decodes a record that is neither a call nor an event of one.
func (d *decoder) other(batch []trace.Event, code byte) []trace.Event {
	switch code {
	case codeMoment:
		d.now += d.nextTime()
		d.latest = d.time(d.now)
		d.end = d.latest
	case codeEnter, codeEnterAgain, codeLeave, codeLeaveForNow:
		return d.timer(batch, code)
	case codePolls, codeLastPolls:
		return d.polls(batch, code == codeLastPolls)
	default:
		d.malformed = true
	}
	return batch
}

func (d *decoder) polls(batch []trace.Event, absolute bool) []trace.Event {
	if absolute {
		d.now = 0
	}
	d.now += d.nextTime()
	span, ticks := d.nextTime(), int64(d.nextTime())
	c, calls := d.callee(d.nextCode()), int64(d.nextCode())
	if d.malformed = d.malformed || calls <= 0 || ticks < 0; d.malformed {
		return batch
	}
	d.latest = d.time(d.now)
	d.end = d.latest
	batch, e := push(batch, trace.Polls, d.latest, c)
	e.Number, e.Bytes = calls, int64(d.scale.duration(ticks))
	e.Received = int64(max(d.time(d.now+span), d.latest+trace.Time(e.Bytes)))
	return batch
}

func (d *decoder) event(batch []trace.Event, code byte) []trace.Event {
	changed := code >= codeChanged
	code %= codeChanged
	cell := &d.cells[uint8(d.cell*5+int(code))]
	if changed {
		d.change(cell)
	}
	c, detail := d.open, cell[1]
	if origin := uint16(detail); origin != 0 {
		c = d.callee(uint64(origin))
	}
	if d.malformed = d.malformed || int64(cell[5]) < 0; d.malformed {
		return batch
	}
	meaning := &meanings[code]
	if meaning.atEnd {
		d.latest = d.end
	}
	batch = batch[:len(batch)+1]
	e := &batch[len(batch)-1]
	e.Time, e.Region, e.Site, e.Kind, e.Request, e.Received, e.Number = d.latest, c.region, c.site, meaning.kind, 0, 0, 0
	if cell[0] != 0 {
		request := d.request + uint64(int64(cell[0])>>1)
		e.Request, d.request = trace.RequestID(request), max(d.request, request)
	}
	e.Flags, e.Op, e.Size = trace.Flags(detail>>16)&knownMarks, trace.Op(detail>>28), int32(detail>>36)
	e.Object, e.Peer, e.Tag, e.Bytes = trace.ObjectID(cell[2]), toRank(cell[3], d.ranks), int32(cell[4]), int64(cell[5])
	switch {
	case code >= codeCollective:
		e.Received, e.Number = max(0, int64(cell[6])), int64(cell[7])
	case code == codeComplete:
		e.Bytes, e.Received = 0, e.Bytes
	case code == codeSyncWait:
		e.Bytes = int64(d.scale.duration(e.Bytes))
	}
	return batch
}

// change applies a byte that says which fields differ from the cell's, and a difference for each.
func (d *decoder) change(cell *[8]uint64) {
	if d.at == len(d.codes) {
		d.malformed = true
		return
	}
	fields := d.codes[d.at]
	d.at++
	for ; fields != 0; fields &= fields - 1 {
		zigzag := d.nextCode()
		cell[bits.TrailingZeros8(fields)%8] += zigzag>>1 ^ -(zigzag & 1)
	}
}
