package otf2

import (
	"bytes"
	"encoding/binary"
	"math"
)

const (
	undefined = math.MaxUint32 // a reference to nothing
	slack     = 16             // bytes that follow the data in any buffer, so that a number is one load
)

// The types of values that need telling apart.
const (
	typeUint8, typeUint16, typeUint32, typeUint64 = 1, 2, 3, 4
	typeInt8, typeInt16, typeInt32, typeInt64     = 5, 6, 7, 8
	typeFloat, typeDouble                         = 9, 10
	typeString                                    = 11 // the first of the references, which follow the kinds of mapping
)

// fields reads the body of a record, which is data[at:end]. Past its end it gives zeros and sets bad.
type fields struct {
	data     []byte
	at, end  int
	big, bad bool
}

func (f *fields) more() bool { return f.at < f.end }

func (f *fields) fail() uint64 {
	f.at, f.bad = f.end, true
	return 0
}

// fixed reads a number of up to 8 bytes.
func (f *fields) fixed(size int) uint64 {
	at := f.at
	if f.at += size; f.at > f.end {
		return f.fail()
	}
	if f.big {
		return binary.BigEndian.Uint64(f.data[at:]) >> uint(64-8*size)
	}
	return binary.LittleEndian.Uint64(f.data[at:]) & lowBytes[size&15]
}

var lowBytes = [16]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

func (f *fields) u8() uint8 { return uint8(f.fixed(1)) }

// c32 and c64 read a compressed number: its size, and that many of its low bytes.
func (f *fields) c32() uint32 { return uint32(f.compressed(4)) }
func (f *fields) c64() uint64 { return f.compressed(8) }

func (f *fields) compressed(widest int) uint64 {
	item := f.data[f.at : f.at+9]
	size := int(item[0])
	if next := f.at + 1 + size; size <= widest && next <= f.end && !f.big {
		f.at = next
		return binary.LittleEndian.Uint64(item[1:]) & lowBytes[size&15]
	}
	switch f.u8(); {
	case f.bad:
		return 0
	case size == 0xff:
		return math.MaxUint64
	case size > widest:
		return f.fail()
	}
	return f.fixed(size)
}

// count checks the length of a list against the bytes that are left, of which each entry takes one or more.
func (f *fields) count(n uint64) int {
	if n > uint64(f.end-f.at) {
		return int(f.fail())
	}
	return int(n)
}

func (f *fields) text() string {
	text, _, ended := bytes.Cut(f.data[f.at:f.end], []byte{0})
	if !ended {
		f.fail()
		return ""
	}
	f.at += len(text) + 1
	return string(text)
}

// value reads a typed value as its bits, a signed one being extended.
func (f *fields) value(typ uint8) uint64 {
	switch typ {
	case typeUint8:
		return f.fixed(1)
	case typeUint16:
		return f.fixed(2)
	case typeInt8:
		return uint64(int8(f.fixed(1)))
	case typeInt16:
		return uint64(int16(f.fixed(2)))
	case typeInt32:
		return uint64(int32(f.c32()))
	case typeUint32:
		return uint64(f.c32())
	case typeFloat:
		return f.fixed(4)
	case typeDouble:
		return f.fixed(8)
	}
	return f.c64()
}
