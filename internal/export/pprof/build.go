package pprof

import (
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

const (
	outsideName = "[outside MPI and regions]"
	maxFrames   = 1 << 25 // of all samples together
)

// builder numbers functions and locations as the samples first need them.
type builder struct {
	*profile.Profile
	d         *trace.Definitions
	tree      *tree
	functions map[trace.Frame]*profile.Function
	locations map[trace.Frame]*profile.Location
	frames    [][]*profile.Location // by stack
}

func build(ctx context.Context, d *trace.Definitions, s *sums) (*profile.Profile, error) {
	b := builder{Profile: header(d, s), d: d, tree: s.tree, frames: make([][]*profile.Location, len(s.stacks)),
		functions: map[trace.Frame]*profile.Function{}, locations: map[trace.Frame]*profile.Location{}}
	keys := make([]sampleKey, 0, len(s.samples))
	for key := range s.samples {
		keys = append(keys, key)
	}
	order := s.order()
	slices.SortFunc(keys, func(a, b sampleKey) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(order[a.stack], order[b.stack]))
	})
	var labelled profile.Sample
	frames := 0
	for i, key := range keys {
		if i == 0 || key.group != keys[i-1].group {
			labelled = labels(key.group, min(key.group+s.width, trace.Rank(d.Ranks))-1, s.width > 1)
		}
		sample, v := labelled, s.samples[key]
		sample.Location = b.framesOf(key.stack)
		sample.Value = []int64{v.calls, v.sent, v.received, int64(v.self)}[:len(b.SampleType)]
		b.Sample = append(b.Sample, &sample)
		if frames += len(sample.Location); frames > maxFrames {
			return nil, errManyStacks
		}
	}
	return b.Profile, ctx.Err()
}

func header(d *trace.Definitions, s *sums) *profile.Profile {
	p := &profile.Profile{
		SampleType: []*profile.ValueType{
			{Type: "calls", Unit: "count"}, {Type: "bytes_sent", Unit: "bytes"}, {Type: "bytes_received", Unit: "bytes"},
		},
		DefaultSampleType: "calls",
		// The mapping names the profile, and keeps pprof from looking for a program to get symbols from.
		Mapping: []*profile.Mapping{{ID: 1, File: text(path.Base(d.Path)), HasFunctions: true, HasFilenames: true, HasLineNumbers: true}},
	}
	if d.Untimed {
		return p
	}
	p.SampleType, p.DefaultSampleType = append(p.SampleType, &profile.ValueType{Type: "time", Unit: "nanoseconds"}), "time"
	if s.begin < s.end {
		p.DurationNanos = int64(s.end - s.begin)
		if !d.Origin.IsZero() {
			p.TimeNanos = d.Origin.UnixNano() + int64(s.begin)
		}
	}
	return p
}

// labels makes the rank a number, since pprof takes the 3 of -tagfocus=rank=3 for one. Without a unit, 0 would be dropped.
func labels(first, last trace.Rank, grouped bool) profile.Sample {
	if grouped {
		return profile.Sample{Label: map[string][]string{"ranks": {fmt.Sprintf("%d-%d", first, last)}}}
	}
	return profile.Sample{NumLabel: map[string][]int64{"rank": {int64(first)}}, NumUnit: map[string][]string{"rank": {"count"}}}
}

// order gives each stack a place that does not depend on which rank was read first.
func (t *tree) order() []int {
	var byDepth [maxDepth + 1][]int32
	for id, s := range t.stacks {
		byDepth[s.depth] = append(byDepth[s.depth], int32(id))
	}
	order, next := make([]int, len(t.stacks)), 0
	for _, ids := range byDepth {
		slices.SortFunc(ids, func(i, j int32) int {
			a, b := t.stacks[i], t.stacks[j]
			return cmp.Or(cmp.Compare(order[a.parent], order[b.parent]), cmp.Compare(a.region, b.region), cmp.Compare(a.site, b.site))
		})
		for _, id := range ids {
			order[id] = next
			next++
		}
	}
	return order
}

// framesOf spells a stack out, innermost first.
func (b *builder) framesOf(id int32) []*profile.Location {
	if b.frames[id] != nil {
		return b.frames[id]
	}
	var frames []*profile.Location
	caller := "" // the outermost function of the latest site, which stands for a region of that name around it
	for at := id; at != root; at = b.tree.stacks[at].parent {
		s, name := b.tree.stacks[at], outsideName
		if s.region != trace.NoRegion {
			name = b.d.Regions[s.region].Name
		}
		if caller == "" || name != caller {
			frames = append(frames, b.location(trace.Frame{Function: name}))
		}
		if caller = ""; s.site != trace.NoSite {
			for _, frame := range b.d.Sites[s.site].Frames {
				frames, caller = append(frames, b.location(frame)), frame.Function
			}
		}
	}
	b.frames[id] = frames
	return frames
}

func (b *builder) location(frame trace.Frame) *profile.Location {
	if known := b.locations[frame]; known != nil {
		return known
	}
	key := trace.Frame{Function: cmp.Or(frame.Function, frame.Place()), File: frame.File}
	function := b.functions[key]
	if function == nil {
		function = &profile.Function{ID: uint64(len(b.Function) + 1), Name: text(key.Function), Filename: text(key.File)}
		b.Function, b.functions[key] = append(b.Function, function), function
	}
	location := &profile.Location{ID: uint64(len(b.Location) + 1), Mapping: b.Mapping[0],
		Line: []profile.Line{{Function: function, Line: int64(frame.Line)}}}
	b.Location, b.locations[frame] = append(b.Location, location), location
	return location
}

// text also spells out controls, such as those that turn text round, since pprof prints names to a terminal as they are.
func text(s string) string { return units.Printable(export.ValidText(s)) }

func writeZipped(w io.Writer, p *profile.Profile) error {
	zipped := gzip.NewWriter(w)
	if err := p.WriteUncompressed(zipped); err != nil {
		return err
	}
	return zipped.Close()
}
