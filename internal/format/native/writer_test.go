package native

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/probe"
	"github.com/rankscope/rankscope/internal/trace"
)

func buildWriter(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := probe.WriteSources(dir); err != nil {
		t.Fatal(err)
	}
	writer := filepath.Join(dir, "writer")
	args := []string{"gcc", "-O1", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-fsanitize=undefined", "-fno-sanitize-recover",
		"-I", dir, "-o", writer, "testdata/writer.c"}
	for name := range strings.FieldsSeq("checksum clock file folder job keeper store tape text thread") {
		args = append(args, filepath.Join(dir, name+".c"))
	}
	mpitest.Command{Args: args}.Run(t).MustSucceed(t)
	return writer
}

// scriptedThread makes up a thread's steps for testdata/writer.c, and the events that docs/run-folder.md says they
// give. Until the run is opened, a Region is the function's number.
type scriptedThread struct {
	number int
	random *rand.Rand
	script *strings.Builder
	tick   uint64
	called []int
	polls  []trace.Event // of the open run, with Bytes in ticks
	polled uint64        // when its latest poll ended
	want   []trace.Event
}

// The writer's clock starts at 1024 ticks, and its unit is 32 ticks or 16 ns.
func scriptedTime(tick uint64) trace.Time { return trace.Time(tick/32*16 - 512) }

func (s *scriptedThread) step(kind rune, values ...any) {
	fmt.Fprintln(s.script, append([]any{string(kind), s.number}, values...)...)
}

// number has any length up to so many bits.
func (s *scriptedThread) anyNumber(bits int) uint64 {
	return s.random.Uint64() >> (64 - s.random.IntN(bits+1))
}

func (s *scriptedThread) pass() uint64 { s.tick += s.anyNumber(24); return s.tick }

func bare(kind trace.Kind, tick uint64, function int) trace.Event {
	return trace.Event{Kind: kind, Time: scriptedTime(tick), Region: trace.RegionID(function), Site: trace.NoSite, Peer: trace.NoRank}
}

func (s *scriptedThread) endPolls() {
	for _, e := range s.polls {
		e.Bytes = (e.Bytes + 1) / 2
		e.Received = max(int64(scriptedTime(s.polled)), int64(e.Time)+e.Bytes)
		s.want = append(s.want, e)
	}
	s.polls = nil
}

func (s *scriptedThread) poll(function int) {
	start, end := s.pass(), s.pass()
	s.step('p', function, start, end)
	i := slices.IndexFunc(s.polls, func(e trace.Event) bool { return e.Region == trace.RegionID(function) })
	if i < 0 {
		if len(s.polls) == foldLimit {
			s.endPolls()
		}
		i, s.polls = len(s.polls), append(s.polls, bare(trace.Polls, start, function))
	}
	s.polls[i].Number++
	s.polls[i].Bytes += int64(end - start)
	s.polled = end
}

var (
	beginnings = map[int]trace.Kind{codeSend: trace.Send, codePost: trace.Post, codeSynchronise: trace.Synchronise,
		codeCollective: trace.Collective, codeAccess: trace.Access, codeIO: trace.IO}
	endings = map[int]trace.Kind{codeReceive: trace.Receive, codeProbe: trace.Probe, codeFree: trace.Free,
		codeComplete: trace.Complete, codeCancel: trace.Cancel, codeAbandon: trace.Abandon, codePause: trace.Pause,
		codeResume: trace.Resume, codeCreate: trace.Create}
)

func (s *scriptedThread) events(kinds map[int]trace.Kind, count int, tick uint64, function int) {
	for count > 0 {
		code := s.random.IntN(codeIO + 1)
		if kinds[code] == 0 {
			continue
		}
		count--
		bits := []int{1, 1, 62}[s.random.IntN(3)] // mostly few values, so that fields often stay as they were
		field := func(most int) uint64 { return s.anyNumber(min(bits, most)) }
		e := bare(kinds[code], tick, function)
		e.Request, e.Object, e.Bytes = trace.RequestID(field(48)), -trace.ObjectID(field(64)), int64(field(63))
		e.Peer, e.Tag, e.Size = trace.Rank(field(9)), int32(field(31))-1, int32(field(23))
		e.Flags, e.Op = trace.Flags(field(9)), trace.Op(field(5))
		if code >= codeCollective {
			e.Received, e.Number = int64(field(63)), -int64(field(63))
		}
		peer, origin := int(e.Peer), 0
		if special := s.random.IntN(12); special < 3 {
			peer, e.Peer = []int{peerNone, peerAny, peerForeign}[special], []trace.Rank{trace.NoRank, trace.AnyRank, trace.OtherJob}[special]
		}
		if len(s.called) > 0 && s.random.IntN(3) == 0 {
			origin = s.called[s.random.IntN(len(s.called))]
			e.Region = trace.RegionID(origin)
		}
		s.step('e', code, e.Request, e.Object, e.Bytes, e.Received, uint64(e.Number), peer, uint32(e.Tag), e.Size, e.Flags, e.Op, origin)
		if code == codeComplete {
			e.Bytes, e.Received = 0, e.Bytes
		}
		s.want = append(s.want, e)
	}
}

func (s *scriptedThread) call(function, events int) {
	s.endPolls()
	start, end := s.pass(), s.pass()
	s.step('c', function, start, end)
	s.called = append(s.called, function)
	s.want = append(s.want, bare(trace.Enter, start, function))
	s.events(beginnings, s.random.IntN(events+1), start, function)
	s.events(endings, s.random.IntN(events+1), end, function)
	s.want = append(s.want, bare(trace.Leave, end, function))
}

func (s *scriptedThread) act(large bool) {
	function := 1 + s.random.IntN(99)
	switch choice := s.random.IntN(1000); {
	case choice == 0 && large: // its events run on into other blocks
		s.call(function, 20000)
	case choice < 750:
		s.call(function, 2)
	case choice < 800:
		s.endPolls()
		s.step('m', s.pass())
		s.events(endings, 1, s.tick, int(trace.NoRegion))
	default:
		for sites := 1 << s.random.IntN(8); s.random.IntN(2*sites) > 0; {
			s.poll(1 + (function+s.random.IntN(sites))%99)
		}
	}
}

// playScript has the probe's writer record so many random steps, and returns the folder and each thread's events.
func playScript(t *testing.T, writer string, seed uint64, steps int, highRecords bool) (string, [][]trace.Event) {
	var script strings.Builder
	threads := make([]*scriptedThread, 1+seed%4)
	random := rand.New(rand.NewPCG(seed, 1))
	for i := range threads {
		threads[i] = &scriptedThread{number: i, random: random, script: &script, tick: 1024}
		threads[i].call(1, 0)
	}
	if highRecords {
		threads[0].step('s')
	}
	for range steps {
		threads[random.IntN(len(threads))].act(steps > 1000)
	}
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, WorkName), 0o777); err != nil {
		t.Fatal(err)
	}
	result := mpitest.Command{Args: []string{writer}, Env: []string{"RANKSCOPE_FOLDER=" + dir}, Stdin: script.String()}.Run(t)
	if result.Signal != syscall.SIGKILL || result.Stderr != "" {
		t.Fatal(result)
	}
	var want [][]trace.Event
	for _, thread := range threads {
		thread.endPolls()
		want = append(want, thread.want)
	}
	return dir, want
}

func readEvents(s trace.Streams, thread int, from trace.Time) (events []trace.Event) {
	for batch := range s.Events(thread, from) {
		events = append(events, batch...)
	}
	return events
}

// checkScript compares from the first event that is read on, which has to be early enough.
func checkScript(t rapid.TB, run trace.Run, want [][]trace.Event, from trace.Time) (skipped int) {
	s, err := run.Streams(0)
	if err != nil {
		t.Fatal(err)
	}
	for thread, want := range want {
		got := readEvents(s, thread, from)
		first := len(want) - len(got)
		if first < 0 || slices.ContainsFunc(want[:first], func(e trace.Event) bool { return e.Time >= from || e.Kind == trace.Polls && e.Until() > from+16 }) {
			t.Fatalf("thread %d has %d events from %d on, of %d", thread, len(got), from, len(want))
		}
		// A block may begin amid the events of a call that ended before `from`.
		for len(got) > 0 && first > 0 && got[0].Time < from && got[0].Kind != trace.Enter {
			got, first = got[1:], first+1
		}
		skipped += first
		for i, e := range got {
			if e.Region != trace.NoRegion {
				_, _ = fmt.Sscanf(run.Definitions().Regions[e.Region].Name, "f%d", &e.Region)
			}
			if e != want[first+i] {
				t.Fatalf("event %d of thread %d is\n%+v, want\n%+v", first+i, thread, e, want[first+i])
			}
		}
	}
	if s.Verify(); len(s.Damage())+len(s.Process().Damage) > 0 {
		t.Fatal(s.Damage(), s.Process().Damage)
	}
	return skipped
}

func TestReaderAgreesWithTheProbesWriter(t *testing.T) {
	writer := buildWriter(t)
	check := func(rt rapid.TB, seed uint64, steps int, highRecords bool) {
		dir, want := playScript(t, writer, seed, steps, highRecords)
		for _, form := range []string{"live", "sealed"} {
			run := mustOpen(t, dir)
			checkScript(rt, run, want, 0)
			if steps > 1000 {
				from := want[0][len(want[0])*3/4].Time
				if skipped := checkScript(rt, run, want, from); skipped < len(want[0])/2 {
					rt.Fatalf("in the %s file only %d events of %d were skipped", form, skipped, len(want[0]))
				}
			}
			if _, err := sealFile(rankPath(dir, 0)); err != nil {
				rt.Fatal(err)
			}
			if f, _, _ := readRankFile(rankPath(dir, 0), withoutTails); f == nil || !f.sealed {
				rt.Fatal("the file was not sealed")
			}
		}
	}
	rapid.Check(t, func(rt *rapid.T) {
		check(rt, rapid.Uint64().Draw(rt, "seed"), rapid.IntRange(0, 300).Draw(rt, "steps"), rapid.Bool().Draw(rt, "high records"))
	})
	for seed := range uint64(2) {
		check(t, seed, 20000, seed == 1)
	}
}

func TestReadingGoesOnWhenTheFileIsSealedMeanwhile(t *testing.T) {
	dir, want := playScript(t, buildWriter(t), 4, 20000, false)
	s, err := mustOpen(t, dir).Streams(0)
	if err != nil {
		t.Fatal(err)
	}
	count := 0
	for batch := range s.Events(0, 0) {
		if count == 0 {
			if _, err := sealFile(rankPath(dir, 0)); err != nil {
				t.Fatal(err)
			}
		}
		count += len(batch)
	}
	if count != len(want[0]) || s.Damage() != nil {
		t.Errorf("read %d events of %d: %q", count, len(want[0]), s.Damage())
	}
}
