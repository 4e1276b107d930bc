package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/analysis/overview"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/profile/shared"
	"github.com/rankscope/rankscope/internal/analysis/waits"
	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/tasks"
	"github.com/rankscope/rankscope/internal/trace"
)

type reportOptions struct {
	viewFlags
	parallel parallelFlags
	match    bool
	inJob    bool // the report ends a job, whose time it takes
	// shared is the profile, if tasks have worked it out.
	shared *profile.Profile
}

func reportCommand() *cobra.Command {
	var o reportOptions
	command := &cobra.Command{
		Use:     "report [RUN]",
		Short:   "Show where a run's time went",
		Long:    "Show where a run's time went.\n" + aboutRun,
		Args:    oneRun,
		PreRunE: func(command *cobra.Command, _ []string) error { return o.check(command) },
		RunE:    action(o.report),
	}
	o.addViews(command, report.Views, "html")
	command.Flags().BoolVar(&o.match, "match", false, "match the trace's messages and collectives, and show what is left over")
	o.parallel.add(command, "the working directory")
	return command
}

func (o *reportOptions) check(command *cobra.Command) error {
	if err := cmp.Or(o.parseViews(command, report.Views), o.parallel.parse(command)); err != nil {
		return err
	}
	switch {
	case o.match && (o.ranks != nil || o.within != nil && *o.within != trace.Whole):
		return errors.New("--match takes the whole run, so it does not go with --ranks, --from or --until")
	case o.match && o.format == "csv":
		return errors.New("--match goes with --format html, text or json")
	case o.format == "html" && o.By != "":
		return errors.New("--format html writes one page with several views, so it does not go with --by or --top")
	}
	return nil
}

func (o *reportOptions) report(command *cobra.Command, args []string) error {
	c := o.choice()
	return o.parallel.do(command, args, sharedJob{
		dir: ".", question: fmt.Sprint("report ", c.Ranks, c.Range, c.Tree),
		check: func(run trace.Run) error { return cmp.Or(o.checkRun(run), o.spareRuns()) },
		share: func(ctx context.Context, team *tasks.Team, run trace.Run) (err error) {
			o.shared, err = shared.Compute(ctx, team, c, run)
			return err
		},
		finish: func(_ context.Context, run trace.Run) error {
			return o.parallel.write(command, &o.analysisFlags, func(out io.Writer) error { return o.analyse(command, out, run) })
		},
	})
}

func (o *reportOptions) choice() profile.Choice {
	return profile.Choice{Ranks: o.ranks, Range: o.within, Tree: o.By == "tree"}
}

func (o *reportOptions) analyse(command *cobra.Command, out io.Writer, run trace.Run) error {
	return reportOn(out, command.ErrOrStderr(), run, *o)
}

// reportCode is the report of a run that has only samples. The usual one would say that no time went to MPI.
func reportCode(out, stderr io.Writer, run trace.Run, o reportOptions) error {
	d := run.Definitions()
	switch {
	case o.match:
		return needTrace(run, "--match")
	case o.format == "html":
		return onlySamples("--format html", d.Path, "run")
	case o.By != "" && o.By != "code":
		return onlySamples("--by "+o.By, d.Path, "run")
	}
	if err := o.checkRange(run); err != nil {
		return err
	}
	p, err := profile.Choice{Ranks: o.ranks}.Compute(run)
	if err != nil {
		return err
	}
	p.Range, o.By = o.within, "code"
	if err := p.AddCode(context.Background()); err != nil {
		return err
	} else if p.Code.Samples == 0 && d.Sampling.Memory && o.within == nil {
		return fmt.Errorf("report needs samples of time outside MPI, and %s has none. `rankscope memory` shows its accesses", d.Path)
	}
	warn(stderr, p.Warnings)
	switch o.format {
	case "json":
		return report.JSON(out, p, nil)
	case "csv":
		return report.CSV(out, p, o.Options)
	}
	o.Colour = wantsColour(out)
	return report.Text(out, p, nil, o.Options)
}

func writeReport(out, stderr io.Writer, path string, o reportOptions) error {
	run, err := format.Open(path)
	if err != nil {
		return err
	}
	return reportOn(out, stderr, run, o)
}

func reportOn(out, stderr io.Writer, run trace.Run, o reportOptions) error {
	if run.Definitions().Format == trace.Perf {
		return reportCode(out, stderr, run, o)
	}
	p, err := profileOf(run, o)
	if err != nil {
		return err
	}
	found := findings.Find(p, rootCauses(stderr, run, p, o)...)
	var timeline *overview.Grid
	if o.format == "html" {
		timeline = timelineOf(run, p)
	}
	warn(stderr, p.Warnings)
	// Only the first screen says so itself.
	if p.FallsShort() && (o.format != "text" || o.By != "") {
		say(stderr, "warning: this "+p.Subject()+" is incomplete; `"+report.Command(p)+"` says how")
	}
	switch o.format {
	case "json":
		return report.JSON(out, p, found)
	case "html":
		return report.HTML(out, p, found, timeline)
	case "csv":
		return report.CSV(out, p, o.Options)
	}
	o.Colour = wantsColour(out)
	return report.Text(out, p, found, o.Options)
}

// timelineOf gives nil if there can be no picture. The rest of the page does not depend on one.
func timelineOf(run trace.Run, p *profile.Profile) *overview.Grid {
	choice, possible := report.TimelineOf(p)
	if !possible {
		return nil
	}
	grid, err := choice.Compute(context.Background(), run)
	if err != nil {
		p.Warnings = append(p.Warnings, "the timeline was not drawn: "+err.Error())
		return nil
	}
	return grid
}

// rootCauses adds the analysis of waits to the profile of a trace, unless that would keep the user waiting.
func rootCauses(stderr io.Writer, run trace.Run, p *profile.Profile, o reportOptions) []findings.Finding {
	const manyRanks = 256 // past which they outgrow the processor's cache, and a call may cost several times as much
	var calls, mostCalls int64 = 0, 20_000_000
	if o.inJob || p.EventsOnly || len(p.Recorded) > manyRanks { // the report would take several times as long
		mostCalls = 1_000_000
	}
	for _, f := range p.Functions {
		calls += f.Calls - f.EmptyPolls
	}
	// All ranks have to be read, whichever were chosen.
	calls = calls * int64(len(p.Recorded)) / int64(max(len(p.Ranks), 1))
	if !p.CanHaveWaits() || calls > mostCalls || o.format == "csv" || o.format == "text" && o.By != "" {
		return nil
	}
	r, err := findWaits(stderr, waits.Choice{Ranks: o.ranks, Range: o.within}, run)
	if err != nil {
		say(stderr, "warning: waits were not analysed: "+err.Error())
		return nil
	}
	if p.Waiting = (&profile.Waiting{Time: r.Waiting, Share: profile.Share(r.Waiting, r.RankTime)}); r.Efficiency != nil && o.ranks == nil {
		p.Waiting.Transfer = r.Efficiency.Transfer
	}
	return findings.RootCauses(r)
}

func (o *reportOptions) checkRun(run trace.Run) (err error) {
	if err = o.checkRange(run); o.match && err == nil {
		err = needTrace(run, "--match")
	}
	if d := run.Definitions(); err == nil && o.By == "code" && d.Sampling == nil {
		err = fmt.Errorf("--by code needs samples, and %s has none. %s", d.Path, recordAgain(run, "--sample"))
	}
	return err
}

func profileOf(run trace.Run, o reportOptions) (p *profile.Profile, err error) {
	if err := o.checkRun(run); err != nil {
		return nil, err
	}
	if p = o.shared; p == nil {
		p, err = o.choice().Compute(run)
	}
	if err == nil && (o.By == "code" || o.format == "json" || o.By == "" && o.format != "csv") {
		err = p.AddCode(context.Background())
	}
	if err != nil || !o.match {
		return p, err
	}
	summary, err := match.Count(context.Background(), run)
	if err != nil {
		return nil, err
	}
	p.AddMatching(summary)
	return p, nil
}
