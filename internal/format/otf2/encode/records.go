// Package encode writes the files of an OTF2 3.0 archive, in little-endian order.
package encode

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Undefined stands for no reference or rank, in a field of any width.
const Undefined = math.MaxUint64

// Record is a kind of definition or event.
type Record struct {
	id byte
	// layout has a letter for each field: b is a byte, w and q are compressed numbers of 32 and 64 bits, and s is a
	// signed q. The last one repeats for a list.
	layout string
	bare   bool // it is stored with no length
}

// Definitions, with their fields in the order in which they are stored.
var (
	ClockProperties       = Record{id: 5, layout: "qqqq"}         // ticks a second, first tick, length, time of day
	Paradigm              = Record{id: 6, layout: "bwb"}          // paradigm, name, class
	ParadigmProperty      = Record{id: 7, layout: "bbbw"}         // paradigm, property, type, value
	IoParadigm            = Record{id: 8, layout: "bwwbwb"}       // self, identification, name, class, flags, properties
	Attribute             = Record{id: 11, layout: "wwbw"}        // self, name, type, description
	SystemTreeNode        = Record{id: 12, layout: "wwww"}        // self, name, class, parent
	LocationGroup         = Record{id: 13, layout: "wwbww"}       // self, name, kind, node, creator
	Location              = Record{id: 14, layout: "qwbqw"}       // self, name, kind, events, group
	Region                = Record{id: 15, layout: "wwwbwwwwbbw"} // self, name, description, 0, file, two lines, name, role, paradigm, flags
	MetricMember          = Record{id: 19, layout: "wwwbbbbsw"}   // self, name, description, source, mode, type, base, exponent, unit
	MetricClass           = Record{id: 20, layout: "wbwbb"}       // self, 1, member, occurrence, recorder kind
	Comm                  = Record{id: 22, layout: "wwwww"}       // self, name, group, parent, flags
	Parameter             = Record{id: 23, layout: "wwb"}         // self, name, type
	RmaWin                = Record{id: 24, layout: "wwww"}        // self, name, communicator, flags
	MetricClassRecorder   = Record{id: 25, layout: "wq"}          // metric, location
	SystemTreeNodeDomain  = Record{id: 27, layout: "wb"}          // node, domain
	LocationGroupProperty = Record{id: 28, layout: "wwwbw"}       // group, name, value, type, value
	SourceCodeLocation    = Record{id: 33, layout: "www"}         // self, file, line
	IoRegularFile         = Record{id: 38, layout: "www"}         // self, name, node
	IoHandle              = Record{id: 40, layout: "wwwbwww"}     // self, name, file, paradigm, flags, communicator, parent
	IoPreCreatedState     = Record{id: 41, layout: "wbw"}         // handle, access mode, status flags
)

// Events, likewise.
var (
	MeasurementOnOff              = Record{id: 11, layout: "b"}             // mode
	Enter                         = Record{id: 12, layout: "w", bare: true} // region
	Leave                         = Record{id: 13, layout: "w", bare: true} // region
	MpiSend                       = Record{id: 14, layout: "wwwq"}          // receiver, communicator, tag, bytes
	MpiIsend                      = Record{id: 15, layout: "wwwqq"}         // the same, and request
	MpiIsendComplete              = Record{id: 16, layout: "q", bare: true} // request
	MpiIrecvRequest               = Record{id: 17, layout: "q", bare: true} // request
	MpiRecv                       = Record{id: 18, layout: "wwwq"}          // sender, communicator, tag, bytes
	MpiIrecv                      = Record{id: 19, layout: "wwwqq"}         // the same, and request
	MpiRequestCancelled           = Record{id: 21, layout: "q", bare: true} // request
	MpiCollectiveBegin            = Record{id: 22}
	MpiCollectiveEnd              = Record{id: 23, layout: "bwwqq"} // operation, communicator, root, sent, received
	Metric                        = Record{id: 31, layout: "wbbq"}  // metric, 1, type, bits
	ParameterUnsignedInt          = Record{id: 34, layout: "wq"}    // parameter, value
	RmaWinCreate                  = Record{id: 35, layout: "w"}     // window
	RmaWinDestroy                 = Record{id: 36, layout: "w"}     // window
	RmaCollectiveBegin            = Record{id: 37}
	RmaCollectiveEnd              = Record{id: 38, layout: "bwwwqq"} // operation, level, window, root, sent, received
	RmaGroupSync                  = Record{id: 39, layout: "www"}    // level, window, group
	RmaRequestLock                = Record{id: 40, layout: "wwqb"}   // window, target, lock, type
	RmaReleaseLock                = Record{id: 43, layout: "wwq"}    // window, target, lock
	RmaPut                        = Record{id: 46, layout: "wwqq"}   // window, target, bytes, match
	RmaGet                        = Record{id: 47, layout: "wwqq"}   // the same
	RmaAtomic                     = Record{id: 48, layout: "wwbqqq"} // window, target, type, sent, received, match
	RmaOpCompleteBlocking         = Record{id: 49, layout: "wq"}     // window, match
	RmaOpCompleteNonBlocking      = Record{id: 50, layout: "wq"}     // the same
	RmaOpCompleteRemote           = Record{id: 52, layout: "wq"}     // the same
	IoCreateHandle                = Record{id: 69, layout: "wbww"}   // handle, access mode, creation flags, status flags
	IoDestroyHandle               = Record{id: 70, layout: "w"}      // handle
	IoOperationBegin              = Record{id: 75, layout: "wbwqq"}  // handle, operation, flags, bytes, match
	IoOperationIssued             = Record{id: 77, layout: "wq"}     // handle, match
	IoOperationComplete           = Record{id: 78, layout: "wqq"}    // handle, bytes, match
	IoOperationCancelled          = Record{id: 79, layout: "wq"}     // handle, match
	ProgramBegin                  = Record{id: 83, layout: "www"}    // program, number of arguments, arguments
	ProgramEnd                    = Record{id: 84, layout: "s"}      // exit status
	NonBlockingCollectiveRequest  = Record{id: 85, layout: "q"}      // request
	NonBlockingCollectiveComplete = Record{id: 86, layout: "bwwqqq"} // as MpiCollectiveEnd, and request
	CommCreate                    = Record{id: 87, layout: "w"}      // communicator
	CommDestroy                   = Record{id: 88, layout: "w"}      // communicator
)

// Type is that of an attribute, a property or a metric.
type Type = uint64

const (
	Uint8         Type = 1
	Uint32        Type = 3
	Uint64        Type = 4
	Int32         Type = 7
	Int64         Type = 8
	Double        Type = 10
	StringRef     Type = 11
	SourceCodeRef Type = 20
)

func (r *Record) append(b []byte, fields []uint64) []byte {
	b = append(b, r.id)
	if !r.bare {
		b = append(b, 0)
	}
	start := len(b)
	for i, value := range fields {
		switch r.layout[min(i, len(r.layout)-1)] {
		case 'b':
			b = append(b, byte(value))
		case 'w':
			b = appendWord(b, value)
		case 'q':
			b = appendQuad(b, value)
		case 's':
			b = appendBytes(b, value)
		}
	}
	if r.bare {
		return b
	}
	return withLength(b, start)
}

// withLength fills in the length of the body that begins at start, for which one byte was left.
func withLength(b []byte, start int) []byte {
	length := len(b) - start
	if b[start-1] = byte(min(length, 0xff)); length >= 0xff {
		b = append(b, make([]byte, 8)...)
		copy(b[start+8:], b[start:])
		binary.LittleEndian.PutUint64(b[start:], uint64(length))
	}
	return b
}

func appendWord(b []byte, value uint64) []byte {
	if uint32(value) == math.MaxUint32 {
		return append(b, 0xff)
	}
	return appendBytes(b, uint64(uint32(value)))
}

func appendQuad(b []byte, value uint64) []byte {
	if value == Undefined {
		return append(b, 0xff)
	}
	return appendBytes(b, value)
}

// appendBytes writes a count, and that many low bytes.
func appendBytes(b []byte, value uint64) []byte {
	size := (bits.Len64(value) + 7) / 8
	return binary.LittleEndian.AppendUint64(append(b, byte(size)), value)[:len(b)+1+size]
}

func appendValue(b []byte, t Type, value uint64) []byte {
	switch b = append(b, byte(t)); t {
	case Uint8:
		return append(b, byte(value))
	case Int32:
		return appendBytes(b, uint64(uint32(value)))
	case Int64:
		return appendBytes(b, value)
	case Uint64:
		return appendQuad(b, value)
	}
	return appendWord(b, value)
}
