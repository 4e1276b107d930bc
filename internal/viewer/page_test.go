package viewer

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	wt "github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

const (
	markup     = `</script><img src=x onerror=document.title=1>`
	recvColour = "#112233"
	workColour = "#445566"
	folded     = "#unfold=0"
)

// relay lasts 1,000 ms. Rank 0 works 400 ms longer than the others, and so holds up rank 1, and that rank 2.
func relay(t *testing.T) *tt.Run {
	file := filepath.Join(t.TempDir(), "halo.c")
	if err := os.WriteFile(file, []byte("send();\nreceive(); // "+markup+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	send, receive := "MPI_Send at "+file+":1", "MPI_Recv at "+file+":2"
	p := wt.New(3)
	p.Unit = time.Millisecond
	p.Rank(0).Enter("main", 0).Work("solve", 0, 600).Call(send, 600, 620, wt.Send(1).Tagged(7))
	p.Rank(1).Enter("main", 0).Work("solve", 0, 200).Call(receive, 200, 620, wt.Receive(0).Tagged(7)).Call(send, 620, 640, wt.Send(2))
	p.Rank(2).Enter("main", 0).Work("solve", 0, 200).Call(receive, 200, 640, wt.Receive(1))
	for rank := range 3 {
		p.Rank(rank).Work(markup, 640, 900).Call("MPI_Allreduce", 900, 1000, wt.Collective()).Leave("main", 1000)
		p.Processes[rank].Host = markup
	}
	return p.Run
}

func openRelay(t *testing.T, hash string) *tab {
	t.Parallel()
	s := serve(t, runOf("/<b>run", relay(t)), Options{ConfigDir: t.TempDir()})
	expect(t, s, fmt.Sprintf(`PUT %ssettings?token=TOKEN {"forAll": {"MPI_Recv": %q, "solve": %q}}`, api, recvColour, workColour), 200, "")
	return openTab(t, s, folded+hash)
}

func TestZoomingAndPanning(t *testing.T) {
	p := openRelay(t, "")
	p.expect("range()", "0 to 1000")
	p.wheel(p.at(1, 250), -200)
	p.expect("shown()[1] - shown()[0] < 800", "true")
	p.expect("Math.round(100 * (250 - shown()[0]) / (shown()[1] - shown()[0]))", "25") // it stays under the pointer

	p.drag(p.point("inOverview(0.9)"), p.point("inOverview(0.4)"))
	p.expect("shown().map((time) => Math.round(time / 10))", "40,90")
	for field, time := range map[string]string{"#range-start": "100 ms", "#range-end": "0.5"} {
		p.run("$('" + field + "').select()")
		p.press(time + kb.Enter)
	}
	p.expect("range()", "100 to 500")
	p.expect("colour(0, 300)", workColour)
	p.drag(p.at(0, 400), p.at(0, 200))
	p.expect("range()", "300 to 700")
	p.press("d")
	p.expect("shown()[0] > 301 && Math.round(shown()[1] - shown()[0])", "400")
	p.press(kb.ArrowLeft)
	p.expect("range()", "300 to 700")
	p.press("0")
	p.expect("range()", "0 to 1000")
}

func TestACallsDetailsLeadToItsPartner(t *testing.T) {
	p := openRelay(t, "")
	call := p.at(1, 300)
	p.do(chromedp.MouseEvent("mouseMoved", call.X, call.Y))
	p.expectIn("#tooltip", "MPI_Recv", "420 ms", "Waits for 400 ms: late sender")
	p.clickAt(call)
	p.expect("text('#item-title')", "MPI_Recv")
	p.expectIn("#details", "Onrank 1", "200 ms to 620 ms", "halo.c:2", "8 B from MPI_Send on rank 0", "tag 7", "MPI_COMM_WORLD")
	p.expect("text('#source .here') + ' in ' + text('#callers li')", "2receive(); // "+markup+" in main")
	p.click("#messages .link")
	p.expect("text('#item-title')", "MPI_Send")
	p.expectIn("#details", "600 ms to 620 ms", "8 B to MPI_Recv on rank 1")
}

func TestFiltersChangeThePicture(t *testing.T) {
	p := openRelay(t, "&waits=0")
	const drawn = "[colour(2, 50) === '" + workColour + "', colour(2, 250) === '" + recvColour + "']"
	const overviewHasMPI = "pixel('#overview', {x: across(0.95), y: middle('#overview').y + 8}) === '#ee8a2b'"
	p.expect(drawn, "true,true")
	p.expect(overviewHasMPI, "true")
	p.click("#show-mpi")
	p.expect(drawn, "true,false")
	p.expect(overviewHasMPI, "false")
	p.click("#show-other")
	p.expect(drawn, "false,false")
	p.click("#show-mpi")
	p.expect(drawn, "false,true")
	const isPlain = "[250, 252, 254, 256, 258].every((time) => colour(2, time) === '" + recvColour + "')"
	p.expect(isPlain, "true")
	p.click("#show-waits")
	p.expect(isPlain, "false") // hatched
}

func TestSearchGoesBothWaysAndRound(t *testing.T) {
	p := openRelay(t, "&mpi=0")
	const outcome = "text('#search-outcome') + ': ' + text('#details dd:nth-of-type(3)')"
	p.click("#search")
	p.press("mpi_send" + kb.Enter)
	p.expect(outcome, "1 of 2: 600 ms to 620 ms")
	p.expect("$('#show-mpi').ariaPressed", "true") // or what was found could not be seen
	p.press(kb.Enter)
	p.expect(outcome, "2 of 2: 620 ms to 640 ms")
	p.click("#search-next")
	p.expect(outcome, "1 of 2: 600 ms to 620 ms")
	p.click("#search-previous")
	p.expect(outcome, "2 of 2: 620 ms to 640 ms")
	p.click("#search")
	p.press("x")
	p.expect("text('#search-outcome')", "none")
	p.do(chromedp.Reload())
	p.expect("$('#search').value", "mpi_sendx")
	p.run("$('#search').select()")
	p.press("outside") // which is no call
	p.expect("$('#search').value + ': ' + text('#search-outcome')", "outside: none")
}

func TestAFindingLeadsToItsCause(t *testing.T) {
	p := openRelay(t, "&range=900000000,1000000000")
	p.expectIn("#findings .finding", "solve")
	p.click("#findings .finding")
	p.expect("shown()[0] <= 200 && shown()[1] >= 600", "true")
	p.expectIn("#item-title", "late sender")
	p.clickAt(p.at(2, 300))
	p.expect("text('#item-title')", "MPI_Recv")
	p.click("#who-caused")
	p.expectIn("#origin .card", "Rank 2 waited 420 ms for rank 1 (late sender).|Rank 1 waited 400 ms for rank 0 (late sender).|Rank 0's", "solve took 400 ms longer")
}

func TestTheURLHoldsTheView(t *testing.T) {
	p := openRelay(t, "")
	const view = "[range(), $('#show-messages').ariaPressed, text('#item-title')]"
	p.click("#zoom-in")
	p.expect(view, "250 to 750,true,")
	p.expectIn("#functions tbody tr:first-child", "MPI_Recv", "760 ms") // 370 ms on rank 1, and 390 on rank 2
	p.click("#show-messages")
	p.clickAt(p.at(0, 300))
	p.expect(view, "250 to 750,false,solve")
	for _, step := range [][2]string{{"back", "250 to 750,false,"}, {"back", "250 to 750,true,"}, {"back", "0 to 1000,true,"}, {"forward", "250 to 750,true,"}} {
		p.run("history." + step[0] + "()")
		p.expect(view, step[1])
	}
	p.run("history.go(2)")
	p.expect(view, "250 to 750,false,solve")
	p.do(chromedp.Reload())
	p.expect(view, "250 to 750,false,solve")
}

func TestThemeAndPanelsAreKeptFromPortToPort(t *testing.T) {
	t.Parallel()
	s := serve(t, runOf("/a", exchange()), Options{ConfigDir: t.TempDir()})
	const looks = "[document.documentElement.dataset.theme, $('aside') !== null]"
	p := openTab(t, s, "")
	p.expect(looks, "light,true")
	p.click("#switch-theme")
	p.click("#toggle-side")
	p.expect("await (await fetch('api/preferences' + location.search)).text()", `{"dark":true,"side":false}`)
	openTab(t, s, "").expect(looks, "dark,false")
}

func TestUnknownSizesAreNotTakenForZero(t *testing.T) {
	t.Parallel()
	program := wt.New(2)
	for i, event := range []trace.Event{{Bytes: 1500}, {Flags: trace.Unsized}} {
		event.Kind, event.Peer, event.Object = trace.Send, 1, trace.World
		at := int64(100 * i)
		program.Rank(0).Enter("MPI_Send", at).Event(at, event).Leave("MPI_Send", at+50)
	}
	program.Rank(1).Work("solve", 0, 200)
	p := openTab(t, serve(t, runOf("/a", program.Run), Options{}), "")
	p.expect("text('#sizes td, #sizes caption')", "1 to <2 KiB||1|1.5 kB|1 message of unknown size")
	p.expect("text('#matrix output')", "Most: 2 messages")
	cell := p.point("middle('#matrix rect')")
	p.do(chromedp.MouseEvent("mouseMoved", cell.X, cell.Y))
	p.expect("text('#matrix output')", "0 → 1: 2 messages, ≥ 1.5 kB")
}

func TestATraceWithoutMPIHasNoPanelsAboutIt(t *testing.T) {
	t.Parallel()
	program := wt.New(1)
	program.Rank(0).Work("solve", 0, 200)
	p := openTab(t, serve(t, runOf("/a", program.Run), Options{}), "")
	p.expect("text('h2, .chip')", "Other|Functions in this range|Details")
}

func TestTheHeatMapLeadsToARankThatUnfoldingKeeps(t *testing.T) {
	t.Parallel()
	program := wt.New(100)
	for rank := range 100 {
		program.Rank(rank).Enter("main", 0).Call("MPI_Wait", 0, 1000).Leave("main", 1000)
	}
	p := openTab(t, serve(t, runOf("/a", program.Run), Options{}), "#heat=mpi")
	rank40 := p.point("{x: across(0.5), y: $('#timeline').getBoundingClientRect().y + 26 + 0.405 * ($('#timeline').clientHeight - 26)}")
	p.do(chromedp.MouseEvent("mouseMoved", rank40.X, rank40.Y))
	p.expectIn("#tooltip", "Rank 40About 100% in MPI")
	const top = "[$('.folds button')?.ariaLabel, $('.folds button')?.ariaExpanded]"
	p.clickAt(rank40)
	p.expect(top, "Rank 40,false")
	p.press("u")
	p.expect(top, "Rank 40,true")
}

func TestNamesStayText(t *testing.T) {
	p := openRelay(t, "")
	call := p.at(0, 800)
	p.do(chromedp.MouseEvent("mouseMoved", call.X, call.Y))
	p.clickAt(call)
	p.expect("text('#item-title')", markup)
	p.expectIn("#tooltip", markup)
	p.expectIn("#functions", markup)
	p.click("#show-colours")
	p.expectIn("dialog", markup)
	p.expect("[document.images.length, document.scripts.length, document.title]", "0,1,<b>run · rankscope")
}
