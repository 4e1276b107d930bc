// Package perfdata reads the output of `perf record` and `perf mem record` as a run that has only samples.
//
// The file mixes the records of all processes, and a sample means something only with the mappings of its moment. So
// Open makes one pass (header.go, records.go), puts the records in order of time and replays them (replay.go), names
// each sample (names.go), and appends it to a compact log of its process (samples.go), from which ranks are read.
package perfdata

import (
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// Find gives the path itself if it is a file of perf's, and the main file of a folder that perf made.
func Find(path string) []string {
	for _, name := range []string{path, filepath.Join(path, "data")} {
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && hasMagic(name) {
			return []string{name}
		}
	}
	return nil
}

func hasMagic(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [len(magic)]byte
	_, err = io.ReadFull(file, start[:])
	text := string(start[:])
	return err == nil && (text == magic || text == swappedMagic || text == oldMagic)
}

// Open reads a whole file.
func Open(path string) (trace.Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	r, err := read(path, io.NewSectionReader(file, 0, info.Size()), info.ModTime())
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return r, nil
}

// read gives errors that go on from the file's name.
func read(path string, file *io.SectionReader, written time.Time) (*run, error) {
	h, err := readHeader(file)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path + ".0"); err == nil && h.isFolder {
		return nil, fmt.Errorf("was recorded with --threads, whose files rankscope does not read. Record without that")
	}
	p := newReplay(h, written)
	defer p.names.close()
	if err := p.readAll(newRecords(file, h)); err != nil {
		p.store.Close()
		return nil, err
	}
	r, err := p.finish(path)
	if err != nil {
		p.store.Close()
	}
	return r, err
}

type run struct {
	definitions trace.Definitions
	ranks       []rank
	store       *spill.Store // its file goes when the run is collected
	origin      uint64       // of the records' clock
	cycle       float64      // nanoseconds, if time was sampled in cycles; else 0
}

type rank struct {
	process trace.Process
	sampled trace.Sampled
	logs    []spill.Log
}

func (r *run) Definitions() *trace.Definitions { return &r.definitions }

func (r *run) rank(rank trace.Rank) (*rank, error) {
	if rank < 0 || int(rank) >= len(r.ranks) {
		return nil, fmt.Errorf("%s has no rank %d", r.definitions.Path, rank)
	}
	return &r.ranks[rank], nil
}

func (r *run) Process(number trace.Rank) (*trace.Process, error) {
	rank, err := r.rank(number)
	if err != nil {
		return nil, err
	}
	process := rank.process
	process.Threads = []trace.Thread{{}}
	return &process, nil
}

func (r *run) Streams(rank trace.Rank) (trace.Streams, error) {
	process, err := r.Process(rank)
	if err != nil {
		return nil, err
	}
	return noEvents{process}, nil
}

type noEvents struct{ process *trace.Process }

func (n noEvents) Process() *trace.Process { return n.process }
func (noEvents) Verify()                   {}
func (noEvents) Damage() []string          { return nil }
func (noEvents) Close() error              { return nil }

func (noEvents) Events(int, trace.Time) iter.Seq[[]trace.Event] {
	return func(func([]trace.Event) bool) {}
}
