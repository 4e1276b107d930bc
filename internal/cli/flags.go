package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/trace"
)

// formatsKey is the annotation in which the flag --format keeps its choices.
const formatsKey = "formats"

func oneOf(flag, value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("--%s takes one of %s, not %q", flag, strings.Join(choices, ", "), value)
}

// analysisFlags are the flags that analyses share. A command adds those that it takes, and calls parse before it runs.
type analysisFlags struct {
	ranks  trace.RankSet
	within *trace.Range // nil without --from and --until
	output string
}

// add gives a command --ranks and -o.
func (a *analysisFlags) add(command *cobra.Command) {
	command.Flags().String("ranks", "", "take only the ranks in a `LIST` such as 0-3,7")
	command.Flags().StringVarP(&a.output, "output", "o", "", "write to `FILE` in place of stdout")
}

// addRange gives a command --from and --until.
func addRange(command *cobra.Command) {
	command.Flags().String("from", "", "take the trace from this `TIME` after the run's first event, such as 1.5s or 200ms")
	command.Flags().String("until", "", "take the trace up to this `TIME`")
}

// addFormat gives a command --format, with any formats that it has besides those of all.
func addFormat(command *cobra.Command, chosen *string, more ...string) {
	formats := append([]string{"text", "json", "csv"}, more...)
	command.Flags().StringVar(chosen, "format", "text", "write in this `FORMAT`: "+strings.Join(formats, ", "))
	_ = command.Flags().SetAnnotation("format", formatsKey, formats)
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

// given returns the text of a flag, if the command has it and the user set it.
func given(command *cobra.Command, name string) (string, bool) {
	if !command.Flags().Changed(name) {
		return "", false
	}
	return command.Flags().Lookup(name).Value.String(), true
}

func (a *analysisFlags) parse(command *cobra.Command) (err error) {
	if text, set := given(command, "ranks"); set {
		if a.ranks, err = trace.ParseRanks(text); err != nil {
			return fmt.Errorf("--ranks: %w", err)
		}
	}
	if text, set := given(command, "format"); set {
		if err := oneOf("format", text, command.Flags().Lookup("format").Annotations[formatsKey]); err != nil && text == "html" {
			return fmt.Errorf("%w; only `rankscope report` writes HTML", err)
		} else if err != nil {
			return err
		}
	}
	if err := notAFlag("-o", a.output); err != nil {
		return err
	}
	within := trace.Whole
	bounds := [...]*trace.Time{&within.From, &within.Until}
	for i, name := range [...]string{"from", "until"} {
		if text, set := given(command, name); set {
			if *bounds[i], err = parseTime(name, text); err != nil {
				return err
			}
			a.within = &within
		}
	}
	if within.Until <= within.From {
		return fmt.Errorf("the range is empty: --until %v is not after --from %v", within.Until.Sub(0), within.From.Sub(0))
	}
	return nil
}

// notAFlag refuses a path that is the next flag, taken in place of a value that was left out.
func notAFlag(flag, path string) error {
	if strings.HasPrefix(path, "--") {
		return fmt.Errorf("%s takes a path, but is followed by %q. If that is the path, put ./ before it", flag, path)
	}
	return nil
}

func parseTime(flag, text string) (trace.Time, error) {
	d, ok := parseDuration(text)
	if !ok {
		return 0, fmt.Errorf("--%s takes a time since the run's first event, with its unit (ns, us, ms, s, m, h), such as 1.5s, not %q", flag, text)
	}
	return trace.Time(d), nil
}

// parseDuration also takes a space before the unit, as reports write it.
func parseDuration(text string) (d time.Duration, ok bool) {
	if number, err := strconv.ParseFloat(text, 64); err == nil && number == 0 {
		return 0, true
	}
	d, err := time.ParseDuration(strings.Replace(text, " ", "", 1))
	return d, err == nil && d >= 0
}
