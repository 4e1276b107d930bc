package waitstest

import "github.com/rankscope/rankscope/internal/trace"

// Op is an event in a call. It moves 8 bytes on MPI_COMM_WORLD with tag 0 and no request, unless its methods change that.
type Op trace.Event

func message(kind trace.Kind, peer trace.Rank) Op {
	return Op{Kind: kind, Object: trace.World, Peer: peer, Bytes: 8}
}

// Send is a message to a rank.
func Send(to trace.Rank) Op { return message(trace.Send, to) }

// Post begins a receive, and needs a request.
func Post(from trace.Rank) Op { return message(trace.Post, from) }

// Receive is the arrival of a message.
func Receive(from trace.Rank) Op { return message(trace.Receive, from) }

// Probe finds a message, and with a request claims it.
func Probe(from trace.Rank) Op { return message(trace.Probe, from) }

// Collective is the rank's next collective call.
func Collective() Op { return Rooted(trace.NoRank) }

// Rooted is a Collective with a root.
func Rooted(root trace.Rank) Op {
	return Op{Kind: trace.Collective, Object: trace.World, Peer: root, Bytes: 8, Received: 8}
}

// Start is the nth start, from 1, of the persistent collective that was made by the call with a number.
func Start(number int64, nth int32) Op {
	o := Collective()
	o.Number, o.Tag = number, nth
	return o
}

// Complete ends a send or a collective.
func Complete(request trace.RequestID) Op {
	return Op{Kind: trace.Complete, Peer: trace.NoRank, Request: request}
}

// Cancel ends a request that moved nothing.
func Cancel(request trace.RequestID) Op {
	return Op{Kind: trace.Cancel, Peer: trace.NoRank, Request: request}
}

// Put writes to a rank's part of a window.
func Put(window trace.ObjectID, target trace.Rank) Op {
	return Op{Kind: trace.Access, Op: trace.Put, Object: window, Peer: target, Bytes: 8}
}

// Sync is a step of an epoch, such as trace.WinPost or trace.Unlock.
func Sync(window trace.ObjectID, what trace.Op, peer trace.Rank) Op {
	return Op{Kind: trace.Synchronise, Op: what, Object: window, Peer: peer}
}

// On gives it another communicator, or a window.
func (o Op) On(object trace.ObjectID) Op { o.Object = object; return o }

// Tagged gives it a tag.
func (o Op) Tagged(tag int32) Op { o.Tag = tag; return o }

// As gives it a request.
func (o Op) As(request trace.RequestID) Op { o.Request = request; return o }

// With adds flags.
func (o Op) With(flags trace.Flags) Op { o.Flags |= flags; return o }

// Empty makes it move no bytes.
func (o Op) Empty() Op { o.Bytes, o.Received = 0, 0; return o }

func (o Op) ends() bool {
	return o.Kind == trace.Receive || o.Kind == trace.Probe || o.Kind >= trace.Complete && o.Kind <= trace.Abandon
}
