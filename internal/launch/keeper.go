package launch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/portable"
)

// What keepers under the launcher put in the work folder.
const (
	reporterName = "keeper"
	hostsName    = "hosts" // has a file for each host that has had a keeper
	busyName     = "busy"  // has one for each keeper that has still to seal its ranks' files
	verdictName  = "hung"
)

// A keeper stays as the command's parent, and looks after the ranks of its host.
type keeper struct {
	job
	Options
	folder   string
	host     string
	reporter bool   // it is the one in the job that writes the manifest and prints the report
	watch    *watch // nil if there is none to be had

	commandEnded chan struct{}
	received     map[syscall.Signal]time.Time
	toldToEnd    bool

	killing sync.Mutex // held while the job is being ended for a hang
	killed  bool

	writing      sync.WaitGroup
	manifestLock sync.Mutex
	manifest     native.Manifest
}

// keeperName names the socket of each host's keeper.
func (j job) keeperName(absoluteFolder string) string {
	return fmt.Sprintf("rankscope-%.12x", sha256.Sum256(fmt.Append(nil, os.Getuid(), " ", j.id, " ", absoluteFolder)))
}

// elect returns nil if this process is not to stay. Under the launcher, whoever binds the socket is its host's keeper,
// and the first of those is the reporter.
func (j job) elect(folder string, o Options) (*keeper, error) {
	k := &keeper{job: j, Options: o, folder: folder, reporter: true, commandEnded: make(chan struct{}),
		received: map[syscall.Signal]time.Time{}, manifest: native.Manifest{Command: o.Command, Started: time.Now()}}
	absolute, err := portable.Abs(folder)
	if err != nil {
		return nil, err
	}
	k.watch, err = listen(j.keeperName(absolute), absolute)
	if j.underLauncher {
		// The socket is free again if the keeper's rank has ended already.
		if errors.Is(err, syscall.EADDRINUSE) || os.IsExist(k.signIn()) {
			k.watch.close()
			return nil, nil
		}
		k.reporter = !os.IsExist(createNew(k.work(reporterName)))
	}
	if !k.reporter {
		return k, nil
	}
	return k, unwritable(folder, native.WriteManifest(folder, k.manifest))
}

func (k *keeper) work(names ...string) string {
	return filepath.Join(k.folder, native.WorkName, filepath.Join(names...))
}

func (k *keeper) signIn() error {
	name, _ := os.Hostname()
	network, _ := os.Readlink("/proc/self/ns/net") // the reach of the socket
	k.host = fmt.Sprintf("%.12x", sha256.Sum256([]byte(name+" "+network)))
	for _, list := range []string{hostsName, busyName} {
		_ = os.Mkdir(k.work(list), 0o777)
		if err := createNew(k.work(list, k.host)); err != nil {
			return err
		}
	}
	return nil
}

func (k *keeper) updateManifest(change func(*native.Manifest)) {
	k.manifestLock.Lock()
	defer k.manifestLock.Unlock()
	if change(&k.manifest); k.reporter {
		_ = native.WriteManifest(k.folder, k.manifest) // a full disk has been reported, and readers do without
	}
}

// shrugOffPanic is deferred in what runs beside the job, which under the launcher would end if we did.
func shrugOffPanic() { _ = recover() }

// keep runs the command to its end.
func (k *keeper) keep(program string, command, env []string) (Status, error) {
	// Go would end this process for writing to a closed stderr.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if k.Scratch != "" {
		startCourier(k.folder, k.Scratch)
	}
	k.watch.start()
	status, err := supervise(program, command, env, k.signalled, func(pid int) {
		if p, found := findProcess(pid); found && k.HangAfter > 0 {
			go k.guard(p)
		}
	})
	close(k.commandEnded)
	k.writing.Wait()
	k.killing.Lock() // for good
	if k.killed {
		return Status{Code: exitHung}, err
	}
	for signal, at := range k.received {
		if !k.toldToEnd && status.Code == 128+int(signal) {
			k.recordStop(signal, at)
		}
	}
	return status, err
}

// await reports whether something came true within the time. It asks less often as time goes on.
func await(patience time.Duration, done func() bool) bool {
	for start := time.Now(); !done(); {
		waited := time.Since(start)
		if waited >= patience {
			return false
		}
		time.Sleep(min(time.Millisecond+waited/4, 250*time.Millisecond))
	}
	return true
}
