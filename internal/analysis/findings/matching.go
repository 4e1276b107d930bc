package findings

import (
	"fmt"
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
			causes = append(causes, fmt.Sprintf("%s, because %s", sendsAndReceives(sends, receives), cause))
		}
	}
	sentences := []string{"Unmatched: " + strings.Join(causes, "; ") + "."}
	for _, e := range m.Examples[:min(len(m.Examples), mostExamples)] {
		sentences = append(sentences, example(p, e))
	}
	if m.SendsByCause[match.NoPartner]+m.ReceivesByCause[match.NoPartner] > 0 {
		sentences = append(sentences, "MPI requires that each message is received, and each request completed, before MPI_Finalize: "+
			"check the peer, tag and communicator at both ends.")
	}
	return finding("unmatched_messages", m.Examples[0].Rank, sentences...)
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
	tag := fmt.Sprint("tag ", e.Tag)
	if e.Tag == trace.AnyTag {
		tag = "any tag"
	}
	text := fmt.Sprintf("At %s, rank %d %s %s with %s", units.Duration(e.Time.Sub(0)), e.Rank, verb, peer, tag)
	if e.Region != trace.NoRegion {
		text += " in " + describe(p, profile.Key{Region: e.Region, Site: e.Site})
	}
	return text + "."
}

func unmatchedCollectives(p *profile.Profile) []Finding {
	m := p.Matching
	if m == nil || m.PartialCollectives+m.MismatchedCollectives == 0 {
		return nil
	}
	var sentences []string
	if m.MismatchedCollectives > 0 {
		sentences = append(sentences, fmt.Sprintf("In %s, the ranks made different calls or disagree about the root.",
			units.Plural(m.MismatchedCollectives, "collective")))
	}
	if m.PartialCollectives > 0 {
		text := fmt.Sprintf("In %s, the trace lacks the call of some member", units.Plural(m.PartialCollectives, "collective"))
		if m.IncompleteRanks > 0 {
			text += fmt.Sprintf(", perhaps because %s did not finish or had a gap in tracing", units.Plural(m.IncompleteRanks, "rank"))
		}
		sentences = append(sentences, text+".")
	}
	sentences = append(sentences, "`rankscope dump` shows each rank's part: the calls of one collective have the same object and number.")
	return []Finding{{Kind: "unmatched_collectives", Text: strings.Join(sentences, " ")}}
}
