package native

import "github.com/rankscope/rankscope/internal/trace"

// These mirror internal/probe/c/layout.h, where the kinds of need have the values of trace.OperationKind.
const (
	needJoin  = uint16(trace.Joining)
	needKinds = 0xf

	needSynchronous = 1 << 4
	needPartitioned = 1 << 5
	needRequested   = 1 << 6
	needExclusive   = 1 << 7
	needRestarted   = 1 << 8

	functionShift  = 48
	contextOpShift = 12
	knownMarks     = 2*trace.Guessed - 1
)

// toRank converts a peer as the probe writes it.
func toRank(peer uint64, ranks int32) trace.Rank {
	switch {
	case peer < uint64(ranks):
		return trace.Rank(peer)
	case peer == peerAny:
		return trace.AnyRank
	case peer == peerForeign:
		return trace.OtherJob
	case peer == peerNull:
		return trace.NullRank
	}
	return trace.NoRank
}

// pollingThreads gives the record of each thread that is in a run of empty polls.
func (f *rankFile) pollingThreads() map[uint16]record {
	polling := map[uint16]record{}
	for _, r := range f.records {
		if r.kind() == kindPolling && r.Count != 0 {
			polling[r.Thread] = r
		}
	}
	return polling
}

// waiter is a thread that is waiting, for the needs whose stamps lie in a range. See internal/probe/c/need.h.
type waiter struct {
	position    *trace.Position
	first, last int64
}

func (f *rankFile) waiters(p *trace.Process) map[uint16]waiter {
	waiters, polling := map[uint16]waiter{}, f.pollingThreads()
	positions := map[uint16]*trace.Position{}
	for i, number := range f.threadNumbers() {
		positions[number] = p.Threads[i].Last
	}
	for _, r := range f.records {
		position := positions[r.Thread]
		if r.kind() != kindThread || position == nil {
			continue
		}
		if run, polls := polling[r.Thread]; polls {
			position.Polling, position.PollingSince = true, f.time(uint64(run.Count))
			waiters[r.Thread] = waiter{position, run.Amount, r.Amount}
		} else if position.Inside {
			waiters[r.Thread] = waiter{position, r.Amount, r.Amount}
		}
	}
	return waiters
}

func (f *rankFile) addPending(p *trace.Process, find locate) {
	pending := &trace.Pending{Unlisted: f.Flags&flagUnlisted != 0, Arrivals: map[trace.Rank]int64{}}
	waiters := f.waiters(p)
	for _, r := range f.records {
		object, peer := trace.ObjectID(r.Site), toRank(uint64(r.item()), f.Ranks)
		switch r.kind() {
		case kindArrival:
			if peer >= 0 {
				pending.Arrivals[peer] += r.Count
			}
		case kindContext:
			pending.Objects = append(pending.Objects, trace.Membership{Object: object, Kind: trace.Op(r.Detail >> contextOpShift),
				Flags: trace.Flags(r.Detail) & knownMarks, Member: int32(r.item()), Size: int32(r.Amount & (1<<31 - 1)), Collectives: r.Count})
		case kindLock:
			pending.Locks = append(pending.Locks, trace.HeldLock{Object: object, Target: peer, Exclusive: r.Count != 0})
		case kindNeed:
			operation := toOperation(r, peer, find)
			if operation.Requested {
				pending.Requests = append(pending.Requests, operation)
			}
			if w, waits := waiters[r.Thread]; waits && w.first <= r.Amount && r.Amount <= w.last {
				w.position.Awaits = append(w.position.Awaits, operation)
			}
		}
	}
	p.Pending = pending
}

func toOperation(need record, peer trace.Rank, find locate) trace.Operation {
	o := trace.Operation{Kind: trace.OperationKind(need.Detail & needKinds), Object: trace.ObjectID(need.Site), Peer: peer,
		Region: trace.NoRegion, Exclusive: need.Detail&needExclusive != 0, Requested: need.Detail&needRequested != 0}
	switch o.Kind {
	case trace.Sending, trace.Receiving:
		o.Tag = int32(need.Count)
	case trace.Joining:
		o.Instance = need.Count & (1<<functionShift - 1)
		o.Region, _ = find(need)
	case trace.Locking, trace.Accessing, trace.Exposing, trace.Entering:
	default:
		o.Kind = trace.Opaque
	}
	if need.Detail&needRestarted != 0 {
		o.Tag = 1
	}
	if need.Detail&needSynchronous != 0 {
		o.Flags |= trace.Synchronous
	}
	if need.Detail&needPartitioned != 0 {
		o.Flags |= trace.Partitioned
	}
	return o
}
