package perf

import "sync/atomic"

// ring is a buffer that the kernel fills with records. Its head and tail count bytes, and never wrap.
type ring struct {
	head, tail *uint64
	data       []byte // its length is a power of two
	joined     []byte // a record that runs round the end
}

// read hands out the records that are there, and gives their room back to the kernel.
func (r *ring) read(visit func(record []byte)) {
	head, tail := atomic.LoadUint64(r.head), atomic.LoadUint64(r.tail)
	for head-tail >= HeaderSize {
		// Records are whole words, so a header is never split.
		rest := r.data[tail&uint64(len(r.data)-1):]
		_, size := Header(rest)
		if size < HeaderSize || size%8 != 0 || uint64(size) > head-tail || size > len(r.data) {
			break
		}
		if size > len(rest) {
			r.joined = append(append(r.joined[:0], rest...), r.data[:size-len(rest)]...)
			rest = r.joined
		}
		visit(rest[:size])
		tail += uint64(size)
	}
	atomic.StoreUint64(r.tail, head)
}
