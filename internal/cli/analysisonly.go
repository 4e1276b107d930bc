//go:build !linux || analysisonly

package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
)

var cannotRecord = fmt.Errorf("this rankscope for %s/%s only analyses runs", runtime.GOOS, runtime.GOARCH)

func runCommand() *cobra.Command    { return unavailable("run", "Run an MPI job and profile it") }
func sdkCommand() *cobra.Command    { return unavailable("sdk", "Write headers and libraries for timers") }
func doctorCommand() *cobra.Command { return unavailable("doctor", "Check this machine") }

// unavailable stands in for a command that needs the probe, and gives the same answer whatever its flags are.
func unavailable(name, short string) *cobra.Command {
	why := "which works only on Linux. Record on the cluster, and copy the run's folder here"
	if runtime.GOOS == "linux" {
		why = "which is packaged only for x86-64. Record there and copy the run's folder here, or build rankscope from source"
	}
	err := fmt.Errorf("%w: `%s` needs the probe, %s", cannotRecord, name, why)
	return &cobra.Command{
		Use:                name,
		Short:              short + " (not in this build)",
		Long:               err.Error() + ".",
		DisableFlagParsing: true,
		RunE:               action(func(*cobra.Command, []string) error { return err }),
	}
}
