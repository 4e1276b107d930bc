package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/trace"
)

// aboutRun ends the help of each command that reads a run.
const aboutRun = "RUN is a run folder, an OTF2 archive or a DUMPI trace, named by its folder or any of its files.\n" +
	"Left out, it is the newest run in the working directory."

func runPath(args []string) (string, error) {
	if len(args) == 0 {
		return format.Newest(".")
	}
	return args[0], nil
}

// oneRun takes several arguments if they are files of one run, as from *.bin.
func oneRun(command *cobra.Command, args []string) error {
	if len(args) < 2 {
		return nil
	}
	// Each look lists the folder, so those between the first two and the last are taken on trust.
	first, err := format.Locate(args[0])
	for _, arg := range []string{args[1], args[len(args)-1]} {
		if other, otherErr := format.Locate(arg); err != nil || otherErr != nil || !first.Is(other) {
			return fmt.Errorf("%s takes one run, and %q and %q are not the same one", command.Name(), args[0], arg)
		}
	}
	return nil
}

func locateRun(args []string) (format.Location, error) {
	path, err := runPath(args)
	if err != nil {
		return format.Location{}, err
	}
	return format.Locate(path)
}

func openRun(args []string) (trace.Run, error) {
	location, err := locateRun(args)
	if err != nil {
		return nil, err
	}
	return location.Open()
}
