package totals

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// ledger holds a rank's sums. It takes room only for the sites and peers that the rank used.
type ledger struct {
	places     []place
	placeIndex index
	used       []int32 // the places that have calls of the thread being read
	messages   []trace.Messages
	peerIndex  index
}

const sizeClasses = 65

// place has the sums of one region at one site.
type place struct {
	calls     trace.Calls
	used      bool
	transfers []trace.Transfers
	positions *[2][sizeClasses]uint8 // in transfers, from 1, by direction and size
	unsized   [2]int64               // by direction
	// posted counts the receives of which only the request is known, and ended the ends of receives' requests.
	posted, ended int64
}

// index numbers keys from 0, in the order in which they come. A small table of recent ones spares nearly
// all lookups the map.
type index struct {
	all    map[uint64]int32
	recent [256]struct {
		key      uint64
		position int32 // from 1
	}
}

func (x *index) of(key uint64) int32 {
	slot := &x.recent[key*0x9e3779b97f4a7c15>>56]
	if slot.key != key || slot.position == 0 {
		slot.key, slot.position = key, x.find(key)
	}
	return slot.position - 1
}

func (x *index) find(key uint64) int32 {
	if x.all == nil {
		x.all = map[uint64]int32{}
	}
	position := x.all[key]
	if position == 0 {
		position = int32(len(x.all) + 1)
		x.all[key] = position
	}
	return position
}

func (l *ledger) placeOf(e *trace.Event) int32 {
	i := l.placeIndex.of(uint64(e.Region)<<32 | uint64(uint32(e.Site)))
	if int(i) == len(l.places) {
		l.places = append(l.places, place{calls: trace.Calls{Region: e.Region, Site: e.Site}})
	}
	return i
}

// calls gives the sums of a place, and notes that the thread being read has some.
func (l *ledger) calls(at int32) *trace.Calls {
	p := &l.places[at]
	if !p.used {
		p.used, l.used = true, append(l.used, at)
	}
	return &p.calls
}

func (l *ledger) transfers(at int32, direction trace.Direction, size trace.SizeClass) *trace.Transfers {
	p := &l.places[at]
	if p.positions == nil {
		p.positions = new([2][sizeClasses]uint8)
	}
	position := &p.positions[direction][size]
	if *position == 0 {
		p.transfers = append(p.transfers, trace.Transfers{Region: p.calls.Region, Site: p.calls.Site, Direction: direction, Size: size})
		*position = uint8(len(p.transfers))
	}
	return &p.transfers[*position-1]
}

func (l *ledger) messagesTo(rank trace.Rank) *trace.Messages {
	i := l.peerIndex.of(uint64(rank))
	if int(i) == len(l.messages) {
		l.messages = append(l.messages, trace.Messages{To: rank})
	}
	return &l.messages[i]
}

// traffic gives the sums of all threads, without those that were taken back in full.
func (l *ledger) traffic() ([]trace.Transfers, []trace.Messages) {
	var transfers []trace.Transfers
	for _, p := range l.places {
		if p.calls.Region != trace.NoRegion {
			transfers = append(transfers, p.transfers...)
		}
	}
	slices.SortFunc(l.messages, func(a, b trace.Messages) int { return cmp.Compare(a.To, b.To) })
	return slices.DeleteFunc(transfers, func(t trace.Transfers) bool { return t.Count == 0 && t.Bytes == 0 }),
		slices.DeleteFunc(l.messages, func(m trace.Messages) bool { return m.Count == 0 && m.Bytes == 0 })
}

// unsized lists the transfers of unknown size. With unended, those include the receives that were posted and not seen to
// end, as when a tracer misses completions.
func (l *ledger) unsized(unended bool) []trace.UnsizedTransfers {
	var all []trace.UnsizedTransfers
	for _, p := range l.places {
		if unended {
			p.unsized[trace.Received] += max(0, p.posted-p.ended)
		}
		for direction, count := range p.unsized {
			if count > 0 && p.calls.Region != trace.NoRegion {
				all = append(all, trace.UnsizedTransfers{Region: p.calls.Region, Site: p.calls.Site, Direction: trace.Direction(direction), Count: count})
			}
		}
	}
	return all
}
