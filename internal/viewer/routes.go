package viewer

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"

	"github.com/rankscope/rankscope/internal/analysis/memory"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer/index"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// The limits of a request, well above any screen.
const (
	mostPixels      = 8192
	mostLanes       = 1024
	mostHeatColumns = 1024
	mostHeatRows    = 2048
	mostSettings    = 1 << 20 // bytes
)

type request struct {
	*http.Request
	parameters
	server *Server
	run    *shown
}

const pageRoute = "/"

var routes = map[string]func(*request) (any, error){
	"GET " + pageRoute: (*request).page,
	"GET report":       (*request).report,
	"GET view":         (*request).view,
	"GET heat":         (*request).heat,
	"GET find":         (*request).find,
	"GET source":       (*request).source,
	"GET memory":       (*request).memory,
	"GET addresses":    (*request).addresses,
	"GET annotated":    (*request).annotated,
	"PUT settings":     (*request).putSettings,
	"GET settings":     func(r *request) (any, error) { return r.server.config.settings(r.run.Path), nil },
	"PUT preferences":  (*request).putPreferences,
	"GET preferences":  func(r *request) (any, error) { return r.server.config.preferences(), nil },
	"GET recent":       func(r *request) (any, error) { return r.server.config.recent(), nil },
	"DELETE recent":    func(r *request) (any, error) { return []Recent{}, r.server.config.clearRecent() },
	"GET layout":       func(r *request) (any, error) { return r.run.index.Layout(r.Context()) },
	"GET run": func(r *request) (any, error) {
		return map[string]any{"id": r.run.id, "path": r.run.Path, "stages": r.run.index.Status()}, nil
	},
	"GET summary": func(r *request) (any, error) {
		from, until := r.timeRange()
		return r.ifSound(func() (any, error) { return r.run.index.Summary(r.Context(), from, until) })
	},
	"GET item": func(r *request) (any, error) {
		lane, at, region := r.lane(r.text("lane")), r.time("at"), r.optional("region", -1, math.MaxInt32)
		return r.ifSound(func() (any, error) { return r.run.index.Item(r.Context(), lane, at, int32(region)) })
	},
	"GET origin": func(r *request) (any, error) {
		lane, at := r.lane(r.text("lane")), r.time("at")
		return r.ifSound(func() (any, error) { return r.run.index.Origin(r.Context(), lane, at) })
	},
}

func respond(w http.ResponseWriter, answer any) (err error) {
	var data []byte
	kind := "application/json"
	switch a := answer.(type) {
	case page:
		data, kind = a.html, "text/html; charset=utf-8"
		w.Header().Set("Content-Security-Policy", a.policy)
	case *index.View:
		data, err = a.JSON()
	default:
		data, err = json.Marshal(a)
	}
	if err == nil {
		w.Header().Set("Content-Type", kind)
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		_, _ = w.Write(data) // the browser may have moved on
	}
	return err
}

// page is the Memory page or else the report, for a run with no timeline.
func (r *request) page() (any, error) {
	if r.values.Get("page") == "memory" {
		return memoryPage(), nil
	}
	if r.run.index.Status()[index.Calls.String()].State != index.Done {
		if run, err := r.run.index.Run(); err == nil && !index.HasTimeline(run) {
			if memory.Sampled(run.Definitions()) {
				return memoryPage(), nil
			}
			return r.report()
		}
	}
	return timelinePage(), nil
}

func (r *request) view() (any, error) {
	q := index.ViewQuery{Pixels: int(r.number("pixels", 1, mostPixels)), ByTime: r.oneOf("colour", "kind", "time") == "time",
		Messages: r.optional("messages", 0, 1) == 1, Collectives: r.optional("collectives", 0, 1) == 1}
	q.From, q.Until = r.timeRange()
	for _, name := range r.list("lanes", mostLanes) {
		q.Lanes = append(q.Lanes, r.lane(name))
	}
	if r.values.Has("kinds") {
		q.Hidden = [lanes.Kinds]bool{true, true, true}
	}
	for _, kind := range r.list("kinds", lanes.Kinds) {
		q.Hidden[r.parse("kinds", kind, 0, lanes.Kinds-1)] = false
	}
	return r.ifSound(func() (any, error) { return r.run.index.View(r.Context(), q) })
}

func (r *request) heat() (any, error) {
	q := index.HeatQuery{Columns: int(r.number("columns", 1, mostHeatColumns)), Rows: int(r.number("rows", 1, mostHeatRows)),
		First: int(r.number("first", 0, trace.MaxRanks)), Waiting: r.oneOf("of", "mpi", "waiting") == "waiting"}
	q.Last = int(r.number("last", int64(q.First), trace.MaxRanks))
	q.From, q.Until = r.timeRange()
	return r.ifSound(func() (any, error) { return r.run.index.Heat(r.Context(), q) })
}

func (r *request) find() (any, error) {
	q := index.FindQuery{Name: r.text("name"), At: r.time("at"), Rank: int(r.optional("rank", -1, trace.MaxRanks)),
		Thread: int(r.optional("thread", -1, math.MaxInt32)), Previous: r.oneOf("direction", "next", "previous") == "previous"}
	return r.ifSound(func() (any, error) { return r.run.index.Find(r.Context(), q) })
}

func (r *request) source() (any, error) {
	site := r.number("site", 0, math.MaxInt32)
	return r.ifSound(func() (any, error) {
		frame, started, err := r.run.index.Site(r.Context(), int(site))
		if err != nil {
			return nil, err
		}
		return readSource(frame, started)
	})
}

// readBody takes the JSON of a PUT.
func (r *request) readBody(into interface{ check() error }) error {
	data, err := io.ReadAll(io.LimitReader(r.Body, mostSettings+1))
	if len(data) > mostSettings {
		err = errors.New("they take over a megabyte")
	}
	if err == nil {
		if err = json.Unmarshal(data, into); err == nil {
			err = into.check()
		}
	}
	if err != nil {
		return badRequest{"the settings are not valid: " + err.Error()}
	}
	return nil
}

func (r *request) putSettings() (any, error) {
	var s Settings
	if err := r.readBody(&s); err != nil {
		return nil, err
	}
	return s, r.server.config.setSettings(r.run.Path, s)
}

func (r *request) putPreferences() (any, error) {
	var changes preferences
	if err := r.readBody(&changes); err != nil {
		return nil, err
	}
	return changes, r.server.config.prefer(changes)
}
