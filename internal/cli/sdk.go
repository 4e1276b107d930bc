//go:build linux && !analysisonly

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/sdk"
	"github.com/rankscope/rankscope/internal/units"
)

func sdkCommand() *cobra.Command {
	var fortran string
	command := &cobra.Command{
		Use:   "sdk DIR",
		Short: "Write the headers and libraries for programs that call GPTL, Mitos or rankscope.h",
		Long: "Write include/ and lib/, with pkg-config and CMake files, for programs that use GPTL, Mitos or rankscope.h.\n" +
			"Such programs load the libraries from DIR, so choose a folder that stays, and that all hosts see.",
		Example: "  rankscope sdk ~/sdk\n  mpif90 app.F90 -I ~/sdk/include -L ~/sdk/lib -lgptlf -lgptl",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("name one folder to write to")
			}
			return nil
		},
		RunE: action(func(command *cobra.Command, args []string) error {
			tell := func(message string) { say(command.ErrOrStderr(), message) }
			used, err := sdk.Write(args[0], sdk.Options{Fortran: cmp.Or(fortran, os.Getenv("FC")), Say: tell})
			if err != nil {
				return err
			}
			dir, _ := portable.Abs(args[0])
			flags := report.ShellWords("-I"+filepath.Join(dir, "include"), "-L"+filepath.Join(dir, "lib"))
			out := command.OutOrStdout()
			fmt.Fprintf(out, "For GPTL, build with:         %s -lgptlf -lgptl\n", flags)
			fmt.Fprintf(out, "For rankscope.h, build with:  %s -lrankscope\n", flags)
			fmt.Fprintf(out, "For Mitos, build with:        %s %s -lmitos\n", flags, report.ShellWords("-I"+filepath.Join(dir, "include", "src")))
			if used == "" {
				tell("warning: no Fortran compiler works here, so there are no Fortran modules. Name one with --fc")
			} else {
				fmt.Fprintf(out, "The Fortran modules are for %s; --fc names another compiler.\n", units.Printable(used))
			}
			return nil
		}),
	}
	command.Flags().StringVar(&fortran, "fc", "", "the Fortran `COMPILER`; by default $FC, or the first of mpif90, ftn, gfortran and others")
	return command
}
