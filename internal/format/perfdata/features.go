package perfdata

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/trace"
)

// features are the optional facts about a recording. Any may be missing.
type features struct {
	host, version, arch string
	command             []string
	buildIDs            map[string]string // by path
	eventNames          []string          // in the order of the events
	units               map[uint32]string // the names of PMUs, by type of event
	isFolder            bool

	cpus    int
	machine trace.Machine
	listed  int // CPUs in the lists of caches and nodes
}

// featureReaders has those that we use, by their numbers.
var featureReaders = map[uint64]func(*features, *fields){
	2: func(h *features, f *fields) {
		for len(f.rest) >= perf.HeaderSize {
			_, size := perf.Header(f.rest)
			h.addBuildID(f.take(uint64(max(size, perf.HeaderSize))))
		}
	},
	3: func(h *features, f *fields) { h.host = f.text() },
	5: func(h *features, f *fields) { h.version = f.text() },
	6: func(h *features, f *fields) { h.arch = f.text() },
	7: func(h *features, f *fields) { h.cpus = int(f.half()) },
	8: func(h *features, f *fields) { h.machine.Model = f.text() },
	11: func(h *features, f *fields) {
		for range f.list {
			h.command = append(h.command, f.text())
		}
	},
	12: (*features).readEventNames,
	13: (*features).readTopology,
	14: (*features).readNodes,
	16: func(h *features, f *fields) {
		h.units = map[uint32]string{}
		for range f.list {
			number := uint32(f.half())
			h.units[number] = f.text()
		}
	},
	20: (*features).readCaches,
	24: func(h *features, _ *fields) { h.isFolder = true },
}

const longestBuildID = 20 // bytes; perf cuts longer ones

// addBuildID takes a whole record. An older perf pads a short id with zeros, and does not say so.
func (h *features) addBuildID(record []byte) {
	const modes, guestKernel, guestUser, hasSize = 7, 4, 5, 1 << 15
	f := fields{rest: record}
	start, id := f.take(perf.HeaderSize+4), f.take(24)
	if f.short {
		return
	}
	misc, size := binary.LittleEndian.Uint16(start[4:]), longestBuildID
	if misc&hasSize != 0 {
		size = min(size, int(id[longestBuildID]))
	}
	if misc&modes != guestKernel && misc&modes != guestUser {
		h.buildIDs[terminated(f.rest)] = hex.EncodeToString(id[:size])
	}
}

func (h *features) readEventNames(f *fields) {
	count, attributeSize := f.half(), f.half()
	h.eventNames = nil
	for range min(count, mostEvents) {
		f.take(attributeSize)
		ids := f.half()
		h.eventNames = append(h.eventNames, f.text())
		f.take(8 * ids)
	}
}

func (h *features) readTopology(f *fields) {
	for range 2 { // the CPUs of each package, and of each core
		for range f.list {
			f.text()
		}
	}
	h.machine.CPUs = nil
	for cpu := 0; cpu < h.cpus; cpu++ {
		core, socket := int32(f.half()), int32(f.half())
		if f.short {
			h.machine.CPUs = nil
			return
		} else if core >= 0 { // else it is offline
			h.machine.CPUs = append(h.machine.CPUs, trace.CPU{Number: cpu, Core: int(core), Package: int(socket)})
		}
	}
}

// cpuList bounds the lists together, since a few bytes can stand for many CPUs.
func (h *features) cpuList(text string) []int {
	const most = 1 << 20
	if h.listed > most {
		return nil
	}
	cpus := perf.ParseCPUs(text)
	h.listed += len(cpus)
	return cpus
}

func (h *features) readNodes(f *fields) {
	for range f.list {
		number, kilobytes, _, cpus := f.half(), f.word(), f.word(), h.cpuList(f.text())
		if !f.short {
			h.machine.Nodes = append(h.machine.Nodes, trace.Node{Number: int(number), Bytes: int64(kilobytes << 10), CPUs: cpus})
		}
	}
}

func (h *features) readCaches(f *fields) {
	if version := f.half(); version != 1 {
		return
	}
	for range f.list {
		level, lineSize, _, _, kind, size, cpus := f.half(), f.half(), f.half(), f.half(), f.text(), f.text(), h.cpuList(f.text())
		if kilobytes, err := strconv.ParseUint(strings.TrimSuffix(size, "K"), 10, 32); err == nil && !f.short && kind != "Instruction" {
			h.machine.Caches = append(h.machine.Caches, trace.Cache{Level: int(level), Bytes: int64(kilobytes << 10), LineSize: int(lineSize), CPUs: cpus})
		}
	}
	slices.SortStableFunc(h.machine.Caches, func(a, b trace.Cache) int { return a.Level - b.Level })
}
