package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

func loadImbalance(p *profile.Profile) []Finding {
	const leastShare = 0.10 // of the run, that evening out the work could save
	e := p.Efficiency
	if e == nil {
		return nil
	}
	excess := e.MaxWork - e.MeanWork
	if excess < noticeable || profile.Share(excess, e.Window) < leastShare {
		return nil
	}
	return finding("load_imbalance", e.Busiest,
		fmt.Sprintf("Load imbalance: rank %d has the most work, %s outside MPI against a mean of %s.",
			e.Busiest, units.Duration(e.MaxWork), units.Duration(e.MeanWork)),
		whereOthersWait(p, excess),
		fmt.Sprintf("Move work off rank %d: an even split would save up to %s (an estimate), %s of the %s.",
			e.Busiest, units.Duration(excess), units.Percent(profile.Share(excess, p.Duration-p.MeanPaused())), p.Subject()))
}

// whereOthersWait names the site that the busiest rank gets through quickest, if that explains much of its excess.
func whereOthersWait(p *profile.Profile, excess time.Duration) string {
	var best profile.Row
	for _, site := range p.Sites {
		if p.Regions[site.Region].Paradigm == trace.MPI && site.MinRank == p.Efficiency.Busiest && site.Mean-site.Min > best.Mean-best.Min {
			best = site
		}
	}
	if best.Mean-best.Min < excess/4 {
		return ""
	}
	return fmt.Sprintf("The others wait most in %s (%s on rank %d, %s on rank %d).", describe(p, best.Key),
		units.Duration(best.Max), best.MaxRank, units.Duration(best.Min), best.MinRank)
}

// worst returns the rank with the highest score, and how many ranks have one above zero.
func worst(p *profile.Profile, score func(profile.Rank) float64) (worst profile.Rank, affected int) {
	highest := 0.0
	for _, rank := range p.Ranks {
		s := score(rank)
		if s > 0 {
			affected++
		}
		if s > highest {
			worst, highest = rank, s
		}
	}
	return worst, affected
}

func andOthers(affected int) string {
	if affected == 1 {
		return ""
	}
	return fmt.Sprintf("The same holds for %s.", units.Plural(affected-1, "other rank"))
}

func smallMessages(p *profile.Profile) []Finding {
	const (
		leastCount = 5000
		leastRate  = 20000 // a second; at lower rates the latency adds up to little
		leastShare = 0.20  // of the rank's time, in messages and collectives
		mostBytes  = 8192  // sent in all, for each small message; with more, the large ones explain that time
	)
	rank, affected := worst(p, func(r profile.Rank) float64 {
		if r.Small.Count < leastCount || float64(r.Small.Count) < leastRate*r.Window().Seconds() ||
			profile.Share(r.Messaging, r.Window()) < leastShare || r.Sent/r.Small.Count > mostBytes {
			return 0
		}
		return float64(r.Small.Count)
	})
	if affected == 0 {
		return nil
	}
	return finding("small_messages", rank.Rank,
		fmt.Sprintf("A flood of small messages: rank %d sent %s under 1 KiB (%d bytes on average) in %s, most from %s, "+
			"and spent %s of that time in messages and collectives.", rank.Rank, units.Plural(rank.Small.Count, "message"),
			rank.Small.Bytes/rank.Small.Count, units.Duration(rank.Window()), describe(p, rank.Small.Top),
			units.Percent(profile.Share(rank.Messaging, rank.Window()))),
		andOthers(affected),
		"Each pays the full latency: pack them into fewer, larger messages or collectives.")
}

func busyPolling(p *profile.Profile) []Finding {
	const (
		leastCount = 10000
		leastShare = 0.10 // of the rank's time
	)
	rank, affected := worst(p, func(r profile.Rank) float64 {
		share := profile.Share(r.EmptyPollTime, r.Window())
		if r.EmptyPolls < leastCount || r.Window() < noticeable || share < leastShare {
			return 0
		}
		return share
	})
	if affected == 0 {
		return nil
	}
	return finding("busy_polling", rank.Rank,
		fmt.Sprintf("Busy polling: rank %d made %s that found nothing, most with %s, and spent %s in them, %s of its time.",
			rank.Rank, units.Plural(rank.EmptyPolls, "call"), describe(p, rank.Polling.Top), units.Duration(rank.EmptyPollTime),
			units.Percent(profile.Share(rank.EmptyPollTime, rank.Window()))),
		andOthers(affected),
		"The loop around them passes for work in the efficiencies.",
		"Use a blocking wait or probe where there is nothing else to do, or do more work between polls.")
}

// timeInMPI speaks up for a slow run in which no other finding has found the cause.
func timeInMPI(p *profile.Profile) []Finding {
	const (
		mostEfficiency = 0.6
		leastWindow    = 500 * time.Millisecond
	)
	e := p.Efficiency
	if e == nil || e.Communication > mostEfficiency || e.Window < leastWindow {
		return nil
	}
	i := slices.IndexFunc(p.Sites, func(site profile.Row) bool {
		function, _ := mpi.Lookup(p.Regions[site.Region].Name)
		return p.Regions[site.Region].Paradigm == trace.MPI && function.Class != mpi.Lifecycle
	})
	if i < 0 {
		return nil
	}
	top := p.Sites[i]
	advice := "Either the data takes that long to move (see --by size), or the ranks wait for each other in turn, " +
		"because the slow one changes or the work is serialised."
	if function, _ := mpi.Lookup(p.Regions[top.Region].Name); function.Rule == "BARRIER" || top.SyncWait > top.Time/2 {
		advice = "That is waiting: the ranks are late in turn, because the slow one changes or the work is serialised. " +
			"Even out each step, or synchronise less often."
	} else if function.Class == mpi.Collective && !p.Synced() && p.Format == trace.Native {
		advice += " A run with --sync tells which."
	}
	return finding("time_in_mpi", top.MaxRank,
		fmt.Sprintf("Much time in MPI: even the rank with the most work spends %s of the %s there. The most goes to %s, %s on an average rank.",
			units.Percent(1-e.Communication), p.Subject(), describe(p, top.Key), units.Duration(top.Mean)),
		advice)
}
