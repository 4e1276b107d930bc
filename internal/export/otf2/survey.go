package otf2

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"unique"

	"github.com/rankscope/rankscope/internal/trace"
)

// sighting is what the events of one or more ranks show of an object.
type sighting struct {
	kind    objectKind
	certain bool     // of the kind, which is otherwise guessed from a function's name
	first   [2]int32 // the lowest rank that knows it, and how many objects that rank knew before
	size    int32
	parent  trace.ObjectID
	flags   trace.Flags // Inter
	places  []place     // who has created it
	users   rankBag     // who has used it, and their peers

	used, byMPI        bool // in the range
	created, destroyed bool // likewise
	allocated          bool
}

type place struct {
	rank   trace.Rank
	member int32
	second bool
}

// rankBag is a set that drops its repeats whenever it is full.
type rankBag []trace.Rank

func (b *rankBag) add(rank trace.Rank) {
	n := len(*b)
	if rank < 0 || n > 0 && (*b)[n-1] == rank {
		return
	}
	if n == cap(*b) && n >= 8 {
		*b = b.sorted()
		*b = slices.Grow(*b, len(*b))
	}
	*b = append(*b, rank)
}

func (b rankBag) sorted() []trace.Rank {
	slices.Sort(b)
	return slices.Compact(b)
}

func (s *sighting) noteKind(kind objectKind, certain bool) {
	if certain && !s.certain || certain == s.certain && kind > s.kind {
		s.kind, s.certain = kind, certain
	}
}

// merge gives the same result in any order, so that the archive does not depend on which rank is read first.
func (s *sighting) merge(other *sighting) {
	s.noteKind(other.kind, other.certain)
	if slices.Compare(other.first[:], s.first[:]) < 0 {
		s.first = other.first
	}
	s.size, s.parent, s.flags = max(s.size, other.size), max(s.parent, other.parent), s.flags|other.flags
	s.places = append(s.places, other.places...)
	for _, rank := range other.users {
		s.users.add(rank)
	}
	s.used, s.byMPI = s.used || other.used, s.byMPI || other.byMPI
	s.created, s.destroyed = s.created || other.created, s.destroyed || other.destroyed
	s.allocated = s.allocated || other.allocated
}

// surveyor reads one rank.
type surveyor struct {
	*archive
	rank      trace.Rank
	sightings map[trace.ObjectID]*sighting
	epochs    map[string]bool // the groups of posts and starts, by groupKey
	pauses    int             // that are not yet resumed at the start of the range
}

// survey reads up to the end of the range, and defines the objects that are used in it.
func (a *archive) survey(ctx context.Context, workers int) error {
	sightings, epochs := map[trace.ObjectID]*sighting{}, map[string]bool{}
	commands := make([]unique.Handle[string], len(a.ranks))
	var mutex sync.Mutex
	_, err := a.EachRank(ctx, workers, func(streams trace.Streams) error {
		p := streams.Process()
		s := surveyor{archive: a, rank: p.Rank, sightings: map[trace.ObjectID]*sighting{}, epochs: map[string]bool{}}
		for thread := 0; p.Trace != nil && thread < len(p.Threads); thread++ {
			s.readThread(ctx, streams, thread)
		}
		a.ranks[p.Rank].paused, commands[p.Rank] = s.pauses > 0, unique.Make(joinCommand(p.Command))
		mutex.Lock()
		defer mutex.Unlock()
		for id, found := range s.sightings {
			if known := sightings[id]; known != nil {
				known.merge(found)
			} else {
				sightings[id] = found
			}
		}
		for key := range s.epochs {
			epochs[key] = true
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	a.namePrograms(commands)
	a.defineObjects(sightings, epochs)
	return nil
}

func (s *surveyor) readThread(ctx context.Context, streams trace.Streams, thread int) {
	var epoch []trace.Rank
	var opening trace.Event
	endEpoch := func() {
		if opening.Kind != 0 {
			s.epochs[groupKey(epoch)], epoch, opening.Kind = true, epoch[:0], 0
		}
	}
	defer endEpoch()
	for batch := range streams.Events(thread, 0) {
		for i := range batch {
			e := &batch[i]
			if e.Time >= s.Within.Until {
				return
			}
			if opening.Kind != 0 && (e.Op != opening.Op || e.Object != opening.Object) {
				endEpoch()
			}
			switch early := e.Time < s.Within.From; {
			case e.Object != trace.NoObject && (!early || e.Kind == trace.Create):
				s.note(e, early)
				if e.Op == trace.WinPost || e.Op == trace.WinStart {
					opening, epoch = *e, s.withPeer(epoch, e.Peer)
				}
			case early && e.Kind == trace.Pause:
				s.pauses++
			case early && e.Kind == trace.Resume:
				s.pauses--
			}
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// withPeer adds to the group of an epoch.
func (a *archive) withPeer(group []trace.Rank, peer trace.Rank) []trace.Rank {
	if peer < 0 || len(group) >= len(a.ranks) {
		return group
	}
	return append(group, peer)
}

func (s *surveyor) sight(id trace.ObjectID) *sighting {
	found := s.sightings[id]
	if found == nil {
		found = &sighting{first: [2]int32{int32(s.rank), int32(len(s.sightings))}, users: rankBag{s.rank}}
		s.sightings[id] = found
	}
	return found
}

func (s *surveyor) note(e *trace.Event, early bool) {
	if e.Object == trace.World {
		return
	}
	if parent := e.Parent(); e.Kind == trace.Create && parent > trace.World && !early {
		from := s.sight(parent)
		from.used = true
		from.noteKind(communicator, false)
	}
	found := s.sight(e.Object)
	f := s.function(e.Region)
	found.used, found.byMPI, found.flags = found.used || !early, found.byMPI || f.isMPI, found.flags|e.Flags&trace.Inter
	found.size = max(found.size, e.Size)
	found.users.add(e.Peer)
	switch e.Kind {
	case trace.Create:
		found.noteKind(cmp.Or(kindCreated[e.Op], communicator), true)
		found.parent, found.created, found.allocated = e.Parent(), !early, f.allocates
		if len(found.places) == 0 {
			found.places = []place{{s.rank, e.Tag, e.Flags&trace.SecondGroup != 0}}
		}
	case trace.Send, trace.Post, trace.Receive, trace.Probe:
		found.noteKind(communicator, true)
	case trace.Access, trace.Synchronise:
		found.noteKind(window, true)
	case trace.IO:
		found.noteKind(file, true)
	case trace.Collective, trace.Free:
		found.noteKind(f.on, false)
		found.destroyed = found.destroyed || e.Kind == trace.Free
	}
}

var kindCreated = map[trace.Op]objectKind{trace.NewWindow: window, trace.NewFile: file}

// members lists an object's groups, if each member has told its place. Some have not where ranks were left out, were
// killed or belong to another job.
func (s *sighting) members() (group trace.Group, known bool) {
	if len(s.places) == 0 && s.size == 1 && len(s.users.sorted()) == 1 {
		return trace.Group{Members: s.users[:1]}, true // MPI_COMM_SELF, which nobody creates
	}
	slices.SortFunc(s.places, func(a, b place) int { return cmp.Compare(a.member, b.member) })
	for _, p := range s.places {
		list := &group.Members
		if p.second {
			list = &group.Second
		}
		if int(p.member) != len(*list) {
			return trace.Group{}, false
		}
		*list = append(*list, p.rank)
	}
	return group, len(group.Members) > 0 && len(s.places) == int(s.size) && (s.flags&trace.Inter != 0) == (len(group.Second) > 0)
}
