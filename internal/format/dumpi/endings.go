package dumpi

import (
	"iter"

	"github.com/rankscope/rankscope/internal/trace"
)

// endRequests decodes a wait or a test.
func (d *decoder) endRequests(r *record) {
	numbers, which, statuses := r.ending()
	if which == nil {
		for i := 0; len(numbers) >= 4; i, numbers = i+1, numbers[4:] {
			d.endRequest(numbers.int(0), r.status(statuses, i))
		}
	}
	for i := range len(which) / 4 {
		if at := int(which.int(4 * i)); at >= 0 && 4*at < len(numbers) {
			d.endRequest(numbers.int(4*at), r.status(statuses, i))
		}
	}
}

// endRequest does the work of `end` itself where there is no wildcard or cancellation, which is much faster.
func (d *decoder) endRequest(number int32, outcome status) {
	s := d.requests.find(number)
	if s.isEmpty() || number < firstRequest {
		return
	}
	if len(s.later) > 0 {
		d.preferOwn(s)
	}
	switch p := &s.oldest; {
	case p.cancelling || d.file.hidden[cancels]:
		d.end(p, outcome)
	case p.kind == trace.Send:
		e := d.add(trace.Complete, d.left)
		e.Region, e.Site, e.Request = p.region, p.site, p.request
	case p.kind == trace.Post && p.peer >= 0 && p.tag != anyTag:
		e := d.add(trace.Receive, d.left)
		e.Region, e.Site, e.Request, e.Object, e.Peer, e.Tag = p.region, p.site, p.request, p.on.id, p.peer, p.tag
		e.Bytes = sized(e, arrived(outcome, p.sent, p.bytes))
	default:
		d.end(p, outcome)
	}
	s.pop()
	d.requests.forget(number, s)
	d.makeRoom()
}

// ending adds the event that ends an operation, which is booked to the call that began it.
func (d *decoder) ending(p *pending, kind trace.Kind, at trace.Time) *trace.Event {
	if p.kind == 0 {
		return nil
	}
	e := d.add(kind, at)
	e.Region, e.Site, e.Request = p.region, p.site, p.request
	return e
}

// giveUp ends an operation whose outcome the program was not told.
func (d *decoder) giveUp(p *pending) {
	if p.kind == trace.Post && (p.cancelling || p.peer == trace.AnyRank) && d.arrivals.gotNothing(p.on, p.tag) {
		d.ending(p, trace.Cancel, d.left)
	} else {
		d.ending(p, trace.Abandon, d.left)
	}
}

// end completes an operation. Most of a status is stale unless it is a receive's.
func (d *decoder) end(p *pending, s status) {
	switch {
	case p.kind == 0:
	case p.cancelling && s == nil:
		d.giveUp(p)
	case (p.cancelling || p.kind == trace.Post && d.file.hidden[cancels]) && s != nil && s.cancelled():
		if e := d.ending(p, trace.Cancel, d.left); p.kind == trace.Send {
			e.Peer, e.Bytes = p.peer, sized(e, p.bytes)
		}
	case p.kind == trace.Post && p.peer == trace.AnyRank && s.isBlank() && (p.tag > 0 || d.arrivals.gotNothing(p.on, 0)):
		d.ending(p, trace.Cancel, d.left)
	case p.kind == trace.Post && p.peer == trace.AnyRank && s.isBlank() && d.arrivals == nil && d.file.mail.inbox != nil:
		d.ending(p, trace.Abandon, d.left) // looking ahead must not take it for a sure receive
	case p.kind == trace.Post:
		source, tag, isReal := p.on.resolve(p.peer, p.tag, s)
		if !isReal || source == trace.AnyRank && d.arrivals.gotNothing(p.on, tag) {
			d.ending(p, trace.Cancel, d.left)
			return
		}
		e := d.ending(p, trace.Receive, d.left)
		e.Object, e.Peer, e.Tag, e.Flags = p.on.id, source, tag, p.on.wildcardFlags(p.peer, p.tag)
		e.Bytes = sized(e, arrived(s, p.sent, p.bytes))
	default:
		if e := d.ending(p, trace.Complete, d.left); p.op == trace.Read {
			e.Op, e.Received = trace.Read, sized(e, bytesRead(s, p.bytes))
		}
	}
}

// mayLoseReceives reports whether a receive may have ended with no word of what it got.
func (f *rankFile) mayLoseReceives() bool {
	return f.mail.posts && (f.mail.frees || f.mail.cancels || f.mail.endingsHidden)
}

// countLostReceives takes the events of all threads. A receive that never ends is lost if its wait may have no record.
func (f *rankFile) countLostReceives(batches iter.Seq[[]trace.Event]) (lost int64) {
	posted := map[trace.RequestID]bool{}
	for batch := range batches {
		for i := range batch {
			switch e := &batch[i]; e.Kind {
			case trace.Post:
				posted[e.Request] = true
			case trace.Abandon:
				if posted[e.Request] {
					lost++
				}
				fallthrough
			case trace.Receive, trace.Cancel:
				delete(posted, e.Request)
			}
		}
	}
	if f.mail.endingsHidden {
		lost += int64(len(posted))
	}
	return lost
}
