package memory

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/source"
)

// ReadSources looks for the text of the first lines of each table, or of all if most is 0.
func (r *Result) ReadSources(most int) {
	lists := [][]Place{r.Lines}
	if r.Focus != nil {
		lists = append(lists, r.Focus.Lines)
	}
	wanted := map[string]map[int][]*Place{}
	for _, lines := range lists {
		for i := range min(cmp.Or(most, len(lines)), len(lines)) {
			if f := lines[i].Frame; f.Line > 0 {
				if wanted[f.File] == nil {
					wanted[f.File] = map[int][]*Place{}
				}
				wanted[f.File][f.Line] = append(wanted[f.File][f.Line], &lines[i])
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		lines := wanted[name]
		file, err := source.Open(name, r.Started)
		if err != nil {
			continue
		} else if file.Changed {
			r.Warnings = append(r.Warnings, source.ChangedWarning(name))
		}
		for number, text := range file.Lines(slices.Max(slices.Collect(maps.Keys(lines)))) {
			for _, line := range lines[number] {
				line.Source = new(text)
			}
		}
		_ = file.Close() // it was only read
	}
}
