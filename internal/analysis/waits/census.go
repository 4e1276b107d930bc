package waits

import (
	"math/bits"
	"sync/atomic"

	"github.com/rankscope/rankscope/internal/trace"
)

// channelKey is a communicator or window, source, destination and tag. MPI keeps messages in order on each.
type channelKey struct{ ranks, rest uint64 }

func (o *op) channel(from, to trace.Rank) channelKey {
	return channelKey{uint64(uint32(from))<<32 | uint64(uint32(to)), uint64(uint32(o.object))<<33 | uint64(o.state&partitioned)<<32 | uint64(uint32(o.tag))}
}

const censusBits = 18

func (k channelKey) hash() uint32 {
	high, low := bits.Mul64(k.ranks^0x9e3779b97f4a7c15, k.rest^0xd6e8feb86659fd93)
	return uint32((high ^ low) * 0x9e3779b97f4a7c15 >> (64 - censusBits))
}

// census counts each channel's operations in fixed memory, as channels may share a counter. So it can tell for sure only that
// an operation has no partner, which spares the sweep from waiting for one or keeping the operation.
type census struct {
	sends    [1 << censusBits]uint32
	receives [1 << censusBits / 32]uint32 // a bit each
}

func (c *census) addSend(k channelKey) { atomic.AddUint32(&c.sends[k.hash()], 1) }

func (c *census) addReceive(k channelKey) {
	if i := k.hash(); !c.hasReceives(i) {
		atomic.OrUint32(&c.receives[i/32], 1<<(i%32))
	}
}

func (c *census) hasReceives(i uint32) bool {
	return atomic.LoadUint32(&c.receives[i/32])>>(i%32)&1 != 0
}
