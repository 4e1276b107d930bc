package rma

import (
	"context"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// sweeper makes the second pass. It takes all ranks' signals in order of time, and so finds who waited for whom.
type sweeper struct {
	*job
	spare    *meeting
	offers   map[offerKey]offer
	releases map[lockKey]*releases
	awaiting map[trace.Rank]blame // the longest wait so far of an epoch that is closing
}

// blame is a wait for a rank, which was late to a call at this site.
type blame struct {
	rank   trace.Rank
	site   trace.SiteID
	waited time.Duration
}

func (j *job) sweep(ctx context.Context) error {
	s := sweeper{job: j, offers: map[offerKey]offer{}, releases: map[lockKey]*releases{}, awaiting: map[trace.Rank]blame{}}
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
			s.offers[offerKey{part.window, part.Rank, told.peer, told.kind, told.number%2 == 0}] = offer{told.number, told.at, told.site}
		case awaited:
			s.await(part, &told)
		case released:
			s.release(part, &told)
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
	number int64
	at     trace.Time
	site   trace.SiteID
}

func (s *sweeper) await(part *Part, told *signal) {
	key := offerKey{part.window, told.peer, part.Rank, told.kind, told.number%2 == 0}
	o, made := s.offers[key]
	if !made || o.number != told.number {
		return
	}
	delete(s.offers, key)
	if waited := o.at.Sub(told.from); o.at <= told.until && waited > s.awaiting[part.Rank].waited {
		s.awaiting[part.Rank] = blame{told.peer, o.site, waited}
	}
}

func (s *sweeper) close(part *Part, told *signal) {
	w, b := part.window, s.awaiting[part.Rank]
	if delete(s.awaiting, part.Rank); told.kind == LockEpoch && told.length != Unknown {
		b = s.contention(part, told)
	}
	if !s.takesEpoch(w, told.number, told.at) || !s.Choice.Ranks.Contains(part.Rank) {
		return
	}
	e := Epoch{Kind: told.kind, Number: told.number, Rank: part.Rank, Target: told.peer, Exclusive: told.marks&exclusive != 0,
		Length: told.length, Holder: trace.NoRank, Waited: b.waited}
	if b.waited > 0 {
		e.Holder = b.rank
		s.charge(b.rank, told.kind, Occasion{w.ID, told.number, b.site, b.waited}, 1)
	} else if told.length == Unknown {
		e.Waited = Unknown
	}
	use, own := &w.Use[told.kind], max(told.busy-b.waited, 0)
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

func (s *sweeper) charge(rank trace.Rank, kind EpochKind, o Occasion, waiters int) *Delay {
	d := &s.byRank[rank].Delays[kind]
	if d.Times++; d.Times == 1 || o.Waited > d.Worst.Waited {
		d.Worst = o
	}
	d.Waited += o.Waited
	d.PerWaiter += o.Waited / time.Duration(waiters)
	return d
}
