package trace

// Pending is what an unfinished process had begun and not ended. It tells for whom the process is waiting.
type Pending struct {
	// Requests are posted and not yet seen to complete. The library may have completed any of them.
	Requests []Operation
	// Unlisted is set if there are more requests, objects or locks than the recorder could list.
	Unlisted bool
	Objects  []Membership // those that it has not freed, World included, and the last few that it has
	Locks    []HeldLock

	// Arrivals counts the receives that have completed, by sender; Process.Messages counts the sends that have
	// returned from the call that posted them. Both miss calls made in a pause or in a callback, and are of no
	// use if Gaps.Folded or Gaps.Lost is set.
	Arrivals map[Rank]int64
}

// OperationKind says what an operation needs from other ranks.
type OperationKind uint8

const (
	Sending   OperationKind = iota + 1 // Peer to receive Tag, unless the library buffers the message
	Receiving                          // Peer to send Tag; either may be a wildcard. A probe is one too.
	Joining                            // the members of Object to make collective call Instance; Peer is the root
	Locking                            // the holders of a lock on Peer, or on any rank, to give it up, and Peer to answer
	Accessing                          // Peer to answer a one-sided operation
	Exposing                           // Peer to call MPI_Win_complete; there is one for each of the group
	Entering                           // Peer to call MPI_Win_post; there is one for each of the group
	Opaque                             // something that does not depend on a known rank, such as a file or a user's request
)

// Operation is a part of a call, or a request, that may have to wait.
type Operation struct {
	Kind   OperationKind
	Object ObjectID
	Peer   Rank // a world rank, NoRank, AnyRank or OtherJob
	Tag    int32
	Flags  Flags // Synchronous and Partitioned
	// Instance and Region are the number, from 0, and the function of a collective call. The starts of a persistent
	// one have the Instance of the call that made it, and Tag 1.
	Instance int64
	Region   RegionID
	// Exclusive says that a lock is wanted for this rank alone.
	Exclusive bool
	// Requested is set for a request, and clear for a part of a blocking call.
	Requested bool
}

// Membership is a process's place in a communicator, window or file.
type Membership struct {
	Object ObjectID
	Kind   Op    // NewComm, NewWindow or NewFile
	Flags  Flags // Inter, SecondGroup and Guessed
	Member int32 // its rank in its group
	Size   int32 // of both groups together
	// Collectives counts the collective calls on it that the process has entered, nonblocking ones too. That includes
	// those that create or free an object, fences, and on World MPI_Finalize.
	Collectives int64
}

// HeldLock is a lock on a window that the library has granted, or has promised to get when it is needed.
type HeldLock struct {
	Object    ObjectID
	Target    Rank // AnyRank after MPI_Win_lock_all
	Exclusive bool
}
