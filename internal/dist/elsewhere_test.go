package main

import (
	"archive/zip"
	"debug/elf"
	"debug/macho"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/probe"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

const buildTimeout = 15 * time.Minute

func TestProbeBuildsAndLoadsOnAArch64(t *testing.T) {
	needRelease(t)
	dir := t.TempDir()
	strict := filepath.Join(dir, "cc")
	must(t, os.WriteFile(strict, []byte("#!/bin/sh\nexec aarch64-linux-gnu-gcc -Wall -Wextra -Werror \"$@\"\n"), 0o755))
	path, err := probe.Package(strict, dir)
	must(t, err)
	file, err := elf.Open(path)
	must(t, err)
	defer file.Close()
	if file.Machine != elf.EM_AARCH64 {
		t.Errorf("the probe is for %v", file.Machine)
	}
	program := filepath.Join(dir, "program")
	mpitest.Command{Args: []string{strict, "-o", program, "-x", "c", "-"},
		Stdin: "#include <dlfcn.h>\nint main(void) { return !dlsym(RTLD_DEFAULT, \"MPI_Init\"); }"}.Run(t).MustSucceed(t)
	stdout(t, "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", "LD_BIND_NOW=1", "-E", "LD_PRELOAD="+probe.Allocators(path)+":"+path, program)
}

// Nothing here can run them.
func TestMacProgramsAreForTheirProcessors(t *testing.T) {
	for platform, want := range map[string]macho.Cpu{"macos-amd64": macho.CpuAmd64, "macos-arm64": macho.CpuArm64} {
		file, err := macho.Open(programIn(unpack(t, platform)))
		must(t, err)
		if file.Close(); file.Cpu != want {
			t.Errorf("%s is for %v", platform, file.Cpu)
		}
	}
}

func TestArmProgramAnalyses(t *testing.T) {
	expectAnalysisOnly(t, nil, "qemu-aarch64", programIn(unpack(t, "linux-arm64")))
}

func TestWindowsProgramAnalyses(t *testing.T) {
	path, dir := released(t, ".zip"), t.TempDir()
	archive, err := zip.OpenReader(path)
	must(t, err)
	defer archive.Close()
	must(t, os.CopyFS(dir, archive))
	env := setUpWine(t)

	tests := filepath.Join(dir, "portable.exe")
	_, err = output(target{"windows", "amd64"}.goCommand("test", "-trimpath", "-c", "-o", tests, "../portable"))
	must(t, err)
	expectAll(t, mpitest.Command{Args: []string{"wine", tests}, Env: env}.Run(t).MustSucceed(t).Stdout, "PASS")
	expectAnalysisOnly(t, env, "wine", filepath.Join(dir, strings.TrimSuffix(filepath.Base(path), ".zip"), "bin", "rankscope.exe"))
}

// setUpWine makes a Windows of the test's own, without the parts that Wine would download.
func setUpWine(t *testing.T) (env []string) {
	prefix := t.TempDir()
	env = []string{"WINEPREFIX=" + prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=", "DISPLAY=", "LC_ALL=C.UTF-8"}
	run := func(args ...string) {
		mpitest.Command{Args: args, Env: env, Dir: prefix, Timeout: buildTimeout}.Run(t).MustSucceed(t)
	}
	run("wineboot", "--init")
	t.Cleanup(func() { run("wineserver", "--wait") })
	// Go needs this function of Windows 10, which Wine 8 has only under an older name.
	const library = "drive_c/windows/system32/bcryptprimitives.dll"
	if _, err := os.Stat(filepath.Join(prefix, library)); err != nil {
		must(t, os.WriteFile(filepath.Join(prefix, "random.def"), []byte("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n"), 0o666))
		run("ld", "-m", "i386pep", "--shared", "--entry", "0", "-o", library, "random.def")
	}
	return env
}

// expectAnalysisOnly holds a program for another system to the results of the one for this system.
func expectAnalysisOnly(t *testing.T, env []string, program ...string) {
	here, m := newUser(t, programIn(unpack(t, "linux-amd64"))), mpitest.All(t)[0]
	command := func(args ...string) mpitest.Command {
		return mpitest.Command{Args: slices.Concat(program, args), Env: slices.Concat(here.env, env), Dir: here.home}
	}
	there := func(t *testing.T, args ...string) mpitest.Result { return command(args...).Run(t) }
	for _, args := range [][]string{{"run", "--trace", "--", "mpirun", "app"}, {"sdk", "sdk"}, {"doctor"}} {
		if result := there(t, args...); result.ExitCode != 1 || !strings.Contains(result.Stderr, "only analyses runs: `"+args[0]+"` needs the probe") {
			t.Error(result)
		}
	}
	expectAll(t, there(t, "demo").MustSucceed(t).Stdout, "Load imbalance")

	job := m.Compile(t, jobSource, "-g", "-O1")
	recorded, _ := here.profile(t, m, job, "--trace")
	const run = "copied läufe"
	must(t, os.CopyFS(filepath.Join(here.home, run), os.DirFS(recorded)), os.Remove(job))
	paths := regexp.MustCompile(`"path": *"[^"]*"`)
	expectSame := func(t *testing.T, args ...string) {
		got, want := there(t, args...).MustSucceed(t), here.rankscope(t, args...).MustSucceed(t)
		if want.Stdout == "" || paths.ReplaceAllString(got.Stdout, "") != paths.ReplaceAllString(want.Stdout, "") {
			t.Errorf("%v\n%v", got, want)
		}
	}
	for _, analysis := range []string{"report", "waits", "status"} {
		expectSame(t, analysis, run, "--format", "json")
	}
	expectSame(t, "dump", run+"/ranks/0.rank")

	for _, format := range []string{"perfetto", "pprof", "parquet", "otf2"} {
		there(t, "export", run, "--to", format, "-o", format).MustSucceed(t)
		there(t, "export", run, "--to", format, "-o", format, "--force").MustSucceed(t)
	}
	expectSame(t, "dump", "otf2/traces/0.evt")
	expectAll(t, there(t, "export", "otf2", "--to", "otf2", "-o", "otf2", "--force").Stderr, "holds the run that is being read")

	viewer := command("view", run, "--no-open", "--cache", "index").Start(t)
	address := regexp.MustCompile(`http://127.0.0.1:\S+`).FindString(viewer.AwaitOutput(t, "token="))
	response, err := http.Get(address)
	must(t, err)
	page, err := io.ReadAll(response.Body)
	must(t, err, response.Body.Close())
	expectAll(t, string(page), "<title>rankscope</title>")
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if kept, _ := filepath.Glob(filepath.Join(here.home, "index", "*", "calls")); len(kept) > 0 {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the viewer kept no index")
		}
	}
	viewer.Kill()

	t.Run("other tools' traces", func(t *testing.T) {
		for analysis, trace := range map[string]string{"waits": "otf2/partdiff-4x1", "rma": "dumpi/fence_basic"} {
			must(t, os.CopyFS(filepath.Join(here.home, analysis), os.DirFS(tracetest.Shared(t, trace))))
			expectSame(t, analysis, analysis, "--format", "json")
		}
	})
}
