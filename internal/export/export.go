// Package export holds what the exporters share: the choice of what to write, and putting the result in place.
package export

import (
	"context"

	"github.com/rankscope/rankscope/internal/trace"
)

// Source is what to export.
type Source struct {
	Run    trace.Run
	Ranks  trace.RankSet
	Within trace.Range
}

// Writer writes a source to a new file or folder at path, and gives warnings for the user. It stops soon after
// ctx is cancelled. What it leaves after an error is removed for it.
type Writer func(ctx context.Context, path string, source Source) (warnings []string, err error)

// Interruptible gives the source with a run that ends with ctx, as trace.Interruptible describes.
func (s Source) Interruptible(ctx context.Context) Source {
	s.Run = trace.Interruptible(ctx, s.Run)
	return s
}
