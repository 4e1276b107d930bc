package findings

// This file finds what makes runs less comparable than they look.

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/diff"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// someOf joins the first few of a list.
func someOf(items []string, separator string) string {
	const most = 3
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("%d more", len(items)-most))
	}
	return strings.Join(items, separator)
}

func flawedRuns(r *diff.Result) []Finding {
	var flaws []string
	for _, run := range r.Runs() {
		if flaw := run.Flaw(); flaw != "" {
			flaws = append(flaws, run.Name+" "+flaw)
		}
	}
	if flaws == nil {
		return nil
	}
	consequence := "The figures are those of the repeats that are whole."
	if slices.ContainsFunc(r.Sides, func(s diff.Side) bool { return s.Flaw() != "" }) {
		consequence = "Less time or fewer calls there need be no gain."
	}
	return ofRuns("incomplete_run", "Not all is there: "+someOf(flaws, "; ")+".", consequence)
}

// A setting is something that changes a run's time without any change to its code. Its value is "" if unknown.
var settings = []struct {
	name      string
	mayFollow bool // the number of ranks
	value     func(diff.Run) string
}{
	{"the program", false, func(r diff.Run) string {
		if command := r.Ranks[0].Command; len(command) > 0 {
			return path.Base(command[0])
		}
		return ""
	}},
	{"the program's arguments", true, func(r diff.Run) string {
		if command := r.Ranks[0].Command; len(command) > 0 {
			return cmp.Or(strings.Join(command[1:], " "), "none")
		}
		return ""
	}},
	{"the MPI library", false, func(r diff.Run) string { return r.Ranks[0].Library }},
	{"the number of hosts", true, func(r diff.Run) string {
		hosts := map[string]bool{}
		for _, rank := range r.Ranks {
			hosts[rank.Host] = true
		}
		if hosts[""] {
			return ""
		}
		return fmt.Sprint(len(hosts))
	}},
	{"the threads of the first rank", false, func(r diff.Run) string {
		if r.Format == trace.DUMPI || !r.Has(trace.User) { // then only those that call MPI are seen
			return ""
		}
		return fmt.Sprint(r.Ranks[0].Threads)
	}},
	{"the recording", false, recordedBy},
}

func recordedBy(r diff.Run) string {
	text := cmp.Or(r.Producer, string(r.Format))
	if r.Format == trace.Native && r.Traced {
		text += " --trace"
	}
	if r.Synced() {
		text += " --sync"
	}
	if r.Sampling != nil {
		text += " with samples"
	}
	if r.MeanPaused() > 0 {
		text += " with pauses"
	}
	return text
}

func differentSetUps(r *diff.Result) []Finding {
	var differences []string
	for _, s := range settings {
		var values []string
		for _, run := range r.Runs() {
			if value := s.value(run); value != "" && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		if len(values) > 1 && !(s.mayFollow && r.Scaling()) {
			differences = append(differences, fmt.Sprintf("%s (%s)", s.name, someOf(values, " / ")))
		}
	}
	if differences == nil {
		return nil
	}
	return ofRuns("different_setup", "The runs differ in "+strings.Join(differences, ", and in ")+".")
}

func crowdedRuns(r *diff.Result) []Finding {
	var names []string
	for _, s := range r.Sides {
		if sharedCores(s.Profile) != nil {
			names = append(names, s.Name)
		}
	}
	if names == nil {
		return nil
	}
	return ofRuns("shared_cores", "Ranks had to wait for a core in "+someOf(names, " and ")+", which distorts all times.")
}

// noise doubts a difference that a repeat might not show.
func noise(r *diff.Result) []Finding {
	const small, short = 0.10, 100 * time.Millisecond
	before, after := r.First(), r.Last()
	effect := r.TotalEffect().Abs()
	switch {
	case r.Untimed || r.Scaling() || effect == 0 || before.Flaw() != "" || after.Flaw() != "":
		return nil
	case effect <= r.Noise():
		return ofRuns("noise", fmt.Sprintf("The difference of %s is no more than the %s by which repeats differ among themselves.",
			units.Duration(effect), units.Duration(r.Noise())))
	case len(before.Repeats) > 1 && len(after.Repeats) > 1:
		return nil
	case float64(effect) < small*float64(before.Time()) || max(before.Time(), after.Time()) < short:
		return ofRuns("noise", fmt.Sprintf("A difference of %s between single runs may be noise.", units.Duration(effect)),
			"Repeat both, and compare them as in `rankscope diff old-* vs new-*`.")
	}
	return nil
}
