package viewer

import (
	"fmt"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/source"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer/index"
)

// A trace may come from a stranger. So only the lines about a place in the run are served.
const linesAround = 6

var errNoSource = fmt.Errorf("%w: %w", index.ErrNotFound, source.ErrNotAtHand)

type excerpt struct {
	File      string   `json:"file"`
	Line      int      `json:"line"`
	FirstLine int      `json:"firstLine"`
	Lines     []string `json:"lines"`
	Changed   bool     `json:"changed"`
}

func readSource(frame trace.Frame, started time.Time) (*excerpt, error) {
	file, err := source.Open(frame.File, started)
	if err != nil {
		return nil, errNoSource
	}
	defer file.Close()
	s := &excerpt{File: frame.File, Line: frame.Line, FirstLine: max(frame.Line-linesAround, 1), Changed: file.Changed}
	for number, line := range file.Lines(frame.Line + linesAround) {
		if number >= s.FirstLine {
			s.Lines = append(s.Lines, line)
		}
	}
	if frame.Line <= 0 || s.FirstLine+len(s.Lines) <= frame.Line {
		return nil, errNoSource
	}
	return s, nil
}
