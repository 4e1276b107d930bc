package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/export/memaxes"
	"github.com/rankscope/rankscope/internal/export/otf2"
	"github.com/rankscope/rankscope/internal/export/parquet"
	"github.com/rankscope/rankscope/internal/export/perfetto"
	"github.com/rankscope/rankscope/internal/export/pprof"
	"github.com/rankscope/rankscope/internal/tasks"
	"github.com/rankscope/rankscope/internal/trace"
)

var targets = []export.Target{otf2.Target, perfetto.Target, parquet.Target, pprof.Target, memaxes.Target}

type exportOptions struct {
	analysisFlags
	parallel parallelFlags
	to       string
	force    bool
}

func exportCommand() *cobra.Command {
	var o exportOptions
	var names []string
	for _, target := range targets {
		names = append(names, target.Name)
	}
	command := &cobra.Command{
		Use:   "export [RUN] --to FORMAT -o OUT",
		Short: "Write a run for Vampir, Perfetto, DuckDB, pprof and their like",
		Long:  "Write a run in another tool's format. OUT is a folder for otf2, parquet and memaxes, and a file for the others.\n" + aboutRun,
		Example: "  rankscope export --to perfetto -o run.pftrace --from 1.5s --until 2s\n" +
			"  rankscope export old/dumpi.meta --to otf2 -o converted",
		Args: oneRun,
		PreRunE: func(command *cobra.Command, _ []string) error {
			switch {
			case o.to == "":
				return errors.New("export needs --to, with one of " + strings.Join(names, ", "))
			case o.output == "" || o.output == "-":
				return errors.New("export needs -o, with the name of the file or folder to write")
			case o.parallel.on && o.to != parquet.Target.Name:
				return errors.New("--parallel goes with --to parquet")
			}
			return cmp.Or(oneOf("to", o.to, names), o.parse(command), o.parallel.parse(command))
		},
		RunE: action(func(command *cobra.Command, args []string) error {
			return o.export(command, args, targets[slices.Index(names, o.to)])
		}),
	}
	o.add(command)
	addRange(command)
	o.parallel.add(command, "the folder that holds OUT")
	flags := command.Flags()
	flags.Lookup("output").Usage = "write the file or folder `OUT`"
	flags.StringVar(&o.to, "to", "", "write in this `FORMAT`: "+strings.Join(names, ", "))
	flags.BoolVar(&o.force, "force", false, "replace OUT if it exists")
	_ = command.RegisterFlagCompletionFunc("to", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (o *exportOptions) export(command *cobra.Command, args []string, target export.Target) error {
	return o.parallel.do(command, args, sharedJob{
		dir: filepath.Join(o.output, ".."), question: fmt.Sprint(target.Name, " ", o.ranks, o.within),
		check: func(run trace.Run) error { return o.checkRun(run, target) },
		share: func(ctx context.Context, team *tasks.Team, run trace.Run) (err error) {
			target.Write, err = parquet.Share(ctx, team, o.source(run))
			return err
		},
		finish: func(ctx context.Context, run trace.Run) error {
			ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			warnings, err := target.To(ctx, o.output, o.force, o.source(run))
			warn(command.ErrOrStderr(), warnings)
			return err
		},
	})
}

func (o *exportOptions) source(run trace.Run) export.Source {
	return export.Source{Run: run, Ranks: o.ranks, Within: *cmp.Or(o.within, &trace.Whole)}
}

func (o *exportOptions) checkRun(run trace.Run, target export.Target) (err error) {
	switch {
	case target.FromSamples:
		err = o.checkSamples(run, "--to "+target.Name)
	case target.FromTotals && run.Definitions().Format == trace.Perf:
		err = onlySamples("--to "+target.Name, run.Definitions().Path, "run")
	case target.FromTotals:
		err = o.checkRange(run)
	default:
		err = cmp.Or(needTrace(run, "--to "+target.Name), o.checkRange(run))
	}
	return cmp.Or(err, o.spareRuns(), target.CheckPlace(o.output, o.force, o.source(run)))
}
