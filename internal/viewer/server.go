// Package viewer serves the timeline to a browser on the same machine. web/src/protocol.ts lists the routes.
package viewer

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer/index"
)

// Run is one that can be shown.
type Run struct {
	index.Source
	// Report writes the page with its summary. It is nil for a run that has only samples.
	Report func(io.Writer, trace.Run) error
}

// Options say where a server keeps things, and whom it answers.
type Options struct {
	CacheDir  string
	ConfigDir string   // "" to keep nothing
	Hosts     []string // that a request may name, besides this machine's loopback
	// Find gives a run that was shown before, by its path.
	Find func(path string) (Run, error)
}

// Server answers for one run, and for any recent one that the page asks for.
type Server struct {
	Token   string
	options Options
	ctx     context.Context
	first   *shown
	config  *config

	lock sync.Mutex
	runs map[string]*shown // by id
}

// shown is a run that has been opened.
type shown struct {
	Run
	index  *index.Index
	id     string
	memory analyses
}

// New starts building the run's index, which goes on until the context ends.
func New(ctx context.Context, run Run, options Options) *Server {
	s := &Server{Token: rand.Text(), options: options, ctx: ctx, config: &config{dir: options.ConfigDir}, runs: map[string]*shown{}}
	s.first = s.open(run)
	return s
}

// Index is that of the first run.
func (s *Server) Index() *index.Index { return s.first.index }

// Stopped returns once the context has ended, and nothing half built is left.
func (s *Server) Stopped() {
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, run := range s.runs {
		run.index.Stopped()
	}
}

func (s *Server) open(run Run) *shown {
	opened := &shown{Run: run, index: index.Open(s.ctx, run.Source, s.options.CacheDir, index.Windows), id: index.ID(run.Path)}
	s.runs[opened.id] = opened
	s.config.noteOpened(run.Path)
	return opened
}

// find never takes a path from a request: only the id of a run that the user has opened before.
func (s *Server) find(id string) (*shown, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if id == "" {
		return s.first, nil
	} else if run := s.runs[id]; run != nil {
		return run, nil
	}
	for _, recent := range s.config.recent() {
		if recent.ID == id {
			run, err := s.options.Find(recent.Path)
			if err != nil {
				return nil, fmt.Errorf("%w: %w", index.ErrNotFound, err)
			} else if same := s.runs[index.ID(run.Path)]; same != nil {
				return same, nil
			}
			return s.open(run), nil
		}
	}
	return nil, fmt.Errorf("%w: that is no recent run", index.ErrNotFound)
}

// allows guards against a foreign page that has had its own name resolved to this machine. Any port will do, as ssh may map it.
func (s *Server) allows(host string) bool {
	isNamed := func(name string) bool { return strings.EqualFold(hostIn(name), hostIn(host)) }
	return slices.ContainsFunc(append([]string{"localhost", "127.0.0.1", "::1"}, s.options.Hosts...), isNamed)
}

func hostIn(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		return host
	}
	return strings.Trim(address, "[]")
}

// ServeHTTP goes by the end of a path, so any prefix will do. The token is in each URL and in no cookie, which other users'
// servers on this machine would be sent too.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "default-src 'none'")
	query := r.URL.Query()
	switch {
	case !s.allows(r.Host):
		http.Error(w, "This server answers only as localhost. Behind a proxy, give rankscope view its name with --allow-host.", http.StatusForbidden)
		return
	case subtle.ConstantTimeCompare([]byte(query.Get("token")), []byte(s.Token)) != 1:
		http.Error(w, "This needs the token. Open the whole URL that rankscope view printed.", http.StatusForbidden)
		return
	}
	name := pageRoute
	if at := strings.LastIndex(r.URL.Path, "/api/"); at >= 0 && !strings.HasSuffix(r.URL.Path, "/") {
		name = r.URL.Path[at+len("/api/"):]
	}
	route := routes[r.Method+" "+name]
	if route == nil && routes["GET "+name] != nil {
		http.Error(w, "That method is not allowed here.", http.StatusMethodNotAllowed)
		return
	} else if route == nil {
		http.NotFound(w, r)
		return
	}
	run, err := s.find(query.Get("run"))
	var answer any
	if err == nil {
		answer, err = route(&request{Request: r, server: s, run: run, parameters: parameters{values: query}})
	}
	if err == nil {
		err = respond(w, answer)
	}
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
	}
}

func statusOf(err error) int {
	_, isBad := errors.AsType[badRequest](err)
	switch {
	case isBad:
		return http.StatusBadRequest
	case errors.Is(err, index.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, index.ErrNotReady), errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
