package perfetto

import (
	"context"

	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/trace"
)

// writeMessages draws each message as a flow between two instants, which Perfetto nests in the calls at their times.
//
// A flow between the calls themselves would point the wrong way wherever the receive began first, since Perfetto
// directs it by the starts of its slices. Instants also need no order in the file, so nothing is held or sorted.
// They follow all slices there, and so come after those of the same time: a send lies in the call that begins then,
// but a receive has to be a nanosecond before the end of its call.
func (w *writer) writeMessages(ctx context.Context, run trace.Run) error {
	if !w.d.Traced {
		return nil
	}
	written := *w.d
	written.Recorded = w.ranks
	var flow uint64
	message := func(m *match.Message) error {
		sent, arrived := m.Send.Post.Enter, m.Receive.Done.Leave
		if m.Receive.Seen&match.Completed == 0 || !w.within.Contains(sent) || !w.within.Contains(arrived) {
			return nil
		}
		if m.Backwards() {
			w.backwards++
			return nil
		}
		flow++
		w.openEnd(m, wordSend, &m.Send, m.Send.Post.Thread, sent, m.Receive.Rank)
		w.fixed(eventFlow, flow)
		w.send()
		w.openEnd(m, wordReceive, &m.Receive, m.Receive.Done.Thread, max(arrived-1, m.Receive.Done.Enter, sent), m.Send.Rank)
		w.fixed(eventFlowEnd, flow)
		w.send()
		return w.err
	}
	// One worker gives the same order every time.
	_, err := match.Join(ctx, someRanks{run, &written}, match.Options{Workers: 1}, func() match.Visitor { return match.Visitor{Message: message} })
	return err
}

func (w *writer) openEnd(m *match.Message, name word, end *match.End, thread int32, at trace.Time, peer trace.Rank) {
	w.openNamed(instant, w.tracks[end.Rank]+track(thread), at, name)
	w.annotate(wordPeer, int64(peer))
	w.annotate(wordTag, int64(m.Tag))
	if end.Flags&(trace.Unsized|trace.Unreturned|trace.Assumed|trace.Failed) == 0 {
		w.annotate(wordBytes, end.Bytes)
	}
	w.flag(wordDoubtful, m.Doubtful)
}

// someRanks hides the other ranks, on which the messages between these do not depend.
type someRanks struct {
	trace.Run
	definitions *trace.Definitions
}

func (r someRanks) Definitions() *trace.Definitions { return r.definitions }
