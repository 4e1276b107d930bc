package perf

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
)

// Space is the mappings of a process. The zero value is empty.
//
// It is a treap whose nodes never change: Add copies the paths that it walks. So Add and Find take logarithmic time
// however the mappings come, Clone takes none, and a mapping that Find gave stays as it was.
type Space struct{ root *node }

type node struct {
	start       uint64 // the mapping's, to save a load
	mapping     *Mapping
	priority    uint64
	left, right *node
}

// Find gives the mapping that holds an address, or nil. The caller must not change it.
func (s *Space) Find(address uint64) *Mapping {
	below, _ := s.Around(address)
	if below == nil || address >= below.End {
		return nil
	}
	return below
}

// Around gives the last mapping that starts at or below an address, and the first above it. Either may be nil.
func (s *Space) Around(address uint64) (below, above *Mapping) {
	for n := s.root; n != nil; {
		if address < n.start {
			above, n = n.mapping, n.left
		} else {
			below, n = n.mapping, n.right
		}
	}
	return below, above
}

// Add puts a mapping in place of whatever it overlaps. Parts of others that stick out remain.
func (s *Space) Add(m Mapping) {
	if m.End <= m.Start {
		return
	}
	middle := leaf(m)
	cut := m.Start
	if first := s.Find(m.Start); first != nil && first.Start < m.Start {
		head := *first
		head.End, cut = m.Start, first.Start
		middle = join(leaf(head), middle)
	}
	if last := s.Find(m.End - 1); last != nil && last.End > m.End {
		tail := *last
		tail.Start, tail.Offset = m.End, last.Offset+m.End-last.Start
		middle = join(middle, leaf(tail))
	}
	before, rest := split(s.root, cut)
	_, after := split(rest, m.End)
	s.root = join(join(before, middle), after)
}

// Clone gives a copy, as a forked process has.
func (s *Space) Clone() *Space { return &Space{s.root} }

// All yields the mappings in order of address.
func (s *Space) All(yield func(*Mapping) bool) { s.root.walk(yield) }

func (n *node) walk(yield func(*Mapping) bool) bool {
	return n == nil || n.left.walk(yield) && yield(n.mapping) && n.right.walk(yield)
}

func leaf(m Mapping) *node { return &node{start: m.Start, mapping: &m, priority: rand.Uint64()} }

func (n *node) with(left, right *node) *node {
	if left == n.left && right == n.right {
		return n
	}
	return &node{n.start, n.mapping, n.priority, left, right}
}

// split parts the mappings that start below an address from the others.
func split(n *node, address uint64) (below, others *node) {
	switch {
	case n == nil:
		return nil, nil
	case n.start < address:
		below, others = split(n.right, address)
		return n.with(n.left, below), others
	}
	below, others = split(n.left, address)
	return below, n.with(others, n.right)
}

func join(low, high *node) *node {
	switch {
	case low == nil:
		return high
	case high == nil:
		return low
	case low.priority > high.priority:
		return low.with(low.left, join(low.right, high))
	}
	return high.with(join(low, high.left), high.right)
}

// ReadSpace reads the present mappings of a process.
func ReadSpace(pid int) (*Space, error) {
	file, err := os.Open(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parseSpace(file)
}

func parseSpace(maps io.Reader) (*Space, error) {
	space := &Space{}
	lines := bufio.NewScanner(maps)
	for lines.Scan() {
		m, ok := parseMapping(lines.Text())
		if !ok {
			return nil, fmt.Errorf("%q is not a mapping", lines.Text())
		}
		space.Add(m)
	}
	return space, lines.Err()
}

// parseMapping reads "start-end permissions offset device inode path".
func parseMapping(line string) (Mapping, bool) {
	parts := strings.SplitN(line, " ", 6)
	if len(parts) < 5 {
		return Mapping{}, false
	}
	ok := true
	number := func(text string, base int) uint64 {
		value, err := strconv.ParseUint(text, base, 64)
		ok = ok && err == nil
		return value
	}
	start, end, _ := strings.Cut(parts[0], "-")
	m := Mapping{
		Start: number(start, 16), End: number(end, 16), Offset: number(parts[2], 16), Inode: number(parts[4], 10),
		Executable: strings.Contains(parts[1], "x"),
	}
	if len(parts) == 6 {
		m.Path = strings.ReplaceAll(strings.TrimLeft(parts[5], " "), `\012`, "\n")
	}
	return m, ok
}
