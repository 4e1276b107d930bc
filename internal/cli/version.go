package cli

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/format/native"
)

// VersionVariable is what the linker sets to a release's version.
const VersionVariable = "github.com/rankscope/rankscope/internal/cli.release"

var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			fmt.Fprintf(command.OutOrStdout(), "rankscope %s, run folder format %d\n", version(), native.Version)
		},
	}
}
