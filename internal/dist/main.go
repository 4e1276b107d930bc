// Command dist builds the files of a release. `make dist` runs it, at the top of the checkout.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/cli"
	"github.com/rankscope/rankscope/internal/probe"
)

// A target is a system and a processor, by Go's names for them.
type target struct{ system, processor string }

// full is the one target that gets a probe.
var full = target{"linux", "amd64"}

var targets = []target{full, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"}}

const checksumsName = "SHA256SUMS"

type release struct {
	version  string
	date     time.Time // of every file, so that a commit always gives the same bytes
	compiler string
	work     string // a temporary folder
}

// A tree has the contents of files, by their paths below the folder of an installation.
type tree map[string][]byte

func main() {
	log.SetFlags(0)
	log.SetPrefix("dist: ")
	compiler := flag.String("cc", "gcc", "a C compiler that links against glibc "+oldestGlibc+" or older")
	version := flag.String("version", "", "such as 1.2.0 or 1.2.0-rc1 (default: from git)")
	out := flag.String("o", "build/dist", "the folder to write to")
	flag.Parse()
	if err := build(*compiler, *version, *out); err != nil {
		log.Fatal(err)
	}
}

func build(compiler, version, out string) (err error) {
	r := release{compiler: compiler}
	if r.version, err = chooseVersion(version); err != nil {
		return err
	}
	if r.date, err = chooseDate(); err != nil {
		return err
	}
	if r.work, err = os.MkdirTemp("", "rankscope-dist-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.work)
	packages := tree{}
	for _, t := range targets {
		log.Printf("building %s for %s/%s", r.version, t.system, t.processor)
		files, err := r.installation(t)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("rankscope-%s-%s-%s", r.version, strings.Replace(t.system, "darwin", "macos", 1), t.processor)
		if t.system == "windows" {
			packages[name+".zip"], err = zipped(name, files, r.date)
		} else {
			packages[name+".tar.gz"], err = tarball(name, files, r.date)
		}
		if err == nil && t == full {
			packages[fmt.Sprintf("rankscope_%s_%s.deb", debianVersion(r.version), t.processor)], err = r.debianPackage(files)
		}
		if err != nil {
			return err
		}
	}
	return publish(out, packages)
}

// installation builds all that a target's users unpack.
func (r release) installation(t target) (tree, error) {
	files := tree{}
	if err := errors.Join(r.addManuals(files, t), addLicences(files, t)); err != nil {
		return nil, err
	}
	linking := fmt.Sprintf("-s -w -X %s=%s", cli.VersionVariable, r.version)
	if t == full {
		name, err := r.addProbe(files)
		if err != nil {
			return nil, err
		}
		linking += fmt.Sprintf(" -X %s=%s", probe.PackagedVariable, name)
	}
	program := filepath.Join(r.work, map[bool]string{false: "rankscope", true: "rankscope.exe"}[t.system == "windows"])
	if _, err := output(t.goCommand("build", "-trimpath", "-buildvcs=false", "-ldflags", linking, "-o", program, ".")); err != nil {
		return nil, err
	}
	return files, files.copy("bin", program)
}

// goCommand overrides the builder's own settings, which might ask for a newer processor than users have.
func (t target) goCommand(verb string, args ...string) *exec.Cmd {
	if t != full {
		args = append([]string{"-tags", "analysisonly"}, args...)
	}
	command := exec.Command("go", append([]string{verb}, args...)...)
	command.Env = append(os.Environ(), "GOOS="+t.system, "GOARCH="+t.processor, "GOAMD64=v1", "GOARM64=v8.0", "CGO_ENABLED=0")
	return command
}

func output(command *exec.Cmd) (string, error) {
	text, err := command.Output()
	if failed, is := errors.AsType[*exec.ExitError](err); is {
		err = fmt.Errorf("%v: %w\n%s", command, err, failed.Stderr)
	}
	return strings.TrimSpace(string(text)), err
}

// copy puts files of this machine into a folder of the tree.
func (t tree) copy(folder string, paths ...string) (err error) {
	for _, path := range paths {
		if t[folder+"/"+filepath.Base(path)], err = os.ReadFile(path); err != nil {
			return err
		}
	}
	return nil
}

func (t tree) names() []string { return slices.Sorted(maps.Keys(t)) }

// publish replaces the packages that the folder's checksums list, and leaves its other files alone.
func publish(out string, packages tree) error {
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	earlier, _ := os.ReadFile(filepath.Join(out, checksumsName))
	for line := range strings.Lines(string(earlier)) {
		if _, name, _ := strings.Cut(strings.TrimSpace(line), "  "); strings.HasPrefix(name, "rankscope") && name == filepath.Base(name) {
			_ = os.Remove(filepath.Join(out, name)) // it may have been moved away
		}
	}
	var sums []byte
	for _, name := range packages.names() {
		if err := os.WriteFile(filepath.Join(out, name), packages[name], 0o666); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(packages[name]), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, checksumsName), sums, 0o666)
}
