// Package cores spreads an analysis over goroutines.
package cores

import (
	"cmp"
	"context"
	"iter"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Share runs work on several goroutines, which take the numbers from 0 to count-1 in turn.
func Share(ctx context.Context, workers, count int, work func(ctx context.Context, tasks iter.Seq[int]) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	var next atomic.Int64
	tasks := func(yield func(int) bool) {
		for groupCtx.Err() == nil {
			if i := int(next.Add(1) - 1); i >= count || !yield(i) {
				return
			}
		}
	}
	for range min(workers, count) {
		group.Go(func() error { return work(groupCtx, tasks) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
