package x86

import (
	"cmp"
	"regexp"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// registerSet has a bit for each general register.
type registerSet uint16

const (
	allRegisters registerSet = 0xffff
	callerSaved  registerSet = 0x0fc7
)

func setOf(registers ...register) (set registerSet) {
	for _, r := range registers {
		if r >= 0 && r < loadBias {
			set |= 1 << r
		}
	}
	return set
}

func (s registerSet) has(r register) bool { return s&setOf(r) != 0 }

// instruction is what one does to the general registers and to memory.
type instruction struct {
	address  uint64
	mnemonic string
	bytes    int

	// It sets target to value, and then the clobbered registers to values that cannot be told.
	target    register
	value     operand
	narrow    bool // only the low 32 bits of target are those of value
	clobbered registerSet

	barrier bool // it may be slow by itself, or is not understood, so that no access is blamed from it back

	accesses    bool
	addressable bool // memory is the address
	memory      operand
	store       bool
	isString    bool // memory holds only afterwards, of the last element
	repeated    bool
	loaded      register // which a plain load fills
}

func (in *instruction) written() registerSet { return in.clobbered | setOf(in.target) }

// decode gives a barrier that clobbers everything for what it does not know.
func decode(code []byte, address uint64) instruction {
	e := parse(code, address)
	in := instruction{address: address, target: noRegister, loaded: noRegister, repeated: e.repeated}
	in.accesses, in.memory = e.hasMemory, e.memory
	in.addressable = e.hasMemory && !e.threadLocal && !e.address32
	if e.length > 0 && !in.decodeOwn(e) {
		if inst, ok := decodeByLibrary(code[e.padding:e.length]); ok {
			in.describe(e, inst)
		}
	}
	if in.mnemonic == "" {
		in.barrier, in.clobbered, in.accesses = true, allRegisters, false
	}
	if !in.accesses {
		in.addressable, in.bytes = false, 0
	}
	return in
}

func decodeByLibrary(code []byte) (inst x86asm.Inst, ok bool) {
	defer func() { _ = recover() }() // it has been known to index past the end of odd input
	inst, err := x86asm.Decode(code, 64)
	return inst, err == nil && inst.Op != 0 && inst.Len == len(code)
}

// bitManipulations are BMI's instructions by opcode table, opcode and implied prefix.
var bitManipulations = map[[3]byte]string{
	{2, 0xf2, 0}: "andn", {2, 0xf5, 0}: "bzhi", {2, 0xf5, 2}: "pext", {2, 0xf5, 3}: "pdep", {2, 0xf6, 3}: "mulx",
	{2, 0xf7, 0}: "bextr", {2, 0xf7, 1}: "shlx", {2, 0xf7, 2}: "sarx", {2, 0xf7, 3}: "shrx", {3, 0xf0, 3}: "rorx",
}

// decodeOwn knows the common instructions that x86asm does not.
func (in *instruction) decodeOwn(e encoding) bool {
	key := [3]byte{e.table, e.opcode, e.simd}
	if in.bytes = 4; e.wide {
		in.bytes = 8
	}
	switch {
	case e.flow() == pads:
		in.mnemonic, in.accesses = "nop", false
	case e.scheme == legacy && e.table == 1 && e.opcode == 0x1e && e.repeated && e.reg == 7 && !e.hasMemory:
		in.mnemonic = "endbr64"
	case e.scheme != vex:
	case e.table == 1 && e.opcode == 0x77:
		in.mnemonic = "vzeroupper"
	case key == [3]byte{2, 0xf3, 0} && e.reg >= 1 && e.reg <= 3:
		in.mnemonic, in.clobbered = []string{"blsr", "blsmsk", "blsi"}[e.reg-1], setOf(e.vvvv)
	default:
		if in.mnemonic, in.clobbered = bitManipulations[key], setOf(e.reg); in.mnemonic == "mulx" {
			in.clobbered |= setOf(e.vvvv)
		}
	}
	return in.mnemonic != ""
}

var (
	// The time of a sample just after one of these is its own, whatever was loaded nearby.
	slowMnemonic = regexp.MustCompile(`^(i?div|v?(div|sqrt)[ps][sdh]|fi?divr?p?|fsqrt|fprem1?|fsin|fcos|fsincos|fptan|fpatan|` +
		`fyl2x|fyl2xp1|f2xm1|fscale|pause|[lms]fence)$`)
	// These write registers that they do not name, or access memory likewise, and are too rare to follow.
	opaqueMnemonic = regexp.MustCompile(`^(sys.*|int|into|icebp|cpuid|rd(tscp?|msr|pmc|rand)|xgetbv|xbegin|xabort|xend|enter|` +
		`(push|pop)f.?|in|out|(in|out)s[bwd]|xlatb|monitor|mwait|v?maskmov(q|dqu)|lcall|ljmp|l?ret|iret.?|ud.|hlt)$`)
	storingMnemonic = regexp.MustCompile(`^([vk]?mov|vpmov|set|fi?st|fbstp|fn?st|fnsave|f?xsave|v?stmxcsr|v?p?extr|vp?maskmov|` +
		`vp?compress|vp?scatter|vcvtps2ph|pop$)`)
	halfPrecisionMnemonic = regexp.MustCompile(`^v(cmp|fpclass|getmant|reduce|rndscale)[ps]h`)
)

func (in *instruction) describe(e encoding, inst x86asm.Inst) {
	in.mnemonic, in.bytes = strings.TrimSuffix(strings.ToLower(inst.Op.String()), "_xmm"), inst.MemBytes
	switch {
	case e.flow() == calls:
		in.barrier, in.clobbered = true, callerSaved|setOf(rsp)
	case e.flow() == jumpsIndirectly || opaqueMnemonic.MatchString(in.mnemonic):
		in.barrier, in.clobbered = true, allRegisters
	case e.scheme == legacy && e.table == 0 && e.opcode >= 0xa4 && e.opcode <= 0xaf && e.opcode&^1 != 0xa8:
		in.describeString(e)
	default:
		in.barrier = slowMnemonic.MatchString(in.mnemonic)
		in.describeAccess(e, inst)
		in.describeWrites(e, inst)
	}
}

// describeString blames a copy on its source. It takes the direction to be upward, as the ABI has it between calls.
func (in *instruction) describeString(e encoding) {
	const movs, cmps, stos, lods, scas = 0xa4, 0xa6, 0xaa, 0xac, 0xae
	switch {
	case e.opcode&1 == 0:
		in.bytes = 1
	case e.wide:
		in.bytes = 8
	case e.operand16:
		in.bytes = 2
	default:
		in.bytes = 4
	}
	pointer := rsi
	switch e.opcode &^ 1 {
	case movs, cmps:
		in.clobbered = setOf(rsi, rdi)
	case lods:
		in.clobbered = setOf(rsi, rax)
	case stos, scas:
		pointer, in.clobbered, in.store = rdi, setOf(rdi), e.opcode&^1 == stos
	}
	if e.repeated {
		in.mnemonic, in.clobbered = "rep "+in.mnemonic, in.clobbered|setOf(rcx)
	}
	in.isString, in.accesses, in.addressable = true, true, !e.threadLocal && !e.address32
	in.memory = operand{pointer, noRegister, 1, -uint64(in.bytes)}
}

func (in *instruction) describeAccess(e encoding, inst x86asm.Inst) {
	if in.accesses = e.hasMemory && inst.Op != x86asm.LEA && inst.Op != x86asm.NOP; !in.accesses {
		return
	}
	_, memoryIsFirst := inst.Args[0].(x86asm.Mem)
	in.store = memoryIsFirst && storingMnemonic.MatchString(in.mnemonic)
	// A gather's indices are in a vector register, which no sample holds.
	if strings.Contains(in.mnemonic, "gather") || strings.Contains(in.mnemonic, "scatter") {
		in.addressable = false
	}
	// x86asm has wrong sizes for half-precision operands, and a short displacement counts in those.
	if e.scheme == evex && (e.table >= 5 || e.table == 3 && halfPrecisionMnemonic.MatchString(in.mnemonic)) {
		in.bytes, in.addressable = 0, in.addressable && !e.shortDisplacement
	} else if e.scheme == evex && e.shortDisplacement {
		for _, arg := range inst.Args {
			if m, ok := arg.(x86asm.Mem); ok {
				in.memory.displacement = uint64(m.Disp)
			}
		}
	}
	switch inst.Op {
	case x86asm.BT, x86asm.BTC, x86asm.BTR, x86asm.BTS: // a bit's number may reach far beyond the operand
		_, constant := inst.Args[1].(x86asm.Imm)
		in.addressable = in.addressable && constant
	case x86asm.POP:
		in.addressable = false
	case x86asm.FLD, x86asm.FSTP:
		in.bytes = cmp.Or(in.bytes, 10) // x86asm has no size for a long double
	case x86asm.MOV, x86asm.MOVSXD, x86asm.MOVZX:
		if r, bits := general(inst.Args[0]); bits >= 32 {
			in.loaded = r
		}
	}
}

// general returns the register that an argument is a part of, or noRegister.
func general(arg x86asm.Arg) (r register, bits int) {
	switch reg, _ := arg.(x86asm.Reg); {
	case reg >= x86asm.AL && reg <= x86asm.BL:
		return register(reg - x86asm.AL), 8
	case reg >= x86asm.AH && reg <= x86asm.R15B:
		return register(reg - x86asm.AH), 8
	case reg >= x86asm.AX && reg <= x86asm.R15W:
		return register(reg - x86asm.AX), 16
	case reg >= x86asm.EAX && reg <= x86asm.R15L:
		return register(reg - x86asm.EAX), 32
	case reg >= x86asm.RAX && reg <= x86asm.R15:
		return register(reg - x86asm.RAX), 64
	}
	return noRegister, 0
}

func (in *instruction) describeWrites(e encoding, inst x86asm.Inst) {
	first, bits := general(inst.Args[0])
	second, _ := general(inst.Args[1])
	if value, ok := linearResult(e, inst); ok && bits >= 32 {
		in.target, in.value = first, value
		in.narrow = bits == 32 || inst.Op == x86asm.MOVSXD || e.address32
		if bits == 32 && value.base == noRegister && value.index == noRegister {
			in.narrow, in.value.displacement = false, uint64(uint32(value.displacement))
		}
		return
	}
	in.clobbered = setOf(first)
	stackStep := uint64(8)
	if e.operand16 {
		stackStep = 2
	}
	switch inst.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.BT:
		in.clobbered = 0
	case x86asm.PUSH:
		in.target, in.value, in.clobbered = rsp, operand{rsp, noRegister, 1, -stackStep}, 0
	case x86asm.POP:
		in.target, in.value = rsp, operand{rsp, noRegister, 1, stackStep}
	case x86asm.LEAVE:
		in.target, in.value, in.clobbered = rsp, operand{rbp, noRegister, 1, stackStep}, setOf(rbp)
	case x86asm.CDQE:
		in.target, in.value, in.narrow = rax, operand{rax, noRegister, 1, 0}, true
	case x86asm.XCHG, x86asm.XADD:
		in.clobbered |= setOf(second)
	case x86asm.MUL, x86asm.IMUL, x86asm.DIV, x86asm.IDIV:
		if inst.Args[1] == nil {
			in.clobbered = setOf(rax, rdx)
		}
	case x86asm.CMPXCHG, x86asm.CBW, x86asm.CWDE, x86asm.LAHF:
		in.clobbered |= setOf(rax)
	case x86asm.CMPXCHG8B, x86asm.CMPXCHG16B:
		in.clobbered = setOf(rax, rdx)
	case x86asm.CWD, x86asm.CDQ, x86asm.CQO:
		in.clobbered = setOf(rdx)
	case x86asm.LOOP, x86asm.LOOPE, x86asm.LOOPNE:
		in.clobbered = setOf(rcx)
	default:
		if strings.Contains(in.mnemonic, "stri") { // pcmpistri and its kin
			in.clobbered = setOf(rcx)
		}
	}
}

// linearResult returns what an instruction puts in its first argument, if that is a sum of registers.
func linearResult(e encoding, inst x86asm.Inst) (operand, bool) {
	if inst.Op == x86asm.LEA {
		return e.memory, e.hasMemory
	}
	first, _ := general(inst.Args[0])
	second, _ := general(inst.Args[1])
	_, immediate := inst.Args[1].(x86asm.Imm)
	constant := uint64(0)
	if immediate {
		constant = e.immediate
	}
	if e.hasMemory || inst.Args[1] != nil && second == noRegister && !immediate {
		return operand{}, false
	}
	switch inst.Op {
	case x86asm.MOV, x86asm.MOVSXD:
		return operand{second, noRegister, 1, constant}, true
	case x86asm.ADD:
		return operand{first, second, 1, constant}, true
	case x86asm.SUB:
		return operand{first, second, minusOne, -constant}, true
	case x86asm.INC:
		return operand{first, noRegister, 1, 1}, true
	case x86asm.DEC:
		return operand{first, noRegister, 1, minusOne}, true
	case x86asm.NEG:
		return operand{noRegister, first, minusOne, 0}, true
	case x86asm.XOR:
		return operand{noRegister, noRegister, 1, 0}, first == second
	case x86asm.SHL:
		return operand{noRegister, first, 1 << (constant & 31), 0}, immediate && constant < 32
	case x86asm.IMUL:
		return operand{noRegister, second, e.immediate, 0}, inst.Args[2] != nil
	}
	return operand{}, false
}

const minusOne = ^uint64(0)
