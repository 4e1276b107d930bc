package index

import (
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/waits"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// The extras of a wait. waits.Wait has their meanings; times are from the wait's end.
const (
	lateRank = iota
	lateThread
	lateMet
	lateCame
	lateCause // a place in facts.Causes, or none
	lateDelay
	lateDelays
	lateInherited
	waitExtras
)

// cause is an activity that some wait has for its largest delay.
type cause struct {
	Name string
	Kind waits.ActivityKind
}

// watcher takes the waits from the analysis.
type watcher struct {
	*sorting
	facts   *facts
	numbers map[*waits.Activity]int
	worst   []instance // by number
}

// instance is a wait, and how much of it one cause explains.
type instance struct {
	Place
	blame time.Duration
}

func (w *watcher) Restart() {
	if w.sorting != nil {
		w.store.Close()
	}
	*w = watcher{sorting: newSorter(3 + waitExtras).entrance(), facts: w.facts, numbers: map[*waits.Activity]int{}}
	w.facts.Causes = nil
}

func (w *watcher) Wait(wait *waits.Wait) {
	id, number, end := laneOf(waiting, int(wait.Rank), wait.Index), none, int64(wait.Until)
	if wait.Cause != nil {
		var known bool
		if number, known = w.numbers[wait.Cause]; !known {
			number, w.numbers[wait.Cause] = len(w.worst), len(w.worst)
			w.worst, w.facts.Causes = append(w.worst, instance{}), append(w.facts.Causes, cause{wait.Cause.Name, wait.Cause.Kind})
		}
		if blame := min(wait.Delay, wait.Until.Sub(wait.From)); blame > w.worst[number].blame {
			w.worst[number] = instance{id.place(int64(wait.From), end), blame}
		}
	}
	w.add(id, end, end-int64(wait.From), int64(wait.Pattern), int64(wait.Late.Rank), int64(wait.Late.Index), int64(wait.Met)-end, int64(wait.Came)-end,
		int64(number), int64(wait.Delay), int64(wait.Delays), int64(wait.Inherited))
}

func (w *watcher) OnPath(thread waits.Thread, from, until trace.Time) {
	w.add(laneOf(onPath, int(thread.Rank), thread.Index), int64(until), int64(until-from))
}

func (w *watcher) worstOf(name string) (worst *Place) {
	var most time.Duration
	for i, c := range w.facts.Causes {
		if c.Name == name && w.worst[i].blame > most {
			worst, most = &w.worst[i].Place, w.worst[i].blame
		}
	}
	return worst
}

// waits builds the third stage.
func (j *job) waits() error {
	const analysisShare = 0.8
	w := &watcher{facts: j.facts}
	w.Restart()
	defer func() { w.store.Close() }()
	r, err := waits.Choice{Watcher: w, Progress: func(_ string, share float64) { j.done(analysisShare * share) }}.Compute(j.ctx, j.run)
	if err != nil {
		return err
	}
	summary := &WaitsSummary{Waiting: int64(r.Waiting), Share: profile.Share(r.Waiting, r.RankTime)}
	for p := range waits.Patterns {
		summary.Patterns = append(summary.Patterns, p.Phrase())
	}
	for _, top := range r.Top {
		summary.Causes = append(summary.Causes, Cause{findings.DescribeCause(r, top), findings.IsWorthFixing(r, top), w.worstOf(top.Name)})
	}
	j.facts.Layout.Waits, j.facts.Layout.Warnings = summary, r.Warnings
	extras := func(id LaneID) int { return waitExtras * int(flag(id.letter == waiting)) }
	return w.drain(j, func(share float64) { j.done(analysisShare + (1-analysisShare)*share) },
		func(id LaneID) lanes.Shape { return lanes.Shape{Extras: extras(id)} },
		func(id LaneID, lane *lanes.Writer, words []int64) {
			lane.Add(lanes.Item{Start: words[0] - words[1], End: words[0], ID: int32(words[2]), Begins: true}, words[3:3+extras(id)]...)
		})
}
