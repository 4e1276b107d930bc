package rma

import (
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// Function is a one-sided call. Results list functions in this order.
type Function uint8

// The operations come first, and then the calls that synchronise.
const (
	Get Function = iota + 1
	Put
	Accumulate
	GetAccumulate
	FetchAndOp
	CompareAndSwap
	Rget
	Rput
	Raccumulate
	RgetAccumulate

	ClosingFence
	Post
	Start
	Complete
	Wait
	Test
	Lock
	Unlock
	LockAll
	UnlockAll
	Flush
	FlushAll
	FlushLocal
	FlushLocalAll
	Sync

	OpeningFence // a window's first
	Create
	Allocate
	AllocateShared
	CreateDynamic
	Attach
	Detach
	SetInfo
	Free

	// These only frame the run.
	initialise
	initialiseThread
	finalise

	functions // their number
)

var names = [functions]string{
	Get: "MPI_Get", Put: "MPI_Put", Accumulate: "MPI_Accumulate", GetAccumulate: "MPI_Get_accumulate",
	FetchAndOp: "MPI_Fetch_and_op", CompareAndSwap: "MPI_Compare_and_swap",
	Rget: "MPI_Rget", Rput: "MPI_Rput", Raccumulate: "MPI_Raccumulate", RgetAccumulate: "MPI_Rget_accumulate",
	ClosingFence: "MPI_Win_fence", OpeningFence: "MPI_Win_fence",
	Post: "MPI_Win_post", Start: "MPI_Win_start", Complete: "MPI_Win_complete", Wait: "MPI_Win_wait", Test: "MPI_Win_test",
	Lock: "MPI_Win_lock", Unlock: "MPI_Win_unlock", LockAll: "MPI_Win_lock_all", UnlockAll: "MPI_Win_unlock_all",
	Flush: "MPI_Win_flush", FlushAll: "MPI_Win_flush_all", FlushLocal: "MPI_Win_flush_local", FlushLocalAll: "MPI_Win_flush_local_all",
	Sync: "MPI_Win_sync", Create: "MPI_Win_create", Allocate: "MPI_Win_allocate", AllocateShared: "MPI_Win_allocate_shared",
	CreateDynamic: "MPI_Win_create_dynamic", Attach: "MPI_Win_attach", Detach: "MPI_Win_detach", SetInfo: "MPI_Win_set_info",
	Free: "MPI_Win_free", initialise: "MPI_Init", initialiseThread: "MPI_Init_thread", finalise: "MPI_Finalize",
}

// Name is that of the C function.
func (f Function) Name() string { return names[f] }

// IsOperation reports whether it moves data.
func (f Function) IsOperation() bool { return Get <= f && f <= RgetAccumulate }

// CountsAsRMA reports whether its duration is a part of the time in RMA, which leaves out setting windows up.
func (f Function) CountsAsRMA() bool { return Get <= f && f < OpeningFence }

// OnlyReads reports whether an operation is over once it is over at the origin.
func (f Function) OnlyReads() bool { return f == Get || f == Rget }

func (f Function) onlyWrites() bool {
	return f == Put || f == Accumulate || f == Rput || f == Raccumulate
}

func (f Function) isRequested() bool { return Rget <= f && f <= RgetAccumulate }

// functionsOf gives each region's function, or 0.
func functionsOf(regions []trace.Region) []Function {
	all := make([]Function, len(regions))
	for i, region := range regions {
		all[i] = Function(max(slices.Index(names[:], region.Name), 0))
	}
	return all
}
