package cli

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/memory"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
)

// This file refuses a run that lacks what a command needs, and says how to record that.

// needTrace refuses a run that has only totals, and says how to get its events.
func needTrace(run trace.Run, what string) error {
	d := run.Definitions()
	if d.Traced {
		return nil
	} else if d.Format == trace.Perf {
		return onlySamples(what, d.Path, "run --trace")
	}
	return fmt.Errorf("%s needs a trace, and %s has only a profile. %s", what, d.Path, recordAgain(run, "--trace"))
}

// onlySamples refuses a file of perf's to what needs MPI calls, which a command of rankscope's would record.
func onlySamples(what, path, recorder string) error {
	return fmt.Errorf("%s needs a job's MPI calls, and %s has only perf's samples, which `rankscope memory` shows. Record the job with `rankscope %s`",
		what, path, recorder)
}

func recordAgain(run trace.Run, flag string) string {
	d := run.Definitions()
	job, where := "mpirun -n 4 ./app", ""
	if len(d.Command) > 0 {
		job = report.ShellWords(d.Command...)
	}
	if d.Ranks > 1 && len(d.Recorded) > 0 {
		if p, err := run.Process(d.Recorded[0]); err == nil && len(p.Command) > 0 && slices.Equal(p.Command, d.Command) {
			where = ", under the same launcher" // which was outside rankscope, and so is not in the command
		}
	}
	return fmt.Sprintf("Record the job again with %s, as in `rankscope run %[1]s -- %s`%s", flag, job, where)
}

// checkRange refuses --from and --until for a run whose events have no times.
func (a *analysisFlags) checkRange(run trace.Run) error {
	d := run.Definitions()
	switch {
	case a.within == nil:
		return nil
	case d.Untimed:
		return fmt.Errorf("--from and --until need times, and %s was recorded without wall times", d.Path)
	case d.Format == trace.Perf: // its samples have times
		return nil
	}
	return needTrace(run, "--from or --until")
}

// needAddresses refuses a run whose memory accesses were not sampled, and says how to have them sampled.
func needAddresses(run trace.Run, what string) error {
	d := run.Definitions()
	switch {
	case memory.Sampled(d):
		return nil
	case d.Format == trace.Perf:
		return fmt.Errorf("%s needs samples of memory accesses, and %s has only samples of time, which `rankscope report` shows. On x86-64, record "+
			"with `perf mem record`, with `perf record -e cpu-clock -d --user-regs`, or with `rankscope run --memory`", what, d.Path)
	}
	return fmt.Errorf("%s needs samples of memory accesses, and %s has none. %s", what, d.Path, recordAgain(run, "--memory"))
}

// checkSamples lets a range through without a trace, since samples have their own times.
func (a *analysisFlags) checkSamples(run trace.Run, what string) error {
	if err := needAddresses(run, what); err != nil || !run.Definitions().Untimed {
		return err
	}
	return a.checkRange(run)
}
