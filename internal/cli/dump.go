package cli

import (
	"cmp"
	"io"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/analysis/timeline"
	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
)

func dumpCommand() *cobra.Command {
	var flags analysisFlags
	command := &cobra.Command{
		Use:   "dump [RUN]",
		Short: "Print a trace's events as text",
		Long: "Print a trace's events, one a line, in order of time: seconds since the run's first event, rank, thread,\n" +
			"kind, then key=value.\n" + aboutRun,
		Example: "  rankscope dump --ranks 0-1 --from 1.5s --until 1.6s\n" +
			"  rankscope dump | awk '$4 == \"send\"'",
		Args:    oneRun,
		PreRunE: func(command *cobra.Command, _ []string) error { return flags.parse(command) },
		RunE: action(func(command *cobra.Command, args []string) error {
			run, err := openRun(args)
			if err != nil {
				return err
			}
			signal.Ignore(syscall.SIGPIPE) // a reader that has seen enough is no failure
			return flags.write(command, func(out io.Writer) error { return writeDump(out, command.ErrOrStderr(), run, flags) })
		}),
	}
	flags.add(command)
	addRange(command)
	return command
}

func writeDump(out, stderr io.Writer, run trace.Run, flags analysisFlags) error {
	if err := cmp.Or(needTrace(run, "dump"), flags.checkRange(run)); err != nil {
		return err
	}
	events, err := timeline.Open(run, flags.ranks, *cmp.Or(flags.within, &trace.Whole))
	if err != nil {
		return err
	}
	defer events.Close()
	said := events.Warnings()
	warn(stderr, said)
	err = report.Dump(out, run.Definitions(), events.Events())
	warn(stderr, slices.DeleteFunc(events.Warnings(), func(w string) bool { return slices.Contains(said, w) }))
	if portable.IsBrokenPipe(err) {
		return nil
	}
	return cmp.Or(err, events.Err())
}
