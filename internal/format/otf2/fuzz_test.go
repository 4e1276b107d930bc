package otf2_test

import (
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/rma"
	"github.com/rankscope/rankscope/internal/analysis/timeline"
	"github.com/rankscope/rankscope/internal/analysis/waits"
	"github.com/rankscope/rankscope/internal/format/otf2"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
)

// showAll takes an archive through to the report, rma, waits and the dump. A refusal is fine; a panic or a broken promise is not.
func showAll(t testing.TB, anchor string) {
	run, err := otf2.Open(anchor)
	if err != nil {
		return
	}
	for _, rank := range run.Definitions().Recorded {
		readAll(t, run, rank)
	}
	if p, err := (profile.Choice{}).Compute(run); err == nil {
		small := match.Options{Memory: 1 << 18, Workers: 1}
		if summary, err := match.Join(t.Context(), run, small, func() match.Visitor { return match.Visitor{} }); err == nil {
			p.AddMatching(summary)
		}
		found := findings.Find(p)
		must(t, report.JSON(io.Discard, p, found))
		must(t, report.Text(io.Discard, p, found, report.Options{Top: 5}))
	}
	showOneSided(t, run)
	showWaits(t, run)
	if events, err := timeline.Open(run, nil, trace.Whole); err == nil {
		must(t, report.Dump(io.Discard, run.Definitions(), events.Events()))
		events.Close()
	}
}

func showWaits(t testing.TB, run trace.Run) {
	r, err := waits.Choice{}.Compute(t.Context(), run)
	if err != nil {
		return
	}
	for _, by := range append([]string{""}, report.WaitsViews...) {
		must(t, report.WaitsText(io.Discard, r, report.Options{By: by, Top: 5}))
	}
	must(t, report.WaitsJSON(io.Discard, r))
	must(t, report.WaitsCSV(io.Discard, r, report.Options{By: "cause"}))
}

func showOneSided(t testing.TB, run trace.Run) {
	r, err := rma.Choice{Epochs: true}.Compute(t.Context(), run)
	if err != nil {
		return
	}
	found := findings.OneSided(r)
	for _, by := range append([]string{""}, report.RMAViews...) {
		must(t, report.RMAText(io.Discard, r, found, report.Options{By: by, Top: 5}))
	}
	must(t, report.RMAJSON(io.Discard, r, found, report.Options{By: "epoch"}))
	must(t, report.RMACSV(io.Discard, r, report.Options{By: "fence"}))
}

// FuzzOTF2 has two event files, one for locations 0 and 6 and one for 1 and 3. All have the same local definitions.
func FuzzOTF2(f *testing.F) {
	const noRecords = "\x03\x42\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x01"
	var seeds []string
	for _, script := range []string{ring, communicators, nonblockingCollectives, sharingThreads, oneSided, flushes, files, callingContexts, metrics} {
		seeds = append(seeds, written(f, script))
	}
	exported := filepath.Join(f.TempDir(), "exported")
	succeed(f, "export", seeds[0], "--to", "otf2", "-o", exported)
	for _, folder := range append(seeds, exported) {
		first := func(names ...string) []byte {
			for _, name := range names {
				if data, err := os.ReadFile(filepath.Join(folder, name)); err == nil {
					return data
				}
			}
			return []byte(noRecords)
		}
		anchor, definitions, locals := first("traces.otf2"), first("traces.def"), first("traces/0.def", "traces/6.def")
		one, two := first("traces/6.evt", "traces/0.evt"), first("traces/3.evt", "traces/1.evt")
		f.Add(anchor, definitions, locals, one, two)

		// With no count in the header, records can be added and removed. The second chunk has one Enter.
		anchor, one = slices.Clone(anchor), slices.Concat([]byte(noRecords[:18]), one[18:len(one)-2], make([]byte, 64))
		binary.LittleEndian.PutUint64(anchor[12:], uint64(len(one)))
		one = append(binary.LittleEndian.AppendUint64(append(one, noRecords[:18]+"\x05"...), 2e12), "\x0c\x00\x02\x01"...)
		f.Add(anchor, definitions, locals, one, slices.Concat([]byte(noRecords[:18]), two[18:]))
	}

	folder := f.TempDir()
	must(f, os.Mkdir(filepath.Join(folder, "traces"), 0o777))
	var inputs []*os.File
	for _, names := range [][]string{
		{"traces.otf2"}, {"traces.def"}, {"traces/0.def", "traces/1.def", "traces/3.def", "traces/6.def"},
		{"traces/0.evt", "traces/6.evt"}, {"traces/1.evt", "traces/3.evt"},
	} {
		file, err := os.Create(filepath.Join(folder, names[0]))
		must(f, err)
		defer file.Close()
		for _, name := range names[1:] {
			must(f, os.Link(file.Name(), filepath.Join(folder, name)))
		}
		inputs = append(inputs, file)
	}
	f.Fuzz(func(t *testing.T, anchor, definitions, locals, one, two []byte) {
		for i, data := range [][]byte{anchor, definitions, locals, one, two} {
			_, err := inputs[i].WriteAt(data, 0)
			must(t, err)
			must(t, inputs[i].Truncate(int64(len(data))))
		}
		showAll(t, inputs[0].Name())
	})
}
