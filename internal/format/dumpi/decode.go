package dumpi

import (
	"io"

	"github.com/rankscope/rankscope/internal/trace"
)

const (
	batchSize  = 256
	allThreads = -1
)

// decoder turns a rank's records into one thread's events. Handles belong to the rank, so it follows the records of
// the other threads too, and drops their events.
type decoder struct {
	*scanner
	file    *rankFile
	regions *[kindCount]trace.RegionID
	batch   []trace.Event

	// These are about the call being decoded.
	place
	entered, left trace.Time

	unborn    []*object
	objects   [files + 1]handles[*use]
	types     datatypes
	groups    groups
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
	d := &decoder{scanner: newScanner(source, f.sections, end), file: f, regions: regions, unborn: f.objects,
		types: newDatatypes(f.sizes)}
	d.batch = make([]trace.Event, 0, min(batchSize+batchSize/8, max(0, end-f.records)/8))
	for i := range f.functions {
		d.functions.put(key{low: f.functions[i].address}, &f.functions[i].place)
	}
	return d
}

// run gives the events of a thread, or of all in the file's order. It reports whether all were taken.
func (d *decoder) run(thread int, yield func([]trace.Event) bool) bool {
	r, f := &d.record, d.file
	latest := f.process.Begin
	for d.next() {
		mark := len(d.batch)
		if d.entered, d.left = latest, latest; r.mask&hasWall != 0 {
			d.entered = max(latest, f.clock.time(r.start))
			d.left = max(d.entered, f.clock.time(r.stop))
		}
		if r.action == entersFunction || r.action == leavesFunction {
			d.function(r)
		} else {
			d.call(r)
		}
		if int(r.thread) != thread && thread != allThreads {
			d.batch = d.batch[:mark]
			continue
		}
		if latest = d.left; r.action == entersFunction {
			latest = d.entered
		}
		if len(d.batch) >= batchSize {
			if !yield(d.batch) {
				return false
			}
			d.batch = d.batch[:0]
		}
	}
	d.left = latest
	return len(d.batch) == 0 || yield(d.batch)
}

// add appends an event of the current call. It is filled in place, which is much faster than building and copying it.
func (d *decoder) add(kind trace.Kind, at trace.Time) *trace.Event {
	n := len(d.batch)
	if n < cap(d.batch) {
		d.batch = d.batch[:n+1]
		d.batch[n] = trace.Event{}
	} else {
		d.batch = append(d.batch, trace.Event{})
	}
	e := &d.batch[n]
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

func (d *decoder) call(r *record) {
	d.region, d.site = d.regions[r.id], trace.NoSite
	if stack := d.stacks.get(r.thread); len(stack) > 0 {
		d.site = stack[len(stack)-1].site
	}
	d.add(trace.Enter, d.entered)
	if r.mask&hasCounters != 0 {
		d.readings(r, 0, d.entered)
	}
	for len(d.unborn) > 0 && d.unborn[0].at <= r.at {
		d.bear()
	}
	if r.subject == noSpace {
		d.local(r)
	} else if on := d.objects[r.subject].get(r.subjectHandle()); on != nil {
		d.act(r, on)
	}
	if r.mask&hasCounters != 0 {
		d.readings(r, 8, d.left)
	}
	d.add(trace.Leave, d.left)
}

// bear gives the next object its handle.
func (d *decoder) bear() *object {
	o := d.unborn[0]
	if d.unborn = d.unborn[1:]; isNull(o.space, o.handle) {
		return nil
	}
	d.objects[o.space].set(o.handle, &use{object: o})
	return o
}

// local decodes a call that names no object.
func (d *decoder) local(r *record) {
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
	}
}

func (d *decoder) act(r *record, on *use) {
	switch r.action {
	case puts, gets, accumulates:
		d.access(r, on)
	case sends:
		d.send(r, on.object)
	case sendsLater, posts, preparesSend, preparesReceive:
		d.request(r, on.object)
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
	if len(d.unborn) == 0 || d.unborn[0].at != r.at+1 {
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
		e := d.add(trace.Metric, at)
		e.Tag, e.Number = d.file.metrics[i], r.counters.long(16*i+offset)
	}
}

// function enters or leaves one of the program's own.
func (d *decoder) function(r *record) {
	const searched = 1024 // frames that a long jump may have left
	own := d.functions.get(key{low: uint64(r.args.long(0))})
	if own == nil {
		return
	}
	d.region, d.site = own.region, trace.NoSite
	stack := d.stacks.get(r.thread)
	if r.action == entersFunction {
		d.add(trace.Enter, d.entered)
		if r.mask&hasCounters != 0 {
			d.readings(r, 0, d.entered)
		}
		if len(stack) < mostDepth {
			d.stacks.set(r.thread, append(stack, *own))
		}
		return
	}
	if r.mask&hasCounters != 0 {
		d.readings(r, 8, d.left)
	}
	d.add(trace.Leave, d.left)
	for i := len(stack) - 1; i >= max(0, len(stack)-searched); i-- {
		if stack[i] == *own {
			d.stacks.set(r.thread, stack[:i])
			break
		}
	}
}
