package x86

// The oracle. A program is stepped through, and each stop is handed to Recover as if it were a sample.
// The truth is the instruction that really ran that many steps before, with its operand as objdump reads it,
// evaluated on the registers as they were then. This checks the address, and not whether that access stalled.

import (
	"debug/elf"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/rankscope/rankscope/internal/mpitest"
)

var commandToStep = flag.String("step", "", "a command to interrupt at random, and to step through for a while each time")

// tracee is a child under ptrace, which obeys only the thread that started it.
type tracee struct {
	t       *testing.T
	pid     int
	ended   bool
	modules []*mapped
}

// mapped is the code of one file in the child.
type mapped struct {
	path            string
	low, high, bias uint64
	code            *Code
	listing         map[uint64]listed
}

// stop is the state before an instruction runs.
type stop struct {
	ip        uint64
	registers [16]uint64
	module    *mapped // nil outside files
}

func startTracee(t *testing.T, command ...string) *tracee {
	runtime.LockOSThread()
	process, err := os.StartProcess(command[0], command, &os.ProcAttr{
		Env: append(os.Environ(), "LD_BIND_NOW=1"), Files: []*os.File{nil, nil, os.Stderr},
		Sys: &syscall.SysProcAttr{Ptrace: true, Pdeathsig: syscall.SIGKILL},
	})
	if os.IsPermission(err) {
		t.Skipf("needs ptrace: %v", err)
	}
	check(t, err)
	p := &tracee{t: t, pid: process.Pid}
	watchdog := time.AfterFunc(10*time.Minute, func() { _ = process.Kill() })
	t.Cleanup(func() {
		if watchdog.Stop(); !p.ended {
			_ = process.Kill()
			_, _ = process.Wait()
		}
	})
	p.wait()
	return p
}

// wait returns the signal that stopped the child, or 0 if it ended.
func (p *tracee) wait() syscall.Signal {
	var status syscall.WaitStatus
	_, err := syscall.Wait4(p.pid, &status, 0, nil)
	for err == syscall.EINTR {
		_, err = syscall.Wait4(p.pid, &status, 0, nil)
	}
	check(p.t, err)
	if p.ended = !status.Stopped(); p.ended {
		return 0
	}
	return status.StopSignal()
}

func (p *tracee) now() stop {
	var r syscall.PtraceRegs
	check(p.t, syscall.PtraceGetRegs(p.pid, &r))
	s := stop{ip: r.Rip, registers: [16]uint64{r.Rax, r.Rcx, r.Rdx, r.Rbx, r.Rsp, r.Rbp, r.Rsi, r.Rdi,
		r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15}}
	if i := slices.IndexFunc(p.modules, func(m *mapped) bool { return m.low <= s.ip && s.ip < m.high }); i >= 0 {
		s.module = p.modules[i]
	}
	return s
}

// step returns the stops of up to count instructions: fewer if a signal comes.
func (p *tracee) step(count int) (stops []stop) {
	for len(stops) < count {
		stops = append(stops, p.now())
		if check(p.t, syscall.PtraceSingleStep(p.pid)); p.wait() != syscall.SIGTRAP {
			break
		}
	}
	return stops
}

func (p *tracee) readModules() {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.pid))
	check(p.t, err)
	for line := range strings.Lines(string(maps)) {
		m := &mapped{listing: map[uint64]listed{}}
		var rights, ignored string
		var offset uint64
		_, _ = fmt.Sscanf(line, "%x-%x %s %x %s %s %s", &m.low, &m.high, &rights, &offset, &ignored, &ignored, &m.path)
		if rights != "r-xp" || !strings.HasPrefix(m.path, "/") {
			continue
		}
		f, err := elf.Open(m.path)
		check(p.t, err)
		for _, segment := range f.Progs {
			if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0 {
				m.bias = m.low - offset + segment.Off - segment.Vaddr
			}
		}
		f.Close()
		m.code, p.modules = open(p.t, m.path), append(p.modules, m)
	}
}

// listed asks objdump for a window at a time, which starts where an instruction is known to.
func (s stop) listed(t *testing.T) listed {
	const window = 8 << 10
	m := s.module
	address := s.ip - m.bias
	if _, known := m.listing[address]; !known {
		for _, l := range disassemble(t, m.path, fmt.Sprint("--start-address=", address), fmt.Sprint("--stop-address=", address+window)) {
			if l.address+maxLength < address+window {
				m.listing[l.address] = l
			}
		}
	}
	return m.listing[address]
}

// score counts stops, and what Recover made of them.
type score struct {
	stops, given, exact    int
	afterAccess, givenNext int // stops right after an access, and those of them that got an address
	errors                 map[string]int
}

func (c *score) String() string {
	percent := func(part, whole int) float64 { return 100 * float64(part) / float64(whole) }
	return fmt.Sprintf("%d stops; an address for %.1f%%, and for %.1f%% of those right after an access; %d of %d exact, %.2f%%",
		c.stops, percent(c.given, c.stops), percent(c.givenNext, c.afterAccess), c.exact, c.given, percent(c.exact, c.given))
}

// add scores the stops that are in a module whose path has a prefix.
func (c *score) add(t *testing.T, stops []stop, prefix string) {
	for i := maxDistance; i < len(stops); i++ {
		s, before := stops[i], stops[i-1]
		if s.module == nil || !strings.HasPrefix(s.module.path, prefix) {
			continue
		}
		c.stops++
		access := s.module.code.Recover(s.ip, s.module.bias, &s.registers)
		if before.module == s.module {
			checkEffect(t, before, s)
			if before.listed(t).access(s.module.bias, &before.registers).exists {
				if c.afterAccess++; access.Found {
					c.givenNext++
				}
			}
		}
		if !access.Found {
			continue
		}
		c.given++
		if ran := stops[i-access.Distance]; ran.ip == access.At && isExact(t, access, stops[i-access.Distance:]) {
			c.exact++
		} else if ran.ip == access.At {
			t.Errorf("%s: for the right instruction, %v, the address %#x is wrong", s.module.path, ran.listed(t), access.Address)
		} else {
			c.errors[fmt.Sprintf("%s at %v", filepath.Base(s.module.path), s.listed(t))]++
		}
	}
}

func isExact(t *testing.T, access Access, from []stop) bool {
	l, bias := from[0].listed(t), from[0].module.bias
	if !access.Chased {
		truth := l.access(bias, &from[0].registers)
		return truth.known && truth.address == access.Address
	}
	// It is where the load would go next, or the start of the node that it would go to.
	filled, _, _ := strings.Cut(strings.Fields(l.text)[1], ",")
	if r := slices.Index(registerNames, filled); r >= 0 && from[1].registers[r] == access.Address {
		return true
	}
	return l.access(bias, &from[1].registers).address == access.Address
}

// checkEffect holds what we say that an instruction does to the registers against what the processor did.
func checkEffect(t *testing.T, before, after stop) {
	l := before.listed(t)
	in := decode(l.code, l.address)
	if parse(l.code, l.address).flow() == calls {
		return // it stands for the whole call
	}
	for r := range loadBias {
		want, got := after.registers[r], before.registers[r]
		if r == in.target {
			if got = in.value.value(before.module.bias, &before.registers); in.narrow {
				want, got = want<<32, got<<32
			}
		}
		if got != want && !in.clobbered.has(r) {
			t.Fatalf("%v leaves %#x in %s, and we say %#x", l, want, registerNames[r], got)
		}
	}
}

func (c *score) require(t *testing.T, shareRightAfter float64) {
	t.Log(c)
	for place, count := range c.errors {
		if count > c.given/1000 {
			t.Logf("%d wrong in %s", count, place)
		}
	}
	if c.given < 500 || float64(c.exact) < 0.97*float64(c.given) || float64(c.givenNext) < shareRightAfter*float64(c.afterAccess) {
		t.Errorf("want at least 500 addresses, 97%% exact, and one for %.0f%% of the stops right after an access", 100*shareRightAfter)
	}
}

func TestAddressesAgreeWithStepping(t *testing.T) {
	builds := []string{
		"gcc -O2 -fPIE -pie kernels.c",
		"clang -O3 -mavx2 -mfma -mbmi2 -fno-PIE -no-pie -s kernels.c",
		"gfortran -O3 -mavx2 -mfma -fPIE -pie kernels.f90",
	}
	if mpitest.HasConda() { // make test-all
		builds = append(builds,
			"gcc -O3 -mavx2 -mfma -mbmi2 -fno-PIE -no-pie kernels.c",
			"gcc -O0 -static kernels.c",
			"clang -O2 -fPIE -pie kernels.c",
			"gfortran -O2 -fno-PIE -no-pie kernels.f90")
	}
	t.Parallel()
	for _, build := range builds {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			if strings.Contains(build, "avx2") && !(cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI2) {
				t.Skip("needs AVX2")
			}
			program := compile(t, strings.Replace(build, "kernels", "testdata/kernels", 1))
			p := startTracee(t, program)
			check(t, syscall.PtraceCont(p.pid, 0))
			if signal := p.wait(); signal != syscall.SIGUSR1 {
				t.Fatalf("the program stopped with signal %d", signal)
			}
			p.readModules()
			c := score{errors: map[string]int{}}
			c.add(t, p.step(100_000), program)
			c.require(t, 0.7)
		})
	}
}

// The interruptions themselves land as a clock's would, so they tell what share of real samples get an address.
func TestCommandAgreesWithStepping(t *testing.T) {
	if *commandToStep == "" {
		t.Skip("needs -step")
	}
	const interruptions, stepsEach = 2000, 200
	p := startTracee(t, strings.Fields(*commandToStep)...)
	c, samples, given := score{errors: map[string]int{}}, 0, 0
	for pause := 2 * time.Second; samples < interruptions && !p.ended; pause = time.Millisecond + rand.N(time.Millisecond) {
		check(t, syscall.PtraceCont(p.pid, 0))
		time.Sleep(pause)
		check(t, syscall.Tgkill(p.pid, p.pid, syscall.SIGSTOP))
		for signal := p.wait(); signal != syscall.SIGSTOP && !p.ended; signal = p.wait() {
			check(t, syscall.PtraceCont(p.pid, int(signal)))
		}
		if p.ended {
			break
		} else if samples++; samples == 1 {
			p.readModules()
		}
		stops := p.step(stepsEach)
		if s := stops[0]; s.module != nil && s.module.code.Recover(s.ip, s.module.bias, &s.registers).Found {
			given++
		}
		c.add(t, stops, "/")
	}
	t.Logf("an address for %d of %d interruptions", given, samples)
	c.require(t, 0)
}
