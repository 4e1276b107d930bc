package otf2

// table finds things by id. Most producers count ids up from 0, and those are found by indexing.
type table[T any] struct {
	dense  []T
	sparse map[uint32]*T
}

// set replaces what an id had.
func (t *table[T]) set(id uint32, value T) {
	switch {
	case int(id) < len(t.dense):
		t.dense[id] = value
	case int(id) == len(t.dense):
		t.dense = append(t.dense, value)
	default:
		if t.sparse == nil {
			t.sparse = map[uint32]*T{}
		}
		t.sparse[id] = new(value)
	}
}

// get gives nil for an id that has nothing.
func (t *table[T]) get(id uint32) *T {
	if int(id) < len(t.dense) {
		return &t.dense[id]
	}
	return t.sparse[id]
}
