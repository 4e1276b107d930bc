package native

import (
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"time"
)

// Notes writes what a keeper sees of a process into the header of its live file.
type Notes struct{ file *os.File }

// OpenNotes opens a rank's live file.
func OpenNotes(path string) (*Notes, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	start, err := readAt(file, 0, preambleSize, "the magic number and version")
	if err != nil || string(start[:len(magic)]) != magic || order.Uint32(start[8:]) != Version || order.Uint32(start[12:]) == 0 {
		file.Close()
		return nil, fmt.Errorf("%s is not a rank's live file", path)
	}
	return &Notes{file}, nil
}

// Alive notes that the process was alive at a time. Readers do without a note that cannot be written.
func (n *Notes) Alive(at time.Time) { _, _ = n.file.WriteAt(encode(at.UnixNano()), notesOffset) }

// Died notes when the process was seen to be gone.
func (n *Notes) Died(at time.Time) { _, _ = n.file.WriteAt(encode(at.UnixNano()), notesOffset+8) }

func (n *Notes) Close() { n.file.Close() }

// readCounters reads no more of a live file than its region and the block that describes its process.
func readCounters(path string) (*rankFile, error) {
	file, info, err := openRankFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	f := &rankFile{}
	if f.readHeader(file) != nil || f.Preamble.RegionSize == 0 {
		return parseRankFile(file, info.Size(), withoutTails)
	}
	if err := f.readRegion(file); err != nil {
		return nil, err
	}
	first, err := readBlock(file, int64(f.Preamble.RegionSize), stretchLimit, nil)
	if err != nil || first.kind != blockProcess {
		return nil, errors.New("it ends before the description of its process")
	}
	f.process = first.payload
	return f, nil
}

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
		case seen == alive || seen == suspended:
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
