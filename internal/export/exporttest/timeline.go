package exporttest

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// message is what protoc prints: values by the names of their fields.
type message struct {
	values   map[string]string
	children map[string][]*message
}

func (m *message) child(name string) *message {
	if len(m.children[name]) == 0 {
		return nil
	}
	return m.children[name][0]
}

func decode(t testing.TB, path string) *message {
	text := output(t, filepath.Join(sourceFolder(), "testdata"), read(t, path), "protoc", "--decode=Trace", "trace.proto")
	fresh := func() *message { return &message{map[string]string{}, map[string][]*message{}} }
	stack := []*message{fresh()}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		top := stack[len(stack)-1]
		if line[0] >= '0' && line[0] <= '9' {
			t.Fatalf("a field that the schema lacks, or of another type: %s", line)
		}
		if name, value, found := strings.Cut(line, ": "); found {
			if plain, err := strconv.Unquote(strings.ReplaceAll(value, `\'`, "'")); err == nil {
				value = plain
			}
			top.values[name] = value
		} else if name, opens := strings.CutSuffix(line, " {"); opens {
			stack = append(stack, fresh())
			top.children[name] = append(top.children[name], stack[len(stack)-1])
		} else {
			stack = stack[:len(stack)-1]
		}
	}
	return stack[0]
}

// Slice is a slice or an instant of a timeline.
type Slice struct {
	Track, Name, Category, Place string
	Start, End                   int64 // End is -1 if it has none
	Parent                       *Slice
	Notes                        []string
}

func (s *Slice) String() string {
	return strings.Join(strings.Fields(fmt.Sprint(s.Track, ": ", s.Name, " ", s.Start, " ", s.End, " ", s.Place, " ", strings.Join(s.Notes, " "))), " ")
}

// Timeline is what Perfetto would make of a file.
type Timeline struct {
	Processes []string    // "name pid order"
	Slices    []*Slice    // by their starts
	Flows     [][2]*Slice // from and to
	Counters  []string    // "track: time value"
}

// ReadTimeline decodes a file with protoc, and replays it as Perfetto does: by time, and then in the order of the file.
// It fails the test on an unknown track or name, an end with no beginning, or a flow that lacks an end.
func ReadTimeline(t testing.TB, path string) *Timeline {
	t.Helper()
	r := replay{t: t, known: map[string]string{}, open: map[string][]*Slice{}, flows: map[string]*Slice{}}
	var events []timedEvent
	for i, packet := range decode(t, path).children["packet"] {
		flags, _ := strconv.Atoi(packet.values["flags"])
		if cleared := flags&1 != 0; packet.values["sequence"] == "" || cleared != (i == 0) || packet.child("event") != nil && flags&2 == 0 {
			t.Fatalf("packet %d has the wrong sequence or flags: %v", i, packet.values)
		}
		r.define(packet)
		if event := packet.child("event"); event != nil {
			at, err := strconv.ParseInt(packet.values["time"], 10, 64)
			if err != nil {
				t.Fatal(err)
			}
			events = append(events, timedEvent{event, r.describe(event, at)})
		}
	}
	slices.SortStableFunc(events, func(a, b timedEvent) int { return cmp.Compare(a.Start, b.Start) })
	for _, e := range events {
		r.play(e)
	}
	if len(r.flows) > 0 {
		t.Errorf("flows with no end: %v", r.flows)
	}
	return &r.Timeline
}

type timedEvent struct {
	*message
	*Slice
}

type replay struct {
	Timeline
	t     testing.TB
	known map[string]string // by table and id
	open  map[string][]*Slice
	flows map[string]*Slice
}

func (r *replay) set(table, id, text string) {
	if _, taken := r.known[table+id]; taken {
		r.t.Fatalf("%s %s is defined twice", table, id)
	}
	r.known[table+id] = text
}

func (r *replay) get(table, id string) string {
	text, defined := r.known[table+id]
	if !defined && id != "" {
		r.t.Fatalf("%s %s is not defined", table, id)
	}
	return text
}

func (r *replay) define(packet *message) {
	if interned := packet.child("interned"); interned != nil {
		for table, entries := range interned.children {
			for _, entry := range entries {
				v := entry.values
				r.set(table, v["id"], cmp.Or(v["text"], filepath.Base(v["file"])+":"+v["line"]))
			}
		}
	}
	track := packet.child("track")
	if track == nil {
		return
	}
	name := track.values["name"]
	if p := track.child("process"); p != nil {
		name = p.values["name"]
		r.set("pid", p.values["pid"], name)
		r.Processes = append(r.Processes, name+" "+p.values["pid"]+" "+track.values["order"])
	} else if thread := track.child("thread"); thread != nil {
		r.set("tid", thread.values["tid"], "")
		name = r.get("pid", thread.values["pid"]) + "/" + thread.values["name"]
	} else {
		name = r.get("track", track.values["parent"]) + "/" + name
	}
	r.set("track", track.values["id"], name)
}

func (r *replay) describe(event *message, at int64) *Slice {
	v := event.values
	s := &Slice{Track: r.get("track", v["track"]), Name: r.get("name", v["name"]), Category: r.get("category", v["category"]),
		Place: r.get("location", v["location"]), Start: at, End: -1}
	for _, a := range event.children["annotation"] {
		s.Notes = append(s.Notes, r.get("annotation", a.values["name"])+"="+a.values["integer"]+a.values["truth"])
	}
	return s
}

func (r *replay) play(e timedEvent) {
	track := e.values["track"]
	stack := r.open[track]
	if len(stack) > 0 {
		e.Parent = stack[len(stack)-1]
	}
	switch e.values["type"] {
	case "BEGIN":
		r.Slices, r.open[track] = append(r.Slices, e.Slice), append(stack, e.Slice)
	case "END":
		if e.Parent == nil {
			r.t.Fatalf("an end with no beginning: %v", e.Slice)
		}
		e.Parent.End, e.Parent.Notes, r.open[track] = e.Start, append(e.Parent.Notes, e.Notes...), stack[:len(stack)-1]
	case "INSTANT":
		e.End, r.Slices = e.Start, append(r.Slices, e.Slice)
	case "COUNTER":
		r.Counters = append(r.Counters, fmt.Sprint(e.Track, ": ", e.Start, " ", e.values["integer"], e.values["real"]))
	}
	if id := e.values["flow"]; id != "" {
		r.set("flow", id, "")
		r.flows[id] = e.Slice
	}
	if id := e.values["flow_end"]; id != "" {
		if r.flows[id] == nil {
			r.t.Fatalf("a flow ends before it begins: %v", e.Slice)
		}
		r.Flows = append(r.Flows, [2]*Slice{r.flows[id], e.Slice})
		delete(r.flows, id)
	}
}
