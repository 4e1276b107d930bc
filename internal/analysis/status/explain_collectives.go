package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// collectives names who is missing from the collectives in which ranks have waited for long, the largest first.
func (d *diagnosis) collectives() {
	var long []*gathering
	listed := map[*gathering]bool{}
	for id := range d.ranks {
		for _, t := range d.ranks[id].threads {
			if g := t.gathering; g != nil && !listed[g] && (t.For >= patience || d.roles[id] != 0) {
				listed[g], long = true, append(long, g)
			}
		}
	}
	slices.SortStableFunc(long, func(a, b *gathering) int { return cmp.Compare(len(b.waiters), len(a.waiters)) })
	told, before := map[*gathering]bool{}, len(d.s.Findings)
	for _, g := range long {
		if len(d.s.Findings)-before >= mostExamples {
			break
		}
		if !told[g] && len(g.rivals)+len(g.strangers) > 0 {
			d.mismatch(g)
			for _, rival := range g.rivals {
				told[rival] = true
			}
		}
		if !told[g] && (g != d.finalisers || len(d.s.Findings) == 0 && len(long) == 1) {
			d.missing(g)
		}
	}
}

func (d *diagnosis) callOf(g *gathering) string {
	text := d.name(g.region)
	if len(g.waiters) > 0 && g.waiters[0].Region == g.region {
		text = d.call(g.waiters[0].Place)
	} else if d.finalisers != nil && g.region == d.finalisers.region {
		text = d.call(d.finalisers.waiters[0].Place)
	}
	if g.root >= 0 {
		text += fmt.Sprintf(" with root %d", g.root)
	}
	return text
}

func (d *diagnosis) mismatch(g *gathering) {
	parts := []string{ranks(g.ranks) + " called " + d.callOf(g)}
	odd := slices.Clone(g.strangers)
	for _, rival := range g.rivals[:min(len(g.rivals), mostExamples)] {
		parts, odd = append(parts, ranks(rival.ranks)+" called "+d.callOf(rival)), append(odd, rival.ranks[0])
	}
	if len(g.strangers) > 0 {
		parts = append(parts, ranks(g.strangers)+" made another collective call in its place and went on")
	}
	if len(g.rivals) > mostExamples {
		parts = append(parts, "others differ again")
	}
	d.note("collective_mismatch", odd[0], "The members of a communicator disagree on its next collective: "+strings.Join(parts, "; ")+".")
}

func (d *diagnosis) missing(g *gathering) {
	var waiters []trace.Rank
	for _, t := range g.waiters {
		waiters = append(waiters, t.rank)
	}
	waiters = slices.Compact(waiters)
	missing := g.missing.Ranks()
	opening := fmt.Sprintf("%s %s waiting in %s", units.Capital(ranks(waiters)), d.be(waiters), d.callOf(g))
	if len(missing) == 0 {
		if g.unknown > 0 {
			d.note("missing_from_collective", trace.NoRank, fmt.Sprintf("%s. Of its members, %d cannot be named: "+
				"they have freed the communicator, finished, or were not recorded.", opening, g.unknown))
		}
		return
	}
	elsewhere := func(list []trace.Rank) string {
		r := &d.ranks[list[0]]
		if !r.inMPI() || r.threads[0].gathering == nil {
			return ""
		}
		ours, theirs := d.objects[g.object], d.objects[r.threads[0].gathering.object]
		if ours == nil || theirs == nil || ours == theirs || ours.kind != theirs.kind {
			return ""
		}
		return ", on another " + cmp.Or(map[trace.Op]string{trace.NewWindow: "window", trace.NewFile: "file"}[ours.kind], "communicator")
	}
	some := ""
	if len(missing) > 1 && g.waiters[0].Needs == NeedsSome {
		some = "It may need only some of them to return."
	}
	d.note("missing_from_collective", missing[0], fmt.Sprintf("%s, which %s %s not entered.", opening, ranks(missing),
		agree(missing, "has", "have")), some, d.whereabouts(missing, elsewhere))
}
