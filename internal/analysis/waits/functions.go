package waits

import (
	"strings"

	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/trace"
)

// function is what the analysis has to know of a region.
type function struct {
	isMPI       bool
	polls       bool
	neverWaits  bool // it polls, or sends from a buffer
	isNetwork   bool // on an ideal network it takes no time of its own
	initialises bool
	finalises   bool
	persists    bool // it makes a persistent collective
	collective  collective
}

// collective says who waits for whom in a collective call.
type collective struct {
	shape   shape
	pattern Pattern
	// loose says that a member may leave before all for whom it could wait have come.
	loose bool
	// needsBytes says that a member that moves none takes no part.
	needsBytes bool
}

type shape uint8

const (
	noShape  shape = iota
	everyone       // all wait for the last
	fromRoot       // all wait for the root
	toRoot         // the root waits for the last
	prefix         // each waits for those before it
	overlap        // as everyone, but only if no member left before the last came
)

var collectives = map[string]collective{
	"barrier":              {everyone, AtBarrier, false, false},
	"finalize":             {everyone, AtBarrier, true, false},
	"allreduce":            {everyone, AtNxN, false, true},
	"allgather":            {everyone, AtNxN, false, true},
	"alltoall":             {everyone, AtNxN, false, true},
	"reduce_scatter_block": {everyone, AtNxN, false, true},
	"reduce_scatter":       {everyone, AtNxN, true, true},
	"allgatherv":           {everyone, AtNxN, true, true},
	"alltoallv":            {everyone, AtNxN, true, true},
	"alltoallw":            {everyone, AtNxN, true, true},
	"bcast":                {fromRoot, LateBroadcast, false, true},
	"scatter":              {fromRoot, LateBroadcast, false, true},
	"scatterv":             {fromRoot, LateBroadcast, false, true},
	"reduce":               {toRoot, EarlyReduce, false, true},
	"gather":               {toRoot, EarlyReduce, false, true},
	"gatherv":              {toRoot, EarlyReduce, true, true},
	"scan":                 {prefix, EarlyScan, false, true},
	"exscan":               {prefix, EarlyScan, false, true},
	"win_create":           {overlap, AtCreate, true, false},
	"win_create_dynamic":   {overlap, AtCreate, true, false},
	"win_allocate":         {overlap, AtCreate, true, false},
	"win_allocate_shared":  {overlap, AtCreate, true, false},
	"win_free":             {overlap, AtFree, true, false},
	"win_fence":            {overlap, AtFence, true, false},
}

func functionsOf(regions []trace.Region) []function {
	all := make([]function, len(regions))
	for i, region := range regions {
		if region.Paradigm == trace.MPI {
			all[i] = functionOf(region.Name)
		}
	}
	return all
}

func functionOf(name string) function {
	known, _ := mpi.Lookup(name)
	base := strings.ToLower(strings.TrimPrefix(name, "MPI_"))
	f := function{isMPI: true, polls: known.Polls(), neverWaits: known.Polls() || base == "bsend", initialises: base == "init" || base == "init_thread",
		finalises: base == "finalize", isNetwork: known.Class != mpi.Lifecycle && known.Class != mpi.FileIO}
	if known.Class == mpi.Collective {
		if base, f.persists = strings.CutSuffix(base, "_init"); known.Mode == mpi.Nonblocking {
			base = strings.TrimPrefix(base, "i")
		}
	}
	switch f.collective = collectives[base]; {
	case strings.HasPrefix(base, "neighbor_"):
		f.collective = collective{everyone, AtNxN, true, true}
	case f.collective.shape == noShape && known.Joint && known.Mode == mpi.Blocking && known.Class != mpi.Lifecycle:
		f.collective = collective{overlap, AtOtherCollective, true, false}
	}
	return f
}

func (c collective) word() uint64 {
	return uint64(c.shape) | uint64(c.pattern)<<4 | bit(c.loose)<<3
}

func collectiveOf(word uint64) collective {
	return collective{shape: shape(word & 7), pattern: Pattern(word >> 4), loose: word&8 != 0}
}

func bit(is bool) uint64 {
	if is {
		return 1
	}
	return 0
}
