package rma

import (
	"context"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// sweeper makes the second pass. It takes all ranks' signals in order of time, and so finds who waited for whom.
type sweeper struct {
	*job
	spare    *meeting
	offers   map[offerKey]offer
	charging bool // the epoch in hand is among the chosen

	waiters []trace.Rank
	waits   []span
}

func culpritOf(part *Part, kind EpochKind, told *signal) culprit {
	return culprit{part.Rank, kind, Occasion{Window: part.window.ID, Epoch: told.epoch, Site: told.site}}
}

func (j *job) sweep(ctx context.Context) error {
	s := sweeper{job: j, offers: map[offerKey]offer{}}
	logs := make([]spill.Log, len(j.readings))
	for i, r := range j.readings {
		logs[i] = r.signals
	}
	var taken uint16
	for i, words := range spill.Merge(logs) {
		if taken++; taken == 0 && ctx.Err() != nil {
			break
		}
		told := signalOf((*[signalWords]int64)(words))
		switch part := j.readings[i].parts[told.part]; told.code {
		case arrived:
			s.arrive(part, &told)
		case offered:
			s.offers[offerKey{part.window, part.Rank, told.peer, told.kind, told.shared%2 == 0}] = offer{told.shared, told.at, culpritOf(part, told.kind, &told)}
		case awaited:
			s.await(part, &told)
		case released:
			part.window.locks.release(fault{told.span, culpritOf(part, LockEpoch, &told)}, &told)
		case closed:
			s.close(part, &told)
		}
	}
	for _, w := range j.windows {
		s.endMeetings(w)
	}
	return j.store.Interrupted(ctx)
}

// An origin's nth start with a target belongs to that target's nth post with it. Either can be one epoch ahead.
type offerKey struct {
	window   *Window
	from, to trace.Rank
	kind     EpochKind
	even     bool
}

type offer struct {
	shared int64
	at     trace.Time
	culprit
}

func (s *sweeper) await(part *Part, told *signal) {
	key := offerKey{part.window, told.peer, part.Rank, told.kind, told.shared%2 == 0}
	o, made := s.offers[key]
	if !made || o.shared != told.shared {
		return
	}
	delete(s.offers, key)
	if o.at <= told.until {
		s.byRank[part.Rank].awaiting = longer(s.byRank[part.Rank].awaiting, fault{span{max(told.from, o.at-trace.Time(told.length)), o.at}, o.culprit})
	}
}

func (s *sweeper) close(part *Part, told *signal) {
	w, wait := part.window, s.byRank[part.Rank].awaiting
	if s.byRank[part.Rank].awaiting = (fault{}); told.kind == LockEpoch && told.length != Unknown {
		wait = w.locks.contention(part.Rank, told)
	}
	e := Epoch{Kind: told.kind, Number: told.epoch, Rank: part.Rank, Target: told.peer, Exclusive: told.marks&exclusive != 0,
		Length: told.length, Closed: told.at, Holder: trace.NoRank, Waited: wait.length()}
	if s.charging = s.takesEpoch(w, told.epoch, told.at); e.Waited > 0 && !s.Untimed {
		e.Holder = wait.rank
		s.charge(wait.culprit, []trace.Rank{part.Rank}, []span{wait.span})
	} else if told.length == Unknown {
		e.Waited = Unknown
	}
	if !s.charging || !s.Choice.Ranks.Contains(part.Rank) {
		return
	}
	use, own := &w.Use[told.kind], max(told.busy-wait.length(), 0)
	if use.Epochs++; told.operations > 0 {
		use.Measured, use.Idle, use.Moving = use.Measured+1, use.Idle+told.idle, use.Moving+own
	} else if told.marks&excused == 0 && told.kind != ExposureEpoch {
		use.Empty, use.EmptyCost = use.Empty+1, use.EmptyCost+own
	}
	s.list(w, &e)
}

func (s *sweeper) takesEpoch(w *Window, number int64, closed trace.Time) bool {
	return s.Choice.Windows.Contains(int64(w.ID)) && s.Choice.Numbers.Contains(number) && s.within.Contains(closed)
}

func (s *sweeper) list(w *Window, e *Epoch) {
	if !s.Choice.Epochs {
		return
	}
	if w.epochs == nil {
		w.epochs = map[epochKey]*Epoch{}
	}
	kept := new(*e)
	w.epochs[epochKey{e.Number, e.Rank, e.Kind}], w.Epochs = kept, append(w.Epochs, kept)
}
