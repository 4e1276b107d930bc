package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/rma"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
)

type rmaOptions struct {
	viewFlags
	windows, epochs trace.NumberSet
}

func rmaCommand() *cobra.Command {
	var o rmaOptions
	command := &cobra.Command{
		Use:   "rma [RUN]",
		Short: "Analyse one-sided communication: costs, transfer bounds, and who kept each epoch open",
		Long: "Show what one-sided operations cost, how long their transfers can have taken, and who kept each epoch open.\n" +
			"It needs a trace. " + aboutRun,
		Example: "  rankscope rma\n  rankscope rma --by fence --window 0 --epochs 100-120",
		Args:    oneRun,
		PreRunE: func(command *cobra.Command, _ []string) error { return o.check(command) },
		RunE:    o.onRun(o.analyse),
	}
	o.addViews(command, report.RMAViews)
	command.Flags().String("window", "", "take only the windows in a `LIST` such as 0,2; --by window has their numbers")
	command.Flags().String("epochs", "", "take only the epochs in a `LIST` such as 0-9")
	return command
}

func (o *rmaOptions) check(command *cobra.Command) (err error) {
	if text, set := given(command, "window"); set {
		if o.windows, err = trace.ParseNumbers(text, "window"); err != nil {
			return fmt.Errorf("--window: %w", err)
		}
	}
	if text, set := given(command, "epochs"); set {
		if o.epochs, err = trace.ParseNumbers(text, "epoch"); err != nil {
			return fmt.Errorf("--epochs: %w", err)
		}
	}
	return o.parseViews(command, report.RMAViews)
}

func (o *rmaOptions) analyse(command *cobra.Command, out io.Writer, run trace.Run) error {
	if err := needTrace(run, "rma"); err != nil {
		return err
	} else if err := o.checkRange(run); err != nil {
		return err
	}
	choice := rma.Choice{Ranks: o.ranks, Range: o.within, Windows: o.windows, Numbers: o.epochs, Epochs: o.By == "epoch" || o.By == "fence"}
	result, err := choice.Compute(command.Context(), run)
	if err != nil {
		return err
	}
	warn(command.ErrOrStderr(), result.Warnings)
	switch o.format {
	case "json":
		return report.RMAJSON(out, result, findings.OneSided(result), o.Options)
	case "csv":
		return report.RMACSV(out, result, o.Options)
	}
	o.Colour = wantsColour(out)
	return report.RMAText(out, result, findings.OneSided(result), o.Options)
}
