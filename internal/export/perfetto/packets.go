package perfetto

import (
	"bufio"
	"cmp"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rankscope/rankscope/internal/analysis/calls"
	"github.com/rankscope/rankscope/internal/trace"
)

// track is the number of a track, from 1.
type track int64

// word numbers the names of annotations and categories, and of the events that are no region.
type word int64

const (
	wordMPI word = iota + 1
	wordUser
	wordRankscope
	wordSend
	wordReceive
	wordPause
	wordResume
	wordLost
	wordStopped
	wordPeer
	wordRoot
	wordTag
	wordSent
	wordReceived
	wordBytes
	wordCalls
	wordSpent
	wordClipped
	wordUnreturned
	wordDoubtful
	firstRegionWord // regions are numbered from here
)

var words = [firstRegionWord]string{
	wordMPI: "mpi", wordUser: "user", wordRankscope: "rankscope",
	wordSend: "send", wordReceive: "receive", wordPause: "pause", wordResume: "resume", wordLost: "lost events", wordStopped: "tracing stopped",
	wordPeer: "peer", wordRoot: "root", wordTag: "tag", wordSent: "bytes_sent", wordReceived: "bytes_received", wordBytes: "bytes",
	wordCalls: "calls", wordSpent: "time_ns", wordClipped: "clipped", wordUnreturned: "unreturned", wordDoubtful: "doubtful",
}

// packets writes all packets as one sequence, so that each name is given once. Perfetto sorts them by time, and
// keeps the file's order among those of one time.
type packets struct {
	encoder
	d                  *trace.Definitions
	hasRegion, hasSite []bool
	lastTrack          track
}

func newPackets(w io.Writer, d *trace.Definitions) *packets {
	p := &packets{encoder: encoder{out: bufio.NewWriterSize(w, 1<<18)}, d: d,
		hasRegion: make([]bool, len(d.Regions)), hasSite: make([]bool, len(d.Sites))}
	p.packet(stateCleared | needsState)
	p.open(packetInterned)
	for w := wordMPI; w < firstRegionWord; w++ {
		switch {
		case w < wordSend:
			p.intern(internedCategories, w)
		case w < wordPeer:
			p.intern(internedNames, w)
		default:
			p.intern(internedAnnotations, w)
		}
	}
	p.send()

	p.packet(0)
	p.open(packetTrack)
	p.integer(trackID, 0) // the root of all tracks
	p.integer(trackProcessOrder, explicitOrder)
	p.integer(trackThreadOrder, explicitOrder)
	p.send()
	return p
}

func (p *packets) packet(flags int64) {
	p.open(tracePacket)
	p.integer(packetSequence, 1)
	if flags != 0 {
		p.integer(packetFlags, flags)
	}
}

func (p *packets) intern(table protowire.Number, w word) {
	p.open(table)
	p.integer(internedID, int64(w))
	if w < firstRegionWord {
		p.text(internedText, words[w])
	} else {
		p.text(internedText, p.d.Regions[w-firstRegionWord].Name)
	}
	p.close()
}

// openTrack begins the descriptor of a new track.
func (p *packets) openTrack() track {
	p.lastTrack++
	p.packet(0)
	p.open(packetTrack)
	p.integer(trackID, int64(p.lastTrack))
	return p.lastTrack
}

func (p *packets) openChildTrack(parent track, name string) track {
	id := p.openTrack()
	p.integer(trackParent, int64(parent))
	p.text(trackName, name)
	return id
}

// openEvent begins an event, to which annotations can be added before it is sent.
func (p *packets) openEvent(kind int64, on track, at trace.Time) {
	p.packet(needsState)
	p.integer(packetTime, int64(at))
	p.open(packetEvent)
	p.integer(eventType, kind)
	p.integer(eventTrack, int64(on))
}

func (p *packets) openNamed(kind int64, on track, at trace.Time, name word) {
	p.openEvent(kind, on, at)
	p.integer(eventName, int64(name))
	p.integer(eventCategory, int64(wordRankscope))
}

func (p *packets) openRegion(kind int64, on track, at trace.Time, region trace.RegionID, site trace.SiteID) {
	name, category := firstRegionWord+word(region), wordUser
	if p.d.Regions[region].Paradigm == trace.MPI {
		category = wordMPI
	}
	if !p.hasRegion[region] {
		p.hasRegion[region] = true
		p.packet(needsState)
		p.open(packetInterned)
		p.intern(internedNames, name)
		p.send()
	}
	if site != trace.NoSite && !p.hasSite[site] {
		p.hasSite[site] = true
		p.internSite(site)
	}
	p.openEvent(kind, on, at)
	p.integer(eventName, int64(name))
	p.integer(eventCategory, int64(category))
	if site != trace.NoSite {
		p.integer(eventLocation, int64(site)+1)
	}
}

func (p *packets) internSite(site trace.SiteID) {
	frame := p.d.Sites[site].Frames[0]
	p.packet(needsState)
	p.open(packetInterned)
	p.open(internedLocations)
	p.integer(internedID, int64(site)+1)
	p.text(locationFile, cmp.Or(frame.File, frame.Place()))
	p.text(locationFunction, frame.Function)
	if frame.Line > 0 {
		p.integer(locationLine, int64(frame.Line))
	}
	p.send()
}

func (p *packets) annotate(name word, value int64) { p.annotation(name, annotationInteger, value) }

func (p *packets) flag(name word, set bool) {
	if set {
		p.annotation(name, annotationBool, 1)
	}
}

func (p *packets) annotation(name word, kind protowire.Number, value int64) {
	p.open(eventAnnotation)
	p.integer(annotationName, int64(name))
	p.integer(kind, value)
	p.close()
}

// annotateBytes leaves out what is unknown or nothing.
func (p *packets) annotateBytes(name word, b calls.Bytes) {
	if b.Known > 0 && !b.Unsized {
		p.annotate(name, b.Known)
	}
}
