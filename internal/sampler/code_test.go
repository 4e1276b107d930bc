package sampler

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rankscope/rankscope/internal/perf"
)

// codeUnderName gives the mapping of this test's own code, as if it came from a file of another name.
func codeUnderName(t *testing.T, name string) perf.Mapping {
	t.Helper()
	space, err := perf.ReadSpace(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	for own := range space.All {
		if own.Executable {
			mapping := *own
			mapping.Path = filepath.Join(t.TempDir(), name)
			if err := os.Symlink(own.Path, mapping.Path); err != nil {
				t.Fatal(err)
			}
			return mapping
		}
	}
	t.Fatal("no code is mapped")
	return perf.Mapping{}
}

func TestASiteBelongsToTheLibraryThatIsLoadedNow(t *testing.T) {
	r := quietRank(sharedChannel(t))
	r.files = elfFiles{}
	for _, name := range []string{"first.so", "second.so"} {
		mapping := codeUnderName(t, name)
		r.take(&perf.Record{Kind: perf.Mmap, Mapping: mapping}, 0)
		s := r.siteOf(note{noteAllocated, []uint64{0x1000, 8, 0, mapping.Start + 0x2000}})
		if got := filepath.Base(s.frames[0].module.path); got != name {
			t.Errorf("a block of %s is taken to be from %s", name, got)
		}
	}
}
