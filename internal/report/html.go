package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/overview"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

var (
	//go:embed html.tmpl
	htmlSource string
	//go:embed html.css
	htmlStyle string
)

// These keep a page small whatever the run.
const (
	mostHTMLRows  = 25
	mostHTMLRanks = 16
	mostHTMLPairs = 12
	widestCell    = 240
	widestText    = 2000
)

// htmlPage is what the template shows. All that comes from a run is a plain string, which the template escapes.
type htmlPage struct {
	Style       template.CSS
	Name        string
	Facts       []fact
	Findings    []string
	Warnings    []string
	Timeline    *timelinePlot
	Bars        *barChart
	Ranks       section
	Matrix      *matrixPlot
	Pairs       section
	Functions   section
	Collectives section
	Sites       section
	Code        section
	Commands    []fact
}

// section is a table, perhaps with no rows, and what there is to say about it.
type section struct {
	grid
	Notes []string
}

// HTML writes a report as one page that needs no other file and no script. The timeline is a grid laid out by
// TimelineOf, or nil.
func HTML(w io.Writer, p *profile.Profile, found []findings.Finding, timeline *overview.Grid) error {
	// It is parsed here so that other commands, which start on every rank, do not pay for it.
	layout, err := template.New("page").Parse(htmlSource)
	if err != nil {
		return err
	}
	h := htmlPage{
		Style:    template.CSS(htmlStyle),
		Name:     plain(runName(p)),
		Facts:    factsOf(p),
		Findings: each(found, func(f findings.Finding) string { return plain(f.Text) }),
		Warnings: each(p.Warnings, plain),
		Bars:     barsOf(p),
		Matrix:   matrixOf(p),
		Commands: []fact{{"More, in a terminal:", plain(Command(p))}},
	}
	if timeline != nil {
		if h.Timeline, err = drawTimeline(p, timeline); err != nil {
			return err
		}
	}
	if p.CanHaveWaits() {
		h.Commands = append(h.Commands, fact{aboutWaits, plain(waitsCommand(p))})
	}
	if hasCode(p) && p.Sampling.Memory {
		h.Commands = append(h.Commands, fact{aboutMemory, plain(memoryCommand(p))})
	}
	h.addTables(p)
	out := newPage(w, Options{})
	if err := layout.Execute(out, h); err != nil {
		return err
	}
	return out.Flush()
}

func plain(text string) string { return shorten(units.Printable(text), widestText) }

// runName leaves out the folders above a run. Other tools' files have names such as traces.otf2, and so keep one.
func runName(p *profile.Profile) string {
	path := p.Path
	if whole, err := portable.Abs(path); err == nil {
		path = whole
	}
	if p.Format != trace.Native {
		return filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path))
	}
	return filepath.Base(path)
}

func factsOf(p *profile.Profile) (facts []fact) {
	s := screen{page{keep: func(f fact) { facts = append(facts, fact{f.Label, plain(f.Text)}) }}, p}
	s.overview()
	s.matching()
	return facts
}

// remarks gives the lines that parts of the text report write.
func remarks(p *profile.Profile, write func(screen)) []string {
	var text strings.Builder
	s := screen{newPage(&text, Options{}), p}
	write(s)
	_ = s.Flush() // a Builder does not fail
	return slices.Collect(strings.Lines(text.String()))
}

func firstRows(t table, limit int, rest, by string) section {
	s := section{grid: t.grid(limit)}
	if s.omitted > 0 {
		s.Notes = []string{fmt.Sprintf("… and %s %s; rankscope report --by %s shows them.", units.Count(int64(s.omitted)), rest, by)}
	}
	return s
}

func (h *htmlPage) addTables(p *profile.Profile) {
	if len(p.Ranks) <= mostHTMLRanks || p.Untimed {
		h.Ranks = firstRows(rankTable(p, p.Ranks), mostHTMLRanks, "more", "rank")
	} else {
		h.Ranks = firstRows(rankTable(p, byWork(p.Ranks)), mostHTMLRanks/2, lessWork, "rank")
	}
	if h.Pairs = firstRows(pairTable(p), mostHTMLPairs, "more", "pair"); len(p.Messages) == 0 && !p.WithoutMPI() {
		h.Pairs.Notes = []string{noMessages}
	}
	h.Functions = firstRows(functionTable(p, bySelfTime(p)), mostHTMLRows, "more", "function")
	h.Functions.Notes = append(h.Functions.Notes, remarks(p, func(s screen) {
		s.noCalls()
		s.threads()
		s.estimates()
	})...)
	h.Collectives = firstRows(waitTable(p, false), mostHTMLRows, "more", "function")
	if hasSites(p) {
		h.Sites = firstRows(siteTable(p, true), mostHTMLRows, "more", "site")
	}
	if hasCode(p) {
		h.Code = firstRows(codeTable(p.Code), mostHTMLRows, "more", "code")
		h.Code.Notes = append(h.Code.Notes, aboutCode(p))
	}
}
