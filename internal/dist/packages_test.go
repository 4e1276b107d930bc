package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/probe"
)

func programIn(top string) string { return filepath.Join(top, "bin", "rankscope") }

func librariesIn(t *testing.T, top string) []string {
	libraries, _ := filepath.Glob(filepath.Join(top, probe.PackageFolder, "*"))
	if len(libraries) != 2 {
		t.Fatalf("the libraries are %q", libraries)
	}
	return libraries
}

func TestChecksumsCoverTheRelease(t *testing.T) {
	checked := mpitest.Command{Args: []string{"sha256sum", "--check", "--strict", checksumsName}, Dir: needRelease(t)}.Run(t).MustSucceed(t)
	if strings.Count(checked.Stdout, ": OK\n") != len(targets)+1 {
		t.Error(checked)
	}
}

func TestTarballProfilesWithNoCompiler(t *testing.T) {
	top := unpack(t, "linux-amd64")
	u := newUser(t, programIn(top)).withoutCompiler(t)
	version := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(top), "rankscope-"), "-linux-amd64")
	expectAll(t, u.rankscope(t, "version").Stdout, "rankscope "+version+",")
	expectAll(t, u.rankscope(t, "doctor").MustSucceed(t).Stdout, "ok    package", "note  compiler", "ok    probe     "+top)
	expectAll(t, u.rankscope(t, "demo").MustSucceed(t).Stdout, "Load imbalance")
	expectAll(t, u.rankscope(t, "sdk", "sdk").Stderr, "no C compiler")
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		job := m.Compile(t, jobSource, "-g", "-O1")
		folder, result := u.profile(t, m, job, "--trace", "--memory")
		u.expectHeapSamples(t, folder, result)
		folder = filepath.Join(t.TempDir(), "run")
		u.expectProfile(t, folder, u.run(t, m.Env(), m.Launcher(2, u.program, "run", "-o", folder, job)...).MustSucceed(t))
	})
}

func TestInstallationMayBeMovedLinkedAndReadOnly(t *testing.T) {
	moved, links := filepath.Join(t.TempDir(), "my tools"), t.TempDir()
	must(t, os.Rename(unpack(t, "linux-amd64"), moved), os.Symlink(moved, filepath.Join(links, "current")),
		os.Symlink("current/bin/rankscope", filepath.Join(links, "rs")))
	stdout(t, "chmod", "-R", "a-w", moved)
	t.Cleanup(func() { stdout(t, "chmod", "-R", "u+w", moved) })
	// Root is not stopped by modes, so the test also looks for changes.
	listing := func() string { return stdout(t, "find", moved, "-printf", "%p %s %T@\n") }
	before := listing()

	u, m := newUser(t, filepath.Join(links, "rs")), mpitest.All(t)[0]
	u.env = append(u.env, m.Env()...)
	u.withoutCompiler(t).profile(t, m, m.Compile(t, jobSource, "-g", "-O1"))
	expectAll(t, u.rankscope(t, "doctor").MustSucceed(t).Stdout, "ok    probe     "+moved, "profiled a trial job")
	demo := u.rankscope(t, "demo").MustSucceed(t)
	expectAll(t, demo.Stderr+demo.Stdout, "$ rankscope run", "Load imbalance")

	u.rankscope(t, "sdk", "sdk").MustSucceed(t)
	sdk, timed := filepath.Join(u.home, "sdk"), filepath.Join(u.home, "timed")
	stdout(t, "gcc", "-o", timed, "testdata/timed.c", "-I"+sdk+"/include", "-L"+sdk+"/lib", "-lrankscope")
	u.rankscope(t, "run", "-o", "timers", timed).MustSucceed(t)
	expectAll(t, u.rankscope(t, "report", "timers").Stdout, "packaged_timer")

	if after := listing(); after != before || u.hasBuiltProbe() {
		t.Errorf("a probe was built (%v), or the installation changed from\n%s\nto\n%s", u.hasBuiltProbe(), before, after)
	}
	must(t, os.Rename(moved, moved+".gone"))
	u.run(t, nil, timed).MustSucceed(t) // an SDK outlives the installation
	must(t, os.Rename(moved+".gone", moved))
}

func TestProgramWithoutItsProbeSaysSoOrBuildsOne(t *testing.T) {
	top, m := unpack(t, "linux-amd64"), mpitest.All(t)[0]
	u, job := newUser(t, programIn(top)), m.Compile(t, jobSource, "-g", "-O1")
	bare := u.withoutCompiler(t)
	must(t, os.Truncate(librariesIn(t, top)[1], 8192))
	result := bare.run(t, m.Env(), slices.Concat([]string{u.program, "run", "--"}, m.Launcher(2, job))...).MustSucceed(t)
	expectAll(t, result.Stdout+result.Stderr, "glibc 2.", "are damaged", "no C compiler")

	must(t, os.RemoveAll(filepath.Join(top, "lib")))
	if result := bare.rankscope(t, "doctor"); result.ExitCode != 1 || !strings.Contains(result.Stdout, "Keep bin/ and lib/") {
		t.Error(result)
	}
	if u.profile(t, m, job); !u.hasBuiltProbe() {
		t.Error("no probe was built")
	}
}

// Each program is told the name of the packaged probe, as only a faulty release would be.
func TestProbeOfOtherSourcesIsNotUsed(t *testing.T) {
	top, dir := unpack(t, "linux-amd64"), t.TempDir()
	original, _ := filepath.Abs("../probe/c/layout.h")
	text, err := os.ReadFile(original)
	changed, overlay := filepath.Join(dir, "layout.h"), filepath.Join(dir, "overlay.json")
	must(t, err, os.WriteFile(overlay, []byte(`{"Replace": {`+strconv.Quote(original)+": "+strconv.Quote(changed)+"}}"), 0o666))
	for addition, want := range map[string]string{"": "ok    probe", "// changed\n": "are not those of this program"} {
		must(t, os.WriteFile(changed, append(text, addition...), 0o666), os.Remove(programIn(top)))
		_, err := output(full.goCommand("build", "-trimpath", "-overlay", overlay, "-o", programIn(top),
			"-ldflags", "-s -X "+probe.PackagedVariable+"="+filepath.Base(librariesIn(t, top)[1]), "../.."))
		must(t, err)
		expectAll(t, newUser(t, programIn(top)).withoutCompiler(t).rankscope(t, "doctor").Stdout, want)
	}
}

func TestProbeWorksWithTheOldestGlibc(t *testing.T) {
	top := unpack(t, "linux-amd64")
	for _, library := range librariesIn(t, top) {
		versions := regexp.MustCompile(`GLIBC_(\S+)`).FindAllStringSubmatch(stdout(t, "readelf", "--version-info", library), -1)
		if len(versions) == 0 {
			t.Errorf("readelf finds no versions in %s", library)
		}
		for _, version := range versions {
			stdout(t, "dpkg", "--compare-versions", version[1], "le", "2.28")
		}
	}
	if headers := stdout(t, "readelf", "--program-headers", programIn(top)); strings.Contains(headers, "INTERP") {
		t.Errorf("the program is not static:\n%s", headers)
	}

	// The ranks run on the compiler's own glibc 2.28, loader included. conda-forge's MPICH asks for no more.
	tools, mpi := os.Getenv(compilerVariable), filepath.Join(os.Getenv(mpitest.CondaVariable), "mpich5")
	glibc, job := filepath.Join(tools, "x86_64-conda-linux-gnu", "sysroot", "lib64"), filepath.Join(t.TempDir(), "job")
	stdout(t, filepath.Join(tools, "bin", "x86_64-conda-linux-gnu-gcc"), "-g", "-O1", "-o", job, jobSource, "-I"+mpi+"/include", "-L"+mpi+"/lib", "-lmpi",
		"-Wl,--dynamic-linker="+glibc+"/ld-2.28.so", "-Wl,--disable-new-dtags,-rpath,"+mpi+"/lib:"+glibc)
	all := mpitest.All(t)
	m := all[slices.IndexFunc(all, func(m mpitest.MPI) bool { return m.Name == "mpich5" })]
	u := newUser(t, programIn(top)).withoutCompiler(t)
	folder, result := u.profile(t, m, job, "--trace", "--memory")
	expectAll(t, result.Stdout, "glibc 2.28\nglibc 2.28\n")
	u.expectHeapSamples(t, folder, result)
}

func TestDebianPackage(t *testing.T) {
	deb, root := released(t, ".deb"), t.TempDir()
	// dpkg installs it below a folder, which has no libc6.
	must(t, os.MkdirAll(filepath.Join(root, "var/lib/dpkg/updates"), 0o755), os.WriteFile(filepath.Join(root, "var/lib/dpkg/status"), nil, 0o644))
	dpkg := func(args ...string) string {
		return stdout(t, slices.Concat([]string{"dpkg", "--root", root, "--log", os.DevNull, "--force-not-root", "--force-bad-path", "--force-depends"}, args)...)
	}
	dpkg("--install", deb)
	if changed := dpkg("--verify", "rankscope"); changed != "" {
		t.Error(changed)
	}
	usr, m := filepath.Join(root, "usr"), mpitest.All(t)[0]
	newUser(t, programIn(usr)).withoutCompiler(t).profile(t, m, m.Compile(t, jobSource, "-g", "-O1"))
	expectAll(t, stdout(t, "zcat", filepath.Join(usr, manFolder, "rankscope-run.1.gz")), "hang-after")
	dpkg("--purge", "rankscope")
	if _, err := os.Stat(programIn(usr)); err == nil {
		t.Error("it is still installed")
	}
}

func TestBashCompletes(t *testing.T) {
	top := unpack(t, "linux-amd64")
	const script = `. /usr/share/bash-completion/bash_completion; . "$0/share/bash-completion/completions/rankscope"; PATH=$0/bin:$PATH
		COMP_LINE='rankscope export --to perf' COMP_CWORD=3; COMP_WORDS=($COMP_LINE) COMP_POINT=${#COMP_LINE}
		__start_rankscope; echo "${COMPREPLY[@]}"`
	expectAll(t, stdout(t, "bash", "-c", script, top), "perfetto")
}

func TestNoticesNameAllThatIsLinkedIn(t *testing.T) {
	for _, platform := range []string{"linux-amd64", "macos-arm64"} {
		top := unpack(t, platform)
		notices, err := os.ReadFile(filepath.Join(top, docFolder, noticesName))
		must(t, err)
		want := []string{"Go: LICENSE", "Copyright 2009 The Go Authors", "preact", "Jason Miller", "Apache License"}
		for _, module := range regexp.MustCompile(`\tdep\t(\S+)\t(\S+)`).FindAllStringSubmatch(stdout(t, "go", "version", "-m", programIn(top)), -1) {
			want = append(want, "\n"+module[1]+" "+module[2]+": ")
		}
		if expectAll(t, string(notices), want...); len(want) < 15 {
			t.Errorf("the program names too few modules: %q", want)
		}
	}
}

func TestGoInstallFromGit(t *testing.T) {
	needRelease(t)
	const module = "github.com/rankscope/rankscope"
	origin, bin := t.TempDir(), t.TempDir()
	stdout(t, "git", "init", "--quiet", origin)
	stdout(t, "sh", "-c", `cd ../.. && git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -T - -cf - | tar -xf - -C "$0"`, origin)
	commit(t, origin)
	stdout(t, "git", "-C", origin, "tag", "v0.7.0")
	// Git may use no other protocol than files, and the other modules come from the ones that this machine has.
	settings := filepath.Join(t.TempDir(), "gitconfig")
	must(t, os.WriteFile(settings, []byte("[url \"file://"+origin+"\"]\ninsteadOf = https://"+module+
		"\n[protocol]\nallow = never\n[protocol \"file\"]\nallow = always\n"), 0o666))
	modules := strings.TrimSpace(stdout(t, "go", "env", "GOMODCACHE"))
	mpitest.Command{Args: []string{"go", "install", module + "@v0.7.0"}, Dir: bin, Timeout: buildTimeout, Env: []string{
		"GIT_CONFIG_GLOBAL=" + settings, "GOPRIVATE=" + module, "GONOPROXY=" + module, "GOPROXY=file://" + modules + "/cache/download", "GOSUMDB=off",
		"GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "GOBIN=" + bin}}.Run(t).MustSucceed(t)

	u, m := newUser(t, filepath.Join(bin, "rankscope")), mpitest.All(t)[0]
	expectAll(t, u.rankscope(t, "version").Stdout, "rankscope v0.7.0,")
	if u.profile(t, m, m.Compile(t, jobSource, "-g", "-O1")); !u.hasBuiltProbe() {
		t.Error("no probe was built")
	}
}
