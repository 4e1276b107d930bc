package memaxes

import (
	"bufio"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/memory"
	"github.com/rankscope/rankscope/internal/analysis/source"
	"github.com/rankscope/rankscope/internal/units"
)

// copySources gives each sampled file's name in the folder. MemAxes looks for files by their last names alone, so the folder is
// flat, and the second util.c becomes util.2.c.
func copySources(folder string, r *memory.Result) (names map[string]string, warnings []string, err error) {
	names = map[string]string{}
	taken, tried := map[string]bool{}, map[string]int{}
	var missing []string
	for _, line := range r.Lines {
		file := line.Frame.File
		if line.Frame.Line == 0 || names[file] != "" {
			continue
		}
		base := Field(path.Base(file))
		name, ending := base, path.Ext(base)
		for taken[strings.ToLower(name)] { // the folder may be opened where case does not count
			tried[base]++
			name = fmt.Sprintf("%s.%d%s", strings.TrimSuffix(base, ending), tried[base]+1, ending)
		}
		names[file], taken[strings.ToLower(name)] = name, true
		from, err := source.Open(file, r.Started)
		if err != nil {
			missing = append(missing, file)
			continue
		} else if from.Changed {
			warnings = append(warnings, source.ChangedWarning(file))
		}
		err = writeFile(filepath.Join(folder, name), func(w *bufio.Writer) error { _, err := io.Copy(w, from); return err })
		if _ = from.Close(); err != nil { // it was only read
			return nil, nil, err
		}
	}
	if len(missing) > 0 {
		warnings = append(warnings, fmt.Sprintf("src/ lacks %s that could not be read, of which %s has most samples", units.Plural(len(missing), "source file"), missing[0]))
	}
	return names, warnings, nil
}
