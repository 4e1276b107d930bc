package perf

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"math/bits"

	"github.com/rankscope/rankscope/internal/trace"
)

// HeaderSize is that of the type, flags and size with which each record begins.
const HeaderSize = 8

// The kernel's types of record.
const (
	recordMmap        = 1
	recordLost        = 2
	recordComm        = 3
	recordExit        = 4
	recordThrottle    = 5
	recordFork        = 7
	RecordSample      = 9
	recordMmap2       = 10
	RecordLostSamples = 13
)

// The flags in a record's header. The higher ones depend on its type.
const (
	miscMode     = 7
	modeUser     = 2
	miscMmapData = 1 << 13
	miscExec     = 1 << 13
	miscExactIP  = 1 << 14
	miscBuildID  = 1 << 14
)

var (
	errShort   = errors.New("a record is too short for its fields")
	errUnknown = errors.New("a sample is of an event that was not declared")
)

// Header gives the type of the record with which data begins, and its size with the header.
func Header(data []byte) (recordType uint32, size int) {
	return binary.LittleEndian.Uint32(data), int(binary.LittleEndian.Uint16(data[6:]))
}

// Decoder decodes the records of a set of events. Their layout depends on the event, whose id is itself one of the
// fields; so all events of a set must have it at the same place, and the first says where.
type Decoder struct {
	first   *Event
	several bool
	byID    map[uint64]*Event
}

// Add declares an event, and ids that its records carry. It may be called again for more ids.
func (d *Decoder) Add(event *Event, ids ...uint64) {
	if d.first == nil {
		d.first, d.byID = event, map[uint64]*Event{}
	}
	d.several = d.several || event != d.first
	for _, id := range ids {
		d.byID[id] = event
	}
}

// Decode fills in a record from all of its bytes, and reports whether it is one that we have a use for.
func (d *Decoder) Decode(data []byte, r *Record) (bool, error) {
	if len(data) < HeaderSize {
		return false, errShort
	}
	recordType, _ := Header(data)
	kind := kindOf(recordType)
	if kind == 0 {
		return false, nil
	}
	misc := binary.LittleEndian.Uint16(data[4:])
	f := fields{rest: data[HeaderSize:]}
	event := d.eventOf(kind, f.rest)
	if event == nil {
		return false, errUnknown
	}
	*r = Record{Kind: kind, CPU: -1, Event: event}
	if kind == Sample || kind == Mmap {
		r.Kernel = misc&miscMode != modeUser && misc&miscMode != 0
	}
	if kind == Sample {
		r.Exact = misc&miscExactIP != 0
		f.sample(event, r)
	} else {
		f.trailer(event, r)
		f.other(recordType, misc, r)
	}
	if f.short {
		return false, errShort
	}
	return kind != Sample || event.wants(r), nil
}

func kindOf(recordType uint32) Kind {
	switch recordType {
	case RecordSample:
		return Sample
	case recordMmap, recordMmap2:
		return Mmap
	case recordLost, RecordLostSamples:
		return Lost
	case recordFork:
		return Fork
	case recordExit:
		return Exit
	case recordComm:
		return Comm
	case recordThrottle:
		return Throttle
	}
	return 0
}

func (e *Event) wants(sample *Record) bool {
	if !e.IBS {
		return true
	}
	return sample.Access.Operation == trace.Store || sample.Access.Operation == trace.Load && sample.Latency >= e.minLatency
}

func (d *Decoder) eventOf(kind Kind, body []byte) *Event {
	if !d.several {
		return d.first
	}
	has := d.first.SampleType
	var at int
	switch {
	case has&(sampleIdentifier|sampleID) == 0, kind != Sample && d.first.Flags&flagSampleIDAll == 0:
		return d.first
	case kind == Sample && has&sampleIdentifier != 0:
		at = 0
	case kind == Sample:
		at = 8 * bits.OnesCount64(has&(sampleIP|sampleTID|sampleTime|sampleAddress))
	case has&sampleIdentifier != 0:
		at = len(body) - 8
	default:
		at = len(body) - 8 - 8*bits.OnesCount64(has&(sampleStreamID|sampleCPU))
	}
	var event *Event
	if at >= 0 && at+8 <= len(body) {
		event = d.byID[binary.LittleEndian.Uint64(body[at:])]
	}
	if event == nil && kind != Sample {
		return d.first // perf makes up records of what was there before it began, with no id
	}
	return event
}

// fields reads a record's body. Past the end it gives zeros, and notes that.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) word() uint64 {
	if len(f.rest) < 8 {
		f.short = true
		return 0
	}
	word := binary.LittleEndian.Uint64(f.rest)
	f.rest = f.rest[8:]
	return word
}

func (f *fields) wordIf(bit uint64) uint64 {
	if bit == 0 {
		return 0
	}
	return f.word()
}

func (f *fields) pair() (int32, int32) {
	word := f.word()
	return int32(word), int32(word >> 32)
}

// take gives the bytes of count items.
func (f *fields) take(count uint64, size int) []byte {
	if count > uint64(len(f.rest)) || int(count)*size > len(f.rest) {
		f.short, f.rest = true, nil
		return nil
	}
	taken := f.rest[:int(count)*size]
	f.rest = f.rest[len(taken):]
	return taken
}

func (f *fields) skipWords(mask uint64) { f.take(uint64(bits.OnesCount64(mask)), 8) }

func (f *fields) text() string {
	text, _, _ := bytes.Cut(f.rest, []byte{0})
	if string(text) == "//anon" {
		return ""
	}
	return string(text)
}

func (f *fields) sample(event *Event, r *Record) {
	has := event.SampleType
	f.wordIf(has & sampleIdentifier)
	r.IP = f.wordIf(has & sampleIP)
	if has&sampleTID != 0 {
		r.PID, r.TID = f.pair()
	}
	r.Time = f.wordIf(has & sampleTime)
	r.Address = f.wordIf(has & sampleAddress)
	f.skipWords(has & (sampleID | sampleStreamID))
	if has&sampleCPU != 0 {
		r.CPU, _ = f.pair()
	}
	r.Clocked = event.IsClock()
	switch hertz := event.Frequency(); {
	case has&samplePeriod != 0:
		r.Period = f.word()
	case hertz == 0:
		r.Period = event.Rate
	case r.Clocked:
		r.Period = 1e9 / hertz
	}
	if has&(sampleRead|sampleCallChain|sampleRaw|sampleBranches) != 0 {
		f.skipLists(event)
	}
	if has&sampleUserRegisters != 0 {
		f.registers(event.UserRegisters, r)
	}
	if size := f.wordIf(has & sampleUserStack); size != 0 {
		f.take(size, 1)
		f.word()
	}
	if has&sampleWeightStruct != 0 {
		r.Latency = uint32(f.word())
	} else {
		r.Latency = uint32(min(f.wordIf(has&sampleWeight), math.MaxUint32))
	}
	if has&sampleDataSource != 0 {
		r.DataSource = f.word()
		r.Access = decodeDataSource(r.DataSource)
	}
}

// skipLists passes over the counters, call chain, raw data and branches of a sample.
func (f *fields) skipLists(event *Event) {
	has := event.SampleType
	if has&sampleRead != 0 {
		counters := uint64(1)
		if event.ReadFormat&readGroup != 0 {
			counters = f.word()
		}
		f.skipWords(event.ReadFormat & (readTimeEnabled | readTimeRunning))
		f.take(counters, 8+8*bits.OnesCount64(event.ReadFormat&(readID|readLost)))
	}
	f.take(f.wordIf(has&sampleCallChain), 8)
	if has&sampleRaw != 0 {
		if size := f.take(1, 4); size != nil {
			f.take(uint64(binary.LittleEndian.Uint32(size)), 1)
		}
	}
	if has&sampleBranches != 0 {
		branches := f.word()
		f.wordIf(event.BranchType & branchIndex)
		f.take(branches, 24+8*bits.OnesCount64(event.BranchType&branchCounters))
	}
}

// registerPlaces says where each of the first eight of Record.Registers is in a sample. The others are in order, after
// as many of the flags and segments as were asked for.
var registerPlaces = [8]int{0, 2, 3, 1, 7, 6, 4, 5}

func (f *fields) registers(mask uint64, r *Record) {
	const none, wide = 0, 2
	abi := f.word()
	if abi == none {
		return
	}
	values := f.take(uint64(bits.OnesCount64(mask)), 8)
	if abi == wide && mask&x86Registers == x86Registers && values != nil {
		r.HasRegisters = true
		low, high := (*[64]byte)(values), (*[64]byte)(values[8*bits.OnesCount16(uint16(mask)):])
		for i, place := range registerPlaces {
			r.Registers[i], r.Registers[8+i] = binary.LittleEndian.Uint64(low[8*place:]), binary.LittleEndian.Uint64(high[8*i:])
		}
	}
}

// trailer takes off the fields with which all records but samples end.
func (f *fields) trailer(event *Event, r *Record) {
	if event.Flags&flagSampleIDAll == 0 {
		return
	}
	has := event.SampleType
	start := len(f.rest) - 8*bits.OnesCount64(has&(sampleTID|sampleTime|sampleID|sampleStreamID|sampleCPU|sampleIdentifier))
	if start < 0 {
		f.short = true
		return
	}
	end := fields{rest: f.rest[start:]}
	f.rest = f.rest[:start]
	if has&sampleTID != 0 {
		r.PID, r.TID = end.pair()
	}
	r.Time = end.wordIf(has & sampleTime)
	end.skipWords(has & (sampleID | sampleStreamID))
	if has&sampleCPU != 0 {
		r.CPU, _ = end.pair()
	}
}

func (f *fields) other(recordType uint32, misc uint16, r *Record) {
	switch recordType {
	case recordMmap, recordMmap2:
		r.PID, r.TID = f.pair()
		f.mapping(recordType, misc, &r.Mapping)
	case recordLost:
		f.word()
		r.Lost = f.word()
	case RecordLostSamples:
		r.Lost = f.word()
	case recordComm:
		r.PID, r.TID = f.pair()
		r.Exec, r.Name = misc&miscExec != 0, f.text()
	case recordFork, recordExit:
		r.PID, r.ParentPID = f.pair()
		r.TID, _ = f.pair()
	}
}

func (f *fields) mapping(recordType uint32, misc uint16, m *Mapping) {
	const protectExecute, longestBuildID = 4, 20
	m.Start = f.word()
	m.End = m.Start + min(f.word(), math.MaxUint64-m.Start)
	m.Offset = f.word()
	m.Executable = misc&miscMmapData == 0
	if recordType == recordMmap2 {
		switch file := f.take(1, 24); {
		case file == nil:
		case misc&miscBuildID != 0:
			m.BuildID = hex.EncodeToString(file[4:][:min(file[0], longestBuildID)])
		default:
			m.Inode, m.Generation = binary.LittleEndian.Uint64(file[8:]), binary.LittleEndian.Uint32(file[16:])
		}
		m.Executable = f.word()&protectExecute != 0
	}
	if m.Path = f.text(); m.Path == "" || m.Path == "[heap]" || m.Path == "[stack]" {
		m.Offset = 0 // the kernel gives the address
	}
}
