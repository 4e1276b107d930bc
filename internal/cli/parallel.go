package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/tasks"
	"github.com/rankscope/rankscope/internal/trace"
)

// parallelFlags are those of a command that a launcher's tasks can share.
type parallelFlags struct {
	on       bool
	parts    string
	timeout  time.Duration
	task     tasks.Task
	launched bool
}

func (p *parallelFlags) add(command *cobra.Command, usualPlace string) {
	flags := command.Flags()
	flags.BoolVar(&p.on, "parallel", false, "share the work among the tasks that mpirun or srun has started")
	flags.StringVar(&p.parts, "parts", "", "with --parallel, keep the parts in `DIR`, which all tasks see (default: "+usualPlace+")")
	flags.String("task-timeout", "2m", "with --parallel, give up a task that is absent or silent for this `TIME`")
	flags.Int("tasks", 0, "with --parallel, the number `N` of tasks, where the launcher does not tell it")
}

func (p *parallelFlags) parse(command *cobra.Command) error {
	flags := command.Flags()
	if !p.on {
		for _, name := range []string{"parts", "task-timeout", "tasks"} {
			if flags.Changed(name) {
				return fmt.Errorf("--%s goes with --parallel", name)
			}
		}
		return nil
	}
	text, _ := flags.GetString("task-timeout")
	if p.timeout, _ = parseDuration(text); p.timeout < time.Second {
		return fmt.Errorf("--task-timeout takes a time of at least 1s, with its unit, such as 30s or 10m, not %q", text)
	}
	if p.task, p.launched = tasks.Current(); !p.launched {
		p.task = tasks.Task{Count: 1, Job: "alone"}
	}
	count, _ := flags.GetInt("tasks")
	switch p.task.Count = cmp.Or(p.task.Count, count); {
	case flags.Changed("tasks") && count != p.task.Count:
		return fmt.Errorf("--tasks says %d, but the launcher has started %d", count, p.task.Count)
	case p.task.Count == 0:
		return errors.New("this launcher does not tell how many tasks it has started, so --parallel needs --tasks")
	case p.task.Number >= p.task.Count || p.task.Count > trace.MaxRanks:
		return fmt.Errorf("this cannot be task %d of %d", p.task.Number, p.task.Count)
	}
	return notAFlag("--parts", p.parts)
}

// write is analysisFlags.write for a task, which the launcher may kill at any moment. So a plain file appears only whole.
func (p *parallelFlags) write(command *cobra.Command, a *analysisFlags, work func(io.Writer) error) error {
	info, err := os.Lstat(a.output)
	switch {
	case p.task.Count <= 1 || err == nil && !info.Mode().IsRegular():
		return a.write(command, work)
	case a.output == "": // a launcher may give its task a terminal, wherever its own output goes
		return work(struct{ io.Writer }{command.OutOrStdout()})
	}
	fresh := analysisFlags{output: filepath.Join(filepath.Dir(a.output), ".rankscope-report-"+rand.Text()[:8])}
	defer os.Remove(fresh.output)
	if err := fresh.write(command, work); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), fresh.output, a.output))
	}
	if info != nil {
		_ = os.Chmod(fresh.output, info.Mode().Perm()) // not all file systems have modes
	}
	return os.Rename(fresh.output, a.output)
}

// sharedJob is a command's work on a run.
type sharedJob struct {
	dir      string // for the parts, unless --parts is given
	question string // all flags that change the parts
	check    func(trace.Run) error
	// share runs on every task, or on none. Task 0 then calls finish, which does whatever share has not.
	share  func(context.Context, *tasks.Team, trace.Run) error
	finish func(context.Context, trace.Run) error
}

// do does a job, alone or as one of the tasks.
func (p *parallelFlags) do(command *cobra.Command, args []string, job sharedJob) error {
	stderr := command.ErrOrStderr()
	location, lost := locateRun(args)
	open := func() (trace.Run, error) {
		if lost != nil {
			return nil, lost
		}
		return location.Open()
	}
	dir := cmp.Or(p.parts, job.dir)
	folder := tasks.Folder(dir, location.RealPath(), job.question)
	if p.on && !p.launched {
		say(stderr, "warning: no launcher such as mpirun or srun has started this process, so --parallel works alone")
	}
	if !p.on || p.task.Count == 1 && !tasks.HasEarlier(folder) {
		run, err := open()
		if err == nil {
			err = job.check(run)
		}
		if err != nil {
			return err
		}
		return job.finish(command.Context(), run)
	}
	if _, err := os.Stat(dir); err != nil {
		return fmt.Errorf("cannot write into %s: %w", dir, errors.Unwrap(err))
	}
	options := tasks.Options{Task: p.task, Folder: folder, Timeout: p.timeout,
		Say: func(message string) { say(stderr, message) }, Fail: func(err error) { explain(stderr, err) }}
	if !tasks.Run(command.Context(), options, func(ctx context.Context, team *tasks.Team) error {
		if team.Leads() {
			return job.lead(ctx, team, location, open)
		}
		return job.follow(ctx, team, location, open)
	}) {
		return errTold
	}
	return nil
}

func (job sharedJob) lead(ctx context.Context, team *tasks.Team, location format.Location, open func() (trace.Run, error)) error {
	run, err := open()
	if err == nil {
		err = job.check(run)
	}
	if err != nil {
		return err
	}
	d := run.Definitions()
	if d.Growing {
		team.Say("warning: nobody has seen the job of " + d.Path + " end, so its files may still change, and task 0 works alone")
	}
	if d.Growing || d.Format == trace.Perf {
		return job.finish(ctx, run)
	}
	stamp := location.StampWith(d.Sources)
	if err := team.Agree(ctx, viewOf(d), stamp); err != nil {
		return err
	}
	if err := job.share(ctx, team, run); err != nil {
		return err
	}
	if location.StampWith(d.Sources) != stamp {
		return fmt.Errorf("%s changed while the tasks were reading it", d.Path)
	}
	return job.finish(ctx, run)
}

// follow leaves it to task 0 to tell of what is wrong for all. Opening a run folder may finish it, which task 0 also
// does alone. Another tool's trace may take long to open, so all do that at once.
func (job sharedJob) follow(ctx context.Context, team *tasks.Team, location format.Location, open func() (trace.Run, error)) error {
	if open = sync.OnceValues(open); location.Path != "" && (location.Format() == trace.OTF2 || location.Format() == trace.DUMPI) {
		_, _ = open()
	}
	if err := team.AwaitLeader(ctx); err != nil {
		return err
	}
	run, err := open()
	if err == nil {
		err = team.Agree(ctx, viewOf(run.Definitions()), "")
	}
	if err != nil {
		return err
	}
	return job.share(ctx, team, run)
}

// viewOf has all that gives the numbers in a part their meaning.
func viewOf(d *trace.Definitions) string {
	return fmt.Sprintf("%v %#v", []any{d.Ranks, d.Recorded, d.Origin.UnixNano(), d.ClockOrigin, d.Ending != nil, d.Names},
		[]any{d.Regions, d.Sites, d.Metrics})
}
