package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
)

// aboutRun ends the help of each command that reads a run.
const aboutRun = "RUN is a run folder, an OTF2 archive or a DUMPI trace, named by its folder or any of its files.\n" +
	"Left out, it is the newest run in the working directory."

// formatsKey is the annotation in which the flag --format keeps its choices.
const formatsKey = "formats"

func oneOf(flag, value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("--%s takes one of %s, not %q", flag, strings.Join(choices, ", "), value)
}

func runPath(args []string) (string, error) {
	if len(args) == 0 {
		return format.Newest(".")
	}
	return args[0], nil
}

// oneRun takes several arguments if they are files of one run, as from *.bin.
func oneRun(command *cobra.Command, args []string) error {
	if len(args) < 2 {
		return nil
	}
	// Each look lists the folder, so those between the first two and the last are taken on trust.
	first, err := format.Locate(args[0])
	for _, arg := range []string{args[1], args[len(args)-1]} {
		if other, otherErr := format.Locate(arg); err != nil || otherErr != nil || !first.Is(other) {
			return fmt.Errorf("%s takes one run, and %q and %q are not the same one", command.Name(), args[0], arg)
		}
	}
	return nil
}

func locateRun(args []string) (format.Location, error) {
	path, err := runPath(args)
	if err != nil {
		return format.Location{}, err
	}
	return format.Locate(path)
}

func openRun(args []string) (trace.Run, error) {
	location, err := locateRun(args)
	if err != nil {
		return nil, err
	}
	return location.Open()
}

// analysisFlags are the flags that analyses share. A command adds those that it takes, and calls parse before it runs.
type analysisFlags struct {
	ranks  trace.RankSet
	within *trace.Range // nil without --from and --until
	output string
}

// add gives a command --ranks and -o.
func (a *analysisFlags) add(command *cobra.Command) {
	command.Flags().String("ranks", "", "take only the ranks in a `LIST` such as 0-3,7")
	command.Flags().StringVarP(&a.output, "output", "o", "", "write to `FILE` in place of stdout")
}

// addRange gives a command --from and --until.
func addRange(command *cobra.Command) {
	command.Flags().String("from", "", "take the trace from this `TIME` after the run's first event, such as 1.5s or 200ms")
	command.Flags().String("until", "", "take the trace up to this `TIME`")
}

// addFormat gives a command --format, with any formats that it has besides those of all.
func addFormat(command *cobra.Command, chosen *string, more ...string) {
	formats := append([]string{"text", "json", "csv"}, more...)
	command.Flags().StringVar(chosen, "format", "text", "write in this `FORMAT`: "+strings.Join(formats, ", "))
	_ = command.Flags().SetAnnotation("format", formatsKey, formats)
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

// given returns the text of a flag, if the command has it and the user set it.
func given(command *cobra.Command, name string) (string, bool) {
	if !command.Flags().Changed(name) {
		return "", false
	}
	return command.Flags().Lookup(name).Value.String(), true
}

func (a *analysisFlags) parse(command *cobra.Command) (err error) {
	if text, set := given(command, "ranks"); set {
		if a.ranks, err = trace.ParseRanks(text); err != nil {
			return fmt.Errorf("--ranks: %w", err)
		}
	}
	if text, set := given(command, "format"); set {
		if err := oneOf("format", text, command.Flags().Lookup("format").Annotations[formatsKey]); err != nil && text == "html" {
			return fmt.Errorf("%w; only `rankscope report` writes HTML", err)
		} else if err != nil {
			return err
		}
	}
	if err := notAFlag("-o", a.output); err != nil {
		return err
	}
	within := trace.Whole
	bounds := [...]*trace.Time{&within.From, &within.Until}
	for i, name := range [...]string{"from", "until"} {
		if text, set := given(command, name); set {
			if *bounds[i], err = parseTime(name, text); err != nil {
				return err
			}
			a.within = &within
		}
	}
	if within.Until <= within.From {
		return fmt.Errorf("the range is empty: --until %v is not after --from %v", within.Until.Sub(0), within.From.Sub(0))
	}
	return nil
}

// notAFlag refuses a path that is the next flag, taken in place of a value that was left out.
func notAFlag(flag, path string) error {
	if strings.HasPrefix(path, "--") {
		return fmt.Errorf("%s takes a path, but is followed by %q. If that is the path, put ./ before it", flag, path)
	}
	return nil
}

func parseTime(flag, text string) (trace.Time, error) {
	d, ok := parseDuration(text)
	if !ok {
		return 0, fmt.Errorf("--%s takes a time since the run's first event, with its unit (ns, us, ms, s, m, h), such as 1.5s, not %q", flag, text)
	}
	return trace.Time(d), nil
}

// parseDuration also takes a space before the unit, as reports write it.
func parseDuration(text string) (d time.Duration, ok bool) {
	if number, err := strconv.ParseFloat(text, 64); err == nil && number == 0 {
		return 0, true
	}
	d, err := time.ParseDuration(strings.Replace(text, " ", "", 1))
	return d, err == nil && d >= 0
}

// write gives work the place for its results. The file of -o is not touched until there is something to put
// in it, so a failure before that spares what it holds.
func (a *analysisFlags) write(command *cobra.Command, work func(out io.Writer) error) error {
	if a.output == "" {
		return work(command.OutOrStdout())
	}
	if err := a.spareRuns(); err != nil {
		return err
	}
	out := &lateFile{path: a.output}
	err := work(out)
	if out.file != nil {
		if closing := out.file.Close(); err == nil {
			err = closing
		}
	}
	return err
}

// spareRuns refuses an -o that would overwrite a file of any run.
func (a *analysisFlags) spareRuns() error {
	if run := format.RunOf(a.output); run != "" {
		return fmt.Errorf("%s is a part of the run %s, and is not overwritten. Give -o another name", a.output, run)
	}
	return nil
}

// lateFile is created by the first write.
type lateFile struct {
	path string
	file *os.File
}

func (f *lateFile) Write(data []byte) (n int, err error) {
	if f.file == nil {
		if f.file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666); err != nil {
			return 0, err
		}
	}
	return f.file.Write(data)
}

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

func warn(stderr io.Writer, warnings []string) {
	for _, warning := range warnings {
		say(stderr, "warning: "+warning)
	}
}
