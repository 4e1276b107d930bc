package memory

import (
	"math"

	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/trace"
)

type cellKey struct {
	instruction trace.InstructionID
	variable    trace.VariableID
	timer       trace.RegionID
	access      trace.MemoryAccess
	flags       trace.SampleFlags
}

type cell struct {
	cellKey
	Amount
	latency, timed uint64
	maxLatency     uint32
}

// cells are in the order in which they were first met.
type cells struct {
	list  []cell
	index map[cellKey]int32
}

func (c *cells) find(key cellKey) int32 {
	i, known := c.index[key]
	if !known {
		i, c.index[key], c.list = int32(len(c.list)), int32(len(c.list)), append(c.list, cell{cellKey: key})
	}
	return i
}

func (c *cells) add(more []cell) {
	for i := range more {
		at := c.find(more[i].cellKey)
		from, to := &more[i], &c.list[at]
		to.add(from.Amount)
		to.latency, to.timed, to.maxLatency = to.latency+from.latency, to.timed+from.timed, max(to.maxLatency, from.maxLatency)
	}
}

// sums are those of some ranks. They do not depend on the order in which ranks are added.
type sums struct {
	cells       cells
	spreads     []*spread // by variable; nil until it has a sample
	elements    map[element]Amount
	ranks       []rankSums
	first, last trace.Time
}

type rankSums struct {
	samples.Rank
	all, focused Rank
}

func (s *sums) merge(other *sums) {
	s.cells.add(other.cells.list)
	for v, more := range other.spreads {
		if s.spreads[v] == nil {
			s.spreads[v] = more
		} else if more != nil {
			s.spreads[v].merge(more)
		}
	}
	for e, more := range other.elements {
		more.add(s.elements[e])
		s.elements[e] = more
	}
	s.ranks, s.first, s.last = append(s.ranks, other.ranks...), min(s.first, other.first), max(s.last, other.last)
}

// reader sums one rank after another.
type reader struct {
	*job
	sums
	// These are of the rank in hand.
	own    cells
	recent []int32 // by instruction, a guess at its cell
	kinds  [(trace.Clocked | trace.InMPI) + 1]Amount
	poll   poll
}

func newReader(j *job) *reader {
	r := &reader{job: j, own: cells{index: map[cellKey]int32{}}, recent: make([]int32, len(j.Sampling.Instructions))}
	r.sums = sums{cells: cells{index: map[cellKey]int32{}}, spreads: make([]*spread, len(j.Sampling.Variables)), elements: map[element]Amount{},
		first: math.MaxInt64, last: math.MinInt64}
	return r
}

func (r *reader) Begin(trace.Rank) {
	r.own.list = r.own.list[:0]
	clear(r.own.index)
	clear(r.kinds[:])
	clear(r.poll[:])
}

func (r *reader) Visit(batch []trace.Sample) {
	if len(batch) > 0 {
		r.first, r.last = min(r.first, batch[0].Time), max(r.last, batch[len(batch)-1].Time)
	}
	for i := range batch {
		s := &batch[i]
		one := Amount{1, s.Weight}
		if r.kinds[s.Flags&(trace.Clocked|trace.InMPI)].add(one); !HasAddress(s) {
			continue
		}
		key, at := cellKey{s.Instruction, s.Variable, s.Timer, s.Access, s.Flags}, r.recent[s.Instruction]
		if int(at) >= len(r.own.list) || r.own.list[at].cellKey != key {
			at = r.own.find(key)
			r.recent[s.Instruction] = at
		}
		c := &r.own.list[at]
		if c.add(one); s.Latency > 0 && s.Flags&trace.Clocked == 0 {
			c.latency, c.timed, c.maxLatency = c.latency+uint64(s.Latency)*s.Weight, c.timed+s.Weight, max(c.maxLatency, s.Latency)
		}
		if r.spreads[s.Variable] == nil {
			r.spreads[s.Variable] = newSpread(&r.Sampling.Variables[s.Variable])
		}
		r.poll.vote(element{s.Variable, r.spreads[s.Variable].add(s.Offset, one)}, one)
	}
}

// HasAddress reports whether a sample is in the tables.
func HasAddress(s *trace.Sample) bool {
	return s.Variable != trace.NoVariable && s.Flags&trace.InMPI == 0
}

func (r *reader) End(sampled *samples.Rank) {
	var kind trace.SampleFlags
	if sampled.Method == trace.Timer {
		kind = trace.Clocked
	}
	rank := Rank{Rank: sampled.Rank, PID: sampled.PID, Machine: sampled.Machine, Lost: sampled.Lost, Compute: r.kinds[kind], InMPI: r.kinds[kind|trace.InMPI]}
	rank.Host, rank.Program = r.whose(rank.Rank)
	own := rankSums{*sampled, rank, rank}
	var all, focused rowSum
	for i := range r.own.list {
		c := &r.own.list[i]
		if all.add(r.job, c); c.variable == r.focus {
			focused.add(r.job, c)
		}
	}
	own.all.Row, own.focused.Row, own.all.Shares = all.row(r.job), focused.row(r.job), map[*trace.Variable]float64{}
	for v, weight := range all.variables {
		if share := samples.Part(weight, all.Weight); share >= 0.01 {
			own.all.Shares[&r.Sampling.Variables[v]] = share
		}
	}
	r.poll.count(r.elements, all.variables)
	r.cells.add(r.own.list)
	r.ranks = append(r.ranks, own)
}
