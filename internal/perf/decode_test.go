package perf

import (
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/trace"
)

func unzipped(t *testing.T, name string) []byte {
	reader, err := gzip.NewReader(strings.NewReader(shared(t, name)))
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// newRing has its head where a busy kernel's might be.
func newRing(size int) *ring {
	start := uint64(1<<40 - 24)
	return &ring{head: new(start), tail: new(start), data: make([]byte, size)}
}

// write adds a record as the kernel does, if there is room.
func (r *ring) write(record []byte) bool {
	if *r.head-*r.tail+uint64(len(record)) > uint64(len(r.data)) {
		return false
	}
	n := copy(r.data[*r.head%uint64(len(r.data)):], record)
	copy(r.data, record[n:])
	*r.head += uint64(len(record))
	return true
}

func record(recordType uint32, misc uint16, words ...uint64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, append([]uint64{uint64(recordType) | uint64(misc)<<32 | uint64(8+8*len(words))<<48}, words...))
	return data
}

func TestRealPEBSRecordsThroughARing(t *testing.T) {
	file := unzipped(t, "pebs/skylake-loadlat.perf.data.gz")
	word := func(at uint64) uint64 { return binary.LittleEndian.Uint64(file[at:]) }
	var decoder Decoder
	for size, at := word(16), word(24); at < word(24)+word(32); at += size {
		event := &Event{Attribute: ParseAttribute(file[at : at+size-16])}
		for id := word(at + size - 16); id < word(at+size-16)+word(at+size-8); id += 8 {
			decoder.Add(event, word(id))
		}
	}
	var queue Queue
	kinds, wrapped := map[Kind]int{}, 0
	ring := newRing(1024)
	read := func(data []byte) {
		var r Record
		if wanted, err := decoder.Decode(data, &r); err != nil {
			t.Fatal(err)
		} else if wanted {
			queue.Push(&r)
		}
		if len(ring.joined) > 0 && &data[0] == &ring.joined[0] {
			wrapped++
		}
	}
	for data := file[word(40):][:word(48)]; len(data) > 0; {
		recordType, size := Header(data)
		for recordType < 64 && !ring.write(data[:size]) { // the others are perf's own
			ring.read(read)
		}
		data = data[size:]
	}
	ring.read(read)

	script := strings.Split(string(unzipped(t, "pebs/skylake-loadlat.script.txt.gz")), "\n")
	levels := map[trace.Level]string{trace.L1: "L1", trace.FillBuffer: "LFB", trace.L2: "L2", trace.L3: "L3"}
	tlbs := map[trace.TLB]string{trace.TLBHit: "L1 or L2 hit", trace.TLBMiss: "L2 miss"}
	weight := uint32(0)
	queue.Release(math.MaxUint64, func(r *Record) {
		if r.Kind == Sample {
			line := strings.Join(strings.Fields(script[kinds[Sample]]), " ")
			if !strings.HasPrefix(line, fmt.Sprintf("%d/%d [%03d] %d.%09d: %x ", r.PID, r.TID, r.CPU, r.Time/1e9, r.Time%1e9, r.Address)) ||
				!strings.HasSuffix(line, fmt.Sprintf(" %d %x", r.Latency, r.IP)) || r.Access.Operation != trace.Load ||
				levels[r.Access.Level] == "" || !strings.Contains(line, "|LVL "+levels[r.Access.Level]) ||
				!strings.Contains(line, "|TLB "+tlbs[r.Access.TLB]+"|") || r.Access.Locked != strings.Contains(line, "LCK Yes") ||
				r.Kernel != (r.IP >= 1<<63) || r.Clocked || r.Period != 10009 {
				t.Errorf("%+v is not\n%s", r, line)
			}
			weight += r.Latency
		}
		kinds[r.Kind]++
	})
	if want := (map[Kind]int{Sample: 14, Mmap: 15 + 6930, Comm: 2959, Exit: 59, Fork: 2955}); !maps.Equal(kinds, want) || weight != 1725 {
		t.Errorf("records %v and weight %d, want %v and 1725", kinds, weight, want)
	}
	if wrapped < 100 {
		t.Errorf("only %d records ran round the ring's end", wrapped)
	}
}

func TestARingWithABadSizeIsEmptied(t *testing.T) {
	for _, size := range []uint64{0, 12, 4096} {
		r := newRing(256)
		r.write(record(RecordSample, 0, 1))
		r.write(binary.LittleEndian.AppendUint64(nil, size<<48))
		r.write(record(RecordSample, 0, 2))
		count := 0
		if r.read(func([]byte) { count++ }); count != 1 || *r.tail != *r.head {
			t.Errorf("size %d: %d records, %d bytes left", size, count, *r.head-*r.tail)
		}
	}
}

// everything has all fields that come before the data's source.
var everything = Attribute{
	SampleType: sampleIdentifier<<1 - 1, ReadFormat: readLost<<1 - 1, BranchType: branchIndex | branchCounters, UserRegisters: x86Registers,
}

var sampleOfEverything = record(RecordSample, modeUser|miscExactIP, slices.Concat(
	[]uint64{9, 0x401000, 6<<32 | 5, 777, 0xbeef, 9, 9, 3, 4000},
	[]uint64{2, 0, 0, 0, 0, 0, 0, 0, 0}, // a group of two counters
	[]uint64{2, 0, 0},                   // a call chain
	[]uint64{12, 0},                     // raw data
	[]uint64{1, 0, 0, 0, 0, 0},          // a branch with its index and counters
	[]uint64{2, 0, 3, 1, 2, 6, 7, 5, 4, 0x401000, 8, 9, 10, 11, 12, 13, 14, 15},
	[]uint64{16, 0, 0, 16}, // the stack
	[]uint64{1 << 40, 0x10468100442},
)...)

func TestFieldsOfVaryingSize(t *testing.T) {
	var d Decoder
	event := &Event{Attribute: everything}
	d.Add(event)
	want := Record{
		Kind: Sample, PID: 5, TID: 6, CPU: 3, Time: 777, IP: 0x401000, Address: 0xbeef, Period: 4000, Latency: math.MaxUint32, Exact: true,
		Access:       trace.MemoryAccess{Operation: trace.Load, Level: trace.L2, Snoop: trace.SnoopNone, TLB: trace.TLBHit},
		HasRegisters: true, Registers: [16]uint64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, Event: event,
		DataSource: 0x10468100442,
	}
	var got Record
	if wanted, err := d.Decode(sampleOfEverything, &got); !wanted || err != nil || got != want {
		t.Errorf("%v, %v:\n%+v, want\n%+v", wanted, err, got, want)
	}
	for size := range len(sampleOfEverything) {
		if _, err := d.Decode(sampleOfEverything[:size], &got); err == nil {
			t.Errorf("%d bytes of it were taken", size)
		}
	}
}

func TestRegistersAmongMoreThanWeAskFor(t *testing.T) {
	var d Decoder
	d.Add(&Event{Attribute: Attribute{SampleType: sampleUserRegisters, UserRegisters: 0xff0fff}}) // as `perf record --user-regs` has it
	var got Record
	_, err := d.Decode(record(RecordSample, modeUser, 2, 0, 3, 1, 2, 6, 7, 5, 4, 0x401000, 0x246, 0x33, 0x2b, 8, 9, 10, 11, 12, 13, 14, 15), &got)
	if err != nil || !got.HasRegisters || got.Registers != [16]uint64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} {
		t.Errorf("%v, %v", got.Registers, err)
	}
}

func TestIBSKeepsOnlyAccesses(t *testing.T) {
	var d Decoder
	d.Add(&Event{Attribute: Attribute{SampleType: sampleWeightStruct | sampleDataSource}, IBS: true, minLatency: 50})
	for _, c := range []struct {
		weight, source uint64
		want           bool
	}{{0, 0x1e05080021, false}, {0, 4, true}, {900<<32 | 49, 2, false}, {50, 2, true}} {
		if got, err := d.Decode(record(RecordSample, modeUser, c.weight, c.source), &Record{}); got != c.want || err != nil {
			t.Errorf("%+v: %v, %v", c, got, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(everything.SampleType, everything.ReadFormat, uint64(0), sampleOfEverything)
	f.Add(uint64(everySample), uint64(0), uint64(flagSampleIDAll), record(recordMmap2, miscBuildID, 1, 2, 3, 4, 99, 6, 7, 8, 'a', 1, 2, 3, 4))
	f.Fuzz(func(t *testing.T, sampleType, readFormat, flags uint64, data []byte) {
		a := everything
		a.SampleType, a.ReadFormat, a.Flags = sampleType, readFormat, flags
		var d Decoder
		d.Add(&Event{Attribute: a}, 9)
		d.Add(&Event{Attribute: a, IBS: true}, 4)
		var r Record
		if wanted, _ := d.Decode(data, &r); wanted && (r.Kind == 0 || r.Mapping.End < r.Mapping.Start) {
			t.Errorf("%+v", r)
		}
	})
}
