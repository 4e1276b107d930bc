package memory

import (
	"cmp"
	"math"

	"github.com/rankscope/rankscope/internal/trace"
)

const buckets = 64

// histogram counts numbers in buckets whose width is the least power of two that lets them cover all so far. That depends only on
// the least and the most, so the order of the numbers does not matter. The buckets are a ring, so that the range can grow downwards.
type histogram struct {
	shift       uint
	least, most uint64
	ring        [buckets]bucket
}

type bucket struct {
	least, most uint64
	Amount
}

func (b *bucket) merge(other bucket) {
	if b.Samples == 0 {
		*b = other
	} else if other.Samples > 0 {
		b.least, b.most = min(b.least, other.least), max(b.most, other.most)
		b.add(other.Amount)
	}
}

func (h *histogram) add(b bucket) {
	if b.least < h.least || b.most > h.most {
		h.cover(b.least, b.most)
	}
	h.ring[b.least>>h.shift%buckets].merge(b)
}

func (h *histogram) cover(least, most uint64) {
	h.least, h.most = min(h.least, least), max(h.most, most)
	if shift := h.shiftFor(buckets); shift > h.shift {
		old := h.ring
		h.shift, h.ring = shift, [buckets]bucket{}
		for _, b := range old {
			h.ring[b.least>>shift%buckets].merge(b)
		}
	}
}

func (h *histogram) shiftFor(parts uint64) uint {
	shift := h.shift
	for h.most>>shift-h.least>>shift >= parts {
		shift++
	}
	return shift
}

// parts gives at most so many ranges, ascending, and none that is empty.
func (h *histogram) parts(most uint64) (parts []bucket) {
	shift := h.shiftFor(most)
	for i := range uint64(buckets) {
		switch b, last := h.ring[(h.least>>h.shift+i)%buckets], len(parts)-1; {
		case b.Samples == 0:
		case last >= 0 && parts[last].least>>shift == b.least>>shift:
			parts[last].merge(b)
		default:
			parts = append(parts, b)
		}
	}
	return parts
}

// hot gives the narrowest range with four fifths of the weight, if that is under half as wide as all that was sampled. Otherwise the
// samples are spread out, or too few to tell, and it gives the whole.
func (h *histogram) hot() bucket {
	const enough = 20
	var all bucket
	parts := h.parts(buckets)
	for _, b := range parts {
		all.merge(b)
	}
	best, width := all, (all.most-all.least)/2
	for first := 0; first < len(parts) && all.Samples >= enough; first++ {
		var run bucket
		for _, b := range parts[first:] {
			if run.merge(b); run.Weight >= all.Weight-all.Weight/5 {
				if run.most-run.least < width {
					best, width = run, run.most-run.least
				}
				break
			}
		}
	}
	// Neighbours that are nearly as dense belong to it, or it would be any four fifths of a hot stretch.
	dense := best.Weight / uint64(best.most>>h.shift-best.least>>h.shift+1) / 4
	for grown := true; grown; {
		grown = false
		for _, b := range parts {
			if b.Weight >= dense && (b.least>>h.shift == best.most>>h.shift+1 || b.most>>h.shift+1 == best.least>>h.shift) {
				best.merge(b)
				grown = true
			}
		}
	}
	return best
}

// spread says where in a variable its samples fell. One with no shape is taken for an array of bytes.
type spread struct {
	variable    *trace.Variable
	shape       trace.Shape
	dimensions  []histogram // of indices from 0
	least, most uint64      // of offsets
	indices     []int64
}

// HasShape reports whether a variable's indices are those of elements, and not of bytes.
func HasShape(v *trace.Variable) bool { return v.Shape.ElementBytes > 0 && len(v.Shape.Dimensions) > 0 }

func newSpread(v *trace.Variable) *spread {
	s := &spread{variable: v, shape: v.Shape, least: math.MaxUint64}
	if !HasShape(v) {
		s.shape = trace.Shape{ElementBytes: 1, Dimensions: make([]trace.Dimension, 1)}
	}
	s.dimensions = make([]histogram, len(s.shape.Dimensions))
	for i := range s.dimensions {
		s.dimensions[i].least = math.MaxUint64
	}
	return s
}

// add gives the offset of the element.
func (s *spread) add(offset uint64, a Amount) uint64 {
	s.least, s.most = min(s.least, offset), max(s.most, offset)
	s.indices = s.shape.Indices(s.indices[:0], offset)
	for i, index := range s.indices {
		n := uint64(index - s.shape.Dimensions[i].Lower)
		s.dimensions[i].add(bucket{n, n, a})
	}
	return offset - offset%uint64(s.shape.ElementBytes)
}

func (s *spread) merge(other *spread) {
	s.least, s.most = min(s.least, other.least), max(s.most, other.most)
	for i := range s.dimensions {
		to, from := &s.dimensions[i], &other.dimensions[i]
		to.cover(from.least, from.most)
		for _, b := range from.parts(buckets) {
			to.add(b)
		}
	}
}

func (s *spread) rangeOf(dimension int, b bucket) IndexRange {
	lower := s.shape.Dimensions[dimension].Lower
	return IndexRange{lower + int64(b.least), lower + int64(b.most), b.Amount}
}

func (s *spread) ranges() [][]IndexRange {
	const most = 16
	all := make([][]IndexRange, len(s.dimensions))
	for i := range all {
		for _, b := range s.dimensions[i].parts(most) {
			all[i] = append(all[i], s.rangeOf(i, b))
		}
	}
	return all
}

// describe says nothing of a scalar, nor of stacks and other mappings, in which an offset means something else on each rank.
func (s *spread) describe(v *Variable, hottest winner) {
	const scalarBytes, enough, oneIn = 16, 10, 10
	own := s.variable
	if !HasShape(own) && (own.Kind == trace.Stack || own.Kind == trace.Unnamed || own.Bytes > 0 && own.Bytes <= scalarBytes) {
		return
	}
	for i := range s.dimensions {
		v.Hot = append(v.Hot, s.rangeOf(i, s.dimensions[i].hot()))
	}
	if hottest.Samples >= enough && hottest.Weight >= v.Weight/oneIn {
		v.Element, v.ElementWeight = s.shape.Indices(nil, hottest.offset), hottest.Weight
	}
}

type element struct {
	variable trace.VariableID
	offset   uint64
}

type winner struct {
	element
	Amount
}

// poll finds the elements that have much of one rank's weight, without counting all. Elements are hashed to places, and each place
// holds Boyer and Moore's vote for a majority. The lead that is left to an element is never more than its weight, and is less by
// about a thousandth of the rank's.
type poll [1 << pollBits]winner

const pollBits = 10

func (p *poll) vote(e element, a Amount) {
	const golden = 0x9e3779b97f4a7c15
	switch w := &p[(e.offset+uint64(e.variable)<<40)*golden>>(64-pollBits)]; {
	case w.element == e:
		w.add(a)
	case w.Weight >= a.Weight:
		w.Amount = Amount{max(w.Samples-1, 0), w.Weight - a.Weight}
	default:
		*w = winner{e, Amount{1, a.Weight - w.Weight}}
	}
}

// count adds those that have a twentieth of their variable's weight on the rank.
func (p *poll) count(elements map[element]Amount, variables map[int32]uint64) {
	for i := range p {
		if w := p[i]; w.Samples > 1 && w.Weight >= variables[int32(w.variable)]/20 {
			w.add(elements[w.element])
			elements[w.element] = w.Amount
		}
	}
}

func hottestElements(elements map[element]Amount) map[trace.VariableID]winner {
	winners := map[trace.VariableID]winner{}
	for e, a := range elements {
		if best, known := winners[e.variable]; !known || cmp.Or(cmp.Compare(a.Weight, best.Weight), cmp.Compare(best.offset, e.offset)) > 0 {
			winners[e.variable] = winner{e, a}
		}
	}
	return winners
}
