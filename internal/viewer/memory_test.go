package viewer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

// sweeping has ranks 0 and 1 walk up the 100 rows of b in 600 ms, and rank 1 then spend 400 ms on a heap block.
func sweeping(t testing.TB, run *tt.Run) *tt.Run {
	file := filepath.Join(t.TempDir(), "app.c")
	text := strings.Repeat("\n", 9) + "gather(); // " + markup + "\n\nsum += b[k][j];\n" + strings.Repeat("\n", 20) + "far from any sample\n"
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s := run.Sample(trace.Timer)
	run.Sampling.Instructions[tt.Inner].Frame.File, run.Sampling.Instructions[tt.Outer].Frame.File = file, file
	run.Sampling.Variables[tt.Block].Name = markup
	for i := range uint64(1200) {
		s.Add(trace.Rank(i%2), 1, tt.Tick(tt.Inner, tt.Matrix, 160000*(i/2)/600))
	}
	s.Add(1, 400, tt.Tick(tt.Outer, tt.Block, 64))
	return run
}

func untraced() *tt.Run { return tt.New(tt.Process(1e9), tt.Process(1e9)) }

// inPlot gives the point at shares of the plot's width and height, from its lower left corner.
const inPlot = `((x, y) => {
	const box = $(".canvas").getBoundingClientRect(), left = +$(".canvas").dataset.left;
	return {x: box.x + left + x * (box.width - left), y: box.bottom - 20 - y * (box.height - 26)};
})`

func TestTheMemoryPage(t *testing.T) {
	t.Parallel()
	p := openTab(t, serve(t, runOf("/a", sweeping(t, untraced())), Options{}), "")
	p.expect(`text("#variables td:is(.what, .share)")`, "bstatic · 160 kB · [*][0..166]|75%|"+markup+"heap · 4.10 kB · byte 64|25%")
	p.expectIn("#memory-findings", "are on b (app.c:3)", "measures no latency")
	p.expect(`[text("#variables th"), $("#by-levels"), $("#timeline-page")]`, "Variable|Share|CPU time|Most at,,")
	p.expect(`text(".listing .chosen > *")`, "75%|12|sum += b[k][j];|b")
	p.expect(`text(".listing").includes("far from")`, "false")

	// The sweep is a diagonal over the first 60% of the time.
	hot := func(x, y string) string {
		return `[-2, -1, 0, 1, 2].some((dy) => { const at = ` + inPlot + `(` + x + `, ` + y + `); at.y += dy; return parseInt(pixel("canvas", at).slice(5), 16) < 160; })`
	}
	p.expect("["+hot("0.31", "0.517")+", "+hot("0.31", "0.2")+", "+hot("0.8", "0.517")+"]", "true,false,false")
	over := p.point(inPlot + "(0.3, 0.505)")
	p.do(chromedp.MouseEvent("mouseMoved", over.X, over.Y))
	p.expectIn("#addresses output", "[50][*] at ")

	p.click("#breakdown tbody tr:nth-child(2)")
	p.expect(`text(".listing .chosen code")`, "gather(); // "+markup)
	p.drag(p.point(inPlot+"(0.7, 0.5)"), p.point(inPlot+"(0.9, 0.5)"))
	p.expect(`text("#variables .share") + text("#addresses h2")`, "100%"+markup+" over time")
	p.click("#clear-range")

	p.click("#by-ranks")
	p.expect(`text("#breakdown .share")`, "63%|38%")
	p.click("#variables tbody tr")
	p.expect(`text("#breakdown :is(h2, .share)")`, "Samples on b|50%|50%")
	p.click("#by-indices")
	p.expectIn("#breakdown tbody tr", "[0..7][*]8%96.0 ms")
	p.click("#ranks")
	p.press("1" + kb.Enter)
	p.expect(`text("#variables .share")`, "60%|40%")
	p.run("history.back()")
	p.expect(`text("#variables .share") + $("#ranks").value + document.title`, "75%|25%a · rankscope")
}

func TestTheTimelineLeadsToTheMemoryPage(t *testing.T) {
	t.Parallel()
	run := relay(t)
	s := run.Sample(trace.PEBS)
	s.Add(0, 30, tt.Measure(tt.Inner, tt.Matrix, trace.LocalRAM, 300))
	s.Add(0, 10, tt.Measure(tt.Inner, tt.Matrix, trace.L1, 20))
	p := openTab(t, serve(t, runOf("/a", run), Options{}), "")
	p.do(chromedp.Navigate(once[string](p, `$("#memory-page").href`, "true") + "#by=levels"))
	p.expect(`text("#variables :is(th, td)")`, "Variable|Share|Samples|Latency|Cycles|RAM|Most at|bstatic · 160 kB · [0][0]||100%|40|230|100.0%|75.0%|app.c:12")
	p.expect(`text("#breakdown td:is(.what, .share)")`, "local RAM|75%|L1|25%")
	p.expectIn("#annotated", "/src/app.c is not at hand")
	p.do(chromedp.Navigate(once[string](p, `$("#timeline-page").href`, "true")))
	p.expect("range()", "0 to 1000")
}

func TestChoicesWithNoSamplesAreExplained(t *testing.T) {
	s := serve(t, runOf("/a", sweeping(t, untraced())), Options{})
	expect(t, s, "GET "+api+"memory?token=TOKEN&ranks=7", 404, "this run has ranks 0 to 1")
	expect(t, s, "GET "+api+"memory?token=TOKEN&ranks=x", 400, "")
	expect(t, s, "GET "+api+"memory?token=TOKEN&variable=zz", 404, "no variable")
	expect(t, s, "GET "+api+"memory?token=TOKEN&from=5000000000&until=6000000000", 200, "no sample in this range")
	expect(t, s, "GET "+api+"addresses?token=TOKEN", 400, "variable is missing")
	expect(t, s, "GET "+api+"addresses?token=TOKEN&variable=stack", 200, `"weights":[]`)
	expect(t, s, "GET "+api+"annotated?token=TOKEN&line=99", 200, `"missing":true`)
	expect(t, serve(t, runOf("/a", exchange()), Options{}), "GET "+api+"memory?token=TOKEN", 404, "record it with --memory")
}
