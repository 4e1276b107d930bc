package dumpi

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/trace"
)

const (
	kindCount = 293
	endMarker = 293 // in place of a kind's number
)

// The bits of a record's mask say which of its parts are there.
const (
	hasStatuses = 0x03
	hasCPU      = 0x04
	hasWall     = 0x08
	hasNothing  = 0x30 // never set
	hasThread   = 0x40
	hasCounters = 0x80
)

type version [3]uint8

func (v version) before(w version) bool { return slices.Compare(v[:], w[:]) < 0 }

// space is a numbering of handles.
type space uint8

const (
	noSpace space = iota
	comms
	windows
	files
)

var spaceOf = map[string]space{"C": comms, "W": windows, "F": files}

// field is one argument.
type field struct {
	name     string
	width    int // of it, or of its innermost elements
	depth    int // of lists in lists; a string is a list of bytes
	spare    int // bytes after the outermost count
	space    space
	status   bool
	rootOnly bool
}

// kind is a row of the table, made ready for reading.
type kind struct {
	id     uint16
	size   uint    // of its arguments; or `varies`
	fixed  int     // the size of the arguments before the first whose size varies
	rest   []field // the others
	action action
	// subject is the kind of object that the call acts on. Its handle lies at subjectAt, which if negative counts
	// from the end.
	subject    space
	subjectAt  int
	statusSize int
	flagAt     int         // where a test's flag lies after its requests, or -1
	flags      trace.Flags // of a send
	joint      bool        // it is collective
	reads      bool        // from a file
	split      bool        // it begins a split collective
	name       string      // "" for a number that is not used
	fields     []field
}

const varies = 1 << 30 // more than any buffer holds

type kinds [kindCount]kind

var knownKinds sync.Map // by version

// kindsOf gives the table as it was in a version.
func kindsOf(v version) *kinds {
	if newest := formerly[0].before; !v.before(newest) {
		v = newest
	} else if oldest := (version{0, 6, 1}); v.before(oldest) {
		v = oldest
	}
	once, _ := knownKinds.LoadOrStore(v, sync.OnceValue(func() *kinds { return compileAll(v) }))
	return once.(func() *kinds)()
}

func compileAll(v version) *kinds {
	all := new(kinds)
	for id := range all {
		all[id].size = varies
	}
	for _, row := range table {
		for function := range strings.SplitSeq(row.functions, ", ") {
			number, name, _ := strings.Cut(function, " ")
			if !strings.HasPrefix(name, "MPIO_") && !strings.HasPrefix(name, "Function_") {
				name = "MPI_" + name
			}
			arguments := row.arguments
			for _, old := range formerly {
				if old.function == name && v.before(old.before) {
					arguments = old.arguments
				}
			}
			id, _ := strconv.Atoi(number)
			all[id] = compile(name, row.action, arguments, v)
			if all[id].id = uint16(id); all[id].rest == nil {
				all[id].size = uint(all[id].fixed)
			}
		}
	}
	return all
}

func compile(name string, does action, arguments string, v version) kind {
	function, _ := mpi.Lookup(name)
	k := kind{size: varies, name: name, action: does, joint: function.Joint, split: function.Mode == mpi.Split,
		reads: strings.Contains(name, "read"), flagAt: -1}
	if strings.Contains(strings.ToLower(name), "ssend") {
		k.flags = trace.Synchronous
	}
	for _, text := range strings.Fields(arguments) {
		f := parseField(text, v)
		if k.fields = append(k.fields, f); f.status {
			k.statusSize = f.width
		}
		if f.depth > 0 || f.rootOnly || k.rest != nil {
			k.rest = append(k.rest, f)
		} else {
			k.fixed += f.width
		}
	}
	if i := k.find("flag"); i >= 0 && does >= endsOne && does <= endsSome {
		k.flagAt = widthOf(k.fields[max(k.find("request"), k.find("requests"))+1 : i])
	}
	i := slices.IndexFunc(k.fields, func(f field) bool { return f.space != noSpace })
	if i >= 0 && does != plain && does != joinsSocket && does != findsParent {
		k.subject, k.subjectAt = k.fields[i].space, widthOf(k.fields[:i])
		if i >= len(k.fields)-len(k.rest) { // then only scalars follow it
			k.subjectAt = -widthOf(k.fields[i:])
		}
	}
	return k
}

func widthOf(scalars []field) (width int) {
	for _, f := range scalars {
		width += f.width
	}
	return width
}

func parseField(text string, v version) (f field) {
	text, f.rootOnly = strings.CutPrefix(text, "?")
	f.name, text, _ = strings.Cut(text, ":")
	if strings.HasPrefix(text, "!") {
		f.spare = 4
	}
	f.depth = strings.Count(text, "[")
	code := strings.Trim(text, "![]")
	switch f.space = spaceOf[code]; code {
	case "", "i", "R":
		f.width = 4
	case "q":
		f.width = 8
	case "b", "O":
		f.width = 1
	case "s":
		f.width, f.depth = 1, f.depth+1
	case "S":
		f.width, f.depth, f.status = 14, 1, true
		if v.before(statusTagsSince) {
			f.width = 10
		}
	default:
		f.width = 2
	}
	return f
}

func (k *kind) find(name string) int {
	return slices.IndexFunc(k.fields, func(f field) bool { return f.name == name })
}

// raw is some bytes of a record, whose length has been checked.
type raw []byte

func (b raw) int(at int) int32     { return int32(binary.BigEndian.Uint32(b[at : at+4])) }
func (b raw) long(at int) int64    { return int64(binary.BigEndian.Uint64(b[at:])) }
func (b raw) handle(at int) uint16 { return binary.BigEndian.Uint16(b[at : at+2]) }

// list gives the elements of a flat list, and what follows it.
func (b raw) list(width int) (elements, after raw) {
	end := 4 + width*int(b.int(0))
	return b[4:end], b[end:]
}

// malformed is the size of what cannot be a record.
const malformed = -1

// measure gives the size of a record's arguments. If b is too short, it gives some size beyond it.
func (k *kind) measure(b raw, mask uint8) int {
	if k.name == "" {
		return malformed
	}
	at := k.fixed
	for i := 0; i < len(k.rest) && at <= len(b) && at != malformed; i++ {
		switch f := &k.rest[i]; {
		case !k.holds(f, b, mask):
		case f.depth == 1 && at+4 <= len(b) && b.int(at) >= 0: // the usual list, without a call
			at += 4 + f.width*int(b.int(at))
		default:
			at = f.skip(b, at, f.depth)
		}
	}
	return at
}

// holds reports whether a record has an argument.
func (k *kind) holds(f *field, b raw, mask uint8) bool {
	if f.rootOnly {
		return k.isAtRoot(b)
	}
	return !f.status || mask&hasStatuses != 0
}

func (k *kind) isAtRoot(b raw) bool {
	own := max(k.find("commrank"), k.find("oldcommrank"))
	return b.int(widthOf(k.fields[:own])) == b.int(widthOf(k.fields[:k.find("root")]))
}

// skip gives the end of a value, as measure does.
func (f *field) skip(b raw, at, depth int) int {
	if depth == 0 {
		return at + f.width
	}
	if at+4 > len(b) {
		return at + 4
	}
	count := int(b.int(at))
	if at += 4; count < 0 {
		return malformed
	}
	if depth == 1 {
		return at + count*f.width
	}
	if depth == f.depth {
		at += f.spare
	}
	if at+4*count > len(b) {
		return at + 4*count
	}
	for ; count > 0 && at != malformed && at <= len(b); count-- {
		at = f.skip(b, at, depth-1)
	}
	return at
}
