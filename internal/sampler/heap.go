package sampler

import (
	"cmp"
	"math/bits"
	"slices"
)

// A heap holds a rank's live blocks, and finds the one that an address lies in.
//
// Blocks are kept in tiers by size, and within a tier in buckets of addresses that are wider than its blocks. So an
// address can only be in a block that begins in its own bucket or the one before. Like blocks at equal distances, as of
// a list's nodes or a matrix's rows, are kept as one run.
type heap struct {
	buckets map[bucket][]run // ascending
	tiers   uint16           // those that have been used
	runs    int
}

type bucket struct {
	tier   int
	number uint64
}

type run struct {
	start, size   uint64
	stride, count uint32
	site          *site
}

const firstShift, tierShift, tierCount = 12, 4, 13

func bucketOf(tier int, address uint64) bucket {
	return bucket{tier, address >> (firstShift + tier*tierShift)}
}

func (r run) nth(n uint32) uint64 { return r.start + uint64(n)*uint64(r.stride) }

// lastFrom gives the position of the last run that starts at an address or before it, or -1.
func lastFrom(runs []run, address uint64) int {
	after, _ := slices.BinarySearchFunc(runs, address, func(r run, address uint64) int { return cmp.Or(cmp.Compare(r.start, address), -1) })
	return after - 1
}

// blockFrom gives the number of a run's last block that starts at an address or before it.
func (r run) blockFrom(address uint64) uint32 {
	if r.count == 1 {
		return 0
	}
	return uint32(min((address-r.start)/uint64(r.stride), uint64(r.count-1)))
}

func (h *heap) add(start, size uint64, from *site) {
	const widestGap = 64 // an allocator's header and padding
	tier := max(0, bits.Len64(size)-firstShift+tierShift-1) / tierShift
	if tier >= tierCount {
		return
	}
	if h.buckets == nil {
		h.buckets = map[bucket][]run{}
	}
	h.tiers |= 1 << tier
	key := bucketOf(tier, start)
	runs := h.buckets[key]
	i := lastFrom(runs, start)
	if i >= 0 && tier == 0 && runs[i].site == from && runs[i].size == size {
		r := &runs[i]
		if distance := start - r.start; r.count == 1 && distance >= size && distance <= size+widestGap {
			r.stride = uint32(distance)
		}
		if r.stride > 0 && r.nth(r.count) == start {
			r.count++
			return
		}
	}
	if i >= 0 && runs[i].nth(runs[i].count-1) >= start { // inside a run, whose later blocks have to stay in order
		r := runs[i]
		runs = h.cut(runs, i, r.blockFrom(start), r.nth(r.blockFrom(start)) != start)
		i = lastFrom(runs, start)
	}
	h.buckets[key] = slices.Insert(runs, i+1, run{start, size, 0, 1, from})
	h.runs++
}

// cut splits the run at i after its block n, which is dropped unless it is to be kept.
func (h *heap) cut(runs []run, i int, n uint32, keep bool) []run {
	before, after := runs[i], runs[i]
	after.start, after.count, before.count = after.nth(n+1), after.count-n-1, n
	if keep {
		before.count++
	}
	parts := slices.DeleteFunc([]run{before, after}, func(r run) bool { return r.count == 0 })
	h.runs += len(parts) - 1
	return slices.Replace(runs, i, i+1, parts...)
}

// remove forgets the block that starts at an address. Its site is nil if there was none.
func (h *heap) remove(start uint64) (size uint64, from *site) {
	for tiers := h.tiers; tiers != 0; tiers &= tiers - 1 {
		key := bucketOf(bits.TrailingZeros16(tiers), start)
		runs := h.buckets[key]
		i := lastFrom(runs, start)
		if i < 0 || runs[i].nth(runs[i].blockFrom(start)) != start {
			continue
		}
		size, from = runs[i].size, runs[i].site
		if runs = h.cut(runs, i, runs[i].blockFrom(start), false); len(runs) == 0 {
			delete(h.buckets, key)
		} else {
			h.buckets[key] = runs
		}
		break
	}
	return size, from
}

// find gives the smallest block that holds an address. Its site is nil if there is none.
func (h *heap) find(address uint64) (start, size uint64, from *site) {
	for tiers := h.tiers; tiers != 0; tiers &= tiers - 1 {
		own := bucketOf(bits.TrailingZeros16(tiers), address)
		for _, key := range [...]bucket{own, {own.tier, own.number - 1}} {
			runs := h.buckets[key]
			if i := lastFrom(runs, address); i >= 0 {
				if start = runs[i].nth(runs[i].blockFrom(address)); address-start < runs[i].size {
					return start, runs[i].size, runs[i].site
				}
			}
		}
	}
	return 0, 0, nil
}
