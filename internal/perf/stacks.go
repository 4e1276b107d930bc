package perf

// Stacks has the mapping that is each thread's stack, by TID. The kernel names only the first thread's.
type Stacks map[int32]*Mapping

// Note learns a thread's stack from a record with registers, and reports whether that was news.
func (s *Stacks) Note(r *Record, space *Space) bool {
	const sp = 4
	pointer := r.Registers[sp]
	if known := (*s)[r.TID]; known != nil && known.Start <= pointer && pointer < known.End {
		return false
	}
	mapping := space.Find(pointer)
	if mapping == nil || mapping.Path != "" {
		return false
	}
	if *s == nil {
		*s = Stacks{}
	}
	(*s)[r.TID] = mapping
	return true
}
