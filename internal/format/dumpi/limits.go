package dumpi

// docs/dumpi.md states these.
const (
	largestMeta   = 64 << 10
	largestRecord = 256 << 20
	longestName   = 4096    // more is cut off
	mostWords     = 4096    // of the command
	longestRun    = 1 << 25 // seconds
	mostBytes     = 1 << 40 // in one transfer or datatype

	// These are for each rank.
	mostThreads   = 1024    // at once
	mostApart     = 32      // of more threads, those that follow each other share a stream
	mostObjects   = 1 << 20 // communicators, windows and files
	mostFunctions = 1 << 20 // and labels
	mostSharing   = 1 << 16 // pending requests with one number

	// A group may be this many steps from a communicator's. Working groups out may take mostGroupWork members,
	// and for a rank's epochs so many more for each byte of its records.
	deepestGroup     = 10_000
	mostGroupWork    = 1 << 26
	groupWorkPerByte = 64

	// The sizes of messages, which stand in for missing statuses, get this much memory, shared equally among ranks.
	sizesMemory      = 128 << 20
	leastSizesMemory = 64 << 10 // for one rank
)
