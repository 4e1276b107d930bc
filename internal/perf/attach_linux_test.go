package perf

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/trace"
)

const fakePID = 1 << 30

type fakeEvent struct {
	Attribute
	tid, cpu int
	leader   *fakeEvent
	id       uint64
	ring     *ring
}

// fakeKernel has the rules of the real one that sampling has to meet, and whatever refuse adds.
type fakeKernel struct {
	events      map[int]*fakeEvent
	refuse      func(*fakeEvent) error
	lastID      uint64
	lockable    int
	descriptors int
	bound       []int
}

func newFake(refuse func(*fakeEvent) error) *fakeKernel {
	return &fakeKernel{events: map[int]*fakeEvent{}, refuse: refuse, lockable: math.MaxInt, descriptors: 1 << 20}
}

func (k *fakeKernel) open(a *Attribute, tid, cpu, group int) (int, error) {
	k.lastID++
	e := &fakeEvent{Attribute: *a, tid: tid, cpu: cpu, leader: k.events[group], id: k.lastID}
	const shared = flagInherit | flagUseClockID
	if l := e.leader; group >= 0 && (l == nil || l.tid != tid || l.cpu != cpu || l.Flags&shared != a.Flags&shared) {
		return 0, unix.EINVAL
	}
	if k.refuse != nil {
		if err := k.refuse(e); err != nil {
			return 0, err
		}
	}
	fd := 0
	for k.events[fd] != nil {
		fd++
	}
	k.events[fd] = e
	return fd, nil
}

func (k *fakeKernel) redirect(fd, owner int) error {
	e, o := k.events[fd], k.events[owner]
	if e.cpu != o.cpu || (e.Flags^o.Flags)&flagUseClockID != 0 {
		return unix.EINVAL
	}
	e.ring = o.ring
	return nil
}

func (k *fakeKernel) mapRing(fd, size int) (*ring, func(), error) {
	if size > k.lockable {
		return nil, nil, unix.EPERM
	}
	k.lockable -= size
	k.events[fd].ring = newRing(size)
	return k.events[fd].ring, func() { k.lockable += size }, nil
}

func (k *fakeKernel) identify(fd int) (uint64, error) { return k.events[fd].id, nil }
func (k *fakeKernel) lost(int) (uint64, error)        { return 0, unix.ENODATA }
func (k *fakeKernel) close(fd int)                    { delete(k.events, fd) }
func (k *fakeKernel) affinity(int) []int              { return k.bound }
func (k *fakeKernel) mostDescriptors() int            { return k.descriptors }

// sampling describes the events of one thread that have a ring, each with its CPUs.
func (k *fakeKernel) sampling(tid int) string {
	cpus := map[string][]int{}
	for _, e := range k.events {
		if e.tid != tid || e.ring == nil {
			continue
		}
		text := fmt.Sprintf("%d/%#x", e.Type, e.Config[0])
		for _, part := range []struct {
			has  bool
			text string
		}{
			{e.Precision() > 0, fmt.Sprint(":", e.Precision())}, {e.leader != nil, " led"}, {e.SampleType&sampleWeight != 0, " old"},
			{e.UserRegisters != 0, " registers"}, {e.Flags&flagExcludeKernel == 0, " kernel"}, {e.Flags&flagInherit == 0, " alone"},
		} {
			if part.has {
				text += part.text
			}
		}
		cpus[text] = append(cpus[text], e.cpu)
	}
	var lines []string
	for _, text := range slices.Sorted(maps.Keys(cpus)) {
		lines = append(lines, fmt.Sprintf("%s %d-%d", text, slices.Min(cpus[text]), slices.Max(cpus[text])))
	}
	return strings.Join(lines, ", ")
}

// host adds 12 CPUs, and a process with two threads.
func host(root fstest.MapFS) fstest.MapFS {
	return tree(root, "", fmt.Sprintf("%s/online:0-11\n%s:2\nproc/%d/task/%[3]d:\nproc/%[3]d/task/%d:", cpuFolder, paranoidFile, fakePID, fakePID+1))
}

func attach(t *testing.T, k *fakeKernel, root fstest.MapFS) (*Recorder, *Attachment) {
	t.Helper()
	r, err := newRecorder(k, root, "amd64")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if r.Close(); len(k.events) > 0 {
			t.Errorf("%d events were left open", len(k.events))
		}
	})
	a, err := r.Attach(fakePID, Request{Memory: true})
	if err != nil {
		t.Fatal(err)
	}
	return r, a
}

func refusing(err error, which func(*fakeEvent) bool) func(*fakeEvent) error {
	return func(e *fakeEvent) error {
		if which(e) {
			return err
		}
		return nil
	}
}

func TestHardwareAndItsFallbacks(t *testing.T) {
	const clock, timer = "1/0x0 registers 0-11, ", "1/0x0 registers 0-11"
	const hybrid = clock + "10/0x5d0:3 4-11, 10/0x6d0:3 4-11, 4/0x1cd:3 led 0-3, 4/0x2cd:3 0-3"
	needsLeader := refusing(unix.ENODATA, func(e *fakeEvent) bool {
		return e.Config[0] == 0x1cd && (e.leader == nil || e.leader.Config[0] != 0x8203)
	})
	for _, c := range []struct {
		name, machine, more string
		refuse              func(*fakeEvent) error
		method              trace.SampleMethod
		want, note          string
	}{
		{"none", "no-pmu", "", nil, trace.Timer, timer, ""},
		{"plain", "skylake", "", nil, trace.PEBS, clock + "4/0x1cd:3 0-11, 4/0x82d0:3 0-11", ""},
		{"auxiliary", "sapphirerapids", "", needsLeader, trace.PEBS, clock + "4/0x1cd:3 led 0-11, 4/0x2cd:3 0-11", ""},
		{"hybrid", "alderlake", "", needsLeader, trace.PEBS, hybrid, ""},
		{"garbage", "alderlake", "cpu_atom/events/mem-loads:\xf0\x01", nil, trace.PEBS, hybrid, ""},
		{"less precise", "skylake", "", refusing(unix.EOPNOTSUPP, func(e *fakeEvent) bool { return e.Precision() > 1 }),
			trace.PEBS, clock + "4/0x1cd:1 0-11, 4/0x82d0:1 0-11", ""},
		{"Linux 5.4", "skylake", "", refusing(unix.EINVAL, func(e *fakeEvent) bool { return e.SampleType >= 1<<21 || e.ReadFormat >= readLost }),
			trace.PEBS, clock + "4/0x1cd:3 old 0-11, 4/0x82d0:3 old 0-11", ""},
		{"no stores", "skylake", "", refusing(unix.EINVAL, func(e *fakeEvent) bool { return e.Config[0] == 0x82d0 }),
			trace.PEBS, clock + "4/0x1cd:3 0-11", "Only loads"},
		{"guest", "skylake", "", refusing(unix.EOPNOTSUPP, func(e *fakeEvent) bool { return e.Precision() > 0 }), trace.Timer, timer, "virtual machines"},
		{"honest guest", "skylake", "cpu/caps/max_precise:0", nil, trace.Timer, timer, "no precise events"},
		{"busy on one CPU", "skylake", "", refusing(unix.EBUSY, func(e *fakeEvent) bool { return e.Type == 4 && e.cpu == 7 }), trace.Timer, timer, "another profiler"},
		{"forbidden", "skylake", "", refusing(unix.EACCES, func(e *fakeEvent) bool { return e.Type == 4 }), trace.Timer, timer, "lower kernel.perf_event_paranoid"},
		{"few descriptors", "skylake", "", refusing(unix.EMFILE, func(e *fakeEvent) bool { return e.Type == 4 }), trace.Timer, timer, "ulimit -Hn"},
		{"privileged", "zen4", "", refusing(unix.EINVAL, func(e *fakeEvent) bool { return e.Type == 11 && e.Flags&userOnly != 0 }),
			trace.IBS, clock + "11/0x80000 kernel 0-11", ""},
		{"unprivileged", "zen4", "", refusing(unix.EACCES, func(e *fakeEvent) bool { return e.Flags&flagExcludeKernel == 0 }), trace.Timer, timer, "CAP_PERFMON"},
		{"swfilt", "zen4-swfilt", "", refusing(unix.EINVAL, func(e *fakeEvent) bool { return e.Type == 11 && e.Config[2] != 1 }),
			trace.IBS, clock + "11/0x80000 0-11", ""},
		{"Linux 5.14", "zen3", "", refusing(unix.EINVAL, func(e *fakeEvent) bool { return e.Type == 11 }), trace.Timer, timer, "Linux 6.2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			k := newFake(c.refuse)
			_, a := attach(t, k, host(tree(sysfs(c.machine), devices, c.more)))
			if got := k.sampling(fakePID); got != c.want || k.sampling(fakePID+1) != c.want || a.Method != c.method || !hasNote(a.Notes, c.note) {
				t.Errorf("%s by %s, %q\nwant %s by %s, %q", got, a.Method, a.Notes, c.want, c.method, c.note)
			}
		})
	}
}

func TestThreadsThatComeAndGoWhileAttaching(t *testing.T) {
	root := host(fstest.MapFS{})
	k := newFake(func(e *fakeEvent) error {
		if e.tid == fakePID {
			tree(root, "", fmt.Sprintf("proc/%d/task/%d:", fakePID, fakePID+2))
			return unix.ESRCH
		}
		return nil
	})
	_, a := attach(t, k, root)
	if got := k.sampling(fakePID + 2); got != "1/0x0 registers 0-11" || len(k.events) != 12+2*12 || len(a.Notes) > 0 {
		t.Errorf("%s, %d events, %q", got, len(k.events), a.Notes)
	}
}

func TestDescriptorsAreSharedOut(t *testing.T) {
	k := newFake(nil)
	k.descriptors, k.bound = 80, []int{2, 3}
	r, first := attach(t, k, host(fstest.MapFS{}))
	if len(first.fds) != 2*12 || len(first.Notes) > 0 {
		t.Errorf("the first has %d, %q", len(first.fds), first.Notes)
	}
	// Of 80, 10 are kept, the rings have 12, and the first process has 24. Each of the others needs 4.
	for range (80 - 10 - 12 - 24) / 4 {
		if a, err := r.Attach(fakePID, Request{}); err != nil {
			t.Fatal(err)
		} else if len(a.fds) != 4 || !hasNote(a.Notes, "ulimit -Hn") {
			t.Errorf("a later one has %d, %q", len(a.fds), a.Notes)
		}
	}
	if _, err := r.Attach(fakePID, Request{}); err == nil || !strings.Contains(err.Error(), "limit of 80") {
		t.Error(err)
	}
}

func TestRingsShrinkAlike(t *testing.T) {
	k := newFake(nil)
	k.lockable = 13 * 64 << 10
	r, _ := attach(t, k, host(fstest.MapFS{}))
	for cpu := range 12 {
		if size := len(r.rings[cpu].data); size != 64<<10 {
			t.Errorf("CPU %d has %d bytes", cpu, size)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	const container = "proc/self/status:Seccomp:\t2\n"
	for _, c := range []struct {
		files string
		err   error
		want  []string
	}{
		{paranoidFile + ":3", unix.EACCES, []string{"perf_event_paranoid is 3", "paranoid=2"}},
		{container + paranoidFile + ":4", unix.EACCES, []string{"perf_event_paranoid is 4"}},
		{container + paranoidFile + ":2", unix.EPERM, []string{"seccomp", "--cap-add PERFMON"}},
		{container + paranoidFile + ":2", unix.ENOSYS, []string{"seccomp"}},
		{container + paranoidFile + ":3", unix.EPERM, []string{"seccomp", "which is 3"}},
		{paranoidFile + ":2", unix.EACCES, []string{"SELinux"}},
		{"", unix.ENOSYS, []string{"CONFIG_PERF_EVENTS"}},
		{container, unix.ENOSYS, []string{"CONFIG_PERF_EVENTS"}},
		{paranoidFile + ":2", unix.ENFILE, []string{"fs.file-max"}},
		{paranoidFile + ":2", unix.ENOMEM, []string{"cannot allocate memory"}},
		{paranoidFile + ":2", unix.EINVAL, []string{"Linux 4.1"}},
	} {
		root := tree(fstest.MapFS{}, "", cpuFolder+"/online:0\n"+c.files)
		_, err := newRecorder(newFake(func(*fakeEvent) error { return c.err }), root, "amd64")
		for _, want := range c.want {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q and %v: %v; want %q", c.files, c.err, err, want)
			}
		}
	}
}

func TestDrainMergesRingsAndEvents(t *testing.T) {
	k := newFake(nil)
	r, a := attach(t, k, host(tree(fstest.MapFS{}, devices, "ibs_op/type:11")))
	write := func(hardware bool, cpu int, time uint64, mode uint16) {
		for _, e := range k.events {
			if e.tid == fakePID && e.cpu == cpu && e.IsClock() != hardware {
				words := []uint64{e.id, 0x401000, fakePID, time, uint64(cpu), 1, 0} // with no registers
				if hardware {
					words = []uint64{e.id, 0x401000, fakePID, time, 0xbeef, uint64(cpu), 1, 300, 2}
				}
				e.ring.write(record(RecordSample, mode, words...))
			}
		}
	}
	drain := func(until uint64) (got string) {
		r.Drain(until, func(r *Record) { got += fmt.Sprintf("%d:%d:%x:%d ", r.Time, r.CPU, r.Address, r.Latency) })
		return got
	}
	write(false, 0, 30, modeUser)
	write(true, 0, 20, modeUser)
	write(true, 0, 21, 1) // in the kernel
	write(false, 5, 10, modeUser)
	write(true, 5, 40, modeUser)
	if got := drain(30); got != "10:5:0:0 20:0:beef:300 30:0:0:0 " {
		t.Error(got)
	}
	write(false, 7, 35, modeUser)
	a.Close()
	if got := drain(50); got != "35:7:0:0 40:5:beef:300 " || len(r.decoder.byID) > 0 {
		t.Errorf("%s, with %d ids kept", got, len(r.decoder.byID))
	}
}

func TestDrainAllocatesNothing(t *testing.T) {
	k := newFake(nil)
	r, a := attach(t, k, host(fstest.MapFS{}))
	e := k.events[a.fds[0]]
	sample, count := record(RecordSample, modeUser, append([]uint64{e.id, 0, 0, 0, 0, 0, 2}, make([]uint64, 17)...)...), 0
	allocations := testing.AllocsPerRun(10, func() {
		for range 1000 {
			e.ring.write(sample)
		}
		r.Drain(0, func(r *Record) {
			if r.HasRegisters {
				count++
			}
		})
	})
	if allocations > 0 || count != 11*1000 {
		t.Errorf("%v allocations, %d samples", allocations, count)
	}
}
