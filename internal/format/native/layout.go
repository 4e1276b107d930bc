package native

import (
	"bytes"
	"encoding/binary"
)

var order = binary.LittleEndian

// These mirror internal/probe/c/layout.h.
const (
	magic        = "RANKSCOP"
	preambleSize = 16
	headerSize   = 296
	notesOffset  = 256 // of the header's two fields that the keeper writes
	recordsStart = 4096
	recordSize   = 32
	recordLimit  = 65536

	blockHeaderSize = 12
	blockLimit      = 16 << 20
	depthLimit      = 16
)

const (
	flagFinished = 1 << iota
	flagExited
	flagLost
	flagFolded
	flagUnmapped
	flagSyncAsked
	flagSync
	flagConcurrent
	flagTraced
	flagUnlisted
	flagPathsFolded
	flagTimersLost
	flagTimersOverrun
)

const (
	kindThread = iota + 1
	kindCall
	kindHit
	kindSync
	kindSent
	kindReceived
	kindMessage
	kindFrame
	kindArrival
	kindPolling
	kindContext
	kindNeed
	kindLock
	kindPath
	kindText
)

const (
	kindShift   = 28
	noFunction  = 0xffff
	peerForeign = 1<<kindShift - 1
	peerFolded  = peerForeign - 1
	peerAny     = peerForeign - 2
	peerNone    = peerForeign - 3
	peerNull    = peerForeign - 4
	threadEnded = 1
)

const (
	blockProcess = iota + 1
	blockFunctions
	blockModule
	blockHeader
	blockRecords
	blockEnd
	blockEvents
	blockTail
	blockOffset
	blockName
	blockSummary
	blockIndex
	blockPacked
)

type preamble struct {
	Magic      [8]byte
	Version    uint32
	RegionSize uint32 // 0 in a sealed file
}

type checkpoint struct {
	Tick                                  uint64
	Monotonic, CPU, Preemptions, Runqueue int64
}

type header struct {
	Preamble                         preamble
	Rank, Ranks                      int32
	Flags, Records, Depth, Latest    uint32
	UnsizedReceives, AssumedReceives int64
	UntimedPolls, UnsureTicks        int64
	PausedTicks, PausedSince         uint64
	BeginUnix                        int64
	Begin, Ready                     checkpoint
	Checkpoints                      [2]checkpoint
	AliveUnix, DiedUnix              int64
	FileEnd                          int64
	TimeShift, Stop                  uint32
	StopTick                         uint64
}

type record struct {
	Site   uint64
	Tag    uint32
	Thread uint16
	// Detail holds flags. For a call or a path it is the record's place in the region, by which the trace and paths refer to it.
	Detail        uint16
	Count, Amount int64
}

func (r record) kind() uint32 { return r.Tag >> kindShift }
func (r record) item() uint32 { return r.Tag & (1<<kindShift - 1) }

// function returns the number of the function that the record is about, if it is about one.
func (r record) function() (uint32, bool) {
	switch r.kind() {
	case kindThread, kindCall, kindHit, kindSync:
		return r.item(), r.item() != noFunction
	case kindSent, kindReceived:
		return r.item() >> 8, true
	case kindNeed:
		return uint32(uint64(r.Count) >> functionShift), r.Detail&needKinds == needJoin
	}
	return 0, false
}

// fields is the payload of a block of "key=value" strings.
type fields []byte

func (f fields) all(key string) []string {
	var values []string
	for field := range bytes.SplitSeq(f, []byte{0}) {
		if value, found := bytes.CutPrefix(field, []byte(key+"=")); found {
			values = append(values, string(value))
		}
	}
	return values
}

func (f fields) get(key string) string {
	if values := f.all(key); len(values) > 0 {
		return values[0]
	}
	return ""
}

// encode gives the bytes of a value of fixed size.
func encode(value any) []byte {
	data, _ := binary.Append(nil, order, value)
	return data
}
