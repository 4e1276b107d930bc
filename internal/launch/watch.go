package launch

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/format/native"
)

// A watch sees the ranks of this host die, and notes in their files when they did and how long they lived.
//
// Each rank connects to our socket and sends the path of its file; the kernel adds who it is. We then hold a pidfd
// for it in one epoll set. The kernel appends a pidfd to the set's ready list when its process ends, so the list has
// the order of deaths however late we get a core, which matters because a launcher answers one death with many.
// A rank may also keep its connection, which then closes a little earlier in its death (probe/c/keeper.c).
type watch struct {
	folder                 string // absolute
	listener, poller, bell int
	ended                  chan struct{}

	// These belong to the goroutine of serve.
	callers   map[int]*caller
	living    map[int]*livingRank // by pidfd
	lines     map[int]*livingRank // by the connection that it has kept
	lastDeath time.Time

	lock  sync.Mutex
	ranks []watchedRank
}

type watchedRank struct {
	path    string
	pid     int // 0 if it is in another container
	watched bool
	died    time.Time
}

func (r watchedRank) alive() bool { return r.watched && r.died.IsZero() }

type livingRank struct {
	index  int
	notes  *native.Notes // nil if its file cannot be written
	hungUp time.Time
}

// dying is false for a rank that has closed its connection and lived on.
func (r *livingRank) dying() bool { return time.Since(r.hungUp) < time.Second }

// caller is a rank that has not yet sent all of its path.
type caller struct {
	pid  int
	path []byte
}

// listen fails with EADDRINUSE if another process is this host's keeper.
func listen(name, folder string) (w *watch, err error) {
	w = &watch{folder: folder, listener: -1, poller: -1, bell: -1, callers: map[int]*caller{}, living: map[int]*livingRank{},
		lines: map[int]*livingRank{}, lastDeath: time.Unix(0, 0)}
	for _, step := range []func(){
		func() {
			w.listener, err = unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		},
		func() { err = unix.Bind(w.listener, &unix.SockaddrUnix{Name: "@" + name}) },
		func() { err = unix.Listen(w.listener, 1<<16) },
		func() { w.poller, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC) },
		func() { w.bell, err = unix.Eventfd(0, unix.EFD_CLOEXEC) },
		func() { err = errors.Join(w.add(w.listener), w.add(w.bell)) },
	} {
		if step(); err != nil {
			w.close()
			return nil, err
		}
	}
	return w, nil
}

// start begins to serve.
func (w *watch) start() {
	if w == nil {
		return
	}
	w.ended = make(chan struct{})
	go func() {
		defer close(w.ended)
		defer shrugOffPanic()
		w.serve()
	}()
}

// close notes the deaths so far, and then writes no more.
func (w *watch) close() {
	if w == nil {
		return
	}
	if w.ended != nil {
		_, _ = unix.Write(w.bell, []byte{1, 0, 0, 0, 0, 0, 0, 0})
		<-w.ended
	}
	for fd := range w.callers {
		unix.Close(fd)
	}
	for fd := range w.lines {
		unix.Close(fd)
	}
	for fd, rank := range w.living {
		if rank.notes != nil {
			rank.notes.Close()
		}
		unix.Close(fd)
	}
	for _, fd := range []int{w.listener, w.poller, w.bell} {
		unix.Close(fd)
	}
}

// seen lists the ranks that have called. A nil watch has seen none.
func (w *watch) seen() []watchedRank {
	if w == nil {
		return nil
	}
	w.lock.Lock()
	defer w.lock.Unlock()
	return slices.Clone(w.ranks)
}

// awaitDeaths reports whether all ranks ended within the time.
func (w *watch) awaitDeaths(patience time.Duration) bool {
	return await(patience, func() bool { return !slices.ContainsFunc(w.seen(), watchedRank.alive) })
}

func (w *watch) add(fd int) error {
	return unix.EpollCtl(w.poller, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

// drop does not leave the removal to close, since a child between fork and exec may hold a copy.
func (w *watch) drop(fd int) {
	_ = unix.EpollCtl(w.poller, unix.EPOLL_CTL_DEL, fd, nil)
	unix.Close(fd)
}

// aliveInterval keeps the error of a last sign of life to a twentieth of the run, within bounds.
func aliveInterval(age time.Duration) time.Duration {
	return min(max(age/20, 250*time.Millisecond), 5*time.Second)
}

func (w *watch) serve() {
	events := make([]unix.EpollEvent, 256)
	var began, due time.Time // of the present spell with living ranks
	var anyDied bool         // in it
	for closing := false; ; {
		timeout := -1
		if closing {
			timeout = 0
		} else if len(w.living) == 0 {
			began = time.Time{}
		} else {
			if began.IsZero() {
				began, due, anyDied = time.Now(), time.Now().Add(aliveInterval(0)), false
			}
			timeout = int(max(time.Until(due), -time.Millisecond).Milliseconds() + 1)
		}
		before := time.Now()
		count, err := unix.EpollWait(w.poller, events, timeout)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return
		}
		if count == 0 && timeout == 0 { // whoever is left was alive when we asked
			w.noteAlive(before)
			if closing {
				return
			}
			due = time.Now().Add(aliveInterval(time.Since(began)))
		}
		var calls []int
		for _, event := range events[:count] {
			switch fd := int(event.Fd); {
			case fd == w.bell:
				closing = unix.EpollCtl(w.poller, unix.EPOLL_CTL_DEL, fd, nil) == nil
			case fd == w.listener:
				calls = append(calls, w.accept()...)
			case w.callers[fd] != nil:
				calls = append(calls, fd)
			case w.lines[fd] != nil:
				w.lines[fd].hungUp = w.nextDeath()
				delete(w.lines, fd)
				w.drop(fd)
			default:
				if !anyDied { // show that the others outlived the first, before the launcher kills us all
					due, anyDied = time.Time{}, true
				}
				if rank := w.living[fd]; rank.dying() {
					w.noteDeath(rank, rank.hungUp)
				} else {
					w.noteDeath(rank, w.nextDeath())
				}
				delete(w.living, fd)
				w.drop(fd)
			}
		}
		w.answer(calls)
	}
}

// accept empties the queue before anything slow is done, since ranks do not wait for a place in it.
func (w *watch) accept() (calls []int) {
	for {
		fd, _, err := unix.Accept4(w.listener, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		if err != nil {
			if !errors.Is(err, unix.EAGAIN) { // out of descriptors: do without the rest, and do not spin
				_ = unix.EpollCtl(w.poller, unix.EPOLL_CTL_DEL, w.listener, nil)
			}
			return calls
		}
		if peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED); err != nil || int(peer.Uid) != os.Geteuid() || w.add(fd) != nil {
			unix.Close(fd)
		} else {
			w.callers[fd], calls = &caller{pid: int(peer.Pid)}, append(calls, fd)
		}
	}
}

// answer begins to watch those of the callers that have said all. Their files are opened last, as that may be slow.
func (w *watch) answer(calls []int) {
	var arrivals []watchedRank
	var pidfds []int
	for _, fd := range calls {
		rank, complete := w.hear(fd)
		if !complete {
			continue
		}
		pidfd, err := w.follow(rank.pid)
		rank.watched = err == nil || errors.Is(err, unix.ESRCH)
		arrivals, pidfds = append(arrivals, rank), append(pidfds, pidfd)
		if err == nil {
			w.living[pidfd] = &livingRank{}
		}
		if err == nil && w.awaitHangUp(fd) {
			w.lines[fd] = w.living[pidfd]
		} else {
			w.drop(fd)
		}
	}
	var missed time.Time // nobody knows the order of those that are dead already, so they share a time
	for i, rank := range arrivals {
		w.lock.Lock()
		w.ranks = append(w.ranks, rank)
		w.lock.Unlock()
		if !rank.watched {
			continue
		}
		living := cmp.Or(w.living[pidfds[i]], &livingRank{})
		living.index = len(w.ranks) - 1
		if notes, err := native.OpenNotes(rank.path); err == nil {
			living.notes = notes
		}
		if pidfds[i] >= 0 {
			continue
		}
		if missed.IsZero() {
			missed = w.nextDeath()
		}
		w.noteDeath(living, missed)
	}
}

// hear reads what a caller has sent, and returns its rank once it has ended a path in our folder. The connection is
// then still open.
func (w *watch) hear(fd int) (rank watchedRank, complete bool) {
	c := w.callers[fd]
	for buffer := make([]byte, unix.PathMax); len(c.path) <= unix.PathMax && !complete; {
		n, err := unix.Read(fd, buffer)
		if errors.Is(err, unix.EAGAIN) {
			return rank, false
		} else if err != nil {
			break
		}
		c.path, complete = append(c.path, buffer[:n]...), n == 0
	}
	delete(w.callers, fd)
	path := string(c.path)
	if inside, err := filepath.Rel(w.folder, path); !complete || err != nil || !filepath.IsLocal(inside) || !strings.HasSuffix(path, ".rank") {
		w.drop(fd)
		return rank, false
	}
	return watchedRank{path: filepath.Clean(path), pid: c.pid}, true
}

// awaitHangUp has the set report nothing of a connection but its end. It is false if that has come already.
func (w *watch) awaitHangUp(fd int) bool {
	ended, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd)}}, 0)
	return ended == 0 && unix.EpollCtl(w.poller, unix.EPOLL_CTL_MOD, fd, &unix.EpollEvent{Fd: int32(fd)}) == nil
}

// follow puts a process in the set. It fails with ESRCH if that has ended.
func (w *watch) follow(pid int) (int, error) {
	pidfd, err := unix.PidfdOpen(pid, 0) // always closed on exec
	if err != nil {
		return -1, err
	}
	if ended, _ := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0); ended > 0 {
		err = unix.ESRCH
	} else if err = w.add(pidfd); err == nil {
		return pidfd, nil
	}
	unix.Close(pidfd)
	return -1, err
}

// nextDeath is the time of day, but later than the last death even if the clock is coarse or has been set back.
func (w *watch) nextDeath() time.Time {
	w.lastDeath = time.Unix(0, max(time.Now().UnixNano(), w.lastDeath.Add(time.Microsecond).UnixNano()))
	return w.lastDeath
}

func (w *watch) noteDeath(rank *livingRank, at time.Time) {
	if rank.notes != nil {
		rank.notes.Died(at)
		rank.notes.Close()
	}
	w.lock.Lock()
	defer w.lock.Unlock()
	w.ranks[rank.index].died = at
}

func (w *watch) noteAlive(at time.Time) {
	for _, rank := range w.living {
		if rank.notes != nil && !rank.dying() {
			rank.notes.Alive(at)
		}
	}
}
