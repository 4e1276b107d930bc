package trace

// SampleMethod says how the addresses of memory accesses were found.
type SampleMethod string

const (
	PEBS  SampleMethod = "pebs"
	IBS   SampleMethod = "ibs"
	Timer SampleMethod = "timer" // worked out from the registers of clock samples, so with no latency or level
)

// Sampling is what the samples of all ranks share.
type Sampling struct {
	// Memory says that addresses were sought. Otherwise there are only clock samples, which profile the code.
	Memory bool
	// Limited says that the program chose the regions that were sampled.
	Limited bool
	Count   int64 // about how many samples all ranks have

	Instructions []Instruction
	Variables    []Variable // no two have the same name
	// Warnings name whatever makes the samples poorer than they look, with its cure.
	Warnings []string

	Source SampleSource
}

// SampleSource reads samples. It may be called from several goroutines at once.
type SampleSource interface {
	// Samples hands out those of one of Definitions.Recorded in order of time, in batches that last until visit returns.
	// An error of visit ends the reading, and is returned. A rank that was not sampled gives Sampled.Failure.
	Samples(rank Rank, visit func([]Sample) error) (*Sampled, error)
}

// Sampled says how one rank was sampled.
type Sampled struct {
	Method  SampleMethod // "" if no addresses were sought. Hosts may differ.
	Failure string       // why there are no samples, with the cure; else ""
	Lost    int64        // samples that the kernel dropped
	Cut     bool         // the sampler did not see the rank's end, so the last samples may be missing
	Notes   []string     // what else makes this rank's samples poorer than they look; often the same on all ranks
	PID     int
	Machine *Machine // nil if unknown
}

// Machine is the layout of a host's processors and memory.
type Machine struct {
	Model  string  `json:"model,omitempty"`
	CPUs   []CPU   `json:"cpus"`
	Caches []Cache `json:"caches"` // those that hold data
	Nodes  []Node  `json:"nodes"`
}

// CPU is a hardware thread, by the operating system's numbers. Core is unique only within a package.
type CPU struct {
	Number  int `json:"number"`
	Core    int `json:"core"`
	Package int `json:"package"`
}

// Cache is one cache, and the CPUs that share it.
type Cache struct {
	Level    int   `json:"level"`
	Bytes    int64 `json:"bytes"`
	LineSize int   `json:"line_size"`
	CPUs     []int `json:"cpus"`
}

// Node is a NUMA node.
type Node struct {
	Number int   `json:"number"`
	Bytes  int64 `json:"bytes"`
	CPUs   []int `json:"cpus"`
}

// InstructionID is an index into Sampling.Instructions.
type InstructionID int32

// Instruction is a sampled place in the code. Many may have the same line.
type Instruction struct {
	// Frame is the innermost of its inlined frames that is not in a system header. Module and Offset are always set
	// if the code came from a file; Offset is then an ELF virtual address.
	Frame       Frame  `json:"frame"`
	Mnemonic    string `json:"mnemonic,omitempty"`
	Bytes       int    `json:"bytes,omitempty"`       // that it loads or stores; 0 if unknown
	Unoptimised bool   `json:"unoptimised,omitempty"` // it is known to have been compiled so
}

// VariableID is an index into Sampling.Variables, or NoVariable.
type VariableID int32

// NoVariable is that of a sample with no address.
const NoVariable VariableID = -1

// VariableKind says where a variable's name comes from.
type VariableKind string

const (
	Static     VariableKind = "static"     // a global, a static, a module variable or a member of a common block
	Heap       VariableKind = "heap"       // all blocks that were allocated at one place
	Stack      VariableKind = "stack"      // the stacks of all threads
	Registered VariableKind = "registered" // the program named it
	Unnamed    VariableKind = "unnamed"    // any other memory, named after its mapping, such as "other heap"
)

// Variable is a named part of memory. Fields that are unknown are zero.
type Variable struct {
	Name  string       `json:"name"`
	Kind  VariableKind `json:"kind"`
	Frame Frame        `json:"frame,omitzero"`  // where it is declared or allocated
	Bytes int64        `json:"bytes,omitempty"` // of a heap variable, the largest block that has a sample
	Shape Shape        `json:"shape,omitzero"`
}

// Shape is that of an array.
type Shape struct {
	ElementBytes int64       `json:"element_bytes,omitempty"`
	Dimensions   []Dimension `json:"dimensions,omitempty"` // the fastest varying first
	// Fortran says that indices are written fastest first, as in u(i,j). In C they are written the other way, as in u[j][i].
	Fortran bool `json:"fortran,omitempty"`
}

// Dimension has the indices from Lower to Lower + Extent - 1.
type Dimension struct {
	Lower  int64 `json:"lower"`
	Extent int64 `json:"extent"`
}

// Indices appends those of the element at an offset, the fastest varying first. It appends none without a shape.
func (s Shape) Indices(indices []int64, offset uint64) []int64 {
	if s.ElementBytes <= 0 {
		return indices
	}
	element := offset / uint64(s.ElementBytes)
	for i, d := range s.Dimensions {
		index := element
		if i < len(s.Dimensions)-1 && d.Extent > 0 {
			index, element = element%uint64(d.Extent), element/uint64(d.Extent)
		}
		indices = append(indices, d.Lower+int64(index))
	}
	return indices
}

// SampleFlags say what kind of sample it is.
type SampleFlags uint8

const (
	// Clocked marks a sample of the CPU clock; only those tell where time went. The others are the hardware's samples of
	// accesses. With PEBS or IBS a rank may have both kinds, and its clock samples have no address.
	Clocked SampleFlags = 1 << iota
	// InMPI marks one that was taken inside an MPI call, or in a thread of the MPI library. It has no address.
	InMPI
	// Chased marks an Address that is the pointer which a load fetched, as in p = p->next, since that load overwrote its own.
	Chased
	// Distant marks an access that was not the last instruction before the clock's tick, and so is less surely what stalled.
	Distant
)

const (
	// NoTimer is the timer of a sample that was taken outside all of them.
	NoTimer RegionID = -1
	// OtherThread is the thread of a sample that is of none of Process.Threads.
	OtherThread = -1
)

// Sample is what one thread was doing at one moment. It holds no pointers.
type Sample struct {
	Time Time
	// Weight is what it stands for: nanoseconds of CPU time if it is Clocked, and else a number of samples, which is 1
	// unless a long run was thinned out.
	Weight  uint64
	IP      uint64 // where Instruction was in memory
	Address uint64 // these two mean something unless Variable is NoVariable
	Offset  uint64 // from the start of the variable or heap block; for stacks and unnamed memory, of the mapping

	Instruction InstructionID // the one that accessed Address, or else the best that is known
	Variable    VariableID
	Timer       RegionID // the innermost; a thread that has no timers takes that of the rank's first thread
	Thread      int32    // an index into Process.Threads, or OtherThread
	TID, CPU    int32    // the operating system's numbers; CPU is -1 if unknown
	Latency     uint32   // in cycles; 0 if not measured. IBS measures only loads that miss L1.
	Access      MemoryAccess
	Flags       SampleFlags
}

// MemoryAccess describes a memory access. Each field is 0 if unknown, and the timer method knows no more than Operation.
type MemoryAccess struct {
	Operation AccessOperation
	Level     Level
	Missed    bool // it missed Level, and where it was served is unknown
	Snoop     Snoop
	TLB       TLB
	Locked    bool
}

// AccessOperation says what an instruction did to memory. One that both loads and stores is a load.
type AccessOperation uint8

const (
	Load AccessOperation = iota + 1
	Store
	Prefetch
	Execute
)

// Level says what served an access. The numbers of these four types are stored in run folders.
type Level uint8

const (
	L1 Level = iota + 1
	FillBuffer
	L2
	L3
	L4
	LocalRAM
	RemoteCache    // one hop away
	FarRemoteCache // more
	RemoteRAM
	FarRemoteRAM
	PersistentMemory
	CXLMemory
	IOMemory
	Uncached
	SomeCache
)

// Snoop says what other cores' caches answered.
type Snoop uint8

const (
	SnoopNone Snoop = iota + 1
	SnoopMiss
	SnoopHit
	SnoopModified // the mark of true or false sharing
	SnoopForwarded
)

// TLB says how the address was translated.
type TLB uint8

const (
	TLBHit TLB = iota + 1 // at a level that is unknown
	TLBFirstLevel
	TLBSecondLevel
	TLBMiss
	TLBWalked  // a miss that the hardware resolved
	TLBFaulted // a miss that the operating system resolved
)
