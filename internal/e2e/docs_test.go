package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
	"github.com/rankscope/rankscope/internal/mpitest"
)

const repository = "../.."

var (
	commandLine = regexp.MustCompile(`^    ((rankscope|mpi\w+|srun|sbatch|otf2-print|perf|go|make|git|tar|sudo|export|GOPRIVATE=\S+|spark-submit|awk|sed|cp|cd|mkdir) .*)`)
	synopsis    = regexp.MustCompile(`\[(RUN|flags|--|-o)`)
	server      = regexp.MustCompile(`^rankscope view`)
	// These build, install or test rankscope, which other tests do, or need hardware, Spark or a browser.
	notRunHere = regexp.MustCompile(`^(make|git|tar|sudo|export|GOPRIVATE|go (install|test)|perf mem|spark-submit|go tool pprof -http)`)
)

func commandsOn(t *testing.T, page string) (commands []string) {
	for line := range strings.Lines(readFile(t, page)) {
		if found := commandLine.FindStringSubmatch(line); found != nil {
			commands = append(commands, found[1])
		}
	}
	return commands
}

// reader is somebody who follows the docs, with one MPI on PATH under its plain names, and stand-ins for Slurm.
type reader struct{ env []string }

func newReader(t *testing.T) reader {
	m, bin := anyMPI(t), t.TempDir()
	launcher := m.Launcher(2)
	for name, script := range map[string]string{
		"rankscope": binary,
		"mpirun":    strings.Join(launcher[:len(launcher)-2], " "),
		"srun":      `[ "$1" = -n ] || set -- -n 2 "$@"; mpirun`,
		"sbatch":    "SLURM_JOB_ID=1 bash",
		"mpicc":     "mpicc.mpich",
		"mpicxx":    "mpicxx.mpich",
		"mpif90":    "mpif90.mpich",
	} {
		mustWork(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script+` "$@"`), 0o755))
	}
	goCache, _ := exec.Command("go", "env", "GOCACHE").Output()
	return reader{slices.Concat(rankscope().Env, m.Env(), []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir(),
		"GOCACHE=" + strings.TrimSpace(string(goCache)), "BROWSER=true"})}
}

// follow runs a page's commands in one shell. Of a synopsis it checks the flags.
func (r reader) follow(t *testing.T, dir string, commands []string) mpitest.Result {
	t.Helper()
	script := `set -ex -o pipefail; HOME=$PWD XDG_CONFIG_HOME=$PWD
		serve() { timeout 60 "$@" >url & until grep -q http url; do kill -0 $!; sleep 0.05; done; kill $!; wait $! || true; }` + "\n"
	for _, command := range commands {
		switch {
		case notRunHere.MatchString(command):
		case synopsis.MatchString(command):
			name := regexp.MustCompile(`rankscope \w+`).FindString(command)
			for _, flag := range regexp.MustCompile(`--[a-z][a-z-]+`).FindAllString(command, -1) {
				script += fmt.Sprintf("%s --help | grep -c -e ' %s '\n", name, flag)
			}
		case server.MatchString(command):
			script += "serve " + strings.Replace(command, "rankscope", binary, 1) + "\n"
		default:
			script += command + "\n"
		}
	}
	return mpitest.Command{Args: []string{"bash", "-c", script}, Dir: dir, Env: r.env}.Run(t).MustSucceed(t)
}

func withExamples(t *testing.T) string {
	dir := t.TempDir()
	mustWork(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(repository, "examples"))))
	return dir
}

func TestTheTutorial(t *testing.T) {
	needSampling(t)
	result := newReader(t).follow(t, withExamples(t), commandsOn(t, filepath.Join(repository, "docs", "tutorial.md")))
	answers := regexp.MustCompile(`mean temperature.*`).FindAllString(result.Stdout, -1)
	if len(answers) != 3 || len(slices.Compact(answers)) != 1 {
		t.Errorf("the fixes change the program's answer: %q", answers)
	}
	for _, phrase := range []string{"Rank 1's work between heat.c:", "in copy_back"} {
		if !strings.Contains(result.Stdout, phrase) {
			t.Errorf("nothing says %q:\n%v", phrase, result)
		}
	}
}

func TestCommandsInTheDocs(t *testing.T) {
	needSampling(t)
	r, prepared := newReader(t), withExamples(t)
	mustWork(t, os.Mkdir(filepath.Join(prepared, "traces"), 0o777))
	_, err := dumpitest.Write(filepath.Join(prepared, "traces"), 2, dumpitest.Ring(60, true))
	mustWork(t, err)
	sources, _ := filepath.Abs(filepath.Join("testdata", "docs"))
	r.follow(t, prepared, []string{fmt.Sprintf("bash %s/prepare.sh %[1]s", sources)})

	pages, _ := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(repository, "README.md")) {
		if commands := commandsOn(t, page); len(commands) > 0 && filepath.Base(page) != "tutorial.md" {
			t.Run(filepath.Base(page), func(t *testing.T) {
				// Go builds pprof first, and perf may not be there.
				if slow := regexp.MustCompile(`(?m)^(go tool|perf) `); !mpitest.HasConda() && slow.MatchString(strings.Join(commands, "\n")) {
					t.Skip("this page is part of `make test-all`")
				}
				r.follow(t, t.TempDir(), append([]string{"cp -a " + prepared + "/. ."}, commands...))
			})
		}
	}
}

func TestLinksInTheDocs(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	anchorOf := func(found []string) string {
		return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-")
	}
	pages, _ := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(repository, "README.md")) {
		for _, found := range link.FindAllStringSubmatch(readFile(t, page), -1) {
			target, anchor := page, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(readFile(t, target), -1), func(h []string) bool { return anchorOf(h) == anchor }) {
				t.Errorf("%s: %s has no heading %s", page, target, anchor)
			}
		}
	}
}
