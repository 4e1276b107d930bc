package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

func unmatchedMessages(p *profile.Profile) []Finding {
	const mostExamples = 3
	m := p.Matching
	if m == nil || len(m.Examples) == 0 {
		return nil
	}
	var causes []string
	for cause := range match.Causes {
		if sends, receives := m.SendsByCause[cause], m.ReceivesByCause[cause]; sends+receives > 0 {
			causes = append(causes, sendsAndReceives(sends, receives)+", "+circumstance(p, cause))
		}
	}
	sentences := []string{"Unmatched: " + strings.Join(causes, "; ") + "."}
	for _, e := range m.Examples[:min(len(m.Examples), mostExamples)] {
		sentences = append(sentences, example(p, e))
	}
	sentences = append(sentences, nearMiss(m.Examples))
	if m.SendsByCause[match.NoPartner]+m.ReceivesByCause[match.NoPartner] > 0 {
		sentences = append(sentences, "MPI requires that each message is received, and each request completed, before MPI_Finalize: "+
			"check the peer, tag and communicator at both ends.")
	}
	return finding("unmatched_messages", m.Examples[0].Rank, sentences...)
}

func circumstance(p *profile.Profile, cause match.Cause) string {
	switch cause {
	case match.PeerUnfinished: // which may as well be the effect
		return "where the other rank had not finished"
	case match.Wildcard:
		if p.EventsOnly { // where no receive's source is known until it ends
			return "because the trace does not show what some receives got"
		}
	case match.NotRecorded:
		if gaps := traceGaps(p); len(gaps) > 0 {
			return "because " + strings.Join(gaps, " or ")
		}
	}
	return "because " + cause.String()
}

// traceGaps lists the ways in which the trace is known to lack calls.
func traceGaps(p *profile.Profile) (gaps []string) {
	if len(p.Trace.Stops) > 0 {
		gaps = append(gaps, "the trace ended early")
	}
	if len(p.Missing)+len(p.Trace.Untraced) > 0 {
		gaps = append(gaps, "the trace lacks a rank")
	}
	if p.LostEvents() || slices.ContainsFunc(p.Ranks, func(r profile.Rank) bool { return r.Paused > 0 || r.Gaps.Lost }) {
		gaps = append(gaps, match.NotRecorded.String())
	}
	return gaps
}

// nearMiss points out a send and a receive between the same ranks that one argument keeps apart.
func nearMiss(examples []match.Example) string {
	for _, s := range examples {
		for _, r := range examples {
			if s.Direction != trace.Sent || r.Direction != trace.Received || s.Peer != r.Rank || r.Peer != s.Rank ||
				s.Cause > match.PeerUnfinished || r.Cause > match.PeerUnfinished {
				continue
			}
			if sameTag := s.Tag == r.Tag; sameTag != (s.Object == r.Object) {
				return fmt.Sprintf("A send of rank %d and a receive of rank %d are left over that differ only in their %s.",
					s.Rank, r.Rank, map[bool]string{true: "communicator", false: "tag"}[sameTag])
			}
		}
	}
	return ""
}

// onCommunicator names any but the world, as a dump does.
func onCommunicator(p *profile.Profile, id trace.ObjectID) string {
	switch {
	case id == trace.World || id == trace.NoObject:
		return ""
	case p.Names[id] != "":
		return " on " + p.Names[id]
	}
	return fmt.Sprintf(" on communicator %#x", uint64(id))
}

// mismatch writes "The first, at 1.20 s: rank 0 called MPI_Bcast at app.c:7 with root 0; ranks 1-2 called …".
func mismatch(p *profile.Profile, m *match.Mismatch) string {
	var sides []string
	for _, side := range m.Sides {
		text := units.Numbered("rank", side.Ranks) + " made an unknown call"
		if side.Region != trace.NoRegion {
			text = units.Numbered("rank", side.Ranks) + " called " + describe(p, profile.Key{Region: side.Region, Site: side.Site})
		}
		if side.OtherSites {
			text += " and elsewhere"
		}
		if side.Root >= 0 {
			text += fmt.Sprint(" with root ", side.Root)
		}
		sides = append(sides, text)
	}
	where := onCommunicator(p, m.Object)
	if !p.Untimed {
		where = ", at " + units.Duration(m.Time.Sub(0)) + where
	}
	return fmt.Sprintf("The first%s: %s.", where, strings.Join(sides, "; "))
}

func sendsAndReceives(sends, receives int64) string {
	switch {
	case receives == 0:
		return units.Plural(sends, "send")
	case sends == 0:
		return units.Plural(receives, "receive")
	}
	return units.Plural(sends, "send") + " and " + units.Plural(receives, "receive")
}

// example writes "At 1.20 s, rank 0 sent to rank 1 with tag 7 in MPI_Send at app.c:7."
func example(p *profile.Profile, e match.Example) string {
	verb := map[trace.Direction]string{trace.Sent: "sent to", trace.Received: "posted a receive from"}[e.Direction]
	peer, special := map[trace.Rank]string{trace.NoRank: "an unknown rank", trace.AnyRank: "any rank", trace.OtherJob: "another job"}[e.Peer]
	if !special {
		peer = fmt.Sprint("rank ", e.Peer)
	}
	text := fmt.Sprintf("rank %d %s %s", e.Rank, verb, peer)
	if e.Tag != trace.AnyTag {
		text += fmt.Sprint(" with tag ", e.Tag)
	} else if e.Peer != trace.NoRank {
		text += " with any tag"
	}
	if text += onCommunicator(p, e.Object); !p.Untimed {
		text = "at " + units.Duration(e.Time.Sub(0)) + ", " + text
	}
	if e.Region != trace.NoRegion {
		text += " in " + describe(p, profile.Key{Region: e.Region, Site: e.Site})
	}
	return units.Capital(text) + "."
}

func unmatchedCollectives(p *profile.Profile) []Finding {
	m := p.Matching
	if m == nil || m.PartialCollectives+m.MismatchedCollectives == 0 {
		return nil
	}
	var sentences []string
	if m.MismatchedCollectives > 0 {
		sentences = append(sentences, fmt.Sprintf("In %s, the ranks made different calls or disagree about the root.",
			units.Plural(m.MismatchedCollectives, "collective")), mismatch(p, m.FirstMismatch))
	}
	if m.PartialCollectives > 0 {
		text := fmt.Sprintf("In %s, the trace lacks the call of some member", units.Plural(m.PartialCollectives, "collective"))
		reasons := traceGaps(p)
		if slices.ContainsFunc(p.Ranks, func(r profile.Rank) bool { return r.State != trace.Finished }) {
			reasons = append(reasons, "that rank had not got so far")
		}
		if m.IncompleteRanks > 0 && len(reasons) > 0 {
			text += ", perhaps because " + strings.Join(reasons, " or ")
		}
		sentences = append(sentences, text+".")
	}
	sentences = append(sentences, "`rankscope dump` shows each rank's part: the calls of one collective have the same object and number.")
	return []Finding{{Kind: "unmatched_collectives", Text: strings.Join(sentences, " ")}}
}
