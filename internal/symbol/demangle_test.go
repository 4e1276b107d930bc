package symbol

import "testing"

func TestSourceName(t *testing.T) {
	for symbol, want := range map[string]string{
		"solve.constprop.0.isra.0":     "solve",
		"solve.part.0.cold":            "solve",
		"solve.lto_priv.1":             "solve",
		"solve._omp_fn.2":              "solve",
		"solve@@VERSION_1.2":           "solve",
		"solve_":                       "solve_",
		"runtime.main":                 "runtime.main",
		"__halo_MOD_swap.constprop.0":  "halo::swap",
		"_ZN2ns4swapEPdi.cold":         "ns::swap",
		"_ZNK2ns4GridclEi":             "ns::Grid::operator()",
		"_ZN2ns4nameB5cxx11Ev":         "ns::name",
		"_ZZNK4Grid3runEiENKUlvE_clEv": "Grid::run::{lambda}::operator()",
		"_Z!":                          "_Z!",
	} {
		if got := SourceName(symbol); got != want {
			t.Errorf("%s: got %q, want %q", symbol, got, want)
		}
	}
}
