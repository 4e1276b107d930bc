package viewer

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer/index"
)

// A trace may come from a stranger, and name any file. So only these are read, and only the lines about a site.
var sourceEndings = strings.Fields(".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .tcc .inl .ipp .cu .cuh .hip " +
	".f .for .ftn .fpp .f77 .f90 .f95 .f03 .f08 .f18 .cuf")

const (
	linesAround     = 6
	mostSourceBytes = 64 << 20
	mostLineBytes   = 400
)

type source struct {
	File      string   `json:"file"`
	Line      int      `json:"line"`
	FirstLine int      `json:"firstLine"`
	Lines     []string `json:"lines"`
	Changed   bool     `json:"changed"`
}

func isSource(path string) bool {
	return slices.Contains(sourceEndings, strings.ToLower(filepath.Ext(path)))
}

func readSource(frame trace.Frame, started time.Time) (*source, error) {
	notAtHand := fmt.Errorf("%w: the source is not at hand", index.ErrNotFound)
	path, err := filepath.EvalSymlinks(frame.File)
	if err != nil || frame.Line <= 0 || !isSource(frame.File) || !isSource(path) {
		return nil, notAtHand
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() { // opening a pipe would block
		return nil, notAtHand
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, notAtHand
	}
	defer file.Close()
	s := &source{File: frame.File, Line: frame.Line, FirstLine: max(frame.Line-linesAround, 1), Changed: !started.IsZero() && info.ModTime().After(started)}
	lines := bufio.NewScanner(io.LimitReader(file, mostSourceBytes))
	lines.Buffer(nil, mostSourceBytes)
	for number := 1; number-linesAround <= frame.Line && lines.Scan(); number++ {
		if line := lines.Bytes(); number >= s.FirstLine {
			s.Lines = append(s.Lines, strings.TrimPrefix(string(line[:min(len(line), mostLineBytes)]), "\ufeff"))
		}
	}
	if s.FirstLine+len(s.Lines) <= frame.Line {
		return nil, notAtHand
	}
	return s, nil
}
