package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/status"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

// receivers diagnoses a stopped job whose ranks each receive from a peer, or with NoRank are outside MPI.
func receivers(t *testing.T, size int, file string, peer func(trace.Rank) trace.Rank) *status.Status {
	origin := time.Unix(1e9, 0)
	var processes []*trace.Process
	for r := range trace.Rank(size) {
		last := &trace.Position{Region: tracetest.Recv, Inside: peer(r) != trace.NoRank,
			Awaits: []trace.Operation{{Kind: trace.Receiving, Object: trace.World, Peer: peer(r)}}}
		processes = append(processes, &trace.Process{State: trace.Died, Origin: origin, Threads: []trace.Thread{{Last: last}}, Pending: &trace.Pending{}})
	}
	run := tracetest.New(processes...)
	run.Sites[0].Frames[0].File, run.Stop = file, &trace.Stop{At: origin.Add(time.Minute), Signal: "SIGTERM"}
	s, err := status.Diagnose(func() (trace.Run, error) { return run.Open(), nil }, nil, status.Clock{Now: time.Now})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestStatusInEachFormat(t *testing.T) {
	s := receivers(t, 4, "/src/app.c", func(r trace.Rank) trace.Rank { return []trace.Rank{1, 3, trace.NoRank, 1}[r] })
	var text, csv, document bytes.Buffer
	if StatusText(&text, s, false) != nil || StatusCSV(&csv, s) != nil || StatusJSON(&document, s) != nil {
		t.Fatal("writing failed")
	}
	if want := `Deadlock: ranks 1,3 were waiting for each other, and rank 0 was held up.

Ranks  State       Where                                      For  Waiting for
1      deadlocked  MPI_Recv at app.c:7                     60.0 s  3
3      deadlocked  MPI_Recv at app.c:7                     60.0 s  1
2      died        outside MPI, after MPI_Recv at app.c:7  60.0 s
0      held up     MPI_Recv at app.c:7                     60.0 s  1
`; !strings.HasPrefix(text.String(), want) {
		t.Errorf("the text is\n%s", &text)
	}
	if want := "1,died,,cycle,MPI_Recv,/src/app.c,7,false,60000000000,3,all,,,\n2,died,,,,,,false,60000000000,,,MPI_Recv,/src/app.c,7\n"; !strings.Contains(csv.String(), want) {
		t.Errorf("the CSV is\n%s", &csv)
	}
	var d map[string]any
	if err := json.Unmarshal(document.Bytes(), &d); err != nil {
		t.Fatal(err)
	}
	have := fmt.Sprintln(d["schema"], d["cycle"], d["held_up"], d["died_first"], d["stopped_by"])
	for _, p := range d["positions"].([]any)[1:3] {
		p := p.(map[string]any)
		have += fmt.Sprintln(p["rank"], p["call"], p["file"], p["line"], p["waiting_for"])
	}
	if have != "1 [1 3] [0] <nil> SIGTERM\n1 MPI_Recv /src/app.c 7 [3]\n2 <nil> <nil> <nil> []\n" {
		t.Errorf("the JSON has\n%s", have)
	}
}

func TestStatusOfALargeJobFitsTheScreen(t *testing.T) {
	s := receivers(t, 40_000, "/src/"+strings.Repeat("long", 40)+"\x1b[2J.c", func(r trace.Rank) trace.Rank {
		return []trace.Rank{r + 2, r - 1, r - 2, trace.NoRank}[r%4]
	})
	var text bytes.Buffer
	if err := StatusText(&text, s, false); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(text.String(), "\n")
	for _, line := range lines {
		if width(line) > screenWidth || strings.Contains(line, "\x1b") {
			t.Errorf("this does not fit: %q", line)
		}
	}
	if len(lines) > 40 || !strings.Contains(text.String(), "each other in 10,000") || !strings.Contains(text.String(), "0,2,4,6,… (20000)") {
		t.Errorf("the text is\n%s", &text)
	}
}

func TestStatusMarksAGuessedFirstDeath(t *testing.T) {
	s := receivers(t, 2, "/src/app.c", func(trace.Rank) trace.Rank { return trace.NoRank })
	for basis, want := range map[status.Basis]string{status.ByWatching: "died first ", status.ByCloseCall: "died first?", status.ByInference: "died first?"} {
		s.DiedFirst = &status.Death{Rank: 1, Basis: basis}
		var text bytes.Buffer
		if err := StatusText(&text, s, false); err != nil || !strings.Contains(text.String(), want) {
			t.Errorf("%s: %v\n%s", basis, err, &text)
		}
	}
}

func TestStatusNumbersFindingsPastNine(t *testing.T) {
	s := receivers(t, 2, "/src/app.c", func(r trace.Rank) trace.Rank { return 1 - r })
	s.Findings = slices.Repeat([]findings.Finding{{Text: "A finding."}}, 10)
	var text bytes.Buffer
	if err := StatusText(&text, s, false); err != nil || !strings.HasSuffix(text.String(), "\n9. A finding.\n10. A finding.\n") {
		t.Errorf("%v\n%s", err, &text)
	}
}
