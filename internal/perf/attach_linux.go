package perf

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/trace"
)

// Attachment is the sampling of one process, and of the threads and processes that it starts.
type Attachment struct {
	Method trace.SampleMethod // "" if no addresses are sought, or none can be found
	Notes  []string           // sentences on how the sampling falls short of the request

	recorder *Recorder
	leaders  []int
	fds      []int
	ids      []uint64
}

// Attach begins to sample a process. Mappings that it has already are not told of: call ReadSpace afterwards.
func (r *Recorder) Attach(pid int, q Request) (*Attachment, error) {
	var refusal []string
	if q.Memory {
		if hardware, err := hardwarePlan(r.root, q); hardware != nil {
			if err == nil {
				var a *Attachment
				if a, err = r.follow(pid, hardware); err == nil {
					return a, nil
				}
			}
			refusal = []string{r.explainHardware(hardware, err)}
		}
	}
	clock := clockPlan(r.root, q, r.arch)
	clock.notes = append(refusal, clock.notes...)
	a, err := r.follow(pid, clock)
	if err != nil {
		return nil, r.explain(err, pid)
	}
	return a, nil
}

// follow carries out a plan. A process needs a descriptor for each thread, event and CPU, since an event that new
// threads inherit can write only to a ring of one CPU. All CPUs are covered while half of the descriptors are free;
// the rest are kept for covering at least the CPUs that later processes are bound to, and a few for our own files.
func (r *Recorder) follow(pid int, p *plan) (*Attachment, error) {
	most := r.kernel.mostDescriptors()
	ceiling := most - min(most/8, 1024)
	bound := r.boundCPUs(pid)
	if len(bound) == 0 || len(bound) == len(r.cpus) {
		return r.followOn(pid, p, r.cpus, ceiling)
	}
	a, err := r.followOn(pid, p, r.cpus, most/2)
	if err == unix.EMFILE || err == unix.ENFILE {
		p.note("Samples were taken only on the CPUs that the process was bound to at its start, since file descriptors ran short. If it moves its threads to others, " + descriptorsCure + ".")
		return r.followOn(pid, p, bound, ceiling)
	}
	return a, err
}

// boundCPUs lists those that any thread of a process may run on.
func (r *Recorder) boundCPUs(pid int) []int {
	allowed := map[int]bool{}
	for _, tid := range r.threads(pid) {
		for _, cpu := range r.kernel.affinity(tid) {
			allowed[cpu] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(r.cpus), func(cpu int) bool { return !allowed[cpu] })
}

// threads gives only the first if /proc does not list them.
func (r *Recorder) threads(pid int) []int {
	entries, _ := fs.ReadDir(r.root, fmt.Sprintf("proc/%d/task", pid))
	var tids []int
	for _, entry := range entries {
		if tid, err := strconv.Atoi(entry.Name()); err == nil {
			tids = append(tids, tid)
		}
	}
	if len(tids) == 0 {
		return []int{pid}
	}
	return tids
}

// followOn opens the events of all threads. One that begins meanwhile may have inherited all, some or none of them,
// and nothing tells which; so then it starts again.
func (r *Recorder) followOn(pid int, p *plan, cpus []int, ceiling int) (*Attachment, error) {
	const mostTries = 5
	for try := 1; ; try++ {
		o := opener{Attachment: &Attachment{Method: p.method, recorder: r}, plan: p, ceiling: ceiling}
		threads := r.threads(pid)
		if err := o.openAll(threads, cpus); err != nil {
			o.Close()
			return nil, err
		}
		if slices.ContainsFunc(r.threads(pid), func(tid int) bool { return !slices.Contains(threads, tid) }) {
			if try < mostTries {
				o.Close()
				continue
			}
			p.note("The process kept starting threads while sampling began, and some of those may not have been sampled.")
		}
		o.Notes = slices.Concat(p.notes, r.notes)
		r.mutex.Lock()
		r.attachments[o.Attachment] = true
		r.mutex.Unlock()
		return o.Attachment, nil
	}
}

// opener fills an attachment.
type opener struct {
	*Attachment
	plan    *plan
	ceiling int // descriptors from here on are not ours to take
}

func (o *opener) openAll(threads, cpus []int) error {
	for _, s := range o.plan.sources {
		if err := o.settle(&s, threads, cpus); err != nil {
			if s.without == "" || !isRefusal(err) {
				return err
			}
			o.plan.note(s.without)
			continue
		}
		for _, tid := range threads {
			for _, cpu := range cpus {
				if !s.covers(cpu) {
					continue
				}
				if err := o.start(&s, tid, cpu); err == unix.ESRCH {
					break // the thread has ended
				} else if err != nil {
					return err
				}
			}
		}
	}
	if len(o.fds) == 0 {
		return unix.ESRCH
	}
	return nil
}

func (s *source) covers(cpu int) bool { return s.cpus == nil || slices.Contains(s.cpus, cpu) }

// isRefusal reports whether an error may be that of an event which this processor or kernel does not have.
func isRefusal(err error) bool {
	return err == unix.EINVAL || err == unix.EOPNOTSUPP || err == unix.ENOENT || err == unix.ENODATA
}

// settle gives a source the best of its variants that the kernel takes.
func (o *opener) settle(s *source, threads, cpus []int) error {
	at := slices.IndexFunc(cpus, s.covers)
	if at < 0 {
		return nil
	}
	var err error
	for _, variant := range variants(s.event.Attribute) {
		event := *s.event
		event.Attribute = variant
		for _, tid := range threads {
			trial := opener{Attachment: &Attachment{recorder: o.recorder}, ceiling: o.ceiling}
			_, err = trial.open(&source{event: &event, leader: s.leader}, tid, cpus[at])
			trial.Close()
			if err != unix.ESRCH {
				break
			}
		}
		if err == nil {
			s.event = &event
		}
		if !isRefusal(err) {
			break
		}
	}
	return err
}

// variants lists an attribute and what older processors and kernels may take in its place, the best first.
// Linux has counted losses for each event since 6.0, and split the weight since 5.12.
func variants(best Attribute) []Attribute {
	var list []Attribute
	for a := best; ; a.Flags -= 1 << preciseShift {
		old := a
		old.ReadFormat &^= readLost
		list = append(list, a, old)
		if old.SampleType&sampleWeightStruct != 0 {
			old.SampleType ^= sampleWeightStruct | sampleWeight
			list = append(list, old)
		}
		if a.Precision() <= 1 {
			return list
		}
	}
}

// open opens a source's event, which has nowhere to write yet.
func (o *opener) open(s *source, tid, cpu int) (int, error) {
	group := -1
	if s.leader != nil {
		var err error
		if group, err = o.openOne(s.leader, tid, cpu, -1, &o.leaders); err != nil {
			return 0, err
		}
	}
	return o.openOne(&s.event.Attribute, tid, cpu, group, &o.fds)
}

func (o *opener) openOne(a *Attribute, tid, cpu, group int, fds *[]int) (int, error) {
	fd, err := o.recorder.kernel.open(a, tid, cpu, group)
	if err != nil {
		return 0, err
	}
	*fds = append(*fds, fd)
	if fd >= o.ceiling { // the kernel gives the lowest that is free
		return 0, unix.EMFILE
	}
	return fd, nil
}

func (o *opener) start(s *source, tid, cpu int) error {
	r := o.recorder
	ring := r.rings[cpu]
	if ring == nil {
		return errors.New("the recorder is closed")
	}
	fd, err := o.open(s, tid, cpu)
	if err != nil {
		return err
	}
	id, err := r.kernel.identify(fd)
	if err != nil {
		return err
	}
	o.ids = append(o.ids, id)
	r.mutex.Lock()
	r.decoder.Add(s.event, id)
	r.mutex.Unlock()
	return r.kernel.redirect(fd, ring.owner)
}

// Lost gives how many of this attachment's own records have found no room, which records of the kind Lost can only
// guess. It works after the process has ended, but not after Close, nor before Linux 6.0.
func (a *Attachment) Lost() (lost uint64, known bool) {
	for _, fd := range a.fds {
		count, err := a.recorder.kernel.lost(fd)
		if err != nil {
			return 0, false
		}
		lost += count
	}
	return lost, len(a.fds) > 0
}

// Close ends the sampling. What has been recorded can still be drained.
func (a *Attachment) Close() {
	r := a.recorder
	for _, fd := range slices.Concat(a.fds, a.leaders) {
		r.kernel.close(fd)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.retired = append(r.retired, a.ids...)
	delete(r.attachments, a)
	a.fds, a.leaders, a.ids = nil, nil, nil
}
