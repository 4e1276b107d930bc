package perfdata

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/trace"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func words(values ...uint64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

func halves(values ...uint32) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

func padded(text string) []byte { return append([]byte(text), make([]byte, 8-len(text)%8)...) }
func sized(text string) []byte  { return append(halves(uint32(len(padded(text)))), padded(text)...) }

func recordOf(kind uint32, misc uint64, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append(words(uint64(kind)|misc<<32|uint64(8+len(body))<<48), body...)
}

// attribute has the samples of `perf mem record`: identifier, IP, TID, time, address, period, weight and source.
func attribute(kind uint32, config, precision uint64) []byte {
	const fields, mmapData, sampleIDAll = 0x1c10f, 1 << 17, 1 << 18
	return words(uint64(kind)|64<<32, config, 1000, fields, 0, mmapData|sampleIDAll|precision<<15, 0, 0)
}

var (
	clockEvent  = attribute(1, 0, 0)
	cyclesEvent = attribute(0, 0, 3)
	pebsEvent   = attribute(4, 0x1cd, 3)
	ibsEvent    = attribute(11, 0, 0)
	faultsEvent = attribute(1, 2, 0)
	round       = recordOf(recordRound, 0)
)

// made is a sample. Its event is an index.
type made struct{ event, pid, time, ip, address, period, source uint64 }

const loadFromL2 = 0x10468100442

func (m made) record() []byte {
	const exactlyInUser = 2 | 1<<14
	return recordOf(perf.RecordSample, exactlyInUser, words(m.event+1, m.ip, m.pid<<32|m.pid, m.time, m.address, m.period, 77, m.source))
}

func other(kind uint32, misc, pid, time uint64, parts ...[]byte) []byte {
	return recordOf(kind, misc, append(parts, words(pid<<32|pid, time, 1))...)
}

func mmap(pid, time, start, size, offset uint64, executable bool, path string) []byte {
	protection := uint64(3)
	if executable {
		protection = 5
	}
	return other(10, 2, pid, time, words(pid<<32|pid, start, size, offset, 0, 0, 0, protection), padded(path))
}

func fork(pid, parent, time uint64) []byte {
	return other(7, 0, parent, time, words(parent<<32|pid, parent<<32|pid, time))
}

func exit(pid, time uint64) []byte { return other(4, 0, pid, time, words(pid, pid, time)) }

func execute(pid, time uint64, name string) []byte {
	return other(3, 1<<13, pid, time, words(pid<<32|pid), padded(name))
}

// content is that of a file.
type content struct {
	events, records [][]byte
	features        map[uint64][]byte
}

func (c content) file() []byte {
	var ids, table []byte
	for i, e := range c.events {
		ids, table = append(ids, words(uint64(i+1))...), slices.Concat(table, e, words(fileHeaderSize+uint64(8*i), 8))
	}
	records := slices.Concat(c.records...)
	start := uint64(fileHeaderSize + len(ids) + len(table))
	var present uint64
	var sections, features []byte
	for _, number := range slices.Sorted(maps.Keys(c.features)) {
		at := start + uint64(len(records)+sectionSize*len(c.features)+len(features))
		present, sections = present|1<<number, append(sections, words(at, uint64(len(c.features[number])))...)
		features = append(features, c.features[number]...)
	}
	return slices.Concat([]byte(magic), words(fileHeaderSize, 80, uint64(fileHeaderSize+len(ids)), uint64(len(table)),
		start, uint64(len(records)), 0, 0, present, 0, 0, 0), ids, table, records, sections, features)
}

func (c content) pipe() []byte {
	data := append([]byte(magic), words(pipeHeaderSize)...)
	for i, e := range c.events {
		data = append(data, recordOf(recordAttribute, 0, e, words(uint64(i+1)))...)
	}
	for _, number := range slices.Sorted(maps.Keys(c.features)) {
		data = append(data, recordOf(recordFeature, 0, words(number), c.features[number])...)
	}
	return append(data, slices.Concat(c.records...)...)
}

func readBytes(data []byte) (*run, error) {
	return read("perf.data", io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), time.Now())
}

func mustRead(t testing.TB, data []byte) *result {
	t.Helper()
	run, err := readBytes(data)
	must(t, err)
	return collect(t, run)
}

type result struct {
	*trace.Definitions
	samples  []sample // rank after rank
	programs []string
	lost     int64
}

type sample struct {
	trace.Sample
	*trace.Sampled
	Module, Function, variable string
	Line                       int
	rank                       trace.Rank
}

// collect also checks what the model promises.
func collect(t testing.TB, run trace.Run) *result {
	t.Helper()
	r := &result{Definitions: run.Definitions()}
	for _, rank := range r.Recorded {
		process, err := run.Process(rank)
		must(t, err)
		first, last := len(r.samples), process.Begin
		sampled, err := r.Sampling.Source.Samples(rank, func(batch []trace.Sample) error {
			for _, s := range batch {
				if s.Time < max(last, 0) || s.Time > process.End || s.Flags&trace.InMPI != 0 && s.Variable != trace.NoVariable {
					t.Fatalf("after %d, in %+v: %+v", last, process, s)
				}
				f := r.Sampling.Instructions[s.Instruction].Frame
				whole := sample{Sample: s, Module: f.Module, Function: f.Function, Line: f.Line, rank: rank}
				if s.Variable != trace.NoVariable {
					whole.variable = r.Sampling.Variables[s.Variable].Name
				}
				r.samples, last = append(r.samples, whole), s.Time
			}
			return nil
		})
		must(t, err)
		for i := first; i < len(r.samples); i++ {
			r.samples[i].Sampled = sampled
		}
		r.programs, r.lost = append(r.programs, strings.Join(process.Command, " ")), r.lost+sampled.Lost
	}
	if int64(len(r.samples)) != r.Sampling.Count {
		t.Fatalf("%d samples of %d", len(r.samples), r.Sampling.Count)
	}
	return r
}

// clock writes a sample's time as perf does.
func (r *result) clock(s sample) string {
	at := r.ClockOrigin + int64(s.Time)
	return fmt.Sprintf("%d.%09d", at/1e9, at%1e9)
}

func (r *result) wantWarning(t testing.TB, text string) {
	t.Helper()
	if all := strings.Join(slices.Concat(r.Warnings, r.Sampling.Warnings), "\n"); !strings.Contains(all, text) {
		t.Errorf("no warning has %q:\n%s", text, all)
	}
}

// want compares a line for each sample.
func (r *result) want(t testing.TB, describe func(sample) string, want ...string) {
	t.Helper()
	var got []string
	for _, s := range r.samples {
		got = append(got, describe(s))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
