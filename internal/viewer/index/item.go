package index

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// Item is the details of one thing.
type Item struct {
	Place
	Title        string        `json:"title"`
	Region       int32         `json:"region"`
	Facts        List[Fact]    `json:"facts"`
	Site         int64         `json:"site"`
	Callers      List[Caller]  `json:"callers"`
	Messages     List[Message] `json:"messages"`
	MoreMessages int           `json:"moreMessages"`
	Wait         *Wait         `json:"wait"`
	Arrivals     List[Arrival] `json:"arrivals"`
}

// The parts of an Item.
type (
	Fact struct {
		Label string `json:"label"`
		Text  string `json:"text"`
	}
	Caller struct {
		Place
		Region int32 `json:"region"`
	}
	Message struct {
		Sent         bool     `json:"sent"`
		Bytes        *int64   `json:"bytes"`
		Tag          int64    `json:"tag"`
		Communicator string   `json:"communicator"`
		Peer         int64    `json:"peer"`
		Partner      *Partner `json:"partner"`
	}
	Partner struct {
		Place
		Name  string `json:"name"`
		Where string `json:"where"`
	}
	Wait struct {
		Place
		Pattern int32 `json:"pattern"`
	}
)

func (item *Item) note(label, text string) {
	if text != "" {
		item.Facts = append(item.Facts, Fact{label, text})
	}
}

// noteNumber leaves out what is unknown.
func (item *Item) noteNumber(label string, n int64, write func(int64) string) {
	if n >= 0 {
		item.note(label, write(n))
	}
}

func plain(n int64) string    { return fmt.Sprint(n) }
func duration(n int64) string { return units.Duration(time.Duration(n)) }

// Item takes a region to choose among the calls that are open at the moment, or -1 for the innermost.
func (x *Index) Item(ctx context.Context, id LaneID, at int64, region int32) (*Item, error) {
	return ask(ctx, x, func(s *snapshot) (*Item, error) {
		r := s.readers()
		c, found := r.lane(s.shownFor(id)).At(at)
		if !found {
			return nil, ErrNotFound
		}
		item := &Item{Place: id.place(c.Start, c.End), Region: none, Site: none}
		switch layout := &s.facts(Calls).Layout; id.letter {
		case metric:
			m := layout.Metrics[id.numbers[2]]
			item.Title = m.Name
			item.note("Value", fmt.Sprintf("%.12g %s", c.Value, m.Unit))
		case collectives:
			s.describeCollective(item, id, c)
		case waiting:
			item.Title, item.Wait = "Waiting: "+s.facts(Waits).Layout.Waits.Patterns[c.ID], &Wait{item.Place, c.ID}
			item.note("For rank", plain(c.Extra(lateRank)))
		case onPath:
			item.Title = "On the critical path"
		case fences, epochs:
			s.describeEpoch(item, id, c)
		default:
			if s.describeCall(&r, item, id, c, at, region); layout.Regions[item.Region].Kind == kindMPI {
				return item, x.noteOperations(s, item, id)
			}
		}
		return item, nil
	})
}

// stackAt gives a thread's calls at a moment, outermost first, down to the innermost of a region if there is one.
func (s *snapshot) stackAt(r *readers, id LaneID, at int64, region int32) (stack []*lanes.Cursor) {
	for depth := range mostDepths {
		lane := r.lane(laneOf(atDepth, id.rank(), id.thread(), depth))
		c, found := lane.At(at)
		// A call that took no time is at the same moment as the next.
		for instant := lane.From(at); instant.Next() && instant.End == at; {
			if instant.Start == at && instant.ID == region {
				c, found = instant.Keep(), true
				break
			}
		}
		if !found || c.End == at && c.ID != region || depth > 0 && (c.Start < stack[depth-1].Start || c.End > stack[depth-1].End) {
			break
		}
		stack = append(stack, c)
	}
	for depth, c := range slices.Backward(stack) {
		if c.ID == region {
			return stack[:depth+1]
		}
	}
	return stack
}

// describeCall takes the item of the lane, which may be only a stretch of the call.
func (s *snapshot) describeCall(r *readers, item *Item, id LaneID, c *lanes.Cursor, at int64, region int32) {
	f := s.facts(Calls)
	if region == none || id.letter == atDepth {
		region = c.ID
	}
	stack := s.stackAt(r, id, at, region)
	if depth := id.numbers[2]; id.letter == atDepth {
		stack = append(stack[:min(depth, len(stack))], c)
	}
	item.Region = c.ID
	if n := len(stack) - 1; n >= 0 && stack[n].ID == region {
		call := stack[n]
		item.Place, item.Region, item.Site, stack = id.place(call.Start, call.End), region, call.Extra(callSite), stack[:n]
		if call.Extra(callUnreturned) != 0 {
			item.note("Unfinished", "it was not seen to return, so it took at least this long")
		}
	}
	for depth, caller := range stack {
		item.Callers = append(item.Callers, Caller{laneOf(atDepth, id.rank(), id.thread(), depth).place(caller.Start, caller.End), caller.ID})
	}
	item.Title = f.Layout.Regions[item.Region].Name
	if item.note("Site", where(f.Sites, item.Site)); f.Layout.Regions[item.Region].Kind != kindMPI {
		return
	}
	s.addMessages(item, id, r.lane(laneOf(sends, id.rank())).From(item.Start), item.Start, true)
	s.addMessages(item, id, r.lane(laneOf(receives, id.rank())).From(item.End), item.End, false)
	if w := r.lane(id.ofThread(waiting)).From(item.Start + 1); w.Next() && w.Start < item.End {
		item.Wait = &Wait{id.ofThread(waiting).place(w.Start, w.End), w.ID}
	}
}

func (s *snapshot) addMessages(item *Item, id LaneID, c *lanes.Cursor, moment int64, sent bool) {
	const most = 32
	f := s.facts(Calls)
	for c.Next() && c.End == moment {
		if c.Extra(ownThread) != int64(id.thread()) {
			continue
		} else if len(item.Messages) == most {
			item.MoreMessages++
			continue
		}
		m := Message{Sent: sent, Tag: c.Extra(messageTag), Peer: max(c.Extra(messagePeer), none),
			Communicator: objectName(f.Names, trace.ObjectID(c.Extra(objectHigh)<<32|c.Extra(objectLow)))}
		if bytes := c.Extra(messageBytes); bytes >= 0 {
			m.Bytes = &bytes
		}
		if c.Extra(peerThread) != none {
			place := laneOf(innermost, int(m.Peer), int(c.Extra(peerThread))).place(moment+c.Extra(peerEnter), moment+c.Extra(peerLeave))
			if m.Partner = (&Partner{place, f.Layout.Regions[c.Extra(peerRegion)].Name, where(f.Sites, c.Extra(peerSite))}); c.Extra(doubtful) != 0 {
				m.Partner.Where += " (a doubtful match)"
			}
		}
		item.Messages = append(item.Messages, m)
	}
}

func (s *snapshot) describeCollective(item *Item, id LaneID, c *lanes.Cursor) {
	f := s.facts(Calls)
	item.Title, item.Start = f.Layout.Regions[c.ID].Name, c.End-c.Extra(collectiveLength)
	item.note("Communicator", objectName(f.Names, s.facts(Messages).Groups[id.numbers[0]].Object))
	item.noteNumber("Number on it", c.Extra(collectiveNumber), plain)
	item.noteNumber("Root", c.Extra(collectiveRoot), plain)
	if present, size := c.Extra(collectivePresent), c.Extra(collectiveSize); present < size {
		item.note("Members", fmt.Sprintf("%d of %d were seen", present, size))
	} else {
		item.note("Members", plain(present))
	}
}

func (s *snapshot) describeEpoch(item *Item, id LaneID, c *lanes.Cursor) {
	kind, window := "Fence", id.numbers[0]
	if id.letter == epochs {
		kind, window = [...]string{"Access", "Exposure", "Shared lock", "Exclusive lock"}[c.ID], id.numbers[1]
	}
	item.Title = fmt.Sprintf("%s epoch %d of window %d", kind, c.Extra(epochNumber), window)
	if length := c.Extra(epochLength); length >= 0 {
		item.Start = c.End - length
	} else {
		item.note("Unfinished", "not all of it is in the trace")
	}
	if item.noteNumber("Target", c.Extra(epochTarget), plain); kind != "Exposure" {
		item.noteNumber("Operations", c.Extra(epochOperations), units.Count)
		item.noteNumber("Bytes", c.Extra(epochBytes), units.Bytes)
	}
	if holder := c.Extra(epochHolder); holder >= 0 {
		item.note("Kept open by", fmt.Sprintf("rank %d, for which others waited %s", holder, duration(c.Extra(epochWaited))))
	}
	if place := c.Extra(epochArrivals); place != none {
		item.Arrivals = s.facts(Windows).Arrivals[window][place]
	}
}
