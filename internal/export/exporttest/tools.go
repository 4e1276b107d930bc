package exporttest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func output(t testing.TB, dir, stdin string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	var stderr strings.Builder
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Stdin, command.Stderr = dir, strings.NewReader(stdin), &stderr
	text, err := command.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, &stderr)
	}
	return string(text)
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func sourceFolder() string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Dir(here)
}

// ExpectLines compares lines with those of a text, whose indentation does not count.
func ExpectLines(t testing.TB, what string, got []string, want string) {
	t.Helper()
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(want)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	if !slices.Equal(got, lines) {
		t.Errorf("%s:\n--- got\n%s\n--- want\n%s", what, strings.Join(got, "\n"), strings.Join(lines, "\n"))
	}
}

// DuckDB runs a query beside an export called "tables". It gives rows with spaces between values, and "-" for null.
func DuckDB(t testing.TB, tables, query string) []string {
	t.Helper()
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip("skipped: duckdb is not installed")
	}
	text := output(t, filepath.Dir(tables), "", "duckdb", "-init", os.DevNull, "-list", "-noheader", "-separator", " ", "-nullvalue", "-", "-c", query)
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// ParquetPage gives docs/parquet.md.
func ParquetPage(t testing.TB) string {
	return read(t, filepath.Join(sourceFolder(), "../../../docs/parquet.md"))
}

// Queries gives the SQL of that page: by function, by pair, and of late sends.
func Queries(t testing.TB) (functions, pairs, late string) {
	t.Helper()
	found := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(ParquetPage(t), -1)
	if len(found) != 3 {
		t.Fatalf("docs/parquet.md has %d queries, and the tests know 3", len(found))
	}
	return found[0][1], found[1][1], found[2][1]
}

// Pprof gives what "go tool pprof" prints.
func Pprof(t testing.TB, path string, flags ...string) string {
	t.Helper()
	return output(t, "", "", slices.Concat([]string{"go", "tool", "pprof"}, flags, []string{path})...)
}

// Node is a row of pprof's -top.
type Node struct{ Flat, Cum int64 }

var topRow = regexp.MustCompile(`(?m)^ *(\d+)(?:ns|B)? +\S+% +\S+% +(\d+)(?:ns|B)? +\S+%  (.*)$`)

// Top gives all rows of -top for a sample type, by name.
func Top(t testing.TB, path, sampleType string, flags ...string) map[string]Node {
	t.Helper()
	unit := map[string]string{"time": "ns", "calls": "count", "bytes_sent": "B", "bytes_received": "B"}[sampleType]
	nodes := map[string]Node{}
	flags = append(flags, "-top", "-nodefraction=0", "-nodecount=0", "-sample_index="+sampleType, "-unit="+unit)
	for _, row := range topRow.FindAllStringSubmatch(Pprof(t, path, flags...), -1) {
		flat, _ := strconv.ParseInt(row[1], 10, 64)
		cum, _ := strconv.ParseInt(row[2], 10, 64)
		nodes[row[3]] = Node{flat, cum}
	}
	return nodes
}

// Sorted writes nodes as "name flat cum".
func Sorted(nodes map[string]Node) (lines []string) {
	for name, node := range nodes {
		lines = append(lines, fmt.Sprint(name, " ", node.Flat, " ", node.Cum))
	}
	slices.Sort(lines)
	return lines
}
