package launch

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/format/native"
)

// MinHangAfter is the shortest time without progress that can count as a hang.
const MinHangAfter = 100 * time.Millisecond

// heartbeat is how often ranks show their progress, and how often we look.
func heartbeat(hangAfter time.Duration) time.Duration { return hangAfter / 4 }

// stall is how long a launch has stood still.
type stall struct {
	stamp uint64
	idle  time.Duration
	told  bool
}

// stalls follows the launches that are running, by folder.
type stalls map[string]stall

// update takes the stamps of the running launches, some time after the last. It returns those that have newly
// been idle for the period, and whether all have been.
func (s stalls) update(stamps map[string]uint64, passed, period time.Duration) (fresh []string, all bool) {
	all = len(stamps) > 0
	for launch := range s {
		if _, running := stamps[launch]; !running {
			delete(s, launch)
		}
	}
	for launch, stamp := range stamps {
		now, known := s[launch]
		if now.idle += passed; !known || stamp != now.stamp {
			now = stall{stamp: stamp}
		}
		if now.idle >= period && !now.told {
			now.told, fresh = true, append(fresh, launch)
		}
		s[launch], all = now, all && now.idle >= period
	}
	return fresh, all
}

// restart makes the time so far count for nothing.
func (s stalls) restart() {
	for launch, old := range s {
		s[launch] = stall{stamp: old.stamp, told: old.told}
	}
}

// watchProgress tells of each stall until the command ends, or returns true if the job is to be killed.
// It adds up its own sleeps and reads no clock, so a suspension counts for one sleep at the most, and for nothing
// if it is noticed: by SIGCONT, by oversleeping (a frozen cgroup sends no signal), or by seeing stopped ranks.
func (k *keeper) watchProgress() (kill bool) {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	interval, s := heartbeat(k.HangAfter)+time.Microsecond, stalls{}
	for {
		asleep := time.Now()
		if !k.sleep(interval) {
			return false
		}
		overslept := time.Since(asleep) > interval+max(interval, time.Second)
		stamps, partial := k.stamps()
		passed := interval
		if overslept || len(resumed) > 0 || k.ranksAreStopped() {
			s.restart()
			passed = 0
			if len(resumed) > 0 {
				<-resumed
			}
		}
		fresh, all := s.update(stamps, passed, k.HangAfter)
		for _, launch := range fresh {
			k.diagnose(launch)
			if partial && k.KillOnHang {
				k.Say("the job is left running despite --kill-on-hang, because the ranks that have no recording may be making progress.")
			}
		}
		// A launch that stands still may be waiting for another, as a parent does for the job that it spawned.
		if all && k.KillOnHang && !partial {
			return true
		}
	}
}

func (k *keeper) stamps() (stamps map[string]uint64, partial bool) {
	stamps = map[string]uint64{}
	for _, launch := range native.Launches(k.folder) {
		if pulse := native.Progress(launch); pulse.Running {
			stamps[launch], partial = pulse.Stamp, partial || pulse.Partial
		}
	}
	return stamps, partial
}

// ranksAreStopped sees a suspension that has passed us by. One stopped rank among running ones is a hang.
func (k *keeper) ranksAreStopped() bool {
	ranks := k.livingRanks()
	for _, rank := range ranks {
		if !rank.Suspended {
			return false
		}
	}
	return len(ranks) > 0
}

func (k *keeper) livingRanks() (ranks []process) {
	for _, rank := range k.watch.seen() {
		if !rank.alive() {
			continue
		}
		if p, found := findProcess(rank.pid); found {
			ranks = append(ranks, p)
		}
	}
	return ranks
}

// diagnose does not wait for ever, since stderr may be a full pipe.
func (k *keeper) diagnose(launch string) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer shrugOffPanic()
		k.Diagnose(launch)
	}()
	select {
	case <-done:
	case <-k.commandEnded:
	case <-time.After(time.Minute):
	}
}

// awaitVerdict returns true when the reporter has found the job hung. Not every launcher ends the other ranks
// when one is killed, so each host's keeper ends its own.
func (k *keeper) awaitVerdict() (kill bool) {
	for k.sleep(min(heartbeat(k.HangAfter), 5*time.Second)) {
		if work, err := os.Open(k.work("")); err == nil { // makes NFS forget that the verdict was not there
			work.Close()
		}
		if _, err := os.Lstat(k.work(verdictName)); err == nil {
			return true
		}
	}
	return false
}

// sleep returns false if the command has ended.
func (k *keeper) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-k.commandEnded:
		return false
	}
}

// guard deals with hangs for as long as the command runs.
func (k *keeper) guard(command process) {
	defer shrugOffPanic()
	if k.reporter && !k.watchProgress() || !k.reporter && !(k.KillOnHang && k.awaitVerdict()) {
		return
	}
	k.killing.Lock()
	defer k.killing.Unlock()
	if !command.lives() {
		return
	}
	k.killed = true
	k.updateManifest(func(m *native.Manifest) { m.Stopped, m.StopSignal, m.OnHang = time.Now(), "SIGTERM", true })
	if k.reporter && k.underLauncher {
		_ = createNew(k.work(verdictName))
	}
	terminate(command, k.livingRanks())
}
