package x86

// x86asm names instructions and their registers, but does not know them all, gives some a wrong
// length, and loses the base of some operands. One wrong length derails the reading of a whole
// function. Lengths and memory operands follow from a few rules that hold for all instructions,
// those yet to come included, so they are worked out here.

const maxLength = 15

// register is a general register by its number in the encoding, or one of the last two.
type register int8

const (
	rax register = iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi

	loadBias   register = 16 // stands in for the instruction pointer, whose ELF address goes into the displacement
	noRegister register = -1
)

// operand is the sum base + index*scale + displacement.
type operand struct {
	base, index         register
	scale, displacement uint64
}

type scheme uint8

const (
	legacy scheme = iota
	vex           // XOP too
	evex
)

// encoding is the parts of an instruction. Its length is 0 if the bytes are not one.
type encoding struct {
	length int
	scheme scheme
	table  byte // of opcodes: 0 for one byte, 1 after 0F, 2 after 0F 38, 3 after 0F 3A
	opcode byte
	reg    register // the middle field of the ModRM byte, extended
	vvvv   register
	simd   byte // the prefix that VEX implies: 0 none, 1 66, 2 F3, 3 F2

	wide, repeated, operand16, address32, threadLocal bool
	padding                                           int // leading segment prefixes, which mean nothing

	hasMemory         bool
	memory            operand
	shortDisplacement bool   // which EVEX multiplies by a size that depends on the instruction
	immediate         uint64 // sign-extended
}

// What follows each opcode, in rows of 16. m: ModRM. b, w: 1 or 2 bytes. z: 2 or 4, by operand size.
// B, Z: ModRM and then b or z. d: 4 bytes. v: 2, 4 or 8. a: an address. e: 3 bytes. t, T: B or Z for
// TEST, else m. x: invalid, or a prefix out of place.
const (
	oneByteForms = "mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" +
		"xxxxxxxxxxxxxxxx" + "................" + "xxxmxxxxzZbB...." + "bbbbbbbbbbbbbbbb" +
		"BZxBmmmmmmmmmmmm" + "..........x....." + "aaaa....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.xxBZe.w..bx." + "mmmmxxx.mmmmmmmm" + "bbbbbbbbddxb...." + "x.xx..tT......mm"
	twoByteForms = "mmmmx.....x.xm.B" + "mmmmmmmmmmmmmmmm" + "mmmmxxxxmmmmmmmm" + "......x.xxxxxxxx" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.xmxxmmmm" +
		"dddddddddddddddd" + "mmmmmmmmmmmmmmmm" + "...mBmxx...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
)

// The bits of a REX prefix.
const rexB, rexX, rexR, rexW = 1, 2, 4, 8

// parser reads from a copy with room to spare, so that only the end needs checking.
type parser struct {
	encoding
	bytes [3 * maxLength]byte
	rex   byte
}

func (p *parser) next() byte {
	p.length++
	return p.bytes[p.length-1]
}

func (p *parser) signed(size int) uint64 {
	if size == 0 {
		return 0
	}
	unused := 64 - 8*size
	value := int64(le.Uint64(p.bytes[p.length:])<<unused) >> unused
	p.length += size
	return uint64(value)
}

// parse splits the instruction at the start of code, which is at an ELF address.
func parse(code []byte, address uint64) encoding {
	var p parser
	available := copy(p.bytes[:maxLength], code)
	p.readPrefixes()
	form := p.readOpcode()
	p.wide = p.rex&rexW != 0
	switch form {
	case 'x':
		return encoding{}
	case 'm', 'B', 'Z', 'D', 't', 'T':
		p.readModRM()
	}
	p.immediate = p.signed(p.immediateSize(form))
	if p.length > available {
		return encoding{}
	}
	if form == 'a' {
		p.hasMemory, p.memory = true, operand{noRegister, noRegister, 1, p.immediate}
	} else if p.hasMemory && p.memory.base == loadBias {
		p.memory.displacement += address + uint64(p.length)
	}
	return p.encoding
}

func (p *parser) readPrefixes() {
	for ; ; p.length++ {
		b := p.bytes[p.length]
		switch b {
		case 0x26, 0x2e, 0x36, 0x3e:
			if p.padding == p.length {
				p.padding++
			}
		case 0x64, 0x65:
			p.threadLocal = true
		case 0x66:
			p.operand16 = true
		case 0x67:
			p.address32 = true
		case 0xf2, 0xf3:
			p.repeated = true
		case 0xf0:
		default:
			if b&0xf0 != 0x40 {
				return
			}
		}
		if p.rex = 0; b&0xf0 == 0x40 { // it counts only as the last prefix
			p.rex = b
		}
	}
}

// readOpcode returns the form of what follows.
func (p *parser) readOpcode() byte {
	p.opcode = p.next()
	isXOP := p.opcode == 0x8f && p.bytes[p.length]&0x1f >= 8
	if p.opcode == 0xc4 || p.opcode == 0xc5 || p.opcode == 0x62 || isXOP {
		return p.readVectorOpcode()
	}
	if p.opcode != 0x0f {
		return oneByteForms[p.opcode]
	}
	switch p.table, p.opcode = 1, p.next(); p.opcode {
	case 0x38:
		p.table, p.opcode = 2, p.next()
		return 'm'
	case 0x3a:
		p.table, p.opcode = 3, p.next()
		return 'B'
	}
	return twoByteForms[p.opcode]
}

func (p *parser) readVectorOpcode() byte {
	first := p.next()
	last := first
	p.scheme = vex
	if p.opcode == 0xc5 {
		p.table, p.rex = 1, ^first>>5&rexR
	} else {
		last = p.next()
		p.table, p.rex = first&0x1f, ^first>>5|last>>7*rexW
	}
	if p.opcode == 0x62 {
		// Other values are those of APX, which has registers that no sample holds.
		if p.table&8 != 0 || p.table&7 == 4 || last&4 == 0 {
			return 'x'
		}
		p.scheme, p.table = evex, p.table&7
		p.next()
	}
	p.vvvv, p.simd, p.opcode = register(^last>>3&15), last&3, p.next()
	switch p.table {
	case 1:
		if p.opcode == 0x77 { // vzeroupper, vzeroall
			return '.'
		} else if twoByteForms[p.opcode] == 'B' {
			return 'B'
		}
		return 'm'
	case 2, 5, 6, 9:
		return 'm'
	case 3, 8:
		return 'B'
	case 10:
		return 'D' // ModRM and 4 bytes
	}
	return 'x'
}

func (p *parser) extended(field, rexBit byte) register {
	if p.rex&rexBit != 0 {
		return register(field&7 | 8)
	}
	return register(field & 7)
}

func (p *parser) readModRM() {
	modRM := p.next()
	mode, base := modRM>>6, modRM&7
	p.reg = p.extended(modRM>>3, rexR)
	if mode == 3 {
		return
	}
	p.hasMemory, p.shortDisplacement = true, mode == 1
	p.memory = operand{index: noRegister, scale: 1}
	withoutBase := loadBias
	if base == 4 {
		sib := p.next()
		base, withoutBase = sib&7, noRegister
		if index := p.extended(sib>>3, rexX); index != rsp {
			p.memory.index, p.memory.scale = index, 1<<(sib>>6)
		}
	}
	if mode == 0 && base == 5 {
		p.memory.base, p.memory.displacement = withoutBase, p.signed(4)
	} else {
		p.memory.base, p.memory.displacement = p.extended(base, rexB), p.signed([]int{0, 1, 4}[mode])
	}
}

func (p *parser) immediateSize(form byte) int {
	if (form == 't' || form == 'T') && p.reg&7 > 1 {
		return 0
	}
	switch form {
	case 'b', 'B', 't':
		return 1
	case 'w':
		return 2
	case 'e':
		return 3
	case 'd', 'D':
		return 4
	case 'a':
		if p.address32 {
			return 4
		}
		return 8
	case 'v', 'z', 'Z', 'T':
		if p.wide && form == 'v' {
			return 8
		} else if p.operand16 && !p.wide {
			return 2
		}
		return 4
	}
	return 0
}

// flow says where an instruction passes control.
type flow uint8

const (
	goesOn   flow = iota
	pads          // goes on, and does nothing
	branches      // to its target, or on
	jumps
	jumpsIndirectly
	calls
	ends
)

func (e encoding) flow() flow {
	if e.scheme != legacy {
		return goesOn
	}
	switch op := int(e.table)<<8 | int(e.opcode); {
	case op>>4 == 0x07 || op>>4 == 0x18 || op>>2 == 0xe0>>2:
		return branches
	case op == 0xe9 || op == 0xeb:
		return jumps
	case op == 0xff && e.reg&6 == 4:
		return jumpsIndirectly
	case op == 0xe8 || op == 0xff && e.reg&6 == 2:
		return calls
	case op == 0xc2 || op == 0xc3 || op == 0xcc || op == 0xf4 || op == 0x10b: // ret, int3, hlt, ud2
		return ends
	case op == 0x11f || op == 0x90 && !e.repeated && (e.length == 1 || e.length == 2 && e.operand16):
		return pads
	}
	return goesOn
}
