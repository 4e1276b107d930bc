package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
)

var formats = []string{"text", "json", "csv"}

type reportOptions struct {
	report.Options
	format string
	ranks  trace.RankSet
}

func oneOf(flag, value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("--%s takes one of %s, not %q", flag, strings.Join(choices, ", "), value)
}

func reportCommand() *cobra.Command {
	var o reportOptions
	var ranks, output string
	command := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Show where a run's time went",
		Long:  "Show where a run's time went. RUN is a run folder; left out, it is the newest in the working directory.",
		Args:  cobra.MaximumNArgs(1),
		PreRunE: func(command *cobra.Command, _ []string) (err error) {
			if command.Flags().Changed("ranks") {
				if o.ranks, err = trace.ParseRanks(ranks); err != nil {
					return fmt.Errorf("--ranks: %w", err)
				}
			}
			if o.Top < 0 {
				return fmt.Errorf("--top takes a number of rows, or 0 for all, not %d", o.Top)
			}
			if command.Flags().Changed("top") && o.By == "" {
				return errors.New("--top goes with --by")
			}
			if command.Flags().Changed("by") {
				if err := oneOf("by", o.By, report.Views); err != nil {
					return err
				}
			}
			return oneOf("format", o.format, formats)
		},
		RunE: action(func(command *cobra.Command, args []string) error {
			path, err := runPath(args)
			if err != nil {
				return err
			}
			if output == "" {
				return writeReport(command.OutOrStdout(), command.ErrOrStderr(), path, o)
			}
			var whole bytes.Buffer // a failure must not empty a file that is already there
			if err := writeReport(&whole, command.ErrOrStderr(), path, o); err != nil {
				return err
			}
			return os.WriteFile(output, whole.Bytes(), 0o666)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&o.By, "by", "", "show one `VIEW` in detail: "+strings.Join(report.Views, ", "))
	flags.StringVar(&o.format, "format", "text", "write in this `FORMAT`: "+strings.Join(formats, ", "))
	flags.StringVar(&ranks, "ranks", "", "count only the ranks in a `LIST` such as 0-3,7")
	flags.IntVar(&o.Top, "top", 40, "show at most `N` rows of a view as text; 0 shows all")
	flags.StringVarP(&output, "output", "o", "", "write to `FILE` in place of stdout")
	_ = command.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(report.Views, cobra.ShellCompDirectiveNoFileComp))
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func runPath(args []string) (string, error) {
	if len(args) == 0 {
		return native.Newest(".")
	}
	return args[0], nil
}

func writeReport(out, stderr io.Writer, path string, o reportOptions) error {
	run, err := native.Open(path)
	if err != nil {
		return err
	}
	p, err := profile.Compute(run, o.ranks)
	if err != nil {
		return err
	}
	found := findings.Find(p)
	for _, warning := range p.Warnings {
		say(stderr, "warning: "+warning)
	}
	// Only the first screen says so itself.
	if !p.Complete() && (o.format != "text" || o.By != "") {
		say(stderr, "warning: this run is incomplete; `rankscope report "+report.ShellWords(p.Path)+"` says how")
	}
	switch o.format {
	case "json":
		return report.JSON(out, p, found)
	case "csv":
		return report.CSV(out, p, o.Options)
	}
	o.Colour = wantsColour(out)
	return report.Text(out, p, found, o.Options)
}
