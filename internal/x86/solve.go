package x86

// An address must be had from the registers as they are a few instructions later. Some have been
// stepped since, and some overwritten, though their values may live on in others.
//
// So a path is run forward on symbols. Each register starts as an unknown, additions and the like
// make sums of these, and anything else makes a new unknown. At the end each register's sum equals
// its sampled value, which gives 16 linear equations. Elimination then turns any sum into one of
// sampled values, if that can be done. An equation that is left with no unknowns is a check: it must
// hold if the path was really taken.
//
// 32-bit arithmetic is linear only in the low halves, so it has a second run in which only they count.

// A sum has a factor for each sampled register, the load bias, the number 1, and each unknown.
type sum [columns]uint64

const (
	constantColumn = int(loadBias) + 1
	firstUnknown   = constantColumn + 1
	columns        = firstUnknown + 16 + 3*(maxDistance+maxHistory+1)
)

func (s *sum) add(other *sum, factor uint64) {
	if factor != 0 {
		for i := range s {
			s[i] += factor * other[i]
		}
	}
}

// formula is a sum without unknowns, in a form that is quick to work out.
type formula struct {
	terms    []term
	constant uint64
}

type term struct {
	register register
	factor   uint64
}

func (s *sum) formula() (f formula, ok bool) {
	if [columns - firstUnknown]uint64(s[firstUnknown:]) != [columns - firstUnknown]uint64{} {
		return formula{}, false
	}
	for r, factor := range s[:constantColumn] {
		if factor != 0 {
			f.terms = append(f.terms, term{register(r), factor})
		}
	}
	f.constant = s[constantColumn]
	return f, true
}

func (f *formula) value(bias uint64, registers *[16]uint64) uint64 {
	value := f.constant
	for _, t := range f.terms {
		if t.register == loadBias {
			value += t.factor * bias
		} else {
			value += t.factor * registers[t.register&15]
		}
	}
	return value
}

// machine runs instructions on symbols.
type machine struct {
	registers [16]sum
	unknowns  int
	narrow    bool // only the low 32 bits count
}

func newMachine(narrow bool) *machine {
	m := &machine{narrow: narrow}
	m.clobber(allRegisters)
	return m
}

func (m *machine) clobber(set registerSet) {
	for r := range m.registers {
		if set.has(register(r)) {
			m.registers[r] = sum{}
			m.registers[r][firstUnknown+m.unknowns] = 1
			m.unknowns++
		}
	}
}

func (m *machine) evaluate(o operand) (s sum) {
	if o.base == loadBias {
		s[loadBias] = 1
	} else if o.base != noRegister {
		s = m.registers[o.base]
	}
	if o.index != noRegister {
		s.add(&m.registers[o.index], o.scale)
	}
	s[constantColumn] += o.displacement
	return s
}

// run takes instructions in the order of a path, the latest first. None may be a barrier.
func (m *machine) run(path []instruction) {
	for i := len(path) - 1; i >= 0; i-- {
		in := &path[i]
		if in.target == noRegister || in.narrow && !m.narrow {
			m.clobber(in.written())
		} else {
			m.registers[in.target] = m.evaluate(in.value)
			m.clobber(in.clobbered)
		}
	}
}

// solve rewrites the wanted sums, as far as it can, in the values that some registers have now.
// It returns the checks, each of which is zero if the instructions were run.
func (m *machine) solve(sampled registerSet, wanted ...*sum) (checks []formula) {
	var equations []*sum
	for r, equation := range m.registers {
		if sampled.has(register(r)) {
			equation[r]--
			equations = append(equations, &equation)
		}
	}
	all := append(wanted, equations...)
	for _, equation := range equations {
		// Only 1 and -1 divide everything, and each is its own inverse.
		pivot := firstUnknown
		for pivot < columns && equation[pivot] != 1 && equation[pivot] != minusOne {
			pivot++
		}
		if pivot == columns {
			continue
		}
		used := *equation
		for _, s := range all {
			s.add(&used, -s[pivot]*used[pivot])
		}
	}
	for _, equation := range equations {
		if check, ok := equation.formula(); ok && len(check.terms) > 0 {
			checks = append(checks, check)
		}
	}
	return checks
}
