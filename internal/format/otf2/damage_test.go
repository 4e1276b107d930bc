package otf2_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/format/otf2"
	"github.com/rankscope/rankscope/internal/format/otf2/extra"
	"github.com/rankscope/rankscope/internal/trace"
)

const chunkSize = 256 << 10

// severalChunks gives rank 0, which is location 3, three chunks. Its clock has three offsets.
const severalChunks = `
a, b = job(2)
a.offset(10**6, 0); a.offset(2 * 10**7, -700); a.offset(3 * 10**7, 90)
with b.call("MPI_Barrier"): b.MpiCollectiveEnd(0, 0, NONE, 0, 0)
with a.call("main"):
    for i in range(14000):
        with a.call("MPI_Send"): a.MpiSend(1, 0, i, i * i)
    with a.call("MPI_Barrier"): a.MpiCollectiveEnd(0, 0, NONE, 0, 0)
`

var ringFiles = []string{"traces.otf2", "traces.def", "traces/0.def", "traces/0.evt", "traces/3.def", "traces/3.evt"}

// readAll gives a rank's events and all that is said of damage. It checks what the model promises of any input.
func readAll(t testing.TB, run trace.Run, rank trace.Rank) (events []trace.Event, damage []string) {
	streams, err := run.Streams(rank)
	must(t, err)
	defer streams.Close()
	p, d := streams.Process(), run.Definitions()
	for thread := range p.Threads {
		var last trace.Time
		for batch := range streams.Events(thread, 0) {
			for _, e := range batch {
				// An export states its processes' spans, which need not hold its events.
				outside := (e.Time < p.Begin || e.Time > p.End) && !bytes.Contains(read(t, d.Path), []byte(extra.VersionProperty))
				if outside || e.Time < last || int(e.Peer) >= d.Ranks || e.Bytes < 0 || e.Received < 0 {
					t.Fatalf("%+v follows %d in a process from %d to %d", e, last, p.Begin, p.End)
				}
				last, events = e.Time, append(events, e)
			}
		}
	}
	return events, slices.Concat(p.Damage, streams.Damage())
}

func TestEveryTruncationIsNamed(t *testing.T) {
	folder := written(t, ring)
	anchor := filepath.Join(folder, "traces.otf2")
	whole, _ := readAll(t, opened(t, anchor), 0)
	for _, name := range []string{"traces.otf2", "traces.def", "traces/3.def", "traces/3.evt"} {
		path := filepath.Join(folder, name)
		data, most := read(t, path), 0
		for size := range len(data) {
			write(t, path, data[:size])
			where := fmt.Sprintf("%s is cut short at byte %d", path, size)
			if size > 2 && bytes.HasSuffix(data[:size], []byte{2, 1}) || size == 0 && path == anchor {
				where = path // it looks like an end mark
			}
			run, err := otf2.Open(anchor)
			if err != nil {
				if !strings.Contains(err.Error(), where) || strings.Contains(name, "/") {
					t.Fatalf("%s at %d: %v", name, size, err)
				}
				continue
			}
			if _, err := run.Process(0); err != nil {
				if !strings.Contains(err.Error(), where) || most > 0 {
					t.Fatalf("%s at %d: %v", name, size, err)
				}
				continue
			}
			events, damage := readAll(t, run, 0)
			if len(damage) == 0 && slices.Equal(events, whole) && (!strings.Contains(name, "/") || size == len(data)-1) {
				continue // nothing that counts is gone
			}
			p, _ := run.Process(0)
			last := len(events) - 1
			if len(damage) == 0 || !strings.Contains(damage[0], where) || !p.Trace.Cut || p.State == trace.Finished ||
				events[last].Kind != trace.Lost || events[last].Until() != trace.EndOfTime || !slices.Equal(events[:last], whole[:last]) || last < most {
				t.Fatalf("%s at %d: damage %q, %+v, events %+v", name, size, damage, p, events)
			}
			most = last
		}
		if write(t, path, data); name == "traces/3.evt" && most != len(whole) {
			t.Errorf("with only its end mark gone, %s gives %d of %d events", name, most, len(whole))
		}
	}
}

func TestFlippedBytesBreakNoPromise(t *testing.T) {
	folder := written(t, ring)
	for _, name := range ringFiles {
		path := filepath.Join(folder, name)
		data := read(t, path)
		for at := range data {
			bits := []byte{1, 0x80, 0xff}[at%3]
			data[at] ^= bits
			write(t, path, data)
			showAll(t, filepath.Join(folder, "traces.otf2"))
			data[at] ^= bits
		}
		write(t, path, data)
	}
}

func TestReadingGoesOnAfterADamagedChunk(t *testing.T) {
	folder := written(t, severalChunks)
	path := filepath.Join(folder, "traces/3.evt")
	whole, _ := readAll(t, opened(t, folder), 0)
	sound := read(t, path)
	// The header of the third chunk says which event is its first.
	third := int(binary.LittleEndian.Uint64(sound[2*chunkSize+2:])) - 1
	const firstTime = chunkSize + 18
	for name, spoil := range map[string]func(data []byte){
		"header":     func(data []byte) { data[chunkSize] = 9 },
		"zeros":      func(data []byte) { clear(data[chunkSize+4096 : chunkSize+8192]) },
		"ones":       func(data []byte) { copy(data[chunkSize+4096:], bytes.Repeat([]byte{0xff}, 4096)) },
		"end mark":   func(data []byte) { data[firstTime] = 2 },
		"late time":  func(data []byte) { data[firstTime+7] = 1 },
		"early time": func(data []byte) { data[firstTime+5] = 0 },
	} {
		t.Run(name, func(t *testing.T) {
			data := slices.Clone(sound)
			spoil(data)
			write(t, path, data)
			events, damage := readAll(t, opened(t, folder), 0)
			gap := slices.IndexFunc(events, func(e trace.Event) bool { return e.Kind == trace.Lost })
			if len(damage) != 1 || !strings.Contains(damage[0], path+" is damaged at byte 2") || !strings.Contains(damage[0], "to byte 524288") || gap < 0 {
				t.Fatalf("damage %q, gap at %d", damage, gap)
			}
			after := events[gap+1:]
			if gap < len(whole)/3 || !slices.Equal(events[:gap-1], whole[:gap-1]) || len(after) != len(whole)-third || events[gap].Until() != whole[third].Time {
				t.Fatalf("%d events, a gap until %d and %d more; want one until %d and %d more", gap, events[gap].Until(), len(after), whole[third].Time, len(whole)-third)
			}
			if barrier := after[len(after)-3]; barrier.Kind != trace.Collective || barrier.Object != trace.NoObject {
				t.Errorf("a collective whose number is unknown can be matched: %+v", barrier)
			}
			if r := reportOf(t, folder); !r.warns("3.evt is damaged") {
				t.Errorf("warnings %q", r.Warnings)
			}
		})
	}
}

func TestMissingFiles(t *testing.T) {
	original := written(t, ring)
	without := func(names ...string) string {
		folder := copied(t, original)
		for _, name := range names {
			must(t, os.RemoveAll(filepath.Join(folder, name)))
		}
		return folder
	}
	for _, name := range []string{"traces/0.evt", "traces/0.def"} {
		r := reportOf(t, without(name))
		if r.Ranks != 2 || len(r.Processes) != 1 || r.Complete || r.calls()["MPI_Send"] != 3 || !r.warns("no recording of rank 1", name, "is missing") {
			t.Errorf("without %s: %+v", name, r)
		}
	}
	piped := without("traces/0.evt")
	must(t, syscall.Mkfifo(filepath.Join(piped, "traces/0.evt"), 0o666))
	if r := reportOf(t, piped); !r.warns("0.evt is not a regular file") {
		t.Errorf("warnings %q", r.Warnings)
	}
	refused(t, without("traces"), "has no event files")
	refused(t, without("traces/0.def", "traces/3.def"), ".def is missing, and without it the regions and peers in")
	refused(t, without("traces.def"), "traces.def", "missing")
	refused(t, without("traces.otf2"), "traces.otf2 is missing")
	refused(t, without("traces.otf2", "traces.def"), "traces.otf2 is missing")
}

func TestRankWithNothingToReadIsMissing(t *testing.T) {
	original := written(t, ring)
	for _, name := range []string{"traces/3.evt", "traces/3.def"} {
		folder := copied(t, original)
		write(t, filepath.Join(folder, name), nil)
		run := opened(t, folder)
		_, err := run.Process(0)
		if d := run.Definitions(); d.Ranks != 2 || !slices.Equal(d.Recorded, []trace.Rank{1}) || len(d.Command) != 3 ||
			!strings.Contains(fmt.Sprint(err), name+" is cut short at byte 0") {
			t.Errorf("with %s empty: %v, %+v", name, err, d)
		}
	}
}

func TestRankThatLacksOneThreadStays(t *testing.T) {
	folder := written(t, sharingThreads+"_.ThreadFork(3, 2)")
	must(t, os.Remove(filepath.Join(folder, "traces/3.evt")))
	if r := reportOf(t, folder); len(r.Processes) != 2 || r.Complete || !r.warns("3.evt is missing, so its thread's events are lost") {
		t.Errorf("%+v", r)
	}
}

func TestArchiveThatNeverHadLocalDefinitionsOpensWhole(t *testing.T) {
	folder := written(t, communicators)
	if found, _ := filepath.Glob(folder + "/traces/*.def"); len(found) > 0 {
		t.Fatalf("it has %q", found)
	}
	if r := reportOf(t, folder); !r.Complete || len(r.Processes) != 3 || len(r.Warnings)+len(r.Damage) > 0 {
		t.Errorf("%+v", r)
	}
}

func TestExportThatLacksItsOnlyRankIsRefused(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "exported")
	succeed(t, "export", written(t, ring), "--to", "otf2", "-o", folder, "--ranks", "1")
	must(t, os.Remove(filepath.Join(folder, "traces/1.evt")))
	refused(t, folder, "1.evt is missing")
}

func TestExportWithBadAttributesNamesThePlace(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "exported")
	succeed(t, "export", written(t, ring), "--to", "otf2", "-o", folder)
	path := filepath.Join(folder, "traces/0.evt")
	const siteZero = "\x06\x05\x01\x01\x00\x14\x00" // a list whose one attribute is SOURCE_CODE_LOCATION
	write(t, path, bytes.Replace(read(t, path), []byte(siteZero), []byte("\x06\x06\x01\x01\x00\x14\x01\x63"), 1))
	if r := reportOf(t, folder); !r.warns(path + " has an event with attributes that are out of range at byte") {
		t.Errorf("warnings %q", r.Warnings)
	}
}

func TestAnchorsThatAreRefused(t *testing.T) {
	folder := written(t, ring)
	path := filepath.Join(folder, "traces.otf2")
	sound := read(t, path)
	for cause, change := range map[string][2]byte{
		"SION containers": {28, 2}, "zlib": {29, 2}, "trace format 3": {8, 3}, "damaged at byte 12": {19, 1}, "damaged at byte 0": {3, 'x'},
	} {
		data := slices.Clone(sound)
		data[change[0]] = change[1]
		write(t, path, data)
		refused(t, folder, cause)
		refused(t, path, cause)
	}
	write(t, path, nil)
	refused(t, folder, "traces.otf2 is empty")
}

func TestTimeFarOutsideScorePsSpanIsDoubted(t *testing.T) {
	folder := written(t, ring)
	path := filepath.Join(folder, "traces/3.evt")
	data := read(t, path)
	data[18+5] = 0 // the first time loses its highest byte
	write(t, path, data)
	if r := reportOf(t, folder); !r.warns("3.evt", "may be damaged") {
		t.Errorf("warnings %q", r.Warnings)
	}
}

func TestLimits(t *testing.T) {
	refused(t, written(t, `
t, = job(1)
parent, f = NONE, region("f")
for _ in range(2**14 + 1): parent = define("CallingContext", f, NONE, parent)
t.CallingContextEnter(parent, 2)
`), "nest more than 16384 deep")

	folder := written(t, ring)
	anchor, definitions, events := filepath.Join(folder, "traces.otf2"), filepath.Join(folder, "traces.def"), filepath.Join(folder, "traces/3.evt")
	data := read(t, anchor)
	binary.LittleEndian.PutUint64(data[12:], 16<<20)
	binary.LittleEndian.PutUint64(data[20:], 16<<20)
	write(t, anchor, data)
	const enterRegion0 = "\x0c\x00"
	write(t, events, slices.Concat(read(t, events)[:18+9], []byte(strings.Repeat(enterRegion0, 1<<20+1)), []byte{2, 1}))
	if _, damage := readAll(t, opened(t, folder), 0); !strings.Contains(strings.Join(damage, ""), "regions nest more than 1048576 deep") {
		t.Errorf("damage %q", damage)
	}

	header := read(t, definitions)[:18]
	record := func(id byte, body []byte) []byte {
		return slices.Concat(header, binary.LittleEndian.AppendUint64([]byte{id, 0xff}, uint64(len(body))), body, []byte{2, 1})
	}
	write(t, definitions, record(10, slices.Concat([]byte{0}, bytes.Repeat([]byte("a"), 1<<20), []byte{0})))
	refused(t, folder, "a string of over 1 MiB at byte 18")
	write(t, definitions, record(18, []byte{0, 0, 0, 4, 0xfe, 0xff, 0xff, 0xff})) // a group of four thousand million
	refused(t, folder, "traces.def is damaged at byte 18")
}

func TestHostileNamesStayText(t *testing.T) {
	folder := written(t, `
name = "=cmd|\x1b[2J\r\n"
t = Thread(process(host(name)), name=name)
creator(name)
define("Group", "", 4, 4, 0, [t.id])
region(name, file=name)
t.ProgramBegin(string(name), [string(name)])
with t.call(name), t.call("MPI_Send"): t.MpiSend(0, comm(name, 0), 0, 1)
t.Metric(define("MetricClass", [define("MetricMember", name, "", 0, 1, 4, 1, 0, name)], 2, 1), *values(unsigned_int=1))
`)
	commands := [][]string{{"dump"}, {"report"}, {"report", "--format", "json"}}
	for _, by := range []string{"function", "site", "rank", "tree"} {
		commands = append(commands, []string{"report", "--by", by}, []string{"report", "--by", by, "--format", "csv"})
	}
	for _, command := range commands {
		o := succeed(t, append(command, folder)...)
		isFormula := slices.Contains(command, "csv") && (strings.Contains(o.stdout, "\n=cmd") || strings.Contains(o.stdout, ",=cmd") || strings.Contains(o.stdout, `"=cmd`))
		if !strings.Contains(o.stdout, "cmd|") || strings.ContainsAny(o.stdout+o.stderr, "\x1b\r") || isFormula {
			t.Errorf("%v:\n%q", command, o.stdout+o.stderr)
		}
	}
}
