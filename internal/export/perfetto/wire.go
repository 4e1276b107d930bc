package perfetto

import (
	"bufio"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/rankscope/rankscope/internal/export"
)

// The numbers of the fields that are written, by message, from Perfetto's schema.
const (
	tracePacket = 1

	packetTime     = 8
	packetSequence = 10
	packetEvent    = 11
	packetInterned = 12
	packetFlags    = 13
	packetTrack    = 60

	eventCategory   = 3
	eventAnnotation = 4
	eventType       = 9
	eventName       = 10
	eventTrack      = 11
	eventInteger    = 30
	eventLocation   = 34
	eventReal       = 44
	eventFlow       = 47
	eventFlowEnd    = 48

	annotationName    = 1
	annotationBool    = 2
	annotationInteger = 4

	internedCategories  = 1
	internedNames       = 2
	internedAnnotations = 3
	internedLocations   = 4
	internedID          = 1 // of each of those
	internedText        = 2 // of the first three
	locationFile        = 2
	locationFunction    = 3
	locationLine        = 4

	trackID           = 1
	trackName         = 2
	trackProcess      = 3
	trackThread       = 4
	trackParent       = 5
	trackCounter      = 8
	trackOrder        = 12
	trackProcessOrder = 19
	trackThreadOrder  = 20

	processPID    = 1
	processName   = 6
	processLabel  = 8
	threadPID     = 1
	threadTID     = 2
	threadName    = 5
	counterUnit   = 3
	counterUnitAs = 6
)

// The values of enumerations.
const (
	sliceBegin = 1
	sliceEnd   = 2
	instant    = 3
	counter    = 4

	stateCleared = 1
	needsState   = 2

	explicitOrder = 1
	unitBytes     = 3
)

// encoder writes a message field by field, and sends it out once it is whole.
type encoder struct {
	out     *bufio.Writer
	data    []byte
	starts  []int // of the messages that are open
	written int64
	err     error
}

func (e *encoder) integer(field protowire.Number, value int64) {
	e.data = protowire.AppendVarint(protowire.AppendTag(e.data, field, protowire.VarintType), uint64(value))
}

func (e *encoder) fixed(field protowire.Number, value uint64) {
	e.data = protowire.AppendFixed64(protowire.AppendTag(e.data, field, protowire.Fixed64Type), value)
}

// text leaves an empty one out.
func (e *encoder) text(field protowire.Number, value string) {
	if value != "" {
		e.data = protowire.AppendString(protowire.AppendTag(e.data, field, protowire.BytesType), export.ValidText(value))
	}
}

// open begins a message, with one byte for its length, which is nearly always enough.
func (e *encoder) open(field protowire.Number) {
	e.data = append(protowire.AppendTag(e.data, field, protowire.BytesType), 0)
	e.starts = append(e.starts, len(e.data))
}

func (e *encoder) close() {
	start := e.starts[len(e.starts)-1]
	e.starts = e.starts[:len(e.starts)-1]
	if length := len(e.data) - start; length <= math.MaxInt8 {
		e.data[start-1] = byte(length)
	} else {
		e.data = slices.Replace(e.data, start-1, start, protowire.AppendVarint(nil, uint64(length))...)
	}
}

// send closes all that is open, and writes the packet.
func (e *encoder) send() {
	for len(e.starts) > 0 {
		e.close()
	}
	_, e.err = e.out.Write(e.data) // a bufio.Writer repeats its first error
	e.written += int64(len(e.data))
	e.data = e.data[:0]
}
