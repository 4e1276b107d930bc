package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

// sdkDir is written by the first test that needs it.
var sdkDir string

func sharedSDK(t *testing.T) string {
	t.Helper()
	if sdkDir == "" {
		dir := filepath.Join(filepath.Dir(binary), "sdk")
		rankscope("sdk", dir, "--fc", "gfortran").Run(t).MustSucceed(t)
		sdkDir = dir
	}
	return sdkDir
}

func timersSource(name string) string {
	path, _ := filepath.Abs(filepath.Join("testdata", "timers", name))
	return path
}

func sdkFlags(dir string, libraries ...string) []string {
	return append([]string{"-g", "-I" + filepath.Join(dir, "include"), "-L" + filepath.Join(dir, "lib")}, libraries...)
}

// buildAlone builds a program that has no MPI.
func buildAlone(t *testing.T, compiler string, args ...string) string {
	t.Helper()
	dir := t.TempDir()
	mpitest.Command{Args: append([]string{compiler, "-o", "program"}, args...), Dir: dir}.Run(t).MustSucceed(t)
	return filepath.Join(dir, "program")
}

func buildModules(t *testing.T, flags ...string) string {
	t.Helper()
	return buildAlone(t, "gfortran", append([]string{"-fopenmp", timersSource("module.F90"), timersSource("legacy.f")}, flags...)...)
}

// runModules runs module.F90 with a namelist.
func runModules(t *testing.T, program, namelist string) (string, mpitest.Result) {
	t.Helper()
	dir := t.TempDir()
	writeFile(t, dir, "gptlnl", namelist)
	return filepath.Join(dir, "timing.out"), mpitest.Command{Args: []string{program}, Dir: dir}.Run(t)
}

func expectModulesWork(t *testing.T, program string) {
	t.Helper()
	path, result := runModules(t, program, "&gptlnl /\n")
	result.MustSucceed(t)
	file := readTiming(t, path)
	expectLines(t, file.threads[0].sketch(), "region 1", "  x 1", "    x 1", "loop_OUT 1", "  loop_INN 1", "    loop_FNL 1",
		"loop_imbal 1", "loop_thdovr 1", "legacy 1")
}

func TestSDKServesPkgConfigAndCMake(t *testing.T) {
	sdk := sharedSDK(t)
	t.Run("pkg-config", func(t *testing.T) {
		flags := mpitest.Command{Args: []string{"pkg-config", "--cflags", "--libs", "gptl", "rankscope"},
			Env: []string{"PKG_CONFIG_PATH=" + filepath.Join(sdk, "lib", "pkgconfig")}}.Run(t).MustSucceed(t)
		expectModulesWork(t, buildModules(t, strings.Fields(flags.Stdout)...))
	})
	t.Run("cmake", func(t *testing.T) {
		build := t.TempDir()
		mpitest.Command{Args: []string{"cmake", "-S", timersSource(""), "-B", build, "-DCMAKE_PREFIX_PATH=" + sdk},
			Env: []string{"FC=gfortran"}}.Run(t).MustSucceed(t)
		mpitest.Command{Args: []string{"cmake", "--build", build}}.Run(t).MustSucceed(t)
		expectModulesWork(t, filepath.Join(build, "module"))
	})
}

func TestSDKCanBeRenewedInAFolderWithAnOddName(t *testing.T) {
	parent, name := t.TempDir(), "my sdk, new"
	write := rankscope("sdk", name)
	write.Dir, write.Env = parent, append(write.Env, "FC=gfortran -O1")
	write.Run(t).MustSucceed(t)
	program := buildModules(t, sdkFlags(filepath.Join(parent, name), "-lgptlf", "-lgptl", "-lrankscope")...)
	write.Run(t).MustSucceed(t)
	expectModulesWork(t, program)
	if left, _ := os.ReadDir(filepath.Join(parent, name)); len(left) != 2 {
		t.Errorf("want include and lib, have %v", left)
	}
}

func TestSDKRefusesWhatItCannotDo(t *testing.T) {
	dir := t.TempDir()
	header := writeFile(t, dir, "include/gptl.h", "the real one")
	for cause, args := range map[string][]string{
		"gptl.h is not from rankscope": {dir, "--fc", "gfortran"},
		"no-such-fortran":              {dir, "--fc", "no-such-fortran"},
		"not a directory":              {header},
		"gives $ a meaning":            {filepath.Join(dir, "$LIB")},
	} {
		if result := rankscope(append([]string{"sdk"}, args...)...).Run(t); result.ExitCode != 1 || !strings.Contains(result.Stderr, cause) {
			t.Errorf("want %q: %v", cause, result)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 || readFile(t, header) != "the real one" {
		t.Errorf("the folder has changed: %v", left)
	}
}

func TestSDKHeadersAreStrictCAndCXX(t *testing.T) {
	source := writeFile(t, t.TempDir(), "all.c", "#include <gptl.h>\n#include <rankscope.h>\n")
	for _, language := range [][]string{{"gcc", "-std=c89"}, {"g++", "-std=c++98", "-xc++"}, {"clang", "-std=c++20", "-xc++"}} {
		strict := []string{"-fsyntax-only", "-pedantic", "-Wall", "-Wextra", "-Werror", "-Wno-long-long", "-I", filepath.Join(sharedSDK(t), "include"), source}
		mpitest.Command{Args: slices.Concat(language, strict)}.Run(t).MustSucceed(t)
	}
}

func TestGPTLNamelist(t *testing.T) {
	program := buildModules(t, sdkFlags(sharedSDK(t), "-lgptlf", "-lgptl", "-lrankscope")...)
	const options = "&gptlnl\n cpu = .true. ! a remark\n overhead = .false.\n print_method = 'last_parent'\n/\n"
	for name, namelist := range map[string]string{
		"plain":              options,
		"no final newline":   strings.TrimSpace(options),
		"from Windows":       "\uFEFF" + strings.ReplaceAll(options, "\n", "\r\n"),
		"among other groups": "&physics g = 9.8 /\n&GPTLNL CPU=T, OVERHEAD=F, PRINT_METHOD=\"last_parent\" /\n&more /\n",
	} {
		t.Run(name, func(t *testing.T) {
			path, result := runModules(t, program, namelist)
			result.MustSucceed(t)
			file := readTiming(t, path)
			expectLines(t, file.headings, "Called", "Recurse", "usr", "sys", "usr+sys", "Wall", "max", "min", "AVG_MPI_BYTES")
			file.expect(t, "Print method was last_parent.\n")
			file.expect(t, "\n001 loop_INN ")
		})
	}
	for _, namelist := range []string{"", "&gptlnl cpu = .true.\n", "&gptlnl depthlimit = 'deep' /\n", "&gptlnl colour = 1 /\n"} {
		if _, result := runModules(t, program, namelist); result.ExitCode != 4 || !strings.Contains(result.Stdout, "cannot read gptlnl: ") {
			t.Errorf("%q: %v", namelist, result)
		}
	}
}
