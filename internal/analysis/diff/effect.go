package diff

import "time"

// Expected is what a time of the first side should become on another.
func (r *Result) Expected(first time.Duration, s Side) time.Duration {
	if r.Weak || s.Size() == r.First().Size() {
		return first
	}
	return time.Duration(float64(first) * float64(r.First().Size()) / float64(s.Size()))
}

// Effect is how much more a time is on the last side than the first leads one to expect.
func (r *Result) Effect(first, last time.Duration) time.Duration {
	return last - r.Expected(first, r.Last())
}

// TotalEffect is the effect on the time of the run.
func (r *Result) TotalEffect() time.Duration { return r.Effect(r.First().Time(), r.Last().Time()) }

// Parts add up to the time of a run, or to the effect on it.
type Parts struct {
	Work          time.Duration // of a mean rank, outside MPI
	Imbalance     time.Duration // what the busiest rank has beyond that
	Communication time.Duration // the rest: moving data, and waits that even the busiest rank has
}

// Parts splits a run's time, unless that would mislead.
func (r Run) Parts() (p Parts, known bool) {
	e := r.Efficiency
	if e == nil {
		return Parts{}, false
	}
	return Parts{e.MeanWork, e.MaxWork - e.MeanWork, e.Window - e.MaxWork}, true
}

// Parts splits TotalEffect.
func (r *Result) Parts() (p Parts, known bool) {
	a, aKnown := r.First().Parts()
	b, bKnown := r.Last().Parts()
	if !aKnown || !bKnown {
		return Parts{}, false
	}
	p = Parts{Work: r.Effect(a.Work, b.Work), Imbalance: r.Effect(a.Imbalance, b.Imbalance)}
	p.Communication = r.TotalEffect() - p.Work - p.Imbalance // so that rounding loses nothing
	return p, true
}

// Scale is how a side does against the first. Each figure is 1 for the first, and 0 if it is unknown.
type Scale struct {
	SpeedUp     float64 // of weak scaling, that of the work done in a second
	Efficiency  float64 // the expected time over the real one, if the sides differ in size
	Computation float64 // the same for the work outside MPI
}

// Scale leaves a run unrated that is cut or has a flaw: one that was killed would look fast.
func (r *Result) Scale(s Side) (scale Scale) {
	first := r.First()
	if first.Time() == 0 || s.Time() == 0 || first.Flaw() != "" || s.Flaw() != "" || first.Cut() || s.Cut() {
		return Scale{}
	}
	growth := float64(s.Size()) / float64(first.Size())
	share := 1 / growth
	if r.Weak {
		share = 1
	}
	scale.Efficiency = share * float64(first.Time()) / float64(s.Time())
	if scale.SpeedUp = scale.Efficiency * growth; !r.Scaling() {
		return Scale{SpeedUp: scale.SpeedUp}
	}
	if a, b := first.Efficiency, s.Efficiency; a != nil && b != nil && b.MeanWork > 0 {
		scale.Computation = share * float64(a.MeanWork) / float64(b.MeanWork)
	}
	return scale
}

// Noise is the widest spread among the repeats of the first or last side, as an effect. Without repeats it is 0.
func (r *Result) Noise() time.Duration {
	first, last := r.First(), r.Last()
	return max(r.Expected(first.Slowest()-first.Time(), last), last.Slowest()-last.Time())
}
