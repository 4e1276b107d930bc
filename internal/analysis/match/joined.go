package match

import "github.com/rankscope/rankscope/internal/trace"

// Call is one call of an MPI function. An event outside any stands for a call that took no time.
type Call struct {
	Enter, Leave trace.Time // Leave is EndOfTime if it was not seen to return
	Thread       int32
	Region       trace.RegionID
	Site         trace.SiteID
}

// End is one rank's side of a message, or its part in a collective.
type End struct {
	// Post began the operation and Done ended it; for a blocking one they are the same call. Done is also a copy
	// of Post if nothing ended the request, or it was abandoned.
	Post, Done Call
	Bytes      int64 // sent, or at a receive what arrived: 0 if that was not seen, unless Flags has Assumed
	Rank       trace.Rank
	Flags      trace.Flags // of all its events
	Seen       Seen
}

// Seen says how much of an operation is in the trace.
type Seen uint8

const (
	// Posted is clear for a receive whose request began unseen. Post then has the times of Done.
	Posted Seen = 1 << iota
	// Completed is set if the operation was seen to succeed, or to fail after passing a message.
	Completed
	// Claimed says that Post is the probe that claimed the message, such as MPI_Mprobe.
	Claimed
	// Requested is clear for an operation that begins and ends in one call.
	Requested
	// Abandoned says that the request was freed or failed.
	Abandoned
)

// Message is a send with its receive.
type Message struct {
	Send, Receive End
	Object        trace.ObjectID
	Tag           int32
	Doubtful      bool // something unseen may have shifted the order, so that these two do not belong together
}

// Backwards reports whether the receive ended before the send began, as when clocks disagree.
func (m *Message) Backwards() bool {
	return m.Receive.Seen&Completed != 0 && m.Receive.Done.Leave < m.Send.Post.Enter
}

// Cause says why a send or receive has no partner.
type Cause uint8

const (
	// NoPartner is the program's own fault: the other rank was recorded to its finish, and made no such call.
	NoPartner Cause = iota
	// PeerUnfinished says that the other rank died, or was still running, before it made or ended such a call.
	PeerUnfinished
	// NotRecorded is a gap in the trace: lost events, an early stop, a pause or a missing rank.
	NotRecorded
	// Wildcard is a receive whose real source or tag never came out, or a send that such a receive may have taken.
	Wildcard
	// OtherJob has its partner outside the run.
	OtherJob
	// Unidentified has a communicator or peer that the trace does not know.
	Unidentified

	// Causes is their number.
	Causes
)

var causeWords = [Causes]string{
	NoPartner: "no_partner", PeerUnfinished: "peer_unfinished", NotRecorded: "not_recorded",
	Wildcard: "wildcard", OtherJob: "other_job", Unidentified: "unidentified",
}

// Word is what JSON and Parquet call the cause.
func (c Cause) Word() string { return causeWords[c] }

// String gives the cause as a phrase.
func (c Cause) String() string {
	return [Causes]string{
		"the other rank made no such call", "the other rank did not finish", "the trace has a gap",
		"a wildcard receive was not seen to end", "the other rank is in another job", "the communicator or peer is unknown",
	}[c]
}

// Unmatched is a send or a receive with no partner.
type Unmatched struct {
	End
	Object    trace.ObjectID
	Peer      trace.Rank // may be AnyRank, NoRank or OtherJob
	Tag       int32      // may be AnyTag
	Direction trace.Direction
	Cause     Cause
}

// Participant is a rank's part in a collective.
type Participant struct {
	End
	Received int64
	Root     trace.Rank
}

// Collective is one instance of a collective operation.
type Collective struct {
	Participants []Participant // by world rank; never empty
	Object       trace.ObjectID
	Number       int64
	Start        int32 // counts the starts of a persistent collective from 1; otherwise 0
	Size         int32 // of the communicator
	// Mismatched is set if the participants made different calls, or disagree about the root or the size.
	Mismatched bool
}

// Partial reports whether some member is absent, or may be because the size is unknown.
func (c *Collective) Partial() bool { return len(c.Participants) < int(c.Size) || c.Size <= 0 }
