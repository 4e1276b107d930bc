// Package perf samples processes with Linux's perf events, and decodes the records that those give, which are also what
// a perf.data file holds. Only the sampling needs Linux.
package perf

import (
	"github.com/rankscope/rankscope/internal/trace"
)

// Kind says what a record tells.
type Kind uint8

const (
	Sample   Kind = iota + 1
	Mmap          // PID has a new Mapping. The kernel does not tell of unmapping.
	Lost          // a ring was full. It is shared, so PID is only the process that wrote to it next.
	Fork          // thread TID began; it is a new process if PID is not ParentPID
	Exit          // thread TID ended
	Comm          // thread TID has a new Name, and with Exec the process has a new program and no mappings
	Throttle      // the kernel paused an event that sampled too often
)

// Record is one of the kernel's records. Fields that its kind or its event lacks are zero, but CPU is then -1.
type Record struct {
	Kind          Kind
	PID, TID, CPU int32
	Time          uint64

	IP         uint64
	Address    uint64
	Period     uint64 // how many events the sample stands for; nanoseconds if it is Clocked
	Latency    uint32 // in cycles
	Access     trace.MemoryAccess
	DataSource uint64 // the kernel's word, of which Access is the meaning
	Clocked    bool
	Kernel     bool // it is not of the process's own code or mappings. A Recorder gives no such records.
	Exact      bool // IP is the instruction that caused the sample, and not a later one

	HasRegisters bool
	Registers    [16]uint64 // in the order of x86's encoding: ax cx dx bx sp bp si di r8 to r15

	Lost      uint64
	Mapping   Mapping
	ParentPID int32
	Exec      bool
	Name      string

	Event *Event // that wrote it
}
