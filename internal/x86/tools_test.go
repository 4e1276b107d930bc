package x86

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t testing.TB, command ...string) string {
	t.Helper()
	if _, err := exec.LookPath(command[0]); err != nil || runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skipf("needs %s for Linux on x86-64", command[0])
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, &complaints)
	}
	return string(output)
}

// compile runs a compiler's command line, and returns the output's path.
func compile(t testing.TB, commandLine string, more ...string) string {
	t.Helper()
	output := filepath.Join(t.TempDir(), "app")
	run(t, slices.Concat(strings.Fields(commandLine), more, []string{"-o", output})...)
	return output
}

func open(t testing.TB, path string) *Code {
	t.Helper()
	code, err := Open(path)
	check(t, err)
	t.Cleanup(func() { code.Close() })
	return code
}
