package otf2

import (
	"strings"

	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/trace"
)

// The roles of regions.
const (
	roleFunction     = 1
	roleBarrier      = 15
	roleOneToAll     = 23
	roleAllToOne     = 24
	roleAllToAll     = 25
	roleCollective   = 26
	roleFileIO       = 27
	rolePointToPoint = 28
	roleRMA          = 29
	roleFileMetadata = 38
)

// operation is a collective, as OTF2 numbers them.
type operation uint8

const (
	opBarrier     operation = 0
	opCreate      operation = 17
	opDestroy     operation = 18
	opAllocate    operation = 21   // and create
	opDeallocate  operation = 22   // and destroy
	noOperation   operation = 0xff // OTF2 has none, as for neighbourhood collectives
	persistentEnd           = "_init"
)

var collectives = map[string]struct {
	operation operation
	role      uint8
}{
	"barrier": {opBarrier, roleBarrier}, "bcast": {1, roleOneToAll},
	"gather": {2, roleAllToOne}, "gatherv": {3, roleAllToOne}, "scatter": {4, roleOneToAll}, "scatterv": {5, roleOneToAll},
	"allgather": {6, roleAllToAll}, "allgatherv": {7, roleAllToAll},
	"alltoall": {8, roleAllToAll}, "alltoallv": {9, roleAllToAll}, "alltoallw": {10, roleAllToAll},
	"allreduce": {11, roleAllToAll}, "reduce": {12, roleAllToOne}, "reduce_scatter": {13, roleAllToAll},
	"scan": {14, roleCollective}, "exscan": {15, roleCollective}, "reduce_scatter_block": {16, roleAllToAll},
}

// function is what the export has to know of a region.
type function struct {
	isMPI      bool
	role       uint8
	operation  operation  // of its Collective
	persistent bool       // that only prepares the operation
	on         objectKind // what its Collective or Free is about
	telling    bool       // a reader infers a flag or a request from its name
	allocates  bool       // the memory of the window that it creates
	atomic     uint8      // the type of its Atomic
}

var unknownFunction = function{role: roleFunction, operation: noOperation, on: communicator, atomic: fetchAndAccumulate}

func functionsOf(regions []trace.Region) []function {
	all := make([]function, len(regions))
	for i, region := range regions {
		if all[i] = unknownFunction; region.Paradigm == trace.MPI {
			all[i].describe(strings.TrimSuffix(region.Name, "_c"))
		}
	}
	return all
}

func (a *archive) function(region trace.RegionID) *function {
	if region == trace.NoRegion {
		return &unknownFunction
	}
	return &a.functions[region]
}

func (f *function) describe(name string) {
	f.isMPI, f.allocates = true, strings.HasPrefix(name, "MPI_Win_allocate")
	known, _ := mpi.Lookup(name)
	f.telling = strings.Contains(strings.ToLower(name), "ssend") || known.Class == mpi.OneSided && known.Mode == mpi.Nonblocking
	switch known.Class {
	case mpi.PointToPoint:
		f.role = rolePointToPoint
	case mpi.Collective:
		f.role, f.persistent = roleCollective, known.Mode == mpi.Persistent
		plain := strings.TrimSuffix(strings.ToLower(strings.TrimPrefix(name, "MPI_")), persistentEnd)
		if c, has := collectives[strings.TrimPrefix(plain, "i")]; has {
			f.operation, f.role = c.operation, c.role
		}
	case mpi.OneSided:
		if f.on = window; !strings.HasPrefix(name, "MPI_Win_") {
			f.role = roleRMA
		}
	case mpi.FileIO:
		if f.on, f.role = file, roleFileMetadata; strings.Contains(name, "read") || strings.Contains(name, "write") {
			f.role = roleFileIO
		}
	}
	switch known.Rule {
	case "INIT", "DUPLICATE", "DERIVE", "ASSEMBLE", "CONNECT":
		// The making of a window has records of its own, and that of a file has none that is collective.
		if f.on == communicator {
			f.operation = opCreate
		}
		f.on = communicator
	case "FINALIZE", "FREE_CONTEXT":
		f.operation = opDestroy
	case "COMPARE_AND_SWAP":
		f.atomic = compareAndSwap
	}
	if name == "MPI_Win_fence" {
		f.operation = opBarrier
	}
}
