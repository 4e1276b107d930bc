package sampler

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// mostPending bounds what waits for a rank's file to get its name, or for a stalled file system.
const mostPending = 64 << 20

// output appends to a rank's file from a goroutine of its own, so that a slow file system costs no samples.
// After any failure it writes no more, since later blocks depend on earlier ones; readers see that the file is cut.
type output struct {
	lock    sync.Mutex
	changed *sync.Cond
	path    string
	pending []byte
	waiting []func()
	failed  bool
	closing bool
	ended   chan struct{}
}

func newOutput() *output {
	o := &output{ended: make(chan struct{})}
	o.changed = sync.NewCond(&o.lock)
	go o.serve()
	return o
}

func (o *output) change(apply func()) {
	o.lock.Lock()
	defer o.lock.Unlock()
	apply()
	o.changed.Signal()
}

// name gives the file its place, or another.
func (o *output) name(path string) { o.change(func() { o.path = path }) }

// write calls done, unless that is nil, once the data can be seen from other hosts.
func (o *output) write(data []byte, done func()) {
	o.change(func() {
		if o.failed = o.failed || len(o.pending) > mostPending; !o.failed {
			o.pending = append(o.pending, data...)
		}
		if done != nil {
			o.waiting = append(o.waiting, done)
		}
	})
}

func (o *output) close() {
	o.change(func() { o.closing = true })
	<-o.ended
}

func (o *output) serve() {
	defer close(o.ended)
	var written string // the file's present path
	var broken bool
	for closing := false; !closing; {
		o.lock.Lock()
		for !o.closing && len(o.waiting) == 0 && (o.path == "" || len(o.pending) == 0) {
			o.changed.Wait()
		}
		var data []byte
		path, waiting := o.path, o.waiting
		if closing, o.waiting = o.closing, nil; path != "" {
			data, o.pending = o.pending, nil
		}
		o.lock.Unlock()
		if path != "" && !broken {
			broken, written = appendTo(path, written, data) != nil, path
		}
		for _, done := range waiting {
			done()
		}
	}
}

// appendTo closes the file each time, which is what makes a network file system show it.
func appendTo(path, former string, data []byte) error {
	flags := os.O_WRONLY | os.O_APPEND
	if path != former {
		_ = os.Mkdir(filepath.Dir(path), 0o777)
	}
	if former == "" {
		flags |= os.O_CREATE | os.O_EXCL
	} else if path != former {
		if err := os.Rename(former, path); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, flags, 0o666)
	for tries := 0; errors.Is(err, syscall.EMFILE) && tries < 200; tries++ { // the other ranks' files are open just now
		time.Sleep(10 * time.Millisecond)
		file, err = os.OpenFile(path, flags, 0o666)
	}
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err != nil {
		file.Close()
		return err
	}
	return file.Close()
}
