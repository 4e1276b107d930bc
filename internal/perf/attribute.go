package perf

import "encoding/binary"

// Attribute is the part of the kernel's perf_event_attr that we use.
type Attribute struct {
	Type          uint32
	Config        [3]uint64
	Rate          uint64 // a period, or with flagFrequency samples a second
	SampleType    uint64
	ReadFormat    uint64
	Flags         uint64
	BranchType    uint64
	UserRegisters uint64
}

// Types of event that have a fixed number, and the software events.
const (
	TypeHardware = 0
	TypeSoftware = 1

	cpuClock  = 0
	taskClock = 1
	dummy     = 9
)

// Bits of Attribute.Flags.
const (
	flagInherit       = 1 << 1
	flagExcludeKernel = 1 << 5
	flagExcludeHV     = 1 << 6
	flagMmap          = 1 << 8
	flagComm          = 1 << 9
	flagFrequency     = 1 << 10
	flagTask          = 1 << 13
	preciseShift      = 15 // of two bits
	flagMmapData      = 1 << 17
	flagSampleIDAll   = 1 << 18
	flagMmap2         = 1 << 23
	flagCommExec      = 1 << 24
	flagUseClockID    = 1 << 25
)

// Bits of Attribute.SampleType.
const (
	sampleIP = 1 << iota
	sampleTID
	sampleTime
	sampleAddress
	sampleRead
	sampleCallChain
	sampleID
	sampleCPU
	samplePeriod
	sampleStreamID
	sampleRaw
	sampleBranches
	sampleUserRegisters
	sampleUserStack
	sampleWeight
	sampleDataSource
	sampleIdentifier
	sampleWeightStruct = 1 << 24
)

// Bits of Attribute.ReadFormat.
const (
	readTimeEnabled = 1 << iota
	readTimeRunning
	readID
	readGroup
	readLost
)

// Bits of Attribute.BranchType that change the size of a sample.
const (
	branchIndex    = 1 << 17
	branchCounters = 1 << 19
)

// x86Registers asks for ax bx cx dx si di bp sp ip and r8 to r15, which come in that order.
const x86Registers = 0xff01ff

// ParseAttribute reads a perf_event_attr of any version. Fields past its end are zero, as they are for the kernel.
func ParseAttribute(data []byte) Attribute {
	var whole [88]byte
	copy(whole[:], data)
	word := func(offset int) uint64 { return binary.LittleEndian.Uint64(whole[offset:]) }
	return Attribute{
		Type: uint32(word(0)), Config: [3]uint64{word(8), word(56), word(64)}, Rate: word(16), SampleType: word(24),
		ReadFormat: word(32), Flags: word(40), BranchType: word(72), UserRegisters: word(80),
	}
}

// IsClock reports whether its samples are of CPU time, with periods in nanoseconds.
func (a *Attribute) IsClock() bool {
	return a.Type == TypeSoftware && (a.Config[0] == cpuClock || a.Config[0] == taskClock)
}

// HasAddresses reports whether its samples have a field for the address of data.
func (a *Attribute) HasAddresses() bool { return a.SampleType&sampleAddress != 0 }

// HasRegisters reports whether its samples have those that addresses are worked out from, if they are of x86-64.
func (a *Attribute) HasRegisters() bool {
	return a.SampleType&sampleUserRegisters != 0 && a.UserRegisters&x86Registers == x86Registers
}

// MapsData reports whether it tells of all mappings, and not only of code.
func (a *Attribute) MapsData() bool { return a.Flags&flagMmapData != 0 }

// HasPlaces reports whether its samples say which process ran which instruction.
func (a *Attribute) HasPlaces() bool { return a.SampleType&(sampleIP|sampleTID) == sampleIP|sampleTID }

// HasTimes reports whether its samples have times.
func (a *Attribute) HasTimes() bool { return a.SampleType&sampleTime != 0 }

// Precision is 0 for an ordinary counter, and up to 3 for PEBS and its like.
func (a *Attribute) Precision() int { return int(a.Flags >> preciseShift & 3) }

// Frequency is how many samples a second were asked for, or 0 if it has a fixed period.
func (a *Attribute) Frequency() uint64 {
	if a.Flags&flagFrequency == 0 {
		return 0
	}
	return a.Rate
}

// Event is a source of records.
type Event struct {
	Attribute
	// IBS says that it tags any operation, so that samples of others than loads and stores are to be dropped.
	IBS bool
	// minLatency drops faster loads, where the hardware cannot.
	minLatency uint32
}
