package symbol

// Restoring tail calls.
//
// An optimiser turns a call that ends a function into a jump. After `void f() { MPI_Barrier(c); }`
// the barrier returns straight to f's caller, and the return address names the call of f. DWARF's
// call sites undo this: they give the target of each call, and mark the jumps in each function.
//
//  1. Find the call site of the return address. If it called the MPI function, nothing is missing.
//  2. Otherwise find the code of the function that it called, which may be in another unit.
//  3. List that function's jumps that may have led to the MPI function: those straight to it, those
//     to a function of which the same is true, and those that cannot be followed (through a
//     pointer, into code of the module that has no DWARF, round a circle, or too deep).
//  4. One such jump that can be followed is the path taken, and gives lines. Any other number above
//     zero proves only that the function was entered, and gives its name.
//
// Jumps to other modules are taken not to lead to MPI. They are mostly to free or printf, and
// counting them would cost the line in many functions that have only one MPI call.

import (
	"debug/dwarf"
	"slices"
	"strings"
)

const maxTailCallChain = 8

// tailCallFrames returns the frames between callee and the call that returns to returnAddress.
func (t *Table) tailCallFrames(returnAddress uint64, callee string) []Frame {
	u := t.debug.unitAt(returnAddress - 1)
	if u == nil {
		return nil
	}
	site, found := u.scopeTree().calls[returnAddress]
	if !found {
		return nil
	}
	search := tailCallSearch{table: t, callee: mpiStem(callee), routes: map[*scope]route{}}
	return search.follow(site, 0).frames
}

type tailCallSearch struct {
	table  *Table
	callee string
	routes map[*scope]route
}

// route is what is known of the way from a call to the MPI function.
type route struct {
	verdict verdict
	frames  []Frame // innermost first
}

type verdict int

const (
	leadsElsewhere verdict = iota
	cannotBeFollowed
	leadsToCallee
)

func (s *tailCallSearch) follow(site callSite, depth int) route {
	target := site.target.entry()
	d, ok := target.declaration()
	if !ok || d.first.Tag != dwarf.TagSubprogram {
		return route{verdict: cannotBeFollowed}
	}
	if mpiStem(d.symbol()) == s.callee {
		return route{verdict: leadsToCallee}
	}
	function, inModule := s.table.definition(target, d)
	if !inModule {
		return route{verdict: leadsElsewhere}
	}
	if function == nil || depth == maxTailCallChain {
		return route{verdict: cannotBeFollowed}
	}
	if _, seen := s.routes[function]; !seen {
		s.routes[function] = route{verdict: cannotBeFollowed} // the answer for a circle
		s.routes[function] = s.through(function, depth+1)
	}
	return s.routes[function]
}

func (s *tailCallSearch) through(function *scope, depth int) route {
	var last route
	var lastPC uint64
	candidates, best := 0, leadsElsewhere
	for _, jump := range function.tailCalls {
		if r := s.follow(jump, depth); r.verdict != leadsElsewhere {
			last, lastPC = r, jump.pc
			candidates, best = candidates+1, max(best, r.verdict)
		}
	}
	if candidates == 0 {
		return route{verdict: leadsElsewhere}
	}
	if candidates == 1 && best == leadsToCallee && function.contains(lastPC) {
		return route{best, slices.Concat(last.frames, s.table.framesAt(lastPC))}
	}
	name := s.table.functionName(function, function.ranges[0][0])
	if name == "" {
		return route{verdict: cannotBeFollowed}
	}
	return route{best, []Frame{{Function: name}}}
}

// definition finds the code of a call's target. The function is nil if the module has the code but
// DWARF does not describe it, or does not tell which of several copies is meant.
func (t *Table) definition(target entry, d declaration) (function *scope, inModule bool) {
	tree := target.unit.scopeTree()
	if s := tree.scopeAt(target.Offset); s != nil && len(s.ranges) > 0 {
		return s, true
	}
	if copies := tree.instances[reference{target.unit.info, target.Offset}]; len(copies) == 1 {
		return copies[0], true
	} else if len(copies) > 1 {
		return nil, true
	}
	// The unit only declares the function. The symbol table leads to its code without a search
	// through every unit, but also lists static functions that merely share the name.
	for _, symbol := range t.symbols.named(d.symbol()) {
		var candidate *scope
		if u := t.debug.unitAt(symbol.Value); u != nil {
			candidate = u.scopeTree().functionAt(symbol.Value)
		}
		if candidate == nil {
			inModule = true
		} else if other, ok := candidate.entry().declaration(); ok && d.sameFunction(other) {
			return candidate, true
		}
	}
	// A static function cannot be in another module, even if its code was not found.
	return nil, inModule || !d.external
}

// sameFunction compares two declarations that are known to have the same symbol.
func (d declaration) sameFunction(other declaration) bool {
	return d.external && other.external || d.first.unit == other.first.unit && d.first.Offset == other.first.Offset
}

// mpiStem reduces the C, profiling and Fortran spellings of an MPI function to one.
func mpiStem(name string) string {
	name = strings.TrimRight(strings.ToLower(name), "_")
	if strings.HasPrefix(name, "pmpi") {
		name = name[1:]
	}
	if !strings.HasPrefix(name, "mpi") {
		return name
	}
	// In the order in which they can pile up from the right, as in mpi_send_c_f08ts.
	for _, suffix := range []string{"_large", "_f08ts", "_f08", "_fts", "_f", "_cptr", "_c"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return name
}
