package perfdata

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/trace"
)

func load(pid, time, address uint64) []byte {
	return made{pid: pid, time: time, ip: 0x400000, address: address, source: loadFromL2}.record()
}

func rankAndVariable(s sample) string { return fmt.Sprint(s.rank, " ", s.variable) }

func TestSamplesHaveTheMappingsOfTheirMoment(t *testing.T) {
	const at = 0x100000
	c := content{events: [][]byte{pebsEvent}, records: [][]byte{
		// The ring with the samples is copied a round before the one with the mappings.
		load(7, 20, at), load(7, 40, at), round,
		execute(7, 5, "first"), mmap(7, 10, at, 4096, 0, false, "/no/a"), mmap(7, 30, at, 4096, 0, false, "/no/b"), round,
		fork(8, 7, 50), mmap(7, 51, at, 4096, 0, false, "[heap]"), load(8, 52, at), load(7, 53, at), round,
		execute(8, 60, "second"), load(8, 61, at), mmap(8, 62, at, 4096, 0, false, "[stack]"), load(8, 63, at), exit(8, 64), load(8, 65, 1<<63),
		fork(8, 7, 70), load(8, 71, at), // another process with the same number
	}}
	for _, data := range [][]byte{c.file(), c.pipe()} {
		got := mustRead(t, data)
		got.want(t, rankAndVariable, "0 mapping of a", "0 mapping of b", "0 other heap",
			"1 mapping of b", "1 other memory", "1 stack", "1 kernel memory", "2 other heap")
		if !slices.Equal(got.programs, []string{"first", "second", "first"}) || got.ClockOrigin != 20 || len(got.Warnings) != 1 {
			t.Errorf("%q, %+v", got.programs, got.Definitions)
		}
	}
}

func TestAnAnswerHoldsOnlyForItsOwnArea(t *testing.T) {
	mustRead(t, content{events: [][]byte{pebsEvent}, records: [][]byte{
		mmap(7, 1, 0x100000, 4096, 0, false, "[heap]"), mmap(7, 1, 0x101000, 4096, 0, false, "[stack]"),
		load(7, 2, 0x100008), load(7, 3, 0x100fff), load(7, 4, 0x101000), load(7, 5, 0x102000), load(7, 6, 0x100000)}}.file(),
	).want(t, func(s sample) string { return fmt.Sprint(s.variable, " ", s.Offset) },
		"other heap 8", "other heap 4095", "stack 0", "other memory 0", "other heap 0")
}

func TestLateMappingsAreToldOf(t *testing.T) {
	got := mustRead(t, content{events: [][]byte{pebsEvent}, records: [][]byte{
		load(7, 20, 1), round, round, mmap(7, 10, 0, 4096, 0, false, "/no/a"), load(7, 15, 1)}}.file())
	got.wantWarning(t, "1 record of mappings and processes out of order")
}

func TestProcessesWithMPIComeFirst(t *testing.T) {
	got := mustRead(t, content{events: [][]byte{pebsEvent}, records: [][]byte{
		execute(90, 1, "mpirun"), fork(99, 90, 2), fork(3, 90, 3), mmap(3, 4, 0x400000, 4096, 0, true, "/no/libmpi.so.40"),
		mmap(99, 5, 0x500000, 4096, 0, true, "/no/libmpich.so.12"), load(90, 6, 8), load(3, 7, 8), load(99, 8, 8)}}.file())
	got.want(t, func(s sample) string { return fmt.Sprint(s.PID, s.Flags == trace.InMPI) }, "99 false", "3 true", "90 false")
}

func TestStaticsOfHardwareSamples(t *testing.T) {
	r := recording{t, t.TempDir()}
	const buildID, base = "0123456789abcdef", 0x555500000000
	r.build("-pie", "-Wl,--build-id=0x"+buildID)
	program, err := elf.Open(r.path("columns"))
	must(t, err)
	defer program.Close()
	symbols, err := program.Symbols()
	must(t, err)
	at := func(name string) uint64 {
		return base + symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })].Value
	}
	c := content{events: [][]byte{pebsEvent}}
	for _, p := range program.Progs {
		if start, end := (base+p.Vaddr)&^4095, (base+p.Vaddr+p.Filesz+4095)&^4095; p.Type == elf.PT_LOAD {
			c.records = append(c.records, mmap(7, 1, end, p.Memsz-p.Filesz, 0, false, "//anon"),
				mmap(7, 1, start, end-start, p.Off&^4095, p.Flags&elf.PF_X != 0, r.path("columns")))
		}
	}
	c.records = append(c.records, made{pid: 7, time: 2, ip: at("main"), address: at("childs") + 80_000, source: loadFromL2}.record())
	withID := func(id string) *result { // padded, as before Linux 5.11
		raw, _ := hex.DecodeString(id)
		c.features = map[uint64][]byte{2: recordOf(0, 2, halves(0), raw, make([]byte, 24-len(raw)), padded(r.path("columns")))}
		return mustRead(t, c.file())
	}
	describe := func(s sample) string { return fmt.Sprintf("%s %s %d %v", s.Function, s.variable, s.Latency, s.Access) }
	access := fmt.Sprint(trace.MemoryAccess{Operation: trace.Load, Level: trace.L2, Snoop: trace.SnoopNone, TLB: trace.TLBHit})
	got := withID(buildID)
	if got.want(t, describe, "main childs 77 "+access); got.samples[0].Offset != 80_000 || len(got.Sampling.Warnings) > 0 {
		t.Errorf("%+v, %q", got.samples[0], got.Sampling.Warnings)
	}
	got = withID("ff" + buildID[2:])
	got.want(t, describe, " other memory 77 "+access)
	got.wantWarning(t, "rebuilt")
}

func TestKindsOfEvent(t *testing.T) {
	arm, units := map[uint64][]byte{6: sized("aarch64")}, map[uint64][]byte{16: slices.Concat(halves(1, 11), sized("ibs_op"))}
	for name, c := range map[string]struct {
		events   [][]byte
		features map[uint64][]byte
		want     string // the method, the samples and their weight; or a part of the error
		warning  string
	}{
		"PEBS and a clock":   {[][]byte{pebsEvent, clockEvent}, nil, `"pebs" 6 6003`, ""},
		"IBS":                {[][]byte{ibsEvent}, units, `"ibs" 2 2`, ""},
		"IBS with no names":  {[][]byte{ibsEvent}, nil, `"ibs" 2 2`, ""},
		"cycles":             {[][]byte{cyclesEvent}, nil, `"" 3 3000`, "estimated"},
		"two kinds of core":  {[][]byte{attribute(0, 4<<32, 0), attribute(0, 10<<32, 0), attribute(0, 9, 0)}, nil, `"" 6 6000`, "event 0x9 of type 0"},
		"cycles and a clock": {[][]byte{cyclesEvent, clockEvent}, nil, `"" 3 6000`, "left out"},
		"page faults":        {[][]byte{faultsEvent}, nil, "neither as time nor as accesses", ""},
		"a clock on Arm":     {[][]byte{clockEvent}, arm, `"" 3 6000`, "aarch64"},
		"accesses on Arm":    {[][]byte{pebsEvent}, arm, "from x86-64 alone", ""},
	} {
		file := content{events: c.events, features: c.features}
		for event := range uint64(len(c.events)) { // each has a process, with 2,000 counts in a microsecond
			for i, source := range []uint64{loadFromL2, 1, 4} {
				file.records = append(file.records, made{event, 7 + event, uint64(1000 + 1000*i), 0x400000, 0x100000, 2000, source}.record())
			}
		}
		for _, data := range [][]byte{file.file(), file.pipe()} {
			run, err := readBytes(data)
			got := fmt.Sprint(err)
			if err == nil {
				r, weight := collect(t, run), uint64(0)
				for _, s := range r.samples {
					weight += s.Weight
				}
				got = fmt.Sprintf("%q %d %d", r.samples[0].Method, len(r.samples), weight)
				r.wantWarning(t, c.warning)
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("%s: %s, want %s", name, got, c.want)
			}
		}
	}
}

func TestLossesAreCountedOnce(t *testing.T) {
	overflow, inAll := other(2, 0, 99, 5, words(1, 30)), other(perf.RecordLostSamples, 0, 0, 0, words(42))
	byHardware, byFilter := other(perf.RecordLostSamples, 0, 7, 6, words(100)), other(perf.RecordLostSamples, 1<<15, 0, 0, words(1000))
	for want, records := range map[int64][][]byte{30: {overflow}, 42: {overflow, inAll, byFilter}, 142: {overflow, byHardware, inAll}} {
		if got := mustRead(t, content{events: [][]byte{pebsEvent}, records: append(records, load(7, 1, 1))}.file()); got.lost != want {
			t.Errorf("%d lost, want %d", got.lost, want)
		}
	}
}

func TestLossesOfNoProcessAreSharedOut(t *testing.T) {
	got := mustRead(t, content{events: [][]byte{pebsEvent}, records: [][]byte{
		load(7, 1, 1), load(8, 2, 1), load(8, 3, 1), other(perf.RecordLostSamples, 0, 0, 0, words(100))}}.file())
	got.want(t, func(s sample) string { return fmt.Sprint(s.Lost) }, "33", "67", "67")
}

func loads(count uint64) (records [][]byte) {
	for i := range count {
		records = append(records, load(7, i+1, i+1))
	}
	return records
}

// compressed cuts the stream as perf may: within records, and within zstd's blocks.
func compressed(t testing.TB, records [][]byte, kind uint32) (pieces [][]byte) {
	var stream bytes.Buffer
	encoder, err := zstd.NewWriter(&stream, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<10))
	must(t, err)
	for part := range slices.Chunk(slices.Concat(records...), 500) {
		_, err := encoder.Write(part)
		must(t, err)
		must(t, encoder.Flush())
		for piece := range slices.Chunk(stream.Next(stream.Len()), 50) {
			if kind == recordCompressed2 {
				piece = slices.Concat(words(uint64(len(piece))), piece, make([]byte, 7-(len(piece)+7)%8))
			}
			pieces = append(pieces, recordOf(kind, 0, piece))
		}
		pieces = append(pieces, round)
	}
	return pieces
}

func TestAFileCutAnywhere(t *testing.T) {
	const count = 20
	c := content{events: [][]byte{pebsEvent}, records: loads(count), features: map[uint64][]byte{3: sized("host")}}
	plain := c.file()
	c.records = compressed(t, loads(count), recordCompressed)
	packed := c.file()
	c.records = compressed(t, loads(count), recordCompressed2)
	for kind, data := range [][]byte{plain, packed, c.file()} {
		if got := mustRead(t, data); len(got.samples) != count || len(got.Warnings) > 0 {
			t.Fatalf("%d samples, %q", len(got.samples), got.Warnings)
		}
		for size := len(magic); size < len(data); size += 1 + 2*kind {
			whole := min(count, max(0, size-192)/len(load(0, 0, 0)))
			run, err := readBytes(data[:size])
			if err != nil {
				if !strings.Contains(err.Error(), "truncated") || kind == 0 && whole > 0 {
					t.Fatalf("%d bytes of kind %d: %v", size, kind, err)
				}
				continue
			}
			got := collect(t, run)
			got.wantWarning(t, "truncated")
			if n := len(got.samples); kind == 0 && n != whole || got.samples[n-1].Address != uint64(n) || n < count && !got.samples[0].Cut {
				t.Fatalf("%d bytes of kind %d give %d samples, the last %+v", size, kind, n, got.samples[n-1])
			}
		}
	}
}

func TestDamageKeepsWhatCameBefore(t *testing.T) {
	with := func(records ...[]byte) []byte {
		return content{events: [][]byte{pebsEvent}, records: slices.Concat(loads(3), records, loads(1))}.file()
	}
	killed := with()
	clear(killed[48:56])
	for warning, c := range map[string]struct {
		data    []byte
		samples int
	}{
		"perf was killed":            {killed, 4},
		"damaged near byte 408":      {with(words(0)), 3},
		"1 record could not be read": {with(recordOf(perf.RecordSample, 2, words(1))), 4},
		"is damaged near":            {with(recordOf(recordCompressed, 0, padded("not zstd"))), 3},
		"hardware trace":             {with(recordOf(recordAuxTrace, 0, words(16)), words(0, 0)), 4},
	} {
		got := mustRead(t, c.data)
		if got.wantWarning(t, warning); len(got.samples) != c.samples {
			t.Errorf("%s: %d samples, want %d", warning, len(got.samples), c.samples)
		}
	}
}

func TestRefusals(t *testing.T) {
	only := func(event []byte, records ...[]byte) []byte {
		return content{events: [][]byte{event}, records: records}.file()
	}
	good := only(pebsEvent, load(7, 1, 1))
	for want, data := range map[string][]byte{
		"big-endian":      append([]byte(swappedMagic), good[8:]...),
		"a newer perf":    append([]byte(oldMagic), good[8:]...),
		"damaged header":  slices.Concat(good[:16], words(0), good[24:]),
		"has no samples":  only(pebsEvent, round),
		"Arm SPE":         only(pebsEvent, recordOf(recordAuxTrace, 0, words(0))),
		"Linux 6.1":       only(ibsEvent, made{source: 1}.record()),
		"too few":         only(cyclesEvent, made{}.record()),
		"4096 events":     content{events: slices.Repeat([][]byte{pebsEvent}, mostEvents+1)}.pipe(),
		"do not fit its ": content{records: loads(1)}.pipe(),
	} {
		if _, err := readBytes(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func TestManySamplesGoToATemporaryFile(t *testing.T) {
	c := content{events: [][]byte{pebsEvent}}
	scattered := func(i uint64) uint64 { return i*0x9e3779b97f4a7c15>>1 | 1 }
	const count = 400_000
	for i := range uint64(count) {
		if c.records = append(c.records, made{pid: 7, time: i + 1, ip: scattered(i), address: scattered(i)}.record()); i%1000 == 0 {
			c.records = append(c.records, round)
		}
	}
	data := c.file()
	run, err := readBytes(data)
	must(t, err)
	var seen uint64
	_, err = run.Samples(0, func(batch []trace.Sample) error {
		for _, s := range batch {
			if s.Address != scattered(seen) {
				return fmt.Errorf("sample %d is %+v", seen, s)
			}
			seen++
		}
		return nil
	})
	if err != nil || seen != count || run.store.Spilled() == 0 {
		t.Errorf("%v, %d samples, %d bytes in the file", err, seen, run.store.Spilled())
	}
	t.Setenv("TMPDIR", "/no/such/folder")
	if _, err := readBytes(data); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Error(err)
	}
}

func FuzzRead(f *testing.F) {
	c := content{events: [][]byte{pebsEvent, cyclesEvent}, features: map[uint64][]byte{
		2: recordOf(0, 2, make([]byte, 28), padded("/no/a")), 7: halves(1, 1), 11: slices.Concat(halves(1), sized("perf")),
		12: slices.Concat(halves(1, 0, 0), sized("loads")), 13: halves(0, 0, 0, 0), 14: slices.Concat(halves(1, 0), words(4, 4), sized("0")),
		20: slices.Concat(halves(1, 1, 1, 64, 1, 1), sized("Data"), sized("32K"), sized("0")),
	}, records: slices.Concat([][]byte{execute(7, 1, "a"), mmap(7, 1, 0x400000, 4096, 0, true, "/no/a"), fork(8, 7, 2), round, exit(8, 3),
		made{event: 1, time: 1, period: 1}.record(), made{event: 1, time: 2, period: 1}.record()}, loads(3))}
	f.Add(c.file())
	f.Add(c.pipe())
	c.records = compressed(f, c.records, recordCompressed)
	f.Add(c.file())
	f.Fuzz(func(t *testing.T, data []byte) {
		if run, err := readBytes(data); err == nil {
			collect(t, run)
		}
	})
}
