//go:build linux && !analysisonly

package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/launch"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/sampler"
	"github.com/rankscope/rankscope/internal/units"
)

func runCommand() *cobra.Command {
	var o launch.Options
	var tracing, courier, sampling, forMitos bool
	var samples sampleFlags
	var maxSize, hangAfter string
	command := &cobra.Command{
		Use:   "run [flags] [--] COMMAND [ARG...]",
		Short: "Run an MPI job and profile it",
		Long: "Run an MPI job and profile it. The job keeps its stdin, stdout and exit status; the report goes to stderr,\n" +
			"and the recording to a folder that `rankscope report` reads.",
		Example: "  rankscope run -- mpirun -n 4 ./app    # round the launcher\n" +
			"  srun rankscope run ./app              # or under it",
		Args: func(command *cobra.Command, args []string) (err error) {
			if err := cmp.Or(notAFlag("-o", o.Folder), notAFlag("--scratch", o.Scratch)); err != nil {
				return err
			}
			var isTime bool
			if o.HangAfter, isTime = parseDuration(hangAfter); !isTime && command.Flags().Changed("hang-after") {
				return fmt.Errorf("--hang-after takes a time with its unit (ms, s, m, h), such as 60s, not %q", hangAfter)
			}
			if len(args) == 0 && !courier && !sampling {
				return errors.New("name the command to run, as in `rankscope run -- mpirun -n 4 ./app`")
			}
			if o.Depth < 1 || o.Depth > launch.MaxDepth {
				return fmt.Errorf("--depth takes 1 to %d, not %d", launch.MaxDepth, o.Depth)
			}
			switch given := command.Flags().Changed; {
			case given("max-size") && !tracing:
				return errors.New("--max-size caps the trace, so it needs --trace")
			case o.KillOnHang && !given("hang-after"):
				return errors.New("--kill-on-hang needs --hang-after, to say what counts as a hang")
			case given("hang-after") && o.HangAfter < launch.MinHangAfter:
				return fmt.Errorf("--hang-after takes %v or more, not %v", launch.MinHangAfter, o.HangAfter)
			case given("scratch") && o.Scratch == "":
				return errors.New("--scratch takes a folder, but its value is empty")
			}
			if o.Sampling, err = samples.request(command); err != nil {
				return err
			}
			if tracing {
				if o.TraceBytes, err = launch.ParseSize(maxSize); err != nil {
					return fmt.Errorf("--max-size cannot be %q: %w", maxSize, err)
				}
			}
			return nil
		},
		Run: func(command *cobra.Command, args []string) {
			if courier {
				launch.Courier(command.InOrStdin())
				return
			}
			if forMitos {
				serveMitos(command.Context(), args)
				return
			}
			stderr := command.ErrOrStderr()
			if sampling {
				if err := sampler.Serve(); err != nil {
					say(stderr, err.Error())
				}
				return
			}
			o.Diagnose = func(recording string) { diagnoseHang(stderr, recording, o.HangAfter) }
			o.Command, o.Say = args, func(message string) { say(stderr, message) }
			o.Announce = func(folder string) {
				fmt.Fprintf(stderr, "Profiling this job. If it is killed, `rankscope report %s` shows what it did.\n", report.ShellWords(folder))
			}
			outcome := launch.Run(o)
			signal.Ignore(syscall.SIGPIPE) // a closed stderr must not replace the job's exit status
			summarise(stderr, outcome.Recordings)
			outcome.Status.Exit()
		},
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if !strings.HasPrefix(err.Error(), "unknown ") {
			return err
		}
		return fmt.Errorf("%w. A launcher and its options come after ours, as in `rankscope run -- mpirun -n 4 ./app`", err)
	})
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.StringVarP(&o.Folder, "output", "o", "", "record in `DIR`, which must be new or empty (default: a new folder here)")
	flags.BoolVar(&tracing, "trace", false, "keep every MPI call with its times, as well as the profile")
	flags.StringVar(&maxSize, "max-size", "10GB", "stop tracing when the events of all ranks take `SIZE` before compression")
	flags.StringVar(&o.Scratch, "scratch", "", "record in `DIR` on each host's own disk, and move the files at the end")
	flags.StringVar(&hangAfter, "hang-after", "", "print a diagnosis when no rank has made progress for `TIME`, such as 60s")
	flags.BoolVar(&o.KillOnHang, "kill-on-hang", false, "end the job after that diagnosis, with exit status 124")
	flags.BoolVar(&o.Sync, "sync", false, "put a timed barrier before each blocking collective, to split waiting from transfer")
	flags.IntVar(&o.Depth, "depth", 1, "keep `N` callers of each MPI call, for programs that wrap MPI in their own layer")
	flags.BoolVar(&courier, launch.CourierFlag, false, "")
	flags.BoolVar(&sampling, sampler.Flag, false, "")
	flags.BoolVar(&forMitos, mitosFlag, false, "")
	_, _, _ = flags.MarkHidden(launch.CourierFlag), flags.MarkHidden(sampler.Flag), flags.MarkHidden(mitosFlag)
	samples.add(command)
	return command
}

// diagnoseHang writes the diagnosis in one piece, since the job may be writing too.
func diagnoseHang(stderr io.Writer, recording string, idle time.Duration) {
	say(stderr, fmt.Sprintf("no rank of %s has made progress for %v", report.ShellWords(recording), idle))
	var whole bytes.Buffer
	defer func() {
		if problem := recover(); problem != nil {
			say(&whole, fmt.Sprintf("the diagnosis failed (%v)", problem))
		}
		_, _ = whole.WriteTo(stderr)
	}()
	if err := writeStatus(&whole, &whole, recording, statusOptions{}); err != nil {
		say(&whole, err.Error())
	}
}

// summarise finishes each recording, and reports on the first few.
func summarise(stderr io.Writer, recordings []string) {
	const mostShown = 3
	defer func() {
		if problem := recover(); problem != nil { // a fault of ours must not replace the job's exit status either
			say(stderr, fmt.Sprintf("the report failed (%v); the recording is kept in %s", problem, recordings[0]))
		}
	}()
	for i, recording := range recordings {
		var err error
		if i < mostShown {
			fmt.Fprintln(stderr)
			err = writeReport(stderr, stderr, recording, reportOptions{viewFlags: viewFlags{format: "text"}, inJob: true})
		} else {
			_, err = native.Open(recording)
		}
		if err != nil {
			say(stderr, err.Error())
		}
	}
	if len(recordings) > mostShown {
		say(stderr, fmt.Sprintf("%s more were recorded, in %s to %s", units.Plural(len(recordings)-mostShown, "MPI job"),
			report.ShellWords(recordings[mostShown]), report.ShellWords(recordings[len(recordings)-1])))
	}
}
