package trace

import "time"

// State says how far a process got.
type State string

const (
	Finished   State = "finished"   // it finalised MPI or, having timers and no MPI, exited
	Exited     State = "exited"     // it exited without doing so
	Died       State = "died"       // it was killed, crashed or aborted
	Running    State = "running"    // it was alive when read
	Unfinished State = "unfinished" // it has died or is running, on a host that we cannot see
)

// Process is what one rank did, as totals.
type Process struct {
	Rank      Rank
	State     State
	Suspended bool // it is running, but held by a signal or a debugger
	Host      string
	Library   string   // the MPI library's name and version
	Command   []string // the program and its arguments

	Begin, End Time      // of its first and last event
	Origin     time.Time // the time of day at Begin
	Paused     time.Duration
	Clock      Clock

	// These two are times of day on the process's host, and zero if nobody saw. Alive is the latest at which it
	// is known to have lived. Died tells the order of deaths on one host exactly, and their times roughly.
	Alive, Died time.Time

	Threads    []Thread // the first is the one that started MPI
	Concurrent bool     // several may have been in MPI at once
	Transfers  []Transfers
	Messages   []Messages
	Unsized    []UnsizedTransfers
	Throttled  []Throttled // the totals have them, but the events do not
	Usage      *Usage      // nil if not measured
	Sync       Sync
	Gaps       Gaps
	Pending    *Pending // nil if it has finished, or the source does not know
	Trace      *Extent  // nil if it was not traced
	// Damage describes faults in the rank's file, naming the file and what was lost, if anything.
	Damage []string
}

// Clock says how a process's times were brought onto the clock of the first rank.
type Clock struct {
	Method ClockMethod
	// Offset is how far its own clock was ahead at the start, and Drift how many seconds it gained in each second.
	Offset time.Duration
	Drift  float64
	// Error bounds the offsets that were measured. It is 0 if the source does not say.
	Error time.Duration
}

// ClockMethod says how much is known of a clock.
type ClockMethod uint8

const (
	SameClock     ClockMethod = iota // it is the first rank's
	MeasuredTwice                    // at the start and the end, so drift is corrected
	MeasuredOnce                     // at the start, so Drift is unknown
	Unmeasured                       // another tool gave no measurement, and may have had none to correct; Drift and Error are unknown
	TimeOfDay                        // the hosts' times of day were trusted, so Drift and Error are unknown
)

// Extent says how much of a process its events cover.
type Extent struct {
	// Stopped says why tracing stopped early, such as "the trace reached --max-size", or is "". No later event than
	// StoppedAt can be relied on to be there.
	Stopped   string
	StoppedAt Time
	Cut       bool // some events are known to be lost to damage
}

// ThreadKind says what a stream of events comes from.
type ThreadKind uint8

const (
	CPUThread    ThreadKind = iota
	DeviceStream            // a queue of an accelerator
	MetricSource            // it has only readings
)

// Thread is one stream of calls in a process.
type Thread struct {
	Kind  ThreadKind
	Name  string // "" if it has none
	Ended bool   // it is known to have exited
	Calls []Calls
	Last  *Position // nil if it has made no MPI call, or the source does not know
	// Paths is its call tree, where the source keeps one as totals and the thread has regions of its own.
	Paths []Path
}

// NoPath is the parent of a region that was entered outside any other.
const NoPath = -1

// Path totals the entries into a region from one path of regions. Each level of a recursion is a path of its own.
type Path struct {
	Parent     int32 // the index of an earlier path, or NoPath
	Region     RegionID
	Count      int64
	Time, Self time.Duration
}

// Throttled counts the entries into a region that one thread stopped tracing, for being short and frequent.
type Throttled struct {
	Name  string
	Count int64
}

// Calls totals the entries into one region from one site. A thread may have several for the same pair.
type Calls struct {
	Region RegionID
	Site   SiteID
	Count  int64
	Time   time.Duration // inclusive; a call that never returned adds nothing

	// The rest are parts of the above.
	EmptyPolls    int64 // tests and probes that found nothing
	EmptyPollTime time.Duration
	SyncWait      time.Duration // spent in barriers that the recorder put before collectives
	Inner         time.Duration // spent in other regions that it entered
	NestedInMPI   time.Duration // of an MPI call, spent inside another
}

// Position is a thread's latest call.
type Position struct {
	Region RegionID
	Site   SiteID
	Inside bool
	Since  Time // when it entered the call, or else when it left
	// Polling is set if its latest calls were polls that found nothing, and PollingSince is when they began.
	Polling      bool
	PollingSince Time
	// Awaits lists the operations of the call that it is inside, or of those polls. Requests that need nothing
	// are left out, and Pending.Unlisted says if others may be.
	Awaits []Operation
}

// Direction says which way payload moved.
type Direction uint8

const (
	Sent Direction = iota
	Received
)

// SizeClass k holds the sizes from 2^(k-1) to 2^k - 1 bytes, and class 0 the size 0.
type SizeClass uint8

// Bounds returns the smallest and largest size in the class.
func (c SizeClass) Bounds() (least, most int64) {
	return int64(uint64(1) << c >> 1), int64(uint64(1)<<c - 1)
}

// Transfers totals the payload of like size that one region moved from one site.
type Transfers struct {
	Region    RegionID
	Site      SiteID
	Direction Direction
	Size      SizeClass
	Count     int64
	Bytes     int64
}

// UnsizedTransfers counts the transfers of one region from one site whose bytes are unknown. They are not in Transfers.
type UnsizedTransfers struct {
	Region    RegionID
	Site      SiteID
	Direction Direction
	Count     int64
}

// Messages totals the point-to-point sends to one rank.
type Messages struct {
	To      Rank
	Count   int64
	Bytes   int64
	Unsized int64 // the part of Count whose bytes are unknown
}

// Usage is what the operating system counted while the process was between starting and ending MPI.
type Usage struct {
	Span        time.Duration
	CPU         time.Duration // of all threads
	Preemptions int64         // involuntary context switches
	// Runqueue is how long the main thread was ready to run but had no core; nil if unknown.
	Runqueue *time.Duration
	CPUs     []int // those on which it was allowed to run, ascending; nil if unknown
}

// Sync says whether the recorder put barriers before collectives.
type Sync uint8

const (
	SyncOff     Sync = iota
	SyncOn           // Calls.SyncWait was measured
	SyncRefused      // it was asked for, but not on all ranks
)

// Gaps says what the recorder did not see.
type Gaps struct {
	Lost            bool  // some calls were not counted
	Folded          bool  // some calls were counted without their site or peer
	Pathless        bool  // some regions were counted without their path, and have no events
	Overrun         bool  // some functions were left unnoticed, and last until their caller returned
	Stale           bool  // the totals are those of a moment before the process ended
	UnsizedReceives int64 // their bytes are unknown, and not counted
	AssumedReceives int64 // they are counted as if they had filled their buffers
	ForeignMessages int64 // sent to another job, and so not in Messages
	StrayMessages   int64 // sent to a rank that the source cannot name, and so not in Messages
	Unbalanced      int64 // regions that were left out of order or without having been entered, or by a finished process never

	UntimedPolls int64 // counted, but with a time that is estimated from others like them
	// UnsureTime passed in stalls among those polls, and may have been inside them or between them.
	UnsureTime time.Duration
}
