package symbol

import (
	"cmp"
	"debug/elf"
	"strings"
)

// symbolTable holds the functions that a module's files define in .symtab and .dynsym.
type symbolTable struct {
	files     []*elfFile // still to be read
	functions spans[*elf.Symbol]
	byName    map[string][]*elf.Symbol
}

func (t *symbolTable) load() {
	if t.files == nil {
		return
	}
	var all []span[*elf.Symbol]
	for _, f := range t.files {
		for s := range f.allSymbols {
			if definesFunction(s) {
				all = append(all, span[*elf.Symbol]{low: s.Value, high: s.Value + s.Size, value: s})
			}
		}
	}
	t.files, t.functions = nil, newSpans(all)
}

// allSymbols yields .symtab and .dynsym. One that is absent or damaged adds nothing, and the other may still serve.
func (f *elfFile) allSymbols(yield func(*elf.Symbol) bool) {
	for _, read := range []func() ([]elf.Symbol, error){f.Symbols, f.DynamicSymbols} {
		var symbols []elf.Symbol
		_ = survive(func() { symbols, _ = read() })
		for i := range symbols {
			if !yield(&symbols[i]) {
				return
			}
		}
	}
}

func definesFunction(s *elf.Symbol) bool {
	kind := elf.ST_TYPE(s.Info)
	return (kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC) && s.Section != elf.SHN_UNDEF && s.Name != ""
}

// nameAt returns the symbol whose extent includes pc, or "". The nearest symbol before pc will not
// do: in stripped code it names some other function.
func (t *symbolTable) nameAt(pc uint64) string {
	t.load()
	if best := tightest(t.functions, pc); best != nil {
		return best.Name
	}
	return ""
}

// tightest returns the best of the symbols that include an address, or nil.
func tightest(symbols spans[*elf.Symbol], address uint64) (best *elf.Symbol) {
	for s := range symbols.containing(address) {
		if best == nil || compareAliases(s, best) < 0 {
			best = s
		}
	}
	return best
}

// compareAliases orders the symbols of one address: the tightest first, then the one that a
// programmer is likeliest to have written.
func compareAliases(a, b *elf.Symbol) int {
	underscores := func(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }
	return cmp.Or(
		cmp.Compare(a.Size, b.Size),
		cmp.Compare(underscores(a.Name), underscores(b.Name)),
		cmp.Compare(len(a.Name), len(b.Name)),
		cmp.Compare(a.Name, b.Name),
	)
}

// named returns the function symbols of that name: several if units have static functions alike.
func (t *symbolTable) named(name string) []*elf.Symbol {
	if t.byName == nil {
		t.load()
		t.byName = make(map[string][]*elf.Symbol, len(t.functions))
		for _, s := range t.functions {
			t.byName[s.value.Name] = append(t.byName[s.value.Name], s.value)
		}
	}
	return t.byName[name]
}
