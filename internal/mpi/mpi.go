// Package mpi is the one table of the MPI functions that rankscope records: their names, what kind of
// work they do and what each argument means. The probe's wrappers are generated from it, and analyses
// use it to tell a wait from a send.
package mpi

import (
	"slices"
	"strings"
	"sync"
)

// Class is the kind of work that a function does.
type Class uint8

const (
	Lifecycle    Class = iota + 1 // starts or ends MPI
	PointToPoint                  // sends, receives or probes
	Completion                    // starts, waits for, tests or frees requests
	Collective
	OneSided
	FileIO
	Management // creates or frees communicators, or finds other jobs
	Unrecorded // the probe has to know of the call, but does not count it
)

// Mode says when an operation's data moves.
type Mode string

const (
	Blocking    Mode = "BLOCKING"
	Nonblocking Mode = "NONBLOCKING" // begun by the call, which returns a request
	Persistent  Mode = "PERSISTENT"  // begun by each MPI_Start
	Split       Mode = "SPLIT"       // begun by the call, ended by the file's next _end call
)

// Rule names the way in which the probe treats a function's arguments. docs/counting.md has the
// rules that count bytes.
type Rule string

// Function is one function of MPI's C interface.
type Function struct {
	Name  string
	Class Class
	Mode  Mode
	Rule  Rule
	// Params names the arguments by meaning. "count" and "type" describe both what is sent and what
	// is received; a name that starts with "new" is a handle that the call returns.
	Params []string
	// Joint is set if all members of its communicator, window or file have to call it, in the same order.
	Joint bool
	// Since4 is set for functions that an MPI 3.1 library lacks.
	Since4 bool
	// HasLarge is set if there is a large-count form, which has the same arguments and "_c" after the name.
	HasLarge bool
}

// Polls reports whether the function returns at once, with or without what it was asked for.
func (f Function) Polls() bool {
	return f.Class != Unrecorded && slices.Contains(f.Params, "flag") ||
		f.Name == "MPI_Testsome" || f.Name == "MPI_Request_get_status_some"
}

// Functions returns the table, sorted by name. Callers must not change it.
func Functions() []Function { return sorted() }

var sorted = sync.OnceValue(func() []Function {
	all := slices.Concat(lifecycle(), pointToPoint(), completion(), collectives(), oneSided(), fileIO(), management())
	slices.SortFunc(all, func(a, b Function) int { return strings.Compare(a.Name, b.Name) })
	return all
})

// Lookup finds a function by its name, such as "MPI_Send".
func Lookup(name string) (Function, bool) {
	all := Functions()
	i, found := slices.BinarySearchFunc(all, name, func(f Function, name string) int { return strings.Compare(f.Name, name) })
	if !found {
		return Function{}, false
	}
	return all[i], true
}
