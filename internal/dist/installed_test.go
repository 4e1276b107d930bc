package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

// `make test-all` runs `make dist`, and names its folder and that of its compiler in these.
const distVariable, compilerVariable = "RANKSCOPE_TEST_DIST", "RANKSCOPE_TEST_RELEASE_COMPILER"

func needRelease(t *testing.T) string {
	if os.Getenv(distVariable) == "" {
		t.Skip("`make test-all` tests a release")
	}
	return os.Getenv(distVariable)
}

// released finds the one file of the release that has an ending.
func released(t *testing.T, ending string) string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(needRelease(t), "rankscope*"+ending))
	if len(found) != 1 {
		t.Fatalf("the release's files that end in %s are %q", ending, found)
	}
	return found[0]
}

// unpack gives the top folder of a platform's tarball.
func unpack(t *testing.T, platform string) string {
	t.Helper()
	tarball, dir := released(t, platform+".tar.gz"), t.TempDir()
	stdout(t, "tar", "-xzf", tarball, "-C", dir)
	return filepath.Join(dir, strings.TrimSuffix(filepath.Base(tarball), ".tar.gz"))
}

// A user has a home and a working directory with nothing in them.
type user struct {
	program, home string
	env           []string
}

func newUser(t *testing.T, program string) user {
	home := t.TempDir()
	return user{program, home, []string{"HOME=" + home, "TMPDIR=" + t.TempDir(), "XDG_CACHE_HOME=" + filepath.Join(home, "cache")}}
}

// withoutCompiler leaves only what launchers need on the PATH.
func (u user) withoutCompiler(t *testing.T) user {
	dir := t.TempDir()
	for _, name := range []string{"mpirun.openmpi", "mpirun.mpich", "hydra_pmi_proxy", "orted", "prte", "ssh"} {
		if path, err := exec.LookPath(name); err == nil {
			must(t, os.Symlink(path, filepath.Join(dir, name)))
		}
	}
	u.env = append(slices.Clone(u.env), "PATH="+dir)
	return u
}

func (u user) run(t *testing.T, env []string, args ...string) mpitest.Result {
	t.Helper()
	return mpitest.Command{Args: args, Env: slices.Concat(u.env, env), Dir: u.home}.Run(t)
}

func (u user) rankscope(t *testing.T, args ...string) mpitest.Result {
	t.Helper()
	return u.run(t, nil, append([]string{u.program}, args...)...)
}

// hasBuiltProbe reports whether the user's cache has one.
func (u user) hasBuiltProbe() bool {
	built, _ := filepath.Glob(filepath.Join(u.home, "cache", "rankscope", "probe-*.so"))
	return len(built) > 0
}

const (
	jobSource  = "testdata/job.c"
	jobSumLine = 26
)

// profile runs job.c on two ranks round the launcher, and checks the result.
func (u user) profile(t *testing.T, m mpitest.MPI, job string, flags ...string) (folder string, result mpitest.Result) {
	t.Helper()
	folder = filepath.Join(t.TempDir(), "run")
	result = u.run(t, m.Env(), slices.Concat([]string{u.program, "run", "-o", folder}, flags, []string{"--"}, m.Launcher(2, job))...).MustSucceed(t)
	u.expectProfile(t, folder, result)
	return folder, result
}

func (u user) expectProfile(t *testing.T, folder string, job mpitest.Result) {
	t.Helper()
	type site struct {
		Name        string
		Line, Calls int
	}
	var report struct {
		Complete bool
		Sites    []site
		Messages []struct{ Bytes int }
	}
	result := u.rankscope(t, "report", folder, "--format", "json")
	if json.Unmarshal([]byte(result.Stdout), &report) != nil || !report.Complete || len(report.Messages) != 2 ||
		report.Messages[0].Bytes != 10*100*4 || !slices.Contains(report.Sites, site{"MPI_Allreduce", jobSumLine, 2 * 3}) {
		t.Fatalf("%v\n%v", job, result)
	}
}

// expectHeapSamples needs both libraries and the sampler to have worked, for a run with --memory.
func (u user) expectHeapSamples(t *testing.T, folder string, job mpitest.Result) {
	t.Helper()
	if paranoid, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid"); os.Geteuid() != 0 && string(paranoid) > "2\n" {
		t.Log("this user may not take samples")
		return
	}
	var memory struct{ Variables []struct{ Name string } }
	result := u.rankscope(t, "memory", folder, "--format", "json")
	if json.Unmarshal([]byte(result.Stdout), &memory) != nil || len(memory.Variables) == 0 || !strings.Contains(memory.Variables[0].Name, "job.c:11") {
		t.Errorf("%v\n%v", job, result)
	}
}
