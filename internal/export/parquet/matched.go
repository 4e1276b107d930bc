package parquet

import (
	"cmp"
	"context"

	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/trace"
)

// matchWriter is one goroutine's visitor. All ranks are matched, so that a chosen rank's rows are the same in any export.
type matchWriter struct {
	*writer
	messages               *batcher[messageRow]
	collectives            *batcher[collectiveRow]
	written, alwaysReturns []bool // by rank
}

// writeMatched also reports whether all ranks were read with no fault.
func (w *writer) writeMatched(ctx context.Context) (sound bool, err error) {
	messages, collectives := byRank[messageRow]("messages", w.layout, w.folders), byRank[collectiveRow]("collectives", w.layout, w.folders)
	defer releaseAll(messages, collectives)
	written, alwaysReturns := make([]bool, w.values.Ranks), make([]bool, w.values.Ranks)
	for _, rank := range w.Recorded {
		// In another tool's trace of a finished rank, a call with no Leave is a fault of the trace.
		if w.EventsOnly {
			p, err := w.Run.Process(rank)
			alwaysReturns[rank] = err == nil && p.State == trace.Finished
		}
		written[rank] = w.writes(rank)
	}
	var visitors []matchWriter
	summary, err := match.Join(ctx, w.Run, match.Options{Ranks: written}, func() match.Visitor {
		m := matchWriter{w, messages.batcher(), collectives.batcher(), written, alwaysReturns}
		visitors = append(visitors, m)
		return match.Visitor{Message: m.message, Unmatched: m.unmatched, Collective: m.collective}
	})
	if err != nil {
		return false, err
	}
	for _, m := range visitors {
		if err := cmp.Or(m.messages.flush(), m.collectives.flush()); err != nil {
			return false, err
		}
	}
	return len(summary.Warnings) == 0, cmp.Or(messages.finish(), collectives.finish())
}

func (w matchWriter) beginsInChoice(e *match.End) bool {
	return w.Source.Ranks.Contains(e.Rank) && w.Within.Contains(e.Post.Enter)
}

// arrivesInChoice places a receive that was not seen to end where it began.
func (w matchWriter) arrivesInChoice(e *match.End) bool {
	if e.Seen&match.Completed == 0 || e.Done.Leave == trace.EndOfTime {
		return w.beginsInChoice(e)
	}
	return w.Source.Ranks.Contains(e.Rank) && w.Within.Contains(e.Done.Leave)
}

func (w matchWriter) message(m *match.Message) error {
	if !w.written[m.Send.Rank] || !w.beginsInChoice(&m.Send) && !w.arrivesInChoice(&m.Receive) {
		return nil
	}
	row := messageRow{Sender: index(m.Send.Rank), Receiver: index(m.Receive.Rank), object: w.object(m.Object), Tag: index(m.Tag), Status: "matched"}
	if m.Doubtful {
		row.Status = "doubtful"
	}
	w.fillSend(&row, &m.Send)
	w.fillReceive(&row, &m.Receive)
	return w.messages.add(m.Send.Rank, row)
}

func (w matchWriter) unmatched(u *match.Unmatched) error {
	if !w.written[u.Rank] {
		return nil
	}
	row := messageRow{object: w.object(u.Object), Tag: index(u.Tag), Cause: new(u.Cause.Word())}
	if u.Direction == trace.Received && u.Object == trace.NoObject && u.Peer == trace.NoRank && u.Seen&match.Completed == 0 {
		row.Tag = nil // the source kept only the request
	}
	switch {
	case u.Direction == trace.Sent && w.beginsInChoice(&u.End):
		row.Sender, row.Receiver, row.Status = index(u.Rank), index(u.Peer), "unmatched_send"
		w.fillSend(&row, &u.End)
	case u.Direction == trace.Received && w.arrivesInChoice(&u.End):
		row.Sender, row.Receiver, row.Status = index(u.Peer), index(u.Rank), "unmatched_receive"
		w.fillReceive(&row, &u.End)
	default:
		return nil
	}
	return w.messages.add(u.Rank, row)
}

func (w matchWriter) fillSend(row *messageRow, e *match.End) {
	row.SendThread, row.SendName, row.SendSite = new(e.Post.Thread), w.region(e.Post.Region), w.site(e.Post.Site)
	row.SendStart, row.SendWait, row.SendEnd = w.times(e)
	row.Sent = onlyIf(e.Flags&(trace.Unsized|trace.Unreturned) == 0, e.Bytes)
	returned := e.Post.Leave != trace.EndOfTime || w.alwaysReturns[e.Rank]
	row.Counted = w.beginsInChoice(e) && returned && e.Flags&(trace.Failed|trace.Unreturned) == 0 && row.Receiver != nil
}

func (w matchWriter) fillReceive(row *messageRow, e *match.End) {
	row.ReceiveThread, row.ReceiveName, row.ReceiveSite = new(e.Post.Thread), w.region(e.Post.Region), w.site(e.Post.Site)
	row.ReceiveStart, row.ReceiveWait, row.ReceiveEnd = w.times(e)
	row.Received = onlyIf(e.Seen&match.Completed != 0 && e.Flags&(trace.Unsized|trace.Unreturned|trace.Assumed|trace.Failed) == 0, e.Bytes)
}

// times gives when an operation was posted, and when the call that ended it was entered and left.
func (w matchWriter) times(e *match.End) (start, wait, end *int64) {
	ended := e.Seen&match.Completed != 0
	return w.time(e.Seen&match.Posted != 0, int64(e.Post.Enter)), w.time(ended || e.Seen&match.Requested == 0, int64(e.Done.Enter)),
		w.time(ended, int64(e.Done.Leave))
}

func (w matchWriter) collective(c *match.Collective) error {
	shared := collectiveRow{object: w.object(c.Object), Number: onlyIf(c.Object != trace.NoObject, c.Number), Repetition: c.Start,
		Size: onlyIf(c.Size > 0, c.Size)}
	switch {
	case c.Mismatched:
		shared.Status = "mismatched"
	case c.Partial():
		shared.Status = "partial"
	default:
		var last trace.Time
		for i := range c.Participants {
			last = max(last, c.Participants[i].Post.Enter)
		}
		shared.Status, shared.LastStart = "whole", w.time(true, int64(last))
	}
	for i := range c.Participants {
		p := &c.Participants[i]
		if !w.written[p.Rank] || !w.beginsInChoice(&p.End) {
			continue
		}
		row, sized := shared, p.Flags&(trace.Unsized|trace.Unreturned) == 0
		row.Rank, row.Thread, row.Name, row.Site, row.Root = int32(p.Rank), p.Post.Thread, w.region(p.Post.Region), w.site(p.Post.Site), index(p.Root)
		row.Start, row.Wait, row.End = w.times(&p.End)
		row.Sent, row.Received = onlyIf(sized, p.Bytes), onlyIf(sized, p.Received)
		if err := w.collectives.add(p.Rank, row); err != nil {
			return err
		}
	}
	return nil
}
