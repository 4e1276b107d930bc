package totals

import (
	"flag"
	"fmt"
	"iter"
	"maps"
	"math/bits"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// Two regions of the program's own follow those of a built run.
const (
	solve = tt.Allreduce + 1 + iota
	step
)

func at(t trace.Time, kind trace.Kind, region trace.RegionID) trace.Event {
	return trace.Event{Time: t, Kind: kind, Region: region, Peer: trace.NoRank}
}

func enter(t trace.Time, region trace.RegionID) trace.Event { return at(t, trace.Enter, region) }
func leave(t trace.Time, region trace.RegionID) trace.Event { return at(t, trace.Leave, region) }

func polls(from, until trace.Time, count, spent int64) trace.Event {
	e := at(from, trace.Polls, tt.Test)
	e.Received, e.Number, e.Bytes = int64(until), count, spent
	return e
}

func send(t trace.Time, to trace.Rank, bytes int64) trace.Event {
	e := at(t, trace.Send, tt.Send)
	e.Peer, e.Bytes = to, bytes
	return e
}

// built has one rank of four, with these threads.
func built(end trace.Time, threads ...[]trace.Event) *tt.Run {
	run := tt.New(tt.Process(time.Duration(end)))
	run.Ranks = 4
	run.Regions = append(run.Regions, trace.Region{Name: "solve"}, trace.Region{Name: "step"})
	for i, events := range threads {
		run.Add(0, i, events...)
	}
	return run
}

// figures is a process's totals by name, without those that are zero.
type figures map[string]int64

func (f figures) add(amount int64, name ...any) {
	key := strings.TrimSpace(fmt.Sprintln(name...))
	if f[key] += amount; f[key] == 0 {
		delete(f, key)
	}
}

func (f figures) addProcess(p *trace.Process) figures {
	for i, thread := range p.Threads {
		for _, c := range thread.Calls {
			f.add(c.Count, "calls", i, c.Region, c.Site)
			f.add(int64(c.Time), "time", i, c.Region)
			f.add(c.EmptyPolls, "polls", i, c.Region, c.Site)
			f.add(int64(c.EmptyPollTime), "poll time", i, c.Region, c.Site)
			f.add(int64(c.SyncWait), "wait", i, c.Region, c.Site)
		}
	}
	for _, t := range p.Transfers {
		f.add(t.Count, "transfers", t.Region, t.Site, t.Direction, t.Size)
		f.add(t.Bytes, "bytes", t.Region, t.Site, t.Direction, t.Size)
	}
	for _, m := range p.Messages {
		f.add(m.Count, "messages to", m.To)
		f.add(m.Bytes, "bytes to", m.To)
	}
	f.add(p.Gaps.ForeignMessages, "foreign")
	f.add(int64(p.Paused), "paused")
	f.add(int64(p.End-p.Begin), "span")
	return f
}

func read(t interface{ Fatal(...any) }, run trace.Run, from, until trace.Time) *Reading {
	reading, err := Run{Run: run, Range: trace.Range{From: from, Until: until}}.Read(0)
	if err != nil {
		t.Fatal(err)
	}
	return reading
}

// program makes up events, and keeps its own ledger of what they amount to, as the recorder does.
type program struct {
	*rapid.T
	now     trace.Time
	thread  int
	threads [2][]trace.Event
	open    map[trace.RegionID]bool
	want    figures
}

func (p *program) pick(n int) int { return rapid.IntRange(0, n-1).Draw(p.T, "choice") }

func (p *program) pass() int64 {
	d := int64(p.pick(20))
	p.now += trace.Time(d)
	return d
}

func (p *program) emit(e trace.Event) {
	e.Time = p.now
	p.threads[p.thread] = append(p.threads[p.thread], e)
}

func (p *program) moved(e trace.Event, direction trace.Direction, times, bytes int64) {
	class := 64 - bits.LeadingZeros64(uint64(bytes))
	p.want.add(times, "transfers", e.Region, e.Site, direction, class)
	p.want.add(times*bytes, "bytes", e.Region, e.Site, direction, class)
}

func (p *program) transfer(region trace.RegionID) {
	e := trace.Event{Region: region, Site: trace.SiteID(p.pick(2) - 1), Peer: trace.NoRank}
	bytes := []int64{0, 1, 1023, 1024, 1 << 40}[p.pick(5)]
	some := min(bytes, 1)
	switch p.pick(10) {
	case 0, 1:
		e.Kind, e.Bytes, e.Peer = trace.Send, bytes, []trace.Rank{1, 3, trace.OtherJob}[p.pick(3)]
		if p.pick(3) == 0 {
			p.emit(e)
			p.pass()
			e.Kind = trace.Cancel
			break
		}
		p.moved(e, trace.Sent, 1, bytes)
		if e.Peer == trace.OtherJob {
			p.want.add(1, "foreign")
		} else {
			p.want.add(1, "messages to", e.Peer)
			p.want.add(bytes, "bytes to", e.Peer)
		}
	case 2:
		e.Kind, e.Bytes, e.Peer = trace.Receive, bytes, 2
		p.moved(e, trace.Received, 1, bytes)
	case 3:
		e.Kind, e.Bytes, e.Received = []trace.Kind{trace.Collective, trace.Access}[p.pick(2)], bytes, 3*bytes
		p.moved(e, trace.Sent, some, bytes)
		p.moved(e, trace.Received, some, 3*bytes)
	case 4:
		e.Kind, e.Op, e.Bytes = trace.IO, trace.Write, bytes
		p.moved(e, trace.Sent, some, bytes)
	case 5:
		e.Kind, e.Op, e.Request = trace.IO, trace.Read, trace.RequestID(p.pick(2))
		if e.Request != 0 {
			p.emit(e)
			p.pass()
			e.Kind = trace.Complete
		}
		e.Received = bytes
		p.moved(e, trace.Received, 1, bytes)
	case 6:
		e.Kind, e.Flags, e.Bytes, e.Peer = trace.Post, trace.Assumed, bytes, 1
		p.moved(e, trace.Received, some, bytes)
	case 7:
		e.Kind, e.Flags, e.Bytes, e.Peer = []trace.Kind{trace.Send, trace.Receive}[p.pick(2)], trace.Failed, bytes, 1
	case 8:
		e.Kind, e.Bytes, e.Peer = []trace.Kind{trace.Probe, trace.Create, trace.Synchronise}[p.pick(3)], bytes, 1
	case 9:
		e.Kind = []trace.Kind{trace.Post, trace.Complete, trace.Cancel, trace.Abandon}[p.pick(4)]
	}
	p.emit(e)
}

func (p *program) call(region trace.RegionID, body func(site trace.SiteID)) {
	site, start, outermost := trace.SiteID(p.pick(2)-1), p.now, !p.open[region]
	p.open[region] = true
	p.emit(trace.Event{Kind: trace.Enter, Region: region, Site: site})
	body(site)
	p.pass()
	p.emit(trace.Event{Kind: trace.Leave, Region: region, Site: site})
	p.want.add(1, "calls", p.thread, region, site)
	if outermost {
		p.open[region] = false
		p.want.add(int64(p.now-start), "time", p.thread, region)
	}
}

func (p *program) statements(depth int) {
	for range p.pick(6) {
		p.pass()
		switch choice := p.pick(6); {
		case choice == 0 && depth < 4:
			p.call(solve+trace.RegionID(p.pick(2)), func(trace.SiteID) { p.statements(depth + 1) })
		case choice == 1:
			p.call(tt.Allreduce, func(site trace.SiteID) {
				wait := int64(p.pick(9))
				p.emit(trace.Event{Kind: trace.SyncWait, Region: tt.Allreduce, Site: site, Bytes: wait})
				p.now += trace.Time(wait)
				p.want.add(wait, "wait", p.thread, tt.Allreduce, site)
			})
		case choice == 2:
			length, count := int64(p.pick(50)), int64(1+p.pick(1000))
			p.emit(polls(0, p.now+trace.Time(length), count, length/2))
			p.now += trace.Time(length)
			p.want.add(count, "calls", p.thread, tt.Test, 0)
			p.want.add(count, "polls", p.thread, tt.Test, 0)
			p.want.add(length/2, "time", p.thread, tt.Test)
			p.want.add(length/2, "poll time", p.thread, tt.Test, 0)
		default:
			p.call(tt.Send, func(trace.SiteID) { p.transfer(tt.Send + trace.RegionID(p.pick(2))) })
		}
	}
}

func generate(t *rapid.T) (*tt.Run, figures) {
	p := &program{T: t, open: map[trace.RegionID]bool{}, want: figures{}}
	for range p.pick(6) {
		p.thread = p.pick(2)
		p.statements(0)
		if p.pick(2) == 0 {
			p.emit(at(0, trace.Pause, trace.NoRegion))
			start := p.now
			p.pass()
			p.thread = p.pick(2)
			p.transfer(tt.Recv)
			p.emit(trace.Event{Kind: trace.Receive, Region: trace.NoRegion, Bytes: 8})
			p.pass()
			p.emit(at(0, trace.Resume, trace.NoRegion))
			p.want.add(int64(p.now-start), "paused")
		}
	}
	if p.pick(2) == 0 { // a call that never returns
		p.emit(enter(0, tt.Send))
		p.emit(send(0, 1, 8))
		p.want.add(1, "calls", p.thread, tt.Send, 0)
		p.pass()
	}
	p.want.add(int64(p.now), "span")
	run := built(p.now, p.threads[:]...)
	run.Processes[0].Paused = time.Duration(p.want["paused"])
	return run, p.want
}

func TestWholeTraceEqualsTheProgramsLedger(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run, want := generate(t)
		p, err := Run{Run: run.Open(), Range: trace.Whole}.Process(0)
		if err != nil {
			t.Fatal(err)
		}
		if have := (figures{}).addProcess(p); !maps.Equal(have, want) {
			t.Fatalf("have %v\nwant %v", have, want)
		}
	})
}

func TestAdjacentRangesAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run, want := generate(t)
		p := run.Processes[0]
		if rapid.Bool().Draw(t, "stopped") {
			p.Trace = &trace.Extent{Stopped: "full", StoppedAt: trace.Time(rapid.Int64Range(0, int64(p.End)).Draw(t, "at"))}
			want = figures{}.addProcess(read(t, run.Open(), 0, trace.EndOfTime).Process)
		}
		have := figures{}
		for from := trace.Time(0); from <= p.End; {
			until := from + trace.Time(rapid.Int64Range(1, 60).Draw(t, "length"))
			have.addProcess(read(t, &seeking{Run: run.Open()}, from, until).Process)
			from = until
		}
		if !maps.Equal(have, want) {
			t.Fatalf("have %v\nwant %v", have, want)
		}
	})
}

// seeking leaves out all that a reader may leave out before `from`, and counts the events that it hands on.
type seeking struct {
	trace.Run
	given int
}

type seekingStreams struct {
	trace.Streams
	run *seeking
}

func (s *seeking) Streams(rank trace.Rank) (trace.Streams, error) {
	streams, err := s.Run.Streams(rank)
	return seekingStreams{streams, s}, err
}

func (s seekingStreams) Events(thread int, from trace.Time) iter.Seq[[]trace.Event] {
	var kept []trace.Event
	for batch := range s.Streams.Events(thread, 0) {
		for _, e := range batch {
			switch {
			case e.Time >= from, e.Kind == trace.Enter, e.Kind == trace.SyncWait, e.Kind == trace.Polls && e.Until() > from:
				kept = append(kept, e)
			case e.Kind == trace.Leave:
				for kept[len(kept)-1].Kind != trace.Enter {
					kept = kept[:len(kept)-1]
				}
				kept = kept[:len(kept)-1]
			}
		}
	}
	return func(yield func([]trace.Event) bool) {
		for i := range kept {
			if s.run.given++; !yield(kept[i : i+1]) {
				return
			}
		}
	}
}

func TestReadsOnlyTheRange(t *testing.T) {
	events := []trace.Event{enter(0, solve)}
	for i := range trace.Time(1000) {
		events = append(events, enter(10*i, tt.Send), leave(10*i+6, tt.Send))
	}
	run := built(10000, append(events, leave(10000, solve)))
	run.Processes[0].Paused = 1
	counting := &seeking{Run: run.Open()}
	have := figures{}.addProcess(read(t, counting, 5003, 5052).Process)
	want := figures{"calls 0 1 0": 5, "time 0 1": 3 + 4*6 + 2, "time 0 5": 49, "span": 49}
	if !maps.Equal(have, want) || counting.given > 15 {
		t.Errorf("read %d events for %v", counting.given, have)
	}
}

func TestOddStreams(t *testing.T) {
	lost := at(30, trace.Lost, trace.NoRegion)
	lost.Received = 60
	type events = []trace.Event
	damaged := events{enter(0, solve), enter(20, tt.Recv), lost, leave(70, tt.Send), enter(80, tt.Recv), leave(85, tt.Recv), leave(90, solve)}
	for name, c := range map[string]struct {
		events      events
		from, until trace.Time
		extent      trace.Extent
		want        figures
		lost        bool
	}{
		"a Leave with no Enter": {events: events{leave(5, step), enter(10, step), leave(30, step)},
			want: figures{"calls 0 6 0": 1, "time 0 6": 20}},
		"an outer Leave ends inner regions": {events: events{enter(0, solve), enter(10, step), enter(20, tt.Recv), leave(50, solve)},
			want: figures{"calls 0 5 0": 1, "time 0 5": 50, "calls 0 6 0": 1, "time 0 6": 40, "calls 0 2 0": 1}},
		"a call that was jumped out of hides no other": {events: events{enter(0, tt.Recv), enter(10, tt.Recv), leave(15, tt.Recv)},
			want: figures{"calls 0 2 0": 2, "time 0 2": 5}},
		"a crash inside a timer": {events: events{enter(0, solve), enter(40, tt.Recv)},
			want: figures{"calls 0 5 0": 1, "time 0 5": 40, "calls 0 2 0": 1}},
		"lost events": {events: damaged, lost: true,
			want: figures{"calls 0 5 0": 1, "time 0 5": 30, "calls 0 2 0": 2, "time 0 2": 15}},
		"before lost events": {events: damaged, until: 25, extent: trace.Extent{Cut: true},
			want: figures{"calls 0 5 0": 1, "time 0 5": 25, "calls 0 2 0": 1, "time 0 2": 5}},
		"after lost events": {events: damaged, from: 75, want: figures{"calls 0 2 0": 1, "time 0 2": 5}},
		"a cut tail":        {events: damaged[:1], from: 50, extent: trace.Extent{Cut: true}, lost: true, want: figures{}},
		"a call that outlasts the trace": {events: events{enter(10, tt.Recv)}, extent: trace.Extent{Stopped: "full", StoppedAt: 40},
			want: figures{"calls 0 2 0": 1, "time 0 2": 30}},
		"stray events after the stop": {events: events{enter(50, tt.Recv), leave(60, tt.Recv)},
			extent: trace.Extent{Stopped: "full", StoppedAt: 40}, want: figures{}},
	} {
		run := built(100, c.events)
		run.Processes[0].Trace = &c.extent
		if c.until == 0 {
			c.until = trace.EndOfTime
		}
		r := read(t, run.Open(), c.from, c.until)
		have := figures{}.addProcess(r.Process)
		if delete(have, "span"); !maps.Equal(have, c.want) || r.Gaps.Lost != c.lost {
			t.Errorf("%s: lost %v, %v", name, r.Gaps.Lost, have)
		}
	}
}

func TestPollsAreSharedOutByTime(t *testing.T) {
	const hour = trace.Time(time.Hour)
	run := built(4*hour, []trace.Event{polls(0, 4*hour, 4e11, int64(2*hour))}).Open()
	r := read(t, run, hour, 2*hour)
	if c := r.Threads[0].Calls[0]; c.Count != 1e11 || c.Time != time.Hour/2 || r.SharedPolls != 1e11 {
		t.Errorf("%+v, %d shared", c, r.SharedPolls)
	}
	if r := read(t, run, 0, 4*hour); r.SharedPolls != 0 || r.Threads[0].Calls[0].Count != 4e11 {
		t.Errorf("%+v", r)
	}
}

func TestManySitesAndPeers(t *testing.T) {
	const many = 3000
	var events []trace.Event
	for i := range 2 * many {
		e := send(0, trace.Rank(i%many), int64(i%many))
		e.Site = trace.SiteID(i % many)
		events = append(events, e)
	}
	run := built(1, events)
	run.Ranks = many
	r := read(t, run.Open(), 0, 1)
	for i := range many {
		if m, s := r.Messages[i], r.Transfers[i]; int(m.To) != i || m.Bytes != int64(2*i) || int(s.Site) != i || s.Bytes != m.Bytes {
			t.Fatalf("%d: %+v, %+v", i, m, s)
		}
	}
}

func TestEndlessNestingIsRefused(t *testing.T) {
	events := make([]trace.Event, trace.MaxDepth+1)
	for i := range events {
		events[i] = enter(0, step)
	}
	if _, err := (Run{Run: built(1, events).Open(), Range: trace.Whole}).Process(0); err == nil || !strings.Contains(err.Error(), "nest") {
		t.Error(err)
	}
}
