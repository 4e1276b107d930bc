package status

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/trace"
)

// instance is the nth collective call on an object. In a correct program its members all make the same call.
type instance struct {
	calls  map[call]*gathering
	bySize []*gathering
	inside map[trace.Rank]bool
	all    *group // all who are inside, if they make too many different calls to keep apart
}

// mostRivals bounds the different calls that are told apart at one instance: each rank may name itself as the root.
const mostRivals = 8

type call struct {
	region trace.RegionID
	root   trace.Rank
	start  int32 // of a persistent one
}

// gathering is the ranks that have one call open at one instance.
type gathering struct {
	call
	object  trace.ObjectID
	ranks   []trace.Rank
	idle    []trace.Rank // those of them that are outside MPI, and so may not be doing their part
	waiters []*thread

	missing   RankList     // have not entered the instance
	rivals    []*gathering // make another call at it
	strangers []trace.Rank // have got past it with another call
	unknown   int          // members that we cannot name

	judged bool
	asRoot []need
	asRest []need
	all    *group // its own ranks
}

func (o *object) callOf(op trace.Operation) call {
	if o.flags&trace.Inter != 0 { // the two groups name the root differently
		op.Peer = trace.NoRank
	}
	return call{op.Region, op.Peer, op.Tag}
}

func (o *object) gather(r *rank, op trace.Operation) (*instance, *gathering) {
	in := o.gatherings[op.Instance]
	if in == nil {
		in = put(&o.gatherings, op.Instance, &instance{})
	}
	c := o.callOf(op)
	g := in.calls[c]
	if g == nil {
		g = put(&in.calls, c, &gathering{call: c, object: op.Object})
	}
	if !in.inside[r.Rank] {
		put(&in.inside, r.Rank, true)
		if g.ranks = append(g.ranks, r.Rank); !r.inMPI() {
			g.idle = append(g.idle, r.Rank)
		}
	}
	return in, g
}

func (j *job) indexCollectives(r *rank) {
	for _, op := range r.open {
		if o := j.objects[op.Object]; o != nil && op.Kind == trace.Joining {
			o.gather(r, op)
		}
	}
}

// laggards has nodes for the first k members of an object, for every k. Behind a slow rank each member may wait at
// another instance, and a list for each would grow with the square of their number.
type laggards struct {
	ranks       []trace.Rank
	all, anyOne []nodeID
}

// notEntered gives the members that have not reached an instance.
func (j *job) notEntered(o *object, instance int64, needs Needs) group {
	if o.laggards == nil {
		o.laggards = &laggards{ranks: make([]trace.Rank, 0, len(o.members))}
	}
	l := o.laggards
	count := sort.Search(len(o.members), func(i int) bool { return o.members[i].collectives > instance })
	for i := len(l.ranks); i < count; i++ {
		id := nodeID(o.members[i].rank)
		all, anyOne := id, id
		if i > 0 {
			all, anyOne = j.allOf(l.all[i-1], id), j.anyOf(l.anyOne[i-1], id)
		}
		l.ranks, l.all, l.anyOne = append(l.ranks, o.members[i].rank), append(l.all, all), append(l.anyOne, anyOne)
	}
	switch {
	case count == 0:
		return group{}
	case needs == NeedsAll || count == 1:
		return group{l.all[count-1], listOf(l.ranks[:count]...), NeedsAll}
	}
	return group{l.anyOne[count-1], listOf(l.ranks[:count]...), needs}
}

// reach says whose entry a member of a collective has to wait for.
type reach uint8

const (
	someMembers reach = iota // those that the arguments or the library's tree decide
	everyMember
	fromRoot // and perhaps others on the way
	toRoot
)

var reaches = map[string]reach{
	"barrier": everyMember, "allreduce": everyMember, "allgather": everyMember, "alltoall": everyMember,
	"reduce_scatter_block": everyMember, "comm_split": everyMember, "comm_split_type": everyMember,
	"bcast": fromRoot, "scatter": fromRoot, "gather": toRoot, "reduce": toRoot,
}

// plainName turns "MPI_Ibcast" and "MPI_Bcast_init" into "bcast".
func plainName(function string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(strings.TrimPrefix(function, "MPI_")), "i"), "_init")
}

func (j *job) joining(t *thread, op trace.Operation) []need {
	o := j.object(op.Object)
	if o == nil {
		return []need{{grade: underWay}}
	}
	in, g := o.gather(&j.ranks[t.rank], op)
	if !g.judged {
		j.judge(o, op.Instance, in, g)
	}
	if t.gathering == nil {
		t.gathering, g.waiters = g, append(g.waiters, t)
	}
	needs := slices.Clone(g.asRest)
	if t.rank == g.root {
		needs = slices.Clone(g.asRoot)
	}
	for i := range needs {
		needs[i].ranks = needs[i].ranks.without(t.rank)
	}
	return needs
}

// judge works out the needs of all who make one call at one instance.
func (j *job) judge(o *object, number int64, in *instance, g *gathering) {
	g.judged, g.unknown = true, o.unknown
	g.missing = j.notEntered(o, number, NeedsAll).ranks
	j.findDissent(o, number, in, g)
	reach := reaches[plainName(j.name(g.region))]
	if o.flags&trace.Inter != 0 {
		reach = someMembers
	}
	g.asRest = j.collectiveNeeds(o, number, in, g, reach == everyMember)
	g.asRoot = g.asRest
	switch {
	case reach == toRoot:
		g.asRoot = j.collectiveNeeds(o, number, in, g, true)
	case reach == fromRoot && j.exists(g.root) && j.ranks[g.root].hasNotEntered(g.object, number):
		g.asRest = append([]need{{grade: certain, group: one(g.root), doubt: o.doubt()}}, g.asRest...)
	}
}

func (r *rank) hasNotEntered(object trace.ObjectID, instance int64) bool {
	return r.State != "" && slices.ContainsFunc(r.Pending.Objects, func(m trace.Membership) bool {
		return m.Object == object && m.Collectives <= instance
	})
}

// doubt is there if two objects with the same members may have been taken for one.
func (o *object) doubt() doubt {
	if o.flags&trace.Guessed != 0 {
		return unrecorded
	}
	return proven
}

// findDissent looks for members that make, or made, another call at the instance.
func (j *job) findDissent(o *object, number int64, in *instance, g *gathering) {
	// Libraries let members mix the forms of a collective read or write.
	if f, _ := mpi.Lookup(j.name(g.region)); f.Class == mpi.FileIO || g.start > 0 {
		return
	}
	if in.bySize == nil {
		for _, other := range in.calls {
			if len(other.ranks) > 0 {
				in.bySize = append(in.bySize, other)
			}
		}
		slices.SortFunc(in.bySize, func(a, b *gathering) int {
			return cmp.Or(len(b.ranks)-len(a.ranks), cmp.Compare(a.ranks[0], b.ranks[0]))
		})
	}
	for _, other := range in.bySize[:min(len(in.bySize), mostRivals)] {
		if other.region != g.region || other.root != g.root {
			g.rivals = append(g.rivals, other)
		}
	}
	if len(in.bySize) > mostRivals {
		if in.all == nil {
			in.all = new(j.groupOf(NeedsAll, slices.Sorted(maps.Keys(in.inside))))
		}
		return
	}
	never, known := o.strangers[g.region]
	if !known {
		for _, m := range o.members {
			r := &j.ranks[m.rank]
			if _, called := slices.BinarySearch(r.called, g.region); !called && r.counted {
				never = append(never, m)
			}
		}
		put(&o.strangers, g.region, never)
	}
	for i := len(never) - 1; i >= 0 && never[i].collectives > number; i-- {
		if !in.inside[never[i].rank] {
			g.strangers = append(g.strangers, never[i].rank)
		}
	}
	slices.Sort(g.strangers)
}

func (j *job) collectiveNeeds(o *object, number int64, in *instance, g *gathering, needsAll bool) []need {
	grade, how := perhaps, NeedsSome
	if needsAll {
		grade, how = certain, NeedsAll
	}
	var needs []need
	add := func(ranks group, d doubt) {
		needs = append(needs, need{grade: grade, group: ranks, doubt: d | o.doubt()})
	}
	if !g.missing.Empty() {
		add(j.notEntered(o, number, how), proven)
	}
	// Some pairs of different calls do end, so dissent has to last.
	dissent := func(ranks group) {
		if o.still.length() < patience {
			add(ranks, tooShort)
		} else {
			add(ranks, proven)
		}
	}
	for _, rival := range g.rivals {
		if in.all != nil {
			dissent(*in.all)
			break
		}
		if rival.all == nil {
			rival.all = new(j.groupOf(NeedsAll, rival.ranks))
		}
		dissent(*rival.all)
	}
	if len(g.strangers) > 0 {
		dissent(j.groupOf(NeedsAll, g.strangers))
	}
	if len(needs) == 0 {
		needs = j.departed(o, number, in, g, needsAll)
	}
	if len(g.idle) > 0 {
		needs = append(needs, need{grade: underWay, group: j.groupOf(NeedsSome, g.idle)})
	} else if o.unknown > 0 && reaches[plainName(j.name(g.region))] == everyMember {
		needs = append(needs, need{grade: perhaps, group: group{node: j.everybody().anyone}, doubt: unrecorded})
	} else if len(needs) == 0 || o.unknown > 0 || j.unreadable(o) {
		needs = append(needs, need{grade: underWay})
	}
	return needs
}

// departed is the need of a call that no member is yet to enter: those that are past it may have made another in
// its place. It is as likely that they did their part and data is still moving, unless it is a barrier.
func (j *job) departed(o *object, number int64, in *instance, g *gathering, needsAll bool) []need {
	var ranks []trace.Rank
	name := j.name(g.region)
	switch reach := reaches[plainName(name)]; {
	case needsAll && g.start == 0:
		ranks = slices.Clone(o.absent)
		for _, m := range o.members {
			if m.collectives > number && !in.inside[m.rank] {
				ranks = append(ranks, m.rank)
			}
		}
	case reach == fromRoot && j.exists(g.root) && !in.inside[g.root]:
		ranks = []trace.Rank{g.root}
	case g.start > 0 && reach == everyMember: // the counts do not cover starts, so these may be ahead or behind
		for _, m := range o.members {
			if !in.inside[m.rank] {
				ranks = append(ranks, m.rank)
			}
		}
	}
	if len(ranks) == 0 {
		return nil
	}
	n := need{grade: perhaps, group: j.groupOf(NeedsSome, ranks), doubt: unrecorded}
	if name == "MPI_Barrier" {
		n.doubt = o.doubt()
	} else if reaches[plainName(name)] != everyMember {
		n.grade = underWay
	}
	return []need{n}
}

func (j *job) unreadable(o *object) bool {
	if o.hasUnread == nil {
		o.hasUnread = new(slices.ContainsFunc(o.absent, func(id trace.Rank) bool { return j.ranks[id].unlisted() }))
	}
	return *o.hasUnread
}

// finalising is the need of a rank in MPI_Finalize. Not every library waits there, but the rank will never act again.
func (j *job) finalising(t *thread) []need {
	if j.finalisers == nil {
		j.finalisers = &gathering{call: call{t.Region, trace.NoRank, 0}, asRest: []need{{grade: underWay}}}
		var missing []trace.Rank
		for id := range j.ranks {
			if r := &j.ranks[id]; r.State != trace.Finished && !j.isIn(r, "MPI_Finalize") {
				missing = append(missing, r.Rank)
			}
		}
		if len(missing) > 0 {
			j.finalisers.missing = listOf(missing...)
			j.finalisers.asRest = []need{{grade: certain, group: j.groupOf(NeedsAll, missing)}}
		}
	}
	t.gathering, j.finalisers.waiters = j.finalisers, append(j.finalisers.waiters, t)
	return j.finalisers.asRest
}
