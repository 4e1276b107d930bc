package overview

import (
	"iter"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/nest"
	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/trace"
)

// kind is how a region is counted.
type kind struct {
	isMPI, lifecycle bool
	self             uint8 // its index in Cell.OnHost
}

func kindsOf(d *trace.Definitions, followed []trace.RegionID) []kind {
	kinds := make([]kind, len(d.Regions))
	for i, region := range d.Regions {
		function, _ := mpi.Lookup(region.Name)
		kinds[i] = kind{region.Paradigm == trace.MPI, function.Class == mpi.Lifecycle, MostRegions}
	}
	for i, region := range followed {
		kinds[region].self = uint8(i)
	}
	return kinds
}

// reader works out one traced rank at a time, in strips that it uses again.
type reader struct {
	*Grid
	eventsOnly bool
	kinds      []kind
	end        trace.Time // of the rank's trace

	all                           strip // holds those below
	lived, lost, lifecycle, inMPI strip
	threadInMPI                   strip
	// A Pause takes away all time after it, and a Resume gives it back, so they may be on different threads. That is
	// `paused` in its own column, and the whole of each later one, which `pauses` counts.
	paused, pauses    strip
	onHost, onDevices [MostRegions + 1]strip
}

func newReader(g *Grid, d *trace.Definitions, kinds []kind) *reader {
	r := &reader{Grid: g, eventsOnly: d.EventsOnly, kinds: kinds}
	strips := []*strip{&r.lived, &r.lost, &r.lifecycle, &r.inMPI, &r.threadInMPI, &r.paused, &r.pauses}
	if len(g.Regions) > 0 {
		for i := range r.onHost {
			strips = append(strips, &r.onHost[i], &r.onDevices[i])
		}
	}
	r.all = make(strip, len(strips)*g.Columns)
	for i, s := range strips {
		*s = r.all[i*g.Columns:][:g.Columns]
	}
	return r
}

func (r *reader) read(streams trace.Streams) {
	clear(r.all)
	p := streams.Process()
	within := r.Range
	r.end = p.End
	if p.Trace.Stopped != "" {
		r.end, within.Until = min(r.end, p.Trace.StoppedAt), min(within.Until, p.Trace.StoppedAt)
	}
	r.cover(r.lived, p.Begin, r.end)
	if p.Paused > 0 || r.eventsOnly { // the range may begin in a pause
		within.From = 0
	}
	for i, thread := range p.Threads {
		switch events := nest.Events(streams, i, within); {
		case thread.Kind == trace.MetricSource:
		case len(r.Regions) > 0 && thread.Kind == trace.DeviceStream:
			r.followRegions(events, r.onDevices[:])
		case len(r.Regions) > 0:
			r.followRegions(events, r.onHost[:])
		case thread.Kind == trace.CPUThread:
			r.followMPI(events)
		}
		switch {
		case !p.Concurrent:
			for column, spent := range r.threadInMPI {
				r.inMPI[column] += spent
			}
		case r.threadInMPI.sum() > r.inMPI.sum():
			copy(r.inMPI, r.threadInMPI)
		}
		clear(r.threadInMPI)
	}
}

func (s strip) sum() (total time.Duration) {
	for _, d := range s {
		total += d
	}
	return total
}

// followMPI books a thread's outermost MPI calls.
func (r *reader) followMPI(events iter.Seq[*trace.Event]) {
	var depth int
	var entered trace.Time
	for e := range events {
		switch {
		case e.Kind == trace.Enter && r.kinds[e.Region].isMPI:
			if depth++; depth == 1 {
				entered = e.Time
			}
		case e.Kind == trace.Leave && r.kinds[e.Region].isMPI:
			switch depth--; {
			case depth > 0:
			case e.Flags&trace.Unreturned != 0:
				r.cover(r.lost, entered, e.Time)
			case r.kinds[e.Region].lifecycle:
				r.cover(r.lifecycle, entered, e.Time)
			default:
				r.cover(r.threadInMPI, entered, e.Time)
			}
		case e.Kind == trace.Polls && depth == 0:
			for i, part := range r.overlaps(e.Time, e.Until()) {
				_, spent := e.PollsIn(part)
				r.threadInMPI[i] += spent
			}
		default:
			r.noteGap(e)
		}
	}
}

// followRegions books each moment of a thread to its innermost region.
func (r *reader) followRegions(events iter.Seq[*trace.Event], self []strip) {
	var stack []uint8
	var since trace.Time
	for e := range events {
		if e.Kind != trace.Enter && e.Kind != trace.Leave {
			r.noteGap(e)
			continue
		}
		if len(stack) > 0 {
			r.cover(self[stack[len(stack)-1]], since, e.Time)
		}
		if since = e.Time; e.Kind == trace.Enter {
			stack = append(stack, r.kinds[e.Region].self)
		} else {
			stack = stack[:len(stack)-1]
		}
	}
}

func (r *reader) noteGap(e *trace.Event) {
	switch e.Kind {
	case trace.Lost:
		r.cover(r.lost, e.Time, e.Until())
	case trace.Pause, trace.Resume:
		sign := time.Duration(1)
		if e.Kind == trace.Resume {
			sign = -1
		}
		for i, rest := range r.overlaps(e.Time, r.end) {
			r.paused[i] += sign * rest.Until.Sub(rest.From)
			r.pauses[i] += sign
			break
		}
	}
}

func (r *reader) addTo(row []Cell) {
	var pauses time.Duration
	for i := range row {
		column := r.Column(i)
		paused := max(0, r.paused[i]+pauses*max(0, min(column.Until, r.end).Sub(column.From)))
		pauses += r.pauses[i]
		recorded := max(0, r.lived[i]-r.lost[i]-paused)
		lifecycle := min(r.lifecycle[i], recorded)
		cell := &row[i]
		cell.Recorded += recorded
		cell.Lifecycle += lifecycle
		cell.InMPI += min(r.inMPI[i], recorded-lifecycle)
		if len(r.Regions) == 0 {
			continue
		}
		for region := range r.onHost {
			cell.OnHost[region] += r.onHost[region][i]
			cell.OnDevices[region] += r.onDevices[region][i]
		}
	}
}
