package otf2

import "fmt"

// globals is the global definitions as they are written. They may refer to each other in any order.
type globals struct {
	ticksPerSecond, startTick, length, startDate uint64

	size           int64 // of the file
	strings        table[string]
	attributes     map[uint32]uint32 // their names
	nodes          map[uint32]nodeDef
	isHost         map[uint32]bool // by node
	locationGroups map[uint32]locationGroupDef
	properties     map[uint32][][2]uint32 // the names and values of each location group's strings
	locations      []locationDef
	regions        []regionDef
	groups         map[uint32]groupDef
	everyone       map[uint8]groupDef // for each paradigm, the locations into which its groups point
	members        []memberDef
	classes        map[uint32][]uint32
	instances      map[uint32]uint32 // their classes
	comms          []commDef
	windows        []handleDef
	handles        []handleDef
	files          map[uint32]uint32 // their names
	lines          map[uint32]lineDef
	contexts       []contextDef
	sampled        bool
}

type (
	nodeDef          struct{ name, class, parent uint32 }
	locationGroupDef struct {
		kind          uint8
		node, creator uint32
	}
	locationDef struct {
		id, events  uint64
		name, group uint32
		kind        uint8
	}
	regionDef struct {
		id, name, file uint32
		isMPI          bool
	}
	groupDef struct {
		id             uint32
		members        []uint64
		kind, paradigm uint8
		worldRanks     bool // events give ranks among everyone, not in the group
	}
	memberDef struct {
		id, name, unit  uint32
		mode, typ, base uint8
		exponent        int64
	}
	commDef struct {
		id, name, group, second, parent uint32
		inter                           bool
	}
	handleDef  struct{ id, name, file, comm uint32 }
	lineDef    struct{ file, line uint32 }
	contextDef struct{ id, region, line, parent uint32 }
)

// The kinds of group.
const (
	groupEveryone = 4
	groupRanks    = 5
	groupSelf     = 6
)

func (g *globals) text(id uint32) string {
	if text := g.strings.get(id); text != nil {
		return *text
	}
	return ""
}

// readGlobals refuses a damaged file: with a part of the definitions, events would get wrong names and peers.
func readGlobals(path string, a *anchor) (*globals, error) {
	size, err := fileSize(path)
	if err != nil {
		return nil, err
	}
	g := &globals{
		size:       size,
		attributes: map[uint32]uint32{}, nodes: map[uint32]nodeDef{}, isHost: map[uint32]bool{},
		locationGroups: map[uint32]locationGroupDef{}, properties: map[uint32][][2]uint32{},
		groups: map[uint32]groupDef{}, everyone: map[uint8]groupDef{}, classes: map[uint32][]uint32{},
		instances: map[uint32]uint32{}, files: map[uint32]uint32{}, lines: map[uint32]lineDef{},
	}
	s := newScanner(path, size, a.definitionChunk, bufferSize)
	var count uint64
	for id, ok := s.next(); ok; id, ok = s.next() {
		if id == defString && s.end-s.at > maxString {
			return nil, fmt.Errorf("%s has a string of over %d MiB at byte %d, which is more than rankscope reads", path, maxString>>20, s.offset())
		}
		if !a.hasTrialContexts() || id != defContext && id != defInterrupt {
			g.read(id, &s.fields)
		}
		if s.bad {
			s.damaged("a definition does not fit its length")
		} else if count++; count > maxDefinitions || len(g.locations) > maxLocations {
			return nil, fmt.Errorf("%s has over %d definitions or %d locations, which is more than rankscope reads", path, maxDefinitions, maxLocations)
		}
	}
	if early := s.offset() < size-headerSize; s.fault == nil && early && count < a.definitions {
		s.damaged(fmt.Sprintf("it ends after %d of %d definitions", count, a.definitions))
	}
	switch {
	case s.fault != nil && (s.fault.what != "" || count != a.definitions):
		return nil, s.fault
	case g.ticksPerSecond == 0:
		return nil, fmt.Errorf("%s does not say how long a tick of the clock is", path)
	case len(g.locations) == 0:
		return nil, fmt.Errorf("%s has no locations", path)
	}
	return g, nil
}

// hasTrialContexts holds for the one version whose calling contexts had another layout.
func (a *anchor) hasTrialContexts() bool { return a.major == 1 && a.minor == 5 }

// read takes the fields that the model needs. Go evaluates the calls in an expression from left to right.
func (g *globals) read(kind byte, f *fields) {
	switch kind {
	case defClock:
		g.ticksPerSecond, g.startTick, g.length = f.c64(), f.c64(), f.c64()
		if f.more() {
			g.startDate = f.c64()
		}
	case defString:
		g.strings.set(f.c32(), f.text())
	case defAttribute:
		id := f.c32()
		g.attributes[id] = f.c32()
	case defNode:
		id := f.c32()
		g.nodes[id] = nodeDef{f.c32(), f.c32(), f.c32()}
	case defNodeDomain:
		const sharedMemory = 1
		if node := f.c32(); f.u8() == sharedMemory {
			g.isHost[node] = true
		}
	case defLocationGroup:
		id, _ := f.c32(), f.c32()
		group := locationGroupDef{f.u8(), f.c32(), undefined}
		if f.more() {
			group.creator = f.c32()
		}
		g.locationGroups[id] = group
	case defGroupProperty:
		id, name, value := f.c32(), f.c32(), f.c32()
		if f.more() {
			if f.u8() != typeString {
				return
			}
			value = f.c32()
		}
		g.properties[id] = append(g.properties[id], [2]uint32{name, value})
	case defLocation:
		g.locations = append(g.locations, locationDef{id: f.c64(), name: f.c32(), kind: f.u8(), events: f.c64(), group: f.c32()})
	case defRegion:
		g.readRegion(f)
	case defGroup:
		g.readGroup(f)
	case defMetricMember:
		id, name, _, _ := f.c32(), f.c32(), f.c32(), f.u8()
		g.members = append(g.members, memberDef{id: id, name: name, mode: f.u8(), typ: f.u8(), base: f.u8(), exponent: int64(f.c64()), unit: f.c32()})
	case defMetricClass:
		id, members := f.c32(), make([]uint32, f.count(uint64(f.u8())))
		for i := range members {
			members[i] = f.c32()
		}
		g.classes[id] = members
	case defMetricInstance:
		id := f.c32()
		g.instances[id] = f.c32()
	case defComm:
		g.comms = append(g.comms, commDef{id: f.c32(), name: f.c32(), group: f.c32(), parent: f.c32()})
	case defInterComm:
		g.comms = append(g.comms, commDef{id: f.c32(), name: f.c32(), group: f.c32(), second: f.c32(), parent: f.c32(), inter: true})
	case defWindow:
		g.windows = append(g.windows, handleDef{id: f.c32(), name: f.c32(), file: undefined, comm: f.c32()})
	case defFile, defDirectory:
		id := f.c32()
		g.files[id] = f.c32()
	case defHandle:
		id, name, file, _, _, comm := f.c32(), f.c32(), f.c32(), f.u8(), f.c32(), f.c32()
		g.handles = append(g.handles, handleDef{id, name, file, comm})
	case defSourceLine:
		id := f.c32()
		g.lines[id] = lineDef{f.c32(), f.c32()}
	case defContext:
		g.contexts = append(g.contexts, contextDef{f.c32(), f.c32(), f.c32(), f.c32()})
	case defInterrupt:
		g.sampled = true
	}
}

func (g *globals) readRegion(f *fields) {
	id, name, _, oldType, file, _, _ := f.c32(), f.c32(), f.c32(), f.u8(), f.c32(), f.c32(), f.c32()
	isMPI := 22 <= oldType && oldType <= 26 // version 1.0 knew only of collectives
	if f.more() {
		_, _, paradigm := f.c32(), f.u8(), f.u8()
		isMPI = paradigm == paradigmMPI
	}
	g.regions = append(g.regions, regionDef{id, name, file, isMPI})
}

func (g *globals) readGroup(f *fields) {
	id, _, oldType := f.c32(), f.c32(), f.u8()
	group := groupDef{id: id, members: make([]uint64, f.count(uint64(f.c32())))}
	for i := range group.members {
		group.members[i] = f.c64()
	}
	if f.more() {
		group.kind, group.paradigm, group.worldRanks = f.u8(), f.u8(), f.c32()&1 != 0
	} else if 4 <= oldType && oldType <= 6 {
		group.kind, group.paradigm = []uint8{groupRanks, groupSelf, groupEveryone}[oldType-4], paradigmMPI
	}
	switch group.kind {
	case groupEveryone: // kept apart, since EZTrace gives its id to another group too
		g.everyone[group.paradigm] = group
	case groupRanks, groupSelf:
		g.groups[id] = group
	}
}
