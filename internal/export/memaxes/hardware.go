package memaxes

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
)

// hardware.xml is in the format of hwloc 2. Each CPU lists the parts that it is in, largest first, and those lists are merged into a tree.

// mostCPUs is eight times what Linux can be built for.
const mostCPUs = 1 << 16

type kind int

// Parts with the same CPUs nest in this order.
const (
	machine kind = iota
	socket
	node
	l3
	l2
	l1
	core
	thread
)

var kindNames = [...]string{"Machine", "Package", "Group", "L3Cache", "L2Cache", "L1Cache", "Core", "PU"}

type part struct {
	kind     kind
	number   int
	bytes    int64
	lineSize int
	cpus     int // how many it has
}

// object is a part in the tree.
type object struct {
	*part
	children    []*object
	cpus, nodes map[int]bool
}

// partsOf gives every CPU one part of each kind, since MemAxes crashes on a sample whose level is not above its CPU.
func partsOf(m *trace.Machine) map[int]*[thread + 1]*part {
	all, shared := map[int]*[thread + 1]*part{}, map[[3]int]*part{}
	put := func(p *part, cpus ...int) {
		for _, cpu := range cpus {
			if own := all[cpu]; own != nil && own[p.kind] == nil {
				own[p.kind] = p
				p.cpus++
			}
		}
	}
	for _, cpu := range m.CPUs {
		if cpu.Number >= 0 && cpu.Number < mostCPUs {
			all[cpu.Number] = new([thread + 1]*part)
		}
	}
	for _, c := range m.Caches {
		if c.Level >= 1 && c.Level <= 3 {
			put(&part{kind: l1 + 1 - kind(c.Level), bytes: c.Bytes, lineSize: c.LineSize}, c.CPUs...)
		}
	}
	for _, n := range m.Nodes {
		if n.Number >= 0 && n.Number < mostCPUs {
			shared[[3]int{int(node), 0, n.Number}] = &part{kind: node, number: n.Number, bytes: n.Bytes}
			put(shared[[3]int{int(node), 0, n.Number}], n.CPUs...)
		}
	}
	for _, cpu := range m.CPUs {
		p, c := max(cpu.Package, 0), max(cpu.Core, 0)
		for k, id := range [...][2]int{machine: {}, socket: {0, p}, node: {}, l3: {0, p}, l2: {p, c}, l1: {p, c}, core: {p, c}, thread: {0, cpu.Number}} {
			key := [3]int{k, id[0], id[1]}
			shared[key] = cmp.Or(shared[key], &part{kind: kind(k), number: id[1]})
			put(shared[key], cpu.Number)
		}
	}
	return all
}

func treeOf(m *trace.Machine) *object {
	all, root := partsOf(m), &object{}
	if len(all) == 0 { // no sample names its CPU
		all = partsOf(&trace.Machine{CPUs: []trace.CPU{{}}})
	}
	known := map[*object]map[*part]*object{}
	for _, cpu := range slices.Sorted(maps.Keys(all)) {
		at := root
		for _, p := range slices.SortedStableFunc(slices.Values(all[cpu][:]), func(a, b *part) int { return cmp.Compare(b.cpus, a.cpus) }) {
			if known[at] == nil {
				known[at] = map[*part]*object{}
			}
			if known[at][p] == nil {
				known[at][p] = &object{part: p, cpus: map[int]bool{}, nodes: map[int]bool{}}
				at.children = append(at.children, known[at][p])
			}
			at = known[at][p]
			at.cpus[cpu], at.nodes[all[cpu][node].number] = true, true
		}
	}
	return root.children[0]
}

// bitmap writes words of 32 bits, the highest first.
func bitmap(set map[int]bool) string {
	words := make([]uint32, slices.Max(slices.Collect(maps.Keys(set)))/32+1)
	for n := range set {
		words[len(words)-1-n/32] |= 1 << (n % 32)
	}
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = fmt.Sprintf("0x%08x", word)
	}
	return strings.Join(texts, ",")
}

type hardwareWriter struct {
	*bufio.Writer
	model   string
	objects int
}

func writeHardware(out *bufio.Writer, m *trace.Machine) {
	w := &hardwareWriter{Writer: out, model: m.Model}
	fmt.Fprint(w, xml.Header, "<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n<topology version=\"2.0\">\n")
	w.object(treeOf(m), nil, "  ")
	fmt.Fprintln(w, "</topology>")
}

func (w *hardwareWriter) start(indent, name string, o *object, more string) {
	w.objects++
	fmt.Fprintf(w, `%s<object type="%s" cpuset="%s" complete_cpuset="%[3]s" nodeset="%s" complete_nodeset="%[4]s" gp_index="%d"%s>`+"\n",
		indent, name, bitmap(o.cpus), bitmap(o.nodes), w.objects, more)
}

func (w *hardwareWriter) object(o, parent *object, indent string) {
	inner, more := indent+"  ", fmt.Sprintf(` os_index="%d"`, o.number)
	switch o.kind {
	case machine:
		more += fmt.Sprintf(` allowed_cpuset="%s" allowed_nodeset="%s"`, bitmap(o.cpus), bitmap(o.nodes))
	case l1, l2, l3:
		more = fmt.Sprintf(` cache_size="%d" depth="%d" cache_linesize="%d" cache_type="%d"`, max(o.bytes, 0), l1+1-o.kind, max(o.lineSize, 0), map[kind]int{l1: 1}[o.kind])
	}
	// A node hangs from the part that has the same CPUs, or from a group that is made for it.
	if o.kind == node && len(parent.children) == 1 {
		inner = indent
	} else {
		w.start(indent, kindNames[o.kind], o, more)
		defer fmt.Fprintf(w, "%s</object>\n", indent)
	}
	if o.kind == node {
		w.start(inner, "NUMANode", o, fmt.Sprintf(` os_index="%d" local_memory="%d"/`, o.number, max(o.bytes, 0)))
	} else if o.kind == socket && w.model != "" {
		fmt.Fprintf(w, `%s<info name="CPUModel" value="`, inner)
		_ = xml.EscapeText(w, []byte(w.model)) // Flush reports it
		fmt.Fprintln(w, `"/>`)
	}
	for _, child := range o.children {
		w.object(child, o, inner)
	}
}
