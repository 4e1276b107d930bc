package perf

import "github.com/rankscope/rankscope/internal/trace"

// meaning is that of a bit in one of the fields of the kernel's perf_mem_data_src.
type meaning[T any] struct {
	bit   uint64
	value T
}

// firstOf gives the meaning of the first bit in a list that is set.
func firstOf[T any](field uint64, meanings []meaning[T]) (value T) {
	for _, m := range meanings {
		if field&m.bit != 0 {
			return m.value
		}
	}
	return value
}

var (
	operations = []meaning[trace.AccessOperation]{{2, trace.Load}, {4, trace.Store}, {8, trace.Prefetch}, {0x10, trace.Execute}}
	snoops     = []meaning[trace.Snoop]{{0x10, trace.SnoopModified}, {4, trace.SnoopHit}, {8, trace.SnoopMiss}, {2, trace.SnoopNone}}
	oldLevels  = []meaning[trace.Level]{
		{8, trace.L1}, {0x10, trace.FillBuffer}, {0x20, trace.L2}, {0x40, trace.L3}, {0x80, trace.LocalRAM},
		{0x100, trace.RemoteRAM}, {0x200, trace.FarRemoteRAM}, {0x400, trace.RemoteCache}, {0x800, trace.FarRemoteCache},
		{0x1000, trace.IOMemory}, {0x2000, trace.Uncached},
	}
	numberedLevels = [16]trace.Level{
		1: trace.L1, 2: trace.L2, 3: trace.L3, 4: trace.L4, 5: trace.FillBuffer, 6: trace.L4, 8: trace.Uncached,
		9: trace.CXLMemory, 10: trace.IOMemory, 11: trace.SomeCache, 12: trace.FillBuffer, 13: trace.LocalRAM,
		14: trace.PersistentMemory,
	}
)

// The bits of the old level and of the TLB's field that say how the lookup ended.
const hit, miss = 2, 4

func decodeDataSource(word uint64) trace.MemoryAccess {
	const nothingKnown = 0x1e05080021 // as in every sample of a clock
	if word == nothingKnown {
		return trace.MemoryAccess{}
	}
	field := func(first, width int) uint64 { return word >> first & (1<<width - 1) }
	old := field(5, 14)
	access := trace.MemoryAccess{
		Operation: firstOf(field(0, 5), operations),
		Level:     levelOf(old, field(33, 4), field(37, 1) != 0, field(43, 3)),
		Snoop:     firstOf(field(19, 5), snoops),
		TLB:       tlbOf(field(26, 7)),
		Locked:    field(24, 2)&2 != 0,
	}
	access.Missed = access.Level != 0 && old&(hit|miss) == miss
	if field(38, 2) != 0 && access.Snoop != trace.SnoopModified {
		access.Snoop = trace.SnoopForwarded
	}
	return access
}

// levelOf prefers the level's number, since the old bits cannot tell all levels of newer processors.
func levelOf(old, number uint64, remote bool, hops uint64) trace.Level {
	const otherSocket = 3
	level, oldLevel := numberedLevels[number], firstOf(old, oldLevels)
	far := hops > otherSocket || oldLevel == trace.FarRemoteRAM || oldLevel == trace.FarRemoteCache
	cache := level == trace.L2 || level == trace.L3 || level == trace.L4 || level == trace.SomeCache
	switch {
	case level == 0:
		return oldLevel
	case remote && level == trace.LocalRAM && far:
		return trace.FarRemoteRAM
	case remote && level == trace.LocalRAM:
		return trace.RemoteRAM
	case remote && cache && far:
		return trace.FarRemoteCache
	case remote && cache:
		return trace.RemoteCache
	case level == trace.SomeCache && oldLevel == trace.L3: // as Zen 3 calls its L3
		return trace.L3
	}
	return level
}

func tlbOf(field uint64) trace.TLB {
	const first, second, walker, system = 8, 0x10, 0x20, 0x40
	switch {
	case field&system != 0:
		return trace.TLBFaulted
	case field&walker != 0:
		return trace.TLBWalked
	case field&(hit|miss) == miss:
		return trace.TLBMiss
	case field&hit == 0:
		return 0
	case field&(first|second) == first:
		return trace.TLBFirstLevel
	case field&(first|second) == second:
		return trace.TLBSecondLevel
	}
	return trace.TLBHit
}
