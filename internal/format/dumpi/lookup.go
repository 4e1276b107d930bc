package dumpi

// handles holds something for each handle. They are small numbers, and the others have the zero value.
type handles[T any] []T

func (h handles[T]) get(handle uint16) (value T) {
	if int(handle) < len(h) {
		value = h[handle]
	}
	return value
}

func (h *handles[T]) set(handle uint16, value T) {
	if more := int(handle) + 1 - len(*h); more > 0 {
		*h = append(*h, make([]T, more)...)
	}
	(*h)[handle] = value
}

type key struct{ high, low uint64 }

// cached is a map whose recent keys are in a small table, which spares nearly all lookups the map.
type cached[T any] struct {
	all    map[key]*T
	recent *[256]cacheEntry[T]
}

type cacheEntry[T any] struct {
	key   key
	value *T
}

// get gives nil for a key that was not put.
func (c *cached[T]) get(k key) *T {
	if c.recent == nil {
		return nil
	}
	const odd = 0x9e3779b97f4a7c15
	entry := &c.recent[(k.high*odd+k.low+k.low>>29)*odd>>56]
	if entry.key != k || entry.value == nil {
		entry.key, entry.value = k, c.all[k]
	}
	return entry.value
}

func (c *cached[T]) put(k key, value *T) *T {
	if c.recent == nil {
		c.all, c.recent = map[key]*T{}, new([256]cacheEntry[T])
	}
	c.all[k] = value
	return value
}
