package x86

import "slices"

const (
	maxDistance = 4  // how far back an access is blamed
	maxHistory  = 10 // how many instructions before a path may tell of its registers
	maxRoutes   = 8
)

// plan is all that the code says about samples at one address. Its addresses are the ELF file's.
type plan struct {
	fallback uint64 // the instruction to take a line from if the routes disagree
	routes   []route
	// running is set at a repeated string instruction, which unlike others is interrupted midway.
	running *route
}

// route is one way in which the sampled instruction may have been reached.
type route struct {
	checks    []formula // the low half of each is zero if it was taken
	firstPass []formula // if the low half of one is zero, a loop that it goes round has only just been entered

	blame   Access // without Address, and Found if there is a formula for that
	address formula
	index   formula // of which only the low half is known; it is added if scale is set
	scale   uint64
}

func (p *plan) run(bias uint64, registers *[16]uint64) Access {
	if p.running != nil && registers[rcx] != 0 {
		return p.running.follow(bias, registers)
	}
	none := Access{At: p.fallback + bias}
	result, answered := none, false
	for i := range p.routes {
		r := &p.routes[i]
		if !r.possible(bias, registers) {
			continue
		}
		access := r.follow(bias, registers)
		if answered && (access.At != result.At || access.Address != result.Address) {
			return none
		}
		result, answered = access, true
	}
	return result
}

func (r *route) possible(bias uint64, registers *[16]uint64) bool {
	for i := range r.checks {
		if uint32(r.checks[i].value(bias, registers)) != 0 {
			return false
		}
	}
	for i := range r.firstPass {
		if uint32(r.firstPass[i].value(bias, registers)) == 0 {
			return false
		}
	}
	return true
}

func (r *route) follow(bias uint64, registers *[16]uint64) Access {
	access := r.blame
	if access.At += bias; !access.Found {
		return access
	}
	access.Address = r.address.value(bias, registers)
	// An index with its top bit set may have been extended with its sign or without.
	index := int32(r.index.value(bias, registers))
	access.Address += uint64(index) * r.scale
	const lowestMapping, endOfUserSpace = 1 << 12, 1 << 56
	if index < 0 || access.Address < lowestMapping || access.Address >= endOfUserSpace {
		return Access{At: access.At}
	}
	return access
}

// planner searches backward from a sampled instruction.
type planner struct {
	*function
	routes []route
}

// newPlan takes a nil function for code that is in none.
func newPlan(f *function, address uint64) plan {
	p := plan{fallback: address}
	if f == nil {
		return p
	}
	n, exact := f.stepAt(address)
	if !exact {
		return p
	}
	if in := f.decode(n); in.isString && in.repeated {
		p.running = &route{
			blame:   Access{At: address, Found: in.addressable, Store: in.store},
			address: formula{terms: []term{{in.memory.base, 1}}},
		}
	}
	if ways, _ := f.likelyPredecessors(n); len(ways) == 1 && ways[0] != outside {
		p.fallback = f.address(ways[0])
	}
	search := planner{function: f}
	if search.extend(n, nil, nil); len(search.routes) <= maxRoutes {
		p.routes = slices.Clip(search.routes)
	}
	return p
}

// likelyPredecessors leaves out the entries of a loop, and returns that loop.
func (f *function) likelyPredecessors(n int) ([]int, *loop) {
	ways := f.predecessors(n)
	if len(ways) > 1 && len(ways) <= maxRoutes {
		if l := f.loopAt(n); l != nil {
			return l.latches, l
		}
	}
	return ways, nil
}

// extend adds the routes that end with a path, which starts at instruction n and has the latest first.
func (p *planner) extend(n int, path []instruction, firstPass []formula) {
	ways, l := p.likelyPredecessors(n)
	for _, way := range ways {
		if len(p.routes) > maxRoutes {
			return
		}
		if way == outside {
			p.addBlind(path, nil, firstPass, p.nearest(n, path))
			continue
		}
		firstPass := firstPass
		if l != nil {
			firstPass = slices.Concat(firstPass, p.signsOfFirstPass(l, way, path))
		}
		in := p.decode(way)
		longer := append(slices.Clip(path), in)
		switch {
		case in.barrier && (len(path) == 0 || p.steps[way].flow == goesOn):
			p.addBlind(path, nil, firstPass, in.address)
		case in.barrier:
			p.addBlind(path, nil, firstPass, path[0].address)
		case in.accesses:
			p.addAccess(way, longer, firstPass)
		case len(longer) == maxDistance:
			p.addBlind(longer, p.history(way), firstPass, longer[0].address)
		default:
			p.extend(way, longer, firstPass)
		}
	}
}

func (p *planner) nearest(n int, path []instruction) uint64 {
	if len(path) == 0 {
		return p.address(n)
	}
	return path[0].address
}

// history returns the instructions that surely ran before one, the latest first.
func (f *function) history(n int) (path []instruction) {
	for len(path) < maxHistory {
		ways := f.predecessors(n)
		if len(ways) > 1 || ways[0] == outside {
			break
		}
		n = ways[0]
		in := f.decode(n)
		if in.barrier {
			break
		}
		path = append(path, in)
	}
	return path
}

// historyThrough is history with the instruction itself.
func (f *function) historyThrough(n int) []instruction {
	if n == outside {
		return nil
	}
	in := f.decode(n)
	if in.barrier {
		return nil
	}
	return append([]instruction{in}, f.history(n)...)
}

// addBlind adds a route that gives no address. It still counts, as it casts doubt on the others.
func (p *planner) addBlind(path, history []instruction, firstPass []formula, at uint64) {
	m := newMachine(true)
	m.run(history)
	m.run(path)
	p.routes = append(p.routes, route{checks: m.solve(allRegisters), firstPass: firstPass, blame: Access{At: at}})
}

// addAccess adds the route of a path that starts with an access, which is instruction n.
func (p *planner) addAccess(n int, path []instruction, firstPass []formula) {
	in, history := &path[len(path)-1], p.history(n)
	r := route{firstPass: firstPass}
	chased := false
	found := r.locate(in.memory, path, history, in.isString)
	if !found && in.addressable && p.chases(n, in) {
		next := in.memory
		if in.loaded == next.base {
			next.displacement = 0
		}
		found, chased = r.locate(next, path, history, true), true
	}
	r.blame = Access{At: in.address}
	if found && in.addressable {
		r.blame = Access{At: in.address, Found: true, Chased: chased, Store: in.store, Distance: len(path)}
	}
	p.routes = append(p.routes, r)
}

// locate finds the checks, and a formula for an operand as it was before or after the path's earliest instruction.
func (r *route) locate(o operand, path, history []instruction, after bool) (found bool) {
	if after {
		last := len(path) - 1
		path, history = path[:last], slices.Concat(path[last:], history)
	}
	wide, narrow := newMachine(false), newMachine(true)
	wide.run(history)
	narrow.run(history)
	whole := wide.evaluate(o)
	rest := wide.evaluate(operand{o.base, noRegister, 1, o.displacement})
	index := narrow.evaluate(operand{o.index, noRegister, 1, 0})
	wide.run(path)
	narrow.run(path)
	wide.solve(allRegisters, &whole, &rest)
	r.checks = narrow.solve(allRegisters, &index)
	if r.address, found = whole.formula(); found {
		return true
	}
	// A scaled index that went through 32-bit arithmetic is an int. An unscaled one might be a pointer.
	address, restKnown := rest.formula()
	lowHalf, indexKnown := index.formula()
	if !restKnown || !indexKnown || o.scale == 1 {
		return false
	}
	r.address, r.index, r.scale = address, lowHalf, o.scale
	return true
}

// signsOfFirstPass returns formulas that are zero, after path, if one of the loop's counters still has its first value.
func (p *planner) signsOfFirstPass(l *loop, latch int, path []instruction) (signs []formula) {
	changed := l.written
	for _, in := range path {
		changed |= in.written()
	}
	var counters registerSet
	for _, in := range p.historyThrough(latch) {
		v := in.value
		if in.target != noRegister && v.base == in.target && !changed.has(v.index) && (v.index != noRegister || v.displacement != 0) {
			counters |= setOf(in.target)
		}
	}
	for _, entry := range l.entries {
		m := newMachine(true)
		m.run(p.historyThrough(entry))
		m.run(path)
		for counter := range loadBias {
			if !counters.has(counter) {
				continue
			}
			// Two counters may keep in step for ever, so each is compared only with what does not change.
			for _, check := range m.solve(^changed | setOf(counter)) {
				if slices.ContainsFunc(check.terms, func(t term) bool { return t.register == counter }) {
					signs = append(signs, check)
				}
			}
		}
	}
	return signs
}

// chases says whether a load, instruction n, fetches its own next address or index. Any other load
// that overwrites its address, as in a->b->c, leads to another object than the one that it read.
func (f *function) chases(n int, load *instruction) bool {
	r, m := load.loaded, load.memory
	isPointer := r == m.base && m.index == noRegister && load.bytes == 8
	if r == noRegister || !isPointer && (r != m.index || r == m.base) {
		return false
	}
	// Unoptimised code takes the pointer from the stack, and puts the next one back.
	if isPointer && n > 0 && n+1 < len(f.steps) {
		before, after := f.decode(n-1), f.decode(n+1)
		if before.loaded == r && after.store && before.memory == after.memory && after.bytes == 8 {
			return true
		}
	}
	// Otherwise follow the register back, through copies and the like loads of an unrolled loop.
	type place struct {
		n int
		r register
	}
	const maxSearched = 256
	waiting, seen := []place{{n, r}}, map[place]bool{}
	for ; len(waiting) > 0 && len(seen) < maxSearched; waiting = waiting[1:] {
		for _, way := range f.predecessors(waiting[0].n) {
			at := place{way, waiting[0].r}
			if way == outside || seen[at] {
				continue
			}
			seen[at] = true
			switch in := f.decode(way); {
			case !in.written().has(at.r):
			case way == n:
				return true
			case in.target == at.r && in.value == operand{in.value.base, noRegister, 1, 0} && setOf(in.value.base) != 0:
				at.r = in.value.base
			case in.loaded == at.r && isPointer && in.memory == operand{in.memory.base, noRegister, 1, m.displacement}:
				at.r = in.memory.base
			case in.loaded == at.r && !isPointer && in.memory == operand{m.base, in.memory.index, m.scale, m.displacement}:
				at.r = in.memory.index
			default:
				continue
			}
			waiting = append(waiting, at)
		}
	}
	return false
}
