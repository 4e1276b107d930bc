package waits

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/spill"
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
}

// ownTime is the waiting lane's time in an activity. It counts for one wait.
type ownTime struct {
	compared int64
	time     time.Duration
}

// The words of an activity.
const (
	itemSlot   = iota
	itemOnPath // its time since the late lane's own last wait, for the critical path
	itemDelay
	itemSpent // its whole time since the two met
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
	headItems
	headWords
)

const journalBlock = 32 << 10

// commit takes the wait of a call that returns.
func (s *sweep) commit(l *lane, w *wait) {
	d := s.between(l.enter, w.time)
	if d > 0 {
		own, other := s.lastMeeting(l, &w.signal)
		blamed := s.delays.explain(l, own, w, other, d)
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
	if l.mark(&now); d > 0 {
		l.lastWait = now.stamp
	}
	s.meet(l, w, &now)
}

func (j *delays) put(words ...uint64) {
	if cap(j.data)-len(j.data) < 8*len(words)+spill.Slack {
		j.data = slices.Grow(j.data, journalBlock+8*len(words)+spill.Slack)
	}
	data := j.data
	for _, word := range words {
		data = spill.AppendWord(data, word)
	}
	j.data = data
}

// explain writes a wait's entry, or else gives the part of it that each tracked cause is to blame for.
func (j *delays) explain(l *lane, from *mark, w *wait, lateFrom *mark, d time.Duration) (blamed [scenarios]float64) {
	j.compared++
	ours := l.ledger.accounts
	for slot := l.ledger.front; slot != noSlot && ours[slot].stamp >= from.stamp; slot = ours[slot].older {
		a := &ours[slot]
		j.own[a.activity] = ownTime{j.compared, a.total - a.at(from.stamp)}
	}
	waited := w.waited - lateFrom.waited
	if !j.ignored {
		count := j.putActivities(&w.signal, lateFrom.stamp)
		j.put(uint64(l.index+1), uint64(d), uint64(w.lane.index), uint64(w.slot+1), uint64(waited), uint64(lateFrom.waits), uint64(w.waits), count)
		j.endEntry(journalBlock)
		return blamed
	}
	all, theirs := waited, w.lane.ledger.accounts
	for slot := w.lane.ledger.front; slot != noSlot && theirs[slot].stamp >= lateFrom.stamp; slot = theirs[slot].older {
		a := &theirs[slot]
		delay := j.delay(a, a.at(w.stamp)-a.at(lateFrom.stamp))
		if all += delay; w.lane.replay.causes[slot] >= 0 {
			blamed[w.lane.replay.causes[slot]] += float64(delay)
		}
	}
	for k := range blamed {
		blamed[k] = (blamed[k] + w.blamed[k] - lateFrom.blamed[k]) * float64(d) / float64(max(all, d))
	}
	return blamed
}

// delay takes the late lane's time in an activity.
func (j *delays) delay(a *account, spent time.Duration) time.Duration {
	if own := &j.own[a.activity]; own.compared == j.compared {
		return max(spent-own.time, 0)
	}
	return spent
}

// putActivities writes what a lane did before a signal: since a meeting, and since its own last wait.
func (j *delays) putActivities(s *signal, met int64) (count uint64) {
	accounts, since := s.lane.ledger.accounts, min(met, s.lastWait)
	for slot := s.lane.ledger.front; slot != noSlot && accounts[slot].stamp >= since; slot = accounts[slot].older {
		a := &accounts[slot]
		until := a.at(s.stamp)
		spent, onPath := until-a.at(met), until-a.at(s.lastWait)
		if delay := j.delay(a, spent); delay|onPath > 0 {
			j.put(uint64(slot), uint64(onPath), uint64(delay), uint64(spent))
			count++
		}
	}
	return count
}

func (j *delays) endEntry(least int) {
	if len(j.data) >= least {
		j.blocks, j.data = append(j.blocks, j.store.Put(j.data[:len(j.data)+spill.Slack])), j.data[:0]
	}
}

// end writes the last stretch of the critical path.
func (j *delays) end(last *signal) {
	if last.lane != nil && !j.ignored {
		count := j.putActivities(last, last.stamp)
		j.put(0, 0, uint64(last.lane.index), 0, 0, 0, uint64(last.waits), count)
		j.endEntry(0)
	}
}
