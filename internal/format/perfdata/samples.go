package perfdata

import (
	"math"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

const (
	sampleWords = 11
	blockSize   = 4 << 10 // each live process holds one
	batchSize   = 256
)

func writeSample(w *spill.Writer, s *trace.Sample) {
	a := &s.Access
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

func readSample(s *trace.Sample, words []int64) {
	s.Time, s.Weight, s.IP = trace.Time(words[0]), uint64(words[1]), uint64(words[2])
	s.Address, s.Offset = uint64(words[3]), uint64(words[3]-words[4])
	s.Instruction, s.Variable, s.Timer, s.Thread = trace.InstructionID(words[5]), trace.VariableID(words[6]), trace.NoTimer, 0
	s.TID, s.CPU, s.Latency = int32(words[7]), int32(words[8]), uint32(words[9])
	kind, a := words[10], &s.Access
	s.Flags, a.Operation, a.Level = trace.SampleFlags(kind), trace.AccessOperation(kind>>8), trace.Level(kind>>16)
	a.Snoop, a.TLB, a.Missed, a.Locked = trace.Snoop(kind>>24), trace.TLB(kind>>32), kind>>40&1 != 0, kind>>41&1 != 0
}

func since(origin, time uint64) trace.Time { return trace.Time(min(time-origin, math.MaxInt64/2)) }

func (r *run) Samples(number trace.Rank, visit func([]trace.Sample) error) (*trace.Sampled, error) {
	rank, err := r.rank(number)
	if err != nil {
		return nil, err
	}
	batch := make([]trace.Sample, 0, batchSize)
	for _, log := range rank.logs {
		for c := log.Cursor(); c.Next(); {
			if len(batch) == batchSize {
				if err := visit(batch); err != nil {
					return nil, err
				}
				batch = batch[:0]
			}
			batch = batch[:len(batch)+1]
			s := &batch[len(batch)-1]
			readSample(s, c.Record)
			if s.Time = since(r.origin, uint64(s.Time)); int(s.TID) != rank.sampled.PID {
				s.Thread = trace.OtherThread
			}
			if r.cycle != 0 && s.Flags&trace.Clocked != 0 {
				s.Weight = uint64(math.Round(float64(s.Weight) * r.cycle))
			}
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
