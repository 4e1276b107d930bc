package waits

import "strings"

// Pattern is a kind of wait. docs/waits.md has their rules.
type Pattern uint8

const (
	LateSender Pattern = iota
	WrongOrder
	WrongOrderSameSource
	WrongOrderDifferentSource
	LateReceiver
	AtBarrier
	AtNxN
	LateBroadcast
	EarlyReduce
	EarlyScan
	AtOtherCollective
	AtCreate
	AtFree
	AtFence
	EarlyFence
	LatePost
	EarlyWait
	LateComplete
	LockContention
	ForProgress
	// Completion is no wait, but the tail of a collective after its first member has left.
	Completion

	// Patterns is their number.
	Patterns
)

var patternNames = [Patterns]string{
	LateSender: "late_sender", WrongOrder: "wrong_order", WrongOrderSameSource: "wrong_order_same_source",
	WrongOrderDifferentSource: "wrong_order_different_source", LateReceiver: "late_receiver",
	AtBarrier: "wait_at_barrier", AtNxN: "wait_at_n_x_n", LateBroadcast: "late_broadcast", EarlyReduce: "early_reduce",
	EarlyScan: "early_scan", AtOtherCollective: "wait_at_other_collective",
	AtCreate: "wait_at_create", AtFree: "wait_at_free", AtFence: "wait_at_fence", EarlyFence: "early_fence",
	LatePost: "late_post", EarlyWait: "early_wait", LateComplete: "late_complete", LockContention: "lock_contention",
	ForProgress: "wait_for_progress", Completion: "completion",
}

// Word is what JSON and CSV call the pattern.
func (p Pattern) Word() string { return patternNames[p] }

// Phrase is what people are shown.
func (p Pattern) Phrase() string { return strings.ReplaceAll(p.Word(), "_", " ") }

// PartOf gives the pattern whose time includes this one's, if there is one.
func (p Pattern) PartOf() (Pattern, bool) {
	switch p {
	case WrongOrder:
		return LateSender, true
	case WrongOrderSameSource, WrongOrderDifferentSource:
		return WrongOrder, true
	case EarlyFence:
		return AtFence, true
	case LateComplete:
		return EarlyWait, true
	}
	return p, false
}

// AddsUp reports whether it is one of those whose sum is the waiting time.
func (p Pattern) AddsUp() bool {
	_, isPart := p.PartOf()
	return !isPart && p != Completion
}
