package cli

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The archives in testdata/format1 each hold a run folder of app.c, and what the first release made of it: a file for each
// command. Never record them afresh. A result in them may change only if it was wrong.
var storedRuns = map[string]struct{ sends, reductions int }{
	"profile": {20, 20}, "trace": {20, 20}, "timers": {20, 20}, "memory": {20, 20},
	"killed": {11, 10},
	"unread": {11, 10}, // killed too, with its files still as the probe left them
}

func TestRunsOfFormat1OpenWithTheSameResults(t *testing.T) {
	archives, _ := filepath.Abs("testdata/format1")
	for name, want := range storedRuns {
		t.Run(name, func(t *testing.T) {
			archive, err := zip.OpenReader(filepath.Join(archives, name+".zip"))
			if err != nil {
				t.Fatal(err)
			}
			defer archive.Close()
			t.Chdir(t.TempDir())
			if err := os.CopyFS(".", archive); err != nil {
				t.Fatal(err)
			}
			commands, _ := fs.ReadDir(archive, "results")
			for _, command := range commands {
				then, _ := fs.ReadFile(archive, "results/"+command.Name())
				if difference := differenceIn("", decoded(t, string(then)), resultOf(t, command.Name())); difference != "" {
					t.Errorf("%s: %s", command.Name(), difference)
				}
			}
			calls := map[any]any{}
			for _, function := range resultOf(t, "report").(map[string]any)["functions"].([]any) {
				calls[function.(map[string]any)["name"]] = function.(map[string]any)["calls"]
			}
			if len(commands) < 2 || calls["MPI_Isend"] != float64(want.sends) || calls["MPI_Allreduce"] != float64(want.reductions) {
				t.Errorf("%d commands, and the calls are %v", len(commands), calls)
			}
		})
	}
}

func resultOf(t *testing.T, command string) any {
	t.Helper()
	args := append(strings.Fields(command), "run")
	if command != "dump" {
		args = append(args, "--format", "json")
	}
	var stdout, stderr strings.Builder
	if code := Main(args, &stdout, &stderr); code != 0 {
		t.Fatalf("%s exited %d: %s", command, code, &stderr)
	}
	return decoded(t, stdout.String())
}

// decoded gives a dump as a list of events, each with its words as keys.
func decoded(t *testing.T, output string) (document any) {
	t.Helper()
	if !strings.HasPrefix(output, "#") {
		if err := json.Unmarshal([]byte(output), &document); err != nil {
			t.Fatal(err)
		}
		return document
	}
	var events []any
	for line := range strings.Lines(output[strings.Index(output, "\n")+1:]) {
		words := map[string]any{}
		for _, word := range strings.Fields(line) {
			words[word] = true
		}
		events = append(events, words)
	}
	return events
}

// differenceIn allows for new keys, other wording, and more findings.
func differenceIn(path string, then, now any) string {
	switch then := then.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range then {
			if _, has := object[key]; !has {
				return fmt.Sprintf("%s has lost %s", path, key)
			} else if difference := differenceIn(path+"."+key, value, object[key]); difference != "" && key != "text" && key != "warnings" {
				return difference
			}
		}
		return ""
	case []any:
		list, _ := now.([]any)
		if path != ".findings" && len(list) != len(then) {
			return fmt.Sprintf("%s had %d elements, and has %d", path, len(then), len(list))
		}
		for i, value := range then {
			if path != ".findings" {
				if difference := differenceIn(fmt.Sprintf("%s[%d]", path, i), value, list[i]); difference != "" {
					return difference
				}
			} else if !slices.ContainsFunc(list, func(f any) bool { return differenceIn("", value, f) == "" }) {
				return fmt.Sprintf("the finding %v is gone", value)
			}
		}
		return ""
	case float64:
		if number, isNumber := now.(float64); isNumber && math.Abs(number-then) <= 1e-12*math.Abs(then) {
			return ""
		}
	}
	if then != now {
		return fmt.Sprintf("%s was %v, and is %v", path, then, now)
	}
	return ""
}
