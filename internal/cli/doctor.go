//go:build linux && !analysisonly

package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/demo"
	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/launch"
	"github.com/rankscope/rankscope/internal/probe"
	"github.com/rankscope/rankscope/internal/units"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine and build the probe",
		Long:  "Find or build the probe, check this machine and profile a tiny job. Exit 1 if jobs cannot be profiled.",
		Args:  cobra.NoArgs,
		RunE: action(func(command *cobra.Command, _ []string) error {
			healthy := true
			// A problem with an optional part is a note.
			check := func(name string, required bool, result string, err error) {
				verdict := "ok"
				if err != nil {
					verdict, result = map[bool]string{true: "FAIL", false: "note"}[required], err.Error()
					healthy = healthy && !required
				}
				fmt.Fprintf(command.OutOrStdout(), "%-4s  %-8s  %s\n", verdict, name, units.Printable(result))
			}
			packaged, unusable := probe.Packaged()
			if packaged != "" || unusable != nil {
				check("package", false, "rankscope "+version()+", with a built probe", unusable)
			}
			compiler, err := probe.Compiler()
			if err != nil && packaged != "" {
				err = errors.New("none on PATH; one is needed only for `rankscope sdk`")
			} else if err != nil {
				err = errors.New("none on PATH; one is needed only to build the probe")
			}
			check("compiler", false, compiler, err)
			library, err := probe.Library(func(string) {})
			check("probe", true, library, err)
			check("clock", false, "the processor's counter", launch.CheckClock())
			check("folder", false, "runs can be recorded here, and survive a crash", launch.CheckFolder("."))
			if mpi, err := demo.FindMPI(); err != nil {
				check("MPI", false, "", fmt.Errorf("%w, so no job was tried", err))
			} else if healthy {
				result, err := tryJob(command.Context(), command.ErrOrStderr(), mpi)
				_, untried := errors.AsType[untried](err)
				check("MPI", !untried, result, err)
			}
			if !healthy {
				return errors.New("jobs cannot be profiled on this machine until the failed check is mended")
			}
			return nil
		}),
	}
}

// untried marks a problem that kept the trial from starting, and says nothing about profiling.
type untried struct{ error }

func tryJob(ctx context.Context, stderr io.Writer, mpi demo.MPI) (string, error) {
	dir, err := os.MkdirTemp("", "rankscope-doctor-")
	if err != nil {
		return "", untried{err}
	}
	defer os.RemoveAll(dir)
	if err := mpi.Build(dir); err != nil {
		return "", untried{err}
	}
	var output bytes.Buffer
	if err := profileSolver(ctx, &output, mpi, dir, "10"); err != nil {
		_, _ = output.WriteTo(stderr)
		return "", err
	}
	run, err := native.Open(filepath.Join(dir, "run"))
	if err != nil {
		return "", err
	}
	d := run.Definitions()
	if len(d.Recorded) < d.Ranks {
		return "", fmt.Errorf("only %d of a trial job's %d ranks were recorded", len(d.Recorded), d.Ranks)
	}
	process, err := run.Process(0)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("profiled a trial job under %s (%s)", mpi.Launcher, process.Library), nil
}
