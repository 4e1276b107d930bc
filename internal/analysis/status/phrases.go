package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

func ranks(list []trace.Rank) string { return units.Numbered("rank", list) }

// agree picks the word for one rank or several.
func agree(list []trace.Rank, singular, plural string) string {
	if len(list) == 1 {
		return singular
	}
	return plural
}

func (d *diagnosis) be(list []trace.Rank) string {
	if d.s.Live {
		return agree(list, "is", "are")
	}
	return agree(list, "was", "were")
}

func (d *diagnosis) circle(cycles [][]trace.Rank) string {
	all := slices.Sorted(slices.Values(slices.Concat(cycles...)))
	text := fmt.Sprintf("%s %s waiting for %s", ranks(all), d.be(all), agree(all, "itself", "each other"))
	if len(cycles) > 1 {
		text += " in " + units.Plural(len(cycles), "separate cycle")
	}
	return text
}

func (d *diagnosis) note(kind string, rank trace.Rank, sentences ...string) {
	f := findings.Finding{Kind: kind, Text: strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")}
	if rank != trace.NoRank {
		f.Rank = &rank
	}
	d.s.Findings = append(d.s.Findings, f)
}

// call writes "MPI_Recv at app.c:7".
func (j *job) call(p Place) string {
	if p.Site == trace.NoSite {
		return j.name(p.Region)
	}
	return j.name(p.Region) + " at " + j.Frames(p.Site)[0].Place()
}

// where writes "in MPI_Recv at app.c:7", or "outside MPI after" it.
func (j *job) where(r *rank) string {
	switch {
	case r.State == "":
		return "not recorded"
	case r.State == trace.Finished:
		return "finished"
	case len(r.threads) == 0:
		return "outside MPI"
	case r.threads[0].Polling:
		return "polling with " + j.call(r.threads[0].Place)
	case r.threads[0].InMPI:
		return "in " + j.call(r.threads[0].Place)
	}
	return "outside MPI after " + j.call(r.threads[0].Place)
}

// whereabouts writes "rank 1 is in MPI_Recv at app.c:7; ranks 2-3 are …".
func (d *diagnosis) whereabouts(list []trace.Rank, more func([]trace.Rank) string) string {
	var places []string
	at := map[string][]trace.Rank{}
	for _, id := range list {
		place := d.where(&d.ranks[id])
		if at[place] = append(at[place], id); len(at[place]) == 1 {
			places = append(places, place)
		}
	}
	var parts []string
	for _, place := range places[:min(len(places), mostExamples)] {
		part := fmt.Sprintf("%s %s %s", ranks(at[place]), d.be(at[place]), place)
		if more != nil {
			part += more(at[place])
		}
		parts = append(parts, part)
	}
	if len(places) > mostExamples {
		parts = append(parts, "others "+d.be(nil)+" elsewhere")
	}
	return units.Capital(strings.Join(parts, "; ")) + "."
}
