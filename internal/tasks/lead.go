package tasks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/units"
)

// leader is task 0.
type leader struct {
	*Team
	earlier []*peer // task 0 of the attempts that were there before this one
	stamp   string
	steps   int
}

func (l *leader) join(context.Context) (err error) {
	for _, attempt := range subfolders(l.Folder) {
		l.earlier = append(l.earlier, &peer{attempt: attempt})
		l.earlier[len(l.earlier)-1].look()
	}
	l.attempt = filepath.Join(l.Folder, l.Job+"-"+rand.Text()[:8])
	for range 3 { // another job that ends may remove the folder while it is empty
		if err = os.MkdirAll(l.attempt, 0o777); err == nil {
			err = l.publish(func(*status) {})
			break
		}
	}
	if err != nil {
		return unwritable(err)
	}
	return nil
}

// watch lets task 0 finish its own parts whatever happens to others, since a rerun can use them.
func (l *leader) watch(ctx context.Context) error {
	<-ctx.Done()
	return context.Cause(ctx)
}

func (l *leader) agree(_ context.Context, view, stamp string) error {
	l.stamp = digest(view, stamp)
	return l.publish(func(s *status) { s.View, s.Stamp = view, l.stamp })
}

func (l *leader) share(ctx context.Context, step Step) ([]string, error) {
	left := l.takeOver(ctx, step)
	if reused := step.Parts - len(left); reused > 0 {
		l.Say(fmt.Sprintf("reusing %d of %s (%s) from an earlier attempt", reused, units.Plural(step.Parts, "part"), step.Name))
	}
	l.steps++
	if err := l.publish(func(s *status) { s.Steps = append(s.Steps, left) }); err != nil {
		return nil, err
	}
	if err := l.doShare(ctx, step, left, l.stamp); err != nil {
		return nil, err
	}
	if err := l.awaitOthers(ctx, l.Timeout, func(p *peer) bool { return p.Done >= l.steps }); err != nil {
		return nil, err
	}
	folders := make([]string, step.Parts)
	for i := range folders {
		folders[i] = partFolder(l.attempt, step, i)
		if err := l.awaitPart(ctx, folders[i]); err != nil {
			return nil, err
		}
	}
	return folders, nil
}

// awaitPart allows for a file system that shows a task's status before its files.
func (l *leader) awaitPart(ctx context.Context, folder string) error {
	for since := time.Now(); ; {
		err := checkPart(folder)
		if err == nil {
			return nil
		} else if time.Since(since) > l.Timeout {
			return fmt.Errorf("a finished part is gone or damaged: %w", err)
		}
		if err := l.pause(ctx); err != nil {
			return err
		}
		refresh(l.attempt)
	}
}

// lostTasks is the error for other tasks than 0.
type lostTasks struct {
	error
	numbers []int
}

func (l *leader) others() (peers []*peer) {
	for task := 1; task < l.Count; task++ {
		peers = append(peers, &peer{attempt: l.attempt, task: task})
	}
	return peers
}

// awaitOthers returns once each other task is ready or lost, and names the lost.
func (l *leader) awaitOthers(ctx context.Context, timeout time.Duration, ready func(*peer) bool) error {
	var lost []*peer
	for awaited := l.others(); len(awaited) > 0; {
		refresh(l.attempt)
		awaited = slices.DeleteFunc(awaited, func(p *peer) bool {
			if p.look(); ready(p) {
				return true
			} else if p.fate(timeout) == "" && p.silence <= timeout {
				return false
			}
			lost = append(lost, p)
			return true
		})
		if len(awaited) > 0 && l.pause(ctx) != nil {
			return context.Cause(ctx)
		}
	}
	return l.nameLost(lost)
}

func (l *leader) nameLost(lost []*peer) error {
	const mostNamed = 3
	if len(lost) == 0 {
		return nil
	}
	slices.SortFunc(lost, func(a, b *peer) int { return a.task - b.task })
	var all, absent, further []int
	var fates []string
	for _, p := range lost {
		all = append(all, p.task)
		if fate := p.fate(l.Timeout); fate == "" {
			absent = append(absent, p.task)
		} else if len(fates) < mostNamed {
			fates = append(fates, fate)
		} else {
			further = append(further, p.task)
		}
	}
	if len(further) > 0 {
		fates = append(fates, "also lost: "+units.Numbered("task", further))
	}
	if len(absent) > 0 {
		fates = append(fates, l.absence(units.Numbered("task", absent)))
	}
	return lostTasks{errors.New(strings.Join(fates, "; ")), all}
}

// whyStopped looks for a task whose end made the launcher signal the rest.
func (l *leader) whyStopped(signal error) error {
	refresh(l.attempt)
	lost := slices.DeleteFunc(l.others(), func(p *peer) bool {
		p.look()
		return !p.died && !strings.HasPrefix(p.Failure, failed)
	})
	if err := l.nameLost(lost); err != nil {
		return err
	}
	return fmt.Errorf("%s %w", l.own.name(0), signal)
}

func (l *leader) leave(ctx context.Context, err error) bool {
	// Tasks that start late must find this one alive to learn that it is over. After a failure that is worth less.
	const lingering = 5 * time.Second
	timeout, failure, keep := l.Timeout, "", false
	if err != nil {
		if failure = wordsFor(err); isStop(err) {
			err = l.whyStopped(err)
		}
		l.Fail(err)
		if timeout, keep = min(timeout, lingering), hasLastingPart(l.attempt); keep {
			l.Say("there is no result. The finished parts are in " + l.Folder + ", and the same command reuses them")
		}
	}
	_ = l.publish(func(s *status) { s.Ended, s.Failure = true, failure })
	lost, _ := errors.AsType[lostTasks](err)
	_ = l.awaitOthers(ctx, timeout, func(p *peer) bool {
		_, isLost := slices.BinarySearch(lost.numbers, p.task)
		return p.Ended || isLost
	})
	_ = l.publish(func(*status) { l.silent = true })
	if !keep {
		_ = os.RemoveAll(l.attempt) // what stays does no harm
	}
	if err == nil {
		l.removeEarlier(ctx)
	}
	return err == nil
}
