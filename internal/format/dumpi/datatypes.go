package dumpi

import "math/bits"

// unsized stands for a number of bytes that is unknown. Sums and products with it are unknown too.
const unsized = -1

// predefinedSizes are those of 64-bit Linux, for a file that has no table. The first two are no datatypes.
var predefinedSizes = [...]int64{unsized, unsized, 1, 1, 1, 1, 4, 2, 2, 4, 4, 8, 8, 4, 8, 16, 8, 8, 8, 1, 0, 0, 8, 12, 12, 6, 8, 20}

// datatypes follows the sizes of a rank's datatypes. The file's table has only the first size that each number had,
// so constructors come first.
type datatypes struct {
	sizes []int64
	// extra counts the references that MPI_Type_get_contents has added. Freeing one of those ends no datatype.
	extra  map[uint16]int
	births handles[birth]
}

// birth is the return of a constructor. Another thread's MPI_Type_free that began before it was of an earlier datatype.
type birth struct {
	at     int64
	thread uint16
}

func newDatatypes(table []int32) datatypes {
	t := datatypes{sizes: append([]int64(nil), predefinedSizes[:]...)}
	for id, size := range table {
		if size > 0 && id > 1 {
			t.store(uint16(id), int64(size))
		}
	}
	return t
}

func (t *datatypes) store(id uint16, size int64) {
	for len(t.sizes) <= int(id) {
		t.sizes = append(t.sizes, unsized)
	}
	t.sizes[id] = size
}

func (t *datatypes) define(id uint16, size int64) {
	if int(id) >= len(predefinedSizes) {
		t.store(id, size)
	}
}

// bytes is the payload of so many elements.
func (t *datatypes) bytes(count int32, id uint16) int64 {
	size := int64(unsized)
	if int(id) < len(t.sizes) {
		size = t.sizes[id]
	}
	return times(int64(count), size)
}

func times(a, b int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	if high != 0 || low > mostBytes {
		return unsized
	}
	return int64(low)
}

func plus(a, b int64) int64 {
	if a < 0 || b < 0 || a+b > mostBytes {
		return unsized
	}
	return a + b
}

// sum is the payload of a list of counts. They have one datatype, or one each.
func (t *datatypes) sum(counts, types raw) (total int64) {
	step := 2
	if len(types) == 2 {
		step = 0
	} else if 2*len(types) != len(counts) {
		return unsized
	}
	for i := range len(counts) / 4 {
		total = plus(total, t.bytes(counts.int(4*i), types.handle(step*i)))
	}
	return total
}

func (t *datatypes) apply(r *record) {
	switch r.name {
	case "MPI_Type_free":
		if id := r.handle("datatype"); t.extra[id] > 0 {
			t.extra[id]--
		} else if born := t.births.get(id); born.thread == r.thread || born.at <= r.start {
			t.define(id, unsized)
		}
	case "MPI_Type_get_contents":
		if t.extra == nil {
			t.extra = map[uint16]int{}
		}
		for list := r.elements("arrdatatypes"); len(list) > 0; list = list[2:] {
			t.extra[list.handle(0)]++
		}
	case "MPI_Type_size", "MPI_Type_match_size":
		if id, size := r.handle("datatype"), r.int("size"); size >= 0 && t.bytes(1, id) == unsized {
			t.define(id, int64(size))
		}
	default:
		id := r.handle("newtype")
		t.define(id, t.constructed(r))
		t.births.set(id, birth{r.stop, r.thread})
		delete(t.extra, id)
	}
}

func (t *datatypes) constructed(r *record) int64 {
	lengths := r.elements("lengths")
	if lengths == nil {
		lengths = r.elements("blocklengths")
	}
	if r.has("oldtypes") {
		return t.sum(lengths, r.elements("oldtypes"))
	} else if lengths != nil {
		return t.sum(lengths, r.argument("oldtype"))
	}
	size := t.bytes(1, r.handle("oldtype"))
	for _, factor := range []string{"count", "blocklength"} {
		if r.has(factor) {
			size = times(size, int64(r.int(factor)))
		}
	}
	for _, length := range r.ints("subsizes") {
		size = times(size, int64(length))
	}
	if r.has("gsizes") {
		size = times(size, distributedElements(r))
	}
	return size
}

// distributedElements counts a rank's part of the array of MPI_Type_create_darray. In each dimension blocks are dealt
// to the processes in turn, whose grid is in row-major order.
func distributedElements(r *record) int64 {
	const block, cyclic, whole = 1, 2, 3
	lengths, ways, blocks, grid := r.ints("gsizes"), r.elements("distribs"), r.ints("dargs"), r.ints("psizes")
	rank, elements := int64(r.int("rank")), int64(1)
	if n := len(lengths); len(ways) != n || len(blocks) != n || len(grid) != n || rank < 0 {
		return unsized
	}
	for i := len(lengths) - 1; i >= 0; i-- {
		length, each, processes := int64(lengths[i]), int64(blocks[i]), int64(grid[i])
		switch {
		case length <= 0 || processes <= 0 || ways[i] < block || ways[i] > whole:
			return unsized
		case ways[i] == whole || ways[i] == block && each <= 0: // each library has its own negative default
			each = (length + processes - 1) / processes
		case ways[i] == cyclic && each <= 0:
			each = 1
		}
		round := each * processes
		elements = times(elements, length/round*each+min(max(length%round-rank%processes*each, 0), each))
		rank /= processes
	}
	return elements
}
