package x86

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var filesToCompare = flag.String("compare", "", "ELF files, apart by spaces, all of whose instructions to compare with objdump's")

// someRegisters are unrelated, so that two operands with one value are the same.
var someRegisters = func() (registers [16]uint64) {
	random := rand.New(rand.NewPCG(1, 2))
	for r := range registers {
		registers[r] = random.Uint64()
	}
	return registers
}()

func (o operand) value(bias uint64, registers *[16]uint64) uint64 {
	value := o.displacement
	if o.base == loadBias {
		value += bias
	} else if o.base != noRegister {
		value += registers[o.base]
	}
	if o.index != noRegister {
		value += registers[o.index] * o.scale
	}
	return value
}

var (
	listedBranch = regexp.MustCompile(`^(?:\S+ )*?(?:j\w+|loop\w*) +(?:0x)?([0-9a-f]+)$`)
	// objdump takes a wait and the next instruction as one, and shows some prefixes on a line of their own.
	listedOddly = regexp.MustCompile(`\(bad\)|\{bad\}|^\.byte|^f(st[cs]w|stenv|save|init|clex)|(^| )(rex[.A-Z]*|[cdefgs]s|data16|addr32|lock|repn?z)$`)
)

// disagreement returns what we say of an instruction that objdump does not, or "".
func disagreement(l listed) string {
	const bias = 0x7f12_3456_0000
	// What follows must make no difference.
	code := append(slices.Clip(l.code), 0x24, 0x85, 1, 2, 3, 4, 5, 6, 7, 8)
	e, in, want := parse(code, l.address), decode(code, l.address), l.access(bias, &someRegisters)
	target := listedBranch.FindStringSubmatch(l.text)
	switch flow := e.flow(); {
	case e.length != len(l.code):
		return fmt.Sprintf("the length is %d", e.length)
	case (flow == branches || flow == jumps) != (target != nil):
		return fmt.Sprintf("the flow is %d", flow)
	case target != nil && strconv.FormatUint(l.address+uint64(e.length)+e.immediate, 16) != target[1]:
		return "the target differs"
	case in.mnemonic == "" || in.barrier && in.clobbered == allRegisters:
		return ""
	case in.accesses != want.exists:
		return fmt.Sprintf("accesses is %t", in.accesses)
	case in.addressable && !want.known:
		return "the address can be known"
	case in.addressable && want.bytes != 0 && in.bytes != want.bytes && in.bytes != 0: // of a gather it gives one element's
		return fmt.Sprintf("it takes %d bytes", in.bytes)
	}
	if in.isString {
		in.memory.displacement = 0
	}
	if in.addressable && in.memory.value(bias, &someRegisters) != want.address {
		return fmt.Sprintf("the operand is %+v", in.memory)
	}
	return ""
}

// compareAll reports the first disagreement of each mnemonic, and returns the share of instructions that have no name.
func compareAll(t *testing.T, listing []listed) float64 {
	t.Helper()
	wrong, unknown, sizeless := map[string]int{}, map[string]int{}, map[string]int{}
	compared, unnamed := 0, 0
	for _, l := range listing {
		if listedOddly.MatchString(l.text) {
			continue
		}
		compared++
		name, _, _ := strings.Cut(l.text, " ")
		if problem := disagreement(l); problem != "" {
			if wrong[name]++; wrong[name] == 1 {
				t.Errorf("%v: we say that %s", l, problem)
			}
		} else if in := decode(l.code, l.address); in.mnemonic == "" {
			unknown[name]++
			unnamed++
		} else if in.accesses && in.bytes == 0 && strings.Contains(l.text, "PTR") {
			sizeless[name]++
		}
	}
	if compared < 100 {
		t.Fatalf("objdump listed only %d instructions", compared)
	}
	t.Logf("%d instructions; wrong: %v; of unknown size: %v; %d not understood: %v",
		compared, wrong, sizeless, unnamed, slices.Sorted(maps.Keys(unknown)))
	return float64(unnamed) / float64(compared)
}

func TestFilesAgreeWithObjdump(t *testing.T) {
	if *filesToCompare == "" {
		t.Skip("needs -compare")
	}
	for path := range strings.FieldsSeq(*filesToCompare) {
		t.Run(path, func(t *testing.T) { compareAll(t, disassemble(t, path)) })
	}
}

func TestLibraryAgreesWithObjdump(t *testing.T) {
	t.Parallel()
	library := strings.TrimSpace(run(t, "gcc", "-print-file-name=libm.so.6"))
	if unknown := compareAll(t, disassemble(t, library, "--stop-address=0x38000")); unknown > 0.01 {
		t.Errorf("%.1f%% of instructions are not understood", 100*unknown)
	}
}

// randomInstruction has prefixes that make sense, and after them anything.
func randomInstruction(random *rand.Rand) (code []byte) {
	bits := func(mask byte) byte { return byte(random.Uint32()) & mask }
	pick := func(choices ...string) []byte { return []byte(choices[random.IntN(len(choices))]) }
	unusedRegister := pick("\x78", "\x00")[0]
	switch random.IntN(8) {
	case 0, 1, 2:
		code = slices.Concat(pick("", "", "", "", "", "\x64", "\x67", "\x2e"), pick("", "", "", "\x66", "\xf2", "\xf3"),
			pick("", string(rune(0x40|bits(15)))), pick("", "", "\x0f", "\x0f", "\x0f\x38", "\x0f\x3a"))
	case 3:
		code = []byte{0xc5, bits(0xff) | unusedRegister}
	case 4:
		code = []byte{0xc4, bits(0xe0) | pick("\x01", "\x02", "\x03")[0], bits(0xff) | unusedRegister}
	default:
		code = []byte{0x62, bits(0xf0) | pick("\x01", "\x02", "\x02", "\x03", "\x05", "\x06")[0], bits(0x83) | 0x7c,
			pick("\x08", "\x28", "\x48", "\x18", "\x38", "\x58")[0] | bits(1)}
	}
	for range maxLength {
		code = append(code, bits(0xff))
	}
	return code
}

var randomInstructions = flag.Int("random", 30_000, "how many random instructions to compare with objdump's reading")

// Random instructions reach what no library on this machine has, such as most of AVX-512.
func TestRandomInstructionsAgreeWithObjdump(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	var all []byte
	starts := map[uint64]bool{}
	for range *randomInstructions {
		// Our length only saves objdump some work. It reads on by its own.
		code := randomInstruction(random)
		starts[uint64(len(all))], all = true, append(all, code[:cmp.Or(parse(code, 0).length, maxLength)]...)
	}
	path := filepath.Join(t.TempDir(), "code")
	check(t, os.WriteFile(path, all, 0o666))
	listing := disassemble(t, path, "-D", "-bbinary", "-mi386:x86-64", "-Mintel64")
	// objdump lets any instruction broadcast, and knows some that no program can use, or that we leave alone (APX).
	mayBroadcast := regexp.MustCompile(`^v(cvt\w+|[^m]\w+p[sdh]|(max|min|mul)p[sdh]|p(add|sub|and|x?or|mull|ternlog|perm|cmpu?)[dq]) `)
	unused := regexp.MustCompile(`\b([cd]r\d+|vmread|vmwrite|rex2|insertq|extrq|movsxd ([a-d]x|[sd]i|[sb]p|r\d+w))\b`)
	compareAll(t, slices.DeleteFunc(listing, func(l listed) bool {
		return !starts[l.address] || unused.MatchString(l.text) || strings.Contains(l.text, "BCST") && !mayBroadcast.MatchString(l.text)
	}))
}
