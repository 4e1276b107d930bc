package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const timeout = time.Minute

// launch has tasks, as goroutines, work out the squares of 0 to 6.
type launch struct {
	folder  string
	count   int
	absent  []int
	view    func(task int) string
	before  func(context.Context, *Team, Part) error
	lasting bool

	lock    sync.Mutex
	said    []string
	done    []int
	squares []int
}

func (l *launch) note(change func()) {
	l.lock.Lock()
	defer l.lock.Unlock()
	change()
}

func (l *launch) work(ctx context.Context, team *Team) error {
	var view string
	if l.view != nil {
		view = l.view(team.Number)
	}
	if err := team.Agree(ctx, view, "input"); err != nil {
		return err
	}
	folders, err := team.Share(ctx, Step{"squares", 7, func(ctx context.Context, parts []Part) (err error) {
		for _, part := range parts {
			if l.before != nil {
				err = l.before(ctx, team, part)
			}
			if err != nil || part.Finish(part.Number*part.Number, l.lasting) != nil {
				return cmp.Or(err, errors.New("cannot finish"))
			}
			l.note(func() { l.done = append(l.done, part.Number) })
		}
		return nil
	}})
	for _, folder := range folders {
		square, err := ReadNotes[int](folder)
		if err != nil {
			return err
		}
		l.squares = append(l.squares, square)
	}
	return err
}

func (l *launch) run(task int) bool {
	say := func(text string) { l.note(func() { l.said = append(l.said, fmt.Sprint(task, ": ", text)) }) }
	return Run(context.Background(), Options{Task{task, l.count, "job"}, l.folder, timeout, say, func(err error) { say(err.Error()) }}, l.work)
}

// start runs the tasks on a clock that moves only while all of them wait, so a busy machine makes none of them late.
func (l *launch) start(t *testing.T, task func(number int)) {
	// The goroutine that takes signals never waits in that sense, and has to be started outside.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt)
	signal.Stop(signals)
	synctest.Test(t, func(*testing.T) {
		var group sync.WaitGroup
		for number := range l.count {
			group.Go(func() { task(number) })
		}
		group.Wait()
		time.Sleep(time.Hour) // for the beats, and work that was given up, to end
	})
}

// expect takes the parts of an error, or none for success.
func (l *launch) expect(t *testing.T, failure ...string) {
	t.Helper()
	l.start(t, func(task int) {
		if !slices.Contains(l.absent, task) && l.run(task) != (failure == nil) {
			t.Errorf("task %d ended the wrong way", task)
		}
	})
	slices.Sort(l.done)
	for _, part := range failure {
		if !strings.Contains(strings.Join(l.said, "\n"), part) {
			t.Errorf("want %q in %q", part, l.said)
		}
	}
	want := []int{0, 1, 4, 9, 16, 25, 36}
	if failure != nil {
		want = nil
	} else if exists(l.folder) {
		t.Error("the folder is still there")
	}
	if !slices.Equal(l.squares, want) {
		t.Errorf("got %v, want %v; they said %q", l.squares, want, l.said)
	}
}

func failing(task int) func(context.Context, *Team, Part) error {
	return func(_ context.Context, team *Team, _ Part) error {
		if team.Number == task {
			return errors.New("the disk is full")
		}
		return nil
	}
}

func TestARerunDoesOnlyTheRest(t *testing.T) {
	for lasting, want := range map[bool][]int{true: {1, 4}, false: {0, 1, 2, 3, 4, 5, 6}} {
		folder := Folder(t.TempDir())
		(&launch{folder: folder, count: 3, before: failing(1), lasting: lasting}).expect(t, "0: task 1 (", "failed: the disk is full")
		rerun := &launch{folder: folder, count: 9}
		if rerun.expect(t); !slices.Equal(rerun.done, want) {
			t.Errorf("the rerun did %v, want %v", rerun.done, want)
		}
	}
}

// Open MPI's launcher ends the other tasks when one exits, so that one has to have named itself by then.
func TestASignalIsToldByTheTaskThatAloneGotIt(t *testing.T) {
	for _, signalled := range [][]int{{2}, {0, 1, 2}} {
		l := &launch{folder: Folder(t.TempDir()), count: 3, before: func(_ context.Context, team *Team, _ Part) error {
			if time.Sleep(time.Second); slices.Contains(signalled, team.Number) {
				return stopped{os.Interrupt}
			}
			time.Sleep(timeout)
			return nil
		}}
		want := fmt.Sprintf("%d: task %[1]d (", signalled[0])
		if l.expect(t, "stopped by a signal"); !strings.HasPrefix(l.said[0], want) || len(signalled) > 1 && len(l.said) > 1 {
			t.Errorf("after a signal to %v they said %q", signalled, l.said)
		}
	}
}

func TestAnotherView(t *testing.T) {
	(&launch{folder: Folder(t.TempDir()), count: 3, view: func(task int) string { return fmt.Sprint(task == 2) }}).expect(t, "0: task 2 (", "something else in the run")
}

func TestTasksThatNeverStart(t *testing.T) {
	t.Parallel()
	(&launch{folder: Folder(t.TempDir()), count: 4, absent: []int{1, 2, 3}}).expect(t, "0: tasks 1-3 did not turn up")
}

// The files of a killed launch with the same identity must not be taken for a task 0.
func TestADeadLeaderIsNotJoined(t *testing.T) {
	t.Parallel()
	l := &launch{folder: Folder(t.TempDir()), count: 2, absent: []int{0}}
	attempt := l.folder + "/job-KILLED"
	if err := cmp.Or(os.MkdirAll(attempt, 0o777), writeJSON(statusPath(attempt, 0), status{Beat: 5})); err != nil {
		t.Fatal(err)
	}
	l.expect(t, "1: task 0 did not turn up")
}

func TestSilenceEndsATaskAndSlownessDoesNot(t *testing.T) {
	t.Parallel()
	host, _ := os.Hostname()
	for _, silent := range []int{-1, 0, 1} {
		t.Run(fmt.Sprint(silent), func(t *testing.T) {
			t.Parallel()
			l := &launch{folder: Folder(t.TempDir()), count: 2, before: func(ctx context.Context, team *Team, part Part) error {
				if part.Number == max(silent, 0) {
					time.Sleep(timeout / 2) // the other has seen it alive by now
					_ = team.publish(func(*status) { team.silent = silent >= 0 })
					time.Sleep(2 * timeout)
				} else if silent == 0 && team.Number == 1 {
					<-ctx.Done()
				}
				return ctx.Err()
			}}
			if silent < 0 {
				l.expect(t)
			} else {
				l.expect(t, fmt.Sprintf("task %d (%s) has given no sign of life", silent, fmt.Sprint("process ", os.Getpid(), " on ", host)))
			}
		})
	}
}

func TestTheSameCommandManyTimesInOneLaunch(t *testing.T) {
	l := &launch{folder: Folder(t.TempDir()), count: 3}
	l.start(t, func(task int) {
		for range 5 {
			l.run(task)
		}
	})
	if len(l.said) > 0 || len(l.squares) != 5*7 {
		t.Errorf("got %v, and they said %q", l.squares, l.said)
	}
}

func TestCurrent(t *testing.T) {
	for variables, want := range map[string]string{
		"":                                      "0 0 false",
		"SLURM_PROCID=0":                        "0 0 false",
		"SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=8": "3 8 true",
		"SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6": "5 6 true",
		"PALS_RANKID=4": "4 0 true",
	} {
		t.Run(variables, func(t *testing.T) {
			for _, launcher := range launchers {
				t.Setenv(launcher.rank, "")
			}
			for _, setting := range strings.Fields(variables) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			if task, found := Current(); fmt.Sprint(task.Number, task.Count, found) != want {
				t.Errorf("got %v, %v; want %s", task, found, want)
			}
		})
	}
}
