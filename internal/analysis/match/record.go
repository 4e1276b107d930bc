package match

import (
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

// set is quicker than assigning a literal, which is built on the stack and copied.
func (k *key) set(a, b, c, d, e, f uint64) { k[0], k[1], k[2], k[3], k[4], k[5] = a, b, c, d, e, f }

func (k *key) compare(other *key) int { return compareWords(k[:], other[:]) }

func (k *key) compareGroup(other *key) int { return compareWords(k[:4], other[:4]) }

func (k *key) sameGroup(other *key) bool {
	return (k[1]^other[1])|(k[2]^other[2])|(k[3]^other[3]) == 0
}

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
	p.key.set(mix(mix(mix(uint64(p.object))^ranks)^tag), uint64(p.object), ranks, tag, uint64(p.at.time)^1<<63, uint64(p.at.serial))
}

// neighbourBits lets numbers that are close share a hash. Their records then stay together, which makes them
// smaller to store and quicker to merge.
const neighbourBits = 6

func byInstance(p *placed) {
	hash := mix(mix(uint64(p.object)) ^ pair(int32(p.number>>neighbourBits), p.tag>>neighbourBits))
	p.key.set(hash, uint64(p.object), uint64(p.number), uint64(p.tag), uint64(p.Rank), uint64(p.at.serial))
}

func byRequest(p *placed) {
	p.key.set(mix(uint64(p.request)>>neighbourBits), uint64(p.request), 0, 0, uint64(stageOf(p.kind)), uint64(p.at.serial))
}

// mix spreads any difference in x over the high bits.
func mix(x uint64) uint64 {
	high, low := bits.Mul64(x, 0x9e3779b97f4a7c15)
	return high ^ low
}

func pair(high, low int32) uint64 { return uint64(uint32(high))<<32 | uint64(uint32(low)) }

func unpair(word int64) (high, low int32) { return int32(word >> 32), int32(word) }
