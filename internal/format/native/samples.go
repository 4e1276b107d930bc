package native

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/format/samplenames"
	"github.com/rankscope/rankscope/internal/trace"
)

// sampleSource reads the samples of an open recording.
type sampleSource struct {
	*run
	sampleNumbers
}

// sampleNumbers gives the keys of instructions and variables their places in a Sampling.
type sampleNumbers struct {
	sampling     *trace.Sampling
	instructions map[string]trace.InstructionID
	variables    map[string][]part
}

// part is where a variable lies within what the sampler took for one.
type part struct {
	offset uint64
	id     trace.VariableID
}

// The definitions of a running job may be newer than its names.
const (
	unknownInstruction trace.InstructionID = 0
	unknownVariable    trace.VariableID    = 0
)

func (r *run) defineSampling(request string, ranksAreFinal bool) error {
	d := &r.definitions
	names, problems, err := finishSamples(d.Path, d.Recorded, ranksAreFinal)
	if err != nil {
		return err
	}
	d.Sampling = &trace.Sampling{Memory: strings.HasPrefix(request, "memory"), Limited: names.Limited, Count: names.Count, Warnings: problems}
	d.Sampling.Source = &sampleSource{r, numberNames(d.Sampling, names)}
	return nil
}

// numberNames adds instructions and variables to a Sampling.
func numberNames(sampling *trace.Sampling, names sampleNames) sampleNumbers {
	s := sampleNumbers{sampling, map[string]trace.InstructionID{}, map[string][]part{}}
	sampling.Instructions = []trace.Instruction{unknownInstruction: {}}
	for _, key := range slices.Sorted(maps.Keys(names.Instructions)) {
		s.instructions[key] = trace.InstructionID(len(sampling.Instructions))
		sampling.Instructions = append(sampling.Instructions, names.Instructions[key])
	}
	var list samplenames.Variables
	list.Add(samplenames.OtherMemory)
	for _, key := range slices.Sorted(maps.Keys(names.Variables)) { // registered names come before static ones, and so stay plain
		for _, m := range names.Variables[key] {
			s.variables[key] = append(s.variables[key], part{m.Offset, list.Add(m.Variable)})
		}
	}
	sampling.Variables = list.All()
	return s
}

// sampleReader turns one rank's samples into the model's.
type sampleReader struct {
	*sampleSource
	scale        scale
	timers       map[trace.RegionID]trace.RegionID // by the number of a path's record
	threads      []uint16
	instructions []trace.InstructionID
	variables    [][]part
	unpacked     []byte
	batch        []trace.Sample
}

func (s *sampleSource) Samples(rank trace.Rank, visit func([]trace.Sample) error) (*trace.Sampled, error) {
	opened, err := s.open(rank, withoutTails)
	if err != nil {
		return nil, err
	}
	if failure := opened.file.process.get("sample_failure"); failure != "" {
		return &trace.Sampled{Failure: failure}, nil
	} else if opened.file.process.get("sample") == "" {
		return &trace.Sampled{Failure: "it was run without --memory or --sample"}, nil
	}
	r := sampleReader{sampleSource: s, scale: opened.file.scale, threads: opened.file.threadNumbers(), timers: map[trace.RegionID]trace.RegionID{}}
	for _, record := range opened.file.records {
		if region, known := opened.timers[uint64(record.item())-firstTimer]; known && record.kind() == kindPath {
			r.timers[trace.RegionID(record.Detail)] = region
		}
	}
	path := samplesPath(s.definitions.Path, rank)
	f, err := readSampleFile(path, func(f *sampleFile, count int, packed []byte) error {
		if err := r.decode(f, count, packed); err != nil || len(r.batch) == 0 {
			return err
		}
		return visit(r.batch)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return &trace.Sampled{Failure: "its file in " + samplesName + "/ is missing: the sampler was killed or could not write, or the folder was not copied whole"}, nil
	} else if err != nil {
		return nil, err
	}
	sampled := &trace.Sampled{Method: f.facts.Method, Lost: f.facts.Lost, Cut: !f.facts.Ended, Notes: f.facts.Notes, PID: f.facts.PID, Machine: f.machine}
	if f.damage != nil {
		sampled.Notes = append(sampled.Notes, fmt.Sprintf("%s: %v. The samples after that are lost.", path, f.damage))
	}
	return sampled, nil
}

func (r *sampleReader) decode(f *sampleFile, count int, packed []byte) (err error) {
	for _, i := range f.Instructions[len(r.instructions):] {
		r.instructions = append(r.instructions, r.sampleSource.instructions[f.instructionKey(i)])
	}
	for _, v := range f.Variables[len(r.variables):] {
		r.variables = append(r.variables, r.sampleSource.variables[f.variableKey(v)])
	}
	if r.unpacked, err = unpacker().DecodeAll(packed, r.unpacked[:0]); err != nil {
		return errBadSamples
	}
	c := sampleCoder{data: r.unpacked}
	r.batch = r.batch[:0]
	path, timer := trace.RegionID(0), trace.NoTimer
	for range count {
		inRegion := c.decode()
		if c.bad || int(c.last.Instruction) >= len(r.instructions) || int(c.last.Variable) >= len(r.variables) {
			return errBadSamples
		} else if r.sampling.Limited && !inRegion {
			continue
		}
		r.batch = append(r.batch, c.last)
		s := &r.batch[len(r.batch)-1]
		if s.Timer != path {
			path, timer = s.Timer, trace.NoTimer
			if region, known := r.timers[path]; known {
				timer = region
			}
		}
		s.Time, s.Timer = r.scale.timeOfMonotonic(int64(s.Time)), timer
		s.IP, s.Instruction = f.Instructions[s.Instruction].IP, r.instructions[s.Instruction]
		if thread, known := slices.BinarySearch(r.threads, uint16(s.Thread)); known && s.Thread >= 0 {
			s.Thread = int32(thread)
		} else {
			s.Thread = trace.OtherThread
		}
		if s.Variable != trace.NoVariable {
			within := partAt(r.variables[s.Variable], s.Offset)
			s.Variable, s.Offset = within.id, s.Offset-within.offset
		}
	}
	return nil
}

func partAt(parts []part, offset uint64) part {
	after, _ := slices.BinarySearchFunc(parts, offset, func(p part, offset uint64) int { return cmp.Or(cmp.Compare(p.offset, offset), -1) })
	if after == 0 {
		return part{id: unknownVariable}
	}
	return parts[after-1]
}
