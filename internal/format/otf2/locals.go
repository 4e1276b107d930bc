package otf2

import (
	"errors"
	"io/fs"
)

// locals is a location's own definitions. They are read again with its events, since a run's would take much room.
type locals struct {
	absent   bool
	mappings [mapKinds]mapping
	offsets  []offset
}

// mapping turns the ids in a location's events into global ones.
type mapping struct {
	dense  []uint32
	sparse map[uint32]uint32
}

func (m *mapping) global(id uint32) uint32 {
	if int(id) < len(m.dense) {
		return m.dense[id]
	}
	if m.sparse != nil {
		if global, mapped := m.sparse[id]; mapped {
			return global
		}
	}
	return id
}

func (l *locals) mapsIDs() bool {
	for _, m := range l.mappings {
		if len(m.dense)+len(m.sparse) > 0 {
			return true
		}
	}
	return false
}

func readLocals(path string, chunkSize int64) (*locals, error) {
	size, err := fileSize(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &locals{absent: true}, nil
	} else if err != nil {
		return nil, err
	}
	l := &locals{}
	s := newScanner(path, size, chunkSize, bufferSize)
	for id, ok := s.next(); ok; id, ok = s.next() {
		switch id {
		case defMapping:
			if kind := s.u8(); kind < mapKinds {
				l.mappings[kind] = readMapping(&s.fields)
			}
		case defClockOffset:
			o := offset{s.fixed(8), int64(s.c64())}
			if n := len(l.offsets); n == 0 || o.at > l.offsets[n-1].at {
				l.offsets = append(l.offsets, o)
			} else if o.at < l.offsets[n-1].at {
				s.damaged("clock offsets are out of order")
			}
		}
		if s.bad {
			s.damaged("a definition does not fit its length")
		}
	}
	if s.fault != nil {
		return nil, s.fault
	}
	return l, nil
}

func readMapping(f *fields) (m mapping) {
	const dense, sparse = 0, 1
	switch count, mode := f.count(f.c64()), f.u8(); mode {
	case dense:
		m.dense = make([]uint32, count)
		for i := range m.dense {
			m.dense[i] = uint32(f.c64())
		}
	case sparse:
		// Sparse tables mostly have small ids too, and indexing is several times as fast as a map.
		small := uint64(8*count + 256)
		for range count {
			switch local, global := f.c64(), uint32(f.c64()); {
			case local < small:
				for uint64(len(m.dense)) <= local {
					m.dense = append(m.dense, uint32(len(m.dense)))
				}
				m.dense[local] = global
			case local < undefined:
				if m.sparse == nil {
					m.sparse = map[uint32]uint32{}
				}
				m.sparse[uint32(local)] = global
			}
		}
	default:
		f.fail()
	}
	return m
}
