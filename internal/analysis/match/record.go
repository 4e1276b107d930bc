package match

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/rankscope/rankscope/internal/trace"
)

// moment orders what a rank did: by time, and then in the order of reading.
type moment struct {
	time   trace.Time
	serial int64
}

var (
	outset = moment{math.MinInt64, 0}
	never  = moment{trace.EndOfTime, math.MaxInt64}
)

func (m moment) before(other moment) bool {
	return m.time < other.time || m.time == other.time && m.serial < other.serial
}

func earlier(a, b moment) moment {
	if b.before(a) {
		return b
	}
	return a
}

// record is an operation, or while its request is being resolved a part of one. It holds no pointer.
type record struct {
	End
	at      moment // its place in the rank's order
	object  trace.ObjectID
	request trace.RequestID
	peer    trace.Rank
	tag     int32
	kind    trace.Kind // of its first event

	// These are for collectives.
	size             int32
	number, received int64
}

// key sorts records, word by word. The first word is a hash, which chooses the partition. The first four tell
// the channel or collective instance.
type key [6]uint64

func (k *key) compare(other *key) int { return compareWords(k[:], other[:]) }

func (k *key) compareGroup(other *key) int { return compareWords(k[:4], other[:4]) }

func compareWords(a, b []uint64) int {
	for i, word := range a {
		if word != b[i] {
			if word < b[i] {
				return -1
			}
			return 1
		}
	}
	return 0
}

// placed is a record with its key.
type placed struct {
	key key
	record
}

// ordering sets a record's key.
type ordering func(*placed)

func bySend(p *placed)    { byChannel(p, p.Rank, p.peer) }
func byReceive(p *placed) { byChannel(p, p.peer, p.Rank) }

func byChannel(p *placed, from, to trace.Rank) {
	ranks, tag := pair(int32(from), int32(to)), pair(p.tag, int32(p.Flags&trace.Partitioned))
	p.key = key{mix(mix(mix(uint64(p.object))^ranks) ^ tag), uint64(p.object), ranks, tag, uint64(p.at.time) ^ 1<<63, uint64(p.at.serial)}
}

// neighbourBits lets numbers that are close share a hash. Their records then stay together, which makes them
// smaller to store and quicker to merge.
const neighbourBits = 6

func byInstance(p *placed) {
	hash := mix(mix(uint64(p.object)) ^ pair(int32(p.number>>neighbourBits), p.tag>>neighbourBits))
	p.key = key{hash, uint64(p.object), uint64(p.number), uint64(p.tag), uint64(p.Rank), uint64(p.at.serial)}
}

func byRequest(p *placed) {
	p.key = key{mix(uint64(p.request) >> neighbourBits), uint64(p.request), 0, 0, uint64(stageOf(p.kind)), uint64(p.at.serial)}
}

// mix spreads any difference in x over the high bits.
func mix(x uint64) uint64 {
	high, low := bits.Mul64(x, 0x9e3779b97f4a7c15)
	return high ^ low
}

func pair(high, low int32) uint64 { return uint64(uint32(high))<<32 | uint64(uint32(low)) }

func unpair(word int64) (high, low int32) { return int32(word >> 32), int32(word) }

// words is a record as it is stored: a mask of the words that differ from those of the record before, and then their
// differences as varints. That takes about a tenth of the record's size. The words that change most come first.
type words [18]int64

const maxEncoded = (len(words{}) + 1) * binary.MaxVarintLen64

func (r *record) pack(w *words) {
	w[0], w[1] = int64(r.at.time), r.at.serial
	w[2], w[3] = int64(r.Post.Leave-r.Post.Enter), int64(r.Done.Enter-r.Post.Enter)
	w[4], w[5], w[6] = int64(r.Done.Leave-r.Done.Enter), r.Bytes, r.number
	w[7], w[8], w[9] = int64(r.Post.Enter-r.at.time), r.received, int64(r.request)
	w[10], w[11] = int64(pair(int32(r.Post.Region), int32(r.Post.Site))), int64(pair(int32(r.Done.Region), int32(r.Done.Site)))
	w[12], w[13] = int64(pair(r.Post.Thread, r.Done.Thread)), int64(r.object)
	w[14], w[15], w[16] = int64(pair(r.size, int32(r.Rank))), int64(r.peer), int64(r.tag)
	w[17] = int64(r.Flags)<<16 | int64(r.kind)<<8 | int64(r.Seen)
}

func (r *record) unpack(w *words) {
	r.at = moment{trace.Time(w[0]), w[1]}
	r.Post.Enter = r.at.time + trace.Time(w[7])
	r.Post.Leave, r.Done.Enter = r.Post.Enter+trace.Time(w[2]), r.Post.Enter+trace.Time(w[3])
	r.Done.Leave = r.Done.Enter + trace.Time(w[4])
	r.Bytes, r.number, r.received, r.request = w[5], w[6], w[8], trace.RequestID(w[9])
	r.Post.Region, r.Post.Site = trace.RegionID(w[10]>>32), trace.SiteID(w[10])
	r.Done.Region, r.Done.Site = trace.RegionID(w[11]>>32), trace.SiteID(w[11])
	r.Post.Thread, r.Done.Thread = unpair(w[12])
	r.object, r.size, r.Rank = trace.ObjectID(w[13]), int32(w[14]>>32), trace.Rank(w[14])
	r.peer, r.tag = trace.Rank(w[15]), int32(w[16])
	r.Flags, r.kind, r.Seen = trace.Flags(w[17]>>16), trace.Kind(w[17]>>8), Seen(w[17])
}

// encode appends a record, and makes it the last.
func (last *words) encode(data []byte, r *record) []byte {
	var next words
	r.pack(&next)
	var mask uint64
	for i := range next {
		if next[i] != last[i] {
			mask |= 1 << i
		}
	}
	data = binary.AppendUvarint(data, mask)
	for ; mask != 0; mask &= mask - 1 {
		i := bits.TrailingZeros64(mask)
		data = binary.AppendVarint(data, next[i]-last[i])
		last[i] = next[i]
	}
	return data
}

// decode reads what encode wrote, and returns the rest.
func (last *words) decode(data []byte, r *record) []byte {
	mask, n := binary.Uvarint(data)
	for data = data[n:]; mask != 0; mask &= mask - 1 {
		difference, n := binary.Varint(data)
		last[bits.TrailingZeros64(mask)] += difference
		data = data[n:]
	}
	r.unpack(last)
	return data
}
