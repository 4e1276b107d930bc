package native

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
)

// A rank's samples are in a file of their own, since another process writes them. docs/run-folder.md has its layout.
const (
	samplesName   = "samples"
	samplesSuffix = ".samples"
	samplesMagic  = "RANKSAMP"
	samplesHead   = 16
)

// The kinds of block in a file of samples.
const (
	blockMachine = iota + 1
	blockFacts
	blockDefinitions
	blockSamples
)

// SamplesPath gives the file of samples that goes with a rank's file, or "" if that has no place in its run yet.
func SamplesPath(rankFile string) string {
	number, placed := strings.CutSuffix(filepath.Base(rankFile), rankSuffix)
	if !placed {
		return ""
	}
	return filepath.Join(filepath.Dir(rankFile), "..", samplesName, number+samplesSuffix)
}

// SampleFacts is what the sampler says of a rank. Later facts replace earlier ones.
type SampleFacts struct {
	PID     int                `json:"pid"`
	Method  trace.SampleMethod `json:"method,omitempty"`
	Notes   []string           `json:"notes,omitempty"`
	Lost    int64              `json:"lost,omitempty"`
	Limited bool               `json:"limited,omitempty"` // the rank has begun a region
	Ended   bool               `json:"ended,omitempty"`
}

// ModuleID numbers the modules of one file of samples from 1. It is 0 for code that is in no file.
type ModuleID int32

// CodeAddress is an ELF virtual address in a module.
type CodeAddress struct {
	Module ModuleID `json:"module,omitempty"`
	Offset uint64   `json:"offset,omitempty"`
}

// RawInstruction is an instruction that is yet to be named.
type RawInstruction struct {
	CodeAddress
	IP   uint64 `json:"ip"`
	Area string `json:"area,omitempty"` // the name of its mapping, if it is in no module
}

// RawVariable is a variable as the sampler knows it. A static one has an address and a symbol, and a heap one a stack.
type RawVariable struct {
	trace.Variable
	CodeAddress
	Symbol string        `json:"symbol,omitempty"`
	Stack  []CodeAddress `json:"stack,omitempty"`
}

// sampleDefinitions add to those of the blocks before.
type sampleDefinitions struct {
	Modules      []module         `json:"modules,omitempty"`
	Instructions []RawInstruction `json:"instructions,omitempty"`
	Variables    []RawVariable    `json:"variables,omitempty"`
}

func (d *sampleDefinitions) add(more sampleDefinitions) {
	d.Modules = append(d.Modules, more.Modules...)
	d.Instructions = append(d.Instructions, more.Instructions...)
	d.Variables = append(d.Variables, more.Variables...)
}

func (d *sampleDefinitions) module(id ModuleID) module {
	if id < 1 || int(id) > len(d.Modules) {
		return module{}
	}
	return d.Modules[id-1]
}

// sampleFile is what has been read of a file of samples so far.
type sampleFile struct {
	sampleDefinitions
	facts   SampleFacts
	machine *trace.Machine
	count   int64
	damage  error // why the rest could not be read, unless it has merely been cut off
}

// readSampleFile hands each block of samples to visit, still packed, with the definitions up to there in f.
func readSampleFile(path string, visit func(f *sampleFile, count int, packed []byte) error) (*sampleFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	f, err := parseSampleFile(bufio.NewReaderSize(file, 64<<10), visit)
	if f == nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, err
}

func skipSamples(*sampleFile, int, []byte) error { return nil }

// onward serves readBlock, which reads in order, from a stream.
type onward struct{ io.Reader }

func (o onward) ReadAt(data []byte, _ int64) (int, error) { return io.ReadFull(o, data) }

// errBadSamples is visit's answer to a block that cannot be decoded.
var errBadSamples = errors.New("a block of samples makes no sense")

func parseSampleFile(source io.Reader, visit func(f *sampleFile, count int, packed []byte) error) (*sampleFile, error) {
	f := &sampleFile{}
	var head [samplesHead]byte
	if _, err := io.ReadFull(source, head[:]); err != nil {
		return f, nil
	} else if string(head[:len(samplesMagic)]) != samplesMagic {
		return nil, errors.New("it is not a file of samples")
	} else if version := int(order.Uint32(head[len(samplesMagic):])); version > Version {
		return nil, newerError{version}
	}
	var b block
	for offset := int64(samplesHead); f.damage == nil; offset += b.size() {
		var err error
		if b, err = readBlock(onward{source}, offset, blockLimit, b.payload); err != nil {
			if _, more := source.Read(head[:1]); more == nil {
				f.damage = err
			}
			break
		}
		if b.kind != blockSamples {
			f.damage = f.define(b)
		} else if len(b.payload) < 4 || order.Uint32(b.payload) > samplesInBlock {
			f.damage = errBadSamples
		} else if err := visit(f, int(order.Uint32(b.payload)), b.payload[4:]); errors.Is(err, errBadSamples) {
			f.damage = err
		} else if err != nil {
			return f, err
		} else {
			f.count += int64(order.Uint32(b.payload))
		}
	}
	return f, nil
}

func (f *sampleFile) define(b block) error {
	var more sampleDefinitions
	var value any
	switch b.kind {
	case blockMachine:
		value = &f.machine
	case blockFacts:
		f.facts, value = SampleFacts{}, &f.facts
	case blockDefinitions:
		value = &more
	default:
		return nil
	}
	text, err := unpacker().DecodeAll(b.payload, nil)
	if err == nil {
		err = json.Unmarshal(text, value)
	}
	f.add(more)
	return err
}

func samplesPath(dir string, rank trace.Rank) string { return SamplesPath(rankPath(dir, rank)) }
