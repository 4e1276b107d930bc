package parquet

import (
	"strconv"
	"sync/atomic"

	"github.com/rankscope/rankscope/internal/analysis/calls"
	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/trace"
)

// values turns what the model has into the values of columns, with nil for the unknown.
type values struct {
	*trace.Definitions
	regionNames []string
	usedSites   []atomic.Bool // a reader may define sites from which nothing is called
}

func newValues(d *trace.Definitions) values {
	v := values{d, make([]string, len(d.Regions)), make([]atomic.Bool, len(d.Sites))}
	for i, region := range d.Regions {
		v.regionNames[i] = export.ValidText(region.Name)
	}
	return v
}

func onlyIf[T any](known bool, value T) *T {
	if !known {
		return nil
	}
	return new(value)
}

// index is for ranks, tags and sites, whose special values are all negative.
func index[N ~int32](n N) *int32 { return onlyIf(n >= 0, int32(n)) }

func text(s string) *string { return onlyIf(s != "", export.ValidText(s)) }

func size(b calls.Bytes) *int64 { return onlyIf(!b.Unsized, b.Known) }

// time gives a moment or a duration.
func (v values) time(known bool, ns int64) *int64 {
	return onlyIf(known && !v.Untimed && ns != int64(trace.EndOfTime), ns)
}

func (v values) region(id trace.RegionID) *string {
	if id == trace.NoRegion {
		return nil
	}
	return &v.regionNames[id]
}

// site also notes that a row refers to it.
func (v values) site(id trace.SiteID) *int32 {
	if id >= 0 && !v.usedSites[id].Load() {
		v.usedSites[id].Store(true)
	}
	return index(id)
}

var world = "world"

func (v values) object(id trace.ObjectID) object {
	switch id {
	case trace.NoObject:
		return object{}
	case trace.World:
		return object{&world, text(v.Names[id])}
	}
	return object{new("0x" + strconv.FormatUint(uint64(id), 16)), text(v.Names[id])}
}

func frameOf(f trace.Frame) frame {
	return frame{text(f.Function), text(f.File), onlyIf(f.Line > 0, int32(f.Line)), text(f.Module), onlyIf(f.Module != "", int64(f.Offset))}
}
