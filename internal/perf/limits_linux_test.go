package perf

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// smallRings is the real kernel, with locked memory for one page of data on each CPU.
type smallRings struct{ linux }

func (k smallRings) mapRing(fd, size int) (*ring, func(), error) {
	if size > os.Getpagesize() {
		return nil, nil, unix.EPERM
	}
	return k.linux.mapRing(fd, size)
}

func TestLiveLossesAreCounted(t *testing.T) {
	root := liveRecorder(t).root
	r, err := newRecorder(smallRings{}, root, "amd64")
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	// Nothing is drained while a process runs. The kernel tells of a loss with the ring's next record, so the second
	// process, on the same CPU, brings the news of the first.
	const hertz, expected = 20_000, 20_000 * 120 / 1000
	var samples, told, lost [2]uint64
	for i := range 2 {
		c := startSpinner(t)
		var one unix.CPUSet
		one.Set(r.boundCPUs(c.Process.Pid)[0])
		for _, tid := range r.threads(c.Process.Pid) {
			if err := unix.SchedSetaffinity(tid, &one); err != nil {
				t.Fatal(err)
			}
		}
		a, err := r.Attach(c.Process.Pid, Request{ClockFrequency: hertz})
		if err != nil {
			t.Fatal(err)
		}
		c.spin(t)
		r.Drain(math.MaxUint64, func(record *Record) {
			if told[i] += record.Lost; record.Kind == Sample {
				samples[i]++
			}
		})
		var known bool
		if lost[i], known = a.Lost(); !known || os.Getpagesize() > 4096 || len(a.Notes) > 1 {
			t.Skip("skipped: this kernel does not count losses, or cannot be made to lose: ", a.Notes)
		}
		if !hasNote(a.Notes, "ulimit -l") || lost[i] < samples[i] || samples[i]+lost[i] < expected/2 || samples[i]+lost[i] > expected*2 {
			t.Errorf("%d samples and %d lost of about %d, %q", samples[i], lost[i], expected, a.Notes)
		}
	}
	// The kernel keeps the two counts apart, and on a busy host the ring's falls a few percent short.
	if told[0] != 0 || told[1] > lost[0] || told[1] < lost[0]/2 {
		t.Errorf("records told of %v, and %v were lost", told, lost)
	}
}

func TestLiveProcessThatHasEnded(t *testing.T) {
	r := liveRecorder(t)
	c := startSpinner(t)
	c.input.Close()
	_ = c.Wait()
	if _, err := r.Attach(c.Process.Pid, Request{}); err == nil || !strings.Contains(err.Error(), "ended before") {
		t.Error(err)
	}
}

// TestLiveAsAnOrdinaryUser runs tests again in a process of their own, whose limits they may lower.
func TestLiveAsAnOrdinaryUser(t *testing.T) {
	if readNumber(liveRecorder(t).root, 2, paranoidFile) != 2 {
		t.Skip("skipped: kernel.perf_event_paranoid is not 2")
	}
	if err := buildSpinner(); err != nil {
		t.Fatal(err)
	}
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(spinnerFolder, "tests")
	if err := os.WriteFile(program, self, 0o755); err != nil {
		t.Fatal(err)
	}
	again := exec.CommandContext(t.Context(), program, "-test.v", "-test.timeout=1m", "-test.run=TestLiveSamples|TestOrdinary")
	again.Dir, again.Env = spinnerFolder, append(os.Environ(), folderVariable+"="+spinnerFolder)
	if os.Getuid() == 0 { // locked memory is counted for each user, so this is one that nothing else has
		id := uint32(40000 + os.Getpid()%20000)
		again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: id, Gid: id}}
	}
	if output, err := again.CombinedOutput(); err != nil || strings.Count(string(output), "--- PASS") != 4 {
		t.Errorf("%v\n%s", err, output)
	}
}

func ordinaryRecorder(t *testing.T) *Recorder {
	if os.Getenv(folderVariable) == "" {
		t.Skip("TestLiveAsAnOrdinaryUser runs this")
	}
	return liveRecorder(t)
}

func lowerLimit(t *testing.T, resource int, to uint64) {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		t.Fatal(err)
	}
	if err := unix.Setrlimit(resource, &unix.Rlimit{Cur: to, Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Setrlimit(resource, &limit) })
}

func TestOrdinaryProcessThatIsNotDumpable(t *testing.T) {
	r := ordinaryRecorder(t)
	if _, err := r.Attach(startSpinner(t, "secret").Process.Pid, Request{}); err == nil || !strings.Contains(err.Error(), "not dumpable") {
		t.Error(err)
	}
}

func TestOrdinaryLockedMemoryRunsOut(t *testing.T) {
	first := ordinaryRecorder(t)
	lowerLimit(t, unix.RLIMIT_MEMLOCK, 0)
	size := func(r *Recorder) int { return len(r.rings[r.cpus[0]].data) }
	smallest := size(first)
	for range 1000 {
		r, err := NewRecorder()
		if err != nil {
			if !strings.Contains(err.Error(), "ulimit -l") || smallest == size(first) {
				t.Errorf("after rings of %d bytes: %v", smallest, err)
			}
			return
		}
		defer r.Close()
		smallest = size(r)
	}
	t.Error("it never ran out")
}

func TestOrdinaryDescriptorsRunOut(t *testing.T) {
	r := ordinaryRecorder(t)
	c := startSpinner(t)
	lowerLimit(t, unix.RLIMIT_NOFILE, uint64(64+4*len(r.cpus)))
	for attached := range 1000 {
		if _, err := r.Attach(c.Process.Pid, Request{}); err != nil {
			if !strings.Contains(err.Error(), "ulimit -Hn") || attached == 0 {
				t.Errorf("after %d: %v", attached, err)
			}
			if _, err := ReadSpace(c.Process.Pid); err != nil {
				t.Errorf("none was kept for files: %v", err)
			}
			return
		}
	}
	t.Error("they never ran out")
}
