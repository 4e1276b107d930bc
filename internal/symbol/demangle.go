package symbol

import (
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// lambdaName stands for any closure type. DWARF does not number them as mangled names do, and a
// lambda should have one name whether or not it was inlined.
const lambdaName = "{lambda}"

var (
	// cloneSuffix matches what compilers append to name a copy or a piece of a function.
	cloneSuffix = regexp.MustCompile(
		`(\.(constprop|isra|part|cold|clone|lto_priv|localalias|_omp_fn|omp_outlined(_debug__)?|llvm|__uniq|specialized|[0-9]+))+$`)
	gfortranModuleProcedure = regexp.MustCompile(`^__([a-z][a-z0-9_.]*)_MOD_(\w+)$`)
)

// SourceName turns a linker's name for a function into the programmer's.
func SourceName(symbol string) string {
	symbol, _, _ = strings.Cut(symbol, "@")
	symbol = withoutCloneSuffix(symbol)
	if name, ok := demangled(symbol); ok {
		return name
	}
	if parts := gfortranModuleProcedure.FindStringSubmatch(symbol); parts != nil {
		return parts[1] + "::" + parts[2]
	}
	return symbol
}

func withoutCloneSuffix(name string) string {
	if !strings.Contains(name, ".") {
		return name
	}
	return cloneSuffix.ReplaceAllString(name, "")
}

// demangled returns the qualified name in a C++ symbol, without parameters or return type.
func demangled(symbol string) (string, bool) {
	// The demangler recurses on its input, and a short symbol can expand exponentially.
	const maxSymbolLength, maxNameLengthLog2 = 1 << 14, 12
	if !strings.HasPrefix(symbol, "_Z") || len(symbol) > maxSymbolLength {
		return "", false
	}
	tree, err := demangle.ToAST(symbol, demangle.NoParams, demangle.NoABITags)
	if err != nil {
		return "", false
	}
	return demangle.ASTToString(withoutSignatures(tree), demangle.NoEnclosingParams,
		demangle.MaxLength(maxNameLengthLog2)), true
}

// withoutSignatures removes the parameter lists that NoParams leaves: those of a lambda and of the
// function around a local name.
func withoutSignatures(tree demangle.AST) demangle.AST {
	switch node := tree.(type) {
	case *demangle.Typed:
		return withoutSignatures(node.Name)
	case *demangle.MethodWithQualifiers:
		return withoutSignatures(node.Method)
	case *demangle.Closure:
		return &demangle.Name{Name: lambdaName}
	case *demangle.Template:
		return &demangle.Template{Name: withoutSignatures(node.Name), Args: node.Args}
	case *demangle.Qualified:
		return &demangle.Qualified{Scope: withoutSignatures(node.Scope), Name: withoutSignatures(node.Name)}
	}
	return tree
}
