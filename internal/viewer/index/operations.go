package index

import (
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// noteOperations adds what an MPI call did. That is wanted for one call in millions, so it is read from the trace itself.
func (x *Index) noteOperations(s *snapshot, item *Item, id LaneID) error {
	const most = 16
	run, err := x.Run()
	var streams trace.Streams
	if err == nil {
		streams, err = run.Streams(trace.Rank(id.rank()))
	}
	if err != nil || id.thread() >= len(streams.Process().Threads) {
		item.note("Operations", "unknown, as the trace can no longer be read")
		return nil
	}
	defer streams.Close()
	inside, noted := false, 0
	for batch := range streams.Events(id.thread(), trace.Time(item.Start)) {
		for i := range batch {
			e := &batch[i]
			isOwn := idOf(e.Region) == item.Region
			if int64(e.Time) > item.End || inside && e.Kind == trace.Leave && isOwn || noted == most {
				return nil
			}
			inside = inside || e.Kind == trace.Enter && isOwn && int64(e.Time) == item.Start
			isLoop := e.Kind == trace.Polls && int64(e.Time) >= item.Start && int64(e.Until()) <= item.End
			isListed := s.has(Messages) && (e.Kind == trace.Send || e.Kind == trace.Receive)
			if (inside || isLoop) && !isListed {
				if label, text := operation(run.Definitions(), e); label != "" {
					item.note(label, text)
					noted++
				}
			}
		}
		if err := s.ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func operation(d *trace.Definitions, e *trace.Event) (label, text string) {
	var parts []string
	add := func(wanted bool, format string, values ...any) {
		if wanted {
			parts = append(parts, fmt.Sprintf(format, values...))
		}
	}
	peer := func(word string) {
		add(e.Peer >= 0, "%s rank %d", word, e.Peer)
		add(e.Peer == trace.AnyRank, "%s any rank", word)
	}
	sized := e.Flags&(trace.Unsized|trace.Unreturned) == 0
	moved := func() {
		add(sized && e.Bytes > 0, "%s out", units.Bytes(e.Bytes))
		add(sized && e.Received > 0, "%s in", units.Bytes(e.Received))
	}
	switch label = strings.ReplaceAll(e.Op.Word(), "_", " "); e.Kind {
	case trace.Polls:
		return "Polls", fmt.Sprintf("%s that found nothing, and took %s", units.Plural(e.Number, "call"), units.Duration(e.Spent()))
	case trace.Send, trace.Post, trace.Receive, trace.Probe:
		label = map[trace.Kind]string{trace.Send: "sends", trace.Post: "asks for", trace.Receive: "receives", trace.Probe: "finds"}[e.Kind]
		add(sized && e.Kind != trace.Post, "%s", units.Bytes(e.Bytes))
		add(e.Kind == trace.Post, "a message")
		peer(map[bool]string{true: "to", false: "from"}[e.Kind == trace.Send])
		add(e.Tag >= 0 && e.Object != trace.NoObject, "tag %d", e.Tag)
	case trace.Collective:
		label = "collective"
		peer("rooted at")
		moved()
	case trace.Access, trace.Synchronise, trace.IO:
		peer("at")
		moved()
	case trace.Create:
		return "Creates", fmt.Sprintf("%s %s, of %s", label, objectName(d.Names, e.Object), units.Plural(int(e.Size), "member"))
	}
	if add(e.Object != trace.NoObject, "on %s", objectName(d.Names, e.Object)); label == "" || len(parts) == 0 {
		return "", ""
	}
	return strings.ToUpper(label[:1]) + label[1:], strings.Join(parts, ", ")
}
