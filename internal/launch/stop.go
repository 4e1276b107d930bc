package launch

import (
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/format/native"
)

// endingSignals ask a job to end. The others that we relay often ask for a checkpoint.
var endingSignals = []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGXCPU}

// signalled is told of each signal before it is relayed, and must not delay that.
func (k *keeper) signalled(signal syscall.Signal) {
	at := time.Now()
	k.received[signal] = at
	if slices.Contains(endingSignals, signal) {
		k.toldToEnd = true
		k.writing.Go(func() { k.recordStop(signal, at) })
	}
}

func (k *keeper) recordStop(signal syscall.Signal, at time.Time) {
	const survived = time.Minute // a signal that the job has outlived by this much did not end it
	if k.underLauncher && answersACrash(at, k.watch.seen()) {
		return
	}
	k.updateManifest(func(m *native.Manifest) {
		if m.Stopped.IsZero() || !m.OnHang && (at.Before(m.Stopped) || at.Sub(m.Stopped) > survived) {
			m.Stopped, m.StopSignal = at, unix.SignalName(signal)
		}
	})
}

// answersACrash reports whether a signal from the launcher follows from a death on this host. A signal to the whole
// job reaches its processes one by one, so a rank that died only just before we got it may have died of it.
func answersACrash(received time.Time, ranks []watchedRank) bool {
	const sameSignal, slowestAnswer = 20 * time.Millisecond, 10 * time.Second
	return slices.ContainsFunc(ranks, func(rank watchedRank) bool {
		earlier := received.Sub(rank.died)
		return earlier > sameSignal && earlier < slowestAnswer
	})
}
