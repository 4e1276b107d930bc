package otf2

import (
	"github.com/rankscope/rankscope/internal/format/otf2/encode"
	"github.com/rankscope/rankscope/internal/trace"
)

// polling shows a loop of empty polls as one call, which begins with the loop and lasts as long as its polls took
// together. So the function's time is right in any tool, and no time of a single poll is invented. Where loops overlap,
// their calls follow each other.
type polling struct {
	polls      []trace.Event // the first is being shown, and the others wait
	pollsUntil trace.Time    // the end of the last of those loops
	shownUntil trace.Time
}

func (t *thread) poll(e *trace.Event) {
	if e.Region == trace.NoRegion || len(t.polls) >= mostRemembered {
		t.carry(e)
		return
	}
	t.loops.Add(1)
	t.polls, t.pollsUntil = append(t.polls, *e), max(t.pollsUntil, e.Until())
	if len(t.polls) > 1 {
		t.carry(e)
		return
	}
	t.shownUntil = e.Time + trace.Time(e.Spent())
	t.place(e.Site)
	t.replaceIn(call{e.Region, e.Site}, e, &encode.Enter, uint64(e.Region))
}

// showPolls writes the calls up to a time. With cut, it ends them all there.
func (t *thread) showPolls(until trace.Time, cut bool) {
	for len(t.polls) > 0 && (cut || t.shownUntil <= until) {
		t.hide(min(t.shownUntil, until), &encode.Leave, uint64(t.polls[0].Region))
		if t.polls = t.polls[1:]; len(t.polls) > 0 {
			next := &t.polls[0]
			t.place(next.Site)
			t.hide(t.now(), &encode.Enter, uint64(next.Region))
			t.shownUntil = t.now() + trace.Time(next.Spent())
		}
	}
}
