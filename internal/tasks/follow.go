package tasks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// follower is any task but 0.
type follower struct {
	*Team
	lead  atomic.Pointer[status] // the latest of task 0
	steps int
	ended chan error // what watch returned
}

// These say that task 0 has ended, and has told the user all there is to tell.
var (
	errLeaderDone   = errors.New("task 0 has finished")
	errLeaderFailed = errors.New("task 0 has failed")
)

// join waits until an attempt of this job shows that it is alive.
func (f *follower) join(ctx context.Context) error {
	f.ended = make(chan error, 1)
	// If task 0 cannot write there, it cannot say so to this one.
	if err := os.MkdirAll(f.Folder, 0o777); err != nil {
		return unwritable(err)
	}
	firstBeats, taken := map[string]int{}, map[string]bool{}
	for nobody := (peer{attempt: f.Folder}); nobody.silence <= f.Timeout; nobody.look() {
		refresh(filepath.Dir(f.Folder))
		for _, attempt := range subfolders(f.Folder) {
			if !strings.HasPrefix(filepath.Base(attempt), f.Job+"-") {
				continue
			}
			// A script may run the same command twice, and this task has then been in the first already.
			refresh(attempt)
			taken[attempt] = taken[attempt] || exists(statusPath(attempt, f.Number))
			var lead status
			if taken[attempt] || readJSON(statusPath(attempt, 0), &lead) != nil {
				continue
			}
			if first, seen := firstBeats[attempt]; !seen {
				firstBeats[attempt] = lead.Beat
			} else if lead.Beat > first {
				f.attempt = attempt
				f.lead.Store(&lead)
				if err := f.publish(func(*status) {}); err != nil {
					return fmt.Errorf("%s: %w", f.own.name(f.Number), unwritable(err))
				}
				return nil
			}
		}
		if err := f.pause(ctx); err != nil {
			return fmt.Errorf("%s %w while it waited for task 0", f.own.name(f.Number), err)
		}
	}
	return errors.New(f.absence("task 0"))
}

func (f *follower) watch(ctx context.Context) (err error) {
	defer func() { f.ended <- err }()
	for lead := (peer{attempt: f.attempt, status: *f.lead.Load()}); ; {
		refresh(f.attempt)
		lead.look()
		f.lead.Store(new(lead.status))
		switch fate := lead.fate(f.Timeout); {
		case lead.Failure != "" || lead.died:
			return errLeaderFailed
		case lead.Ended:
			return errLeaderDone
		case fate != "":
			return errors.New(fate)
		}
		if err := f.pause(ctx); err != nil {
			return err
		}
	}
}

func (f *follower) await(ctx context.Context, wanted func(status) bool) (status, error) {
	for {
		if lead := *f.lead.Load(); wanted(lead) {
			return lead, nil
		}
		if err := f.pause(ctx); err != nil {
			return status{}, err
		}
	}
}

func (f *follower) agree(ctx context.Context, view, _ string) error {
	lead, err := f.await(ctx, func(s status) bool { return s.View != "" })
	if err == nil && lead.View != view {
		return errors.New("it has another build of rankscope than task 0, or finds something else in the run")
	}
	return err
}

func (f *follower) share(ctx context.Context, step Step) ([]string, error) {
	lead, err := f.await(ctx, func(s status) bool { return len(s.Steps) > f.steps })
	if err == nil {
		err = f.doShare(ctx, step, lead.Steps[f.steps], lead.Stamp)
	}
	if err == nil {
		f.steps++
		_ = f.publish(func(s *status) { s.Done = f.steps })
	}
	return nil, err
}

// leave stays to the end, as task 0 may yet die, and some launchers end a job soon after its first task exits.
func (f *follower) leave(_ context.Context, err error) bool {
	if err == nil {
		err = <-f.ended
	}
	var failure string
	tell := func() { f.Fail(errors.New(f.own.name(f.Number) + " " + failure)) }
	if err != errLeaderDone && err != errLeaderFailed {
		if failure = wordsFor(err); !isStop(err) {
			tell()
		}
	}
	_ = f.publish(func(s *status) { s.Ended, s.Failure, f.silent = true, failure, true })
	// A signal mostly comes to all, and task 0 then tells of it. If it came to this task alone, a launcher may answer
	// its exit by signalling the rest, and task 0 would name itself.
	if isStop(err) && !f.leaderEndsSoon() {
		tell()
	}
	return err == errLeaderDone
}

func (f *follower) leaderEndsSoon() bool {
	const patience, looks = 2 * time.Second, 20
	lead := peer{attempt: f.attempt}
	for range looks {
		refresh(f.attempt)
		if lead.look(); lead.Ended || lead.died || !exists(f.attempt) {
			return true
		}
		time.Sleep(patience / looks)
	}
	return false
}
