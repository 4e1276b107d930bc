package main

import (
	"os/exec"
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
