// Package tasks lets the processes that a launcher has started share work through a file system. docs/parallel.md
// says what a user sees of it.
//
// All tasks run the same function. Task 0 leads: it makes a folder for this attempt, takes over the parts that earlier
// attempts finished (earlier.go), deals out the rest in turn, and alone uses the results (lead.go). The others follow
// (follow.go). Three rules make that safe on a cluster's file system:
//
//   - Each file has one writer, and appears by a rename. Nothing is locked.
//   - No two clocks are compared. A task is alive while its status file keeps changing (status.go).
//   - A job's identity may come again, as after a requeue, so a task joins only an attempt that it has seen alive.
package tasks

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// Options place a task among the others.
type Options struct {
	Task
	Folder  string        // from Folder
	Timeout time.Duration // after which a silent task is given up
	Say     func(string)
	// Fail tells the user of an error. It is called before other tasks learn of it, as their exit may get this one killed.
	Fail func(error)
}

// Folder names the place in dir for all attempts at one question.
func Folder(dir string, question ...any) string {
	return filepath.Join(dir, ".rankscope-parts-"+digest(os.Getuid(), question))
}

func digest(values ...any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendln(nil, values...)))
}

// Team is one task's view of them all.
type Team struct {
	Options
	began   time.Time
	attempt string // its folder
	role    role

	lock   sync.Mutex
	own    status
	silent bool // it writes its status no more
}

// role is what differs between task 0 and the others.
type role interface {
	// join sets Team.attempt.
	join(ctx context.Context) error
	// watch returns when the work has to stop, with the cause.
	watch(ctx context.Context) error
	agree(ctx context.Context, view, stamp string) error
	share(ctx context.Context, step Step) ([]string, error)
	// leave takes how the work ended, and says whether the whole has succeeded.
	leave(ctx context.Context, err error) bool
}

// Run does this task's work, and reports whether all went well. After a failure or a signal, work may still be
// running, so the process has to exit.
func Run(ctx context.Context, o Options, work func(context.Context, *Team) error) bool {
	ctx, stop := untilSignal(ctx)
	defer stop()
	t := &Team{Options: o, began: time.Now()}
	t.own.Host, _ = os.Hostname()
	t.own.PID = os.Getpid()
	if t.role = (&follower{Team: t}); t.Leads() {
		t.role = &leader{Team: t}
	}
	defer os.Remove(t.Folder) // if it is empty
	if err := t.role.join(ctx); err != nil {
		t.Fail(err)
		return false
	}
	dismiss := t.startWitness()
	working, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(t.role.watch(working)) }()
	go t.beat()

	ended := make(chan error, 1)
	go func() { ended <- work(working, t) }()
	var err error
	select {
	case err = <-ended:
	case <-working.Done():
		const tidying = 200 * time.Millisecond // not all work can be interrupted, and a launcher's SIGKILL is near
		select {
		case err = <-ended:
		case <-time.After(tidying):
			err = working.Err()
		}
	}
	if err != nil && working.Err() != nil {
		err = context.Cause(working)
	}
	dismiss()
	return t.role.leave(ctx, err)
}

// Leads reports whether this is task 0, which gets the results.
func (t *Team) Leads() bool { return t.Number == 0 }

// AwaitLeader holds any other task back until task 0 has called Agree.
func (t *Team) AwaitLeader(ctx context.Context) error {
	if f, follows := t.role.(*follower); follows {
		_, err := f.await(ctx, func(s status) bool { return s.View != "" })
		return err
	}
	return nil
}

// Agree comes before Share. It makes sure that all tasks are the same program and have the same view of the input.
// Parts are reused only if those and task 0's stamp of the input are what they were.
func (t *Team) Agree(ctx context.Context, view, stamp string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	sum, err := sumOf(program)
	if err != nil {
		return fmt.Errorf("the tasks cannot compare their programs: %w", err)
	}
	return t.role.agree(ctx, digest(sum, view), stamp)
}

// Step is work in parts. Their number must not depend on that of the tasks, if they are to be reused.
type Step struct {
	Name  string
	Parts int
	// Work fills and finishes this task's parts, of which there is at least one.
	Work func(context.Context, []Part) error
}

// Share does this task's share of a step. Task 0 then waits for the others, and gets the folders of all parts.
func (t *Team) Share(ctx context.Context, step Step) ([]string, error) {
	return t.role.share(ctx, step)
}

// doShare takes every Count'th of the parts that are left to do.
func (t *Team) doShare(ctx context.Context, step Step, left []int, stamp string) error {
	var parts []Part
	for i := t.Number; i < len(left); i += t.Count {
		part := Part{left[i], partFolder(t.attempt, step, left[i]), stamp}
		if err := os.MkdirAll(part.Folder, 0o777); err != nil {
			return err
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return nil
	}
	return step.Work(ctx, parts)
}

// stopped is the cause of a context that a signal has ended.
type stopped struct{ signal os.Signal }

func (s stopped) Error() string { return fmt.Sprintf("was stopped by a signal (%v)", s.signal) }

func isStop(err error) bool {
	_, is := errors.AsType[stopped](err)
	return is
}

func untilSignal(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		select {
		case s := <-signals:
			cancel(stopped{s})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { signal.Stop(signals); cancel(nil) }
}

func unwritable(err error) error {
	return fmt.Errorf("the tasks need a folder that all of them can write to, which --parts chooses: %w", err)
}
