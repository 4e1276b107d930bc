package cli

import (
	"encoding/base64"
	"fmt"
	"html"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/demo"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

func pageOf(t *testing.T, run *tt.Run, o reportOptions) string {
	t.Helper()
	var page, stderr strings.Builder
	o.format = "html"
	if err := reportOn(&page, &stderr, run.Open(), o); err != nil {
		t.Fatal(err)
	}
	expectPhrases(t, page.String(), "!ZgotmplZ", "!NaN", "</html>") // the first is what the template writes for a value that it refuses
	return page.String()
}

var tags = regexp.MustCompile(`(?s)<style>.*?</style>|<[^>]*>`)

func wordsOf(page string) string { return html.UnescapeString(tags.ReplaceAllString(page, " ")) }

// sketch draws the timeline with a letter for the middle of each of so many parts of a row: work, MPI, starting, or unknown.
func sketch(t *testing.T, page string, parts int) string {
	t.Helper()
	_, data, _ := strings.Cut(page, "data:image/png;base64,")
	data, _, _ = strings.Cut(data, `"`)
	picture, err := png.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(html.UnescapeString(data))))
	if err != nil {
		t.Fatal(err)
	}
	letter := func(at image.Point) string {
		switch r, _, b, a := picture.At(at.X, at.Y).RGBA(); {
		case a == 0:
			return "?"
		case b > 2*r:
			return "w"
		case r > 2*b:
			return "M"
		}
		return "s"
	}
	rows := make([]string, picture.Bounds().Dy())
	for y := range rows {
		for part := range parts {
			rows[y] += letter(image.Pt((2*part+1)*picture.Bounds().Dx()/(2*parts), y))
		}
	}
	return strings.Join(rows, " ")
}

func expectSketch(t *testing.T, page, want string) {
	t.Helper()
	if got := sketch(t, page, len(strings.Fields(want)[0])); got != want {
		t.Errorf("the timeline is %s, not %s", got, want)
	}
}

func TestHTMLShowsALateSender(t *testing.T) {
	run := lateSender()
	run.Processes[0].Messages = []trace.Messages{{To: 1, Count: 1, Bytes: 8}}
	page := pageOf(t, run, reportOptions{})
	expectSketch(t, page, "swwwwwwwww sMMMMwwwww")
	expectPhrases(t, wordsOf(page), "Run time 10.0 s", "In MPI 30.0% of the time (10.0% starting", "Findings Rank 0's work",
		"0 9.00 s 10.0% 1 5.00 s 50.0%", "0 → 1: 1 message, 8 B", "MPI_Recv 20.0% 1", "app.c:7 in step MPI_Recv", "!Warnings", "!not recorded")
	expectPhrases(t, page, `"work" style="width:50.00%"></i><i class="mpi" style="width:40.00%"></i><i class="lifecycle" style="width:10.00%"`,
		`left:40.00%">4 s<`, `d="M1 0h1v1h-1z"`, `content="default-src 'none';`, "!<script", "!http:", "!https:", "!url(")
	var text strings.Builder
	if err := reportOn(&text, &text, run.Open(), reportOptions{viewFlags: viewFlags{format: "text"}}); err != nil {
		t.Fatal(err)
	}
	facts, _, _ := strings.Cut(text.String(), "\n\n")
	expectPhrases(t, wordsOf(page), "Waiting", strings.Join(strings.Fields(facts), " "))

	o := between(3*second, 7*second)
	o.ranks, _ = trace.ParseRanks("1")
	page = pageOf(t, run, o)
	expectSketch(t, page, "MMww")
	expectPhrases(t, wordsOf(page), "Range 3s to 7s", "of which 1 shown", "1 2.00 s 50.0%", "No point-to-point messages")
	expectPhrases(t, page, `left:0.00%">3 s<`, `left:75.00%">6 s<`)
	expectPhrases(t, wordsOf(pageOf(t, run, between(20*second, 30*second))), "nothing recorded", "no call in this range", "!Timeline")
	expectPhrases(t, wordsOf(pageOf(t, run, reportOptions{match: true})), "Messages 1 matched")
}

func TestHTMLShowsNoZeroForWhatIsUnknown(t *testing.T) {
	run := lateSender()
	run.Ranks, run.Processes[1].State, run.Processes[1].End = 3, trace.Died, 5*second
	run.Processes[0].Messages = []trace.Messages{{To: 2, Count: 3, Unsized: 3}}
	page := pageOf(t, run, reportOptions{})
	expectSketch(t, page, "swwwwwwwww sMMMM????? ??????????")
	expectPhrases(t, wordsOf(page), "INCOMPLETE", "100.0% died 2 - - missing", "not recorded", "Messages sent", "0 → 2: 3 messages ", "!messages, 0")

	run = lateSender()
	run.Untimed = true
	expectPhrases(t, wordsOf(pageOf(t, run, reportOptions{})), "without wall times", "MPI_Recv 1", "!Timeline", "!%", "!Work")
}

func TestHTMLKeepsNamesAsText(t *testing.T) {
	const hostile = `</title></style>"'><script>alert(1)</script><img src=x>{{.}}&lt;`
	for _, withMPI := range []bool{true, false} {
		markup := func(name string) (found []string, page string) {
			run := lateSender()
			run.Path, run.Command, run.Producer, run.Warnings = strings.ReplaceAll(name, "/", ""), []string{name}, name, []string{name}
			run.Sites[0].Frames = []trace.Frame{{Function: name, File: name, Line: 1}, {Function: name, Module: name}}
			run.Regions[tt.Recv].Name, run.EventsOnly = name+"\x1b\u202e\xff", true
			for i := range run.Regions {
				if !withMPI {
					run.Regions[i].Paradigm = trace.User
				}
			}
			for _, p := range run.Processes {
				p.Host, p.Library = name, name
			}
			page = pageOf(t, run, reportOptions{})
			return tags.FindAllString(page, -1), page
		}
		harmless, _ := markup("name")
		found, page := markup(hostile)
		if !slices.Equal(found, harmless) {
			t.Errorf("names changed the markup:\n%s", page)
		}
		expectPhrases(t, wordsOf(page), hostile+`\x1b\u202e`, "Warnings "+hostile, "!\x1b", "!\u202e", "!\xff")
		if _, page = markup(strings.Repeat("long", 25_000)); len(page) > 50_000 {
			t.Errorf("long names take %d bytes", len(page))
		}
	}
}

// crowd has ranks that wait at random times and send to random peers, which fills both pictures with noise.
// Rank 5,000 only works.
func crowd(ranks int) *tt.Run {
	random := rand.New(rand.NewPCG(1, 1))
	processes := make([]*trace.Process, ranks)
	for rank := range processes {
		processes[rank] = tt.Process(10*time.Second, tt.Spent(tt.Recv, 5*time.Second))
		processes[rank].Host = fmt.Sprint("node", rank/64)
		processes[rank].Messages = []trace.Messages{{To: trace.Rank(random.IntN(ranks)), Count: 1000, Bytes: random.Int64N(1 << 30)}}
	}
	run := tt.New(processes...)
	for rank := 0; rank < ranks; rank += 256 {
		for at := trace.Time(0); at < 10*second; at += second / 50 {
			run.Add(trace.Rank(rank), 0, call(tt.Recv, at, at+trace.Time(random.Int64N(int64(second/50))))...)
		}
	}
	processes[5000%ranks].Threads[0].Calls = nil
	return run
}

func TestHTMLStaysSmall(t *testing.T) {
	page := pageOf(t, crowd(65536), reportOptions{inJob: true})
	if rows := len(strings.Fields(sketch(t, page, 1))); len(page) > 1_000_000 || rows != 256 {
		t.Fatalf("%d bytes, %d rows", len(page), rows)
	}
	expectPhrases(t, wordsOf(page), "Each row sums 256 ranks", "the mean of 1,024 ranks", "Each column sums 1,024 ranks", "64512-65535 5.00 s 50.0%",
		"5000 node78 finished 10.0 s 10.0 s", "65,528 more")
	if marks := strings.Count(page, `"mark" style="left:100.00%"`); marks != 1 {
		t.Errorf("%d groups are marked as having a rank that only works", marks)
	}
	expectPhrases(t, wordsOf(pageOf(t, crowd(1), reportOptions{})), "Timeline", "0 → 0", "!Each row", "!Each bar")
}

func TestHTMLFlags(t *testing.T) {
	dir := t.TempDir()
	if err := demo.Unpack(dir); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(dir, "report.html")
	run := func(line string, want int, says string) {
		var out, stderr strings.Builder
		exit := Main(append(strings.Fields(line), "--format", "html", filepath.Join(dir, "run"), "-o", file), &out, &stderr)
		if exit != want || out.Len() > 0 || !strings.Contains(stderr.String(), says) {
			t.Errorf("%s: exit %d, %s", line, exit, &stderr)
		}
	}
	run("report", 0, "")
	run("report --by rank", exitUsage, "does not go with --by")
	run("report --top 3", exitUsage, "--top")
	run("report --from 1s", exitFailure, "needs a trace")
	for _, command := range []string{"waits", "rma", "status"} {
		run(command, exitUsage, "only `rankscope report` writes HTML")
	}
	page, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	expectPhrases(t, wordsOf(string(page)), "Load imbalance: rank 1", "in exchange_halo", "0 → 1", "!Timeline")
}
