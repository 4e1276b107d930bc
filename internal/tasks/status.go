package tasks

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rankscope/rankscope/internal/portable"
)

// status is all that a task tells the others.
type status struct {
	Host string
	PID  int
	Beat int // grows with each writing
	Done int // steps

	// Task 0 alone has these.
	View, Stamp string
	Steps       [][]int // the parts that were left to do in each

	Ended   bool
	Failure string // what happened to it, as words that follow its name
}

func (s status) name(task int) string {
	return fmt.Sprintf("task %d (process %d on %s)", task, s.PID, s.Host)
}

func statusPath(attempt string, task int) string {
	return filepath.Join(attempt, fmt.Sprint("task-", task))
}

func deathPath(attempt string, task int) string { return statusPath(attempt, task) + ".died" }

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return portable.ReplaceFile(path, data, 0o666)
}

func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// refresh makes NFS ask its server about a folder. It would otherwise trust for a minute what it knows of the names there.
func refresh(folder string) {
	if f, err := os.Open(folder); err == nil {
		_ = f.Close() // it was only opened
	}
}

// publish changes this task's status, unless it has fallen silent. If that cannot be written now, the next beat tries again.
func (t *Team) publish(change func(*status)) error {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.silent {
		return nil
	}
	change(&t.own)
	t.own.Beat++
	return writeJSON(statusPath(t.attempt, t.Number), t.own)
}

func (t *Team) beat() {
	for silent := false; !silent; {
		time.Sleep(t.interval())
		silent = true
		_ = t.publish(func(*status) { silent = false })
	}
}

const longestInterval = time.Second

// interval is the time between beats, and between looks at others. It grows, so that short work is not held up and long
// work does not load the file system.
func (t *Team) interval() time.Duration {
	return min(max(time.Since(t.began)/20, 5*time.Millisecond), longestInterval, t.Timeout/10)
}

// pause waits for an interval.
func (t *Team) pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(t.interval()):
		return nil
	}
}

// peer is what is known of another task.
type peer struct {
	attempt string
	task    int
	status  // Beat is 0 until it is seen
	died    bool
	silence time.Duration
	looked  time.Time
}

// look reads its status anew. A long time between two looks is our own stall, as when the job was suspended, and does
// not count against it. An error is no news, since on NFS a file that is being replaced may give one.
func (p *peer) look() {
	if !p.looked.IsZero() {
		p.silence += min(time.Since(p.looked), 2*longestInterval)
	}
	p.looked, p.died = time.Now(), p.died || exists(deathPath(p.attempt, p.task))
	var now status
	if readJSON(statusPath(p.attempt, p.task), &now) == nil && now.Beat > p.Beat {
		p.status, p.silence = now, 0
	}
}

// fate says what has gone wrong with a task that has started, or gives "".
func (p *peer) fate(timeout time.Duration) string {
	switch {
	case p.Failure != "":
		return p.name(p.task) + " " + p.Failure
	case p.died:
		return p.name(p.task) + " " + death
	case p.Beat > 0 && p.silence > timeout:
		return fmt.Sprintf("%s has given no sign of life for %v: it or its host has died, or hangs", p.name(p.task), timeout)
	}
	return ""
}

// absence is the error for tasks that were never seen.
func (t *Team) absence(who string) string {
	return fmt.Sprintf("%s did not turn up within %v. Every task needs the same command, and has to see %s", who, t.Timeout, filepath.Dir(t.Folder))
}

const failed = "failed: "

// wordsFor gives a status its Failure.
func wordsFor(err error) string {
	if isStop(err) {
		return err.Error()
	}
	return failed + err.Error()
}
