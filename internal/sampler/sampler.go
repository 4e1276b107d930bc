// Package sampler is the process that samples the ranks of one host.
//
// The first rank starts it (internal/probe/c/sampler.c), and each calls it as it enters MPI_Init. From then on the
// kernel writes the ranks' samples and mappings to one ring for each CPU, and each rank writes what only it knows, such
// as its allocations and timers, to memory that it shares with us. Every few milliseconds we replay both in order of
// time, so that each sample meets the heap as it then was. We outlive a rank that crashes, and end with the last.
package sampler

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/procfs"
	"github.com/rankscope/rankscope/internal/trace"
)

const (
	listener      = 3
	roundInterval = 25 * time.Millisecond
	storeInterval = time.Second
)

type sampler struct {
	request  Request
	recorder *perf.Recorder
	refusal  error // why there is no recorder
	machine  *trace.Machine
	files    elfFiles
	ranks    map[int32]*rank
	closing  sync.WaitGroup

	bell       *atomic.Uint32
	bellFD     int
	clockAhead int64 // of the kernel's own, in a time namespace
	noteBuffer []uint64
}

// Serve is the life of a sampler's process, whose socket is descriptor 3.
func Serve() error {
	// A batch system signals every process of a job, and some jobs carry on.
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGXFSZ)
	if listening, _ := unix.GetsockoptInt(listener, unix.SOL_SOCKET, unix.SO_ACCEPTCONN); listening == 0 {
		return errors.New("only a rank can start a sampler")
	}
	unix.CloseOnExec(listener)
	procfs.CloseInherited()
	_ = os.Chdir("/")
	s := &sampler{request: parseRequest(os.Getenv(RequestVariable)), machine: perf.ReadMachine(os.DirFS("/")), files: elfFiles{},
		ranks: map[int32]*rank{}, clockAhead: clockAhead(), noteBuffer: make([]uint64, 1024)}
	var err error
	if s.bell, s.bellFD, err = share[atomic.Uint32](); err != nil {
		s.bell, s.refusal = new(atomic.Uint32), unshared(err)
	} else {
		s.recorder, s.refusal = perf.NewRecorder()
	}
	calls := make(chan int, 1024)
	go s.accept(calls)
	s.run(calls)
	_ = unix.Shutdown(listener, unix.SHUT_RDWR)
	s.closing.Wait()
	return nil
}

func unshared(err error) error {
	return fmt.Errorf("the sampler cannot share memory with the ranks: %w. Raise `ulimit -f`, `ulimit -v` or `ulimit -n`", err)
}

func clockAhead() int64 {
	text, _ := os.ReadFile("/proc/self/timens_offsets")
	fields := strings.Fields(string(text))
	if len(fields) < 3 {
		return 0
	}
	seconds, _ := strconv.ParseInt(fields[1], 10, 64)
	nanoseconds, _ := strconv.ParseInt(fields[2], 10, 64)
	return seconds*int64(time.Second) + nanoseconds
}

func monotonic() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return now.Nano()
}

func (s *sampler) accept(calls chan<- int) {
	for {
		fd, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC)
		if errors.Is(err, unix.EINVAL) {
			return
		} else if err != nil {
			time.Sleep(roundInterval)
			continue
		}
		calls <- fd
		ring(s.bell)
	}
}

// run lingers a moment if it has served nobody, or each rank that is refused would start a sampler of its own.
func (s *sampler) run(calls <-chan int) {
	linger := time.Now().Add(200 * time.Millisecond)
	for nextStore := time.Now().Add(storeInterval); ; {
		rung := s.bell.Load()
		for len(calls) > 0 {
			s.answer(<-calls)
		}
		due := time.Now().After(nextStore)
		if due {
			nextStore = time.Now().Add(storeInterval)
		}
		if len(s.ranks) > 0 {
			linger = time.Time{}
			s.round(due)
		}
		if len(s.ranks) == 0 && time.Now().After(linger) {
			return
		}
		sleepOn(s.bell, rung, roundInterval)
	}
}

// answer sends a caller a message for the user and, if it is sampled, our shared memory.
func (s *sampler) answer(call int) {
	defer unix.Close(call)
	peer, err := unix.GetsockoptUcred(call, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || int(peer.Uid) != os.Geteuid() {
		return
	}
	if former := s.ranks[peer.Pid]; former != nil { // it has run another program
		s.release(former)
	}
	r, fd, err := s.admit(peer.Pid)
	if err != nil {
		_ = unix.Sendmsg(call, []byte(err.Error()+"\x00"), nil, nil, unix.MSG_NOSIGNAL)
		return
	}
	_ = unix.Sendmsg(call, []byte(r.announcement()+"\x00"), unix.UnixRights(fd, s.bellFD), nil, unix.MSG_NOSIGNAL)
	unix.Close(fd)
	s.ranks[peer.Pid] = r
	for mapping := range r.space.All {
		r.noteCode(mapping)
	}
}

// round catches up with all ranks. Those that it finds dead beforehand have nothing more to come.
func (s *sampler) round(store bool) {
	for _, r := range s.ranks {
		r.ended = r.ended || (store || r.mayHaveDied) && !r.lives()
	}
	now := monotonic()
	s.recorder.Drain(uint64(now-s.clockAhead), func(record *perf.Record) {
		if r := s.ranks[record.PID]; r != nil {
			r.take(record, int64(record.Time)+s.clockAhead)
		}
	})
	runs := 0
	for _, r := range s.ranks {
		r.catchUp(now)
		runs += r.heap.runs
	}
	for _, r := range s.ranks {
		r.limitHeap(runs, len(s.ranks))
		if r.ended {
			s.release(r)
		} else if store {
			r.store()
		}
	}
}

// release lets a rank go once its file is whole. Closing its events is slow, and the rank does not wait for that.
func (s *sampler) release(r *rank) {
	delete(s.ranks, r.pid)
	r.facts.Ended = true
	if lost, known := r.attachment.Lost(); known {
		r.facts.Lost = r.lostEarlier + int64(lost)
	}
	r.store()
	s.closing.Go(func() {
		r.output.close()
		r.channel.close()
		r.attachment.Close()
	})
}
