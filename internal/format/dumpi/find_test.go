package dumpi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/format/dumpi"
	. "github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
)

func rename(pattern, old, new string) {
	for _, path := range must(filepath.Glob(pattern)) {
		check(os.Rename(path, strings.Replace(path, old, new, 1)))
	}
}

func rewrite(path string, change func(string) string) {
	check(os.WriteFile(path, []byte(change(string(must(os.ReadFile(path))))), 0o666))
}

func linkInto(folder string, targets ...string) {
	check(os.MkdirAll(folder, 0o777))
	for _, target := range targets {
		check(os.Symlink(must(filepath.Abs(target)), filepath.Join(folder, filepath.Base(target))))
	}
}

func TestAllWaysOfNamingGiveOneResult(t *testing.T) {
	want := succeed(t, "report", "testdata/p2p_coll", "--format", "json")
	editMeta := func(change func(string) string) func() { return func() { rewrite("run.meta", change) } }
	for name, c := range map[string]struct {
		change func()
		names  string
	}{
		"renamed":           {func() {}, ". ./ run.meta run-0000.bin run-0003.bin"},
		"in a parent":       {func() { check(os.MkdirAll("a/b", 0o777)); rename("run*", "run", "a/b/run") }, ". a a/b/ a/b/../b"},
		"Windows line ends": {editMeta(func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }), ". run.meta"},
		"a mark and no end": {func() {
			check(os.WriteFile("other.meta", []byte("\ufeffnumprocs = 4\nfileprefix=/scratch/old/run"), 0o666))
			check(os.Remove("run.meta"))
		}, ". other.meta"},
		"UTF-16":                          {editMeta(func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" }), ". run.meta"},
		"an empty .meta":                  {editMeta(func(string) string { return "" }), ". run.meta"},
		"renamed apart":                   {func() { rename("run.meta", "run", "other") }, ". other.meta run-0001.bin"},
		"another extension":               {func() { rename("run.meta", "meta", "meta.txt") }, ". run.meta.txt"},
		"a copy of .meta":                 {func() { check(os.Link("run.meta", "run copy.meta")) }, ". run.meta"},
		"no .meta":                        {func() { check(os.Remove("run.meta")) }, ". run-0002.bin"},
		"fewer digits":                    {func() { rename("*.bin", "-000", "-") }, ". run-2.bin"},
		"numbered plainly":                {func() { rename("*.bin", "run-000", "rank") }, ". run.meta rank0.bin rank3.bin"},
		"only numbers":                    {func() { rename("*.bin", "run-000", ""); check(os.Remove("run.meta")) }, ". 0.bin 3.bin"},
		"an underscore":                   {func() { rename("*.bin", "-", "_") }, ". run.meta run_0001.bin"},
		"one renamed":                     {func() { rename("*1.bin", "run", "slow") }, ". run.meta slow-0001.bin run-0000.bin"},
		"the first renamed, and no .meta": {func() { rename("*0.bin", "run-000", "first"); check(os.Remove("run.meta")) }, ". first0.bin run-0001.bin"},
		"each renamed": {func() {
			for rank, host := range []string{"d", "c", "b", "a"} {
				rename(fmt.Sprintf("*%d.bin", rank), "run", host)
			}
		}, ". run.meta a-0003.bin d-0000.bin"},
		"copies of single files": {func() {
			check(os.Link("run-0000.bin", "copy-0000.bin"))
			check(os.Link("run-0001.bin", "backup7.bin"))
			check(os.WriteFile("run2.bin", []byte("something else"), 0o666))
		}, ". run.meta"},
		"among other files": {func() {
			for _, name := range []string{"._run.meta", "._run-0000.bin", "firmware-0001.bin", "texture.meta"} {
				check(os.WriteFile(name, []byte("something else"), 0o666))
			}
			check(syscall.Mkfifo("pipe.meta", 0o666))
			check(syscall.Mkfifo("pipe-0000.bin", 0o666))
		}, ". run.meta"},
		"links": {func() {
			linkInto("meta", "run.meta")
			linkInto("rank", "run-0002.bin")
			linkInto("all", must(filepath.Glob("run*"))...)
			check(os.Symlink("run.meta", "latest"))
			check(os.Symlink("run-0001.bin", "latest.meta"))
			check(os.Symlink(".", "here"))
		}, ". meta meta/run.meta rank rank/run-0002.bin all latest latest.meta here/"},
		"links into a store": {func() {
			check(os.Mkdir(".store", 0o777))
			for i, name := range must(filepath.Glob("run*")) {
				check(os.Rename(name, fmt.Sprint(".store/", i)))
				check(os.Symlink(fmt.Sprint(".store/", i), name))
			}
		}, ". run.meta run-0001.bin"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(copied(t, "p2p_coll"))
			c.change()
			for path := range strings.FieldsSeq(c.names) {
				if got := succeed(t, "report", path, "--format", "json"); got != want {
					t.Errorf("%s gives another report", path)
				}
				if found := dumpi.Find(path); len(found) == 1 && !slices.Equal(dumpi.Find(found[0]), found) {
					t.Errorf("%s is %s, but that is %s", path, found, dumpi.Find(found[0]))
				}
			}
		})
	}
}

func TestAmbiguousFilesAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		change      func()
		path, cause string
	}{
		"two traces": {func() { must(Write(".", 1, Ring(6, true))) }, ".", "holds 2 runs"},
		"no ranks":   {func() { rename("*.bin", ".bin", ".bin.gz") }, ".", "such as run-0000.bin, are not beside it"},
		"another run's .meta": {func() {
			check(os.Remove("run.meta"))
			check(os.WriteFile("other.meta", Meta(4), 0o666))
		}, "other.meta", "are not beside it"},
		"no rank in the name":      {func() { rename("*1.bin", "run-0001", "mine") }, "mine.bin", "only its name could tell the rank"},
		"no rank in any name":      {func() { rename("*.bin", ".bin", "-old.bin") }, ".", "give them such names"},
		"two traces with no .meta": {func() { check(os.Remove("run.meta")); check(os.Remove(must(Write(".", 1, Ring(6, true))))) }, ".", "holds 2 runs"},
		"a rank twice":             {func() { check(os.Link("run-0001.bin", "run-1.bin")) }, ".", "are named as rank 1"},
		"a rank too many":          {func() { check(os.Link("run-0001.bin", "run-0004.bin")) }, ".", "says numprocs=4, but there is also"},
		"too many ranks":           {func() { check(os.WriteFile("run.meta", Meta(1<<40), 0o666)) }, ".", "which is the limit"},
		"all empty": {func() {
			for _, path := range must(filepath.Glob("*.bin")) {
				check(os.Truncate(path, 0))
			}
		}, ".", "run-0000.bin is empty"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(copied(t, "p2p_coll"))
			c.change()
			wantRefusal(t, c.path, c.cause)
		})
	}
}

func TestAWrongNameIsTheFirstWarning(t *testing.T) {
	for name, c := range map[string]struct {
		change  func()
		warning string
	}{
		"no number":      {func() { rename("*1.bin", "run-0001", "mine") }, "mine.bin is a rank's file, but its name does not fit"},
		"another ending": {func() { rename("*1.bin", ".bin", ".bin.bak") }, "If it is rank 1's, name it run-0001.bin"},
		"another number": {func() { rename("*1.bin", "run-0001", "try7") }, "try7.bin is a rank's file"},
		"swapped": {func() {
			rename("*1.bin", "0001", "0009")
			rename("*2.bin", "0002", "0001")
			rename("*9.bin", "0009", "0002")
		}, "run-0001.bin should be run-0002.bin"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(copied(t, "p2p_coll"))
			c.change()
			warnings := reportOf(t, ".").Warnings
			wantWarning(t, warnings[:min(len(warnings), 1)], c.warning)
		})
	}
}

func TestRanksThatCannotBeReadAreNamed(t *testing.T) {
	t.Chdir(copied(t, "fence_basic"))
	check(os.Truncate("run-0000.bin", 0))
	check(os.Remove("run-0002.bin"))
	check(os.Remove("run-0003.bin"))
	check(syscall.Mkfifo("run-0002.bin", 0o666))
	for range 2 {
		s := reportOf(t, ".")
		if !slices.Equal(s.Missing, []int{0, 2, 3}) || s.Complete || s.moved()["MPI_Put"] != [3]int64{15, 15 * 128} {
			t.Errorf("%+v", s)
		}
		wantWarning(t, s.Warnings, "run-0000.bin is empty")
		wantWarning(t, s.Warnings, "run-0002.bin is not a regular file; there is no file run-0003.bin")
		_ = os.Remove("run.meta") // MPI_Comm_size tells as much
	}
}

func TestInputIsNeverWritten(t *testing.T) {
	folder := copied(t, "p2p_coll")
	state := func() (lines []string) {
		for _, path := range append(must(filepath.Glob(folder+"/*")), folder) {
			info := must(os.Stat(path))
			lines = append(lines, fmt.Sprint(path, info.Size(), info.ModTime()))
			check(os.Chmod(path, 0o555))
		}
		return lines
	}
	before := state()
	defer os.Chmod(folder, 0o755)
	succeed(t, "report", folder, "--match")
	succeed(t, "dump", folder)
	if after := state(); !slices.Equal(before, after) {
		t.Errorf("%q became %q", before, after)
	}
}

func TestOverTenThousandRanksWithFewDescriptors(t *testing.T) {
	const ranks = 10_002
	path := written(t, ranks, func(w *Writer) {
		w.Call(CommSplit, World, 0, -w.Rank, Handle(4))
		own := ranks - 1 - w.Rank
		w.Call(Sendrecv, w.Rank, Byte, (own+1)%ranks, 0, ranks, Byte, (own+ranks-1)%ranks, 0, Handle(4), Ignored)
	})
	var limit syscall.Rlimit
	check(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	defer syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
	check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: min(1024, limit.Cur), Max: limit.Max}))
	dump := succeed(t, "dump", path)
	for _, want := range []string{"peer=9999 tag=0 bytes=10000\n", "peer=10001 tag=0 bytes=10001\n"} {
		if !strings.Contains(dump, want) || strings.Count(dump, " receive ") != ranks || strings.Contains(dump, "unsized") {
			t.Errorf("the dump lacks %q, or some receive", want)
		}
	}
}
