package native

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/status"
	"github.com/rankscope/rankscope/internal/analysis/timeline"
	"github.com/rankscope/rankscope/internal/analysis/waits"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
)

// showAll takes a folder through to the output of every command. Errors are fine; a panic or a hang is not.
func showAll(dir string) {
	run, err := Open(dir)
	if err != nil {
		return
	}
	if p, err := (profile.Choice{}).Compute(run); err == nil {
		if summary, err := match.Count(context.Background(), run); err == nil {
			p.AddMatching(summary)
		}
		showProfile(p)
	}
	if p, err := (profile.Choice{Range: &trace.Range{From: 30, Until: 1e9}}).Compute(run); err == nil {
		showProfile(p)
	}
	if events, err := timeline.Open(run, nil, trace.Whole); err == nil {
		_ = report.Dump(io.Discard, run.Definitions(), events.Events())
		events.Close()
	}
	showWaits(run)
	clock := status.Clock{Now: time.Now, Sleep: func(time.Duration) {}}
	if s, err := status.Diagnose(func() (trace.Run, error) { return run, nil }, nil, clock); err == nil {
		_ = report.StatusText(io.Discard, s, false)
		_ = report.StatusJSON(io.Discard, s)
		_ = report.StatusCSV(io.Discard, s)
	}
}

func showWaits(run trace.Run) {
	r, err := waits.Choice{}.Compute(context.Background(), run)
	if err != nil {
		return
	}
	for _, by := range append([]string{""}, report.WaitsViews...) {
		_ = report.WaitsText(io.Discard, r, report.Options{By: by, Top: 5})
	}
	_ = report.WaitsJSON(io.Discard, r)
	_ = report.WaitsCSV(io.Discard, r, report.Options{By: "cause"})
}

func showProfile(p *profile.Profile) {
	found := findings.Find(p)
	_ = report.JSON(io.Discard, p, found)
	for _, by := range append([]string{""}, report.Views...) {
		_ = report.Text(io.Discard, p, found, report.Options{By: by, Top: 5})
		_ = report.CSV(io.Discard, p, report.Options{By: by})
	}
}

// FuzzRankFile changes the parts that no checksum guards, and the framing of the rest.
func FuzzRankFile(f *testing.F) {
	live := typicalFile(0).live()
	f.Add(live[:headerSize], live[recordsStart:])
	f.Add(sealedForm(typicalFile(0).live()), []byte{})
	live, _ = tracedFile(0)
	f.Add(live[:headerSize], live[recordsStart:])
	f.Add(sealedForm(live), []byte{})
	live = waitingFile(0).live()
	f.Add(live[:headerSize], live[recordsStart:])
	f.Fuzz(func(t *testing.T, start, rest []byte) {
		padding := make([]byte, max(0, recordsStart-len(start)))
		showAll(builtRun(t, slices.Concat(start, padding, rest), sealedForm(typicalFile(1).live())))
	})
}

// waitingFile is a rank inside a call, with a need of each kind.
func waitingFile(rank int32) *rankFile {
	f := typicalFile(rank)
	f.Flags |= flagTraced
	world := func(kind, item uint32, detail uint16, count, amount int64) {
		f.records = append(f.records, record{Site: 1, Tag: kind<<kindShift | item, Detail: detail, Count: count, Amount: amount})
	}
	world(kindContext, uint32(rank), uint16(trace.NewComm)<<contextOpShift, 3, 2)
	world(kindLock, 0, 0, 1, 0)
	for need := trace.Sending; need <= trace.Opaque; need++ {
		world(kindNeed, uint32(1-rank), uint16(need), 2, 4000)
	}
	return f
}

// FuzzEvents gets past the checksums. Both ranks have the events, so that there is something to match.
func FuzzEvents(f *testing.F) {
	for code := byte(codeSend); code <= codeIO; code++ {
		f.Add([]byte{codeCall, 2, code | codeChanged, 0xff, 6, 4, 2, 2, 8, 16, 2, 2, codeCall, 9, code, codePolls, 5, 3, codeMoment, code},
			[]byte{1, 2, 3, 4, 5, 6, 7, 8}, uint64(1000), uint64(0))
	}
	f.Fuzz(func(t *testing.T, codes, times []byte, first, sequence uint64) {
		blocks := [][]byte{eventsBlock(stretchHead{First: 1000, Last: first}, codes, times),
			eventsBlock(stretchHead{Sequence: sequence, First: first, Last: 2 * first}, codes, times)}
		showAll(builtRun(t, withBlocks(waitingFile(0).live(), blocks...), withBlocks(waitingFile(1).live(), blocks...)))
	})
}

// FuzzTail changes the part of a live file that holds a thread's latest events.
func FuzzTail(f *testing.F) {
	f.Add(encode(stretchHead{First: 1000, Fill: 2 | 2<<24 | 1<<48}), encode(fold{5, 2000, 3, 100}), []byte{codeCall, 2}, []byte{5, 5})
	f.Fuzz(func(t *testing.T, head, folds, codes, times []byte) {
		dir := builtRun(t, withBlocks(waitingFile(0).live(), tailBlock(head, folds, codes, times)))
		showAll(dir)
		_, _ = sealFile(rankPath(dir, 0))
		showAll(dir)
	})
}

func FuzzJSONFiles(f *testing.F) {
	f.Add(`{"format":1,"command":["a"],"started":"2026-01-01T00:00:00Z","ended":"2026-01-01T00:01:00Z","signal":"SIGTERM"}`,
		`{"format":1,"final":true,"ranks":2,"traced":true,"objects":{"5":"a"},`+
			`"clocks":[{"id":"elsewhere","rank":1,"from":{"tick":1,"monotonic_ns":1},"to":{"tick":9,"monotonic_ns":5},`+
			`"offsets":[{"at_ns":1,"ahead_ns":5,"error_ns":1},{"at_ns":9000,"ahead_ns":6}]}],"functions":["MPI_Send","MPI_Recv"],"sites":[{"function":"MPI_Send","depth":1,`+
			`"stack":[{"offset":4096}],"frames":[{"function":"f","file":"a.c","line":3},{"module":"m"}]}]}`)
	f.Fuzz(func(t *testing.T, manifest, names string) {
		dir := builtRun(t, sealedForm(typicalFile(0).live()))
		for name, text := range map[string]string{manifestName: manifest, namesName: names} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		showAll(dir)
	})
}
