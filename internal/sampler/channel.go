package sampler

import (
	"bytes"
	"encoding/binary"
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/format/native"
)

// These mirror internal/probe/c/channel.h, which explains them.
const (
	logWords     = 1 << 19
	siteKeys     = 1 << 16
	batchSamples = 1024
	laneCount    = 128
	laneEntries  = 1 << 16
	inMPIBit     = 1 << 15
)

const (
	noteAllocated = iota + 1
	noteFreed
	noteMapped
	noteUnmapped
	noteForget
	noteRegister
	noteUnregister
	noteBegin
	noteEnd
	notePause
	noteFile
	noteConfigure
	noteDescribe
	noteFetch
	noteExit
)

type activity struct {
	since        int64
	tid          int32
	path, thread uint16
}

type lane struct {
	written atomic.Uint64
	entries [laneEntries]activity
	_       [56]byte
}

type channel struct {
	read                                    atomic.Uint64
	answers, batchLength, closed, isCrowded atomic.Uint32
	_                                       [40]byte
	written                                 atomic.Uint64
	lanesUsed, skipped                      atomic.Uint32
	abandoned                               atomic.Int64
	_                                       [40]byte
	muted                                   [siteKeys]bool
	log                                     [logWords]uint64
	batch                                   [batchSamples]native.FetchedSample
	lanes                                   [laneCount]lane
}

// share makes memory that a rank can map from the descriptor. Only pages that are used take room.
func share[T any]() (shared *T, fd int, err error) {
	size := int(unsafe.Sizeof(*shared))
	if fd, err = unix.MemfdCreate("rankscope", unix.MFD_CLOEXEC); err != nil {
		return nil, -1, err
	}
	var pages unsafe.Pointer
	if err = unix.Ftruncate(fd, int64(size)); err == nil {
		pages, err = unix.MmapPtr(fd, 0, nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		unix.Close(fd)
		return nil, -1, err
	}
	return (*T)(pages), fd, nil
}

func (c *channel) close() {
	c.closed.Store(1)
	wake(&c.answers)
	_ = unix.MunmapPtr(unsafe.Pointer(c), unsafe.Sizeof(*c))
}

const futexWait, futexWake = 0, 1

// ring counts up, and wakes whoever sleeps on the counter.
func ring(counter *atomic.Uint32) {
	counter.Add(1)
	wake(counter)
}

func wake(counter *atomic.Uint32) {
	_, _, _ = unix.Syscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(counter)), futexWake, math.MaxInt32)
}

// sleepOn returns early if the counter is no longer as it was seen.
func sleepOn(counter *atomic.Uint32, seen uint32, longest time.Duration) {
	timeout := unix.NsecToTimespec(int64(longest))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(counter)), futexWait, uintptr(seen), uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

// note is one entry of the log. A program with a stray pointer may have written anything there.
type note struct {
	kind  uint8
	words []uint64
}

func (n note) word(i int) uint64 {
	if i < len(n.words) {
		return n.words[i]
	}
	return 0
}

func (n note) rest(from int) []uint64 { return n.words[min(from, len(n.words)):] }

func (n note) text(from int) string {
	data, _ := binary.Append(nil, binary.NativeEndian, n.rest(from))
	data, _, _ = bytes.Cut(data, []byte{0})
	return string(data)
}

// readNotes visits the notes up to a time. It returns false if the log makes no sense.
func (c *channel) readNotes(until int64, buffer []uint64, visit func(note)) bool {
	for at, end := c.read.Load(), c.written.Load(); at != end && int64(c.log[(at+1)%logWords]) <= until; {
		head := c.log[at%logWords]
		length := head >> 8
		if length < 2 || length > end-at || length > uint64(cap(buffer)) || end-at > logWords {
			return false
		}
		words := buffer[:length-2]
		for i := range words {
			words[i] = c.log[(at+2+uint64(i))%logWords]
		}
		at += length
		c.read.Store(at)
		visit(note{uint8(head), words})
	}
	return true
}

// at gives what a lane's thread was doing. It is not known if that has been overwritten.
func (l *lane) at(time int64) (a activity, known bool) {
	const margin = 1024 // entries that the thread may add while we look
	end := l.written.Load()
	oldest := end - min(end, laneEntries-margin)
	low, high := oldest, end
	if end > 0 && l.entries[(end-1)%laneEntries].since <= time {
		low = end
	}
	for low < high {
		if middle := low + (high-low)/2; l.entries[middle%laneEntries].since <= time {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == oldest {
		return activity{}, oldest == 0
	}
	return l.entries[(low-1)%laneEntries], true
}
