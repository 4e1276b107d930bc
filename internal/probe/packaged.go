package probe

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// A release has its probe in lib/rankscope, beside the folder of the program. The probe's name is a digest of its sources
// and of both built libraries, and the program is told that name when it is linked. So a library that is damaged, or was
// built from other sources than the program has, is never loaded into a job.

// PackageFolder is where an installation has its probe.
const PackageFolder = "lib/rankscope"

// PackagedVariable is what the linker sets to the name that Package gave.
const PackagedVariable = "github.com/rankscope/rankscope/internal/probe.packagedName"

// packagedName is "" in a program that was built from source.
var packagedName string

// loader has this path wherever there is glibc on x86-64.
const loader = "/lib64/ld-linux-x86-64.so.2"

// Package builds the libraries of a release in a folder, and gives the probe's path.
func Package(compiler, dir string) (string, error) {
	built := filepath.Join(dir, "probe.so")
	if err := compile(compiler, built); err != nil {
		return "", err
	}
	name, err := nameByContent(built)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	return path, errors.Join(os.Rename(built, path), os.Rename(Allocators(built), Allocators(path)))
}

func nameByContent(path string) (string, error) {
	probe, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	allocators, err := os.ReadFile(Allocators(path))
	if err != nil {
		return "", err
	}
	return nameFrom(probe, allocators)
}

// Packaged gives the path of the probe that came with this program, or why that cannot be used. A program that was
// built from source gives neither.
func Packaged() (string, error) {
	if packagedName == "" {
		return "", nil
	}
	program, err := os.Executable() // with links followed
	if err != nil {
		return "", err
	}
	path, err := findPackaged(program, packagedName)
	if err == nil {
		err = checkLoading(loader, path)
	}
	if err != nil {
		return "", fmt.Errorf("the packaged probe cannot be used: %w", err)
	}
	return path, nil
}

func findPackaged(program, name string) (string, error) {
	dir := filepath.Join(filepath.Dir(program), "..", PackageFolder)
	path := filepath.Join(dir, name)
	err := checkTrusted(program, filepath.Dir(dir), dir, path, Allocators(path))
	if errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("it is not in %s. Keep bin/ and lib/ of one release together, and link to the program in place of copying it", dir)
	} else if err != nil {
		return "", err
	}
	if found, err := nameByContent(path); err != nil {
		return "", err
	} else if found != name {
		return "", fmt.Errorf("the files in %s are damaged, or are not those of this program. Install it again", dir)
	}
	return path, nil
}

// checkTrusted refuses paths that somebody could change who cannot change the program. A lone copy in /tmp/me would
// otherwise take its probe from whoever has made /tmp/lib.
func checkTrusted(program string, paths ...string) error {
	model, err := os.Stat(program)
	if err != nil {
		return err
	}
	owner := func(info os.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }
	for _, path := range paths {
		for _, stat := range []func(string) (os.FileInfo, error){os.Lstat, os.Stat} {
			info, err := stat(path)
			if err != nil {
				return err
			}
			foreign := owner(info) != 0 && owner(info) != owner(model) && owner(info) != os.Geteuid()
			if foreign || info.Mode()&os.ModeSymlink == 0 && info.Mode()&^model.Mode()&0o002 != 0 {
				return fmt.Errorf("other users can write to %s", path)
			}
		}
	}
	return nil
}

// checkLoading asks the loader, which runs none of the library for that. Preloaded on a system that is too old, it
// would keep the job from starting.
func checkLoading(loader, path string) error {
	list := exec.Command(loader, "--list", path)
	list.Env = []string{}
	output, err := list.CombinedOutput()
	if err == nil && !bytes.Contains(output, []byte(" not found")) {
		return nil
	}
	cause, _, _ := strings.Cut(string(output), "\n")
	if cause == "" {
		cause = err.Error()
	}
	return fmt.Errorf("this system does not load it (%s). It needs glibc 2.28 or later", strings.TrimSpace(cause))
}
