package launch

import (
	"io/fs"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankscope/rankscope/internal/format/native"
)

// finishRound completes the manifests and this host's files. Opening a recording does the rest.
func (k *keeper) finishRound(status Status) {
	manifest := k.manifest
	manifest.Ended, manifest.ExitCode, manifest.Signal = time.Now(), status.Code, status.signalName()
	recordings := native.Launches(k.folder)
	for _, recording := range recordings {
		native.Await(recording, false, 2*time.Second)
		if k.Sampling != nil {
			native.AwaitSamples(recording, 2*time.Second)
		}
		_ = native.WriteManifest(recording, manifest)
	}
	k.watch.awaitDeaths(200 * time.Millisecond) // a file is settled a moment before its process has gone
	k.watch.close()
	k.sealOwn()
	if len(recordings) > 0 {
		_ = native.Tidy(k.folder)
	}
}

// finishUnder seals this host's files and, in the reporter, waits for the other hosts. It returns false if there is
// no time for a report.
func (k *keeper) finishUnder(status Status) (mayReport bool) {
	bulky := k.TraceBytes > 0 || k.Scratch != "" // files take long to seal
	finished := native.HasFinished(k.folder, k.rank)
	patience := time.Second
	if bulky && finished && status.Code == 0 {
		patience = 10 * time.Second
	}
	// If our rank did not finish, the others may be waiting for it, and the launcher for us. That is not so
	// if the whole job is being ended.
	atLeisure := finished
	if finished || k.toldToEnd || k.killed {
		atLeisure = k.watch.awaitDeaths(patience) || finished
	}
	k.watch.close()
	if atLeisure {
		k.sealOwn()
	}
	os.Remove(k.work(busyName, k.host))
	if k.reporter && bulky && atLeisure {
		k.awaitOtherHosts(patience)
	}
	if k.reporter && finished {
		native.Await(k.folder, true, map[bool]time.Duration{false: 10 * time.Second, true: time.Second}[bulky])
	}
	if k.reporter && finished && k.Sampling != nil {
		native.AwaitSamples(k.folder, time.Second)
	}
	return atLeisure || !bulky
}

func (k *keeper) sealOwn() {
	var paths []string
	for _, rank := range k.watch.seen() {
		if !rank.alive() {
			paths = append(paths, rank.path)
		}
	}
	sealAll(paths)
}

// sealAll leaves a file that cannot be sealed to its readers, who say what is wrong.
func sealAll(paths []string) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, path := range paths {
		group.Go(func() error {
			defer shrugOffPanic()
			_ = native.Seal(path)
			return nil
		})
	}
	_ = group.Wait()
}

// awaitOtherHosts waits for their keepers to seal their files, and for files to come home from scratch disks. That
// takes as long as the files are large, so patience runs out only while nothing changes.
func (k *keeper) awaitOtherHosts(patience time.Duration) {
	for last := k.outstanding(); last.keepers+last.links > 0; {
		before := last
		if !await(patience, func() bool { last = k.outstanding(); return last != before }) {
			return
		}
	}
}

type outstanding struct {
	keepers, links int
	partial        int64 // the bytes of files that are being written
	modified       int64
}

func (k *keeper) outstanding() (o outstanding) {
	busy, _ := os.ReadDir(k.work(busyName))
	o.keepers = len(busy)
	for _, launch := range native.Launches(k.folder) {
		dir := native.RanksFolder(launch)
		if info, err := os.Stat(dir); err == nil {
			o.modified = max(o.modified, info.ModTime().UnixNano())
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type()&fs.ModeSymlink != 0 {
				o.links++
			} else if strings.HasSuffix(entry.Name(), ".rank") {
				continue
			} else if info, err := entry.Info(); err == nil {
				o.partial += info.Size()
			}
		}
	}
	return o
}
