package perf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	ringBytes      = 256 << 10 // over a second of samples with registers, at the default rate
	smallRingBytes = 32 << 10  // below this, a late reader is likely to lose some
)

// Recorder samples processes into one ring for each CPU. Rings are locked memory, of which a user may have little, so
// all processes share them. Each belongs to an event on our own process that records nothing.
//
// Attach and an attachment's methods may be called from any goroutine, and from Drain's visit. Drain is for one
// goroutine at a time, and nothing else may be under way during Close.
type Recorder struct {
	kernel kernel
	root   fs.FS
	arch   string
	cpus   []int
	rings  map[int]*cpuRing
	notes  []string

	mutex       sync.Mutex // guards the next three
	decoder     Decoder
	retired     []uint64 // the ids of closed events, whose last records may still be in the rings
	attachments map[*Attachment]bool

	record Record
	queue  Queue
}

type cpuRing struct {
	*ring
	owner int
	unmap func()
}

// NewRecorder makes the rings. Its errors, like those of Attach, are sentences for the user.
func NewRecorder() (*Recorder, error) { return newRecorder(linux{}, os.DirFS("/"), runtime.GOARCH) }

func newRecorder(k kernel, root fs.FS, arch string) (*Recorder, error) {
	r := &Recorder{kernel: k, root: root, arch: arch, rings: map[int]*cpuRing{}, attachments: map[*Attachment]bool{}}
	if r.cpus = ParseCPUs(readText(root, cpuFolder, "online")); r.cpus == nil { // a container without /sys
		r.cpus = k.affinity(os.Getpid())
	}
	owner := &Event{Attribute: Attribute{
		Type: TypeSoftware, Config: [3]uint64{dummy}, SampleType: everySample, Flags: userOnly | flagSampleIDAll | flagUseClockID,
	}}
	r.decoder.Add(owner)
	for size := max(ringBytes, os.Getpagesize()); ; size /= 2 {
		err := r.makeRings(&owner.Attribute, size)
		if err == nil {
			if size < smallRingBytes {
				r.notes = []string{fmt.Sprintf("The buffers for samples have only %d KiB each, since little memory may be locked. If samples are lost, %s.", size>>10, lockedMemoryCure)}
			}
			return r, nil
		}
		r.Close()
		if err != errLockedMemory || size <= os.Getpagesize() {
			return nil, r.explain(err, 0)
		}
	}
}

var errLockedMemory = errors.New("no more memory may be locked")

func (r *Recorder) makeRings(owner *Attribute, size int) error {
	for _, cpu := range r.cpus {
		// By our process's id, since any thread but the first may end before we do.
		fd, err := r.kernel.open(owner, os.Getpid(), cpu, -1)
		if err != nil {
			return err
		}
		ring, unmap, err := r.kernel.mapRing(fd, size)
		if err != nil {
			r.kernel.close(fd)
			if err == unix.EPERM || err == unix.ENOMEM {
				return errLockedMemory
			}
			return err
		}
		r.rings[cpu] = &cpuRing{ring, fd, unmap}
	}
	return nil
}

// Drain empties the rings, and hands out in order of time the records up to and including a time of the kernel's
// CLOCK_MONOTONIC. Later ones stay for the next call. Each lasts until visit returns.
//
// A record is written a moment after its time is taken, so until should lie a little in the past.
func (r *Recorder) Drain(until uint64, visit func(*Record)) {
	r.mutex.Lock()
	for _, cpu := range r.cpus {
		if ring := r.rings[cpu]; ring != nil {
			ring.read(r.enqueue)
		}
	}
	for _, id := range r.retired {
		delete(r.decoder.byID, id)
	}
	r.retired = nil
	r.mutex.Unlock()
	r.queue.Release(until, visit)
}

func (r *Recorder) enqueue(data []byte) {
	wanted, err := r.decoder.Decode(data, &r.record)
	if err != nil {
		r.record = Record{Kind: Lost, Lost: 1, CPU: -1}
	}
	if err != nil || wanted && !r.record.Kernel {
		r.queue.Push(&r.record)
	}
}

// Close ends all sampling, and drops what has not been drained.
func (r *Recorder) Close() {
	for a := range r.attachments {
		a.Close()
	}
	for _, ring := range r.rings {
		ring.unmap()
		r.kernel.close(ring.owner)
	}
	clear(r.rings)
}
