package viewer

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/analysis/memory"
	"github.com/rankscope/rankscope/internal/analysis/source"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer/index"
)

// The Memory page needs no index: each choice is one pass over the samples. web/src/memory/protocol.ts has the answers' meanings.

// analyses keeps the last few, since the page asks several things of each. They do not change once they are here.
type analyses struct {
	sync.Mutex
	byChoice map[string]*memory.Result
}

func (r *request) memoryChoice() (c memory.Choice) {
	if text := r.values.Get("ranks"); text != "" {
		var err error
		if c.Ranks, err = trace.ParseRanks(text); err != nil {
			r.fail("%.200v", err)
		}
	}
	if r.values.Has("from") || r.values.Has("until") {
		from, until := r.timeRange()
		c.Range = &trace.Range{From: trace.Time(from), Until: trace.Time(until)}
	}
	c.Variable = r.values.Get("variable")
	return c
}

func (r *request) analyseMemory() (*memory.Result, error) {
	const mostKept = 4
	c, kept := r.memoryChoice(), &r.run.memory
	if r.fault != nil {
		return nil, r.fault
	}
	run, err := r.run.index.Run()
	if err != nil {
		return nil, err
	} else if !memory.Sampled(run.Definitions()) {
		return nil, unanswerable{errors.New("the run has no samples of memory accesses; record it with --memory")}
	}
	key := fmt.Sprint(c.Ranks, c.Range, " ", c.Variable)
	kept.Lock()
	defer kept.Unlock()
	if result := kept.byChoice[key]; result != nil {
		return result, nil
	}
	result, err := c.Compute(r.Context(), run)
	if err != nil && r.Context().Err() == nil {
		err = unanswerable{err}
	}
	if err != nil {
		return nil, err
	}
	if result.ReadSources(mostMemoryRows); kept.byChoice == nil || len(kept.byChoice) == mostKept {
		kept.byChoice = map[string]*memory.Result{}
	}
	kept.byChoice[key] = result
	return result, nil
}

// unanswerable is a choice that has no samples, in the analysis's own words.
type unanswerable struct{ error }

func (unanswerable) Is(target error) bool { return target == index.ErrNotFound }

func (r *request) memory() (any, error) {
	result, err := r.analyseMemory()
	if err != nil {
		return nil, err
	}
	a := memoryAnswerOf(result)
	a.HasTimeline, a.HasReport = result.Traced && !result.Untimed, r.run.Report != nil
	return a, nil
}

type addresses struct {
	Variable string     `json:"variable"`
	About    string     `json:"about"`
	From     trace.Time `json:"from"`
	Until    trace.Time `json:"until"`
	First    float64    `json:"first"`
	Length   float64    `json:"length"`
	Pattern  string     `json:"pattern"`
	Columns  int        `json:"columns"`
	Weights  []uint64   `json:"weights"`
}

func (r *request) addresses() (any, error) {
	const columns, rows = 240, 96
	r.text("variable")
	result, err := r.analyseMemory()
	if err != nil {
		return nil, err
	} else if result.Untimed {
		return nil, unanswerable{errors.New("the samples were recorded without times")}
	}
	f := result.Focus
	a := &addresses{Variable: f.Name, About: memory.AboutVariable(f.Variable), Columns: columns, Weights: []uint64{}}
	if f.Total.Samples == 0 {
		return a, nil
	}
	plot, err := result.Plot(r.Context(), columns, rows)
	if err != nil {
		return nil, err
	}
	stride, lower := 1.0, 0.0
	if memory.HasShape(f.Variable) {
		last := len(f.Shape.Dimensions) - 1
		stride, lower, a.Pattern = float64(f.Shape.ElementBytes), float64(f.Shape.Dimensions[last].Lower), memory.SliceText(f.Variable, last, "#")
		for _, d := range f.Shape.Dimensions[:last] {
			stride *= float64(max(d.Extent, 1))
		}
	}
	a.From, a.Until, a.Weights = plot.Time.From, plot.Time.Until, plot.Weights
	a.First, a.Length = lower+float64(plot.Offset)/stride, float64(plot.Bytes)/stride
	return a, nil
}

type (
	annotated struct {
		File    string          `json:"file"`
		Line    int             `json:"line"`
		Missing bool            `json:"missing"`
		Changed bool            `json:"changed"`
		Lines   []annotatedLine `json:"lines"`
	}
	annotatedLine struct {
		Number   int     `json:"number"`
		Text     string  `json:"text"`
		Share    float64 `json:"share"`
		Variable string  `json:"variable"`
	}
)

// annotated serves only the lines about those of a file that have samples.
func (r *request) annotated() (any, error) {
	id := int32(r.number("line", 0, math.MaxInt32))
	result, err := r.analyseMemory()
	if err != nil {
		return nil, err
	}
	t, a := result.Chosen(), &annotated{Missing: true, Lines: []annotatedLine{}}
	at := slices.IndexFunc(t.Lines, func(p memory.Place) bool { return p.ID == id })
	if at < 0 || t.Lines[at].Frame.Line <= 0 {
		return a, nil
	}
	a.File, a.Line = t.Lines[at].Frame.File, t.Lines[at].Frame.Line
	file, err := source.Open(a.File, result.Started)
	if err != nil {
		return a, nil
	}
	defer file.Close()
	wanted := map[int]annotatedLine{}
	for i, p := range t.Lines {
		if p.Frame.File == a.File && p.Frame.Line > 0 {
			wanted[p.Frame.Line] = annotatedLine{Share: t.Share(p.Weight), Variable: p.Variable.Name}
			for n := p.Frame.Line - linesAround; n <= p.Frame.Line+linesAround && (i < mostMemoryRows || i == at); n++ {
				if _, known := wanted[n]; !known {
					wanted[n] = annotatedLine{}
				}
			}
		}
	}
	for number, text := range file.Lines(slices.Max(slices.Collect(maps.Keys(wanted)))) {
		if line, shown := wanted[number]; shown {
			line.Number, line.Text = number, text
			a.Lines, a.Missing = append(a.Lines, line), a.Missing && number != a.Line
		}
	}
	a.Changed = file.Changed
	return a, nil
}
