package main

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// mayImport holds the rule that imports point one way. A package is known by its first folder under internal/.
// All may import portable, which is like a part of the standard library.
var mayImport = map[string]string{
	"cli":      "analysis demo export format launch probe report sampler sdk tasks trace units viewer",
	"bench":    "format trace viewer",
	"dist":     "cli probe",
	"viewer":   "analysis mpi spill trace units viewer",
	"report":   "analysis trace units",
	"analysis": "analysis mpi spill tasks trace units",
	"launch":   "format probe procfs sampler tasks trace",
	"sampler":  "format perf procfs symbol trace x86",
	"export":   "analysis export format mpi tasks trace units",
	"format":   "format mpi perf procfs spill symbol trace units x86",
	"probe":    "mpi probe",
	"perf":     "trace",
	"sdk":      "probe",
	"tasks":    "procfs units",
	"trace":    "trace",
}

func TestImportsPointOneWay(t *testing.T) {
	output, err := exec.Command("go", "list", "-f", "{{.ImportPath}} {{join .Imports \" \"}}", "./internal/...").Output()
	if err != nil || len(output) == 0 {
		t.Fatalf("go list: %v", err)
	}
	layer := func(path string) (string, bool) {
		rest, ours := strings.CutPrefix(path, "github.com/rankscope/rankscope/internal/")
		name, _, _ := strings.Cut(rest, "/")
		return name, ours
	}
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		importer, _ := layer(paths[0])
		for _, path := range paths[1:] {
			if imported, ours := layer(path); ours && imported != "portable" && !slices.Contains(strings.Fields(mayImport[importer]), imported) {
				t.Errorf("%s imports %s", paths[0], path)
			}
		}
	}
}

func TestTheArchitectureListsEveryPackage(t *testing.T) {
	page, err := os.ReadFile("docs/architecture.md")
	output, listErr := exec.Command("go", "list", "./internal/...").Output()
	if err != nil || listErr != nil {
		t.Fatal(err, listErr)
	}
	table, _, _ := strings.Cut(string(page), "\n## ")
	listed := map[string]bool{}
	for _, row := range regexp.MustCompile(`(?m)^\| (\x60[^|]*)`).FindAllStringSubmatch(table, -1) {
		for name := range strings.FieldsFuncSeq(row[1], func(r rune) bool { return strings.ContainsRune("`, ", r) }) {
			listed[name] = true
			if _, err := os.Stat("internal/" + name); err != nil {
				t.Errorf("%s is listed, but gone", name)
			}
		}
	}
	for path := range strings.FieldsSeq(string(output)) {
		if _, name, _ := strings.Cut(path, "/internal/"); !listed[name] && !strings.HasSuffix(name, "test") {
			t.Errorf("%s is not listed", name)
		}
	}
}
