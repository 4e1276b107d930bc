package native

import "github.com/rankscope/rankscope/internal/trace"

// openTimers says what to make of the open timers with which a stretch begins.
type openTimers uint8

const (
	unentered   openTimers = iota // reading starts here, so they get their true Enter
	entered                       // the stretch before has been read
	interrupted                   // events were lost, which ends what was open
)

// timer decodes a start or a stop. A running rank may have a timer that is newer than the run's names, and is left out.
func (d *decoder) timer(batch []trace.Event, code byte) []trace.Event {
	d.now += d.nextTime()
	region, known := d.timers[d.nextCode()]
	if d.malformed || !known {
		return batch
	}
	d.latest = d.time(d.now)
	d.end = d.latest
	kind := trace.Enter
	if code >= codeLeave {
		kind = trace.Leave
	}
	batch, e := push(batch, kind, d.latest, callee{region, trace.NoSite})
	if code == codeEnterAgain || code == codeLeaveForNow {
		e.Flags = trace.Clipped
	}
	return batch
}

func (d *decoder) openTimer(batch []trace.Event) []trace.Event {
	since, value := d.First-d.nextTime(), d.nextCode()
	region, known := d.timers[value/2]
	if d.malformed || !known || d.openTimers == entered {
		return batch
	}
	at := d.latest
	if d.openTimers == unentered {
		d.earliest = min(max(d.earliest, d.exactTime(since)), d.latest)
		at = d.earliest
	}
	batch, e := push(batch, trace.Enter, at, callee{region, trace.NoSite})
	if value%2 == 1 || d.openTimers == interrupted {
		e.Flags = trace.Clipped
	}
	return batch
}
