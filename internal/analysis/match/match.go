// Package match pairs sends with receives, and gathers the calls of each collective operation.
// docs/matching.md has the rules.
//
// MPI keeps messages in order on each channel: a communicator, source, destination and tag. So once wildcards are
// replaced by what really arrived, a channel's nth send belongs to its nth receive. Following ranks side by side
// would need them all open at once, and reading one ahead would leave all its sends waiting in memory. Hence two passes:
//
//  1. Each rank is read alone (calls.go). The beginning and end of each request become one record (resolve.go), and
//     what makes the rank's order unsure is noted (trust.go). Records are sorted in batches (sorter.go) and kept in
//     memory, or past the budget in a file (package spill).
//  2. The batches are merged (merge.go), and sends and receives walked side by side (join.go). A hash divides
//     channels and collectives into partitions, which cores take in turn.
package match

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"unsafe"

	"github.com/rankscope/rankscope/internal/analysis/cores"
	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// DefaultMemory is the default of Options.Memory.
const DefaultMemory = 256 << 20

// ErrNotTraced is the error for a run that has only totals.
var ErrNotTraced = errors.New("the run has no events to match")

// Options say what matching may use. They may be left zero, and only Ranks changes the result.
type Options struct {
	Memory  int64  // roughly the most bytes to hold, beside those of the run's reader
	TempDir string // where to put what does not fit; by default the system's folder for temporary files
	Workers int    // the most goroutines at work; by default one a core
	// Ranks, if it is set, says by rank whose messages are wanted. Those between two others are left out, of the Summary too.
	Ranks []bool
}

// Visitor takes joined records, each valid until its function returns. Any function may be nil, and an error stops
// the work. The messages of a channel come to one visitor, in order; there is no other order.
type Visitor struct {
	Message    func(*Message) error
	Unmatched  func(*Unmatched) error
	Collective func(*Collective) error
}

// Count matches a run's messages and collectives, and says how that went.
func Count(ctx context.Context, run trace.Run) (*Summary, error) {
	return Join(ctx, run, Options{}, func() Visitor { return Visitor{} })
}

// Join is Count that also hands out what it joins. It calls newVisitor once for each of its goroutines, from the
// caller's, so visitors can keep partial results without locks. After an error, what they were given is of no use.
func Join(ctx context.Context, run trace.Run, options Options, newVisitor func() Visitor) (*Summary, error) {
	d := run.Definitions()
	if !d.Traced {
		return nil, ErrNotTraced
	}
	limits := limitsOf(options)
	store := spill.NewStore(limits.stored, options.TempDir, "matching this many messages")
	defer store.Close()
	partitions := 4 * limits.workers // several each, as they are seldom equal
	j := &job{
		run: run, wanted: options.Ranks, limits: limits, store: store, roles: rolesOf(d.Regions), trust: make([]trust, d.Ranks),
		sends:       newTable(store, bySend, partitions),
		receives:    newTable(store, byReceive, partitions),
		collectives: newTable(store, byInstance, partitions),
	}

	warnings := make([][]string, len(d.Recorded))
	err := cores.Share(ctx, limits.workers, len(d.Recorded), func(ctx context.Context, tasks iter.Seq[int]) error {
		r := newResolver(j)
		for i := range tasks {
			var err error
			if warnings[i], err = r.readRank(ctx, d.Recorded[i]); err != nil {
				return err
			}
		}
		r.flush()
		return store.Failure()
	})
	if err != nil {
		return nil, err
	}

	joiners, idle := make([]*joiner, limits.workers), make(chan *joiner, limits.workers)
	for i := range joiners {
		joiners[i] = &joiner{job: j, visitor: newVisitor()}
		idle <- joiners[i]
	}
	err = cores.Share(ctx, limits.workers, partitions, func(ctx context.Context, tasks iter.Seq[int]) error {
		joiner := <-idle
		for partition := range tasks {
			if err := joiner.join(ctx, partition); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	summary := &Summary{Spilled: store.Spilled()}
	for _, joiner := range joiners {
		summary.add(&joiner.summary)
	}
	for _, lines := range warnings {
		summary.Warnings = append(summary.Warnings, lines...)
	}
	for i := range j.trust {
		if j.trust[i].missingCause() != NoPartner {
			summary.IncompleteRanks++
		}
	}
	return summary, nil
}

// job is what the workers share.
type job struct {
	run                          trace.Run
	wanted                       []bool
	limits                       limits
	store                        *spill.Store
	roles                        []role  // by region
	trust                        []trust // by rank
	sends, receives, collectives *table
}

func (j *job) wants(rank trace.Rank) bool {
	return j.wanted == nil || uint(rank) < uint(len(j.wanted)) && j.wanted[rank]
}

// limits divide the budget: half for stored records, and half for the buffers of whichever pass is under way.
type limits struct {
	workers int
	stored  int64 // bytes
	batch   int   // records in each of a worker's four sorters, and open requests
	fanIn   int   // sorted runs in each of a worker's two merges
}

func limitsOf(options Options) limits {
	const (
		leastForWorker = 8 << 20 // with less, batches are so small that another worker slows the rest
		largestBatch   = 1 << 14 // more would only miss the cache
	)
	memory := cmp.Or(max(options.Memory, 0), DefaultMemory)
	workers := options.Workers
	if workers <= 0 {
		workers = int(min(int64(runtime.GOMAXPROCS(0)), max(memory/leastForWorker, 1)))
	}
	each := memory / 2 / int64(workers)
	return limits{
		workers: workers,
		stored:  memory / 2,
		batch:   int(min(max(each/5/int64(unsafe.Sizeof(placed{})), 2), largestBatch)),
		fanIn:   int(min(max(each/2/blockSize, 2), 1<<16)),
	}
}
