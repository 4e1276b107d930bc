// Package cli is the command line: a file per command, each taking flags in, making one call and
// putting the result out.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/units"
)

const (
	exitFailure   = 1
	exitUsage     = 2
	exitOverLimit = 3
)

// failure marks an error that is not in how the command was typed.
type failure struct{ error }

// overLimit marks the failure of `diff --fail-over`, which has a code of its own.
type overLimit struct{ error }

// action marks the errors of a command's work. All others come from parsing the command line.
func action(work func(command *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := work(command, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// Root gives the tree of commands.
func Root() *cobra.Command {
	root := &cobra.Command{
		Use:     "rankscope",
		Short:   "Tell where the time of an MPI program went, with no recompiling",
		Example: "  rankscope run -- mpirun -n 4 ./app\n  rankscope report --by site",
		Version: version(),
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if similar := command.SuggestionsFor(args[0]); len(similar) > 0 {
				return fmt.Errorf("unknown command %q. The nearest is %q", args[0], similar[0])
			}
			return fmt.Errorf("unknown command %q. To profile a job, write `rankscope run -- %s`", args[0], report.ShellWords(args...))
		},
		RunE:                       func(command *cobra.Command, _ []string) error { return command.Help() },
		SuggestionsMinimumDistance: 2,
		SilenceErrors:              true,
		SilenceUsage:               true,
	}
	root.AddCommand(runCommand(), reportCommand(), statusCommand(), waitsCommand(), rmaCommand(), memoryCommand(), viewCommand(), dumpCommand(),
		diffCommand(), exportCommand(), sdkCommand(), doctorCommand(), demoCommand(), versionCommand())
	root.Flags().SetInterspersed(false)
	return root
}

// Main runs a command line and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	root := Root()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)

	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if failed, ok := errors.AsType[failure](err); ok {
		if failed.error != errTold {
			explain(stderr, failed.error)
		}
		if _, over := errors.AsType[overLimit](failed.error); over {
			return exitOverLimit
		}
		return exitFailure
	}
	fmt.Fprintf(stderr, "rankscope: %v\nSee `%s --help`.\n", err, command.CommandPath())
	return exitUsage
}

// errTold is a failure of which the user has been told, by this process or another task.
var errTold = errors.New("failed")

func explain(stderr io.Writer, err error) {
	say(stderr, err.Error())
	if several, ok := errors.AsType[*format.SeveralError](err); ok {
		for _, run := range several.Runs {
			fmt.Fprintf(stderr, "  %s\n", units.Printable(run))
		}
	}
}

func say(stderr io.Writer, message string) {
	fmt.Fprintf(stderr, "rankscope: %s\n", units.Printable(message))
}

func wantsColour(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == ""
}

func warn(stderr io.Writer, warnings []string) {
	for _, warning := range warnings {
		say(stderr, "warning: "+warning)
	}
}
