package native

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/symbol"
	"github.com/rankscope/rankscope/internal/trace"
)

func randomSamples(seed uint64, count int) (samples []trace.Sample) {
	random := rand.New(rand.NewPCG(seed, 0))
	var time trace.Time
	for range count {
		time += trace.Time(random.Int64N(1 << 22))
		s := trace.Sample{Time: time, Weight: 1 << random.IntN(2), Variable: trace.VariableID(random.IntN(100) - 1), Timer: trace.RegionID(random.IntN(2)),
			Thread: random.Int32N(2) - 1, TID: 4000, CPU: random.Int32N(2) - 1, Flags: trace.SampleFlags(random.IntN(modelFlags + 1))}
		if s.Variable != trace.NoVariable {
			s.Address, s.Offset, s.Access.Operation = random.Uint64(), random.Uint64N(1<<30), trace.Store
		}
		if random.IntN(2) == 0 {
			s.Latency = random.Uint32()
			s.Access = trace.MemoryAccess{Operation: trace.Load, Level: trace.Level(random.IntN(int(trace.SomeCache) + 1)), Missed: random.IntN(2) == 0,
				Snoop: trace.SnoopForwarded, TLB: trace.TLBFaulted, Locked: random.IntN(2) == 0}
		}
		samples = append(samples, s)
	}
	return samples
}

// sampleFileOf stores the samples in two goes.
func sampleFileOf(samples []trace.Sample) (data []byte) {
	w := NewSampleWriter(&trace.Machine{Model: "any"})
	w.Instruction(RawInstruction{CodeAddress: CodeAddress{w.Module(symbol.Module{Path: "/app"}), 0x1234}})
	for i := range samples {
		if w.Add(&samples[i], false); i == len(samples)/2 {
			data = w.Take(SampleFacts{Lost: 1})
		}
	}
	return append(data, w.Take(SampleFacts{Lost: 2, Ended: true})...)
}

func samplesIn(data []byte) (samples []trace.Sample, f *sampleFile, err error) {
	f, err = parseSampleFile(bytes.NewReader(data), func(_ *sampleFile, count int, packed []byte) error {
		unpacked, err := unpacker().DecodeAll(packed, nil)
		c := sampleCoder{data: unpacked, bad: err != nil}
		for range count {
			if c.decode(); c.bad {
				return errBadSamples
			}
			samples = append(samples, c.last)
		}
		return nil
	})
	return samples, f, err
}

func TestSamplesAreReadAsWritten(t *testing.T) {
	want := randomSamples(1, 3*samplesInBlock)
	got, f, err := samplesIn(sampleFileOf(want))
	if err != nil || f.damage != nil {
		t.Fatal(err, f)
	}
	if !slices.Equal(got, want) || f.facts.Lost != 2 || !f.facts.Ended || f.machine.Model != "any" || f.module(f.Instructions[0].Module).Path != "/app" {
		t.Errorf("got %d samples of %d, and %+v", len(got), len(want), f)
	}
}

func TestACutOrDamagedFileOfSamplesGivesOnlyTrueOnes(t *testing.T) {
	want := randomSamples(2, 10)
	whole := sampleFileOf(want)
	for at := samplesHead; at < len(whole); at++ {
		got, f, err := samplesIn(whole[:at])
		if err != nil || f.damage != nil || f.facts.Ended || !slices.Equal(got, want[:len(got)]) {
			t.Fatalf("cut at %d: %d samples, %+v, %v", at, len(got), f, err)
		}
		damaged := slices.Clone(whole)
		damaged[at] ^= 0x10
		if got, f, err = samplesIn(damaged); err != nil || !slices.Equal(got, want[:len(got)]) || len(got) < len(want) && f.facts.Ended {
			t.Fatalf("damaged at %d: %d samples, %+v, %v", at, len(got), f, err)
		}
	}
}

func FuzzSamples(f *testing.F) {
	f.Add(sampleFileOf(randomSamples(3, 5)))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _, _ = samplesIn(data)
		// Checksums keep made-up bytes from the decoder, so it gets them directly too.
		for c := (sampleCoder{data: data}); !c.bad; {
			if c.decode(); !c.bad && (c.last.Variable < trace.NoVariable || c.last.Instruction < 0 || c.last.Access.Level > trace.SomeCache) {
				t.Fatalf("accepted %+v", c.last)
			}
		}
	})
}
