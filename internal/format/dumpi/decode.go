package dumpi

import (
	"io"
	"math"

	"github.com/rankscope/rankscope/internal/trace"
)

const (
	// A batch is handed out once it has this many events, which leaves room for those of one more call or step.
	fullBatch  = 240
	allThreads = -1
)

// decoder turns a rank's records into one thread's events. Handles belong to the rank, so it follows the records of
// the other threads too, and drops their events.
type decoder struct {
	scanner
	file    *rankFile
	clock   clock
	regions *[kindCount]trace.RegionID

	batch  [256]trace.Event
	length uint8
	yield  func([]trace.Event) bool // nil once it has had enough

	wanted  int // a lane
	current int // a thread
	// While the records are another lane's, `kept` and `keptLeft` have the batch's length and the time to go back to.
	isForeign bool
	kept      uint8
	keptLeft  trace.Time

	// These are about the call being decoded.
	place
	entered, left trace.Time

	unborn    []*object
	nextBirth int64 // where the first of those gets its handle
	objects   [files + 1]handles[*use]
	types     datatypes
	groups    groups
	groupWork int // done so far
	requests  requests
	arrivals  *arrivals // nil if the rank has no need of them
	functions cached[place]
	stacks    handles[[]place] // by thread, the functions that are open
}

// use is an object that has a handle.
type use struct {
	*object
	calls   int64    // collective ones so far
	pending *pending // a split collective on a file
}

func newDecoder(source io.ReaderAt, f *rankFile, regions *[kindCount]trace.RegionID, end int64) *decoder {
	d := &decoder{scanner: *newScanner(source, f.sections, end), clock: f.clock, file: f, regions: regions, unborn: f.objects,
		types: newDatatypes(f.sizes)}
	for i := range f.functions {
		d.functions.put(key{low: f.functions[i].address}, &f.functions[i].place)
	}
	return d
}

// run gives the events of a lane, or of all in the file's order. It reports whether all were taken.
func (d *decoder) run(lane int, yield func([]trace.Event) bool) bool {
	d.yield, d.left, d.wanted, d.current = yield, d.file.process.Begin, lane, -1
	for d.next() {
		r := &d.record
		if r.at >= d.nextBirth || r.mask&(hasWall|hasCounters) != hasWall || int(r.thread) != d.current ||
			r.action == entersFunction || r.action == leavesFunction || d.clock.drift != 0 {
			d.unusual(r)
		} else {
			d.entered = max(d.left, trace.Time(r.start-d.clock.zero))
			d.left, d.region = max(d.entered, trace.Time(r.stop-d.clock.zero)), d.regions[r.id]
			d.add(trace.Enter, d.entered)
			d.act(r)
			d.add(trace.Leave, d.left)
		}
		if d.length >= fullBatch {
			if d.flush(); d.yield == nil {
				return false
			}
		}
	}
	d.changeLane(lane)
	d.flush()
	return d.yield != nil
}

// changeLane drops what the last records added, if they were not of the lane that is wanted.
func (d *decoder) changeLane(lane int) {
	if d.isForeign {
		d.length, d.left = d.kept, d.keptLeft
	}
	d.isForeign, d.kept, d.keptLeft = lane != d.wanted && d.wanted != allThreads, d.length, d.left
}

// makeRoom comes before each step of a call that may have any number of events.
func (d *decoder) makeRoom() {
	if d.length >= fullBatch {
		d.flush()
	}
}

func (d *decoder) flush() {
	if d.isForeign {
		if d.length = d.kept; d.kept < fullBatch/2 {
			return
		}
	}
	if d.length > 0 && d.yield != nil && !d.yield(d.batch[:d.length]) {
		d.yield = nil
	}
	d.length, d.kept = 0, 0
}

// add appends an event of the current call. It is filled in place, which is much faster than building and copying it.
func (d *decoder) add(kind trace.Kind, at trace.Time) *trace.Event {
	e := &d.batch[d.length]
	d.length++
	*e = trace.Event{}
	e.Time, e.Region, e.Site, e.Peer, e.Kind = at, d.region, d.site, trace.NoRank, kind
	return e
}

// sized gives the bytes to put in an event, and flags it if they are unknown.
func sized(e *trace.Event, bytes int64) int64 {
	if bytes < 0 {
		e.Flags |= trace.Unsized
		return 0
	}
	return bytes
}

// unusual decodes what run leaves out for the sake of speed.
func (d *decoder) unusual(r *record) {
	if int(r.thread) != d.current {
		d.current = int(r.thread)
		d.changeLane(int(d.file.laneOf.get(r.thread)))
		d.enclose(d.stacks.get(r.thread))
	}
	if d.entered = d.left; r.mask&hasWall != 0 {
		d.entered = max(d.left, d.clock.time(r.start))
		d.left = max(d.entered, d.clock.time(r.stop))
	}
	for r.at >= d.nextBirth {
		d.bear()
	}
	if r.action == entersFunction || r.action == leavesFunction {
		d.function(r)
		return
	}
	d.region = d.regions[r.id]
	d.add(trace.Enter, d.entered)
	d.readings(r, 0, d.entered)
	d.act(r)
	d.readings(r, 8, d.left)
	d.add(trace.Leave, d.left)
}

// bear gives the next object its handle.
func (d *decoder) bear() *object {
	o := d.unborn[0]
	if d.unborn, d.nextBirth = d.unborn[1:], math.MaxInt64; len(d.unborn) > 0 {
		d.nextBirth = d.unborn[0].at
	}
	if isNull(o.space, o.handle) {
		return nil
	}
	d.objects[o.space].set(o.handle, &use{object: o})
	return o
}

// act adds the events between a call's Enter and its Leave.
func (d *decoder) act(r *record) {
	var on *use
	if r.subject != noSpace {
		if on = d.objects[r.subject].get(r.subjectHandle()); on == nil {
			return
		}
	}
	switch r.action {
	case endsOne, endsAll, endsAny, endsSome:
		d.endRequests(r)
	case starts:
		d.startRequests(r)
	case startsOther, cancels, freesRequest:
		d.changeRequest(r)
	case changesType:
		d.types.apply(r)
	case makesGroup:
		d.groups.apply(r, nil)
	case joinsSocket:
		d.create(r, trace.NoObject)
	case finalises:
		d.collective(d.objects[comms].get(worldHandle))
	case puts, gets, accumulates:
		d.access(r, on)
	case sends:
		d.send(r, on.object)
	case sendsLater, posts:
		d.request(r, on.object)
	case preparesSend, preparesReceive:
		d.prepare(r, on.object)
	case receives:
		d.receive(on.object, r.args.envelope(), r.status(r.args[r.fixed:], 0))
	case exchanges:
		d.send(r, on.object)
		d.receive(on.object, r.receivingHalf(), r.status(r.args[r.fixed:], 0))
	case probes:
		d.probe(r, on.object)
	case joins, barrier:
		d.collective(on)
	case broadcasts, reduces, reducesAll, scans, scansOthers, reducesAndScatters, gathers, scatters, gathersAll, exchangesAll:
		d.collectiveWithPayload(r, on)
	case copies, selects, splits, laysGrid, cutsGrid, links, merges, connects:
		d.collective(on)
		d.create(r, on.id)
	case frees:
		d.collective(on)
		d.add(trace.Free, d.left).Object = on.id
	case takesGroup:
		d.groups.apply(r, on.object)
	case synchronises:
		d.synchronise(r, on)
	case movesData:
		d.readOrWrite(r, on)
	case endsSplit:
		if on.pending != nil {
			d.end(on.pending, r.status(r.args[r.fixed:], 0))
			on.pending = nil
		}
	}
}

func (d *decoder) create(r *record, parent trace.ObjectID) {
	if d.nextBirth != r.at+1 {
		return
	}
	o := d.bear()
	if o == nil {
		return
	}
	e := d.add(trace.Create, d.left)
	e.Op = [...]trace.Op{comms: trace.NewComm, windows: trace.NewWindow, files: trace.NewFile}[o.space]
	e.Object, e.Number, e.Tag, e.Size, e.Flags = o.id, int64(parent), max(o.member, 0), o.size, o.flags
	if o.space == windows {
		e.Bytes = sized(e, int64(r.int("size")))
	}
}

// readings adds a record's counters, as they were at its start or, 8 bytes on, at its end.
func (d *decoder) readings(r *record, offset int, at trace.Time) {
	for i := range min(len(r.counters)/16, len(d.file.metrics)) {
		d.makeRoom()
		e := d.add(trace.Metric, at)
		e.Tag, e.Number = d.file.metrics[i], r.counters.long(16*i+offset)
	}
}
