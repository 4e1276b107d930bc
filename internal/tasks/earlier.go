package tasks

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

func subfolders(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // there may be none yet
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// HasEarlier reports whether an attempt has left something in a folder from Folder.
func HasEarlier(folder string) bool { return len(subfolders(folder)) > 0 }

// takeOver links the sound parts of earlier attempts into this one, and lists the rest. So an attempt needs nothing
// outside its own folder, and two may run at once.
func (l *leader) takeOver(ctx context.Context, step Step) (left []int) {
	taken := make([]bool, step.Parts)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range taken {
		group.Go(func() error {
			taken[i] = ctx.Err() == nil && slices.ContainsFunc(l.earlier, func(e *peer) bool {
				return copyPart(partFolder(e.attempt, step, i), partFolder(l.attempt, step, i), l.stamp)
			})
			return nil
		})
	}
	_ = group.Wait() // a part that cannot be taken is done again
	for i := range taken {
		if !taken[i] {
			left = append(left, i)
		}
	}
	return left
}

// removeEarlier removes the attempts that are over, now that the question has its answer. One that was killed outright
// differs from one that is running only by its silence.
func (l *leader) removeEarlier(ctx context.Context) {
	const longSilence = 3 * longestInterval
	for _, e := range l.earlier {
		for beat := e.Beat; exists(e.attempt); {
			refresh(e.attempt)
			if e.look(); e.Failure != "" || e.died || e.silence > longSilence {
				_ = os.RemoveAll(e.attempt) // what stays does no harm
				break
			} else if e.Beat > beat || l.pause(ctx) != nil {
				break
			}
		}
	}
}
