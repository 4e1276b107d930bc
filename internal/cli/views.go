package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
)

// viewFlags are the flags of an analysis that has a first screen and views.
type viewFlags struct {
	report.Options
	analysisFlags
	format string
}

func (v *viewFlags) addViews(command *cobra.Command, views []string, moreFormats ...string) {
	v.add(command)
	addRange(command)
	addFormat(command, &v.format, moreFormats...)
	command.Flags().StringVar(&v.By, "by", "", "show one `VIEW` in detail: "+strings.Join(views, ", "))
	command.Flags().IntVar(&v.Top, "top", 40, "show at most `N` rows of a view as text; 0 shows all")
	_ = command.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(views, cobra.ShellCompDirectiveNoFileComp))
}

func (v *viewFlags) parseViews(command *cobra.Command, views []string) error {
	if err := v.parse(command); err != nil {
		return err
	}
	switch {
	case v.Top < 0:
		return fmt.Errorf("--top takes a number of rows, or 0 for all, not %d", v.Top)
	case command.Flags().Changed("top") && v.By == "":
		return errors.New("--top goes with --by")
	case command.Flags().Changed("by"):
		return oneOf("by", v.By, views)
	}
	return nil
}

// onRun makes a command's work of an analysis of the run that it names.
func (v *viewFlags) onRun(analyse func(*cobra.Command, io.Writer, trace.Run) error) func(*cobra.Command, []string) error {
	return action(func(command *cobra.Command, args []string) error {
		run, err := openRun(args)
		if err != nil {
			return err
		}
		return v.write(command, func(out io.Writer) error { return analyse(command, out, run) })
	})
}
