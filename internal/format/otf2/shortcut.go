package otf2

import (
	"encoding/binary"

	"github.com/rankscope/rankscope/internal/trace"
)

const recentRegions = 512

// recentRegion spares the short cut a mapping and two tables.
type recentRegion struct {
	key         uint64 // the id in the file, plus 1
	region      trace.RegionID
	inner       trace.SiteID
	isMPI       bool
	synchronous trace.Flags
}

// recentComm is the intracommunicator of the latest message.
type recentComm struct {
	key   uint64 // the id in the file, plus 1
	id    trace.ObjectID
	peers []trace.Rank
}

// noteRegion lets the short cut take a region's later records. A small file does not repay the table, and the
// Enter of a flush has more to do.
func (d *decoder) noteRegion(local uint32, region trace.RegionID) {
	about := &d.run.regions[region]
	if d.size < 256 || about.flushes() {
		return
	} else if d.recent == nil {
		d.recent = new([recentRegions]recentRegion)
	}
	d.recent[local%recentRegions] = recentRegion{uint64(local) + 1, region, about.inner, about.isMPI, about.synchronous}
}

// readCommonItems is a short cut for most of any trace: times, Enters and Leaves that nest, and blocking messages.
// It stops before anything unusual, and readItem gives the same results for all that it takes.
func (d *decoder) readCommonItems(room int) {
	const longest = 9 + 2 + 32 // a time and a message
	data, pos := d.data[:d.filled], d.pos
	for pos+longest <= len(data) && len(d.batch) < room {
		item := (*[longest]byte)(data[pos:])
		record := (*[longest - 9]byte)(item[:])
		if item[0] == markTime {
			tick := binary.LittleEndian.Uint64(item[1:])
			if tick < d.tick || tick > d.lineEnd {
				break
			}
			d.tick, d.now = tick, max(d.now, min(d.scale.time(d.line.correct(tick)), d.last))
			record, pos = (*[longest - 9]byte)(item[9:]), pos+9
		}
		id, length := record[0], int(record[1])
		e := &d.batch[:len(d.batch)+1][len(d.batch)]
		*e = trace.Event{}
		top := d.top()
		if id == evtEnter || id == evtLeave {
			local := binary.LittleEndian.Uint32(record[2:]) & uint32(lowBytes[length&7])
			known, depth := &d.recent[local%recentRegions], len(d.frames)
			if length > 4 || known.key != uint64(local)+1 {
				break
			}
			if id == evtLeave {
				if top.region != known.region || depth <= d.indexed {
					break
				}
				d.frames, e.Kind, e.Site = d.frames[:depth-1], trace.Leave, top.site
			} else {
				if depth == cap(d.frames) || depth > trace.MaxDepth {
					break
				}
				site, inner := trace.NoSite, known.inner
				if known.isMPI {
					site, inner = top.inner, top.inner
				}
				d.frames, e.Kind, e.Site = d.frames[:depth+1], trace.Enter, site
				f := &d.frames[depth]
				f.region, f.site, f.inner, f.synchronous = known.region, site, inner, known.synchronous
			}
			e.Region, e.Peer = known.region, trace.NoRank
		} else if id == evtSend || id == evtRecv && !d.run.unsizedReceives {
			// Four compressed numbers, each of which starts with its size.
			peer := uint(record[2]) & 7
			comm := uint(record[3+peer]) & 7
			tag := uint(record[4+peer+comm]) & 7
			bytes := uint(record[5+peer+comm+tag]) & 7
			allSizes := record[2] | record[3+peer] | record[4+peer+comm] | record[5+peer+comm+tag]
			known := &d.recentComm
			if allSizes > 7 || max(peer, comm, tag) > 4 || int(4+peer+comm+tag+bytes) != length ||
				known.key != binary.LittleEndian.Uint64(record[4+peer:])&lowBytes[comm]+1 {
				break
			}
			rank := binary.LittleEndian.Uint64(record[3:]) & lowBytes[peer]
			if rank >= uint64(len(known.peers)) {
				break
			}
			e.Kind, e.Region, e.Site, e.Object, e.Peer = trace.Receive, top.region, top.site, known.id, known.peers[rank]
			e.Tag = int32(binary.LittleEndian.Uint64(record[5+peer+comm:]) & lowBytes[tag])
			e.Bytes = int64(binary.LittleEndian.Uint64(record[6+peer+comm+tag:]) & lowBytes[bytes])
			if id == evtSend {
				e.Kind, e.Flags = trace.Send, top.synchronous
			}
		} else {
			break
		}
		e.Time, d.batch, pos = d.now, d.batch[:len(d.batch)+1], pos+2+length
		d.seen++
	}
	d.pos = pos
}

// skipCommonItems is skim's short cut, over pairs of a time and a short record. It takes and gives the last two times.
func (s *scanner) skipCommonItems(before, last, most uint64) (uint64, uint64) {
	const longest = 9 + 2 + 64
	for data := s.data[:s.filled]; s.pos+longest <= len(data) && !s.big; s.seen++ {
		item := (*[longest]byte)(data[s.pos:])
		tick := binary.LittleEndian.Uint64(item[1:])
		if item[0] != markTime || tick <= last || tick > most || item[9] <= markAttributes || item[10] > 64 {
			break
		}
		before, last, s.pos = last, tick, s.pos+9+2+int(item[10]) // a bare record's size is as good as a length
	}
	return before, last
}
