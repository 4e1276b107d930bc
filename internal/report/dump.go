package report

import (
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/timeline"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// The words of a dump. docs/dump.md lists them, and scripts rely on them.
var (
	kindWords = [256]string{
		trace.Enter: "enter", trace.Leave: "leave", trace.Polls: "polls",
		trace.Send: "send", trace.Post: "post", trace.Receive: "receive", trace.Probe: "probe",
		trace.Collective: "collective", trace.Create: "create", trace.Free: "free",
		trace.Access: "access", trace.Synchronise: "synchronise", trace.IO: "io",
		trace.Complete: "complete", trace.Cancel: "cancel", trace.Abandon: "abandon",
		trace.SyncWait: "sync_wait", trace.Metric: "metric", trace.Pause: "pause", trace.Resume: "resume", trace.Lost: "lost",
	}
	flagWords = []struct {
		flag trace.Flags
		word string
	}{
		{trace.Synchronous, "synchronous"}, {trace.Partitioned, "partitioned"},
		{trace.AnySourceAsked, "any_source"}, {trace.AnyTagAsked, "any_tag"},
		{trace.Failed, "failed"}, {trace.Assumed, "assumed"},
		{trace.Inter, "inter"}, {trace.SecondGroup, "second_group"}, {trace.Guessed, "guessed"},
		{trace.Unreturned, "unreturned"}, {trace.Unsized, "unsized"}, {trace.Clipped, "clipped"},
	}
)

// Dump writes events as text, one a line.
func Dump(w io.Writer, d *trace.Definitions, events iter.Seq[*timeline.Event]) error {
	const enough = 1 << 16 // bytes for one write
	out := dumper{
		Definitions: d,
		regions:     each(d.Regions, func(r trace.Region) string { return " region=" + oneField(r.Name) }),
		sites:       each(d.Sites, siteFields),
		names:       map[trace.ObjectID]string{},
	}
	for id, name := range d.Names {
		out.names[id] = oneField(name)
	}
	origin := "unknown"
	if !d.Origin.IsZero() {
		origin = d.Origin.UTC().Format("2006-01-02T15:04:05.000000000Z")
	}
	out.text = fmt.Appendf(nil, "# seconds rank thread kind key=value...; time 0 is %s\n", origin)
	for e := range events {
		if out.event(e); len(out.text) >= enough {
			if _, err := w.Write(out.text); err != nil {
				return err
			}
			out.text = out.text[:0]
		}
	}
	_, err := w.Write(out.text)
	return err
}

// oneField keeps a user's text from acting on a terminal, or from being split at a blank.
func oneField(s string) string {
	return strings.ReplaceAll(units.Printable(strings.ReplaceAll(s, `\`, `\\`)), " ", `\x20`)
}

func siteFields(site trace.Site) string {
	places := each(site.Frames, func(f trace.Frame) string { return oneField(f.Place()) })
	if len(places) == 1 {
		return " site=" + places[0]
	}
	return " site=" + places[0] + " callers=" + strings.Join(places[1:], ",")
}

// dumper appends to its text without fmt, which would take most of the time. Keys come with their blank and sign.
type dumper struct {
	*trace.Definitions
	regions, sites []string
	names          map[trace.ObjectID]string
	text           []byte
}

func (d *dumper) event(e *timeline.Event) {
	if d.Untimed {
		d.word("", "-")
	} else {
		d.seconds("", int64(e.Time))
	}
	d.number(" ", int64(e.Rank))
	d.number(" ", int64(e.Thread))
	d.word(" ", kindWords[e.Kind])
	if e.Region != trace.NoRegion {
		d.word("", d.regions[e.Region])
		if e.Site != trace.NoSite {
			d.word("", d.sites[e.Site])
		}
	}
	if e.Op != 0 {
		d.word(" op=", e.Op.Word())
	}
	d.object(" object=", e.Object)
	d.particulars(&e.Event)
	if e.Request != 0 {
		d.text = strconv.AppendUint(append(d.text, " request="...), uint64(e.Request), 10)
	}
	if e.Flags != 0 {
		key := " flags="
		for _, f := range flagWords {
			if e.Flags&f.flag != 0 {
				d.word(key, f.word)
				key = ","
			}
		}
	}
	d.text = append(d.text, '\n')
}

// particulars writes the fields whose meaning depends on the kind.
func (d *dumper) particulars(e *trace.Event) {
	sized := e.Flags&(trace.Unreturned|trace.Unsized) == 0
	switch e.Kind {
	case trace.Polls:
		d.number(" count=", e.Number)
		d.seconds(" spent=", int64(e.Spent()))
		d.seconds(" until=", int64(e.Until()))
	case trace.Send, trace.Post, trace.Receive, trace.Probe:
		d.rank(" peer=", e.Peer, "any")
		if e.Tag == trace.AnyTag {
			d.word(" tag=", "any")
		} else {
			d.numberIf(e.Kind != trace.Post || e.Peer != trace.NoRank || e.Object != trace.NoObject, " tag=", int64(e.Tag))
		}
		d.numberIf(e.Kind != trace.Post && sized || e.Flags&trace.Assumed != 0, " bytes=", e.Bytes)
	case trace.Collective:
		d.number(" number=", e.Number)
		d.numberIf(e.Tag != 0, " start=", int64(e.Tag))
		d.number(" size=", int64(e.Size))
		d.rank(" root=", e.Peer, "any")
		d.numberIf(sized, " sent=", e.Bytes)
		d.numberIf(sized, " received=", e.Received)
	case trace.Create:
		d.object(" parent=", e.Parent())
		d.number(" member=", int64(e.Tag))
		d.number(" size=", int64(e.Size))
		d.numberIf(sized && e.Op == trace.NewWindow, " bytes=", e.Bytes)
	case trace.Access:
		d.rank(" peer=", e.Peer, "all")
		d.numberIf(sized, " sent=", e.Bytes)
		d.numberIf(sized, " received=", e.Received)
	case trace.Synchronise:
		d.rank(" peer=", e.Peer, "all")
		d.numberIf(e.Op == trace.WinAttach, " bytes=", e.Bytes)
	case trace.IO, trace.Complete:
		d.numberIf(sized && e.Kind == trace.IO && e.Op == trace.Write, " bytes=", e.Bytes)
		d.numberIf(sized && e.Op == trace.Read && (e.Kind == trace.Complete || e.Request == 0), " bytes=", e.Received)
	case trace.Cancel:
		d.rank(" peer=", e.Peer, "any")
		d.numberIf(sized && e.Peer != trace.NoRank, " bytes=", e.Bytes)
	case trace.SyncWait:
		d.seconds(" spent=", int64(e.Spent()))
	case trace.Metric:
		d.metric(d.Metrics[e.Tag], e.Number)
	case trace.Lost:
		if e.Until() == trace.EndOfTime {
			d.word(" until=", "end")
		} else {
			d.seconds(" until=", int64(e.Until()))
		}
	}
}

func (d *dumper) metric(m trace.MetricDefinition, value int64) {
	d.word(" name=", oneField(m.Name))
	if m.Real {
		d.text = strconv.AppendFloat(append(d.text, " value="...), math.Float64frombits(uint64(value)), 'g', -1, 64)
	} else {
		d.number(" value=", value)
	}
	if m.Unit != "" {
		d.word(" unit=", oneField(m.Unit))
	}
}

func (d *dumper) word(key, word string) { d.text = append(append(d.text, key...), word...) }

func (d *dumper) number(key string, n int64) {
	d.text = strconv.AppendInt(append(d.text, key...), n, 10)
}

func (d *dumper) numberIf(wanted bool, key string, n int64) {
	if wanted {
		d.number(key, n)
	}
}

func (d *dumper) seconds(key string, ns int64) {
	d.text = append(d.text, key...)
	magnitude := uint64(ns)
	if ns < 0 {
		d.text, magnitude = append(d.text, '-'), -magnitude
	}
	d.text = strconv.AppendUint(d.text, magnitude/1e9, 10)
	point := len(d.text)
	d.text = strconv.AppendUint(d.text, 1e9+magnitude%1e9, 10) // the leading 1 keeps the zeros, and becomes the point
	d.text[point] = '.'
}

func (d *dumper) rank(key string, rank trace.Rank, anyRank string) {
	switch rank {
	case trace.NoRank:
	case trace.AnyRank:
		d.word(key, anyRank)
	case trace.OtherJob:
		d.word(key, "other_job")
	case trace.NullRank:
		d.word(key, "null")
	default:
		d.number(key, int64(rank))
	}
}

func (d *dumper) object(key string, id trace.ObjectID) {
	switch name := d.names[id]; {
	case id == trace.NoObject:
	case id == trace.World:
		d.word(key, "world")
	case name != "":
		d.word(key, name)
	default:
		d.text = strconv.AppendUint(append(append(d.text, key...), "0x"...), uint64(id), 16)
	}
}
