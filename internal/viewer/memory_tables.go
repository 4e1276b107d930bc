package viewer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/memory"
	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
	"github.com/rankscope/rankscope/internal/viewer/index"
)

const mostMemoryRows = 300

type (
	memoryAnswer struct {
		Ranks       int                    `json:"ranks"`
		HasTimeline bool                   `json:"hasTimeline"`
		HasReport   bool                   `json:"hasReport"`
		Method      string                 `json:"method"`
		Samples     string                 `json:"samples"`
		Variable    string                 `json:"variable"`
		Findings    index.List[string]     `json:"findings"`
		Warnings    index.List[string]     `json:"warnings"`
		Tables      map[string]memoryTable `json:"tables"`
	}
	memoryTable struct {
		Titles []string              `json:"titles"`
		Rows   index.List[memoryRow] `json:"rows"`
		More   int                   `json:"more"`
	}
	memoryRow struct {
		ID      int32    `json:"id"`
		Name    string   `json:"name"`
		Below   string   `json:"below"`
		Share   float64  `json:"share"`
		Figures []string `json:"figures"`
		Top     string   `json:"top"`
	}
)

func memoryAnswerOf(r *memory.Result) *memoryAnswer {
	t := r.Chosen()
	a := &memoryAnswer{Ranks: r.Definitions.Ranks, Method: r.AboutMethod(), Samples: r.AboutSamples(), Warnings: r.Warnings}
	for _, f := range findings.Memory(r) {
		a.Findings = append(a.Findings, f.Text)
	}
	top := func(row *memory.Row) string {
		if row.Samples == 0 {
			return ""
		} else if r.Focus != nil {
			return samples.Place(row.Line)
		}
		return row.Variable.Name
	}
	heaviestFirst := func(a, b memory.Rank) int { return cmp.Compare(b.Weight, a.Weight) }
	a.Tables = map[string]memoryTable{
		"variables": memoryTableOf(r, &r.Tables, r.Variables, func(v *memory.Variable) (memoryRow, memory.Tally) {
			about := []string{string(v.Variable.Kind)}
			if v.Variable.Bytes > 0 {
				about = append(about, units.Bytes(v.Variable.Bytes))
			}
			if where := v.WhereRoughly(); where != "" {
				about = append(about, where)
			}
			return memoryRow{Name: v.Variable.Name, Below: strings.Join(about, " · "), Top: samples.Place(v.Line)}, v.Tally
		}),
		"lines": memoryTableOf(r, t, t.Lines, func(p *memory.Place) (memoryRow, memory.Tally) {
			return memoryRow{ID: p.ID, Name: samples.LineName(p.Frame), Below: strings.TrimSpace(*cmp.Or(p.Source, new(""))), Top: p.Variable.Name}, p.Tally
		}),
		"functions": memoryTableOf(r, t, t.Functions, func(p *memory.Place) (memoryRow, memory.Tally) {
			return memoryRow{Name: samples.FunctionName(p.Frame), Top: top(&p.Row)}, p.Tally
		}),
		"ranks": memoryTableOf(r, t, slices.SortedStableFunc(slices.Values(t.Ranks), heaviestFirst), func(rank *memory.Rank) (memoryRow, memory.Tally) {
			return memoryRow{ID: int32(rank.Rank), Name: fmt.Sprint("Rank ", rank.Rank), Below: strings.TrimSpace(rank.Host + " " + rank.Program), Top: top(&rank.Row)}, rank.Tally
		}),
		"timers": memoryTableOf(r, t, t.Timers, func(timer *memory.Timer) (memoryRow, memory.Tally) {
			name := memory.OutsideTimers
			if timer.Region != trace.NoTimer {
				name = r.Regions[timer.Region].Name
			}
			return memoryRow{Name: name, Top: top(&timer.Row)}, timer.Tally
		}),
		"levels": memoryTableOf(r, t, t.Levels, func(l *memory.Level) (memoryRow, memory.Tally) {
			name, _ := l.Names()
			return memoryRow{Name: name, Top: top(&l.Row)}, l.Tally
		}),
	}
	if r.Focus != nil {
		a.Variable = r.Focus.Name
		amounts := &memory.Tables{Total: memory.Tally{Amount: t.Total.Amount}}
		a.Tables["indices"] = memoryTableOf(r, amounts, r.Focus.Slices(), func(s *memory.Slice) (memoryRow, memory.Tally) {
			return memoryRow{Name: s.Text}, memory.Tally{Amount: s.Amount}
		})
	}
	return a
}

func memoryTableOf[Item any](r *memory.Result, t *memory.Tables, items []Item, convert func(*Item) (memoryRow, memory.Tally)) memoryTable {
	table, figures := memoryTable{More: max(len(items)-mostMemoryRows, 0)}, r.Figures(t)
	for _, f := range figures {
		table.Titles = append(table.Titles, f.Title)
	}
	for i := range items[:len(items)-table.More] {
		row, tally := convert(&items[i])
		for _, f := range figures {
			row.Figures = append(row.Figures, f.Text(&tally))
		}
		row.Share = t.Share(tally.Weight)
		table.Rows = append(table.Rows, row)
	}
	return table
}
