// Package demo holds a small solver with a planted imbalance, the means to build and launch it with
// whatever MPI the machine has, and a recording of it for a machine that has none.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

//go:embed solver/halo.c
var source []byte

//go:embed recording
var recording embed.FS

// MPI is a compiler and the launcher that belongs to it.
type MPI struct{ Compiler, Launcher string }

// ErrNoMPI says that the machine cannot build and launch an MPI program.
var ErrNoMPI = errors.New("there is no MPI here (no mpicc with an mpirun or mpiexec on PATH)")

// FindMPI returns the default MPI. Debian names others by a suffix.
func FindMPI() (MPI, error) {
	for _, suffix := range []string{"", ".openmpi", ".mpich"} {
		compiler, err := exec.LookPath("mpicc" + suffix)
		if err != nil {
			continue
		}
		for _, launcher := range []string{"mpirun" + suffix, "mpiexec" + suffix} {
			if _, err := exec.LookPath(launcher); err == nil {
				return MPI{compiler, launcher}, nil
			}
		}
	}
	return MPI{}, ErrNoMPI
}

// Build writes halo.c into a folder and compiles it there.
func (m MPI) Build(dir string) error {
	if err := os.WriteFile(filepath.Join(dir, "halo.c"), source, 0o666); err != nil {
		return err
	}
	command := exec.Command(m.Compiler, "-g", "-O2", "halo.c", "-o", "halo")
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		first, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
		return fmt.Errorf("%s cannot compile an MPI program (%v: %s)", m.Compiler, err, first)
	}
	return nil
}

// Profile returns the command that profiles the built solver into dir/run, with this very rankscope.
// The context ends a job that hangs.
func (m MPI) Profile(ctx context.Context, dir string, solverArgs ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ranks := 2
	if runtime.NumCPU() >= 8 { // which may be four cores with two threads each
		ranks = 4
	}
	args := []string{"run", "-o", filepath.Join(dir, "run"), "--", m.Launcher, "-n", strconv.Itoa(ranks), filepath.Join(dir, "halo")}
	command := exec.CommandContext(ctx, self, append(args, solverArgs...)...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = 10 * time.Second
	// A demonstration should also work in a container, as root and on a single core.
	command.Env = append(os.Environ(), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe")
	return command, nil
}

// Unpack writes the solver's source, and the bundled recording as dir/run.
func Unpack(dir string) error {
	files, err := fs.Sub(recording, "recording")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "halo.c"), source, 0o666); err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(dir, "run"), files)
}
