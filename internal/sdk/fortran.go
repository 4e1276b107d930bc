package sdk

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/portable"
)

// fortranCompilers starts with MPI's wrappers, which know the compiler that the user's MPI programs are built with.
var fortranCompilers = []string{"mpif90", "mpifort", "ftn", "gfortran", "ifx", "ifort", "nvfortran", "flang", "flang-new"}

// buildFortran makes the modules and libgptlf.a, and returns the compiler. With none, the archive is left empty, so that
// one link line serves all languages.
func buildFortran(work, wish string) (string, error) {
	if strings.TrimSpace(wish) != "" {
		if err := compileFortran(work, wish); err != nil {
			return "", fmt.Errorf("cannot build the Fortran modules with %s: %w", wish, err)
		}
		return wish, nil
	}
	for _, name := range fortranCompilers {
		if compileFortran(work, name) == nil {
			return name, nil
		}
	}
	return "", os.WriteFile(filepath.Join(work, "files", "lib", "libgptlf.a"), []byte("!<arch>\n"), 0o666)
}

// compileFortran works in an empty folder, since compilers agree only on writing modules into the current one.
func compileFortran(work, compiler string) error {
	command := []string{compiler}
	if _, err := exec.LookPath(compiler); err != nil { // it may have flags
		command = strings.Fields(compiler)
	}
	path, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	if command[0], err = portable.Abs(path); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(work, "objects-")
	if err != nil {
		return err
	}
	sources := []string{"../fortran/gptl.f90", "../fortran/rankscope.f90", "../fortran/namelist.f90"}
	if err := runIn(dir, slices.Concat(command, []string{"-c", "-fPIC", "-I../files/include"}, sources)...); err != nil {
		return err
	}
	if err := runIn(dir, "ar", "rcs", "../files/lib/libgptlf.a", "gptl.o", "namelist.o"); err != nil {
		return err
	}
	made, err := os.ReadDir(dir)
	for _, file := range made {
		if strings.EqualFold(filepath.Ext(file.Name()), ".mod") && err == nil {
			err = os.Rename(filepath.Join(dir, file.Name()), filepath.Join(work, "files", "include", file.Name()))
		}
	}
	return err
}
