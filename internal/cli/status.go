package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rankscope/rankscope/internal/analysis/status"
	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
)

// statusOptions gives text for all ranks if it is zero.
type statusOptions struct {
	format string
	ranks  trace.RankSet
}

func statusCommand() *cobra.Command {
	var o statusOptions
	var flags analysisFlags
	var watch bool
	command := &cobra.Command{
		Use:   "status [RUN]",
		Short: "Show where each rank is, or was at its death, and find deadlocks",
		Long: "Show where each rank of a running or dead job is and for whom it waits, and name a deadlock or the rank\n" +
			"that died first.\n" + aboutRun,
		Args: oneRun,
		PreRunE: func(command *cobra.Command, _ []string) error {
			if watch && (flags.output != "" || o.format == "csv") {
				return errors.New("--watch writes text or JSON to stdout, so it does not go with -o or --format csv")
			}
			return flags.parse(command)
		},
		RunE: action(func(command *cobra.Command, args []string) error {
			out, stderr := command.OutOrStdout(), command.ErrOrStderr()
			if o.ranks = flags.ranks; watch {
				return watchStatus(out, stderr, args, o)
			}
			path, err := runPath(args)
			if err != nil {
				return err
			}
			return flags.write(command, func(out io.Writer) error { return writeStatus(out, stderr, path, o) })
		}),
	}
	flags.add(command)
	addFormat(command, &o.format)
	command.Flags().BoolVar(&watch, "watch", false, "refresh until the job ends, or Ctrl-C")
	return command
}

func diagnose(path string, o statusOptions, sleep func(time.Duration)) (*status.Status, error) {
	open := func() (trace.Run, error) {
		location, err := format.Locate(path)
		if err != nil {
			return nil, err
		} else if location.Format() == trace.Perf {
			return nil, onlySamples("status", location.Path, "run")
		}
		return location.Open()
	}
	return status.Diagnose(open, o.ranks, status.Clock{Now: time.Now, Sleep: sleep})
}

func writeStatus(out, stderr io.Writer, path string, o statusOptions) error {
	s, err := diagnose(path, o, time.Sleep)
	if err != nil && native.Starting(path) {
		return fmt.Errorf("no rank of %s has got through MPI_Init: the job is starting, hangs before that, or was killed. "+
			"`rankscope status --watch` waits for it", path)
	} else if err != nil {
		return err
	}
	warn(stderr, s.Warnings)
	return o.write(out, s, wantsColour(out))
}

func (o statusOptions) write(out io.Writer, s *status.Status, colour bool) error {
	switch o.format {
	case "json":
		return report.StatusJSON(out, s)
	case "csv":
		return report.StatusCSV(out, s)
	}
	return report.StatusText(out, s, colour)
}

// watchStatus shows the status again and again, until the job ends or the user interrupts.
func watchStatus(out, stderr io.Writer, args []string, o statusOptions) error {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	context.AfterFunc(interrupted, stop) // a second Ctrl-C does not wait for a slow reading
	sleep := func(d time.Duration) {
		select {
		case <-interrupted.Done():
		case <-time.After(d):
		}
	}
	path, err := awaitRanks(interrupted, stderr, args, sleep)
	var warned []string
	for err == nil && interrupted.Err() == nil {
		var reading time.Duration
		var s *status.Status
		start := time.Now()
		if s, err = diagnose(path, o, func(d time.Duration) { sleep(d); reading -= d }); err != nil || interrupted.Err() != nil {
			break
		}
		reading += time.Since(start)
		redrawn := false
		if redrawn, err = o.writeFrame(out, s); redrawn {
			warned = nil
		}
		warn(stderr, slices.DeleteFunc(slices.Clone(s.Warnings), func(w string) bool { return slices.Contains(warned, w) }))
		if warned = s.Warnings; !s.Live {
			break
		}
		sleep(max(time.Second, 4*reading)) // a large job's file system has better things to do
	}
	return err
}

// writeFrame replaces what a terminal shows, and appends to anything else.
func (o statusOptions) writeFrame(out io.Writer, s *status.Status) (redrawn bool, err error) {
	if o.format == "json" {
		return false, o.write(out, s, false)
	}
	var frame bytes.Buffer
	fmt.Fprintf(&frame, "%s  %s\n", time.Now().Format(time.TimeOnly), report.ShellWords(s.Path))
	_ = o.write(&frame, s, wantsColour(out)) // a buffer does not fail
	file, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		_, err = fmt.Fprintln(out, frame.String())
		return false, err
	}
	// The verdict must not scroll away. The last frame stays, so it is shown whole.
	lines := slices.Collect(strings.Lines(frame.String()))
	if _, height, err := term.GetSize(int(file.Fd())); err == nil && s.Live && height > 2 && len(lines) >= height {
		lines = append(lines[:height-2], "…\n")
	}
	const homeAndClear = "\x1b[H\x1b[J"
	_, err = io.WriteString(out, homeAndClear+strings.Join(lines, ""))
	return true, err
}

// awaitRanks waits for as long as a job is starting. A run that is not there yet gets a few seconds to appear,
// as after `rankscope run … &`.
func awaitRanks(interrupted context.Context, stderr io.Writer, args []string, sleep func(time.Duration)) (string, error) {
	deadline, told := time.Now().Add(5*time.Second), false
	for ; interrupted.Err() == nil; sleep(100 * time.Millisecond) {
		path, err := runPath(args)
		if err == nil && native.Starting(path) {
			if !told {
				say(stderr, "waiting for the first rank to get through MPI_Init; Ctrl-C ends this")
			}
			deadline, told = time.Now().Add(time.Second), true
			continue
		}
		if err == nil {
			_, err = format.Open(path)
		}
		if err == nil || time.Now().After(deadline) {
			return path, err
		}
	}
	return "", nil
}
