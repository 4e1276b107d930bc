package symbol

import (
	"bytes"
	"encoding/binary"
)

// cursor reads the fields of the DWARF headers that debug/dwarf keeps to itself. After a read past
// the end it has failed, and all reads give zero.
type cursor struct {
	rest       []byte
	order      binary.ByteOrder
	offsetSize uint64 // 4 or 8, as the last unit length said
	failed     bool
}

func (c *cursor) fail() { c.rest, c.failed = nil, true }

func (c *cursor) take(size uint64) []byte {
	if size > uint64(len(c.rest)) {
		c.fail()
		return nil
	}
	taken := c.rest[:size]
	c.rest = c.rest[size:]
	return taken
}

// fixed reads an unsigned integer of 1, 2, 4 or 8 bytes.
func (c *cursor) fixed(size uint64) uint64 {
	switch b := c.take(size); len(b) {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(c.order.Uint16(b))
	case 4:
		return uint64(c.order.Uint32(b))
	case 8:
		return c.order.Uint64(b)
	}
	return 0
}

func (c *cursor) varint() uint64 {
	value, size := binary.Uvarint(c.rest)
	if size <= 0 {
		c.fail()
		return 0
	}
	c.rest = c.rest[size:]
	return value
}

func (c *cursor) text() string {
	text, ok := stringAt(c.rest, 0)
	if !ok {
		c.fail()
		return ""
	}
	c.rest = c.rest[len(text)+1:]
	return text
}

// unit reads a length and returns a cursor over that many bytes.
func (c *cursor) unit() cursor {
	length, offsetSize := c.fixed(4), uint64(4)
	if length == 0xffffffff {
		length, offsetSize = c.fixed(8), 8
	}
	body := c.take(length)
	return cursor{rest: body, order: c.order, offsetSize: offsetSize, failed: c.failed}
}

// stringAt returns the zero-terminated string at an offset of a section.
func stringAt(section []byte, offset uint64) (string, bool) {
	if offset >= uint64(len(section)) {
		return "", false
	}
	text, _, terminated := bytes.Cut(section[offset:], []byte{0})
	if !terminated {
		return "", false
	}
	return string(text), true
}
