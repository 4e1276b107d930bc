package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/status"
	"github.com/rankscope/rankscope/internal/trace"
)

// The JSON document of status, which docs/status.md describes. StatusJSON adds "positions".
type (
	statusJSON struct {
		Schema    int                `json:"schema"`
		Verdict   status.Verdict     `json:"verdict"`
		Summary   string             `json:"summary"`
		Ranks     int                `json:"ranks"`
		Cycle     []trace.Rank       `json:"cycle"`
		Cycles    [][]trace.Rank     `json:"cycles"`
		HeldUp    []trace.Rank       `json:"held_up"`
		Possible  []trace.Rank       `json:"possible_cycle"`
		DiedFirst *trace.Rank        `json:"died_first"`
		Basis     *status.Basis      `json:"died_first_basis"`
		StoppedBy *string            `json:"stopped_by"`
		ExitCode  *int               `json:"exit_code"`
		Signal    *string            `json:"signal"`
		Findings  []findings.Finding `json:"findings"`
		Warnings  []string           `json:"warnings"`
	}
	positionJSON struct {
		Rank  trace.Rank   `json:"rank"`
		State *trace.State `json:"state"`
		Host  *string      `json:"host"`
		placeJSON
		Threads []placeJSON `json:"threads"`
	}
	placeJSON struct {
		Thread *int `json:"thread"`
		callJSON
		Polling    bool           `json:"polling"`
		For        *time.Duration `json:"for_ns"`
		WaitingFor []trace.Rank   `json:"waiting_for"`
		Needs      *status.Needs  `json:"needs"`
		LastCall   *callJSON      `json:"last_call"`
	}
	callJSON struct {
		Call *string `json:"call"`
		frameJSON
		Callers []frameJSON `json:"callers"`
	}
)

// StatusJSON writes the whole status. Positions are written one by one, a line each, since together their lists may
// be as long as the square of the ranks.
func StatusJSON(w io.Writer, s *status.Status) error {
	d := statusJSON{Schema: 1, Verdict: s.Verdict, Summary: s.Headline, Ranks: s.Ranks,
		Cycle: neverNull(slices.Sorted(slices.Values(slices.Concat(s.Cycles...)))), Cycles: neverNull(s.Cycles),
		HeldUp: neverNull(s.HeldUp), Possible: neverNull(s.Possible), Findings: neverNull(s.Findings), Warnings: neverNull(s.Warnings)}
	if s.DiedFirst != nil {
		d.DiedFirst, d.Basis = &s.DiedFirst.Rank, &s.DiedFirst.Basis
	}
	if s.Stop != nil {
		d.StoppedBy = &s.Stop.Signal
	}
	if s.Ending != nil {
		d.ExitCode, d.Signal = &s.Ending.ExitCode, orNull(s.Ending.Signal)
	}
	out := bufio.NewWriter(w)
	var piece bytes.Buffer
	encoder := json.NewEncoder(printableJSON{&piece})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(d); err != nil {
		return err
	}
	out.Write(bytes.TrimSuffix(piece.Bytes(), []byte("\n}\n")))
	out.WriteString(",\n  \"positions\": [")
	encoder.SetIndent("", "")
	separator := "\n    "
	for _, p := range s.Positions {
		piece.Reset()
		place := func(p status.Place) placeJSON { return placeToJSON(s.Definitions, p) }
		if err := encoder.Encode(positionJSON{p.Rank, orNull(p.State), orNull(p.Host), place(p.Place), each(p.Threads, place)}); err != nil {
			return err
		}
		out.WriteString(separator)
		if _, err := out.Write(bytes.TrimSpace(piece.Bytes())); err != nil {
			return err
		}
		separator = ",\n    "
	}
	out.WriteString("\n  ]\n}\n")
	return out.Flush()
}

func placeToJSON(d *trace.Definitions, p status.Place) placeJSON {
	j := placeJSON{callJSON: callJSON{Callers: []frameJSON{}}, Polling: p.Polling, For: orNull(p.For),
		WaitingFor: p.Waiting.Ranks(), Needs: orNull(p.Needs)}
	if p.Region == trace.NoRegion {
		return j
	}
	frames := each(d.Frames(p.Site), frameToJSON)
	call := callJSON{&d.Regions[p.Region].Name, frames[0], frames[1:]}
	if j.Thread = &p.Thread; p.InMPI {
		j.callJSON = call
	} else {
		j.LastCall = &call
	}
	return j
}

// StatusCSV writes a row for each rank.
func StatusCSV(w io.Writer, s *status.Status) error {
	field := func(key string, value func(status.Position) cell) column[status.Position] {
		return column[status.Position]{key: key, value: value}
	}
	callColumns := func(prefix string, inMPI bool) []column[status.Position] {
		part := func(key string, value func(string, trace.Frame) cell) column[status.Position] {
			return field(prefix+key, func(p status.Position) cell {
				if p.Region == trace.NoRegion || p.InMPI != inMPI {
					return unknown
				}
				return value(s.Regions[p.Region].Name, s.Frames(p.Site)[0])
			})
		}
		return []column[status.Position]{
			part("call", func(name string, _ trace.Frame) cell { return words(name) }),
			part("file", func(_ string, f trace.Frame) cell { return words(f.File) }),
			part("line", func(_ string, f trace.Frame) cell { return orUnknown(f.Line) }),
		}
	}
	roles := map[status.Role]string{status.OnCycle: "cycle", status.OnPossibleCycle: "possible_cycle", status.HeldUp: "held_up"}
	return tableOf[status.Position]{rows: s.Positions, columns: slices.Concat([]column[status.Position]{
		field("rank", func(p status.Position) cell { return number(p.Rank) }),
		field("state", func(p status.Position) cell { return words(string(p.State)) }),
		field("host", func(p status.Position) cell { return words(p.Host) }),
		field("role", func(p status.Position) cell { return words(roles[p.Role]) }),
	}, callColumns("", true), []column[status.Position]{
		field("polling", func(p status.Position) cell { return truth(p.Polling) }),
		field("for_ns", func(p status.Position) cell { return orUnknown(int(p.For)) }),
		field("waiting_for", func(p status.Position) cell { return words(allRanges(p.Waiting.Ranks())) }),
		field("needs", func(p status.Position) cell { return words(string(p.Needs)) }),
	}, callColumns("last_", false))}.writeCSV(w)
}
