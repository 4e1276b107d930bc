package otf2_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

// expected was counted from otf2-print's text.
type expected struct {
	Anchor, Creator string
	Events          int
	Duration        int64               `json:"duration_ticks"`
	TicksPerSecond  int64               `json:"ticks_per_second"`
	Enters          map[string]int64    `json:"enters_by_region"`
	Sends           map[string][2]int64 `json:"sends_by_location_pair"`
}

func eachSample(t *testing.T, test func(t *testing.T, folder string, want expected)) {
	paths, _ := filepath.Glob(tracetest.Shared(t, "otf2", "*", "expected.json"))
	if len(paths) == 0 {
		t.Fatal("there are no samples")
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			t.Parallel()
			var want expected
			must(t, json.Unmarshal(read(t, path), &want))
			if want.Events == 0 {
				refused(t, filepath.Dir(path), "has no event files")
			} else {
				test(t, filepath.Dir(path), want)
			}
		})
	}
}

func nanoseconds(ticks, ticksPerSecond int64) int64 {
	product := new(big.Int).Mul(big.NewInt(ticks), big.NewInt(1e9))
	return product.Div(product, big.NewInt(ticksPerSecond)).Int64()
}

func TestSamplesGiveTheirTotals(t *testing.T) {
	eachSample(t, func(t *testing.T, folder string, want expected) {
		r, layout := reportOf(t, folder, "--match"), layoutOf(t, filepath.Join(folder, want.Anchor))
		if duration := nanoseconds(want.Duration, want.TicksPerSecond); r.Duration != duration || r.Ranks != layout.ranks || !r.Complete || len(r.Damage) > 0 {
			t.Errorf("%d ranks for %d ns, want %d for %d; damage %q", r.Ranks, r.Duration, layout.ranks, duration, r.Damage)
		}
		if !maps.Equal(r.calls(), want.Enters) {
			t.Errorf("calls %v, want %v", r.calls(), want.Enters)
		}
		sends, messages := map[[2]int64][2]int64{}, map[[2]int64][2]int64{}
		for locations, sum := range want.Sends {
			from, to, _ := strings.Cut(locations, ">")
			pair := [2]int64{layout.rank[from], layout.rank[to]}
			sends[pair] = [2]int64{sends[pair][0] + sum[0], sends[pair][1] + sum[1]}
		}
		var count int64
		for _, m := range r.Messages {
			messages[[2]int64{m.From, m.To}], count = [2]int64{m.Count, m.Bytes}, count+m.Count
		}
		if !maps.Equal(messages, sends) {
			t.Errorf("messages %v, want %v", messages, sends)
		}
		if strings.HasPrefix(want.Creator, "Score-P") && (r.Matched != count || r.leftOver() != 0) {
			t.Errorf("%d of %d messages match, and %d things are left over", r.Matched, count, r.leftOver())
		}
	})
}

func TestDumpOfSamplesAgreesWithOTF2Print(t *testing.T) {
	eachSample(t, func(t *testing.T, folder string, want expected) {
		if want.Events > 50_000 && !mpitest.HasConda() {
			t.Skip("it is in the long suite")
		}
		comparePrint(t, filepath.Join(folder, want.Anchor))
	})
}

func TestDumpOfWrittenArchivesAgreesWithOTF2Print(t *testing.T) {
	for _, script := range []string{ring, severalChunks} {
		comparePrint(t, filepath.Join(written(t, script), "traces.otf2"))
	}
}

func otf2Print(t *testing.T, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "otf2-print", args...).Output()
	must(t, err)
	return string(output)
}

// layout says which rank and thread each location is, by what otf2-print shows of the definitions.
type layout struct {
	ranks            int
	rank, thread     map[string]int64
	ticksPerSecond   int64
	isScaled, isSelf map[string]bool // by a metric's name, and a communicator's id
}

func layoutOf(t *testing.T, anchor string) layout {
	text := otf2Print(t, "-G", anchor)
	all := func(pattern, in string) [][]string {
		return regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(in, -1)
	}
	l := layout{rank: map[string]int64{}, thread: map[string]int64{}, ticksPerSecond: number(all(`Ticks per Seconds: (\d+)`, text)[0][1]),
		isScaled: map[string]bool{}, isSelf: map[string]bool{}}
	for _, group := range all(`^GROUP +(\d+) .*Type: COMM_SELF`, text) {
		for _, comm := range all(`^COMM +(\d+) .*Group: "[^"]*" <`+group[1]+`>`, text) {
			l.isSelf[comm[1]] = true
		}
	}
	for _, m := range all(`^METRIC_MEMBER .*?Name: "(.*?)".*Exponent: -?[1-9]`, text) {
		l.isScaled[m[1]] = true
	}
	locations, rankOfGroup := all(`^LOCATION +(\d+) .*Type: (\w+),.*<(\d+)>$`, text), map[string]int64{}
	l.ranks = len(all(`^LOCATION_GROUP .*Type: PROCESS`, text))
	for _, world := range all(`Type: COMM_LOCATIONS, Paradigm: (?:MPI|"\w+" <4>),.*Members?: (.*)`, text) {
		for rank, member := range all(`<(\d+)>`, world[1]) {
			i := slices.IndexFunc(locations, func(l []string) bool { return l[1] == member[1] })
			rankOfGroup[locations[i][3]] = int64(rank)
		}
	}
	order := []string{"CPU_THREAD", "ACCELERATOR_STREAM", "METRIC"}
	slices.SortFunc(locations, func(a, b []string) int {
		return cmp.Or(slices.Index(order, a[2])-slices.Index(order, b[2]), cmp.Compare(number(a[1]), number(b[1])))
	})
	threads := map[int64]int64{}
	for _, location := range locations {
		rank := rankOfGroup[location[3]] // without MPI, each sample has one process
		l.rank[location[1]], l.thread[location[1]] = rank, threads[rank]
		threads[rank]++
	}
	return l
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// between gives what follows the first `from`, up to the next `until` or the end.
func between(text, from, until string) string {
	_, rest, _ := strings.Cut(text, from)
	part, _, _ := strings.Cut(rest, until)
	return part
}

var metricValue = regexp.MustCompile(`\("(.*?)" <\d+>; (\w+); ([^)]*)\)`)

// fieldsOf says what dump has to show for a record: for each event its kind, and some of its fields.
func (l layout) fieldsOf(record, text string, own int64) [][]string {
	name := func(key string) string { return strings.ReplaceAll(between(text, key+`: "`, `" <`), " ", `\x20`) }
	value := func(key string) string { return between(text, key+": ", ",") }
	rank := func(key string) string { return fmt.Sprint(l.rank[between(between(text, key+": ", ">)"), `" <`, ">")]) }
	object, comm := "object="+name("Communicator"), between(between(text, "Communicator: ", ">"), "<", ">")
	switch id := 1<<32 + number(comm); {
	case object == "object=MPI_COMM_WORLD" || object == "object=s32": // as made-all-records calls it
		object = "object=world"
	case object == "object=" && l.isSelf[comm]:
		object = fmt.Sprintf("object=%#x", id+(own+1)<<36)
	case object == "object=":
		object = fmt.Sprintf("object=%#x", id)
	}
	request := "request=" + value("Request")
	switch record {
	case "ENTER", "LEAVE":
		return [][]string{{strings.ToLower(record), "region=" + name("Region")}}
	case "MPI_SEND", "MPI_ISEND":
		return [][]string{{"send", object, "peer=" + rank("Receiver"), "tag=" + value("Tag"), "bytes=" + value("Length"), request}}
	case "MPI_RECV", "MPI_IRECV":
		return [][]string{{"receive", object, "peer=" + rank("Sender"), "tag=" + value("Tag"), "bytes=" + value("Length"), request}}
	case "MPI_IRECV_REQUEST":
		return [][]string{{"post", request}}
	case "MPI_ISEND_COMPLETE":
		return [][]string{{"complete", request}}
	case "MPI_REQUEST_CANCELLED":
		return [][]string{{"cancel", request}}
	case "MPI_COLLECTIVE_END", "NON_BLOCKING_COLLECTIVE_COMPLETE":
		fields := []string{"collective", object, "sent=" + value("Sent"), "received=" + value("Received")}
		if value("Root") != "NONE" {
			fields = append(fields, "root="+rank("Root"))
		}
		return [][]string{fields}
	case "COMM_CREATE":
		return [][]string{{"create", "op=comm", object}}
	case "COMM_DESTROY":
		return [][]string{{"free", object}}
	case "MEASUREMENT_ON_OFF":
		return [][]string{{map[string]string{"OFF": "pause", "ON": "resume"}[value("Mode")]}}
	case "METRIC":
		var events [][]string
		for _, m := range metricValue.FindAllStringSubmatch(text, -1) {
			fields := []string{"metric", "name=" + strings.ReplaceAll(m[1], " ", `\x20`)}
			if m[2] != "DOUBLE" && !l.isScaled[m[1]] { // otf2-print rounds the one, and does not scale the other
				fields = append(fields, "value="+m[3])
			}
			events = append(events, fields)
		}
		return events
	}
	return nil
}

// comparePrint goes through each thread's events. One-sided and file events have tests of their own.
func comparePrint(t *testing.T, anchor string) {
	l, dumped := layoutOf(t, anchor), map[string][]string{}
	for line := range strings.Lines(succeed(t, "dump", anchor).stdout) {
		fields := strings.SplitN(strings.TrimSpace(line), " ", 4)
		kind, _, _ := strings.Cut(fields[3], " ")
		isOther := kind == "access" || kind == "synchronise" || kind == "io" || strings.Contains(line, "op=window") || strings.Contains(line, "op=file")
		if thread := fields[1] + " " + fields[2]; fields[0] != "#" && !isOther {
			dumped[thread] = append(dumped[thread], fields[0]+" "+fields[3]+" ")
		}
	}
	_, listing, _ := strings.Cut(otf2Print(t, anchor), "-\n")
	origin, compared, paused := int64(-1), 0, map[string]bool{}
	requests, taken := map[string]string{}, map[string]bool{}
	for line := range strings.Lines(listing) {
		head := strings.Fields(line[:min(len(line), 71)])
		if line[0] == ' ' {
			continue
		}
		record, tick, text := head[0], number(head[2]), strings.TrimSpace(line)
		if origin < 0 {
			origin = tick
		}
		rank := fmt.Sprint(l.rank[head[1]])
		thread, events := fmt.Sprint(rank, " ", l.thread[head[1]]), l.fieldsOf(record, text, l.rank[head[1]])
		switch record {
		case "RMA_WIN_DESTROY", "IO_DESTROY_HANDLE":
			events = [][]string{{"free"}}
		case "RMA_COLLECTIVE_END":
			events = [][]string{{"collective"}}
		case "MEASUREMENT_ON_OFF":
			if pauses := events[0][0] == "pause"; pauses == paused[rank] {
				events = nil
			} else {
				paused[rank] = pauses
			}
		}
		for _, want := range events {
			if len(dumped[thread]) == 0 {
				t.Fatalf("dump lacks %s", text)
			}
			got := dumped[thread][0]
			dumped[thread], compared = dumped[thread][1:], compared+1
			at := number(strings.Replace(got[:strings.IndexByte(got, ' ')], ".", "", 1))
			agrees := at-nanoseconds(tick-origin, l.ticksPerSecond) <= 1 && at >= nanoseconds(tick-origin, l.ticksPerSecond)
			for _, field := range want {
				if raw, isRequest := strings.CutPrefix(field, "request="); !isRequest {
					agrees = agrees && strings.Contains(got, " "+field+" ")
				} else if id, open := between(got, "request=", " "), requests[rank+" "+raw]; raw == "" {
					agrees = agrees && id == ""
				} else if open != "" && record != "MPI_ISEND" && record != "MPI_IRECV_REQUEST" {
					agrees, requests[rank+" "+raw] = agrees && id == open, ""
				} else {
					agrees = agrees && id != "" && !taken[rank+" "+id]
					requests[rank+" "+raw], taken[rank+" "+id] = id, true
				}
			}
			if !agrees {
				t.Fatalf("rank and thread %s:\ndump has %s\nwant %q, from %s", thread, got, want, text)
			}
		}
	}
	for thread, rest := range dumped {
		if len(rest) > 0 {
			t.Errorf("rank and thread %s: dump has %d more events, from %s", thread, len(rest), rest[0])
		}
	}
	if compared == 0 {
		t.Error("nothing was compared")
	}
}

// The only sample of version 1 has no events, so it gets a message on MPI_COMM_WORLD from each rank.
func TestDefinitionsOfVersion1(t *testing.T) {
	folder := copied(t, tracetest.Shared(t, "otf2", "v1.1-definitions-only"))
	anchor := filepath.Join(folder, "traces.otf2")
	text := otf2Print(t, "-G", anchor)
	id := func(pattern string) byte {
		return byte(number(regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(text)[1]))
	}
	send, world := id(`^REGION +(\d+) +Name: "MPI_Send"`), id(`^COMM +(\d+) +Name: "MPI_COMM_WORLD"`)
	header := slices.Concat([]byte{3, 0x42, 1}, make([]byte, 15))
	must(t, os.MkdirAll(filepath.Join(folder, "traces"), 0o777))
	for location := range layoutOf(t, anchor).rank {
		write(t, filepath.Join(folder, "traces", location+".def"), slices.Concat(header, []byte{2, 1}))
		write(t, filepath.Join(folder, "traces", location+".evt"), slices.Concat(header, []byte{5, 1, 0, 0, 0, 0, 0, 0, 0},
			[]byte{12, 1, send}, []byte{14, 8, 1, 5, 1, world, 1, 7, 1, 64}, []byte{13, 1, send}, []byte{2, 1}))
	}
	comparePrint(t, anchor)
	if d := opened(t, anchor).Definitions(); d.Ranks != 8 || !slices.Contains(d.Regions, trace.Region{Name: "MPI_Send", Paradigm: trace.MPI}) {
		t.Errorf("%d ranks, regions %v", d.Ranks, d.Regions)
	}
}
