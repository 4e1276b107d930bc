package dumpi

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"sync/atomic"

	"github.com/rankscope/rankscope/internal/trace"
)

// rankFile is what has to be known of a rank before its events can be given.
type rankFile struct {
	path string
	*sections
	process *trace.Process

	readable    int64 // where its good records end
	whole       bool  // none is missing after that
	objects     []*object
	functions   []function
	used        []uint16            // kinds of record
	hidden      [endsSplit + 1]bool // by action: the footer counts such calls that have no record
	metrics     []int32             // by counter
	worldSize   int32               // as the program was told, or -1
	worldRank   int32               // likewise
	untimed     int64               // records with no wall time
	first, last int64               // by its own clock; first > last with no wall times
	lanes
	landmarks
	clock clock

	mail *mail
}

// function is one of the program's own, or an annotation.
type function struct {
	address uint64
	name    string
	place
}

// place is a user region, and the site of the calls made in it.
type place struct {
	region trace.RegionID
	site   trace.SiteID
}

func (f *rankFile) isTimed() bool { return f.first <= f.last }

// surveyor is the pass over a rank's records that opening makes.
type surveyor struct {
	*rankFile
	*scanner
	census   *census
	counts   [kindCount]int64
	skimming [kindCount]skimming
	known    cached[struct{}] // functions
	counters int
	types    datatypes

	initThread int // -1 until there is one
	threads    []thread
	current    *thread
	byNumber   handles[int] // a thread's place in `threads`, from 1
	crowdedAt  int64        // where an earlier pass found one thread too many
}

// survey reads a file for all that is not an event. Once any rank has shown that the sizes of messages are wanted, it
// also gathers those, in so much memory.
func survey(rank trace.Rank, path string, assumed version, sizesWanted *atomic.Bool, memory int) (*rankFile, error) {
	file, size, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	layout, err := readSections(file, size, assumed)
	if err != nil {
		return nil, err
	}
	for crowdedAt := int64(0); ; {
		s := newSurveyor(rank, file, layout)
		if s.crowdedAt = crowdedAt; sizesWanted.Load() {
			s.mail.outbox = &outbox{memory: memory}
		}
		if !s.run() {
			sizesWanted.Store(true)
			continue
		}
		s.leaveThread()
		if s.lanes, crowdedAt = assignLanes(s.threads, s.initThread); crowdedAt == 0 {
			return s.finish()
		}
	}
}

func newSurveyor(rank trace.Rank, file *os.File, layout *sections) *surveyor {
	return &surveyor{
		rankFile: &rankFile{path: file.Name(), sections: layout, first: math.MaxInt64, last: math.MinInt64, mail: &mail{},
			process: &trace.Process{Rank: rank, Host: layout.host, Trace: &trace.Extent{}}},
		scanner: newScanner(file, layout, layout.end), census: newCensus(rank), types: newDatatypes(layout.sizes), initThread: -1,
	}
}

// run gives false as soon as it finds that it should have been gathering sizes.
func (s *surveyor) run() bool {
	r, scanner, f, mail := &s.record, s.scanner, s.rankFile, s.mail
	number := -1 // of the current thread
	for scanner.next() {
		if int(r.thread) != number {
			if number = int(r.thread); !s.changeThread(r) {
				break
			}
		}
		k := r.kind
		var o *object
		if k.subject != noSpace {
			if o = s.census.current[k.subject].get(r.subjectHandle()); o == nil || !o.used {
				if o = s.firstUse(r); scanner.err != nil {
					break
				}
			}
		}
		switch {
		case k.action >= puts || k.action == plain:
		case k.action >= sends && k.action <= endsSome:
			if mail.note(r, o, &s.types); mail.lacksStatuses && mail.outbox == nil {
				return false
			}
		default:
			if s.note(r, o); scanner.err != nil {
				return true
			}
		}
		if s.counts[k.id]++; s.counts[k.id] == 1 {
			s.allowSkimming(k)
		}
		if s.counters = max(s.counters, len(r.counters)/16); r.mask&hasWall == 0 {
			f.untimed++
			continue
		}
		f.first, f.last = min(f.first, r.start), max(f.last, r.start, r.stop)
		s.skim()
	}
	return true
}

// changeThread notes that a record is not of the last one's thread.
func (s *surveyor) changeThread(r *record) bool {
	if r.at == s.crowdedAt {
		s.fail("it has more than %d threads at once, which is the limit", mostThreads)
		return false
	}
	s.leaveThread()
	s.process.Concurrent = s.process.Concurrent || r.mask&hasWall != 0 && r.start < s.last
	if s.byNumber.get(r.thread) == 0 {
		s.threads = append(s.threads, thread{number: r.thread, at: r.at, first: r.start})
		s.byNumber.set(r.thread, len(s.threads))
	}
	s.current = &s.threads[s.byNumber[r.thread]-1]
	return true
}

func (s *surveyor) leaveThread() {
	if s.current != nil {
		s.current.end, s.current.last = s.at, s.last
	}
}

// firstUse finds the object of a call, if that has none yet or has only been asked about.
func (s *surveyor) firstUse(r *record) *object {
	o := s.census.find(r.subject, r.subjectHandle(), r.at)
	if s.limitObjects(); o != nil {
		o.used = r.action >= sends
	}
	return o
}

func (s *surveyor) limitObjects() {
	if len(s.census.all) > mostObjects {
		s.fail("it has more than %d communicators, windows and files, which is the limit", mostObjects)
	}
}

func (s *surveyor) note(r *record, o *object) {
	switch r.action {
	case entersFunction, leavesFunction:
		s.noteFunction(uint64(r.args.long(0)))
	case barrier, reducesAll:
		if o == s.census.all[0] && (r.action == barrier || r.args.int(0) > 0) {
			s.noteMeeting(r)
		}
	case initialises:
		if s.initThread < 0 {
			s.initThread, s.process.Command = int(r.thread), r.command()
			s.initialised, s.hasInit = r.stop, r.mask&hasWall != 0
		}
	case changesType:
		s.types.apply(r)
	case takesGroup, makesGroup:
		s.census.groups.apply(r, o)
	case describes:
		if o != nil {
			s.census.describe(r, o)
		}
	case frees:
		s.census.free(o, r.at)
	case copies, selects, splits, laysGrid, cutsGrid, links, merges, connects, joinsSocket, findsParent:
		s.census.construct(r, o)
		s.limitObjects()
	}
}

func (s *surveyor) noteFunction(address uint64) {
	if s.known.get(key{low: address}) != nil {
		return
	} else if len(s.functions) == mostFunctions {
		s.fail("it has more than %d functions and annotations, which is the limit", mostFunctions)
		return
	}
	s.known.put(key{low: address}, new(struct{}))
	s.functions = append(s.functions, function{address: address, name: cmp.Or(s.labels[address], fmt.Sprintf("%#x", address))})
}

func (s *surveyor) finish() (*rankFile, error) {
	f := s.rankFile
	f.readable, f.objects, f.worldSize, f.labels = s.at, s.census.all, s.census.all[0].seenSize, nil
	f.worldRank, f.metrics = s.census.all[0].seenMember, make([]int32, s.counters)
	finalised := false
	for id, count := range s.counts {
		if count > 0 {
			f.used = append(f.used, uint16(id))
		}
		if f.footer != nil && id < counted && f.footer.ignored[id] > 0 {
			f.hidden[s.kinds[id].action] = true
		}
		if s.kinds[id].action == finalises {
			finalised = count > 0 || f.footer != nil && f.footer.called[id] > 0
			f.hasFinalize = count > 0 && f.untimed == 0
		}
	}
	switch {
	case finalised:
		f.process.State = trace.Finished
	case f.footer != nil:
		f.process.State = trace.Exited
	case f.indexed || s.marked: // it lived to end its file
		f.process.State = trace.Unfinished
	default:
		f.process.State = trace.Died
	}

	fault := s.fault()
	if fault != "" && f.used == nil {
		return nil, fmt.Errorf("%s has no record that can be read: %s", f.path, fault)
	}
	f.process.Damage = slices.Clone(f.damage)
	if f.whole = fault == ""; !f.whole {
		f.process.Trace.Cut = true
		f.process.Damage = append(f.process.Damage, fmt.Sprintf("%s: %s, so its later calls are lost", f.path, fault))
	} else if !f.indexed {
		f.process.Damage = append(f.process.Damage, fmt.Sprintf(
			"%s breaks off at byte %d, after its records: its host, labels and table of datatype sizes are lost", f.path, f.size))
	} else if line := s.miscount(); line != "" {
		f.process.Damage = append(f.process.Damage, line)
	}
	f.mail.finish(f)
	f.process.Gaps.Lost = f.mail.sendsHidden || f.mail.receivesHidden
	f.process.Threads = make([]trace.Thread, len(f.laneEnds))
	return f, nil
}

// fault says why the records ended, if that was too early.
func (s *surveyor) fault() string {
	const noIndex = "has no index, as when a rank is killed or a copy is cut short"
	switch {
	case s.err == errCut && !s.indexed:
		return fmt.Sprintf("it breaks off inside the record at byte %d, and %s", s.at, noIndex)
	case s.err == errCut:
		return fmt.Sprintf("the record at byte %d reaches past the end of the records", s.at)
	case s.err != nil:
		return fmt.Sprintf("at byte %d %v", s.at, s.err)
	case !s.marked && !s.indexed:
		return fmt.Sprintf("it breaks off at byte %d, and %s", s.at, noIndex)
	case s.marked && s.footer != nil && s.at+2 < s.sections.end && s.miscount() != "":
		return fmt.Sprintf("its records end early, at byte %d", s.at)
	}
	return ""
}

// miscount compares the records with the footer. The format has no checksum, so nothing else shows that damage has
// turned one kind of record into another.
func (s *surveyor) miscount() string {
	if s.footer == nil {
		return ""
	}
	for id, called := range s.footer.called {
		want, got := called-s.footer.ignored[id], uint32(s.counts[id])
		if s.kinds[id].action >= sends && want != got && !s.mayHaveRaced(id) {
			return fmt.Sprintf("%s has %d records of %s, but its footer counts %d", s.path, s.counts[id], s.kinds[id].name, want)
		}
	}
	return ""
}

// mayHaveRaced reports whether threads may have upset a count, which the recorder keeps without a lock. It is then too
// low, as may be that of the ignored calls.
func (s *surveyor) mayHaveRaced(id int) bool {
	return len(s.threads) > 1 && (s.footer.ignored[id] > 0 || int64(s.footer.called[id]) < s.counts[id])
}
