package trace

import (
	"iter"
	"time"
)

// Streams gives the events of one rank. It serves one goroutine.
type Streams interface {
	// Process gives the rank's totals, as of the same moment as its events.
	Process() *Process
	// Events gives the events of Process().Threads[thread] in batches, each valid until the next. Their times
	// never fall. They start at or before `from`, with the true Enter of every region that is open there and
	// any Polls or Lost that reach it, so a reader has to skip and clip. What cannot be read becomes a Lost event
	// and a line of Damage.
	Events(thread int, from Time) iter.Seq[[]Event]
	// Verify looks for damage in all events, as cheaply as the source allows.
	Verify()
	// Damage describes what Events and Verify have found so far, naming the file and what was lost.
	Damage() []string
	Close() error
}

// ObjectID identifies a communicator, window or file. It is the same on all ranks, and is never used again.
type ObjectID uint64

const (
	NoObject ObjectID = 0 // there is none, or the source does not know it
	World    ObjectID = 1 // MPI_COMM_WORLD
)

// RequestID ties an operation to its end. It is unique within a rank, whose threads share it, and each
// start of a persistent request has its own. An operation that begins and ends in one call has 0.
type RequestID uint64

// These stand where a rank or a tag is expected.
const (
	NoRank    Rank  = -1 // there is none, or it is unknown
	AnyRank   Rank  = -2 // MPI_ANY_SOURCE, or every rank of a window
	OtherJob  Rank  = -3
	NullRank  Rank  = -4 // MPI_PROC_NULL; only an Access has it
	AnyTag    int32 = -1
	NoRegion        = RegionID(-1)
	EndOfTime       = Time(1<<63 - 1)
)

// Kind says what an event is, and so which of its fields count. The others are zero, and Peer is NoRank.
type Kind uint8

const (
	// Enter and Leave nest. A region that is never left was open when the thread's events ended. Other tools' traces
	// may break the rule: a Leave then ends its region's innermost entry and all inside that, or nothing if there is none.
	Enter Kind = iota + 1
	Leave
	// Polls stands for Number calls of Region that found nothing, from Time to Until, which took Spent together.
	// They have no Enter or Leave. A loop that polls from several sites gives one for each, and these overlap.
	Polls

	// Send is a message of Bytes to Peer, with Tag, on communicator Object. If it has a Request, Complete ends it.
	Send
	// Post is a receive that Receive will end: Peer and Tag as asked for, Object and Request. A source that keeps
	// only the Request gives NoObject and NoRank.
	Post
	// Receive is the arrival of Bytes from Peer with Tag, both as they really were, on Object.
	Receive
	// Probe has found a message, described like Receive. With a Request it has also claimed the message,
	// as MPI_Mprobe does, and the Post or Receive with that Request gets it.
	Probe

	// Collective is this rank's part in collective call Number, from 0, on Object, which has Size members. It sends
	// Bytes and receives Received; Peer is the root. The starts of a persistent one share the Number of the call
	// that made it, which has Tag 0, and count up in Tag from 1. If it has a Request, Complete ends it.
	Collective
	// Create makes this rank member Tag, of Size, of the new Object. Op is NewComm, NewWindow or NewFile, and
	// Parent the communicator from which it came. Bytes is the size of a window on this rank.
	Create
	// Free ends this rank's use of Object.
	Free

	// Access is a one-sided Op on window Object at Peer, which sends Bytes and receives Received.
	// If it has a Request, Complete ends it. One at NullRank moves nothing, and only tells the window of its call.
	Access
	// Synchronise is an Op on window Object. Peer is the target, or AnyRank for all. Post and start have an
	// event for each member of their group. A fence is a Collective.
	Synchronise
	// IO writes Bytes to file Object, or reads Received from it. If it has a Request, Complete ends it and has
	// what was read. A collective one also has a Collective event, which has no bytes.
	IO

	// Complete ends Request. Received is what a file operation read.
	Complete
	// Cancel ends Request, which moved nothing after all. For a Send it repeats Peer and Bytes, to take them back.
	Cancel
	// Abandon ends Request with no word of its outcome: the program freed it, or it failed.
	Abandon

	// SyncWait says that the call first spent Spent in a barrier that the recorder had added.
	SyncWait
	// Metric is a reading of Definitions.Metrics[Tag]. Number has its value, or for a real one its bits.
	Metric
	// Pause and Resume enclose a time in which no thread of the rank recorded new calls.
	Pause
	Resume
	// Lost stands for the thread's events from Time to Until, which cannot be read. Regions that were open may
	// have been left in it, and the events that follow may end what began in it.
	Lost
)

// Op tells events of one kind apart.
type Op uint8

const (
	NewComm Op = iota + 1
	NewWindow
	NewFile

	Put
	Get
	Accumulate
	Atomic // reads and updates: MPI_Get_accumulate, MPI_Fetch_and_op, MPI_Compare_and_swap

	WinPost
	WinStart
	WinComplete
	WinWait // or the MPI_Win_test that succeeds
	LockShared
	LockExclusive
	Unlock
	Flush
	FlushLocal
	WinSync
	WinAttach // Bytes of memory

	Read
	Write
)

var opWords = [256]string{
	NewComm: "comm", NewWindow: "window", NewFile: "file",
	Put: "put", Get: "get", Accumulate: "accumulate", Atomic: "atomic",
	WinPost: "post", WinStart: "start", WinComplete: "complete", WinWait: "wait",
	LockShared: "lock_shared", LockExclusive: "lock_exclusive", Unlock: "unlock",
	Flush: "flush", FlushLocal: "flush_local", WinSync: "sync", WinAttach: "attach",
	Read: "read", Write: "write",
}

// Word is what dumps and exports call the operation. Scripts rely on it.
func (o Op) Word() string { return opWords[o] }

// Flags qualify an event or an operation.
type Flags uint16

const (
	// Synchronous is a send that cannot end before its receive is posted.
	Synchronous Flags = 1 << iota
	// Partitioned sends and receives match only each other.
	Partitioned
	// AnySourceAsked and AnyTagAsked say that a Receive or Probe was made with that wildcard.
	AnySourceAsked
	AnyTagAsked
	// Failed is a Send or Receive of a call that returned an error, as on truncation, but did pass a message.
	// It takes part in matching, but not in totals.
	Failed
	// Assumed is a Post that has the size of its buffer in Bytes, which is taken for what arrives. Complete ends it.
	// So it is with partitioned receives, and where the library does not tell.
	Assumed
	// Inter says that Object is an intercommunicator. Its Size counts both groups, SecondGroup tells them apart,
	// and members are numbered within their group.
	Inter
	SecondGroup
	// Guessed says that nobody saw Object being created, so it was identified by its members alone.
	Guessed
	// Unreturned is a Send, Post or Collective of a call that never returned. Its sizes are unknown, and the message
	// may or may not have passed. It takes part in matching, but not in totals.
	// On a Leave, which analysis/nest then made up, it says that the region was never left.
	Unreturned
	// Unsized is a transfer whose bytes the source does not know. They are given as 0.
	Unsized
	// Clipped is an Enter or Leave at the bound of a range or of lost events, for a region that goes on beyond it.
	// Such an Enter is not a call.
	Clipped
)

// Event is something that a thread did. It holds no pointer, so batches cost the garbage collector nothing.
// What begins an operation has the time of its call's Enter, and what ends one that of the Leave, unless the source
// gives it a time of its own between the two.
type Event struct {
	Time    Time
	Object  ObjectID
	Request RequestID
	// These three have other meanings for a few kinds, which the methods below give.
	Bytes, Received, Number int64
	// Region and Site are those of the call to which the event is booked. For what ends a request that is the call
	// that posted it, and otherwise the call in which it happened. Region is NoRegion outside any.
	Region RegionID
	Site   SiteID
	Peer   Rank // always a world rank
	Tag    int32
	Size   int32
	Flags  Flags
	Kind   Kind
	Op     Op
}

// Spent is the time inside Polls or a SyncWait. It is kept in Bytes.
func (e *Event) Spent() time.Duration { return time.Duration(e.Bytes) }

// Until is the end of Polls or Lost. It is kept in Received.
func (e *Event) Until() Time { return Time(e.Received) }

// Parent is where the object of a Create came from, or NoObject. It is kept in Number.
func (e *Event) Parent() ObjectID { return ObjectID(e.Number) }

// Range is a stretch of a run's time, from From up to but not including Until.
type Range struct{ From, Until Time }

// Whole is the range that holds every event.
var Whole = Range{0, EndOfTime}

// Contains reports whether a moment lies in the range.
func (r Range) Contains(t Time) bool { return r.From <= t && t < r.Until }
