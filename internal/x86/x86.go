// Package x86 works out, from the registers of a clock sample, which memory access the code had just made.
//
// An interrupt is taken once the instruction that stalled has retired, so the sampled address is
// that of a later one. The way back has four steps, all but the last done once for each address:
//
//  1. Find the function (file.go), and how its instructions lead to each other (function.go).
//  2. List the paths by which the last few instructions may have run, each back to an access (plan.go).
//  3. For each, express that access's address in the registers as they are at the path's end (solve.go).
//  4. For a sample, drop the paths that its registers contradict. If the rest agree, that is the answer.
//
// A wrong address is worse than none, so whatever is not understood ends the search. The one guess
// is that a loop's head was reached from inside the loop, unless its counter has its first value.
package x86

// Access is what a sample is blamed on.
type Access struct {
	// At is the run-time address of the blamed instruction. If none is Found, it is the best one to take a
	// line from: an access with no known address, a slow instruction, the predecessor, or the sampled one.
	At      uint64
	Address uint64
	Found   bool
	// Chased says that the load overwrote its own address, as in p = p->next or i = next[i], and that Address
	// is where it leads. Found is set too.
	Chased bool
	Store  bool // it only stores; one that also loads is a load
	// Distance counts the instructions back from the sampled one to a Found access. It is 1 for the
	// predecessor, and 0 for a repeated string instruction that is still running.
	Distance int
}

// These bound the caches to a few megabytes. A full one is emptied, and what is hot soon returns.
const (
	maxCachedPlans        = 1 << 14
	maxCachedInstructions = 1 << 18
)

// Code is the machine code of one ELF file. It is not safe for concurrent use.
type Code struct {
	file         *file
	plans        map[uint64]*plan     // by ELF address
	functions    map[uint64]*function // by their start
	instructions int                  // of those functions
}

// Open fails unless path is an ELF file for x86-64. It reads code only when that is needed.
func Open(path string) (*Code, error) {
	f, err := openFile(path)
	if err != nil {
		return nil, err
	}
	return newCode(f), nil
}

func newCode(f *file) *Code {
	return &Code{file: f, plans: map[uint64]*plan{}, functions: map[uint64]*function{}}
}

// Close releases the file.
func (c *Code) Close() error { return c.file.closer.Close() }

// Recover blames a sample at the run-time address ip, in a module loaded at bias above its ELF addresses.
// registers are in the order of their encoding: ax cx dx bx sp bp si di r8 to r15.
func (c *Code) Recover(ip, bias uint64, registers *[16]uint64) Access {
	p, known := c.plans[ip-bias]
	if !known {
		if len(c.plans) >= maxCachedPlans {
			clear(c.plans)
		}
		p = new(newPlan(c.functionAt(ip-bias), ip-bias))
		c.plans[ip-bias] = p
	}
	return p.run(bias, registers)
}

// Describe returns the mnemonic of the instruction at an ELF address, and how many bytes it loads or
// stores at a time. They are "" and 0 if unknown.
func (c *Code) Describe(elfAddress uint64) (mnemonic string, bytes int) {
	in := decode(c.file.readCode(elfAddress, maxLength), elfAddress)
	return in.mnemonic, in.bytes
}

// functionAt returns nil if no function is known to include the address.
func (c *Code) functionAt(address uint64) *function {
	start, size, found := c.file.functionAt(address)
	if !found {
		return nil
	}
	f := c.functions[start]
	if f == nil {
		f = newFunction(c.file, start, size)
		if c.instructions += len(f.steps) + 1; c.instructions > maxCachedInstructions {
			clear(c.functions)
			c.instructions = len(f.steps)
		}
		c.functions[start] = f
	}
	return f
}
