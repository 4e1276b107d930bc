package otf2

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/format/otf2/extra"
	"github.com/rankscope/rankscope/internal/trace"
)

// attribute is an entry of an event's attribute list, with global ids.
type attribute struct {
	id    uint32
	value uint64 // its bits, a signed value being extended, or the id to which it refers
}

// extras restores what the model holds and OTF2 has no record for, from an archive that rankscope wrote. The archive
// may have been damaged or changed since, so nothing reaches the model unchecked.
type extras struct {
	fields [mostAttributes]field // by the attribute's id
	text   func(id uint32) string
	run    extra.Run
	fault  error // why there is no run

	commands map[string][]string // by the reference to their document
	room     int64               // for the text of further documents, which ranks may share

	// restoreDefinitions sets these.
	ranks, regions, sites, metrics int
	origin                         trace.Time // the tick that is Time 0
}

const (
	// mostAttributes bounds the ids of ours, which an export numbers from 0.
	mostAttributes = 256
	// mostSharing is how many times the size of the definitions all ranks' documents may add up to.
	mostSharing = 64
)

type field struct {
	extra.Field
	known bool
}

// newExtras returns nil for another tool's archive. It takes the anchor's properties, the names of the archive's
// attributes by id, its strings, and the size of the file that holds those.
func newExtras(properties map[string]string, attributes map[uint32]string, text func(id uint32) string, size int64) (*extras, error) {
	version, ours := properties[extra.VersionProperty]
	if !ours {
		return nil, nil
	} else if version != extra.Version {
		return nil, fmt.Errorf("it was exported by a newer rankscope: its attributes have version %.20q, and this one reads %s", version, extra.Version)
	}
	x := &extras{commands: map[string][]string{}, room: mostSharing * size}
	x.text = func(id uint32) string {
		piece := text(id)
		x.room -= int64(len(piece))
		return piece
	}
	for id := range x.fields {
		for known, attribute := range extra.Attributes {
			if attributes[uint32(id)] == attribute.Name {
				x.fields[id] = field{extra.Field(known), true}
			}
		}
	}
	x.fault = extra.Unmarshal(properties[extra.RunProperty], text, extra.MaxRun, &x.run)
	return x, nil
}

// restoreEvent corrects the event that was made of a record with attributes. It leaves Kind 0 for one to be dropped.
// If they make no sense, it is lost.
func (x *extras) restoreEvent(e *trace.Event, list []attribute) (sound bool) {
	for _, a := range list {
		if a.id < mostAttributes && x.fields[a.id].known {
			extra.Set(e, x.fields[a.id].Field, a.value)
		}
	}
	if x.fault != nil {
		e.Site = trace.NoSite
	}
	if sound = e.Kind == 0 || x.isSound(e); !sound {
		*e = extra.Blank(trace.Lost, e.Time, trace.NoRegion, trace.NoSite)
		e.Received = int64(e.Time)
	}
	return sound
}

func (x *extras) isCall(region trace.RegionID, site trace.SiteID) bool {
	return region >= trace.NoRegion && int(region) < x.regions && site >= trace.NoSite && int(site) < x.sites
}

func (x *extras) isPeer(rank trace.Rank) bool { return rank >= trace.OtherJob && int(rank) < x.ranks }

func (x *extras) isSound(e *trace.Event) bool {
	toNobody := e.Kind == trace.Access && e.Peer == trace.NullRank
	if e.Kind > trace.Lost || e.Op > trace.Write || !x.isCall(e.Region, e.Site) || !x.isPeer(e.Peer) && !toNobody ||
		e.Bytes < 0 || e.Received < 0 || e.Size < 0 || e.Size > 2*trace.MaxRanks {
		return false
	}
	switch e.Kind {
	case trace.Enter, trace.Leave:
		return e.Region != trace.NoRegion
	case trace.Polls:
		return e.Number >= 0 && e.Until() >= e.Time && e.Until() < trace.EndOfTime && e.Spent() <= trace.LongestRun
	case trace.Lost:
		return e.Until() >= e.Time
	case trace.SyncWait:
		return e.Spent() <= trace.LongestRun
	case trace.Metric:
		return e.Tag >= 0 && int(e.Tag) < x.metrics
	case trace.Collective:
		return e.Number >= 0
	}
	return true
}
