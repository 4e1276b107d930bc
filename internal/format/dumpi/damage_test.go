package dumpi_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/format/dumpi"
	. "github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
	"github.com/rankscope/rankscope/internal/trace"
)

// The sizes of the parts of a file of MPI_Init with no arguments and barriers.
const (
	beforeRecords = 16
	initSize      = 29 + 4
	barrierSize   = 29 + 2
)

func barriers(w *Writer) {
	w.Call(Init, []string{})
	for range 3 {
		w.Call(Barrier, World)
	}
	w.Call(Finalize)
}

func fileOf(rank, ranks int, program func(*Writer)) []byte {
	var file bytes.Buffer
	w := NewWriter(&file, rank, ranks)
	program(w)
	check(w.Close())
	return file.Bytes()
}

// isAlike compares events of traces whose regions are numbered differently.
func isAlike(a, b trace.Event) bool {
	a.Region = b.Region
	return a == b
}

func TestAFileCutAtEveryByte(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "dumpi-0000.bin")
	meta := must(Write(folder, 1, Ring(12, true)))
	all, size := eventsOf(opened(meta), 0), must(os.Stat(path)).Size()
	// A record of the ring has 29 bytes and its arguments.
	ends := []int64{beforeRecords}
	for _, arguments := range slices.Concat([]int64{14}, slices.Repeat([]int64{20, 20, 20, 20, 84, 9}, 2), []int64{0}) {
		ends = append(ends, ends[len(ends)-1]+29+arguments)
	}
	for cut := size - 1; cut >= 0; cut-- {
		check(os.Truncate(path, cut))
		run, err := dumpi.Open(meta)
		records, _ := slices.BinarySearch(ends[1:], cut+1)
		if err != nil {
			if records > 0 || !strings.Contains(err.Error(), path) {
				t.Fatalf("cut at %d: %v", cut, err)
			}
			continue
		}
		p, events := must(run.Process(0)), eventsOf(run, 0)
		isCut, offset := cut < ends[len(ends)-1]+2, cut // up to the end marker
		if isCut {
			lost := events[len(events)-1]
			if events, offset = events[:len(events)-1], ends[records]; lost.Kind != trace.Lost || lost.Until() != trace.EndOfTime {
				t.Fatalf("cut at %d: it ends with %+v", cut, lost)
			}
		}
		if !slices.EqualFunc(events, all[:len(events)], isAlike) || len(eventsOf(run, 0, trace.Leave)) != records || p.Trace.Cut != isCut ||
			p.End != events[len(events)-1].Time || p.State == trace.Finished != (records == len(ends)-1) ||
			len(p.Damage) != 1 || !strings.Contains(p.Damage[0], path) || !strings.Contains(p.Damage[0], fmt.Sprintf("byte %d,", offset)) {
			t.Fatalf("cut at %d, after %d records: %d events, %+v", cut, records, len(events), p)
		}
	}
}

func TestAKilledRunIsReportedAsFarAsItGoes(t *testing.T) {
	folder := copied(t, "lammps")
	for rank := range int64(4) {
		check(os.Truncate(fmt.Sprintf("%s/run-%04d.bin", folder, rank), 40_000+1000*rank))
	}
	run, whole := opened(folder), opened("testdata/lammps")
	for rank := range trace.Rank(4) {
		got, want := eventsOf(run, rank, trace.Send), eventsOf(whole, rank, trace.Send)
		if len(got) < 150 || must(run.Process(rank)).State != trace.Died || !slices.EqualFunc(got, want[:len(got)], isAlike) {
			t.Errorf("rank %d has %d sends, and they or its state are wrong", rank, len(got))
		}
	}
	s := reportOf(t, folder)
	if wantWarning(t, s.Warnings, "run-0003.bin: it breaks off"); s.Complete || s.Matched < 600 || s.Backward+s.Mismatched != 0 {
		t.Errorf("%+v", s)
	}
}

func TestAHalfCopiedFileIsNoDeath(t *testing.T) {
	for name, c := range map[string]struct {
		finalises bool
		cut       int // so many ranks of three
		want      trace.State
	}{
		"one file":           {true, 1, trace.Unfinished},
		"most files":         {true, 2, trace.Unfinished},
		"all others exited":  {false, 1, trace.Unfinished},
		"one exit ended all": {false, 2, trace.Died},
		"all were killed":    {true, 3, trace.Died},
	} {
		folder := t.TempDir()
		meta := must(Write(folder, 3, func(w *Writer) {
			w.Call(Init, []string{})
			if w.Call(Barrier, World); c.finalises {
				w.Call(Finalize)
			}
		}))
		for rank := range c.cut {
			check(os.Truncate(fmt.Sprintf("%s/dumpi-%04d.bin", folder, rank), beforeRecords+initSize+5))
		}
		if got := must(opened(meta).Process(0)).State; got != c.want {
			t.Errorf("%s: the state is %s, want %s", name, got, c.want)
		}
	}
}

func TestAKilledRunOfAnOldVersion(t *testing.T) {
	folder := copied(t, "synthetic_v0_6_1")
	want := len(eventsOf(opened(folder), 0, trace.Enter))
	for _, path := range must(filepath.Glob(folder + "/*.bin")) {
		check(os.Truncate(path, must(os.Stat(path)).Size()-100))
	}
	if got := len(eventsOf(opened(folder), 0, trace.Enter)); got != want {
		t.Errorf("%d calls, want %d", got, want)
	}
}

func TestCorruptFiles(t *testing.T) {
	const second = beforeRecords + initSize + barrierSize // the second barrier
	long := func(n int64) string { return string(binary.BigEndian.AppendUint64(nil, uint64(n))) }
	for name, c := range map[string]struct {
		at      int // from the end if negative
		bytes   string
		calls   int
		warning string
	}{
		"no such kind":     {second, "\x7f\x00", 2, fmt.Sprintf("at byte %d there is no kind of record numbered 32512", second)},
		"an unused kind":   {second, "\x00\x80", 2, "no record begins with the bytes 00 80 4f"},
		"a bad mask":       {second + 2, "\x7f", 2, "no record begins with"},
		"zeros":            {second, strings.Repeat("\x00", 40), 2, "zeros in place of a record"},
		"a bad time":       {second + 19, "\xff", 2, "impossible time"},
		"an early end":     {second, "\x01\x25", 2, fmt.Sprintf("its records end early, at byte %d", second)},
		"another kind":     {second, "\x00\x57", 5, "has 2 records of MPI_Barrier, but its footer counts 3"},
		"a huge list":      {beforeRecords + 29, "\x7f\xff\xff\xff", 0, "the record at byte 16 reaches past the end"},
		"a negative list":  {beforeRecords + 29, "\xff\xff\xff\x00", 0, "negative length"},
		"another format":   {0, "\x7fELF", 0, "is not a DUMPI file"},
		"a lost header":    {-32, long(-5), 5, "its header, at byte 18446744073709551611, is left out"},
		"a misplaced list": {-48, long(1), 5, "its list of function labels, at byte 1, is left out"},
		"a wrong footer":   {-16, long(20), 5, "its footer, at byte 20, is left out"},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			meta, file := must(Write(folder, 2, barriers)), fileOf(1, 2, barriers)
			copy(file[(c.at+len(file))%len(file):], c.bytes)
			check(os.WriteFile(folder+"/dumpi-0001.bin", file, 0o666))
			s, calls := reportOf(t, meta), -5
			for _, f := range s.Functions {
				calls += int(f.Calls)
			}
			wantWarning(t, s.Warnings, "dumpi-0001.bin")
			if wantWarning(t, s.Warnings, c.warning); calls != c.calls {
				t.Errorf("%d calls were read, want %d", calls, c.calls)
			}
		})
	}
}

func TestAFileThatChangesAfterOpening(t *testing.T) {
	folder := t.TempDir()
	run := opened(must(Write(folder, 1, barriers)))
	check(os.Truncate(folder+"/dumpi-0000.bin", 40))
	streams := must(run.Streams(0))
	defer streams.Close()
	var last trace.Kind
	for batch := range streams.Events(0, 0) {
		last = batch[len(batch)-1].Kind
	}
	if wantWarning(t, streams.Damage(), "has changed since it was opened"); last != trace.Lost {
		t.Errorf("the last event is of kind %d", last)
	}
}

func TestARecordLargerThanTheBuffer(t *testing.T) {
	const requests = 50_000
	run := opened(written(t, 1, func(w *Writer) {
		numbers := make([]int, requests)
		for i := range numbers {
			numbers[i] = 2 + i
			w.Call(Isend, 1, Int, 0, 0, World, numbers[i])
		}
		w.Thread = 1
		w.Call(Waitall, requests, numbers, make([]Status, requests))
		w.Thread = 0
	}))
	if n, p := len(eventsOf(run, 0, trace.Send, trace.Complete)), must(run.Process(0)); n != 2*requests || p.State != trace.Finished || p.Damage != nil {
		t.Errorf("%d sends and ends: %+v", n, p)
	}
}

func TestNamesStayText(t *testing.T) {
	const hostile = "=cmd|\x1b[2J\n\xff"
	path := must(Write(t.TempDir(), 1, func(w *Writer) {
		w.Host, w.Labels = hostile, map[int64]string{1: hostile}
		w.Call(Init, []string{hostile})
		w.Call(FunctionEnter, int64(1))
		w.Call(FileOpen, World, hostile, byte(1), NoInfo, Handle(1))
		w.Call(CommDup, World, Handle(4))
		w.Call(CommSetName, Handle(4), hostile)
		w.Call(FunctionExit, int64(1))
		w.Call(Finalize)
	}))
	for _, args := range []string{"report", "report --by rank", "report --by site", "report --by tree", "dump",
		"report --format csv", "report --format csv --by rank", "report --format csv --by site", "report --format csv --by tree"} {
		out := succeed(t, append(strings.Fields(args), path)...)
		isCSV := strings.Contains(args, "csv")
		if !strings.Contains(out, "cmd|") || strings.ContainsAny(out, "\x1b") ||
			isCSV && slices.ContainsFunc([]string{"\n=", ",=", `"=`}, func(s string) bool { return strings.Contains(out, s) }) {
			t.Errorf("%s prints %q", args, out)
		}
	}
}
