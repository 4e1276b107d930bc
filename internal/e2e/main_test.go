// Package e2e tests the rankscope binary on real MPI jobs.
package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

// All tests share one binary and one cache, so that the probe is compiled once.
var binary, cacheDir string

func TestMain(m *testing.M) {
	if err := buildAndTest(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndTest(m *testing.M) error {
	dir, err := os.MkdirTemp("", "rankscope-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, cacheDir = filepath.Join(dir, "rankscope"), filepath.Join(dir, "cache")
	build := exec.Command("go", "build", "-o", binary, "github.com/rankscope/rankscope")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building rankscope: %w\n%s", err, output)
	}
	m.Run() // The test binary exits with its result once TestMain returns.
	return nil
}

// rankscope returns the command "rankscope args...".
func rankscope(args ...string) mpitest.Command {
	return mpitest.Command{Args: append([]string{binary}, args...), Env: []string{"XDG_CACHE_HOME=" + cacheDir}}
}

// runCommand returns the command "rankscope run -o dir flags... -- job...", in the library's environment.
func runCommand(m mpitest.MPI, dir string, job []string, flags ...string) mpitest.Command {
	command := rankscope(slices.Concat([]string{"run", "-o", dir}, flags, []string{"--"}, job)...)
	command.Env = append(command.Env, m.Env()...)
	return command
}

// record profiles a job that must succeed, and returns its run folder and its output.
func record(t *testing.T, m mpitest.MPI, job []string, flags ...string) (string, mpitest.Result) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "run")
	return dir, runCommand(m, dir, job, flags...).Run(t).MustSucceed(t)
}

// report is the document of "rankscope report --format json".
type report struct {
	Schema     int           `json:"schema"`
	Ranks      int           `json:"ranks"`
	Complete   bool          `json:"complete"`
	DurationNs int64         `json:"duration_ns"`
	Functions  []functionRow `json:"functions"`
	Sites      []siteRow     `json:"sites"`
	Messages   []messageRow  `json:"messages"`
	Findings   []finding     `json:"findings"`
}

type functionRow struct {
	Name          string `json:"name"`
	Calls         int64  `json:"calls"`
	TimeNs        int64  `json:"time_ns"`
	BytesSent     int64  `json:"bytes_sent"`
	BytesReceived int64  `json:"bytes_received"`
}

type siteRow struct {
	Name   string `json:"name"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Calls  int64  `json:"calls"`
	TimeNs int64  `json:"time_ns"`
}

type messageRow struct {
	From  int   `json:"from"`
	To    int   `json:"to"`
	Count int64 `json:"count"`
	Bytes int64 `json:"bytes"`
}

type finding struct {
	Kind string `json:"kind"`
	Rank *int   `json:"rank"`
	Text string `json:"text"`
}

// readReport runs "rankscope report dir --format json flags..." and decodes its output.
func readReport(t *testing.T, dir string, flags ...string) report {
	t.Helper()
	result := rankscope(append([]string{"report", dir, "--format", "json"}, flags...)...).Run(t).MustSucceed(t)
	var decoded report
	if err := json.Unmarshal([]byte(result.Stdout), &decoded); err != nil {
		t.Fatalf("decoding the report: %v\n%v", err, result)
	}
	return decoded
}
