package perf

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// spinner starts one thread at once, and another when it has read a line. Then both spin for 60 ms of their CPU time,
// with known values in the registers.
const spinner = `
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>
static void *spin(void *gate) {
	if (gate) pthread_mutex_lock(gate);
	struct timespec used;
	do {
#ifdef __x86_64__
		__asm__ volatile("mov $100,%%eax; mov $1000000,%%ecx; mov $102,%%edx; mov $103,%%ebx; mov $106,%%esi; mov $107,%%edi;"
			"mov $108,%%r8d; mov $112,%%r12d; mov $115,%%r15d; 1: dec %%ecx; jnz 1b; xor %%eax,%%eax"
			::: "rax", "rcx", "rdx", "rbx", "rsi", "rdi", "r8", "r12", "r15");
#else
		for (volatile int i = 0; i < 1000000; i++) {}
#endif
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (used.tv_nsec < 60000000);
	return 0;
}
int main(int count, char **arguments) {
	static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
	if (count > 1) prctl(PR_SET_DUMPABLE, 0);
	pthread_t early, late;
	pthread_mutex_lock(&gate);
	pthread_create(&early, 0, spin, &gate);
	puts("ready"), fflush(stdout);
	if (getchar() == EOF) return 0;
	printf("%lu\n", (unsigned long)mmap(0, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)), fflush(stdout);
	pthread_mutex_unlock(&gate);
	pthread_create(&late, 0, spin, 0);
	pthread_join(early, 0), pthread_join(late, 0);
}`

const folderVariable = "RANKSCOPE_TEST_SPINNER"

// spinnerFolder is open to all users, so that tests can be run again as another.
var spinnerFolder string

var buildSpinner = sync.OnceValue(func() error {
	if os.Getenv(folderVariable) != "" {
		return nil
	}
	compile := exec.Command("gcc", "-O2", "-pthread", "-o", filepath.Join(spinnerFolder, "spinner"), "-xc", "-")
	compile.Stdin = strings.NewReader(spinner)
	if output, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
})

func TestMain(m *testing.M) {
	if spinnerFolder = os.Getenv(folderVariable); spinnerFolder == "" {
		var err error
		if spinnerFolder, err = os.MkdirTemp("", "spinner"); err != nil || os.Chmod(spinnerFolder, 0o755) != nil {
			panic(err)
		}
		defer os.RemoveAll(spinnerFolder)
	}
	m.Run()
}

type child struct {
	*exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
}

func startSpinner(t *testing.T, arguments ...string) *child {
	t.Helper()
	if err := buildSpinner(); err != nil {
		t.Fatal(err)
	}
	c := &child{Cmd: exec.CommandContext(t.Context(), filepath.Join(spinnerFolder, "spinner"), arguments...)}
	c.input, _ = c.StdinPipe()
	output, _ := c.StdoutPipe()
	c.output = bufio.NewReader(output)
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Wait() })
	if _, err := c.output.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return c
}

// spin lets it run to its end, and gives the address that it mapped.
func (c *child) spin(t *testing.T) (mapped uint64) {
	t.Helper()
	fmt.Fprintln(c.input)
	if _, err := fmt.Fscan(c.output, &mapped); err != nil {
		t.Fatal(err)
	}
	if err := c.Wait(); err != nil {
		t.Fatal(err)
	}
	return mapped
}

func liveRecorder(t *testing.T) *Recorder {
	t.Helper()
	r, err := NewRecorder()
	if err != nil && (strings.Contains(err.Error(), "forbidden") || strings.Contains(err.Error(), "no perf events")) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	r.root = withoutHardware{r.root}
	return r
}

func TestLiveSamplesOfEarlyAndLateThreads(t *testing.T) {
	r := liveRecorder(t)
	c := startSpinner(t)
	pid := int32(c.Process.Pid)
	a, err := r.Attach(c.Process.Pid, Request{Memory: true, ClockFrequency: 2000})
	if err != nil {
		t.Fatal(err)
	}
	onX86 := runtime.GOARCH == "amd64"
	if onX86 && (a.Method != trace.Timer || len(a.Notes) > 0) {
		t.Errorf("method %q, notes %q", a.Method, a.Notes)
	}
	space, err := ReadSpace(c.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	before := now()
	mapped := c.spin(t)
	after := now()
	if lost, known := a.Lost(); known && lost != 0 {
		t.Errorf("%d lost", lost)
	}
	a.Close()

	spent, kinds := map[int32]time.Duration{}, map[Kind]int{}
	inLoop, last, until := 0, uint64(0), (before+after)/2
	visit := func(record *Record) {
		if record.PID != pid || record.Time < last || record.Time > min(until, after) || record.CPU < 0 {
			t.Fatalf("after time %d and until %d: %+v", last, until, record)
		}
		last = record.Time
		kinds[record.Kind]++
		switch g := record.Registers; record.Kind {
		case Mmap:
			space.Add(record.Mapping)
		case Sample:
			spent[record.TID] += time.Duration(record.Period)
			m := space.Find(record.IP)
			if !record.Clocked || m == nil || !m.Executable {
				t.Fatalf("%+v is in %+v", record, m)
			}
			if filepath.Base(m.Path) == "spinner" && record.HasRegisters && space.Find(g[4]) != nil && g[1] <= 1000000 &&
				[...]uint64{g[0], g[2], g[3], g[6], g[7], g[8], g[12], g[15]} == [...]uint64{100, 102, 103, 106, 107, 108, 112, 115} {
				inLoop++
			}
		}
	}
	r.Drain(until, visit)
	until = math.MaxUint64
	r.Drain(until, visit)

	delete(spent, pid)
	for tid, time := range spent { // a virtual machine's stolen time counts for the clock, but not for the thread
		if time.Milliseconds() < 30 || time.Milliseconds() > 110 {
			t.Errorf("thread %d has samples for %v, and ran for 60 ms", tid, time)
		}
	}
	if len(spent) != 2 || kinds[Fork] != 1 || kinds[Exit] != 3 {
		t.Errorf("threads %v, records %v", spent, kinds)
	}
	if onX86 && inLoop < kinds[Sample]*9/10 {
		t.Errorf("%d of %d samples have the loop's registers", inLoop, kinds[Sample])
	}
	if m := space.Find(mapped); m == nil || m.End < mapped+1<<20 || m.Path != "" || m.Executable {
		t.Errorf("the new mapping is %+v", m)
	}
}
