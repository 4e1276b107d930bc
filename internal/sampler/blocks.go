package sampler

import (
	"os"
	"path"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/trace"
)

// Noting a block costs its rank and us about this long, and as long again for each frame of its stack. Blocks that have
// been freed again may take one part in affordableShare of the run, and a little to begin with.
const (
	noteCost        = 200 * time.Nanosecond
	affordableShare = 100
	allowance       = 5 * time.Millisecond
)

// Limits on memory: of the runs in all heaps of a host, and of the sites of one rank.
const mostRuns, mostSites = 1 << 21, 1 << 17

type stack [12]uint64

// site is a stack from which blocks are allocated.
type site struct {
	frames  []frame
	key     uint16 // by which the probe mutes it, with others
	id      trace.VariableID
	largest uint64 // of the blocks that have a sample
}

type frame struct {
	module  *module
	address uint64
}

// blocks follows a rank's allocations.
type blocks struct {
	heap     heap
	mappings perf.Space // those that the program made itself: Inode is an index into mappers, and Offset is into the block
	mappers  []*site
	sites    map[stack]*site
	numbers  map[*site]uint64 // in mappers

	began time.Time
	costs map[uint16]time.Duration // by key, of those that are not muted
	cost  time.Duration
}

func newBlocks() blocks {
	return blocks{mappers: []*site{nil}, sites: map[stack]*site{}, numbers: map[*site]uint64{}, began: time.Now(), costs: map[uint16]time.Duration{}}
}

func (b *blocks) forgetBlocks() { b.heap, b.mappings = heap{}, perf.Space{} }

// siteOf gives nil if there are too many.
func (r *rank) siteOf(n note) *site {
	var key stack
	depth := copy(key[:], n.rest(3))
	s := r.sites[key]
	if s == nil && len(r.sites) < mostSites && depth > 0 {
		s = &site{key: uint16(n.word(2))}
		for _, address := range key[:depth] {
			if m := r.moduleAt(address - 1); m == nil || !m.isOurs || len(s.frames) == 0 {
				s.frames = append(s.frames, frame{m, address})
			}
		}
		r.sites[key] = s
	} else if s == nil {
		r.channel.skipped.Store(1)
	} else {
		s.key = uint16(n.word(2)) // that of its latest class of size
	}
	return s
}

func (r *rank) allocated(n note) {
	r.endArrays(n.word(0), n.word(1)) // they were inside a block that was not followed
	if s := r.siteOf(n); s != nil {
		r.heap.add(n.word(0), n.word(1), s)
	}
}

func (r *rank) freed(address uint64) {
	size, from := r.heap.remove(address)
	r.endArrays(address, max(size, 1)) // the probe also tells of an unknown block, if an array starts it
	if from != nil {
		r.charge(from)
	}
}

func pageEnd(start, size uint64) uint64 {
	page := uint64(os.Getpagesize())
	return (start + size + page - 1) / page * page
}

func (r *rank) mapped(n note) {
	s := r.siteOf(n)
	// An allocator's own arenas would be named after whoever happened to make them grow.
	if s != nil && s.frames[0].module != nil && strings.Contains(path.Base(s.frames[0].module.path), "malloc") {
		s = nil
	}
	var number uint64
	if s != nil {
		number = defined(r.numbers, s, func() uint64 { r.mappers = append(r.mappers, s); return uint64(len(r.mappers) - 1) })
	}
	r.mappings.Add(perf.Mapping{Start: n.word(0), End: pageEnd(n.word(0), n.word(1)), Inode: number})
}

func (r *rank) unmapped(start, size uint64) {
	if was := r.mappings.Find(start); was != nil && was.Inode != 0 {
		r.charge(r.mappers[was.Inode])
	}
	r.mappings.Add(perf.Mapping{Start: start, End: pageEnd(start, size)})
	r.endArrays(start, size)
}

// blockAt gives a nil site if the address is in no block that is known.
func (b *blocks) blockAt(address uint64) (start, size uint64, from *site) {
	if start, size, from = b.heap.find(address); from != nil {
		return start, size, from
	}
	if m := b.mappings.Find(address); m != nil {
		return m.Start - m.Offset, m.End - m.Start + m.Offset, b.mappers[m.Inode]
	}
	return 0, 0, nil
}

// heapVariable defines a site anew whenever it has a larger block, since that is how readers learn of it.
func (r *rank) heapVariable(s *site, size uint64) trace.VariableID {
	if size > s.largest {
		v := native.RawVariable{Variable: trace.Variable{Kind: trace.Heap, Bytes: int64(size)}}
		for _, f := range s.frames {
			v.Stack = append(v.Stack, r.codeAddress(f.module, f.address))
		}
		s.id, s.largest = r.writer.Variable(v), size
	}
	return s.id
}

// charge books the cost of a block that has come and gone, and mutes the costliest site if the run cannot afford them all.
func (r *rank) charge(s *site) {
	if r.channel.muted[s.key] {
		return
	}
	cost := noteCost * time.Duration(1+len(s.frames))
	r.costs[s.key] += cost
	if r.cost += cost; r.cost < allowance || r.cost < allowance+time.Since(r.began)/affordableShare {
		return
	}
	costliest := s.key
	for key, cost := range r.costs {
		if cost > r.costs[costliest] {
			costliest = key
		}
	}
	r.channel.muted[costliest] = true
	r.cost -= r.costs[costliest]
	delete(r.costs, costliest)
	r.remark(`Some places allocate and free so often that following them would slow the job. Their blocks count as "other heap".`)
}

// limitHeap stops a rank from noting small blocks while the host has too many, and the rank more than its share.
func (r *rank) limitHeap(runs, ranks int) {
	r.channel.isCrowded.Store(uint32(min(runs/mostRuns, r.heap.runs*ranks/mostRuns)))
}
