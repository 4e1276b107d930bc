package profile

import (
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// Efficiency holds the POP metrics that need no trace.
type Efficiency struct {
	Parallel, LoadBalance, Communication float64
	Window, MeanWork, MaxWork            time.Duration
	Busiest                              trace.Rank
}

// efficiencyOf compares the ranks' work, or says why that would mislead.
func efficiencyOf(p *Profile) (*Efficiency, string) {
	const tolerance = 0.05
	switch {
	case p.Untimed:
		return nil, "the trace has no wall times"
	case p.WithoutMPI():
		return nil, "the trace has no MPI call"
	}
	var e Efficiency
	var work float64
	for _, rank := range p.Ranks {
		e.Window = max(e.Window, rank.Window())
		work += float64(rank.Work())
		if rank.Work() > e.MaxWork {
			e.MaxWork, e.Busiest = rank.Work(), rank.Rank
		}
	}
	for _, rank := range p.Ranks {
		switch {
		case rank.Gaps.Lost:
			return nil, "calls that were not counted would pass for work"
		case rank.Overlapping:
			return nil, "several threads call MPI at once, so time in MPI need not be time lost"
		case rank.BreaksOff && Share(rank.Window(), e.Window) < 1-tolerance:
			return nil, "some ranks' recordings end well before the others'"
		}
	}
	switch {
	case float64(len(p.Missing)) > tolerance*float64(len(p.Ranks)):
		return nil, "too many ranks are missing"
	case Share(p.Unseen, e.Window) > tolerance:
		return nil, "too much of the " + p.Subject() + " came after the last recorded call"
	case e.Window == 0 && p.Range != nil:
		return nil, "no time was recorded between starting and ending MPI"
	case e.MaxWork == 0:
		return nil, "no time was recorded outside MPI"
	}
	e.MeanWork = time.Duration(work / float64(len(p.Ranks)))
	e.Parallel = Share(e.MeanWork, e.Window)
	e.LoadBalance = Share(e.MeanWork, e.MaxWork)
	e.Communication = Share(e.MaxWork, e.Window)
	return &e, ""
}

// Waiting is what the analysis of waits adds to a profile.
type Waiting struct {
	Time     time.Duration
	Share    float64 // of the ranks' time
	Transfer float64 // the part of Efficiency.Communication that an ideal network would mend; 0 if unknown
}

// SplitCommunication gives the two factors of the communication efficiency, if they are known.
func (p *Profile) SplitCommunication() (serialisation, transfer float64, known bool) {
	if p.Efficiency == nil || p.Waiting == nil || p.Waiting.Transfer == 0 {
		return 0, 0, false
	}
	transfer = max(p.Waiting.Transfer, p.Efficiency.Communication)
	return p.Efficiency.Communication / transfer, transfer, true
}
