package viewer

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	wt "github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
	"github.com/rankscope/rankscope/internal/viewer/index"
)

func runOf(path string, run *tt.Run) Run {
	return Run{index.Source{Path: path, Stamp: func() string { return "" }, Open: func() (trace.Run, error) { return run.Open(), nil }},
		func(w io.Writer, _ trace.Run) error { _, err := io.WriteString(w, "the report of "+path); return err }}
}

func exchange() *tt.Run {
	p := wt.New(2)
	p.Rank(0).Work("</script><b>", 0, 60).Call("MPI_Send", 60, 70, wt.Send(1))
	p.Rank(1).Call("MPI_Recv", 0, 80, wt.Receive(0))
	return p.Run
}

func serve(t testing.TB, run Run, options Options) *Server {
	options.CacheDir = t.TempDir()
	s := New(t.Context(), run, options)
	t.Cleanup(s.Stopped)
	_ = s.Index().Await(index.Windows, func(float64) {}) // a profile has none
	return s
}

// send puts the token in place of TOKEN.
func send(ctx context.Context, s *Server, method, url, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequestWithContext(ctx, method, strings.ReplaceAll(url, "TOKEN", s.Token), strings.NewReader(body)))
	return w
}

const api = "http://localhost:1/api/"

func expect(t *testing.T, s *Server, request string, status int, phrase string) {
	t.Helper()
	parts := append(strings.SplitN(request, " ", 3), "")
	if w := send(t.Context(), s, parts[0], parts[1], parts[2]); w.Code != status || !strings.Contains(w.Body.String(), phrase) {
		t.Errorf("%s: %d %.300s, want %d and %q", request, w.Code, w.Body, status, phrase)
	}
}

func TestNothingIsServedWithoutTheTokenAndAKnownHost(t *testing.T) {
	s := serve(t, runOf("/a", exchange()), Options{Hosts: []string{"hub.example", "ondemand.example:8443"}})
	for route := range routes {
		method, name, _ := strings.Cut(route, " ")
		for _, query := range []string{"", "?token=", "?token=x", "?token=TOKENx"} {
			expect(t, s, method+" "+api+name+query, 403, "needs the token")
		}
		for _, host := range []string{"rebound.example", "localhost.rebound.example:1", "127.0.0.1.example"} {
			expect(t, s, method+" http://"+host+"/api/"+name+"?token=TOKEN", 403, "--allow-host")
		}
	}
	for _, base := range []string{"localhost", "127.0.0.1:9", "[::1]:9", "HUB.example/user/a/proxy/8000", "ondemand.example:8443", "localhost/api/proxy"} {
		expect(t, s, "GET http://"+base+"/?token=TOKEN", 200, `<div id="app">`)
		expect(t, s, "GET http://"+base+"/api/run?token=TOKEN", 200, `"path":"/a"`)
	}
	if other := serve(t, runOf("/a", exchange()), Options{}); other.Token == s.Token || len(s.Token) < 26 {
		t.Error(s.Token, other.Token)
	}
}

func TestThePageCannotBeBrokenOutOf(t *testing.T) {
	if lower := strings.ToLower(script + styles); strings.Contains(lower, "</script") || strings.Contains(lower, "</style") || strings.Contains(lower, "<!--") {
		t.Error("the bundle would end its element early")
	}
	s := serve(t, runOf("/a", exchange()), Options{})
	w := send(t.Context(), s, "GET", api+"layout?token=TOKEN", "")
	if h := w.Header(); h.Get("Content-Type") != "application/json" || h.Get("X-Content-Type-Options") != "nosniff" || strings.Contains(w.Body.String(), "<") {
		t.Error(h, w.Body)
	}
}

func TestBadParameters(t *testing.T) {
	s := serve(t, runOf("/a", exchange()), Options{})
	const view = "view?from=0&until=80&pixels=80"
	expect(t, s, "GET "+api+view+"&lanes=c.1.0&token=TOKEN", 200, `"boxes":[[0,80,4,-1]]`)
	expect(t, s, "GET "+api+view+"&lanes=c.1.0&kinds=&token=TOKEN", 200, `"boxes":[[]]`)
	for query, phrase := range map[string]string{
		"view?": "pixels is missing", "view?from=5&until=5&pixels=1": "until takes", "view?from=-1&until=5&pixels=1": "from takes",
		"view?from=0&until=1e3&pixels=1": "until takes", "view?from=0&until=5&pixels=8193": "pixels takes", view + "&kinds=3": "kinds takes",
		view + "&colour=red": "colour takes", view + "&lanes=c.0": "no lane", view + "&lanes=s.0": "no lane", view + "&lanes=c.-1.0": "no lane",
		view + "&lanes=" + strings.Repeat("c.0.0,", 1024): "at most 1024", "item?lane=c.0.0": "at is missing", "origin?at=1": "lane is missing",
		"heat?from=0&until=9&columns=1&rows=1&first=1&last=0": "last takes", "find?at=0": "name is missing", "source?site=../x": "site takes",
		"summary?from=0": "until is missing",
	} {
		expect(t, s, "GET "+api+query+"&token=TOKEN", 400, phrase)
	}
	for _, query := range []string{"nothing?", "item?lane=c.7.0&at=1", "item?lane=x.0.0.5&at=1", "origin?lane=c.0.0&at=1", "source?site=9", "run?run=/etc",
		"heat?from=0&until=9&columns=1&rows=1&first=5&last=6"} {
		expect(t, s, "GET "+api+query+"&token=TOKEN", 404, "")
	}
	expect(t, s, "POST "+api+"view?token=TOKEN", 405, "")
	abandoned, cancel := context.WithCancel(t.Context())
	cancel()
	if w := send(abandoned, s, "GET", api+view+"&lanes=c.1.0&token=TOKEN", ""); w.Code != http.StatusServiceUnavailable {
		t.Error(w.Code, w.Body)
	}
}

func FuzzRequest(f *testing.F) {
	s := serve(f, runOf("/a", sweeping(f, exchange())), Options{})
	for _, seed := range []string{"memory?ranks=0-1&from=0&until=9000000&variable=b", "addresses?variable=b", "annotated?line=1",
		"view?from=0&until=80&pixels=8&lanes=c.0.0,w.1.0,g.0&messages=1&collectives=1&kinds=0,2", "item?lane=d.0.0.0&at=65&region=3",
		"find?name=MPI&at=9&rank=1&thread=0&direction=previous", "heat?from=0&until=80&columns=9&rows=9&first=0&last=9&of=waiting", "origin?lane=w.1.0&at=5"} {
		route, query, _ := strings.Cut(seed, "?")
		f.Add(route, query)
	}
	f.Fuzz(func(t *testing.T, route, query string) {
		w, r := httptest.NewRecorder(), httptest.NewRequest("GET", api, nil)
		r.URL.Path, r.URL.RawQuery = "/api/"+route, "token="+s.Token+"&"+query
		if s.ServeHTTP(w, r); w.Code >= 500 {
			t.Error(w.Code, w.Body)
		}
	})
}

func TestOnlySourceFilesThatTheRunNamesAreRead(t *testing.T) {
	dir, run := t.TempDir(), exchange()
	in := func(name string) string { return filepath.Join(dir, name) }
	text := []byte("\ufeffone\r\ntwo\r\nthree")
	if err := errors.Join(os.WriteFile(in("a.F90"), text, 0o600), os.WriteFile(in("secret"), text, 0o600), os.Symlink("secret", in("link.c")),
		os.Symlink("a.F90", in("fine.c")), syscall.Mkfifo(in("pipe.c"), 0o600), os.Mkdir(in("folder.c"), 0o700)); err != nil {
		t.Fatal(err)
	}
	run.Sites = nil
	for _, name := range []string{"a.F90", "fine.c", "secret", "link.c", "pipe.c", "folder.c", "gone.c"} {
		run.Sites = append(run.Sites, trace.Site{Frames: []trace.Frame{{File: in(name), Line: 3}}})
	}
	run.Sites = append(run.Sites, trace.Site{Frames: []trace.Frame{{File: in("a.F90"), Line: 4}}})
	s := serve(t, runOf("/a", run), Options{})
	for site := range run.Sites {
		if request := "GET " + api + "source?token=TOKEN&site=" + string(rune('0'+site)); site < 2 {
			expect(t, s, request, 200, `"line":3,"firstLine":1,"lines":["one","two","three"]`)
		} else {
			expect(t, s, request, 404, "not at hand")
		}
	}
}

func TestColoursAndRecentRunsOutliveTheServer(t *testing.T) {
	options := Options{ConfigDir: t.TempDir(), Find: func(path string) (Run, error) { return runOf(path, exchange()), nil }}
	first := serve(t, runOf("/a", exchange()), options)
	expect(t, first, "PUT "+api+`settings?token=TOKEN {"forThisTrace": {"f": "#112233"}, "forAll": {"g": "#445566"}}`, 200, "")
	expect(t, first, "PUT "+api+`settings?token=TOKEN {"forAll": {"g": "url(x)"}}`, 400, "no colour")
	expect(t, first, "PUT "+api+`settings?token=TOKEN [`, 400, "not valid")
	s, other := serve(t, runOf("/b", exchange()), options), "?token=TOKEN&run="+index.ID("/a")
	expect(t, s, "GET "+api+"settings?token=TOKEN", 200, `{"forThisTrace":{},"forAll":{"g":"#445566"}}`)
	expect(t, s, "GET "+api+"recent?token=TOKEN", 200, `[{"id":"`+index.ID("/b")+`","path":"/b",`)
	expect(t, s, "GET "+api+"settings"+other, 200, `{"forThisTrace":{"f":"#112233"},"forAll":{"g":"#445566"}}`)
	expect(t, s, "GET "+api+"report"+other, 200, "the report of /a")
	expect(t, s, "DELETE "+api+"recent?token=TOKEN", 200, "[]")
	expect(t, first, "GET "+api+"run?token=TOKEN&run="+index.ID("/b"), 404, "no recent run")
}

func TestPreferencesOutliveTheServer(t *testing.T) {
	options := Options{ConfigDir: t.TempDir()}
	first, second := serve(t, runOf("/a", exchange()), options), serve(t, runOf("/b", exchange()), options)
	const route = api + "preferences?token=TOKEN"
	expect(t, first, "GET "+route, 200, "{}")
	expect(t, first, "PUT "+route+` {"dark": true, "side": true}`, 200, "")
	expect(t, second, "PUT "+route+` {"panels": false, "side": null}`, 200, "")
	expect(t, first, "PUT "+route+` {"size": true}`, 400, "no preference")
	expect(t, first, "PUT "+route+` {"dark": 1}`, 400, "not valid")
	expect(t, first, "GET "+route, 200, `{"dark":true,"panels":false,"side":null}`)
}

// The data serves as each file that the server reads, and as the body of each PUT.
func FuzzFilesAndBodies(f *testing.F) {
	dir, run := f.TempDir(), exchange()
	run.Sites = []trace.Site{{Frames: []trace.Frame{{File: filepath.Join(dir, "a.c"), Line: 1}}}}
	s := serve(f, runOf("/a", run), Options{ConfigDir: dir})
	for _, seed := range []string{"null", `{"dark": true}`, `{"forAll": {"f": "#112233"}}`, `[{"id": "1", "opened": "2020-01-01T00:00:00Z"}]`, "\xff\r\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		for _, name := range []string{"a.c", recentFile, coloursFile, preferencesFile} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(data), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		for _, route := range []string{"GET source", "GET recent", "GET settings", "GET preferences", "PUT settings", "PUT preferences"} {
			method, name, _ := strings.Cut(route, " ")
			if w := send(t.Context(), s, method, api+name+"?site=0&token=TOKEN", data); w.Code >= 500 || method == "GET" && w.Body.String() == "null" {
				t.Error(route, w.Code, w.Body)
			}
		}
	})
}

func TestAnAbandonedReportStopsReading(t *testing.T) {
	ctx, abandon := context.WithCancel(t.Context())
	run := runOf("/a", exchange())
	run.Report = func(_ io.Writer, run trace.Run) error {
		streams, err := run.Streams(0)
		if err != nil {
			t.Fatal(err)
		}
		defer streams.Close()
		abandon()
		for range streams.Events(0, 0) {
			t.Error("it was given events")
		}
		if _, err := run.Process(1); err == nil {
			t.Error("it was given another rank")
		}
		return nil
	}
	if w := send(ctx, serve(t, run, Options{}), "GET", api+"report?token=TOKEN", ""); w.Code != http.StatusServiceUnavailable {
		t.Error("part of a report was sent:", w.Code)
	}
}

func TestAProfileShowsItsReport(t *testing.T) {
	s := serve(t, runOf("/p", tt.New(tt.Process(1))), Options{})
	expect(t, s, "GET http://localhost/?token=TOKEN", 200, "the report of /p")
	expect(t, s, "GET "+api+"layout?token=TOKEN", 404, "no timeline")
}
