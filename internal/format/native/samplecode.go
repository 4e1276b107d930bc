package native

import (
	"encoding/binary"

	"github.com/rankscope/rankscope/internal/trace"
)

const samplesInBlock = 8192

// A stored sample begins with its trace.SampleFlags and these.
const (
	sampleInRegion = 1 << (iota + 4)
	sampleHasAddress
	sampleHasContext // its weight, timer, threads and CPU differ from those of the sample before
	sampleWasMeasured
	modelFlags = sampleInRegion - 1
)

// sampleCoder holds what the samples of a block are stored as differences from.
type sampleCoder struct {
	data  []byte
	count int
	last  trace.Sample
	bases [64]uint64 // where the latest variable of each number, modulo their count, began
	bad   bool
}

func bitIf(bit uint64, on bool) uint64 {
	if on {
		return bit
	}
	return 0
}

func (c *sampleCoder) put(values ...uint64) {
	for _, value := range values {
		c.data = binary.AppendUvarint(c.data, value)
	}
}

func (c *sampleCoder) encode(s *trace.Sample, inRegion bool) {
	last, a := &c.last, s.Access
	flags := uint64(s.Flags) | bitIf(sampleInRegion, inRegion) | bitIf(sampleHasAddress, s.Variable != trace.NoVariable) |
		bitIf(sampleHasContext, s.Weight != last.Weight || s.Timer != last.Timer || s.Thread != last.Thread || s.TID != last.TID || s.CPU != last.CPU) |
		bitIf(sampleWasMeasured, s.Latency != 0 || a != trace.MemoryAccess{Operation: a.Operation})
	c.data = append(c.data, byte(flags), byte(a.Operation))
	c.put(uint64(s.Time-last.Time), uint64(s.Instruction))
	if flags&sampleHasContext != 0 {
		c.put(s.Weight, uint64(s.Timer), uint64(s.Thread+1), uint64(s.TID), uint64(s.CPU+1))
	}
	if flags&sampleHasAddress != 0 {
		base := &c.bases[int(s.Variable)%len(c.bases)]
		c.put(uint64(s.Variable), s.Offset, (s.Address-s.Offset)^*base)
		*base = s.Address - s.Offset
	}
	if flags&sampleWasMeasured != 0 {
		c.put(uint64(s.Latency), uint64(a.Level), uint64(a.Snoop), uint64(a.TLB), bitIf(1, a.Missed)|bitIf(2, a.Locked))
	}
	c.last = *s
	c.count++
}

func (c *sampleCoder) byte() byte {
	if len(c.data) == 0 {
		c.bad = true
		return 0
	}
	first := c.data[0]
	c.data = c.data[1:]
	return first
}

// get reads a number, which may be no greater than most.
func (c *sampleCoder) get(most uint64) uint64 {
	value, length := binary.Uvarint(c.data)
	if length <= 0 || value > most {
		c.bad = true
		return 0
	}
	c.data = c.data[length:]
	return value
}

// decode reads the next sample into c.last, and sets c.bad if it cannot.
func (c *sampleCoder) decode() (inRegion bool) {
	const any32, any64, heaviest = 1<<31 - 1, 1<<64 - 1, 1 << 48
	s, flags := &c.last, c.byte()
	s.Flags, s.Access = trace.SampleFlags(flags&modelFlags), trace.MemoryAccess{Operation: trace.AccessOperation(c.byte())}
	s.Time += trace.Time(c.get(any64))
	s.Instruction = trace.InstructionID(c.get(any32))
	if flags&sampleHasContext != 0 {
		s.Weight, s.Timer = c.get(heaviest), trace.RegionID(c.get(any32))
		s.Thread, s.TID, s.CPU = int32(c.get(any32))-1, int32(c.get(any32)), int32(c.get(any32))-1
	}
	s.Variable, s.Offset, s.Address, s.Latency = trace.NoVariable, 0, 0, 0
	if flags&sampleHasAddress != 0 {
		s.Variable, s.Offset = trace.VariableID(c.get(any32)), c.get(any64)
		base := &c.bases[int(s.Variable)%len(c.bases)]
		*base ^= c.get(any64)
		s.Address = *base + s.Offset
	}
	if a := &s.Access; flags&sampleWasMeasured != 0 {
		s.Latency, a.Level = uint32(c.get(1<<32-1)), trace.Level(c.get(uint64(trace.SomeCache)))
		a.Snoop, a.TLB = trace.Snoop(c.get(uint64(trace.SnoopForwarded))), trace.TLB(c.get(uint64(trace.TLBFaulted)))
		marks := c.get(3)
		a.Missed, a.Locked = marks&1 != 0, marks&2 != 0
	}
	c.bad = c.bad || s.Access.Operation > trace.Execute
	return flags&sampleInRegion != 0
}
