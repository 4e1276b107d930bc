package native

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/trace"
)

// The functions of a built file, by number.
const (
	idInit = iota
	idSend
	idTest
	idRecv
)

func counter(kind, item uint32, thread uint16, count, amount int64) record {
	return record{Site: 0x401000, Tag: kind<<kindShift | item, Thread: thread, Count: count, Amount: amount}
}

// builtFile is a rank of two, on a host whose clock makes two ticks a nanosecond and read 1000 ticks at MPI_Init.
func builtFile(rank int32, flags uint32, records ...record) *rankFile {
	f := &rankFile{
		records:   records,
		process:   fields("host=elsewhere\x00library=MPICH Version:\t4.0.2\x00cpus=0-1,4-4,\x00arg=./app\x00"),
		functions: []string{"MPI_Init", "MPI_Send", "MPI_Test", "MPI_Recv"},
	}
	f.Rank, f.Ranks, f.Flags, f.Depth, f.Latest = rank, 2, flags, 1, 1
	f.Begin = checkpoint{Tick: 1000, Monotonic: 7000}
	f.Ready = checkpoint{Tick: 1200, Monotonic: 7100, CPU: 50, Runqueue: -1}
	f.Checkpoints[1] = checkpoint{Tick: 3000, Monotonic: 8000, CPU: 650, Preemptions: 3, Runqueue: -1}
	return f
}

// live lays a file out as docs/run-folder.md says that the probe does.
func (f *rankFile) live() []byte {
	h := f.header
	h.Records = uint32(len(f.records))
	h.Preamble = preamble{[8]byte([]byte(magic)), Version, recordsStart + h.Records*recordSize}
	blocks := appendBlock(nil, blockProcess, f.process)
	blocks = appendBlock(blocks, 99, []byte("a kind of block from a later release"))
	blocks = appendBlock(blocks, blockFunctions, []byte(strings.Join(f.functions, "\x00")))
	for _, measured := range f.offsets {
		blocks = appendBlock(blocks, blockOffset, measured)
	}
	h.FileEnd = int64(h.Preamble.RegionSize) + int64(len(blocks))
	return slices.Concat(encode(h), make([]byte, recordsStart-headerSize), encode(f.records), blocks)
}

func parse(data []byte) (*rankFile, error) {
	return parseRankFile(bytes.NewReader(data), int64(len(data)), withTails)
}

// memoryFile is written like a file.
type memoryFile []byte

func (m *memoryFile) WriteAt(data []byte, offset int64) (int, error) {
	*m = append(*m, make([]byte, max(0, int(offset)+len(data)-len(*m)))...)
	return copy((*m)[offset:], data), nil
}

// sealedForm panics if the live file is bad.
func sealedForm(live []byte) []byte {
	var sealed memoryFile
	f, err := parse(live)
	if err == nil {
		err = f.seal(&sealed, bytes.NewReader(live))
	}
	if err != nil {
		panic(err)
	}
	return sealed
}

func typicalFile(rank int32) *rankFile {
	return builtFile(rank, 0,
		counter(kindThread, idRecv, 0, 5000, 4000),
		counter(kindCall, idInit, 0, 1, 200),
		counter(kindCall, idSend, 0, 3, 600),
		counter(kindSent, idSend<<8|4, 0, 3, 24),
		counter(kindMessage, 1, 0, 3, 24),
		counter(kindCall, idTest, 1, 10, 400),
		counter(kindHit, idTest, 1, 1, 100),
		counter(kindSent, idSend<<8|4, 1, -1, -8), // thread 1 saw a send cancelled
		counter(kindMessage, 1, 1, -1, -8),
		counter(kindCall, idRecv, 0, 1, 0),
		counter(kindFrame, 0, 0, 0, 0x1000),
	)
}

// builtRun makes a run folder with these files as its ranks'.
func builtRun(t testing.TB, files ...[]byte) string {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, ranksName), 0o777); err != nil {
		t.Fatal(err)
	}
	for rank, data := range files {
		if err := os.WriteFile(rankPath(dir, trace.Rank(rank)), data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if err := WriteManifest(dir, Manifest{Command: []string{"mpirun", "./app"}}); err != nil {
		t.Fatal(err)
	}
	return dir
}
