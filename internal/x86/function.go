package x86

import (
	"cmp"
	"slices"
)

// Limits far above real code. A larger function gives no addresses.
const (
	maxFunctionBytes = 4 << 20
	maxTableEntries  = 1 << 12
	maxTableReads    = 1 << 12
)

// function says how the instructions of one lead to each other. They are known by their numbers.
type function struct {
	start uint64
	code  []byte
	steps []step
	jumps map[int][]int // the sources of each target
	loops map[int]*loop // by head; nil for a join that is none
}

type step struct {
	offset uint32
	flow   flow
}

// newFunction gives no steps if it cannot read all the code, since the rest may jump anywhere.
func newFunction(file *file, start, size uint64) *function {
	f := &function{start: start, jumps: map[int][]int{}, loops: map[int]*loop{}}
	if size > maxFunctionBytes {
		return f
	}
	f.code = file.readCode(start, size)
	type pointer struct {
		from     int
		to       uint64
		absolute bool
	}
	var targets, tables []pointer
	var indirect []int
	for offset := 0; offset < int(size); {
		address := start + uint64(offset)
		e := parse(f.code[offset:], address)
		if e.length == 0 {
			return &function{start: start}
		}
		n, flow := len(f.steps), e.flow()
		f.steps = append(f.steps, step{uint32(offset), flow})
		offset += e.length
		if flow == branches || flow == jumps {
			targets = append(targets, pointer{from: n, to: start + uint64(offset) + e.immediate})
		} else if flow == jumpsIndirectly {
			indirect = append(indirect, n)
		}
		const lea = 0x8d
		if m := e.memory; e.hasMemory && e.scheme == legacy && e.table == 0 &&
			(e.opcode == lea && m.base == loadBias || m.base == noRegister && m.scale == 8) {
			tables = append(tables, pointer{n, m.displacement, m.base == noRegister})
		}
	}
	for _, t := range targets {
		// A jump past a lock prefix lands inside an instruction, and runs the rest of it.
		if n, _ := f.stepAt(t.to); t.to-start < size {
			f.jumps[n] = append(f.jumps[n], t.from)
		}
	}
	if len(indirect) > 0 {
		for _, t := range tables[:min(len(tables), maxTableReads)] {
			next, _ := slices.BinarySearch(indirect, t.from)
			f.addTable(file, t.to, t.absolute, indirect[min(next, len(indirect)-1)])
		}
	}
	f.dropDeadPadding()
	return f
}

// addTable adds the jumps of a switch, if an address that the function uses is that of its table.
// Entries are addresses, or offsets from the table. It is taken to go on while they lead to code:
// an entry too many makes a false join, which may lose an address but gives no wrong one.
func (f *function) addTable(file *file, table uint64, absolute bool, jump int) {
	for _, width := range []int{4, 8} { // a computed goto has addresses even in a shared library
		if width == 4 && absolute {
			continue
		}
		for entry := range slices.Chunk(file.read(table, uint64(width)*maxTableEntries), width) {
			if len(entry) < width {
				break
			}
			target := table + signed32(entry)
			if width == 8 {
				target = le.Uint64(entry)
			}
			if n, exact := f.stepAt(target); exact && !slices.Contains(f.jumps[n], jump) {
				f.jumps[n] = append(f.jumps[n], jump)
			} else if !exact && (target-f.start < uint64(len(f.code)) || !file.isCode(target)) {
				break
			}
		}
	}
}

// dropDeadPadding keeps the filler between a jump and an aligned label from counting as a way to the label.
func (f *function) dropDeadPadding() {
	for n := 1; n < len(f.steps); n++ {
		if f.steps[n].flow == pads && !f.fallsInto(n) && f.jumps[n] == nil {
			f.steps[n].flow = ends
		}
	}
}

// stepAt returns the instruction that starts at an address, or else the one before.
func (f *function) stepAt(address uint64) (n int, exact bool) {
	n, exact = slices.BinarySearchFunc(f.steps, address-f.start, func(s step, offset uint64) int {
		return cmp.Compare(uint64(s.offset), offset)
	})
	if !exact {
		n--
	}
	return n, exact
}

func (f *function) address(n int) uint64 { return f.start + uint64(f.steps[n].offset) }

func (f *function) decode(n int) instruction { return decode(f.code[f.steps[n].offset:], f.address(n)) }

func (f *function) fallsInto(n int) bool {
	if n == 0 {
		return false
	}
	flow := f.steps[n-1].flow
	return flow != jumps && flow != jumpsIndirectly && flow != ends
}

// outside is the predecessor of an instruction that is reached from another function.
const outside = -1

// predecessors returns the instructions that may have run just before one; at least one.
func (f *function) predecessors(n int) []int {
	all := slices.Clip(f.jumps[n])
	if f.fallsInto(n) && !slices.Contains(all, n-1) {
		all = append(all, n-1)
	}
	if n == 0 || len(all) == 0 {
		all = append(all, outside)
	}
	return all
}

// loop is the code from which a head is reached again.
type loop struct {
	latches, entries []int // the head's predecessors, inside and outside
	written          registerSet
}

// loopAt returns the loop that an instruction is the head of, or nil.
//
// A jump backward need not close a loop: compilers move unlikely code to the end, from where it jumps
// back. Nor need a loop be closed by one, if it is entered in the middle. What marks a latch is that
// every way to it leads through the head.
func (f *function) loopAt(head int) *loop {
	l, known := f.loops[head]
	if known {
		return l
	}
	l = &loop{}
	for _, p := range f.predecessors(head) {
		body := f.between(head, p)
		if body == nil {
			l.entries = append(l.entries, p)
			continue
		}
		l.latches = append(l.latches, p)
		const maxBodyDecoded = 1 << 10
		if len(body) > maxBodyDecoded {
			l.written, body = allRegisters, nil
		}
		for _, n := range body {
			in := f.decode(n)
			l.written |= in.written()
		}
	}
	if l.latches == nil {
		l = nil
	}
	f.loops[head] = l
	return l
}

// between returns the instructions on the ways from head to last, or nil if last can be reached without head.
func (f *function) between(head, last int) []int {
	const maxLoopSize = 1 << 14
	if last == outside {
		return nil
	}
	body, seen := []int{head}, map[int]bool{head: true}
	reachesHead := last == head
	for waiting := []int{last}; len(waiting) > 0; {
		n := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		reachesHead = reachesHead || n == head
		// Code that nothing here leads to is mostly a handler of exceptions, which says nothing of the loop.
		if n == outside || seen[n] {
			continue
		}
		if n == 0 || len(body) == maxLoopSize {
			return nil
		}
		body, seen[n] = append(body, n), true
		waiting = append(waiting, f.predecessors(n)...)
	}
	if !reachesHead {
		return nil
	}
	return body
}
