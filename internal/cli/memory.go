package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/memory"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
)

type memoryOptions struct {
	viewFlags
	variable string
}

func memoryCommand() *cobra.Command {
	var o memoryOptions
	command := &cobra.Command{
		Use:   "memory [RUN]",
		Short: "Show which variables and lines the memory accesses went to",
		Long: "Show which variables and source lines the sampled memory accesses went to.\n" +
			"RUN is a folder of `rankscope run --memory`, or a perf.data of `perf mem record`.\nLeft out, it is the newest run in the working directory.",
		Example: "  rankscope memory\n  rankscope memory --by line --ranks 1-3\n  rankscope memory --variable b --by index",
		Args:    oneRun,
		PreRunE: func(command *cobra.Command, _ []string) error { return o.check(command) },
		RunE:    o.onRun(o.analyse),
	}
	o.addViews(command, report.MemoryViews)
	command.Flags().StringVar(&o.variable, "variable", "", "take only the variable with this `NAME`, or with it as a part of its name")
	return command
}

func (o *memoryOptions) check(command *cobra.Command) error {
	switch {
	case o.variable == "" && command.Flags().Changed("variable"):
		return errors.New("--variable takes a name; --by variable lists them")
	case o.variable == "" && o.By == "index":
		return errors.New("--by index goes with --variable")
	}
	return o.parseViews(command, report.MemoryViews)
}

func (o *memoryOptions) analyse(command *cobra.Command, out io.Writer, run trace.Run) error {
	if err := o.checkSamples(run, "memory"); err != nil {
		return err
	}
	result, err := memory.Choice{Ranks: o.ranks, Range: o.within, Variable: o.variable}.Compute(context.Background(), run)
	if err != nil {
		return err
	}
	result.ReadSources(report.MemorySourcesWanted(o.format, o.Options))
	warn(command.ErrOrStderr(), result.Warnings)
	if o.format == "json" {
		return report.MemoryJSON(out, result)
	}
	// Only the first screen has the findings.
	if o.format == "csv" || o.By != "" || o.variable != "" {
		for _, doubt := range findings.MemoryDoubts(result) {
			say(command.ErrOrStderr(), "warning: "+doubt.Text)
		}
	}
	if o.format == "csv" {
		return report.MemoryCSV(out, result, o.Options)
	}
	o.Colour = wantsColour(out)
	return report.MemoryText(out, result, o.Options)
}
