package dumpi_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/format/dumpi"
	"github.com/rankscope/rankscope/internal/trace"
)

// printed is a record as dumpi2ascii prints it.
type printed struct {
	dumpi.Spelled
	thread      int
	start, stop int64
	counters    []string // name=value, at the start and then at the end
}

var (
	callLine     = regexp.MustCompile(`^(\w+) (entering|returning) at walltime (\d+)\.(\d{9}), .* in thread (\d+)\.$`)
	argumentLine = regexp.MustCompile(`^\w+ ([\w.]+)(?:\[-?\d+\])*=(.*)$`)
	valueWord    = regexp.MustCompile(`"[^"]*"| \(.*\)$|-?\d+`)
)

func readText(path string) (records []printed) {
	file := must(os.Open(path))
	defer file.Close()
	text := string(must(io.ReadAll(must(gzip.NewReader(file)))))
	text = strings.NewReplacer("\n, [", ", [", "\n]", "]\n", "displacments", "displacements").Replace(text)
	var open *printed
	for line := range strings.SplitSeq(text, "\n") {
		call, argument := callLine.FindStringSubmatch(line), argumentLine.FindStringSubmatch(line)
		switch counters, hasCounters := strings.CutPrefix(line, "Perfcounters: "); {
		case call != nil && call[2] == "entering":
			records = append(records, printed{Spelled: dumpi.Spelled{Name: call[1], Arguments: map[string][]string{}},
				thread: must(strconv.Atoi(call[5])), start: must(strconv.ParseInt(call[3]+call[4], 10, 64))})
			open = &records[len(records)-1]
		case call != nil:
			open.stop, open = must(strconv.ParseInt(call[3]+call[4], 10, 64)), nil
		case hasCounters:
			last := &records[len(records)-1]
			last.counters = append(last.counters, strings.Split(strings.Trim(counters, "[]"), ", ")...)
		case argument != nil && open != nil:
			open.Arguments[argument[1]] = slices.DeleteFunc(valueWord.FindAllString(argument[2], -1),
				func(word string) bool { return word[0] == ' ' })
			if open.Name == "Function_enter" || open.Name == "Function_exit" {
				open.Arguments["label"] = []string{strings.Split(line, `"`)[1]}
			}
		}
	}
	return records
}

func TestAgreesWithDumpi2ascii(t *testing.T) {
	for _, folder := range must(filepath.Glob("testdata/*/ascii")) {
		t.Run(filepath.Base(filepath.Dir(folder)), func(t *testing.T) { compareWithText(t, filepath.Dir(folder)) })
	}
	kinds := map[string]bool{}
	for _, r := range must(dumpi.Spell("testdata/synthetic_all_functions/all-0000.bin")) {
		kinds[r.Name] = true
	}
	if len(kinds) != 291 {
		t.Errorf("%d kinds of record were compared", len(kinds))
	}
}

func compareWithText(t *testing.T, folder string) {
	run, files := opened(folder), must(filepath.Glob(folder+"/*.bin"))
	for rank, path := range must(filepath.Glob(folder + "/ascii/*.gz")) {
		text := readText(path)
		compareArguments(t, must(dumpi.Spell(files[rank])), text)
		compareDump(t, run, trace.Rank(rank), text)
	}
}

func compareArguments(t *testing.T, got []dumpi.Spelled, text []printed) {
	if len(got) != len(text) || len(got) == 0 {
		t.Fatalf("%d records, want %d", len(got), len(text))
	}
	for i, want := range text {
		if got[i].Name != want.Name {
			t.Fatalf("record %d is %s, want %s", i, got[i].Name, want.Name)
		}
		for name, values := range got[i].Arguments {
			theirs, isPrinted := want.Arguments[name]
			switch {
			case isPrinted && slices.Equal(values, theirs):
			case name == "outcount" && values[0] == "-32766" && theirs[0] == "0":
			case len(values) == 1 && len(theirs) == 2 && values[0] == theirs[0] && theirs[1] == "0": // a list that once was a number
			default:
				t.Errorf("%s: %s is %v, want %v", want.Name, name, values, theirs)
			}
		}
		for name, theirs := range want.Arguments {
			_, has := got[i].Arguments[name]
			isBlank := len(theirs) == 0 || theirs[0] == "0" || theirs[0] == `"(null)"`
			if !has && !isBlank && name != "label" && (name != "argc" || theirs[0] != strconv.Itoa(len(got[i].Arguments["argv"]))) {
				t.Errorf("%s lacks %s=%v", want.Name, name, theirs)
			}
		}
	}
}

// line is one of a dump, by key. Its first words are under "time", "thread" and "kind".
type line map[string]string

// callsIn splits a thread's lines at each record.
func callsIn(dump string, thread int) (calls [][]line) {
	inMPI, afterLeave := false, true
	for text := range strings.Lines(dump) {
		words := strings.Fields(text)
		if words[0] == "#" || words[2] != strconv.Itoa(thread) {
			continue
		}
		l := line{"time": words[0], "kind": words[3]}
		for _, word := range words[4:] {
			key, value, _ := strings.Cut(word, "=")
			l[key] = strings.ReplaceAll(value, `\x20`, " ")
		}
		if !inMPI && (l["kind"] == "enter" || afterLeave || l["kind"] == "leave" && calls[len(calls)-1][0]["kind"] == "enter") {
			calls = append(calls, nil)
		}
		calls[len(calls)-1] = append(calls[len(calls)-1], l)
		afterLeave = l["kind"] == "leave"
		inMPI = !afterLeave && (inMPI || strings.HasPrefix(l["region"], "MPI"))
	}
	return calls
}

func compareDump(t *testing.T, run trace.Run, rank trace.Rank, text []printed) {
	d, process := run.Definitions(), must(run.Process(rank))
	seconds := func(wall int64) string {
		if d.Untimed {
			return "-"
		}
		since := wall - d.ClockOrigin - int64(process.Clock.Offset)
		return fmt.Sprintf("%d.%09d", since/1e9, since%1e9)
	}
	dump := succeed(t, "dump", d.Path, "--ranks", fmt.Sprint(rank))
	for thread := range process.Threads {
		own := slices.DeleteFunc(slices.Clone(text), func(p printed) bool { return p.thread != thread })
		calls := callsIn(dump, thread)
		if len(calls) != len(own) {
			t.Fatalf("rank %d, thread %d has %d calls, want %d", rank, thread, len(calls), len(own))
		}
		for i, p := range own {
			name, first, last, counters := p.Name, calls[i][0], calls[i][len(calls[i])-1], p.counters
			switch half := len(counters) / 2; name {
			case "Function_enter":
				name, counters = p.Arguments["label"][0], counters[:half]
			case "Function_exit":
				name, counters = p.Arguments["label"][0], counters[half:]
			}
			if p.Name != "Function_exit" && (first["kind"] != "enter" || first["region"] != name || first["time"] != seconds(p.start)) ||
				p.Name != "Function_enter" && (last["kind"] != "leave" || last["region"] != name || last["time"] != seconds(p.stop)) {
				t.Errorf("rank %d has %v for %+v", rank, calls[i], p)
			}
			var readings []string
			for _, l := range calls[i] {
				if l["kind"] == "metric" {
					readings = append(readings, l["name"]+"="+l["value"])
				}
				for key, want := range fieldsOf(l, p) {
					if l[key] != want {
						t.Errorf("rank %d has %v for %+v, want %s=%s", rank, l, p, key, want)
					}
				}
			}
			if !slices.Equal(readings, counters) {
				t.Errorf("%s reads %v, want %v", name, readings, counters)
			}
		}
	}
}

var plainSizes = map[string]int{"2": 1, "5": 1, "9": 4, "13": 4, "14": 8}

// fieldsOf gives what the record alone says that a line has to hold.
func fieldsOf(l line, p printed) line {
	first := func(names ...string) string {
		for _, name := range names {
			if values := p.Arguments[name]; len(values) > 0 {
				return values[0]
			}
		}
		return ""
	}
	want := line{}
	put := func(key, value string, applies bool) {
		if applies && value != "" {
			want[key] = strings.Replace(value, "-1", "any", 1)
		}
	}
	bytes := func(key string) {
		if size := plainSizes[first("datatype", "sendtype", "origintype")]; size > 0 {
			want[key] = strconv.Itoa(size * must(strconv.Atoi(first("count", "sendcount", "origincount"))))
		}
	}
	onWorld := first("comm", "oldcomm") == "2"
	switch status := p.Arguments["status"]; l["kind"] {
	case "send":
		if p.Name != "MPI_Startall" && p.Name != "MPI_Start" {
			put("object", "world", onWorld)
			put("peer", first("dest"), onWorld)
			put("tag", first("tag", "sendtag"), true)
			bytes("bytes")
		}
	case "post":
		put("peer", first("source"), onWorld)
		put("tag", first("tag"), onWorld)
	case "receive", "probe":
		if len(status) == 5 {
			put("bytes", status[0], true)
			put("peer", status[2], l["object"] == "world")
			put("tag", status[3], l["object"] == "world" && status[3] != "-1")
		}
	case "collective":
		put("object", "world", onWorld)
		put("root", first("root"), onWorld)
	case "create":
		put("bytes", first("size"), true)
		put("object", strings.Trim(first("filename"), `"`), true)
	case "access":
		if strings.HasPrefix(first("targetrank"), "-") {
			return line{"peer": "null", "sent": "0", "received": "0"}
		}
		bytes(map[bool]string{true: "received", false: "sent"}[p.Name == "MPI_Get"])
	case "io":
		if l["op"] == "write" {
			bytes("bytes")
		}
	}
	return want
}
