package encode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
)

const (
	// ChunkSize is the least that libotf2 takes. Its readers hold a chunk of every location in memory.
	ChunkSize    = 256 << 10
	maxChunkSize = 16 << 20

	headerSize = 18
	endMark    = "\x02\x01"
)

// chunks writes a file a chunk at a time, and has it open only while it does. After an error it writes nothing.
type chunks struct {
	path  string
	size  int
	chunk []byte
	item  []byte // what is to be added next
	err   error
}

func newChunks(path string, size int) chunks {
	return chunks{path: path, size: size, chunk: make([]byte, headerSize)}
}

func (c *chunks) fits(size int) bool { return len(c.chunk)+size+len(endMark) <= c.size }

// turn pads the chunk, writes it and begins the next.
func (c *chunks) turn(first, last uint64) {
	c.chunk = append(c.chunk, make([]byte, c.size-len(c.chunk))...)
	c.write(first, last)
}

func (c *chunks) finish(first, last uint64) error {
	c.chunk = append(c.chunk, endMark...)
	c.write(first, last)
	return c.err
}

func (c *chunks) write(first, last uint64) {
	c.chunk[0], c.chunk[1] = 0x03, 0x42
	binary.LittleEndian.PutUint64(c.chunk[2:], first)
	binary.LittleEndian.PutUint64(c.chunk[10:], last)
	if c.err == nil {
		var file *os.File
		if file, c.err = os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); c.err == nil {
			_, err := file.Write(c.chunk)
			c.err = errors.Join(err, file.Close())
		}
	}
	c.chunk = c.chunk[:headerSize]
}

// Events is the event file of one location.
type Events struct {
	chunks
	now            uint64
	count, written uint64 // of all events, and of those in earlier chunks
	attributes     []byte
	listed         uint64
}

// NewEvents begins a file, which Close ends.
func NewEvents(path string) *Events { return &Events{chunks: newChunks(path, ChunkSize)} }

// Attribute adds to the next event's attributes.
func (e *Events) Attribute(id uint64, t Type, value uint64) {
	e.attributes = appendValue(appendWord(e.attributes, id), t, value)
	e.listed++
}

// Add writes an event. It takes the time of the one before if that is later.
func (e *Events) Add(time uint64, record *Record, fields ...uint64) {
	const timestamp, attributeList, timestampSize = 5, 6, 9
	e.item = e.item[:0]
	if e.listed > 0 {
		e.item = withLength(append(appendWord(append(e.item, attributeList, 0), e.listed), e.attributes...), 2)
		e.attributes, e.listed = e.attributes[:0], 0
	}
	e.item = record.append(e.item, fields)
	if !e.fits(timestampSize + len(e.item)) {
		e.turn(e.written+1, e.count)
		e.written = e.count
	}
	if time > e.now || e.count == e.written {
		e.now = max(e.now, time)
		e.chunk = binary.LittleEndian.AppendUint64(append(e.chunk, timestamp), e.now)
	}
	e.chunk = append(e.chunk, e.item...)
	e.count++
}

// Now is the time of the latest event.
func (e *Events) Now() uint64 { return e.now }

// Count is the number of events.
func (e *Events) Count() uint64 { return e.count }

// Err tells of a write that has failed.
func (e *Events) Err() error { return e.err }

// Close writes the last chunk.
func (e *Events) Close() error { return e.finish(e.written+1, e.count) }

// Definitions is a file of definitions.
type Definitions struct {
	chunks
	count uint64
}

// NewDefinitions begins a file, which Close ends. No string may take more than half of ChunkSize.
func NewDefinitions(path string, largestGroup int) *Definitions {
	const memberSize = 4 // that of a rank
	return &Definitions{chunks: newChunks(path, min((largestGroup*memberSize+100)/ChunkSize*ChunkSize+ChunkSize, maxChunkSize))}
}

// Add writes a definition.
func (d *Definitions) Add(record *Record, fields ...uint64) { d.add(record.append(d.item[:0], fields)) }

// String defines a text, which holds no NUL.
func (d *Definitions) String(id uint64, text string) {
	d.add(withLength(append(append(appendWord(append(d.item[:0], 10, 0), id), text...), 0), 2))
}

// GroupType says what the members of an MPI group are.
type GroupType byte

const (
	AllLocations GroupType = 4 // the location of each world rank
	Ranks        GroupType = 5
	Self         GroupType = 6
)

// Group defines an MPI group. With worldRanks, events give ranks of the world and not of the group.
func Group[Member ~int32](d *Definitions, id, name uint64, t GroupType, worldRanks bool, members []Member) {
	const paradigmMPI = 4
	oldType, flags := [...]byte{AllLocations: 6, Ranks: 4, Self: 5}[t], uint64(0)
	if worldRanks {
		oldType, flags = 0, 1
	}
	b := appendWord(append(appendWord(appendWord(append(d.item[:0], 18, 0), id), name), oldType), uint64(len(members)))
	for _, member := range members {
		b = appendQuad(b, uint64(member))
	}
	d.add(withLength(appendWord(append(b, byte(t), paradigmMPI), flags), 2))
}

func (d *Definitions) add(item []byte) {
	if d.item = item; !d.fits(len(item)) {
		d.turn(1, 0)
	}
	if !d.fits(len(item)) {
		d.err = fmt.Errorf("a definition takes %d bytes, which is more than OTF2 allows", len(item))
		return
	}
	d.chunk = append(d.chunk, item...)
	d.count++
}

// Close writes the last chunk.
func (d *Definitions) Close() error { return d.finish(1, 0) }

// Anchor is the file that names an archive.
type Anchor struct {
	Creator     string
	Locations   uint64
	Definitions *Definitions // the global ones
	Properties  [][2]string  // name and value
}

// Write makes the file.
func (a Anchor) Write(path string) error {
	const layout, traceFormat, plainFiles, uncompressed = 3, 2, 1, 1
	le := binary.LittleEndian
	b := append([]byte("\x03\x42OTF2\x00"), layout, traceFormat, 3, 0, 2)
	b = append(le.AppendUint64(le.AppendUint64(b, ChunkSize), uint64(a.Definitions.size)), plainFiles, uncompressed)
	b = le.AppendUint64(le.AppendUint64(b, a.Locations), a.Definitions.count)
	b = le.AppendUint32(append(b, "\x00"+a.Creator+"\x00\x00"...), uint32(len(a.Properties))) // between machine and description
	for _, property := range a.Properties {
		b = append(b, property[0]+"\x00"+property[1]+"\x00"...)
	}
	b = append(b, make([]byte, 8+4+4)...) // no trace id, snapshots or thumbnails
	return os.WriteFile(path, append(b, endMark+"\x00"...), 0o666)
}
