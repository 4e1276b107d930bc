package status

import (
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// The recording shows which operations a call waits for, but not which of them the library has completed. So each
// becomes a need with a grade. A call is stuck if a need that is certainly unmet has stuck providers. Failing that,
// a call that has lasted must have some unmet need, so it is stuck if the providers of all that may be unmet are.
//
// Certain needs rest on counts alone. Around a cycle of them each rank can return only after the next has, whenever
// each was read or killed. The others count only if waiter and providers stood still together: a rank killed in a
// receive may have been sent its message just after.
type need struct {
	grade grade
	group
	doubt doubt
	// evident marks a need that is shown beside the certain ones, though it proves no more than a possible one.
	evident bool
}

type grade uint8

const (
	met      grade = iota
	underWay       // it needs only time, or something of which we know nothing
	perhaps
	certain
)

// group is the ranks that can meet a need.
type group struct {
	node  nodeID
	ranks RankList
	needs Needs
}

func (j *job) exists(peer trace.Rank) bool { return peer >= 0 && int(peer) < len(j.ranks) }

func one(peer trace.Rank) group { return group{nodeID(peer), listOf(peer), NeedsAll} }

func (j *job) groupOf(needs Needs, ranks []trace.Rank) group {
	children := make([]nodeID, len(ranks))
	for i, r := range ranks {
		children[i] = nodeID(r)
	}
	if len(ranks) == 1 {
		return one(ranks[0])
	}
	return group{j.add(node{children: children, any: needs != NeedsAll}), listOf(ranks...), needs}
}

func (j *job) name(region trace.RegionID) string {
	if region < 0 || int(region) >= len(j.Regions) {
		return "an MPI call"
	}
	return j.Regions[region].Name
}

func (j *job) isIn(r *rank, function string) bool {
	return slices.ContainsFunc(r.threads, func(t *thread) bool { return t.InMPI && j.name(t.Region) == function })
}

func (r *rank) inMPI() bool { return len(r.threads) > 0 && r.threads[0].InMPI }

func (j *job) buildGraph() {
	j.nodes = make([]node, len(j.ranks))
	j.free = j.allOf()
	j.indexMessages()
	j.indexObjects()
	for id := range j.ranks {
		children := j.waitsOf(&j.ranks[id])
		j.nodes[id].children, j.nodes[id].any = children, true
	}
}

// waitsOf gives the nodes of which any one lets a rank act again.
func (j *job) waitsOf(r *rank) []nodeID {
	if r.State == trace.Finished {
		return nil
	}
	var waits []nodeID
	var d doubt
	for _, t := range r.threads {
		if t.InMPI {
			waits = append(waits, j.waitOf(r, t))
		} else if r.Concurrent { // otherwise no thread may call MPI while another is in it
			d = otherThreads
		}
	}
	if len(waits) == 0 || r.moved || r.Gaps.Stale {
		return []nodeID{j.free}
	}
	// A thread that has yet to make its first call is invisible, so it is at least given time.
	if r.Concurrent && r.seen.Sub(r.still.from) < patience {
		d |= tooShort
	}
	for i := range waits {
		waits[i] = j.doubted(d, waits[i])
	}
	return waits
}

// waitOf makes the node of a thread that is in MPI, and notes for whom it waits.
func (j *job) waitOf(r *rank, t *thread) nodeID {
	name := j.name(t.Region)
	endsWithOne := strings.HasSuffix(name, "any") || strings.HasSuffix(name, "some") || t.Polling && !strings.HasSuffix(name, "all")
	needs := j.needsOf(r, t, endsWithOne)
	t.show(needs, endsWithOne)

	var sure, unsure, moving []nodeID
	var d doubt
	busy := r.Pending.Unlisted && slices.ContainsFunc(t.awaits, func(op trace.Operation) bool { return op.Requested })
	for _, n := range needs {
		switch {
		case n.grade == certain:
			sure = append(sure, j.doubted(n.doubt, n.node))
		case n.grade == perhaps:
			unsure = append(unsure, j.doubted(n.doubt, n.node))
		case endsWithOne:
			return j.free
		case n.grade == underWay:
			if busy = true; n.needs != "" {
				moving = append(moving, n.node)
			}
		}
	}
	t.surelyWaits = len(sure) > 0
	var wait nodeID
	byTime := t.Polling
	switch {
	case len(sure)+len(unsure) == 0:
		return j.free
	case len(sure) > 0 && !endsWithOne:
		wait, busy = j.allOf(sure...), false
	case len(unsure) == 0:
		wait = j.anyOf(sure...)
	default:
		wait, byTime = j.anyOf(slices.Concat(sure, unsure, moving)...), true
	}
	if busy {
		d |= unrecorded
	}
	if t.Polling {
		d |= polls
	}
	if byTime && j.standstill(t).length() < patience {
		d |= tooShort
	}
	// A call in which a rank died at once may have been failing, or returning.
	const instant = 100 * time.Millisecond
	if !r.Died.IsZero() && r.at(r.Died).Sub(t.still.from) < instant {
		d |= tooShort
	}
	return j.doubted(d, wait)
}

// standstill is the time in which neither a thread nor any rank that takes part in its call has moved. That includes
// those that have done their part, since one of them may have been the reason for a long wait until just now.
func (j *job) standstill(t *thread) period {
	still := t.still
	for _, op := range t.awaits {
		manyTakePart := op.Kind == trace.Joining || op.Kind == trace.Locking || op.Kind == trace.Accessing || op.Peer == trace.AnyRank
		if !manyTakePart && j.exists(op.Peer) {
			still = still.overlap(j.ranks[op.Peer].still)
		} else if o := j.object(op.Object); o != nil && manyTakePart {
			still = still.overlap(o.still)
		}
	}
	return still
}

func (j *job) needsOf(r *rank, t *thread, endsWithOne bool) []need {
	if j.name(t.Region) == "MPI_Finalize" {
		return j.finalising(t)
	}
	wanted := map[trace.Rank]int64{} // how many messages from each sender it takes to end the call
	for _, op := range t.awaits {
		if op.Kind == trace.Receiving && (!endsWithOne || wanted[op.Peer] == 0) {
			wanted[op.Peer]++
		}
	}
	var needs []need
	for _, op := range t.awaits {
		switch {
		case op.Kind == trace.Joining:
			needs = append(needs, j.joining(t, op)...)
		case op.Kind == trace.Receiving && op.Peer == trace.AnyRank:
			needs = append(needs, j.receivingFromAny(r, t, op, wanted[op.Peer]))
		case op.Kind == trace.Locking || op.Kind == trace.Accessing:
			needs = append(needs, j.locking(r, op))
		case op.Kind == trace.Opaque || !j.exists(op.Peer):
			needs = append(needs, need{grade: underWay})
		case op.Kind == trace.Receiving:
			needs = append(needs, j.receiving(r, t, op, wanted[op.Peer]))
		case op.Kind == trace.Sending:
			needs = append(needs, j.sending(r, op))
		default:
			needs = append(needs, j.synchronising(r, t, op))
		}
	}
	return needs
}

// show notes the ranks that are really missing: those of the best-known needs, and of no others.
func (t *thread) show(needs []need, endsWithOne bool) {
	best := underWay
	for _, n := range needs {
		if n.evident {
			n.grade = certain
		}
		best = max(best, n.grade)
	}
	shown := 0
	for _, n := range needs {
		if n.ranks.Empty() || n.grade == met || n.grade != best && !n.evident && !endsWithOne {
			continue
		}
		t.Waiting.Add(n.ranks)
		switch shown++; {
		case shown == 1:
			t.Needs = n.needs
		case endsWithOne:
			t.Needs = NeedsAny
		case best != certain || t.Needs != n.needs:
			t.Needs = NeedsSome
		}
	}
}
