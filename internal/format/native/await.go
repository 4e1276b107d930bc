package native

import (
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// Await gives the ranks of a recording time to end, for as long as patience allows. Ranks on other hosts
// show their end only if they finish, so they are waited for only if otherHosts is set.
func Await(dir string, otherHosts bool, patience time.Duration) {
	const afterFinalize = time.Second // what comes after MPI_Finalize adds nothing to the recording
	start := time.Now()
	ranks, _ := listRanks(dir)
	for _, rank := range ranks {
		for pause := time.Millisecond; time.Since(start) < patience; pause = min(2*pause, 50*time.Millisecond) {
			path := rankPath(dir, rank)
			if isArriving(path) {
				start = time.Now()
			} else if f, err := readCounters(path); isAway(err) {
				if !otherHosts {
					break
				}
			} else if err != nil || f.settled(path) || f.liveness() == unseen && !otherHosts ||
				f.Flags&flagFinished != 0 && time.Since(start) > afterFinalize {
				break
			}
			time.Sleep(pause)
		}
	}
}

// HasFinished reports whether a rank of a recording has finalised MPI.
func HasFinished(dir string, rank trace.Rank) bool {
	f, err := readCounters(rankPath(dir, rank))
	return err == nil && f.Flags&flagFinished != 0
}

// AwaitSamples gives the samplers time to store the last samples of ranks that have died.
func AwaitSamples(dir string, patience time.Duration) {
	deadline := time.Now().Add(patience)
	ranks, _ := listRanks(dir)
	for _, rank := range ranks {
		for time.Now().Before(deadline) && awaitsSamples(dir, rank) {
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func awaitsSamples(dir string, rank trace.Rank) bool {
	if f, err := readCounters(rankPath(dir, rank)); err != nil || f.Flags&flagExited != 0 || !expectsSamples(dir, rank) {
		return false // a rank that exits waits for its sampler itself
	}
	f, err := readSampleFile(samplesPath(dir, rank), skipSamples)
	return err != nil || !f.facts.Ended
}
