package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

func expectEmpty(t *testing.T, dir string) {
	t.Helper()
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("%s was left behind", entries[0].Name())
	}
}

func TestNothingToRecord(t *testing.T) {
	const strange = "testdata/jobs/strange_mpi.c"
	using := func(library string) string { return plainC(t, "program", "-DPROGRAM", strange, library) }
	for name, c := range map[string]struct {
		program, says, stdout string
		exitCode              int
	}{
		"missing program": {"./nowhere", "no such program", "", 127},
		"not on PATH":     {"nowhere-on-path", "is not on PATH", "", 127},
		"not executable":  {"/etc/passwd", "chmod +x", "", 126},
		"bad interpreter": {writeFile(t, t.TempDir(), "job", "#!/bin/sh\r\ntrue\r\n"), "Windows line ends", "", 126},
		"no MPI":          {"true", "no process called MPI_Init", "", 0},
		"early failure":   {"false", "status 1 before", "", 1},
		"static binary":   {plainC(t, "static", "-static", "-DPROGRAM", strange, plainC(t, "mpi.o", "-c", strange)), "statically linked", "barrier gave 42\n", 0},
		"static MPI":      {using(plainC(t, "mpi.o", "-c", strange)), "MPI linked in statically", "barrier gave 42\n", 0},
		"unknown MPI":     {using(plainC(t, "libmpi.so", "-shared", "-fPIC", strange)), `unknown MPI library "Strange MPI 1.0"`, "barrier gave 42\n", 0},
		"serial stubs":    {using(plainC(t, "libmpi.so", "-shared", "-fPIC", "-DSERIAL", strange)), "no profiling interface", "barrier gave 42\n", 0},
	} {
		t.Run(name, func(t *testing.T) {
			command := rankscope("run", c.program)
			command.Dir = t.TempDir()
			result := command.Run(t)
			expectMessage(t, result, c.says)
			if result.ExitCode != c.exitCode || result.Stdout != c.stdout || strings.Contains(result.Stderr, "Run time") {
				t.Error(result)
			}
			expectEmpty(t, command.Dir)
		})
	}
}

func TestFolderInUseIsRefusedBeforeTheJobStarts(t *testing.T) {
	m := anyMPI(t)
	dir := t.TempDir()
	precious := writeFile(t, dir, "taken/results", "precious")
	for _, job := range [][]string{
		{binary, "run", "-o", "taken", "echo", "started"},
		{binary, "run", "-o", precious, "echo", "started"},
		m.Launcher(3, binary, "run", "-o", "taken", "echo", "started"),
	} {
		result := inJob(m, dir, job...).Run(t)
		expectMessage(t, result, "not an empty folder", "-o")
		entries, _ := os.ReadDir(filepath.Dir(precious))
		if result.ExitCode != 1 || strings.Contains(result.Stdout, "started") || len(entries) != 1 || readFile(t, precious) != "precious" {
			t.Error(result)
		}
	}
	again := m.Launcher(2, binary, "run", "-o", "once", m.Compile(t, ringSource))
	inJob(m, dir, again...).Run(t).MustSucceed(t)
	expectMessage(t, inJob(m, dir, again...).Run(t), "not an empty folder")
}

func TestJobRunsWhenItCannotBeRecorded(t *testing.T) {
	m := anyMPI(t)
	ring := m.Compile(t, ringSource)
	disk := func(flag string) string {
		return "LD_PRELOAD=" + plainC(t, "disk.so", "-shared", "-fPIC", flag, "testdata/jobs/bad_disk.c")
	}
	brokenCompiler := filepath.Dir(writeFile(t, t.TempDir(), "gcc", "#!/bin/sh\necho no headers; exit 1\n"))
	for name, c := range map[string]struct {
		before []string // what comes before rankscope on the command line
		folder string
		says   []string
	}{
		"no compiler":       {[]string{"env", "PATH=/nowhere", "XDG_CACHE_HOME=" + t.TempDir()}, "run", []string{"no C compiler", "Install"}},
		"broken compiler":   {[]string{"env", "PATH=" + brokenCompiler, "XDG_CACHE_HOME=" + t.TempDir()}, "run", []string{"no headers"}},
		"unwritable folder": {nil, "/proc/run", []string{"cannot write to /proc/run", "-o"}},
		"full disk":         {[]string{"env", disk("-DROOM=0")}, "run", []string{"No space left", "-o"}},
		"file size limit":   {[]string{"env"}, "run", []string{"ulimit -f"}},
	} {
		t.Run(name, func(t *testing.T) {
			job := slices.Concat(c.before, []string{binary, "run", "--sync", "-o", c.folder, ring})
			if name == "file size limit" {
				// One rank needs no shared memory, which the limit would also deny it.
				job = []string{"env", "UCX_TLS=self", binary, "run", "-o", c.folder, "prlimit", "--fsize=2000000", ring}
			} else {
				job = m.Launcher(2, job...)
			}
			result := inJob(m, t.TempDir(), job...).Run(t).MustSucceed(t)
			expectMessage(t, result, c.says...)
			if !strings.HasPrefix(result.Stdout, "sum ") || strings.Contains(result.Stderr, "Run time") {
				t.Error(result)
			}
		})
	}

	t.Run("a disk that fills up", func(t *testing.T) {
		job := m.Launcher(1, m.Compile(t, "testdata/jobs/many_stacks.c"))
		dir := filepath.Join(t.TempDir(), "run")
		command := runCommand(m, dir, job, "--depth", "16")
		command.Env = append(command.Env, disk("-DROOM=100000"))
		result := command.Run(t).MustSucceed(t)
		if r := readFullReport(t, dir); r.Complete || r.Efficiency != nil || strings.Count(result.Stderr, "No space left") != 1 {
			t.Errorf("complete=%t, efficiency %v:\n%v", r.Complete, r.Efficiency, result)
		}
	})

	t.Run("a disk that cannot map files", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "run")
		command := runCommand(m, dir, m.Launcher(2, ring))
		command.Env = append(command.Env, disk("-DNO_MAPPING"), "UCX_MEM_EVENTS=no") // or UCX takes mmap over
		expectMessage(t, command.Run(t).MustSucceed(t), "cannot map files")
		expectRing(t, readFullReport(t, dir), 2)
	})
}

func TestUsageErrors(t *testing.T) {
	for args, want := range map[string]int{
		"run": 2, "run --depth 0 true": 2, "run --depth 17 true": 2, "run --nonsense true": 2, "nonsense": 2,
		"report --by nonsense": 2, "report --format xml": 2, "report --ranks 3-1": 2, "report a b": 2, "report --top 3": 2, "mpirun -n 2 app": 2,
		"report": 1, "report nowhere": 1, "report /etc": 1, "report /etc/passwd": 1,
	} {
		command := rankscope(strings.Fields(args)...)
		command.Dir = t.TempDir()
		if result := command.Run(t); result.ExitCode != want || result.Stdout != "" || !strings.HasPrefix(result.Stderr, "rankscope: ") {
			t.Errorf("want exit code %d and a message:\n%v", want, result)
		}
	}
}

func TestDoctor(t *testing.T) {
	command := inJob(mpitest.All(t)[0], t.TempDir(), binary, "doctor")
	if result := command.Run(t).MustSucceed(t); !strings.Contains(result.Stdout, "profiled a trial job") {
		t.Error(result)
	}
	expectEmpty(t, command.Dir)
	command.Env = []string{"PATH=/nowhere", "XDG_CACHE_HOME=" + t.TempDir()}
	if result := command.Run(t); result.ExitCode != 1 || !strings.Contains(result.Stdout, "FAIL  probe     no C compiler") {
		t.Error(result)
	}
}
