package perf

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// pmu is a performance monitoring unit, as sysfs describes it.
type pmu struct {
	root fs.FS
	name string
}

func (p pmu) path(file string) string { return path.Join("sys/bus/event_source/devices", p.name, file) }

func (p pmu) has(file string) bool {
	_, err := fs.Stat(p.root, p.path(file))
	return err == nil
}

func (p pmu) text(file string) string { return readText(p.root, p.path(file)) }

// encode makes the attribute for terms such as "mem-loads,ldlat=30". A term replaces the bits of earlier ones.
func (p pmu) encode(terms string) (Attribute, error) {
	number, err := strconv.ParseUint(p.text("type"), 10, 32)
	if err != nil {
		return Attribute{}, fmt.Errorf("/%s holds no number", p.path("type"))
	}
	attribute := Attribute{Type: uint32(number)}
	if event, rest, _ := strings.Cut(terms, ","); event != "" && p.has("events/"+event) {
		if terms = p.text("events/" + event); terms == "" {
			return Attribute{}, fmt.Errorf("/%s is empty", p.path("events/"+event))
		}
		terms += "," + rest
	}
	for term := range strings.SplitSeq(terms, ",") {
		if term != "" && !p.set(&attribute, term) {
			return Attribute{}, fmt.Errorf("/%s does not describe the term %q", p.path("format"), term)
		}
	}
	return attribute, nil
}

// set puts a term's value where its format, such as "config:0-7,32-35", says: the lowest bits in the first range.
func (p pmu) set(attribute *Attribute, term string) bool {
	name, text, hasValue := strings.Cut(term, "=")
	if !hasValue {
		text = "1"
	}
	value, err := strconv.ParseUint(text, 0, 64)
	field, ranges, _ := strings.Cut(p.text("format/"+name), ":")
	which := slices.Index([]string{"config", "config1", "config2"}, field)
	if err != nil || which < 0 {
		return false
	}
	for part := range strings.SplitSeq(ranges, ",") {
		first, last, ok := parseRange(part)
		if !ok || last > 63 {
			return false
		}
		width := last - first + 1
		mask := (uint64(1)<<width - 1) << first
		attribute.Config[which] = attribute.Config[which]&^mask | value<<first&mask
		value >>= width
	}
	return value == 0
}
