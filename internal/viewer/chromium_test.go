package viewer

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

var closeChromium = func() {}

func TestMain(m *testing.M) {
	defer func() { closeChromium() }()
	m.Run() // The test binary exits with its result once TestMain returns.
}

// chromium starts the one browser that all tests share.
var chromium = sync.OnceValues(func() (context.Context, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	allocator, end := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(2*time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	browser, _ := chromedp.NewContext(allocator)
	closeChromium = func() {
		_ = chromedp.Cancel(browser)
		end()
	}
	return browser, chromedp.Do(browser)
})

// behindPrefix passes requests on as Jupyter's proxy does, and gives the page's URL.
func behindPrefix(t *testing.T, s *Server) string {
	const prefix = "/user/ada/proxy/8123"
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	target, _ := url.Parse(server.URL)
	proxy := httptest.NewServer(http.StripPrefix(prefix, &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL + prefix + "/?token=" + s.Token
}

// tab is the page in a browser. Its test fails if the page logs an error, or asks for anything outside its prefix.
type tab struct {
	*testing.T
	ctx context.Context
}

func openTab(t *testing.T, s *Server, hash string) *tab {
	browser, err := chromium()
	if err != nil {
		t.Fatal(err)
	}
	address := behindPrefix(t, s)
	home, _, _ := strings.Cut(address, "?")
	faults := make(chan string, 100)
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithListener(func(event any) {
		if fault := faultIn(event, home); fault != "" && len(faults) < cap(faults) {
			faults <- fault
		}
	}))
	t.Cleanup(func() {
		for closeTab(); len(faults) > 0; {
			t.Error(<-faults)
		}
	})
	page := &tab{t, ctx}
	page.do(chromedp.EmulateViewport(1400, 900), chromedp.Navigate(address+hash))
	page.settle()
	return page
}

func faultIn(event any, home string) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return fmt.Sprintf("exception: %s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
	case *runtime.EventConsoleAPICalled:
		return "the page called console." + string(e.Type)
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			return "console: " + e.Entry.Text + " " + e.Entry.URL
		}
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, home) && !strings.HasPrefix(e.Request.URL, "data:") {
			return "the page asked for " + e.Request.URL
		}
	}
	return ""
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.Fatal(err)
	}
}

// helpers are what the tests' expressions may use. Times are in milliseconds, and a rank's row is found by its fold button.
const helpers = `
const $ = (selector) => document.querySelector(selector);
const text = (selector) => [...document.querySelectorAll(selector)].map((each) => each.textContent).join("|");
const shown = () => [$("#timeline").dataset.from / 1e6, $("#timeline").dataset.until / 1e6];
const range = () => shown().map(Math.round).join(" to ");
const middle = (selector) => {
	$(selector).scrollIntoView({block: "nearest"});
	const box = $(selector).getBoundingClientRect();
	return {x: box.x + box.width / 2, y: box.y + box.height / 2};
};
const across = (share) => $("#timeline-marks").getBoundingClientRect().x + +$("#timeline").dataset.plotLeft + share * $("#timeline").dataset.plotWidth;
const at = (rank, time) => ({x: across((time - shown()[0]) / (shown()[1] - shown()[0])), y: middle("#fold-" + rank).y - 20});
const inOverview = (share) => ({x: across(share), y: middle("#overview").y + 8});
const pixel = (selector, {x, y}) => {
	const box = $(selector).getBoundingClientRect();
	const rgb = $(selector).getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data.slice(0, 3);
	return "#" + [...rgb].map((each) => each.toString(16).padStart(2, "0")).join("");
};
const colour = (rank, time) => pixel("#timeline-picture", at(rank, time));
const settled = () => $("#timeline[data-ready=true][data-built=true], .canvas[data-drawn=true]") && !$("[aria-busy=true]");
`

// once gives an expression's value in the first frame in which the page has settled and the value passes a test, or else its last.
func once[T any](p *tab, expression, test string) T {
	p.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](`(async () => {`+helpers+`
		for (const deadline = Date.now() + 30000; ; ) {
			await new Promise(requestAnimationFrame);
			const late = Date.now() > deadline;
			if (!settled() && late) throw new Error("the page does not settle: " + document.body.innerText);
			if (!settled()) continue;
			const value = `+expression+`;
			if (late || `+test+`) return value;
		}})()`, chromedp.EvalAwaitPromise))
	if err != nil {
		p.Fatal(expression, ": ", err)
	}
	return value
}

func (p *tab) settle() { p.Helper(); once[bool](p, "true", "true") }

func (p *tab) expect(expression, want string) {
	p.Helper()
	if have := once[string](p, "String("+expression+")", fmt.Sprintf("value === %q", want)); have != want {
		p.Fatalf("%s is %q, want %q", expression, have, want)
	}
}

func (p *tab) expectIn(selector string, phrases ...string) {
	p.Helper()
	for _, phrase := range phrases {
		if have := once[string](p, fmt.Sprintf("text(%q)", selector), fmt.Sprintf("value.includes(%q)", phrase)); !strings.Contains(have, phrase) {
			p.Fatalf("%s has no %q: %s", selector, phrase, have)
		}
	}
}

type point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

func (p *tab) point(expression string) point { p.Helper(); return once[point](p, expression, "true") }

func (p *tab) at(rank, milliseconds int) point {
	p.Helper()
	return p.point(fmt.Sprintf("at(%d, %d)", rank, milliseconds))
}

func (p *tab) clickAt(at point) { p.Helper(); p.do(chromedp.MouseClickXY(at.X, at.Y)) }

func (p *tab) click(selector string) {
	p.Helper()
	p.expect(fmt.Sprintf("$(%q) !== null", selector), "true")
	p.clickAt(p.point(fmt.Sprintf("middle(%q)", selector)))
}

func (p *tab) press(keys string) { p.Helper(); p.do(chromedp.KeyEvent(keys)) }

func (p *tab) drag(from, to point) {
	p.Helper()
	p.do(chromedp.MouseEvent("mousePressed", from.X, from.Y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent("mouseMoved", to.X, to.Y, chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseReleased", to.X, to.Y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

func (p *tab) wheel(at point, pixels float64) {
	p.Helper()
	p.do(chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		event := map[string]any{"type": "mouseWheel", "x": at.X, "y": at.Y, "deltaX": 0, "deltaY": pixels} // the typed one leaves out a 0
		return target.Call(ctx, "Input.dispatchMouseEvent", event, nil)
	}))
}

func (p *tab) run(statement string) { p.Helper(); once[bool](p, "("+statement+", true)", "true") }
