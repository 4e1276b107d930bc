package x86

// objdump is the independent reader of instructions. Nothing here may use the package's decoder.

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// listed is an instruction as objdump prints it, in Intel's syntax.
type listed struct {
	address uint64
	code    []byte
	text    string
}

func disassemble(t testing.TB, path string, options ...string) (listing []listed) {
	t.Helper()
	for line := range strings.Lines(run(t, slices.Concat([]string{"objdump", "-dwz", "-Mintel", path}, options)...)) {
		columns := strings.SplitN(line, "\t", 3)
		if len(columns) < 3 {
			continue
		}
		address, err := strconv.ParseUint(strings.Trim(columns[0], " :"), 16, 64)
		check(t, err)
		code, err := hex.DecodeString(strings.ReplaceAll(columns[1], " ", ""))
		check(t, err)
		text := columns[2]
		if comment := strings.IndexAny(text, "#<"); comment >= 0 {
			text = text[:comment]
		}
		listing = append(listing, listed{address, code, strings.Clone(strings.TrimSpace(text))})
	}
	return listing
}

func (l listed) String() string { return fmt.Sprintf("%x: %s (% x)", l.address, l.text, l.code) }

var (
	registerNames  = strings.Fields("rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15")
	listedOperand  = regexp.MustCompile(`(?:(\w+) (?:PTR|BCST) )?(?:(?:(\w\w):)?\[(.*?)\]|(\w\w):(0x\w+))`)
	listedTerm     = regexp.MustCompile(`([+-]?)(\w+)(?:\*(\d))?`)
	listedNoAccess = regexp.MustCompile(`\b(lea|nop|bnd\w+)\b`)
	listedSizes    = map[string]int{"BYTE": 1, "WORD": 2, "DWORD": 4, "FWORD": 6, "QWORD": 8, "TBYTE": 10, "OWORD": 16,
		"XMMWORD": 16, "YMMWORD": 32, "ZMMWORD": 64}
)

// listedAccess is what objdump says that an instruction does to memory.
type listedAccess struct {
	exists, known bool // the address is not known if it takes more than the 64-bit general registers
	address       uint64
	bytes         int
}

// access evaluates the memory operand; of two, the source.
func (l listed) access(bias uint64, registers *[16]uint64) listedAccess {
	operands := listedOperand.FindAllStringSubmatch(l.text, -1)
	if operands == nil || listedNoAccess.MatchString(l.text) {
		return listedAccess{}
	}
	parts := operands[0]
	if len(operands) > 1 && operands[1][3] == "rsi" {
		parts = operands[1]
	}
	segment := parts[2] + parts[4]
	a := listedAccess{exists: true, known: segment != "fs" && segment != "gs", bytes: listedSizes[parts[1]]}
	for _, term := range listedTerm.FindAllStringSubmatch(parts[3]+parts[5], -1) {
		value, err := strconv.ParseUint(term[2], 0, 64)
		if r := slices.Index(registerNames, term[2]); r >= 0 {
			value = registers[r]
		} else if term[2] == "rip" {
			value = bias + l.address + uint64(len(l.code))
		} else if err != nil && term[2] != "riz" {
			a.known = false
		}
		if term[3] != "" {
			value *= uint64(term[3][0] - '0')
		}
		if term[1] == "-" {
			value = -value
		}
		a.address += value
	}
	return a
}
