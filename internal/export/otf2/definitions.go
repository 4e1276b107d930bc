package otf2

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/rankscope/rankscope/internal/format/otf2/encode"
	"github.com/rankscope/rankscope/internal/format/otf2/extra"
	"github.com/rankscope/rankscope/internal/trace"
)

const (
	paradigmUser = 1
	paradigmMPI  = 4
	machineNode  = 0
)

// definer writes the global definitions. They have to come in the order of their numbers, and after all that they refer to.
type definer struct {
	*archive
	*encode.Definitions
	written   int               // how many of the strings
	documents map[string]string // their references
}

// text defines a string if it is new.
func (d *definer) text(text string) uint64 {
	id := d.texts.id(text)
	d.writeTexts()
	return id
}

func (d *definer) writeTexts() {
	for ; d.written < len(d.texts.all); d.written++ {
		d.String(uint64(d.written), d.texts.all[d.written])
	}
}

// document defines the strings of a document if it is new, and gives the reference to them.
func (d *definer) document(text string) string {
	if d.documents[text] == "" {
		pieces := extra.Pieces(text)
		d.documents[text] = extra.Reference(uint64(len(d.texts.all)), len(pieces))
		d.texts.all = append(d.texts.all, pieces...)
		d.writeTexts()
	}
	return d.documents[text]
}

func (a *archive) writeDefinitions() error {
	largest := slices.MaxFunc(a.groups, func(x, y *group) int { return cmp.Compare(len(x.members), len(y.members)) })
	d := definer{archive: a, Definitions: encode.NewDefinitions(a.folder+".def", len(largest.members)), documents: map[string]string{}}
	d.clock()
	d.vocabulary()
	locations := d.system()
	run, err := a.runFacts(d.regions())
	if err != nil {
		return err
	}
	d.metrics()
	d.communicators()
	d.io()
	complete := a.Within == trace.Whole && a.unseen.Load() == 0 && len(a.ranksWhere(func(r *rankState) bool { return !r.whole })) == 0
	anchor := encode.Anchor{Creator: "rankscope", Locations: locations, Definitions: d.Definitions, Properties: [][2]string{
		{"OTF2::MPI_COMMUNICATION_COMPLETE", strconv.FormatBool(complete)},
		{extra.VersionProperty, extra.Version},
		{extra.RunProperty, d.document(run)},
	}}
	if err := d.Close(); err != nil {
		return err
	}
	return anchor.Write(a.folder + ".otf2")
}

// clock makes a tick of each nanosecond of the run's time.
func (d *definer) clock() {
	first, last, timeOfDay := uint64(d.Within.From), uint64(d.Within.From), uint64(encode.Undefined)
	for _, r := range d.ranks {
		for _, l := range r.locations {
			last = max(last, l.last)
		}
	}
	if d.Origin.Unix() > 0 {
		timeOfDay = uint64(d.Origin.UnixNano()) + first
	}
	d.Add(&encode.ClockProperties, 1e9, first, last-first, timeOfDay)
}

func (d *definer) vocabulary() {
	const processClass, unsignedParameter = 0, 2
	d.Add(&encode.Paradigm, paradigmMPI, d.text("MPI"), processClass)
	for property, template := range []string{"Comm ${id}", "Win ${id}"} {
		d.Add(&encode.ParadigmProperty, paradigmMPI, uint64(property), encode.StringRef, d.text(template))
	}
	for id, attribute := range extra.Attributes {
		d.Add(&encode.Attribute, uint64(id), d.text(attribute.Name), attribute.Type, d.text(attribute.Description))
	}
	d.Add(&encode.Parameter, carrierParameter, d.text(extra.Carrier), unsignedParameter)
}

// system defines the hosts, processes and locations, and counts the last.
func (d *definer) system() (locations uint64) {
	const machineDomain, sharedMemoryDomain, processKind = 0, 1, 1
	d.Add(&encode.SystemTreeNode, machineNode, d.text("machine"), d.text("machine"), encode.Undefined)
	d.Add(&encode.SystemTreeNodeDomain, machineNode, machineDomain)
	nodes := map[string]uint64{}
	for rank, r := range d.ranks {
		if nodes[r.host] == 0 {
			nodes[r.host] = uint64(len(nodes) + 1)
			d.Add(&encode.SystemTreeNode, nodes[r.host], d.text(cmp.Or(r.host, "unknown")), d.text("node"), machineNode)
			d.Add(&encode.SystemTreeNodeDomain, nodes[r.host], sharedMemoryDomain)
		}
		d.Add(&encode.LocationGroup, uint64(rank), d.text(fmt.Sprint("MPI Rank ", rank)), processKind, nodes[r.host], encode.Undefined)
		if !r.absent {
			if d.keepsTotals() {
				r.process = r.withTotals
			}
			d.property(rank, extra.ProcessProperty, r.process)
			d.property(rank, extra.CommandProperty, r.command.Value())
		}
		for thread, l := range r.locations {
			name := cmp.Or(l.name, fmt.Sprint("Thread ", thread))
			if l.name == "" && thread == 0 {
				name = "Master thread"
			}
			d.Add(&encode.Location, locationID(trace.Rank(rank), thread), d.text(name), locationKinds[l.kind], l.events, uint64(rank))
			locations++
		}
	}
	return locations
}

var locationKinds = map[trace.ThreadKind]uint64{trace.CPUThread: 1, trace.DeviceStream: 2, trace.MetricSource: 3}

func (d *definer) property(rank int, name, document string) {
	value := d.text(d.document(document))
	d.Add(&encode.LocationGroupProperty, uint64(rank), d.text(name), value, encode.StringRef, value)
}

// regions defines the regions and sites under the model's numbers, and gives the regions' names, of which no two are alike.
func (d *definer) regions() (names []string) {
	taken := map[string]bool{"": true}
	for id, region := range d.Regions {
		name := visible(region.Name)
		for n := id; taken[name]; n++ {
			name = visible(fmt.Sprintf("(%d) %s", n, region.Name))
		}
		taken[name], names = true, append(names, name)
		paradigm, source := uint64(paradigmUser), uint64(encode.Undefined)
		if region.Paradigm == trace.MPI {
			paradigm, source = paradigmMPI, d.text("MPI")
		}
		text := d.text(name)
		d.Add(&encode.Region, uint64(id), text, d.text(""), 0, source, 0, 0, text, uint64(d.functions[id].role), paradigm, 0)
	}
	for id, site := range d.Sites {
		frame := site.Frames[0]
		d.Add(&encode.SourceCodeLocation, uint64(id), d.text(cmp.Or(frame.File, frame.Place())), uint64(max(0, frame.Line)))
	}
	return names
}

func metricType(m trace.MetricDefinition) encode.Type {
	if m.Real {
		return encode.Double
	}
	return encode.Int64
}

// metrics defines a class for each metric alone, since the model has a reading of one at a time.
func (d *definer) metrics() {
	const otherSource, accumulatedSinceStart, absoluteAtPoint, decimal, asynchronous, byCPU = 0, 0x00, 0x11, 1, 2, 2
	for id, m := range d.Metrics {
		mode := uint64(absoluteAtPoint)
		if m.Accumulated {
			mode = accumulatedSinceStart
		}
		d.Add(&encode.MetricMember, uint64(id), d.text(m.Name), d.text(""), otherSource, mode, metricType(m), decimal, 0, d.text(m.Unit))
		d.Add(&encode.MetricClass, uint64(id), 1, uint64(id), asynchronous, byCPU)
	}
	for rank, r := range d.ranks {
		for thread, l := range r.locations {
			for _, metric := range l.metrics {
				d.Add(&encode.MetricClassRecorder, uint64(metric), locationID(trace.Rank(rank), thread))
			}
		}
	}
}

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func (d *definer) communicators() {
	unnamed := d.text("")
	// The first location of each rank has the rank's number.
	encode.Group(d.Definitions, 0, unnamed, encode.AllLocations, false, d.comms[0].group.members)
	for _, g := range d.groups {
		kind := encode.Ranks
		if g.form == alone {
			kind = encode.Self
		}
		encode.Group(d.Definitions, g.id, unnamed, kind, g.form == worldRanks, g.members)
	}
	for _, c := range d.comms {
		name := d.Names[c.identity]
		switch {
		case c.identity == trace.World:
			name = "MPI_COMM_WORLD"
		case c == d.unknown:
			name = "unknown"
		}
		d.Add(&encode.Comm, c.id, d.text(name), c.group.id, c.parent.ref(), flag(c.hasLifeEvents))
	}
	for _, w := range d.windows {
		d.Add(&encode.RmaWin, w.id, d.text(d.Names[w.identity]), w.parent.id, flag(w.hasLifeEvents))
	}
}

func (d *definer) io() {
	const serial, parallel = 0, 1
	if len(d.files) == 0 {
		return
	}
	d.Add(&encode.IoParadigm, 0, d.text("MPI-IO"), d.text("MPI-IO"), parallel, 0, 0)
	d.Add(&encode.IoParadigm, 1, d.text("UNKNOWN"), d.text("I/O outside MPI"), serial, 0, 0)
	paths := map[string]uint64{"": encode.Undefined}
	for _, f := range d.files {
		path := d.Names[f.identity]
		if _, known := paths[path]; !known {
			paths[path] = uint64(len(paths) - 1)
			d.Add(&encode.IoRegularFile, paths[path], d.text(path), machineNode)
		}
		d.Add(&encode.IoHandle, f.id, d.text(path), paths[path], flag(!f.byMPI), flag(f.openBefore), f.parent.id, encode.Undefined)
		if f.openBefore {
			d.Add(&encode.IoPreCreatedState, f.id, readAndWrite, 0)
		}
	}
}
