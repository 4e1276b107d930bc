package perfdata

import (
	"math"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

const (
	sampleWords = 11
	blockSize   = 4 << 10 // each live process holds one
	batchSize   = 1024
)

func writeSample(w *spill.Writer, s *trace.Sample) {
	a := s.Access
	kind := int64(s.Flags) | int64(a.Operation)<<8 | int64(a.Level)<<16 | int64(a.Snoop)<<24 | int64(a.TLB)<<32
	if a.Missed {
		kind |= 1 << 40
	}
	if a.Locked {
		kind |= 1 << 41
	}
	words := [sampleWords]int64{int64(s.Time), int64(s.Weight), int64(s.IP), int64(s.Address), int64(s.Address - s.Offset),
		int64(s.Instruction), int64(s.Variable), int64(s.TID), int64(s.CPU), int64(s.Latency), kind}
	w.Write(words[:])
}

func readSample(words []int64) trace.Sample {
	kind := words[10]
	return trace.Sample{Time: trace.Time(words[0]), Weight: uint64(words[1]), IP: uint64(words[2]), Address: uint64(words[3]),
		Offset: uint64(words[3] - words[4]), Instruction: trace.InstructionID(words[5]), Variable: trace.VariableID(words[6]),
		Timer: trace.NoTimer, TID: int32(words[7]), CPU: int32(words[8]), Latency: uint32(words[9]), Flags: trace.SampleFlags(kind),
		Access: trace.MemoryAccess{Operation: trace.AccessOperation(kind >> 8), Level: trace.Level(kind >> 16), Snoop: trace.Snoop(kind >> 24),
			TLB: trace.TLB(kind >> 32), Missed: kind>>40&1 != 0, Locked: kind>>41&1 != 0}}
}

func since(origin, time uint64) trace.Time { return trace.Time(min(time-origin, math.MaxInt64/2)) }

func (r *run) Samples(number trace.Rank, visit func([]trace.Sample) error) (*trace.Sampled, error) {
	rank, err := r.rank(number)
	if err != nil {
		return nil, err
	}
	var batch []trace.Sample
	for _, log := range rank.logs {
		for c := log.Cursor(); c.Next(); {
			if len(batch) == batchSize {
				if err := visit(batch); err != nil {
					return nil, err
				}
				batch = batch[:0]
			}
			s := readSample(c.Record)
			if s.Time = since(r.origin, uint64(s.Time)); int(s.TID) != rank.sampled.PID {
				s.Thread = trace.OtherThread
			}
			if r.cycle != 0 && s.Flags&trace.Clocked != 0 {
				s.Weight = uint64(math.Round(float64(s.Weight) * r.cycle))
			}
			batch = append(batch, s)
		}
	}
	if err := r.store.Failure(); err != nil {
		return nil, err
	} else if err := visit(batch); err != nil {
		return nil, err
	}
	sampled := rank.sampled
	return &sampled, nil
}
