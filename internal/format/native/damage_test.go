package native

import (
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
)

func eventsBlock(head stretchHead, codes, times []byte) []byte {
	head.Fill = uint64(len(codes)) | uint64(len(times))<<24
	start := encode(head)
	order.PutUint32(start, crc32.Checksum(start[4:], castagnoli))
	return appendBlock(nil, blockEvents, slices.Concat(start, codes, times))
}

// withBlocks adds blocks to a live file.
func withBlocks(live []byte, blocks ...[]byte) []byte {
	const fileEndOffset = 272
	data := slices.Concat(live, slices.Concat(blocks...))
	order.PutUint64(data[fileEndOffset:], uint64(len(data)))
	return data
}

const blocksInFile, callsInBlock = 4, 3

// tracedFile is a finished rank whose calls of MPI_Send each take 10 ns, 10 ns apart. It gives its blocks too.
func tracedFile(rank int32) (live []byte, blocks [][]byte) {
	const calls = blocksInFile * callsInBlock
	f := builtFile(rank, flagFinished|flagTraced, counter(kindThread, idSend, 0, 980+40*calls, 1000+40*calls), counter(kindCall, idSend, 0, calls, 20*calls))
	for i := range uint64(blocksInFile) {
		head := stretchHead{Sequence: i, First: 1000 + 40*callsInBlock*i, Last: 1000 + 40*callsInBlock*(i+1)}
		blocks = append(blocks, eventsBlock(head, slices.Repeat([]byte{codeCall, 1}, callsInBlock), slices.Repeat([]byte{20, 20}, callsInBlock)))
	}
	return withBlocks(f.live(), blocks...), blocks
}

// damageCheck reads a run whose rank 0 is replaced again and again.
type damageCheck struct {
	t   *testing.T
	run trace.Run
}

func newDamageCheck(t *testing.T) damageCheck {
	first, _ := tracedFile(0)
	second, _ := tracedFile(1)
	return damageCheck{t, mustOpen(t, builtRun(t, sealedForm(first), sealedForm(second)))}
}

// expect demands a warning that names the file, and the calls of exactly the intact blocks. With nil for those,
// the rank has to be left out.
func (c damageCheck) expect(what string, at int, data []byte, intact []bool) {
	c.t.Helper()
	if err := os.WriteFile(rankPath(c.run.Definitions().Path, 0), data, 0o666); err != nil {
		c.t.Fatal(err)
	}
	p, err := profile.Choice{}.Compute(c.run)
	if err != nil || !slices.ContainsFunc(p.Warnings, func(w string) bool { return strings.Contains(w, "0.rank") }) {
		c.t.Fatalf("%s at byte %d: %v, and no warning in %+v", what, at, err, p)
	}
	if (intact == nil) != (len(p.Missing) == 1) || p.Functions[0].Calls != int64(len(p.Ranks))*blocksInFile*callsInBlock ||
		p.Complete() && (intact == nil || slices.Contains(intact, false)) {
		c.t.Fatalf("%s at byte %d: missing %v, complete %t, functions %+v, warnings %q", what, at, p.Missing, p.Complete(), p.Functions, p.Warnings)
	}
	if intact == nil {
		return
	}
	s, err := c.run.Streams(0)
	if err != nil {
		c.t.Fatal(err)
	}
	events := readEvents(s, 0, 0)
	for call := range blocksInFile * callsInBlock {
		entry := trace.Time(10 + 20*call)
		read := slices.ContainsFunc(events, func(e trace.Event) bool { return e.Kind == trace.Enter && e.Time == entry })
		lost := slices.ContainsFunc(events, func(e trace.Event) bool { return e.Kind == trace.Lost && e.Time <= entry && entry < e.Until() })
		if read != intact[call/callsInBlock] || read == lost {
			c.t.Fatalf("%s at byte %d: call %d is read %t and lost %t, with blocks %v", what, at, call, read, lost, intact)
		}
	}
}

func flipped(data []byte, at int) []byte {
	data = slices.Clone(data)
	data[at] ^= 1 << (at % 7)
	return data
}

// intactBlocks tells which of the blocks between these bounds have no byte from `first` to `last`.
func intactBlocks(bounds []int, first, last int) (intact []bool) {
	for i := range blocksInFile {
		intact = append(intact, bounds[i+1] <= first || bounds[i] > last)
	}
	return intact
}

func TestDamageToASealedFileCostsOnlyItsBlock(t *testing.T) {
	c := newDamageCheck(t)
	live, _ := tracedFile(0)
	whole := sealedForm(live)
	// The bounds of the summary, the index and the blocks of events, by their lengths.
	bounds := []int{preambleSize}
	for range 2 + blocksInFile {
		start := bounds[len(bounds)-1]
		bounds = append(bounds, start+blockHeaderSize+int(order.Uint32(whole[start+8:])))
	}
	for at := range whole {
		if at < bounds[1] {
			c.expect("cut", at, whole[:at], nil)
		} else {
			c.expect("cut", at, whole[:at], intactBlocks(bounds[2:], at, len(whole)))
		}
		if isVersion := at >= 8 && at < 12; isVersion {
			c.expect("flip", at, flipped(whole, at), nil)
		} else {
			c.expect("flip", at, flipped(whole, at), intactBlocks(bounds[2:], at, at))
		}
	}
}

func TestDamageToALiveFileCostsOnlyItsBlock(t *testing.T) {
	c := newDamageCheck(t)
	whole, blocks := tracedFile(0)
	bounds := []int{len(whole) - len(slices.Concat(blocks...))}
	for i, block := range blocks {
		bounds = append(bounds, bounds[i]+len(block))
	}
	for at := 0; at < bounds[0]; at += 13 {
		c.expect("cut", at, whole[:at], nil)
	}
	for at := bounds[0]; at < len(whole); at++ {
		c.expect("cut", at, whole[:at], intactBlocks(bounds, at, len(whole)))
		c.expect("flip", at, flipped(whole, at), intactBlocks(bounds, at, at))
	}
}

func TestADamagedLiveFileIsNotSealed(t *testing.T) {
	whole, _ := tracedFile(0)
	for _, data := range [][]byte{flipped(whole, len(whole)-1), whole[:len(whole)-1]} {
		path := rankPath(builtRun(t, data), 0)
		if _, err := sealFile(path); err != nil {
			t.Fatal(err)
		}
		if after, _ := os.ReadFile(path); !slices.Equal(after, data) {
			t.Error("the file has changed")
		}
	}
}

func TestABlockThatWasBeingWrittenIsNoDamage(t *testing.T) {
	whole, blocks := tracedFile(0)
	for length := range blocks[0] {
		f, err := parse(slices.Concat(whole, blocks[0][:length]))
		if err != nil || f.isCut || f.damage != nil || len(f.stretches) != blocksInFile {
			t.Fatalf("with %d bytes of it: %+v, %v", length, f, err)
		}
	}
}
