package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/rankscope/rankscope/internal/portable"
)

// progress keeps one line of a terminal up to date during long work. Elsewhere it shows nothing.
type progress struct {
	sync.Mutex
	terminal io.Writer // nil if there is none
	next     time.Time
	shown    bool
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && portable.TakesEscapes(file) && os.Getenv("TERM") != "dumb"
}

func newProgress(stderr io.Writer) *progress {
	const patience = 500 * time.Millisecond
	if !isTerminal(stderr) {
		return &progress{}
	}
	return &progress{terminal: stderr, next: time.Now().Add(patience)}
}

const eraseLine = "\r\x1b[K"

func (p *progress) show(doing string, share float64) {
	const interval = 100 * time.Millisecond
	if p.terminal == nil {
		return
	}
	p.Lock()
	defer p.Unlock()
	if now := time.Now(); now.After(p.next) {
		p.next, p.shown = now.Add(interval), true
		fmt.Fprintf(p.terminal, "%srankscope: %s, %.0f%% ", eraseLine, doing, 100*share)
	}
}

// end takes the line away.
func (p *progress) end() {
	if p.shown {
		fmt.Fprint(p.terminal, eraseLine)
	}
}
