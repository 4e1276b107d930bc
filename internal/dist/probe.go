package main

import (
	"debug/elf"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/probe"
)

// oldestGlibc is that of RHEL 8.
const oldestGlibc, oldestGlibcMinor = "2.28", 28

// addProbe builds the libraries that go into a job, and gives the probe's name.
func (r release) addProbe(files tree) (string, error) {
	compiler, err := exec.LookPath(r.compiler)
	if err == nil {
		compiler, err = filepath.Abs(compiler)
	}
	if err != nil {
		return "", err
	}
	path, err := probe.Package(compiler, r.work)
	if err != nil {
		return "", err
	}
	libraries := []string{path, probe.Allocators(path)}
	for _, library := range libraries {
		if err := checkNeeds(library); err != nil {
			return "", fmt.Errorf("as %s builds it, %s %w, and would not suit every system with glibc %s", compiler, filepath.Base(library), err, oldestGlibc)
		}
	}
	return filepath.Base(path), files.copy(probe.PackageFolder, libraries...)
}

// checkNeeds refuses a library that asks for more than the oldest glibc has.
func checkNeeds(path string) error {
	file, err := elf.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if file.Machine != elf.EM_X86_64 {
		return fmt.Errorf("is for %v", file.Machine)
	}
	for _, tag := range []elf.DynTag{elf.DT_RPATH, elf.DT_RUNPATH} {
		if folders, _ := file.DynString(tag); len(folders) > 0 {
			return fmt.Errorf("looks for libraries in %s", folders[0])
		}
	}
	libraries, _ := file.ImportedLibraries()
	for _, library := range libraries {
		if !slices.Contains([]string{"libc.so.6", "libdl.so.2", "libpthread.so.0", "ld-linux-x86-64.so.2"}, library) {
			return fmt.Errorf("needs %s", library)
		}
	}
	needs, err := file.DynamicVersionNeeds()
	for _, library := range needs {
		for _, need := range library.Needs {
			var minor int
			if _, err := fmt.Sscanf(strings.TrimPrefix(need.Dep, "GLIBC_"), "2.%d", &minor); err != nil || minor > oldestGlibcMinor {
				return fmt.Errorf("needs %s", need.Dep)
			}
		}
	}
	return err
}
