package index

import (
	"math/bits"
	"sync"

	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// The extras of one end of a message. Its moment is the entry into the call that sends, or the return from the one that receives.
const (
	ownThread = iota
	messagePeer
	messageBytes // or one of the two below
	messageTag
	objectHigh
	objectLow
	peerThread // or none, and then the rest does not count
	peerEnter  // from the moment
	peerLeave
	peerRegion
	peerSite
	doubtful
	messageExtras
)

const (
	unsized = -1
	failed  = -2 // it is in no total
)

// The extras of a collective.
const (
	collectiveLength = iota // its frame may be shorter
	collectiveRegion
	collectiveRoot
	collectiveNumber
	collectivePresent
	collectiveSize
	collectiveExtras
)

// A lane of sends has totals by size, under these many keys, and after them by the receiver.
const (
	sizeClasses = 64
	unsizedKey  = sizeClasses
	firstPeer   = sizeClasses + 1
)

// communicator is one that has a lane of collectives.
type communicator struct {
	Object     trace.ObjectID
	Members    []int // pairs of first and last
	Size       int   // of those
	Start, End int64
	Count      int64
}

// mostCommunicators bounds the lanes of a program that makes them in a loop.
const mostCommunicators = 1 << 14

type joining struct {
	sync.Mutex
	groups  []communicator
	numbers map[trace.ObjectID]int
	leftOut int64
}

// messages builds the second stage.
func (j *job) messages() error {
	all, joined := newSorter(1+messageExtras), &joining{numbers: map[trace.ObjectID]int{}}
	defer all.store.Close()
	_, err := match.Join(j.ctx, j.run, match.Options{Memory: 128 << 20}, func() match.Visitor {
		s := all.entrance()
		return match.Visitor{
			Message: func(m *match.Message) error {
				s.addEnd(sends, &m.Send, m.Receive.Rank, m.Object, m.Tag, &m.Receive.Done, m.Doubtful)
				s.addEnd(receives, &m.Receive, m.Send.Rank, m.Object, m.Tag, &m.Send.Post, m.Doubtful)
				return nil
			},
			Unmatched: func(u *match.Unmatched) error {
				s.addEnd(map[trace.Direction]byte{trace.Sent: sends, trace.Received: receives}[u.Direction], &u.End, u.Peer, u.Object, u.Tag, nil, false)
				return nil
			},
			Collective: func(c *match.Collective) error {
				joined.add(s, c)
				return nil
			},
		}
	})
	if err != nil {
		return err
	}
	if j.facts.Groups = joined.groups; joined.leftOut > 0 {
		j.facts.Layout.Warnings = []string{units.Plural(joined.leftOut, "collective") + " have no frame, as they are not on the first " +
			units.Count(mostCommunicators) + " communicators"}
	}
	const joinShare = 0.7
	return all.drain(j, func(share float64) { j.done(joinShare + (1-joinShare)*share) }, func(id LaneID) lanes.Shape {
		if id.letter == collectives {
			return lanes.Shape{Extras: collectiveExtras}
		}
		return lanes.Shape{Extras: messageExtras, Moments: true}
	}, writeJoined)
}

func writeJoined(id LaneID, w *lanes.Writer, words []int64) {
	end, extras := words[0], words[1:]
	if id.letter == collectives {
		w.Add(lanes.Item{Start: end - extras[collectiveLength], End: end, ID: int32(extras[collectiveRegion]), Begins: true}, extras[:collectiveExtras]...)
		return
	} else if id.letter == sends {
		countSend(w.Totals(), extras[messagePeer], extras[messageBytes], 1)
	}
	w.Add(lanes.Item{Start: end, End: end}, extras...)
}

func countSend(totals *lanes.Totals, peer, bytes, sign int64) {
	switch {
	case bytes == failed || peer < 0 || peer >= trace.MaxRanks:
		return
	case bytes == unsized:
		totals.Add(unsizedKey, sign, 0)
	default:
		totals.Add(int32(bits.Len64(uint64(bytes))), sign, sign*bytes)
	}
	totals.Add(firstPeer+int32(peer), sign, sign*max(bytes, 0))
}

// leaveOf takes a call that never returned for one that took no time.
func leaveOf(c *match.Call) int64 {
	if c.Leave == trace.EndOfTime {
		return int64(c.Enter)
	}
	return int64(c.Leave)
}

func (s *sorting) addEnd(letter byte, own *match.End, peer trace.Rank, object trace.ObjectID, tag int32, other *match.Call, isDoubtful bool) {
	const largest = 1 << 58
	moment, thread, bytes := int64(own.Post.Enter), own.Post.Thread, min(own.Bytes, largest)
	if letter == receives {
		moment, thread = leaveOf(&own.Done), own.Done.Thread
	}
	if own.Flags&(trace.Failed|trace.Unreturned) != 0 {
		bytes = failed
	} else if own.Flags&trace.Unsized != 0 || bytes < 0 || letter == receives && own.Seen&match.Completed == 0 {
		bytes = unsized
	}
	words := [1 + messageExtras]int64{moment, int64(thread), int64(peer), bytes, int64(tag), int64(object >> 32), int64(uint32(object)), none}
	if other != nil {
		copy(words[1+peerThread:], []int64{int64(other.Thread), int64(other.Enter) - moment, leaveOf(other) - moment, int64(idOf(other.Region)),
			int64(other.Site), flag(isDoubtful)})
	}
	s.add(laneOf(letter, int(own.Rank)), words[:]...)
}

// add gives a collective a frame from its first member's entry to its last one's return.
func (all *joining) add(s *sorting, c *match.Collective) {
	if c.Size == 1 || c.Object == trace.NoObject {
		return
	}
	start, end, root := int64(lanes.MaxTime), int64(0), trace.NoRank
	for i := range c.Participants {
		p := &c.Participants[i]
		start, end, root = min(start, int64(p.Post.Enter)), max(end, leaveOf(&p.Done)), max(root, p.Root)
	}
	if number := all.note(c, start, end); number != none {
		s.add(laneOf(collectives, number), end, end-start, int64(idOf(c.Participants[0].Post.Region)), int64(root), c.Number,
			int64(len(c.Participants)), int64(c.Size))
	}
}

func (all *joining) note(c *match.Collective, start, end int64) (number int) {
	all.Lock()
	defer all.Unlock()
	number, known := all.numbers[c.Object]
	if !known && len(all.groups) == mostCommunicators {
		all.leftOut++
		return none
	} else if !known {
		number, all.groups = len(all.groups), append(all.groups, communicator{Object: c.Object, Start: start})
		all.numbers[c.Object] = number
	}
	g := &all.groups[number]
	if g.Start, g.End, g.Count = min(g.Start, start), max(g.End, end), g.Count+1; len(c.Participants) > g.Size {
		g.Members, g.Size = nil, len(c.Participants)
		for i := range c.Participants {
			if rank, n := int(c.Participants[i].Rank), len(g.Members); n > 0 && g.Members[n-1] == rank-1 {
				g.Members[n-1] = rank
			} else {
				g.Members = append(g.Members, rank, rank)
			}
		}
	}
	return number
}
