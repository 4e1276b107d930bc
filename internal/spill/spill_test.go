package spill

import (
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// randomRecords have rising first words, and others that change by any amount or not at all.
func randomRecords(random *rand.Rand, width, n int) (records [][]int64) {
	record := make([]int64, width)
	for range n {
		record[0] += random.Int64N(3)
		for i := 1; i < width; i++ {
			if random.IntN(3) > 0 {
				record[i] += int64(random.Uint64()) >> random.IntN(64)
			}
		}
		records = append(records, slices.Clone(record))
	}
	return records
}

func written(w *Writer, records [][]int64) Log {
	for some := range slices.Chunk(records, 1+len(records)%7) {
		w.Write(slices.Concat(some...))
	}
	return w.Finish()
}

func forwards(log Log) (words []int64) {
	for c := log.Cursor(); c.Next(); {
		words = append(words, c.Record...)
	}
	return words
}

func backwards(log Log) (words []int64) {
	for r, size := log.Rewinder(), 1; ; size++ {
		records := r.Take(size)
		if len(records) == 0 {
			return words
		}
		words = slices.Concat(records, words)
	}
}

func TestLogsReadBothWaysAndMerge(t *testing.T) {
	type merged struct {
		log    int
		record []int64
	}
	for seed := range uint64(120) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		width, memory := 1+int(seed)%24, []int64{0, 500, 1 << 30}[random.IntN(3)]
		store := NewStore(memory, dir, "testing")
		writer := NewWriter(store, width, random.IntN(600))
		var logs []Log
		var got, want []merged
		for i := range 1 + random.IntN(9) {
			records := randomRecords(random, width, random.IntN(3)*random.IntN(100))
			logs = append(logs, written(writer, records))
			for _, record := range records {
				want = append(want, merged{i, record})
			}
			if all := slices.Concat(records...); !slices.Equal(forwards(logs[i]), all) || !slices.Equal(backwards(logs[i]), all) {
				t.Fatalf("seed %d: log %d does not read as it was written", seed, i)
			}
		}
		slices.SortStableFunc(want, func(a, b merged) int { return cmp.Compare(a.record[0], b.record[0]) })
		for i, record := range Merge(logs) {
			got = append(got, merged{i, slices.Clone(record)})
		}
		if !slices.EqualFunc(got, want, func(a, b merged) bool { return a.log == b.log && slices.Equal(a.record, b.record) }) {
			t.Fatalf("seed %d: the merge differs from a stable sort", seed)
		}
		if spilled := store.Spilled() > 0; memory != 500 && spilled != (memory == 0 && len(want) > 0) || store.Failure() != nil {
			t.Errorf("seed %d: with %d bytes of memory, %d are in the file (%v)", seed, memory, store.Spilled(), store.Failure())
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("seed %d: the file has a name, and would outlive a kill: %v", seed, left)
		}
		store.Close()
	}
}

func TestTakingABlockFreesItsRoom(t *testing.T) {
	store := NewStore(10, t.TempDir(), "testing")
	defer store.Close()
	for range 3 {
		block := store.Put([]byte("ten bytes."))
		if got := store.Take(&block, new([]byte)); string(got) != "ten bytes." || store.Spilled() > 0 {
			t.Errorf("took %q, with %d bytes in the file", got, store.Spilled())
		}
	}
}

func TestAFolderThatCannotBeWritten(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "gone"))
	records := randomRecords(rand.New(rand.NewPCG(1, 0)), 4, 100)
	all := slices.Concat(records...)

	roomy := NewStore(1<<20, "", "testing")
	if log := written(NewWriter(roomy, 4, 64), records); !slices.Equal(forwards(log), all) || roomy.Failure() != nil {
		t.Errorf("what fits in memory needs the folder: %v", roomy.Failure())
	}

	tight := NewStore(200, "", "testing this much")
	defer tight.Close()
	log := written(NewWriter(tight, 4, 64), records)
	if err := tight.Interrupted(t.Context()); err == nil || !strings.Contains(err.Error(), "testing this much needs a temporary file (TMPDIR") ||
		!strings.Contains(err.Error(), "gone") {
		t.Errorf("the failure is %v", err)
	}
	if got := forwards(log); len(got) >= len(all) || !slices.Equal(got, all[:len(got)]) || len(backwards(log)) >= len(all) {
		t.Error("a failed log gives records that it cannot have")
	}
}
