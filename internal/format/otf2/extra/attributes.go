// Package extra is the vocabulary in which an exported archive keeps what the model has and OTF2 has no record for.
// The exporter and the reader share it, and docs/export-otf2.md describes it. Archives that users keep depend on it,
// so names may be added, but not changed.
package extra

import (
	"github.com/rankscope/rankscope/internal/format/otf2/encode"
	"github.com/rankscope/rankscope/internal/trace"
)

// Field is a part of an event that an attribute can set.
type Field uint8

const (
	// Place is the site of an Enter, under Score-P's name. Sites and source code locations have the same numbers.
	Place Field = iota
	// Kind is first in its list. It discards what the record says, but for the time and the call; 0 leaves no event.
	Kind
	Region
	Site
	Object
	Request
	Peer
	Tag
	Size
	Flags
	Op
	Bytes
	Received
	Number
	Spent
	Lasts
)

// Attribute defines the attribute of a Field.
type Attribute struct {
	Name        string
	Type        encode.Type
	Description string
}

// Attributes has the definition of each Field.
var Attributes = [...]Attribute{
	Place:    {"SOURCE_CODE_LOCATION", encode.SourceCodeRef, "Source code location"},
	Kind:     {"rankscope::kind", encode.Uint8, "The kind of event that rankscope reads here; 0 for none"},
	Region:   {"rankscope::region", encode.Int32, "The region to which the event is booked"},
	Site:     {"rankscope::site", encode.Int32, "The source code location to which the event is booked"},
	Object:   {"rankscope::object", encode.Uint64, "The identity of a communicator, window or file"},
	Request:  {"rankscope::request", encode.Uint64, "The request"},
	Peer:     {"rankscope::peer", encode.Int32, "A world rank; -1 for none, -2 for any, -3 for one of another job"},
	Tag:      {"rankscope::tag", encode.Int32, "A tag, a rank in a new object, or the start of a persistent collective"},
	Size:     {"rankscope::size", encode.Int32, "The number of members"},
	Flags:    {"rankscope::flags", encode.Uint32, "Flags"},
	Op:       {"rankscope::op", encode.Uint8, "The operation"},
	Bytes:    {"rankscope::bytes", encode.Int64, "The bytes of a message or window, or those that were sent"},
	Received: {"rankscope::received", encode.Int64, "The bytes that were received"},
	Number:   {"rankscope::number", encode.Uint64, "The number of a collective, a count of polls, or a new object's parent"},
	Spent:    {"rankscope::spent", encode.Int64, "Nanoseconds inside polls or an added barrier"},
	Lasts:    {"rankscope::lasts", encode.Int64, "Nanoseconds until the end of a polling loop or of lost events"},
}

// Carrier names the parameter whose records stand for events that have no record of their own.
const Carrier = "rankscope::event"

// Blank is what is left of an event when its Kind is set.
func Blank(kind trace.Kind, at trace.Time, region trace.RegionID, site trace.SiteID) trace.Event {
	return trace.Event{Kind: kind, Time: at, Region: region, Site: site, Peer: trace.NoRank}
}

// Differences gives the values that turn the event `from` into `to`, which has the same time and kind.
func Differences(from, to *trace.Event, set func(Field, uint64)) {
	differ := func(field Field, had, wanted uint64) {
		if had != wanted {
			set(field, wanted)
		}
	}
	differ(Region, uint64(from.Region), uint64(to.Region))
	differ(Site, uint64(from.Site), uint64(to.Site))
	differ(Object, uint64(from.Object), uint64(to.Object))
	differ(Request, uint64(from.Request), uint64(to.Request))
	differ(Peer, uint64(from.Peer), uint64(to.Peer))
	differ(Tag, uint64(from.Tag), uint64(to.Tag))
	differ(Size, uint64(from.Size), uint64(to.Size))
	differ(Flags, uint64(from.Flags), uint64(to.Flags))
	differ(Op, uint64(from.Op), uint64(to.Op))
	differ(Number, uint64(from.Number), uint64(to.Number))
	if to.Kind == trace.Polls || to.Kind == trace.SyncWait {
		differ(Spent, uint64(from.Bytes), uint64(to.Bytes))
	} else {
		differ(Bytes, uint64(from.Bytes), uint64(to.Bytes))
	}
	switch {
	case to.Kind != trace.Polls && to.Kind != trace.Lost:
		differ(Received, uint64(from.Received), uint64(to.Received))
	case to.Until() == trace.EndOfTime:
		set(Lasts, uint64(trace.EndOfTime))
	default:
		set(Lasts, uint64(max(0, to.Until()-to.Time)))
	}
}

// Set changes a field. It does not check the value.
func Set(e *trace.Event, field Field, value uint64) {
	switch field {
	case Kind:
		*e = Blank(trace.Kind(value), e.Time, e.Region, e.Site)
	case Region:
		e.Region = trace.RegionID(value)
	case Place, Site:
		e.Site = trace.SiteID(value)
	case Object:
		e.Object = trace.ObjectID(value)
	case Request:
		e.Request = trace.RequestID(value)
	case Peer:
		e.Peer = trace.Rank(value)
	case Tag:
		e.Tag = int32(value)
	case Size:
		e.Size = int32(value)
	case Flags:
		e.Flags = trace.Flags(value)
	case Op:
		e.Op = trace.Op(value)
	case Bytes, Spent:
		e.Bytes = int64(value)
	case Received:
		e.Received = int64(value)
	case Number:
		e.Number = int64(value)
	case Lasts:
		e.Received = int64(e.Time) + int64(min(value, uint64(trace.EndOfTime-e.Time)))
	}
}
