package probe

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/rankscope/rankscope/internal/portable"
)

// Vector loads of fields that were just stored one by one would stall each call.
var compileFlags = []string{
	"-std=gnu11", "-D_GNU_SOURCE", "-O2", "-fPIC", "-fvisibility=hidden", "-fno-plt", "-fno-tree-vectorize",
	"-fasynchronous-unwind-tables", "-fno-stack-protector",
}

// The unwinder is linked in because the system's copy would displace one that the MPI library ships;
// "defs" makes a missing symbol fail here, and not in a job.
var linkFlags = []string{"-shared", "-static-libgcc", "-Wl,-z,defs", "-Wl,-z,nodelete", "-Wl,-soname," + Soname}

// Soname is the name by which libraries of timers need the probe. One that is preloaded answers to it too, so the
// loader brings in no second.
const Soname = "librankscope-probe.so"

// ErrNoCompiler is returned when the probe has to be built and cannot be.
var ErrNoCompiler = errors.New("no C compiler (gcc, cc or clang) is on PATH to build the probe with. " +
	"Install or load one, or run `rankscope doctor` once on a machine that has one and shares your home folder")

// Compiler finds the C compiler. gcc comes before cc, which on Cray systems links MPI into everything.
func Compiler() (string, error) {
	for _, name := range []string{"gcc", "cc", "clang"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrNoCompiler
}

// Library returns the path of the built probe. If it has to be compiled first, say gets a message for the user.
func Library(say func(string)) (string, error) {
	path, unusable := Packaged()
	if path != "" {
		return path, nil
	}
	path, err := cached(say)
	if err != nil && unusable != nil {
		err = fmt.Errorf("%w. Nor can another be built: %w", unusable, err)
	}
	return path, err
}

func cached(say func(string)) (string, error) {
	name, err := libraryName()
	if err != nil {
		return "", err
	}
	var problems []error
	for dir, err := range cacheDirs {
		if err != nil {
			problems = append(problems, err)
			continue
		}
		path := filepath.Join(dir, name)
		if isBuilt(path) {
			return path, nil
		}
		err = buildOnce(path, say)
		if _, unwritable := errors.AsType[*os.PathError](err); !unwritable {
			return path, err
		}
		problems = append(problems, err)
	}
	return "", fmt.Errorf("no folder can hold the probe (%w). Set XDG_CACHE_HOME to one that you can write to", problems[0])
}

// libraryName changes with the sources, and with the system: machines of different ages may share a home folder.
func libraryName() (string, error) {
	system, _ := os.ReadFile("/etc/os-release")
	return nameFrom(system)
}

// nameFrom names a probe by a digest of its sources, its flags and some more.
func nameFrom(more ...[]byte) (string, error) {
	files, err := sources()
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	fmt.Fprintln(digest, runtime.GOARCH, compileFlags, linkFlags)
	for _, part := range more {
		fmt.Fprintf(digest, "%d %s", len(part), part)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(digest, "%s %d %s", name, len(files[name]), files[name])
	}
	return fmt.Sprintf("probe-%x.so", digest.Sum(nil)[:8]), nil
}

// cacheDirs yields the second only if the first will not do, since looking at one makes it. They have to be private, to
// guard the code that gets loaded into the user's job from other users of the machine.
func cacheDirs(yield func(string, error) bool) {
	if cache, err := os.UserCacheDir(); err == nil {
		if dir := filepath.Join(cache, "rankscope"); !yield(dir, portable.MakePrivate(dir)) {
			return
		}
	}
	yield(portable.TempDir())
}

func exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

func isBuilt(probe string) bool { return exists(probe) && exists(Allocators(probe)) }

// Allocators gives the path of the library that is built with a probe, and tells it of allocations.
func Allocators(probe string) string {
	return filepath.Join(filepath.Dir(probe), strings.Replace(filepath.Base(probe), "probe", "allocators", 1))
}

// buildOnce lets one of many ranks compile while the others wait. Where locks do not work they all
// compile, which is only slower.
func buildOnce(path string, say func(string)) error {
	compiler, err := Compiler()
	if err != nil {
		return err
	}
	lock, err := os.OpenFile(filepath.Join(filepath.Dir(path), "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
	if isBuilt(path) {
		return nil
	}
	say("building the probe, which takes 10 to 20 seconds the first time")
	return compile(compiler, path)
}

func compile(compiler, path string) error {
	dir, err := os.MkdirTemp(filepath.Dir(path), "build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := WriteSources(dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	run := func(args ...string) error {
		command := exec.Command(compiler, slices.Concat(compileFlags, args)...)
		command.Dir = dir
		output, err := command.CombinedOutput()
		if err == nil {
			return nil
		}
		first, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
		return fmt.Errorf("%s cannot build the probe (%v: %s). It needs gcc or clang with the C library's headers",
			compiler, err, first)
	}
	// The generated wrappers take as long as all the rest.
	var rest []string
	link := slices.Concat(linkFlags, []string{"-o", "probe.so"})
	for _, entry := range entries {
		if stem, isSource := strings.CutSuffix(entry.Name(), ".c"); isSource && entry.Name() != allocatorsName {
			if link = append(link, stem+".o"); entry.Name() != wrappersName {
				rest = append(rest, entry.Name())
			}
		}
	}
	var halves errgroup.Group
	halves.Go(func() error { return run("-c", wrappersName) })
	halves.Go(func() error { return run(append(rest, "-c")...) })
	if err := halves.Wait(); err != nil {
		return err
	}
	if err := run(append(link, "-ldl", "-lpthread")...); err != nil {
		return err
	}
	// Builtins would turn our wrappers into calls of each other.
	if err := run("-fno-builtin", "-shared", "-Wl,-z,now", "-Wl,--version-script=preload.map", "-o", "allocators.so", allocatorsName, "-ldl"); err != nil {
		return err
	}
	return errors.Join(install(filepath.Join(dir, "allocators.so"), Allocators(path)), install(filepath.Join(dir, "probe.so"), path))
}

// install syncs first: half a library, left by a power cut, would crash every process that loads it.
func install(from, path string) error {
	built, err := os.Open(from)
	if err != nil {
		return err
	}
	defer built.Close()
	if err := built.Sync(); err != nil {
		return err
	}
	return os.Rename(built.Name(), path)
}
