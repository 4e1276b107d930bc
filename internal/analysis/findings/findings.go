// Package findings reads a profile as a colleague would, and says in plain words what is wrong, how it
// knows, and what to try. A healthy run gets no finding. docs/report.md lists the thresholds.
package findings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
)

// Finding is one thing that the user should know.
type Finding struct {
	Kind string      `json:"kind"`
	Rank *trace.Rank `json:"rank"` // the rank that it is most about, if any
	Text string      `json:"text"`
}

// noticeable is the least time that a finding is worth. Below it the cause may as well be noise.
const noticeable = 20 * time.Millisecond

// Find lists the findings. Those that put the figures in doubt come first, and then any root causes that a trace has shown.
func Find(p *profile.Profile, rootCauses ...Finding) []Finding {
	causes := slices.Concat(rootCauses, sharedCores(p), loadImbalance(p), smallMessages(p), busyPolling(p))
	if len(causes) == 0 {
		causes = timeInMPI(p)
	}
	return slices.Concat(missingRanks(p), unfinishedRanks(p), unmatchedMessages(p), unmatchedCollectives(p), causes)
}

func finding(kind string, rank trace.Rank, sentences ...string) []Finding {
	sentences = slices.DeleteFunc(sentences, func(s string) bool { return s == "" })
	return []Finding{{Kind: kind, Rank: &rank, Text: strings.Join(sentences, " ")}}
}

// describe writes "MPI_Send at halo.c:88", naming the outermost frame that was kept as well.
func describe(p *profile.Profile, key profile.Key) string {
	return callAt(p.Definitions, p.Regions[key.Region].Name, key.Site)
}

func callAt(d *trace.Definitions, text string, site trace.SiteID) string {
	if site == trace.NoSite {
		return text
	}
	return callFrom(text, d.Frames(site))
}

func callFrom(text string, frames []trace.Frame) string {
	if frames[0].Line > 0 {
		text += " at " + frames[0].Place()
	} else if frames[0].Module == "" && frames[0].Function != "" {
		text += " in " + frames[0].Function
	} else {
		text += " at " + frames[0].String()
	}
	if len(frames) > 1 {
		text += fmt.Sprintf(" (reached from %s)", frames[len(frames)-1].Place())
	}
	return text
}
