package match

import (
	"context"
	"fmt"

	"github.com/rankscope/rankscope/internal/trace"
)

const (
	// maxHeld events of one call wait for its Leave. A call with more is taken to return at the time of the last.
	maxHeld = 1 << 14
	// maxNesting MPI calls may be open inside each other. Events in deeper ones count as outside any.
	maxNesting = 1 << 10
)

// role is what matching has to know of a region.
type role uint8

const (
	notMPI role = iota
	plainCall
	blockingReceive // it takes a place in the order, but has no event until it returns
	claimedReceive  // its Post adds nothing to the Probe that claimed the message
	initialiser     // ranks need not choose the same one
)

func rolesOf(regions []trace.Region) []role {
	roles := make([]role, len(regions))
	for i, region := range regions {
		if region.Paradigm != trace.MPI {
			continue
		}
		switch region.Name {
		case "MPI_Recv", "MPI_Sendrecv", "MPI_Sendrecv_replace":
			roles[i] = blockingReceive
		case "MPI_Imrecv":
			roles[i] = claimedReceive
		case "MPI_Init", "MPI_Init_thread":
			roles[i] = initialiser
		default:
			roles[i] = plainCall
		}
	}
	return roles
}

func (j *job) role(region trace.RegionID) role {
	if uint(region) < uint(len(j.roles)) {
		return j.roles[region]
	}
	return notMPI
}

// frame is an MPI call that is open.
type frame struct {
	call   Call
	serial int64
	depth  int // among all regions
	held   int // where its events start in resolver.held
}

type heldEvent struct {
	trace.Event
	serial int64
}

// readRank adds a rank's operations to the tables, and returns warnings.
func (r *resolver) readRank(ctx context.Context, rank trace.Rank) ([]string, error) {
	streams, err := r.run.Streams(rank)
	if err != nil {
		return []string{fmt.Sprintf("the messages of rank %d are left out: %v", rank, err)}, nil
	}
	if streams == nil {
		return nil, nil
	}
	defer streams.Close()
	process := streams.Process()
	if process.Trace == nil {
		return streams.Damage(), nil
	}
	r.rank, r.serial, r.pauses, r.own = rank, 0, r.pauses[:0], &r.trust[rank]
	r.own.begin(process)
	for thread := range process.Threads {
		r.thread = int32(thread)
		for events := range streams.Events(thread, 0) {
			if err := r.store.Interrupted(ctx); err != nil {
				return nil, err
			}
			r.readEvents(events)
		}
		r.cutOff(process.Threads[thread].Last)
	}
	r.own.end(process)
	r.resolveRest(ctx)
	return streams.Damage(), r.store.Interrupted(ctx)
}

// readEvents holds each event back until its call returns, and then passes both on.
func (r *resolver) readEvents(events []trace.Event) {
	for i := range events {
		e := &events[i]
		r.serial++
		switch e.Kind {
		case trace.Enter:
			r.depth++
			if r.role(e.Region) != notMPI && len(r.frames) < maxNesting {
				r.frames = append(r.frames, frame{Call{e.Time, trace.EndOfTime, r.thread, e.Region, e.Site}, r.serial, r.depth, len(r.held)})
			}
		case trace.Leave:
			if f := r.innermost(); f != nil {
				r.release(f, e.Time)
				r.frames = r.frames[:len(r.frames)-1]
			}
			r.depth--
		case trace.Send, trace.Receive, trace.Collective:
			r.hold(e)
		case trace.Post:
			if r.role(e.Region) != claimedReceive {
				r.hold(e)
			}
		case trace.Probe, trace.Complete, trace.Cancel, trace.Abandon:
			if e.Request != 0 {
				r.hold(e)
			}
		case trace.Pause:
			r.notePause(moment{e.Time, r.serial})
		case trace.Lost:
			r.own.noteGap(moment{e.Time, r.serial})
			r.cutOff(nil)
		}
	}
}

// innermost is the call in which the thread is, or nil if its innermost region is no MPI call.
func (r *resolver) innermost() *frame {
	if n := len(r.frames); n > 0 && r.frames[n-1].depth == r.depth {
		return &r.frames[n-1]
	}
	return nil
}

func (r *resolver) hold(e *trace.Event) {
	f := r.innermost()
	if f == nil {
		r.take(e, r.serial, &Call{e.Time, e.Time, r.thread, e.Region, e.Site})
		return
	}
	r.held = append(r.held, heldEvent{*e, r.serial})
	if len(r.held) >= maxHeld {
		r.release(f, e.Time)
	}
}

func (r *resolver) release(f *frame, leave trace.Time) {
	f.call.Leave = leave
	for i := f.held; i < len(r.held); i++ {
		r.take(&r.held[i].Event, r.held[i].serial, &f.call)
	}
	r.held = r.held[:f.held]
}

// cutOff gives up on the calls that are open where a thread's events break off. The position, if there is one,
// may tell what a blocking receive among them was waiting for.
func (r *resolver) cutOff(last *trace.Position) {
	for i := len(r.frames) - 1; i >= 0; i-- {
		f := &r.frames[i]
		leave, received := trace.EndOfTime, false
		for _, e := range r.held[f.held:] {
			if stageOf(e.Kind) == ending {
				leave, received = e.Time, received || e.Kind == trace.Receive
			}
			received = received || e.Kind == trace.Post // which holds its place
		}
		if r.role(f.call.Region) == blockingReceive && !received {
			r.own.noteHole(holeOfCall(f, last))
		}
		r.release(f, leave)
	}
	r.frames, r.depth = r.frames[:0], 0
}

func holeOfCall(f *frame, last *trace.Position) hole {
	at := moment{f.call.Enter, f.serial}
	if last != nil && last.Inside && last.Region == f.call.Region && last.Since == f.call.Enter {
		for _, op := range last.Awaits {
			if op.Kind == trace.Receiving {
				return hole{envelope{op.Object, op.Peer, op.Tag}, at}
			}
		}
	}
	return hole{anyEnvelope, at}
}
