package waits

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// A wait is explained by what the late lane did since the two last met: by its *delays*, the activities in which it spent more
// than the waiting lane, and by its own waits. The sweep writes that down for each wait. The waits are then taken from last to
// first (costs.go), so that what each has caused further on is known by the time it is shared out.

// delays writes the journal of waits. Each entry is read from its end, so the late lane's activities come before its head.
type delays struct {
	store    *spill.Store
	blocks   []spill.Block
	data     []byte
	own      []ownTime // by activity
	compared int64     // the number of the wait in hand
	// ignored says that the journal is not needed, as in a sweep that only replays.
	ignored bool
	items   []item // of the wait in hand
	watcher Watcher
	told    Wait
}

// item is an activity of the late lane.
type item struct {
	slot         int32
	onPath       time.Duration // its time since the lane's own last wait, for the critical path
	delay, spent time.Duration // since the two met
}

// ownTime is the waiting lane's time in an activity. It counts for one wait.
type ownTime struct {
	compared int64
	time     time.Duration
}

// The words of an item.
const (
	itemSlot = iota
	itemOnPath
	itemDelay
	itemSpent
	itemWords
)

// The words of an entry's head.
const (
	headWaiter = iota // one more than its index, or 0 for the end of the critical path
	headWait
	headLate      // its index
	headSlot      // one more than that of its call
	headWaited    // by the late lane, since they met
	headFirstWait // the numbers of those waits
	headLastWait  // one past
	headCame      // when the late lane did, if anyone is watching
	headItems
	headWords
)

const journalBlock = 32 << 10

// commit takes the wait of a call that returns.
func (s *sweep) commit(l *lane, w *wait) {
	d := s.between(l.enter, w.time)
	if d > 0 {
		met := s.lastMeeting(l, &w.signal)
		blamed := s.delays.explain(l, w, &met, d)
		for k, part := range blamed {
			l.blamed[k] += part
		}
		l.waits, l.waited = l.waits+1, l.waited+d
		switch l.book(l.slot, w.pattern, d); w.pattern {
		case LateSender:
			l.noteLateSender(w, d)
		case AtFence, EarlyWait:
			s.bookWindowParts(l, w, d)
		}
	}
	var now mark
	if l.mark(&now, l.asRecorded(w.time)); d > 0 {
		l.lastWait = now.stamp
	}
	s.meet(l, w, &now)
}

// explain writes a wait's entry, or else gives the part of it that each tracked cause is to blame for.
func (j *delays) explain(l *lane, w *wait, met *meeting, d time.Duration) (blamed [scenarios]float64) {
	j.compared++
	var outside time.Duration
	ours := l.ledger.accounts
	for slot := l.ledger.front; slot != noSlot && ours[slot].stamp >= met.own.stamp; slot = ours[slot].older {
		a := &ours[slot]
		spent := a.total - a.at(met.own.stamp)
		if j.own[a.activity] = (ownTime{j.compared, spent}); a.isBetween {
			outside += spent
		}
	}
	j.compare(&w.signal, met.late.stamp, outside)
	waited := w.waited - met.late.waited
	if !j.ignored {
		j.put(&w.signal, uint64(l.index+1), d, waited, met.late.waits)
		if j.endEntry(journalBlock); j.watcher != nil {
			j.tell(l, w, met.late.recorded, d, waited)
		}
		return blamed
	}
	all := waited
	for _, item := range j.items {
		if all += item.delay; w.lane.replay.causes[item.slot] >= 0 {
			blamed[w.lane.replay.causes[item.slot]] += float64(item.delay)
		}
	}
	for k := range blamed {
		blamed[k] = (blamed[k] + w.blamed[k] - met.late.blamed[k]) * float64(d) / float64(max(all, d))
	}
	return blamed
}

// compare lists what a lane did before a signal, since a meeting and since its own last wait. It takes the waiting lane's time
// outside regions.
func (j *delays) compare(s *signal, met int64, outside time.Duration) {
	accounts, since, items := s.lane.ledger.accounts, min(met, s.lastWait), j.items[:0]
	longer, between := -outside, time.Duration(0)
	for slot := s.lane.ledger.front; slot != noSlot && accounts[slot].stamp >= since; slot = accounts[slot].older {
		a := &accounts[slot]
		until := a.at(s.stamp)
		spent := until - a.at(met)
		delay, onPath := spent, spent
		if s.lastWait != met {
			onPath = until - a.at(s.lastWait)
		}
		if own := &j.own[a.activity]; own.compared == j.compared {
			delay = max(spent-own.time, 0)
		}
		if a.isBetween {
			longer, between = longer+spent, between+delay
		}
		if delay|onPath > 0 {
			items = append(items, item{slot, onPath, delay, spent})
		}
	}
	j.items, longer = items, max(longer, 0)
	// Two ranks may reach the same code between different calls. So only what one was longer outside regions in all is delay.
	for i := 0; between > longer; i++ {
		if item := &items[i]; accounts[item.slot].isBetween {
			kept := min(time.Duration(float64(item.delay)/float64(between)*float64(longer)), longer)
			between, longer, item.delay = between-item.delay, longer-kept, kept
		}
	}
}

// put writes the items, and their head.
func (j *delays) put(s *signal, waiter uint64, wait, waited time.Duration, firstWait int64) {
	data := j.data
	if need := 8*(itemWords*len(j.items)+headWords) + spill.Slack; cap(data)-len(data) < need {
		data = slices.Grow(data, journalBlock+need)
	}
	for i := range j.items {
		item := &j.items[i]
		data = spill.AppendWord(spill.AppendWord(data, uint64(item.slot)), uint64(item.onPath))
		data = spill.AppendWord(spill.AppendWord(data, uint64(item.delay)), uint64(item.spent))
	}
	var came trace.Time
	if j.watcher != nil {
		came = s.recorded
	}
	for _, word := range &[headWords]uint64{waiter, uint64(wait), uint64(s.lane.index), uint64(s.slot + 1), uint64(waited), uint64(firstWait),
		uint64(s.waits), uint64(came), uint64(len(j.items))} {
		data = spill.AppendWord(data, word)
	}
	j.data = data
}

func (j *delays) endEntry(least int) {
	if len(j.data) >= least {
		j.blocks, j.data = append(j.blocks, j.store.Put(j.data[:len(j.data)+spill.Slack])), j.data[:0]
	}
}

// end writes the last stretch of the critical path.
func (j *delays) end(last *signal) {
	if last.lane != nil && !j.ignored {
		j.compare(last, last.stamp, 0)
		j.put(last, 0, 0, 0, 0)
		j.endEntry(0)
	}
}
