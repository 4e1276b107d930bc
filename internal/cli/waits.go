package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/analysis/waits"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
)

type waitsOptions struct {
	viewFlags
	whatIf   []string
	scalings []waits.Scaling
}

func waitsCommand() *cobra.Command {
	var o waitsOptions
	command := &cobra.Command{
		Use:   "waits [RUN]",
		Short: "Say why a run is slow: who waited, which rank and code caused it, and what a fix would gain",
		Long: "Show how long ranks waited for each other, which work on which rank began it, and what a fix would gain.\n" +
			"It needs a trace. " + aboutRun,
		Example: "  rankscope waits\n  rankscope waits --by cause\n  rankscope waits --what-if 'between halo.c:88 and solve.c:41=0.5'",
		Args:    oneRun,
		PreRunE: func(command *cobra.Command, _ []string) error { return o.check(command) },
		RunE:    o.onRun(o.analyse),
	}
	o.addViews(command, report.WaitsViews)
	command.Flags().StringArrayVar(&o.whatIf, "what-if", nil,
		"estimate the run time with the time of a region or cause scaled, as `NAME=FACTOR` or NAME@RANKS=FACTOR; may be repeated")
	return command
}

func (o *waitsOptions) check(command *cobra.Command) error {
	for _, text := range o.whatIf {
		scaling, err := parseScaling(text)
		if err != nil {
			return err
		}
		o.scalings = append(o.scalings, scaling)
	}
	if len(o.whatIf) > 0 && o.format == "csv" {
		return errors.New("--what-if goes with --format text or json")
	}
	return o.parseViews(command, report.WaitsViews)
}

// parseScaling splits at the last signs, since names such as operator= and f@plt have their own.
func parseScaling(text string) (s waits.Scaling, err error) {
	const largest = 1e6
	at := strings.LastIndex(text, "=")
	s.Name = strings.TrimSpace(text[:max(at, 0)])
	if s.Factor, err = strconv.ParseFloat(strings.TrimSpace(text[at+1:]), 64); s.Name == "" || err != nil || !(s.Factor >= 0 && s.Factor <= largest) {
		return s, fmt.Errorf("--what-if takes a name and a factor from 0 to a million, as in 'solve=0.5' for half the time, not %q", text)
	}
	if at := strings.LastIndex(s.Name, "@"); at > 0 {
		if ranks, err := trace.ParseRanks(s.Name[at+1:]); err == nil {
			s.Name, s.Ranks = strings.TrimSpace(s.Name[:at]), ranks
		}
	}
	return s, nil
}

// findWaits needs no care for Ctrl-C, which ends the process: the temporary file has no name.
func findWaits(stderr io.Writer, choice waits.Choice, run trace.Run) (*waits.Result, error) {
	progress := newProgress(stderr)
	defer progress.end()
	choice.Progress = progress.show
	return choice.Compute(context.Background(), run)
}

func (o *waitsOptions) analyse(command *cobra.Command, out io.Writer, run trace.Run) error {
	if err := needTrace(run, "waits"); err != nil {
		return err
	}
	result, err := findWaits(command.ErrOrStderr(), waits.Choice{Ranks: o.ranks, Range: o.within, WhatIf: o.scalings}, run)
	if err != nil {
		return err
	}
	warn(command.ErrOrStderr(), result.Warnings)
	switch o.format {
	case "json":
		return report.WaitsJSON(out, result)
	case "csv":
		return report.WaitsCSV(out, result, o.Options)
	}
	o.Colour = wantsColour(out)
	return report.WaitsText(out, result, o.Options)
}
