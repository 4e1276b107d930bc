package probe

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/mpi"
)

// roles gives the roles in the C code that each parameter of the table plays. The others are only passed on.
var roles = func() map[string][]string {
	roles := map[string][]string{
		"count": {"SENDCOUNT", "RECVCOUNT"}, "widecount": {"SENDCOUNT", "RECVCOUNT"}, "type": {"SENDTYPE", "RECVTYPE"},
		"oldtype": {"FREED"}, "oldgroup": {"FREED"}, "oldsession": {"FREED"},
		"oldcomm": {"FREED"}, "oldwin": {"FREED"}, "oldfile": {"FREED", "OLDFILE"},
	}
	for param := range strings.FieldsSeq(`sendbuf sendcount sendcounts sendtype sendtypes recvbuf recvcount recvcounts
		recvtype recvtypes partitions dest source root tag recvtag op comm win file group message
		extent kind text level newcomm newwin newfile newsession
		newrequest request requests length flag index outcount indices status statuses`) {
		roles[param] = []string{strings.ToUpper(param)}
	}
	return roles
}()

// handler names the C function that does a wrapper's work.
func handler(f mpi.Function) string {
	switch {
	case f.Class == mpi.Collective:
		return "handle_collective"
	case strings.HasPrefix(string(f.Rule), "WIN_"):
		return "handle_window"
	}
	switch f.Rule {
	case "NONE":
		return "handle_plain"
	case "DUPLICATE", "DERIVE", "ASSEMBLE", "CONNECT":
		return "handle_create"
	case "INSPECT":
		return "handle_complete"
	case "SEND", "RECEIVE", "SENDRECV", "PSEND", "PRECV", "PUT", "GET", "GET_ACCUMULATE", "COMPARE_AND_SWAP", "FILE_READ", "FILE_WRITE":
		return "handle_transfer"
	}
	return "handle_" + strings.ToLower(string(f.Rule))
}

// frequent lists the functions that programs call by the million. Each gets its own copy of its handler,
// which saves about 5 ns a call and costs compile time.
var frequent = strings.Fields(`MPI_Send MPI_Isend MPI_Recv MPI_Irecv MPI_Wait MPI_Waitall`)

// sampled lists the polls that need not all be timed: see c/streak.h.
var sampled = strings.Fields(`MPI_Test MPI_Testany MPI_Iprobe`)

// A wrapper is one row of the C table: a function or its large-count form.
type wrapper struct {
	mpi.Function
	id   string
	wide bool
}

// variadicArity is how many words a variadic function passes on.
const variadicArity = 6

func (w wrapper) arity() int {
	if w.Rule == "PCONTROL" {
		return variadicArity
	}
	return len(w.Params)
}

// wrappers returns the rows sorted by name, and the names by id.
func wrappers() (rows []wrapper, names []string) {
	for _, f := range mpi.Functions() {
		row := wrapper{Function: f, id: "NO_FUNCTION", wide: slices.Contains(f.Params, "widecount")}
		if f.Class != mpi.Unrecorded {
			row.id = fmt.Sprint(len(names))
			names = append(names, f.Name)
		}
		rows = append(rows, row)
		if f.HasLarge {
			row.Name, row.wide, row.Since4 = f.Name+"_c", true, true
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b wrapper) int { return strings.Compare(a.Name, b.Name) })
	return rows, names
}

const generatedNotice = "// Code generated from internal/mpi. DO NOT EDIT.\n"

// list formats the numbers 1 to n with a pattern each, or gives empty if there are none.
func list(n int, pattern, empty string) string {
	if n == 0 {
		return empty
	}
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(pattern, "#", fmt.Sprint(i+1))
	}
	return strings.Join(items, ", ")
}

func generateHeader(rows []wrapper, names []string) string {
	roleNames, rules, arities := map[string]bool{}, map[string]bool{}, map[int]bool{}
	for _, played := range roles {
		for _, role := range played {
			roleNames["ROLE_"+role] = true
		}
	}
	for _, row := range rows {
		rules["RULE_"+string(row.Rule)] = true
		arities[row.arity()] = true
	}
	join := func(set map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(set)), ", ") }

	var c strings.Builder
	c.WriteString(generatedNotice + "#pragma once\n")
	fmt.Fprintf(&c, "enum { FUNCTIONS = %d, FUNCTION_NAMES_SIZE = %d };\n", len(rows), len(strings.Join(names, " "))+1)
	fmt.Fprintf(&c, "enum role { %s, ROLES };\n", join(roleNames))
	fmt.Fprintf(&c, "enum rule { %s };\n", join(rules))
	c.WriteString("#define INVOKE_BY_ARITY(arity, next, a) switch (arity) { \\\n")
	for _, n := range slices.Sorted(maps.Keys(arities)) {
		fmt.Fprintf(&c, "  case %d: return ((int (*)(%s))(next))(%s); \\\n", n, list(n, "word", "void"), list(n, "(a)[#]", ""))
	}
	c.WriteString("  default: __builtin_unreachable(); }\n")
	return c.String()
}

func generateWrappers(rows []wrapper, names []string) string {
	var code, table strings.Builder
	const apart = "static __attribute__((noinline)) int"
	shared := map[string]bool{}
	for i, row := range rows {
		handle, unusual := handler(row.Function), ""
		if handle == "handle_transfer" || handle == "handle_complete" {
			unusual = ", false"
		}
		general := "shared_" + handle
		if slices.Contains(sampled, row.Name) { // its own copy too, but kept apart from the short way through
			general = "timed_" + row.Name
			fmt.Fprintf(&code, "%s %s(HANDLER_PARAMS) { function = &functions[%d]; return %s(HANDLER_ARGS%s); }\n", apart, general, i, handle, unusual)
		} else if !shared[handle] {
			shared[handle] = true
			fmt.Fprintf(&code, "%s %s(HANDLER_PARAMS) { return %s(HANDLER_ARGS%s); }\n", apart, general, handle, unusual)
		}
		visibility, unexported := "EXPORT", "0"
		if row.Since4 {
			visibility, unexported = "static", row.Name+", P"+row.Name
		}
		for _, spelling := range []string{"MPI", "PMPI"} {
			fmt.Fprintf(&code, "%s int %s(%s) {\n  word args[] = {0, %s};\n", visibility,
				spelling+strings.TrimPrefix(row.Name, "MPI"), list(row.arity(), "word a#", "void"), list(row.arity(), "a#", ""))
			handlerArgs := fmt.Sprintf("&functions[%d], SPELLING_%s, args, CALLER", i, spelling)
			if slices.Contains(sampled, row.Name) {
				fmt.Fprintf(&code, "  int result;\n  if (poll_untimed(&result, %s)) return result;\n", handlerArgs)
			}
			if slices.Contains(frequent, row.Name) {
				fmt.Fprintf(&code, "  if (LIKELY(is_usual())) return %s(%s, true);\n", handle, handlerArgs)
			}
			fmt.Fprintf(&code, "  return %s(%s);\n}\n", general, handlerArgs)
		}
		at := map[string]int{}
		for position, param := range slices.Backward(row.Params) {
			for _, role := range roles[param] {
				at[role] = position + 1
			}
		}
		fmt.Fprintf(&table, "  {.name = %q, .id = %s, .arity = %d, .rule = RULE_%s, .mode = MODE_%s, .wide_counts = %t, .polls = %t,\n",
			row.Name, row.id, row.arity(), row.Rule, row.Mode, row.wide, row.Polls())
		fmt.Fprintf(&table, "   .joint = %t, .synchronous = %t, .next = next[%d], .unexported = {%s},",
			row.Joint, strings.Contains(strings.ToLower(row.Name), "ssend"), i, unexported)
		for _, role := range slices.Sorted(maps.Keys(at)) {
			fmt.Fprintf(&table, " .at[ROLE_%s] = %d,", role, at[role])
		}
		table.WriteString("},\n")
	}
	return generatedNotice + `#include "complete.h"
#include "plain.h"
#include "search.h"
#include "transfer.h"
static void *next[FUNCTIONS][SPELLINGS];
#define CALLER __builtin_dwarf_cfa(), (word)__builtin_return_address(0)
` + code.String() + "const struct function functions[FUNCTIONS] = {\n" + table.String() + "};\n" +
		`const char function_names[FUNCTION_NAMES_SIZE] = "` + strings.Join(names, `\0`) + "\";\n"
}
