package memory

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

func (f *Fraction) count(known, holds bool, a Amount) {
	if known {
		f.Known += a.Weight
	}
	if known && holds {
		f.add(a)
	}
}

func (t *Tally) count(c *cell) {
	t.add(c.Amount)
	a := c.access
	if t.Stores.count(a.Operation != 0, a.Operation == trace.Store, c.Amount); c.flags&trace.Clocked != 0 {
		t.Chased.count(true, c.flags&trace.Chased != 0, c.Amount)
		t.Distant.count(true, c.flags&trace.Distant != 0, c.Amount)
		return
	}
	t.Latency, t.Timed, t.MaxLatency = t.Latency+c.latency, t.Timed+c.timed, max(t.MaxLatency, c.maxLatency)
	served, remote := a.Level != 0 && !a.Missed, a.Level == trace.RemoteRAM || a.Level == trace.FarRemoteRAM
	t.RAM.count(served, remote || a.Level == trace.LocalRAM, c.Amount)
	t.Remote.count(served, remote, c.Amount)
	t.TLBMisses.count(a.TLB != 0, a.TLB >= trace.TLBMiss, c.Amount)
	// Most accesses are served before any snoop, and some processors then say nothing of one.
	t.Modified.count(a.Snoop != 0 || served && a.Level <= trace.L2, a.Snoop == trace.SnoopModified, c.Amount)
	t.Snooped = t.Snooped || a.Snoop != 0
}

// rowSum is a Row in the making.
type rowSum struct {
	Tally
	variables, lines map[int32]uint64
}

func (s *rowSum) add(j *job, c *cell) {
	if s.count(c); s.lines == nil {
		s.variables, s.lines = map[int32]uint64{}, map[int32]uint64{}
	}
	s.variables[int32(c.variable)] += c.Weight
	s.lines[j.code.LineOf[c.instruction]] += c.Weight
}

func (s *rowSum) row(j *job) Row {
	if s.Samples == 0 {
		return Row{}
	}
	variable, line := heaviest(s.variables), heaviest(s.lines)
	return Row{s.Tally, &j.Sampling.Variables[variable], j.code.Lines[line], s.variables[variable], s.lines[line]}
}

func heaviest(weights map[int32]uint64) int32 {
	return slices.MaxFunc(slices.Collect(maps.Keys(weights)), func(a, b int32) int { return cmp.Or(cmp.Compare(weights[a], weights[b]), cmp.Compare(b, a)) })
}

// sumBy gives a row for each key, largest first.
func sumBy[T any](j *job, cells []cell, keyOf func(*cell) int32, finish func(key int32, row Row) T) (rows []T) {
	sums := map[int32]*rowSum{}
	for i := range cells {
		key := keyOf(&cells[i])
		if sums[key] == nil {
			sums[key] = &rowSum{}
		}
		sums[key].add(j, &cells[i])
	}
	largestFirst := func(a, b int32) int { return cmp.Or(cmp.Compare(sums[b].Weight, sums[a].Weight), cmp.Compare(a, b)) }
	for _, key := range slices.SortedFunc(maps.Keys(sums), largestFirst) {
		rows = append(rows, finish(key, sums[key].row(j)))
	}
	return rows
}

func (j *job) gather(r *Result, s *sums) {
	if s.first <= s.last {
		r.Span = trace.Range{From: s.first, Until: s.last + 1}
	}
	r.Tables = j.tables(s, s.cells.list, r.Measured())
	for _, rank := range s.ranks {
		r.Compute.add(rank.all.Compute)
		r.InMPI.add(rank.all.InMPI)
		r.Tables.Ranks, r.Lost = append(r.Tables.Ranks, rank.all), r.Lost+rank.Lost
	}
	if j.focus == trace.NoVariable {
		return
	}
	own := slices.DeleteFunc(s.cells.list, func(c cell) bool { return c.variable != j.focus })
	r.Focus = &Focus{ID: j.focus, Variable: &j.Sampling.Variables[j.focus], Tables: j.tables(s, own, r.Measured())}
	for _, rank := range s.ranks {
		r.Focus.Ranks = append(r.Focus.Ranks, rank.focused)
	}
	if spread := s.spreads[j.focus]; spread != nil {
		r.Focus.Ranges, r.Focus.Offsets = spread.ranges(), IndexRange{First: int64(spread.least), Last: int64(spread.most)}
	}
}

func (j *job) tables(s *sums, cells []cell, measured bool) (t Tables) {
	inTimer := false
	for i := range cells {
		c := &cells[i]
		instruction := &j.Sampling.Instructions[c.instruction]
		if t.Total.count(c); instruction.Unoptimised {
			t.Unoptimised += c.Weight
		}
		if inTimer = inTimer || c.timer != trace.NoTimer; instruction.Frame.Line == 0 {
			t.NoLine += c.Weight
		}
	}
	winners := hottestElements(s.elements)
	t.Variables = sumBy(j, cells, func(c *cell) int32 { return int32(c.variable) }, func(id int32, row Row) Variable {
		v := Variable{Row: row}
		s.spreads[id].describe(&v, winners[trace.VariableID(id)])
		return v
	})
	t.Lines = sumBy(j, cells, func(c *cell) int32 { return j.code.LineOf[c.instruction] },
		func(id int32, row Row) Place { return Place{Row: row, Frame: j.code.Lines[id], ID: id} })
	t.Functions = sumBy(j, cells, func(c *cell) int32 { return j.code.FunctionOf[c.instruction] },
		func(id int32, row Row) Place { return Place{Row: row, Frame: j.code.Functions[id], ID: id} })
	if inTimer {
		t.Timers = sumBy(j, cells, func(c *cell) int32 { return int32(c.timer) }, func(id int32, row Row) Timer { return Timer{row, trace.RegionID(id)} })
	}
	if measured {
		t.Levels = sumBy(j, cells, func(c *cell) int32 {
			if c.access.Missed && c.access.Level != 0 {
				return -int32(c.access.Level)
			}
			return int32(c.access.Level)
		}, func(id int32, row Row) Level { return Level{row, trace.Level(max(id, -id)), id < 0} })
	}
	return t
}
