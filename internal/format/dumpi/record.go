package dumpi

import "iter"

// record is a call, as it lies in the file. It is valid until the next is read.
//
// Frequent calls read their arguments at the offsets that the table implies, and the others by name.
type record struct {
	*kind
	args        raw
	counters    raw   // pairs of int64: at the start and at the end
	at          int64 // in the file
	start, stop int64 // by the host's clock; without hasWall, both are the latest time so far
	thread      uint16
	mask        uint8
}

// arguments gives those that the record has, lists with their counts.
func (r *record) arguments() iter.Seq2[*field, raw] {
	return func(yield func(*field, raw) bool) {
		at := 0
		for i := range r.fields {
			if f := &r.fields[i]; r.holds(f, r.args, r.mask) {
				end := f.skip(r.args, at, f.depth)
				if !yield(f, r.args[at:end]) {
					return
				}
				at = end
			}
		}
	}
}

// argument gives nil for one that the record lacks.
func (r *record) argument(name string) raw {
	for f, value := range r.arguments() {
		if f.name == name {
			return value
		}
	}
	return nil
}

func (r *record) has(name string) bool      { return r.argument(name) != nil }
func (r *record) int(name string) int32     { return r.argument(name).int(0) }
func (r *record) handle(name string) uint16 { return r.argument(name).handle(0) }

// elements gives a list without its count. One that the record lacks is empty.
func (r *record) elements(name string) raw {
	if value := r.argument(name); value != nil {
		return value[4:]
	}
	return nil
}

func (r *record) ints(name string) []int32 {
	elements := r.elements(name)
	all := make([]int32, len(elements)/4)
	for i := range all {
		all[i] = elements.int(4 * i)
	}
	return all
}

func (r *record) text(name string) string { return clipped(r.elements(name)) }

// clipped copies a name, or as much of it as is kept.
func clipped(text raw) string { return string(text[:min(len(text), longestName)]) }

// subjectHandle names the object that the call acts on.
func (r *record) subjectHandle() uint16 {
	at := r.subjectAt
	if at < 0 {
		at += len(r.args)
	}
	return uint16(r.args[at])<<8 | uint16(r.args[at+1])
}

// made names the object that a constructor returned, which is its last handle.
func (r *record) made() (in space, handle uint16) {
	for f, value := range r.arguments() {
		if f.space != noSpace {
			in, handle = f.space, value.handle(0)
		}
	}
	return in, handle
}

// command gives the argv of MPI_Init.
func (r *record) command() (words []string) {
	list := r.args[4+r.fields[0].spare:]
	for range min(r.args.int(0), mostWords) {
		var word raw
		word, list = list.list(1)
		words = append(words, clipped(word))
	}
	return words
}

// status is what MPI said of an operation's end. It is nil if the program or the recorder ignored that.
type status raw

func (s status) bytes() int64    { return int64(raw(s).int(0)) }
func (s status) source() int32   { return raw(s).int(4) }
func (s status) cancelled() bool { return s[8] != 0 }

// isBlank holds for an empty message with tag 0 from rank 0, and also for what MPICH 4.0 says of MPI_Irecv from
// MPI_PROC_NULL.
func (s status) isBlank() bool { return s != nil && s.bytes() == 0 && s.source() == 0 && s.tag() == 0 }

func (s status) tag() int32 {
	if len(s) < 14 {
		return anyTag
	}
	return raw(s).int(10)
}

// status gives one of the statuses with which the arguments end. They begin at `rest`.
func (r *record) status(rest raw, i int) status {
	if end := 4 + (i+1)*r.statusSize; end <= len(rest) {
		return status(rest[end-r.statusSize : end])
	}
	return nil
}

// ending takes a wait or a test apart. The requests are nil if it ended none; `which` has the positions among them of
// those that it ended, or is nil for all.
func (r *record) ending() (requests, which, statuses raw) {
	var rest raw
	if r.action == endsOne {
		requests, rest = r.args[:4], r.args[4:]
	} else {
		requests, rest = r.args[4:].list(4)
	}
	scalars := 0
	if r.flagAt >= 0 {
		if rest.int(r.flagAt) == 0 {
			return nil, nil, nil
		}
		scalars = 4
	}
	switch r.action {
	case endsAny:
		which, scalars = rest[:4], scalars+4
		if r.flagAt == 0 {
			which = rest[4:8]
		}
	case endsSome:
		count := int(rest.int(0))
		if which, rest = rest[4:].list(4); count <= 0 || len(which) == 0 {
			return nil, nil, nil
		}
		which = which[:min(len(which), 4*count)]
	}
	return requests, which, rest[scalars:]
}

// envelope is one half of a point-to-point call. The peer is a rank in its communicator.
type envelope struct {
	count, peer, tag int32
	datatype         uint16
}

// As a source, -1 is also MPICH's MPI_PROC_NULL. All other negative peers are some library's.
const (
	anySource = -1
	anyTag    = -1
)

// The offsets of what follows the envelope and the communicator, in a call that has one half.
const afterEnvelope = 16

func (b raw) envelope() envelope {
	b = b[:14] // one check of bounds
	return envelope{count: b.int(0), datatype: b.handle(4), peer: b.int(6), tag: b.int(10)}
}

// receivingHalf is that of MPI_Sendrecv or MPI_Sendrecv_replace.
func (r *record) receivingHalf() envelope {
	const replaceSize = 24
	if r.fixed == replaceSize {
		return envelope{count: r.args.int(0), datatype: r.args.handle(4), peer: r.args.int(14), tag: r.args.int(18)}
	}
	return r.args[14:].envelope()
}

// started gives the requests of MPI_Start or MPI_Startall.
func (r *record) started() raw {
	if r.rest == nil {
		return r.args
	}
	return r.args[8:]
}
