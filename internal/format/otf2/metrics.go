package otf2

import (
	"math"

	"github.com/rankscope/rankscope/internal/trace"
)

// metric is how the values in one place of a Metric record are read.
type metric struct {
	index  int32 // in Definitions.Metrics, or -1
	real   bool
	factor float64 // a negative one is a divisor: 0.001 has no exact form, but 1000 has
}

func (r *run) defineMetrics(g *globals) {
	members := map[uint32]metric{}
	for _, d := range g.members {
		const binary, sinceStart = 0, 0
		power := int(min(max(d.exponent, -300), 300))
		factor := math.Pow10(max(power, -power))
		if d.base == binary {
			factor = math.Ldexp(1, max(power, -power))
		}
		m := metric{int32(len(r.definitions.Metrics)), power != 0 || d.typ == typeDouble, math.Copysign(factor, float64(power))}
		members[d.id] = m
		r.definitions.Metrics = append(r.definitions.Metrics,
			trace.MetricDefinition{Name: g.text(d.name), Unit: g.text(d.unit), Real: m.real, Accumulated: d.mode == sinceStart})
	}
	for id, class := range g.classes {
		list := make([]metric, len(class))
		for i, member := range class {
			var known bool
			if list[i], known = members[member]; !known {
				list[i].index = -1
			}
		}
		r.metrics[id] = list
	}
	for id, class := range g.instances {
		if _, isClass := g.classes[class]; isClass {
			r.metrics[id] = r.metrics[class]
		}
	}
}

// number gives a value as Event.Number holds it.
func (m metric) number(typ uint8, bits uint64) int64 {
	var value float64
	switch {
	case typ == typeDouble:
		value = math.Float64frombits(bits)
	case !m.real:
		return int64(bits)
	case typ == typeInt64:
		value = float64(int64(bits))
	default:
		value = float64(bits)
	}
	switch {
	case !m.real:
		return int64(value)
	case m.factor < 0:
		value /= -m.factor
	case m.factor != 1:
		value *= m.factor
	}
	return int64(math.Float64bits(value))
}

func (d *decoder) readMetrics() {
	class, count := d.run.metrics[d.global(mapMetric, d.c32())], int(d.u8())
	for i := range count {
		typ, bits := d.u8(), d.c64()
		if d.bad {
			return
		}
		if i >= len(class) || class[i].index < 0 {
			d.skipped("a metric that is not defined")
			return
		}
		e := d.add(trace.Metric)
		e.Tag, e.Number = class[i].index, class[i].number(typ, bits)
		d.keep(e)
	}
}
