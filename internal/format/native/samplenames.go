package native

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rankscope/rankscope/internal/format/samplenames"
	"github.com/rankscope/rankscope/internal/symbol"
	"github.com/rankscope/rankscope/internal/trace"
)

// sampleNames is the content of samples/names.json, which is to samples what names.json is to call sites.
type sampleNames struct {
	Format  int   `json:"format"`
	Final   bool  `json:"final"`
	Count   int64 `json:"count"`
	Limited bool  `json:"limited,omitempty"`
	// These are by instructionKey and variableKey.
	Instructions map[string]trace.Instruction `json:"instructions"`
	Variables    map[string][]member          `json:"variables"`
}

// member is a part of a variable that has a name of its own, as in a common block. Most variables have one.
type member struct {
	Offset uint64 `json:"offset,omitempty"`
	trace.Variable
}

func (d *sampleDefinitions) instructionKey(i RawInstruction) string {
	return d.module(i.Module).appendKey(i.Area, i.Offset)
}

func (d *sampleDefinitions) variableKey(v RawVariable) string {
	switch v.Kind {
	case trace.Static:
		return d.module(v.Module).appendKey("static", v.Offset)
	case trace.Heap:
		key := "heap"
		for _, a := range v.Stack {
			key = d.module(a.Module).appendKey(key, a.Offset)
		}
		return key
	}
	return fmt.Sprintf("%s %q %v", v.Kind, v.Name, v.Shape)
}

// sampleSurvey is what a pass over all files of samples finds.
type sampleSurvey struct {
	lock         sync.Mutex
	names        sampleNames
	instructions map[string]func(*samplenames.Namer) (trace.Instruction, bool)
	variables    map[string]func(*samplenames.Namer) ([]member, bool)
	largest      map[string]int64 // of each variable's blocks
}

func newSampleSurvey() *sampleSurvey {
	return &sampleSurvey{names: sampleNames{Format: Version, Final: true}, largest: map[string]int64{},
		instructions: map[string]func(*samplenames.Namer) (trace.Instruction, bool){},
		variables:    map[string]func(*samplenames.Namer) ([]member, bool){}}
}

func (s *sampleSurvey) add(f *sampleFile) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.names.Count += f.count
	s.names.Limited = s.names.Limited || f.facts.Limited
	s.names.Final = s.names.Final && f.facts.Ended
	for _, i := range f.Instructions {
		m := f.module(i.Module)
		s.instructions[f.instructionKey(i)] = func(n *samplenames.Namer) (trace.Instruction, bool) {
			if m.Path == "" {
				return trace.Instruction{Frame: trace.Frame{Function: i.Area}}, true
			}
			return n.Instruction(m.identity(), i.Offset)
		}
	}
	modules := sampleDefinitions{Modules: f.Modules}
	for _, v := range f.Variables {
		key := f.variableKey(v)
		s.largest[key] = max(s.largest[key], v.Bytes)
		s.variables[key] = func(n *samplenames.Namer) ([]member, bool) { return modules.nameVariable(n, v) }
	}
}

func (d *sampleDefinitions) nameVariable(n *samplenames.Namer, v RawVariable) (members []member, sure bool) {
	switch v.Kind {
	case trace.Static:
		found, sure := n.Statics(d.module(v.Module).identity(), symbol.Object{Symbol: v.Symbol, Start: v.Offset, Size: uint64(v.Bytes)})
		for _, m := range found {
			members = append(members, member{m.Offset, m.Variable})
		}
		return members, sure
	case trace.Heap:
		var stack []samplenames.Return
		for _, a := range v.Stack {
			stack = append(stack, samplenames.Return{Module: d.module(a.Module).identity(), Address: a.Offset})
		}
		v.Frame, sure = n.Allocation(stack)
		if v.Name = "heap at " + v.Frame.Place(); v.Frame.Line == 0 && v.Frame.Function != "" {
			v.Name = "heap in " + v.Frame.Function + " at " + v.Frame.Place()
		}
		return []member{{Variable: v.Variable}}, sure
	}
	return []member{{Variable: v.Variable}}, true
}

// nameAll names what is not in known, and adds it to that if it is sure. It returns all names.
func nameAll[T any](n *samplenames.Namer, wanted map[string]func(*samplenames.Namer) (T, bool), known map[string]T) map[string]T {
	all := maps.Clone(known)
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if _, has := known[key]; has {
			continue
		}
		name, sure := wanted[key](n)
		if all[key] = name; sure {
			known[key] = name
		}
	}
	return all
}

// finishSamples gives the names of a recording's samples, and stores them if it can. It may be repeated at any time.
func finishSamples(dir string, ranks []trace.Rank, ranksAreFinal bool) (names sampleNames, problems []string, err error) {
	path := filepath.Join(dir, samplesName, namesName)
	var known sampleNames
	if err := readJSON(path, &known); isNewer(err) {
		return names, nil, err
	} else if err != nil || known.Instructions == nil || known.Variables == nil {
		known = sampleNames{Instructions: map[string]trace.Instruction{}, Variables: map[string][]member{}}
	} else if known.Final {
		return known, nil, nil
	}
	s := surveySamples(dir, ranks)
	n := samplenames.New()
	defer n.Close()
	before := len(known.Instructions) + len(known.Variables)
	names = s.names
	names.Instructions, names.Variables = nameAll(n, s.instructions, known.Instructions), nameAll(n, s.variables, known.Variables)
	for key, members := range names.Variables {
		if len(members) == 1 && members[0].Kind == trace.Heap {
			members[0].Bytes = max(members[0].Bytes, s.largest[key])
		}
	}
	stored, now := names, len(known.Instructions)+len(known.Variables)
	stored.Instructions, stored.Variables = known.Instructions, known.Variables
	stored.Final = names.Final && ranksAreFinal && now == len(names.Instructions)+len(names.Variables)
	if problems = n.Problems(); stored.Final || now > before {
		if err := writeJSON(path, stored); err != nil && now > before {
			problems = append(problems, fmt.Sprintf("the names of samples could not be stored (%v), so this run "+
				"needs its program unchanged until `rankscope report` can write to it", errors.Unwrap(err)))
		}
	}
	return names, problems, nil
}

// surveySamples leaves it to the reading of each rank to say what is wrong with its file.
func surveySamples(dir string, ranks []trace.Rank) *sampleSurvey {
	s := newSampleSurvey()
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for _, rank := range ranks {
		group.Go(func() error {
			f, err := readSampleFile(samplesPath(dir, rank), skipSamples)
			if errors.Is(err, fs.ErrNotExist) && !expectsSamples(dir, rank) {
				return nil
			} else if err != nil {
				f = &sampleFile{}
			}
			s.add(f)
			return nil
		})
	}
	_ = group.Wait()
	return s
}

func expectsSamples(dir string, rank trace.Rank) bool {
	f, err := readCounters(rankPath(dir, rank))
	return err == nil && f.process.get("sample") != "" && f.process.get("sample_failure") == ""
}
