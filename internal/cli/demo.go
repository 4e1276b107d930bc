package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/demo"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/units"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Profile a small solver that has a planted imbalance",
		Long: "Build a small halo-exchange solver that has a planted imbalance, profile it and print the report.\n" +
			"With no MPI on the machine, show a bundled recording of it. The files go into a new temporary folder.",
		Args: cobra.NoArgs,
		RunE: action(func(command *cobra.Command, _ []string) error {
			stderr := command.ErrOrStderr()
			dir, err := os.MkdirTemp("", "rankscope-demo-")
			if err != nil {
				return err
			}
			mpi, err := demo.FindMPI()
			if err = cmp.Or(cannotRecord, err); err == nil {
				err = mpi.Build(dir)
			}
			if err != nil {
				say(stderr, fmt.Sprintf("%v, so this is a bundled recording, made on another machine", err))
				err = demo.Unpack(dir)
			} else {
				err = profileSolver(command.Context(), stderr, mpi, dir)
			}
			if err != nil {
				return err
			}
			fmt.Fprintln(stderr)
			if err := writeReport(command.OutOrStdout(), stderr, filepath.Join(dir, "run"), reportOptions{viewFlags: viewFlags{format: "text"}}); err != nil {
				return err
			}
			if cannotRecord != nil {
				fmt.Fprintf(stderr, "\nThe fault is in rows_of, in halo.c. That and the run are in %s\n", units.Printable(dir))
				return nil
			}
			self, _ := os.Executable()
			fmt.Fprintf(stderr, "\nThe fault is in rows_of, in halo.c. Mend it and see the gain:\n"+
				"  cd %s && mpicc -g -O2 halo.c -o halo && %s run -- mpirun -n 2 ./halo\n", report.ShellWords(dir), report.ShellWords(self))
			return nil
		}),
	}
}

// profileSolver announces the command and runs it. Its output is shown only if it leaves no recording.
func profileSolver(ctx context.Context, stderr io.Writer, mpi demo.MPI, dir string, solverArgs ...string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	job, err := mpi.Profile(ctx, dir, solverArgs...)
	if err != nil {
		return err
	}
	fmt.Fprintf(stderr, "$ rankscope %s\n", report.ShellWords(job.Args[1:]...))
	output, err := job.CombinedOutput()
	if err == nil {
		_, err = os.Stat(filepath.Join(dir, "run"))
	}
	if err != nil {
		_, _ = stderr.Write(output)
		return fmt.Errorf("the solver could not be profiled with %s: %w", mpi.Launcher, err)
	}
	return nil
}
