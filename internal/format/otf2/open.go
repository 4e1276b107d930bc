// Package otf2 reads OTF2 traces.
package otf2

import (
	"errors"

	"github.com/rankscope/rankscope/internal/trace"
)

// Find lists the traces that a file belongs to, or that lie directly in a folder, each by a path that Open takes.
func Find(path string) []string { return nil }

// Open opens a trace that Find gave.
func Open(path string) (trace.Run, error) { return nil, errors.ErrUnsupported }
