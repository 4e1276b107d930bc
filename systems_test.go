package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Compiling for another system takes minutes, most of them for other people's packages. Checking the types of our
// code against their declarations finds the same mistakes in a second or two. `make test-all` really compiles.
func TestAnalysisOnlyBuildsAreWellTyped(t *testing.T) {
	for _, target := range []string{"windows/amd64", "darwin/arm64", "linux/arm64"} {
		t.Run(target, func(t *testing.T) {
			system, processor, _ := strings.Cut(target, "/")
			list := exec.Command("go", "list", "-e", "-deps", "-tags", "analysisonly", "-json=ImportPath,Dir,GoFiles,ImportMap,Error", ".")
			list.Env = append(list.Environ(), "GOOS="+system, "GOARCH="+processor, "CGO_ENABLED=0")
			output, err := list.Output()
			if err != nil || len(output) == 0 {
				t.Fatalf("go list: %v", err)
			}
			positions, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
			for packages := json.NewDecoder(bytes.NewReader(output)); packages.More(); { // each comes after its imports
				p := listedPackage{checked: checked}
				if err := packages.Decode(&p); err != nil || p.Error != nil {
					t.Fatalf("%s: %v %v", p.ImportPath, err, p.Error)
				}
				if checked[p.ImportPath] == nil {
					checked[p.ImportPath] = p.check(t, positions, processor)
				}
			}
		})
	}
}

type listedPackage struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	Error           *struct{ Err string }
	checked         map[string]*types.Package
}

func (p listedPackage) Import(path string) (*types.Package, error) {
	if vendored, is := p.ImportMap[path]; is {
		path = vendored
	}
	if p.checked[path] == nil {
		return nil, fmt.Errorf("%s was not listed", path)
	}
	return p.checked[path], nil
}

func (p listedPackage) check(t *testing.T, positions *token.FileSet, processor string) *types.Package {
	var files []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	ours := strings.HasPrefix(p.ImportPath, "github.com/rankscope/")
	config := types.Config{Importer: p, IgnoreFuncBodies: !ours, Sizes: types.SizesFor("gc", processor), Error: func(err error) {
		if ours {
			t.Errorf("%v (internal/portable and internal/cli/analysisonly.go show what to do)", err)
		}
	}}
	checked, _ := config.Check(p.ImportPath, positions, files, nil) // its errors have been reported
	return checked
}
