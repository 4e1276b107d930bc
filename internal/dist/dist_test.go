package main

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/cli"
	"github.com/rankscope/rankscope/internal/mpitest"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// stdout runs a command that has to succeed.
func stdout(t *testing.T, args ...string) string {
	t.Helper()
	return mpitest.Command{Args: args}.Run(t).MustSucceed(t).Stdout
}

func expectAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func commit(t *testing.T, dir string) {
	t.Helper()
	stdout(t, "git", "-C", dir, "add", "--all")
	stdout(t, "git", "-C", dir, "-c", "user.name=test", "-c", "user.email=test@rankscope.invalid", "-c", "commit.gpgsign=false",
		"commit", "--quiet", "--allow-empty", "-m", "test")
}

func TestVersionFollowsTheTags(t *testing.T) {
	t.Chdir(t.TempDir())
	var versions []string
	expect := func(want string) {
		t.Helper()
		want = strings.Replace(want, "HEAD", strings.TrimSpace(stdout(t, "git", "rev-parse", "HEAD"))[:7], 1)
		if version, err := chooseVersion(""); version != want {
			t.Errorf("got %q, %v; want %s", version, err, want)
		}
		versions = append(versions, debianVersion(want))
	}
	stdout(t, "git", "init", "--quiet")
	commit(t, ".")
	expect("0.0.0+1.gHEAD")
	stdout(t, "git", "tag", "v1.2.0-rc1")
	expect("1.2.0-rc1")
	commit(t, ".")
	stdout(t, "git", "tag", "v1.2.0")
	expect("1.2.0")
	must(t, os.WriteFile("new", nil, 0o666))
	expect("1.2.0+0.gHEAD.dirty")
	commit(t, ".")
	expect("1.2.0+1.gHEAD")
	for i := range versions[1:] {
		stdout(t, "dpkg", "--compare-versions", versions[i], "lt", versions[i+1])
	}
	for _, bad := range []string{"latest", "1.2", "1.2.0 -X a=b", "../1.2.0", "1.2.0-a-b"} {
		if _, err := chooseVersion(bad); err == nil {
			t.Errorf("%q passed for a version", bad)
		}
	}
}

func TestLibraryThatNeedsTooMuchIsRefused(t *testing.T) {
	for want, c := range map[string]struct{ call, flag string }{
		"<nil>":               {"getrandom", "-O0"}, // which came with glibc 2.25
		"needs GLIBC_2.30":    {"gettid", "-O0"},
		"needs libm.so.6":     {"cos", "-lm"},
		"libraries in /built": {"getpid", "-Wl,-rpath,/built"},
	} {
		library := filepath.Join(t.TempDir(), "library.so")
		mpitest.Command{Args: []string{"gcc", "-shared", "-fPIC", "-fno-builtin", "-o", library, "-x", "c", "-", c.flag},
			Stdin: fmt.Sprintf("void %[1]s(void); void f(void) { %[1]s(); }", c.call)}.Run(t).MustSucceed(t)
		expectAll(t, fmt.Sprint(checkNeeds(library)), want)
	}
}

func TestPackagedDocsHaveAllThatTheyLinkTo(t *testing.T) {
	t.Chdir("../..")
	files := tree{}
	must(t, release{}.addManuals(files, full))
	link, followed := regexp.MustCompile(`\]\(([^):#]+)[#)]`), 0
	for name, content := range files {
		if path.Ext(name) != ".md" {
			continue
		}
		for _, found := range link.FindAllSubmatch(content, -1) {
			if followed++; files[path.Join(path.Dir(name), string(found[1]))] == nil {
				t.Errorf("%s links to %s, which is not in the package", name, found[1])
			}
		}
	}
	if followed == 0 {
		t.Error("the docs have no links")
	}
}

func TestManPagesSayWhatTheHelpSays(t *testing.T) {
	t.Chdir("../..")
	files := tree{}
	must(t, release{version: "1.2.0", date: time.Unix(0, 0)}.addManuals(files, full))
	letters := func(text string) string { return strings.Join(strings.Fields(strings.ReplaceAll(text, "`", "")), "") }
	for _, command := range cli.Root().Commands() {
		page := mpitest.Command{Args: []string{"groff", "-man", "-t", "-ww", "-Tascii", "-P-cbou", "-rLL=500n", "-rHY=0"},
			Stdin: string(files[manFolder+"/rankscope-"+command.Name()+".1"])}.Run(t).MustSucceed(t)
		if page.Stderr != "" {
			t.Error(page)
		}
		expectAll(t, letters(page.Stdout), letters(command.Use), letters(command.Long), letters(command.Example), "rankscope1.2.0")
	}
}
