package dumpi

import (
	"github.com/rankscope/rankscope/internal/trace"
)

// Handles of communicators. Those of windows and files begin at 1.
const (
	worldHandle = 2
	selfHandle  = 3
)

// object is a rank's part in a communicator, window or file. Its handle stands for it from the record at `at` on.
// The survey notes how it was made, and rebuilding settles the rest.
type object struct {
	id      trace.ObjectID
	peers   []trace.Rank // those that a call on it addresses, if they are known
	flags   trace.Flags
	size    int32 // of both groups; 0 if unknown
	member  int32 // -1 if unknown
	foreign bool  // its peers are of another job

	used    bool // for more than asking about it
	settled bool
	space   space
	handle  uint16
	at      int64

	local, remote *team // nil if unknown, and if it is no intercommunicator
	party         *party
	*origin       // nil once the trace is open
}

// origin is what a rank's records say of an object.
type origin struct {
	rank    trace.Rank
	how     action  // plain if its creation was not seen
	parent  *object // nil if unknown
	ordinal uint32  // among the constructors called on the parent
	made    uint32  // how many have been called on it
	name    string
	freedAt int64 // in the file, or 0

	seenMember, seenSize, seenRemote int32 // as the program asked for them, or -1

	colour, key int32 // of a split. The key is also `high` of a merge.
	group       *group
	dims        []int32 // of a grid, or which of the parent's are kept
	nodes       int64   // of a grid or graph
	reordered   bool
	link        *link

	waiting []*object // for it to be settled
}

// link is what MPI_Intercomm_create was given. The bridge and what follows it count only at the leader.
type link struct {
	previous          *object // the rank's last such call
	leader            int32
	bridge            *object
	remoteLeader, tag int32
}

// peer gives the world rank of a member.
func (o *object) peer(member int32) trace.Rank {
	if uint32(member) < uint32(len(o.peers)) {
		return o.peers[member]
	} else if o.foreign {
		return trace.OtherJob
	}
	return trace.NoRank
}

// census lists the objects of a rank as its records are surveyed.
type census struct {
	rank     trace.Rank
	all      []*object // in the order of the file; the world is first
	current  [files + 1]handles[*object]
	groups   groups
	lastLink *object
}

func newCensus(rank trace.Rank) *census {
	c := &census{rank: rank}
	c.add(comms, worldHandle, 0, c.newOrigin(plain))
	return c
}

func (c *census) newOrigin(how action) *origin {
	return &origin{rank: c.rank, how: how, seenMember: -1, seenSize: -1, seenRemote: -1}
}

func isNull(in space, handle uint16) bool { return handle == 0 || in == comms && handle < worldHandle }

func (c *census) add(in space, handle uint16, at int64, from *origin) *object {
	o := &object{space: in, handle: handle, at: at, origin: from}
	c.all = append(c.all, o)
	if !isNull(in, handle) {
		c.current[in].set(handle, o)
	}
	return o
}

// find gives a handle's object, which if need be is one whose creation was not seen. It is nil for a null handle.
func (c *census) find(in space, handle uint16, at int64) *object {
	if o := c.current[in].get(handle); o != nil || isNull(in, handle) {
		return o
	}
	return c.add(in, handle, at, c.newOrigin(plain))
}

func (c *census) free(o *object, at int64) {
	if o != nil && (o.space != comms || o.handle > selfHandle) {
		o.freedAt = at
		c.current[o.space].set(o.handle, nil)
	}
}

func (c *census) describe(r *record, o *object) {
	switch r.name {
	case "MPI_Comm_rank":
		o.seenMember = r.args.int(2)
	case "MPI_Comm_size":
		o.seenSize = r.args.int(2)
	case "MPI_Comm_remote_size":
		o.seenRemote = r.args.int(2)
	default:
		o.name = r.text("name")
	}
}

// construct notes a constructor. One that gave this rank a null handle is listed too, since the others wait for it.
func (c *census) construct(r *record, parent *object) {
	in, handle := r.made()
	if in == comms && (handle == worldHandle || handle == selfHandle) || r.action == findsParent && c.current[in].get(handle) != nil {
		return
	}
	from := c.newOrigin(r.action)
	if from.parent = parent; parent != nil {
		from.ordinal = parent.made
		parent.made++
	}
	switch r.action {
	case copies:
		from.name = r.text("filename")
	case selects:
		from.group = c.groups.get(r.handle("group"))
	case splits:
		from.colour, from.key = r.int("color"), r.int("key")
	case merges:
		from.key = r.int("high")
	case cutsGrid:
		from.dims = r.ints("remain_dims")
	case laysGrid:
		from.nodes, from.dims, from.reordered = 1, r.ints("dims"), r.int("reorder") != 0
		for _, length := range from.dims {
			from.nodes = times(from.nodes, int64(length))
		}
		if r.has("nodes") {
			from.nodes = int64(r.int("nodes"))
		}
	case links:
		// Only the leader's handle of the bridge means anything, so an unknown one makes no object.
		bridge := c.current[comms].get(r.handle("remotecomm"))
		from.link = &link{c.lastLink, r.int("localleader"), bridge, r.int("remoteleader"), r.int("tag")}
	}
	if r.action == findsParent && isNull(in, handle) {
		return
	}
	if o := c.add(in, handle, r.at+1, from); r.action == links { // its handle may be its parent's
		c.lastLink = o
	}
}
