package native

import (
	"hash/fnv"
	"os"
)

// Pulse is how a launch is getting on.
type Pulse struct {
	// Stamp changes whenever a rank enters or leaves a call, other than a poll that finds nothing.
	Stamp uint64
	// Running counts ranks that we cannot see only as long as none that we can see has died, since that ends a job.
	Running bool
	// Partial is set if some rank has no readable file, and so may be making progress unseen.
	Partial bool
}

// Progress reads every rank's counters.
func Progress(dir string) Pulse {
	var running bool
	var followed, size int
	sum := fnv.New64a()
	var someUnseen, someDead bool
	ranks, _ := listRanks(dir)
	for _, rank := range ranks {
		path := rankPath(dir, rank)
		f, err := readCounters(path)
		if info, linkErr := os.Lstat(path); isAway(err) && linkErr == nil {
			followed++
			someUnseen = someUnseen || info.ModTime().Unix() != 0 // which marks the end of MPI
			sum.Write(encode(info.ModTime().UnixNano()))
		}
		if err != nil {
			continue
		}
		followed, size = followed+1, max(size, int(f.Ranks))
		sum.Write(encode(f.progress()))
		switch seen := f.liveness(); {
		case f.Flags&flagFinished != 0:
		case seen.lives():
			running = true
		case seen == gone || f.Flags&flagExited != 0 || f.DiedUnix != 0:
			someDead = true
		default:
			someUnseen = true
		}
	}
	return Pulse{sum.Sum64(), running || someUnseen && !someDead, followed < max(size, len(ranks))}
}

// progress is the sum of the ticks at which each thread last got somewhere.
func (f *rankFile) progress() (sum int64) {
	polling := f.pollingThreads()
	for _, r := range f.records {
		if r.kind() == kindThread {
			if run, polls := polling[r.Thread]; polls {
				sum += run.Count
			} else {
				sum += max(r.Count, r.Amount)
			}
		}
	}
	return sum
}
