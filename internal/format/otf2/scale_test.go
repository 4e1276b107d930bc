package otf2_test

import (
	"encoding/binary"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/trace"
)

// A record that gives several events may overfill a batch.
func TestBatchesDoNotGrowWithTheTrace(t *testing.T) {
	const records = 30000
	folder := written(t, `
t, = job(1)
members = [define("MetricMember", name, "", 0, 0, 4, 1, 0, "") for name in "abcdefg"]
t.Metric(define("MetricClass", members, 2, 1), *values(unsigned_int=0))
`)
	anchor, path := filepath.Join(folder, "traces.otf2"), filepath.Join(folder, "traces/0.evt")
	data := read(t, anchor)
	binary.LittleEndian.PutUint64(data[12:], 16<<20)
	write(t, anchor, data)
	const sevenZeros = "\x1f\x10\x00\x07\x04\x00\x04\x00\x04\x00\x04\x00\x04\x00\x04\x00\x04\x00"
	const oneZero = "\x1f\x04\x00\x01\x04\x00"
	data, random, want := read(t, path)[:18+9], rand.New(rand.NewPCG(1, 1)), 0
	binary.LittleEndian.PutUint64(data[10:], records)
	for range records {
		if random.IntN(4) == 0 {
			data, want = append(data, oneZero...), want+1
		} else {
			data, want = append(data, sevenZeros...), want+7
		}
	}
	write(t, path, append(data, 2, 1))
	streams, err := opened(t, folder).Streams(0)
	must(t, err)
	events, longest := 0, 0
	for batch := range streams.Events(0, 0) {
		events, longest = events+len(batch), max(longest, len(batch))
	}
	if events != want || longest > 1000 {
		t.Errorf("%d events, up to %d at once", events, longest)
	}
}

func TestGroupLargerThanTheJobIsLeftOut(t *testing.T) {
	events, damage := readAll(t, opened(t, written(t, `
t, = job(1)
with t.call("MPI_Win_post"): t.RmaGroupSync(1, define("RmaWin", "", 0, 1), group(*[0] * 5000))
`)), 0)
	if slices.ContainsFunc(events, func(e trace.Event) bool { return e.Kind == trace.Synchronise }) ||
		!strings.Contains(strings.Join(damage, ""), "0.evt has an event with a group that is larger than the job at byte") {
		t.Errorf("%d events, damage %q", len(events), damage)
	}
}

// sharedFacts is an export's archive in which all ranks have one command, and one description that ends in spaces.
const sharedFacts = `
def document(text):
    return "%d+1" % string(text)
ranks = job(100)
_otf2.Archive_SetProperty(archive, "RANKSCOPE::VERSION", "1", False)
_otf2.Archive_SetProperty(archive, "RANKSCOPE::RUN", document("{}"), False)
facts = {"command": document('["' + "x" * letters + '"]'), "process": document('{"State":"finished"}' + " " * spaces)}
for t in ranks:
    t.ThreadFork(3, 2); t.close()
    for name, value in facts.items():
        definitions.append(("LocationGroupProperty", t.process, string("rankscope::" + name), _otf2.TYPE_STRING, _otf2.AttributeValue(stringRef=string(value))))
`

func TestRanksOfAnExportShareTheirCommand(t *testing.T) {
	run := opened(t, written(t, "letters, spaces = 10**5, 0"+sharedFacts))
	first, err := run.Process(0)
	must(t, err)
	last, err := run.Process(99)
	must(t, err)
	if len(last.Damage) > 0 || len(last.Command[0]) != 1e5 || &first.Command[0] != &last.Command[0] {
		t.Errorf("each rank has a copy of the command; damage %q", last.Damage)
	}
}

func TestOneLargeDescriptionIsNotReadForEveryRank(t *testing.T) {
	last, err := opened(t, written(t, "letters, spaces = 1, 10**5"+sharedFacts)).Process(99)
	must(t, err)
	if !strings.Contains(strings.Join(last.Damage, ""), "too many ranks share them") {
		t.Errorf("damage %q", last.Damage)
	}
}
