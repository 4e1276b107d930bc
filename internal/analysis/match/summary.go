package match

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

const (
	maxExamples = 8 // in a Summary
	maxSides    = 4 // in a Mismatch
)

// Summary says how matching went. Each send and each receive that was not cancelled is in Matched or unmatched.
type Summary struct {
	Matched   int64
	Doubtful  int64 // of Matched
	Backwards int64 // of Matched: the receive ended before the send began

	UnmatchedSends, UnmatchedReceives int64
	// These divide the two above by Cause. Only NoPartner is sure to be the program's fault.
	SendsByCause, ReceivesByCause [Causes]int64
	// Examples are of what is unmatched, by Cause and then by time, and differ in cause, direction or place in the code.
	Examples []Example

	// Each instance is in one of these three. One that is both partial and mismatched counts as mismatched.
	Collectives, PartialCollectives, MismatchedCollectives int64
	FirstMismatch                                          *Mismatch // nil if there is none

	// IncompleteRanks counts those that are missing, unfinished or have a gap. They may explain partial collectives.
	IncompleteRanks int
	Spilled         int64    // bytes written to the temporary file
	Warnings        []string // about ranks that could not be read, or not wholly
}

// Example is an unmatched send or receive, with the call that posted it.
type Example struct {
	Direction trace.Direction
	Cause     Cause
	Rank      trace.Rank
	Region    trace.RegionID // may be NoRegion
	Site      trace.SiteID
	Time      trace.Time
	Peer      trace.Rank // may be AnyRank, NoRank or OtherJob
	Tag       int32      // may be AnyTag
	Object    trace.ObjectID
}

// Mismatch is a collective whose members disagree.
type Mismatch struct {
	Time   trace.Time // when the first of them entered it
	Object trace.ObjectID
	Number int64
	Start  int32
	Sides  []Side // the first few, by their lowest rank
}

// Side is the members of a collective that made the same call with the same root.
type Side struct {
	Ranks      []trace.Rank
	Region     trace.RegionID // may be NoRegion
	Root       trace.Rank
	Site       trace.SiteID // of the first of them
	OtherSites bool         // some called from elsewhere
}

func (s *Summary) countMessage(m *Message) {
	s.Matched++
	if m.Doubtful {
		s.Doubtful++
	}
	if m.Backwards() {
		s.Backwards++
	}
}

func (s *Summary) countUnmatched(u *Unmatched) {
	if u.Direction == trace.Sent {
		s.UnmatchedSends++
		s.SendsByCause[u.Cause]++
	} else {
		s.UnmatchedReceives++
		s.ReceivesByCause[u.Cause]++
	}
	s.offer(Example{u.Direction, u.Cause, u.Rank, u.Post.Region, u.Post.Site, u.Post.Enter, u.Peer, u.Tag, u.Object})
}

func (s *Summary) countCollective(c *Collective) {
	switch {
	case c.Mismatched:
		s.MismatchedCollectives++
		s.noteMismatch(c)
	case c.Partial():
		s.PartialCollectives++
	default:
		s.Collectives++
	}
}

func (s *Summary) noteMismatch(c *Collective) {
	m := Mismatch{Time: trace.EndOfTime, Object: c.Object, Number: c.Number, Start: c.Start}
	for i := range c.Participants {
		m.Time = min(m.Time, c.Participants[i].Post.Enter)
	}
	if !m.before(s.FirstMismatch) {
		return
	}
	for _, p := range c.Participants {
		i := slices.IndexFunc(m.Sides, func(side Side) bool { return side.Region == p.Post.Region && side.Root == p.Root })
		if i >= 0 {
			side := &m.Sides[i]
			side.Ranks, side.OtherSites = append(side.Ranks, p.Rank), side.OtherSites || side.Site != p.Post.Site
		} else if len(m.Sides) < maxSides {
			m.Sides = append(m.Sides, Side{Ranks: []trace.Rank{p.Rank}, Region: p.Post.Region, Root: p.Root, Site: p.Post.Site})
		}
	}
	s.FirstMismatch = new(m)
}

func (m *Mismatch) before(other *Mismatch) bool {
	return other == nil || cmp.Or(cmp.Compare(m.Time, other.Time), cmp.Compare(m.Object, other.Object),
		cmp.Compare(m.Number, other.Number), cmp.Compare(m.Start, other.Start)) < 0
}

func (s *Summary) offer(e Example) {
	s.Examples = keepLeast(s.Examples, e, maxExamples, compareExamples, func(a, b Example) bool {
		return a.Cause == b.Cause && a.Direction == b.Direction && a.Region == b.Region && a.Site == b.Site
	})
}

func compareExamples(a, b Example) int {
	return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Time, b.Time), cmp.Compare(a.Rank, b.Rank),
		cmp.Compare(a.Direction, b.Direction), cmp.Compare(a.Peer, b.Peer), cmp.Compare(a.Tag, b.Tag),
		cmp.Compare(a.Region, b.Region), cmp.Compare(a.Site, b.Site), cmp.Compare(a.Object, b.Object))
}

func (s *Summary) add(part *Summary) {
	s.Matched += part.Matched
	s.Doubtful += part.Doubtful
	s.Backwards += part.Backwards
	s.UnmatchedSends += part.UnmatchedSends
	s.UnmatchedReceives += part.UnmatchedReceives
	for cause := range Causes {
		s.SendsByCause[cause] += part.SendsByCause[cause]
		s.ReceivesByCause[cause] += part.ReceivesByCause[cause]
	}
	for _, e := range part.Examples {
		s.offer(e)
	}
	s.Collectives += part.Collectives
	s.PartialCollectives += part.PartialCollectives
	s.MismatchedCollectives += part.MismatchedCollectives
	if m := part.FirstMismatch; m != nil && m.before(s.FirstMismatch) {
		s.FirstMismatch = m
	}
}

// keepLeast adds to a sorted list that holds the least item of each of so many kinds. What the list ends up with
// does not depend on the order in which items come.
func keepLeast[T any](list []T, item T, most int, compare func(a, b T) int, sameKind func(a, b T) bool) []T {
	if i := slices.IndexFunc(list, func(other T) bool { return sameKind(other, item) }); i >= 0 {
		if compare(list[i], item) <= 0 {
			return list
		}
		list = slices.Delete(list, i, i+1)
	}
	i, _ := slices.BinarySearchFunc(list, item, compare)
	list = slices.Insert(list, i, item)
	return list[:min(len(list), most)]
}
