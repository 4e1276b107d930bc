package match

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// maxExamples is the most that a Summary has.
const maxExamples = 8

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
	s.offer(Example{u.Direction, u.Cause, u.Rank, u.Post.Region, u.Post.Site, u.Post.Enter, u.Peer, u.Tag})
}

func (s *Summary) countCollective(c *Collective) {
	switch {
	case c.Mismatched:
		s.MismatchedCollectives++
	case c.Partial():
		s.PartialCollectives++
	default:
		s.Collectives++
	}
}

func (s *Summary) offer(e Example) {
	s.Examples = keepLeast(s.Examples, e, maxExamples, compareExamples, func(a, b Example) bool {
		return a.Cause == b.Cause && a.Direction == b.Direction && a.Region == b.Region && a.Site == b.Site
	})
}

func compareExamples(a, b Example) int {
	return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Time, b.Time), cmp.Compare(a.Rank, b.Rank),
		cmp.Compare(a.Direction, b.Direction), cmp.Compare(a.Peer, b.Peer), cmp.Compare(a.Tag, b.Tag),
		cmp.Compare(a.Region, b.Region), cmp.Compare(a.Site, b.Site))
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
