package probe

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/portable"
)

func TestConstantsAgreeWithEachHeader(t *testing.T) {
	families := map[mpitest.Family]string{mpitest.OpenMPI: "OPEN_MPI", mpitest.MPICH: "MPICH", mpitest.StandardABI: "STANDARD"}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		program := m.Compile(t, "testdata/constants.c", "-DFAMILY=FAMILY_"+families[m.Family], "-ldl")
		if result := (mpitest.Command{Args: []string{program}}).Run(t).MustSucceed(t); !strings.HasPrefix(result.Stdout, "checked ") {
			t.Error(result.Stdout)
		}
	})
}

func TestBuiltProbeIsAGoodGuest(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	builds := 0
	var path string
	for range 2 {
		var err error
		if path, err = Library(func(string) { builds++ }); err != nil {
			t.Fatal(err)
		}
	}
	if builds != 1 {
		t.Errorf("the probe was built %d times", builds)
	}
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()

	libraries, _ := file.ImportedLibraries()
	for _, library := range libraries {
		if name, _, _ := strings.Cut(library, "."); !slices.Contains([]string{"libc", "libdl", "libpthread"}, name) && !strings.HasPrefix(name, "ld-") {
			t.Errorf("the probe brings %s into the job", library)
		}
	}
	entries, err := os.ReadFile("c/entry.h")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"__asan_default_options", "rankscope_probe_allocated", "rankscope_probe_releasing"}
	for _, entry := range regexp.MustCompile(`(rankscope_probe_\w+)\(`).FindAllSubmatch(entries, -1) {
		want = append(want, string(entry[1]))
	}
	for _, f := range mpi.Functions() {
		if !f.Since4 {
			want = append(want, f.Name, "P"+f.Name)
		}
	}
	var exported []string
	symbols, _ := file.DynamicSymbols()
	for _, symbol := range symbols {
		if symbol.Section != elf.SHN_UNDEF {
			exported = append(exported, symbol.Name)
		} else if slices.Contains([]string{"signal", "exit", "_exit", "pthread_create"}, symbol.Name) {
			t.Errorf("the probe uses %s", symbol.Name)
		}
	}
	files, _ := sources()
	for name, text := range files {
		for _, call := range regexp.MustCompile(`\bsigaction\([^,]*, (\w*)`).FindAllSubmatch(text, -1) {
			if string(call[1]) != "NULL" {
				t.Errorf("%s installs a signal handler", name)
			}
		}
	}
	slices.Sort(want)
	if slices.Sort(exported); !slices.Equal(exported, want) {
		t.Errorf("the probe exports %q, want %q", exported, want)
	}
}

func TestCacheThatOthersCanWriteToIsNotUsed(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	if err := portable.MakePrivate(dir); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	if portable.MakePrivate(dir) == nil {
		t.Error("a folder that all can write to passed as private")
	}
}
