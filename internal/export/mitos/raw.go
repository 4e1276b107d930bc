package mitos

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/trace"
)

// A raw file is a row of chunks. Each has a head, the path of its process's definitions, and then its samples.
// internal/sdk/c/mitos_output.c writes them.
type chunkHead struct {
	Magic             [8]byte
	Rank              int32
	PathLength, Count uint32
}

const chunkMagic, longestPath, mostInChunk = "RSMITOS1", 4096, 1 << 16

var sampleSize = int64(binary.Size(native.FetchedSample{}))

type chunk struct {
	chunkHead
	definitions string
	start, end  int64 // of its samples
}

// readChunks gives those before the first that is damaged, and then an error.
func readChunks(file io.ReaderAt, size int64) (chunks []chunk, err error) {
	for at := int64(0); at < size; at = chunks[len(chunks)-1].end {
		var c chunk
		rest := io.NewSectionReader(file, at, size-at)
		err := binary.Read(rest, binary.NativeEndian, &c.chunkHead)
		c.start = at + int64(binary.Size(c.chunkHead)) + int64(c.PathLength)
		c.end = c.start + int64(c.Count)*sampleSize
		if err != nil || string(c.Magic[:]) != chunkMagic || c.PathLength > longestPath || c.Count > mostInChunk || c.end > size {
			return chunks, fmt.Errorf("it is cut off or damaged at byte %d, as by a full disk", at)
		}
		path := make([]byte, c.PathLength)
		if _, err := io.ReadFull(rest, path); err != nil {
			return chunks, err
		}
		c.definitions = string(path)
		chunks = append(chunks, c)
	}
	return chunks, nil
}

// openChunks tells of damage apart from failure.
func openChunks(path string) (file *os.File, chunks []chunk, damage, err error) {
	info, err := os.Stat(path)
	if err == nil {
		file, err = os.Open(path)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	chunks, damage = readChunks(file, info.Size())
	return file, chunks, damage, nil
}

// copyChunks leaves a damaged end out, since it would hide whatever is appended to it. The part's writer has warned of it.
func copyChunks(w io.Writer, path string) error {
	file, chunks, _, err := openChunks(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if len(chunks) > 0 {
		_, err = io.CopyN(w, file, chunks[len(chunks)-1].end)
	}
	return err
}

// rawRun is a trace.Run that has nothing but the samples of a raw file.
type rawRun struct {
	file        *os.File
	definitions trace.Definitions
	processes   map[trace.Rank]process
}

type process struct {
	chunks []chunk
	names  *native.FetchedNames
}

func openRaw(path string) (*rawRun, error) {
	file, chunks, damage, err := openChunks(path)
	if err != nil {
		return nil, err
	}
	r := &rawRun{file: file, definitions: trace.Definitions{Path: path}, processes: map[trace.Rank]process{}}
	d := &r.definitions
	if damage != nil {
		d.Warnings = append(d.Warnings, fmt.Sprintf("%s: %v. The samples after that are lost", path, damage))
	}
	var paths []string
	own := map[string][]chunk{}
	var count int64
	for _, c := range chunks {
		if own[c.definitions] == nil {
			paths = append(paths, c.definitions)
		}
		own[c.definitions], count = append(own[c.definitions], c), count+int64(c.Count)
	}
	var names []native.FetchedNames
	d.Sampling, names = native.NameFetched(paths)
	d.Sampling.Count, d.Sampling.Source = count, r
	for i, path := range paths {
		rank := trace.Rank(min(uint32(own[path][0].Rank), trace.MaxRanks))
		for r.processes[rank].names != nil { // processes without MPI all take themselves for rank 0
			rank = max(rank+1, trace.Rank(d.Ranks))
		}
		r.processes[rank] = process{own[path], &names[i]}
		d.Recorded, d.Ranks = append(d.Recorded, rank), max(d.Ranks, int(rank)+1)
	}
	slices.Sort(d.Recorded)
	d.Warnings = append(d.Warnings, oneMethod(names)...)
	return r, nil
}

// oneMethod keeps the analysis from leaving out ranks whose samples do not add up with the others'. A table has rows for all.
func oneMethod(all []native.FetchedNames) (warnings []string) {
	var method trace.SampleMethod
	for _, names := range all {
		if method = cmp.Or(method, names.Sampled.Method); names.Sampled.Method != "" && names.Sampled.Method != method {
			warnings = []string{"the hosts were sampled by different methods, so their rows' latencies and weights do not compare"}
		}
	}
	for i := range all {
		all[i].Sampled.Method = cmp.Or(method, trace.Timer)
	}
	return warnings
}

var errOnlySamples = errors.New("a folder of Mitos has only samples")

func (r *rawRun) Definitions() *trace.Definitions            { return &r.definitions }
func (r *rawRun) Process(trace.Rank) (*trace.Process, error) { return nil, errOnlySamples }
func (r *rawRun) Streams(trace.Rank) (trace.Streams, error)  { return nil, errOnlySamples }

// Samples holds all those of a rank at once, since its threads wrote theirs one after another.
func (r *rawRun) Samples(rank trace.Rank, visit func([]trace.Sample) error) (*trace.Sampled, error) {
	p := r.processes[rank]
	var samples []trace.Sample
	for _, c := range p.chunks {
		fetched := make([]native.FetchedSample, c.Count)
		if err := binary.Read(io.NewSectionReader(r.file, c.start, c.end-c.start), binary.NativeEndian, fetched); err != nil {
			return nil, err
		}
		for i := range fetched {
			samples = append(samples, p.names.Sample(&fetched[i]))
		}
	}
	slices.SortStableFunc(samples, func(a, b trace.Sample) int { return cmp.Compare(a.Time, b.Time) })
	return &p.names.Sampled, visit(samples)
}
