package native

import (
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// addOpenCall adds the call that a thread is inside. The trace knows nothing of that until it returns, but the
// thread has noted what it is waiting for.
func (s *streams) addOpenCall(batch []trace.Event, thread int, latest trace.Time) []trace.Event {
	p, recorded := s.process, s.positions[s.threads[thread]]
	position := p.Threads[thread].Last
	paused := s.file.PausedSince != 0 && recorded.Site == 0
	if position == nil || !position.Inside || paused || p.Trace.Stopped != "" {
		return batch
	}
	enter := trace.Event{Kind: trace.Enter, Time: max(latest, position.Since), Region: position.Region, Site: position.Site, Peer: trace.NoRank}
	batch = append(batch, enter)
	first := len(batch)
	// A running rank's position was read after its events, so there may have been calls in between.
	const settled = 100 * time.Millisecond
	justEntered := p.State == trace.Running && p.Alive.Sub(p.Origin) < position.Since.Sub(p.Begin)+settled
	onlyLooks := position.Polling || strings.HasSuffix(strings.ToLower(s.file.functions[recorded.item()]), "probe")
	if justEntered || onlyLooks {
		return batch
	}
	for _, op := range position.Awaits {
		e := enter
		e.Object, e.Peer, e.Tag, e.Flags = op.Object, op.Peer, op.Tag, op.Flags|trace.Unreturned
		i := slices.IndexFunc(p.Pending.Objects, func(m trace.Membership) bool { return m.Object == op.Object })
		switch {
		case op.Requested || i < 0:
			continue
		case op.Kind == trace.Sending:
			e.Kind = trace.Send
		case op.Kind == trace.Receiving:
			e.Kind, e.Request = trace.Post, 1<<60+trace.RequestID(thread) // above all that the probe gives
		case op.Kind == trace.Joining && op.Region == position.Region:
			e.Kind, e.Number, e.Size = trace.Collective, op.Instance, p.Pending.Objects[i].Size
			e.Flags |= p.Pending.Objects[i].Flags
		default:
			continue
		}
		batch = append(batch, e)
	}
	// As in a call that returns, an exchange sends first.
	slices.SortStableFunc(batch[first:], func(a, b trace.Event) int { return int(a.Kind) - int(b.Kind) })
	return batch
}
