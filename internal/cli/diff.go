package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/analysis/diff"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
)

type diffOptions struct {
	viewFlags
	weak     bool
	failOver []string
	limits   []diff.Limit
}

const (
	// versus stands between the repeats of one run and those of another.
	versus = "vs"
	// maxRunsCompared bounds the looks for a run, each of which lists a folder.
	maxRunsCompared = 256
)

func diffCommand() *cobra.Command {
	var o diffOptions
	command := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Show what changed between runs, or what stops a program scaling",
		Long: "Show what changed between two runs, by function, call site and timer, largest effect first.\n" +
			"Runs at different rank counts, two or more, give speed-up and efficiencies, and what stops scaling.\n" +
			"With `vs` between two lists of runs, each list is taken for repeats, and its fastest run is compared.\n" +
			"A run is a run folder, an OTF2 archive or a DUMPI trace, named by its folder or any of its files.",
		Example: "  rankscope diff old new\n  rankscope diff old-* vs new-* --fail-over 10%\n  rankscope diff ranks-1 ranks-4 ranks-16",
		PreRunE: o.check,
		RunE:    action(o.run),
	}
	o.addViews(command, report.DiffViews)
	command.Flags().BoolVar(&o.weak, "weak", false, "take the problem to grow with the ranks, so that the ideal time stays the same")
	command.Flags().StringArrayVar(&o.failOver, "fail-over", nil,
		"exit with 3 if the time grew by more than a `LIMIT` such as 10%, or as in solve=10% that of a function or timer; may be repeated")
	return command
}

func (o *diffOptions) check(command *cobra.Command, args []string) error {
	switch at := slices.Index(args, versus); {
	case len(args) < 2:
		return errors.New("diff takes two runs or more, as in `rankscope diff old new`")
	case len(args) > maxRunsCompared:
		return fmt.Errorf("diff takes at most %d runs, not %d. Name a trace by its folder", maxRunsCompared, len(args))
	case at == 0 || at == len(args)-1 || at > 0 && slices.Contains(args[at+1:], versus):
		return errors.New("vs stands once, between the runs before and those after. For a run of that name, write ./vs")
	}
	for _, text := range o.failOver {
		limit, err := parseLimit(text)
		if err != nil {
			return err
		}
		o.limits = append(o.limits, limit)
	}
	return o.parseViews(command, report.DiffViews)
}

// A bare number is refused, since 0.1 might mean 10%. Names such as operator= have a sign of their own.
var limitForm = regexp.MustCompile(`^\s*(?:(\S.*?)\s*=)?\s*\+?(\d{1,9}(?:\.\d*)?|\.\d+)\s*%\s*$`)

func parseLimit(text string) (diff.Limit, error) {
	parts := limitForm.FindStringSubmatch(text)
	if parts == nil {
		return diff.Limit{}, fmt.Errorf("--fail-over takes a percentage, as in 10%% or solve=2.5%%, not %q", text)
	}
	percent, err := strconv.ParseFloat(parts[2], 64)
	return diff.Limit{Name: parts[1], Percent: percent}, err
}

func (o *diffOptions) run(command *cobra.Command, args []string) error {
	result, err := o.compare(args)
	if err != nil {
		return err
	}
	for _, side := range []diff.Side{result.First(), result.Last()} {
		if err := side.AddCode(command.Context()); err != nil {
			return fmt.Errorf("%s: %w", side.Name, err)
		}
	}
	c := report.Comparison{Result: result, Command: slices.Clone(args)}
	for _, flag := range []string{"ranks", "from", "until"} {
		if text, set := given(command, flag); set {
			c.Command = append(c.Command, "--"+flag, text)
		}
	}
	if o.weak {
		c.Command = append(c.Command, "--weak")
	}
	// Whoever reads the log of a check that could not be made wants the comparison too.
	var refusal error
	c.Checks, refusal = result.Check(o.limits)
	if err := o.write(command, func(out io.Writer) error { return o.show(out, command.ErrOrStderr(), c) }); err != nil {
		return err
	} else if refusal != nil {
		return fmt.Errorf("--fail-over cannot judge these runs: %w", refusal)
	}
	var failed []string
	for _, check := range c.Checks {
		if check.Failed() {
			failed = append(failed, report.Verdict(check))
		}
	}
	if failed != nil {
		return overLimit{errors.New(strings.Join(failed, "; "))}
	}
	return nil
}

func (o *diffOptions) compare(args []string) (*diff.Result, error) {
	at := slices.Index(args, versus)
	if len(args) == 2 {
		args, at = []string{args[0], versus, args[1]}, 1
	}
	after, err := o.profiles(args[at+1:])
	if err != nil {
		return nil, err
	}
	if at > 0 {
		before, err := o.profiles(args[:at])
		if err != nil {
			return nil, err
		}
		return diff.Compare(before, after, o.weak)
	}
	switch len(after) {
	case 1:
		return nil, fmt.Errorf("all these names are of one run, %s, and diff takes two or more", after[0].Path)
	case 2:
		return diff.Compare(after[:1], after[1:], o.weak)
	}
	result, err := diff.Series(after, o.weak)
	if errors.Is(err, diff.ErrOneSize) {
		err = fmt.Errorf("%w. Put vs between those before and those after, as in `rankscope diff old-1 old-2 vs new-1 new-2`", err)
	}
	return result, err
}

// profiles reads each run once, though it be named by several of its files, as from *.bin.
func (o *diffOptions) profiles(names []string) (runs []diff.Run, err error) {
	var seen []format.Location
	for _, name := range names {
		location, err := format.Locate(name)
		if err != nil {
			return nil, err
		} else if slices.ContainsFunc(seen, location.Is) {
			continue
		} else if location.Format() == trace.Perf {
			return nil, onlySamples("diff", name, "run")
		}
		seen = append(seen, location)
		run, err := location.Open()
		if err != nil {
			return nil, err
		} else if err := o.checkRange(run); err != nil {
			return nil, err
		}
		p, err := profile.Choice{Ranks: o.ranks, Range: o.within}.Compute(run)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		runs = append(runs, diff.Run{Name: name, Profile: p})
	}
	return runs, nil
}

func (o *diffOptions) show(out, stderr io.Writer, c report.Comparison) error {
	warn(stderr, c.Warnings())
	// Only the first screen says so itself.
	for _, run := range c.Runs() {
		if flaw := run.Flaw(); flaw != "" && (o.format != "text" || o.By != "") {
			say(stderr, "warning: "+run.Name+" "+flaw)
		}
	}
	switch o.format {
	case "json":
		return report.DiffJSON(out, c)
	case "csv":
		return report.DiffCSV(out, c.Result, o.Options)
	}
	o.Colour = wantsColour(out)
	return report.DiffText(out, c, o.Options)
}
