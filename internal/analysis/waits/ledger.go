package waits

import (
	"slices"
	"time"
)

// ledger has a thread's time in each activity, and can tell how much of it passed between any two marks.
//
// A mark is only a number, and costs nothing to take. The first time that an activity is added to after one, it notes its
// total so far, and moves to the front of a list. So a question walks just the activities that were touched since its mark.
// Notes that no mark needs any more are dropped now and then; see sweep.prune.
type ledger struct {
	accounts []account // by slot
	front    int32     // the slot touched last, or noSlot
	stamp    int64     // of the latest mark
	notes    int       // of all accounts
}

type account struct {
	total        time.Duration
	visits       int64
	stamp        int64 // of its last note
	newer, older int32
	activity     int32 // its id
	isBetween    bool
	notes        []note
}

// note is an account's total before anything was added under a stamp.
type note struct {
	stamp int64
	total time.Duration
}

func newLedger(activities []*Activity) ledger {
	l := ledger{accounts: make([]account, len(activities)), front: noSlot, stamp: 1}
	for i, a := range activities {
		l.accounts[i] = account{newer: noSlot, older: noSlot, activity: a.id, isBetween: a.Kind == Between}
	}
	return l
}

func (l *ledger) add(slot int32, d time.Duration) {
	a := &l.accounts[slot]
	if a.stamp != l.stamp {
		l.touch(slot, a)
	}
	a.total, a.visits = a.total+d, a.visits+1
}

func (l *ledger) touch(slot int32, a *account) {
	a.stamp, a.notes = l.stamp, append(a.notes, note{l.stamp, a.total})
	if l.notes++; l.front == slot {
		return
	}
	if a.newer != noSlot {
		l.accounts[a.newer].older = a.older
	}
	if a.older != noSlot {
		l.accounts[a.older].newer = a.newer
	}
	if a.newer, a.older = noSlot, l.front; l.front != noSlot {
		l.accounts[l.front].newer = slot
	}
	l.front = slot
}

func (l *ledger) mark() int64 {
	l.stamp++
	return l.stamp
}

// at gives the total at a mark.
func (a *account) at(stamp int64) time.Duration {
	if a.stamp < stamp || len(a.notes) == 0 {
		return a.total
	}
	// The first note at or after the stamp is nearly always among the last, so the search gallops from there.
	known, step := len(a.notes)-1, 1
	for ; known >= step && a.notes[known-step].stamp >= stamp; step *= 2 {
		known -= step
	}
	for step /= 2; step > 0; step /= 2 {
		if known >= step && a.notes[known-step].stamp >= stamp {
			known -= step
		}
	}
	return a.notes[known].total
}

// prune keeps the notes that these marks need.
func (l *ledger) prune(stamps []int64) {
	slices.Sort(stamps)
	l.notes = 0
	for i := range l.accounts {
		a := &l.accounts[i]
		kept, left := a.notes[:0], stamps
		for j, n := range a.notes {
			if len(left) > 0 && left[0] <= n.stamp || j == len(a.notes)-1 {
				kept = append(kept, n)
				later, _ := slices.BinarySearch(left, n.stamp+1)
				left = left[later:]
			}
		}
		a.notes, l.notes = kept, l.notes+len(kept)
	}
}
