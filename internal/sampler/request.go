package sampler

import (
	"cmp"
	"fmt"

	"github.com/rankscope/rankscope/internal/perf"
)

// Flag is the hidden flag that makes `rankscope run` call Serve. The probe knows it too.
const Flag = "as-sampler"

// RequestVariable carries a Request to the ranks, and from one of them to the sampler.
const RequestVariable = "RANKSCOPE_SAMPLE"

// DefaultFrequency is that of clock samples, in Hz. It is a prime, so as not to keep step with the program.
const DefaultFrequency = 499

// MaxFrequency is the most that the kernel's CPU clock allows.
const MaxFrequency = 100_000

// Request says what to sample. Zeros stand for defaults.
type Request struct {
	Memory     bool
	Period     uint64 // of the hardware's events; it beats Frequency
	Frequency  uint64 // of the hardware's samples, or without those of the clock's
	MinLatency uint32
}

func (r Request) String() string {
	kind := "time"
	if r.Memory {
		kind = "memory"
	}
	return fmt.Sprintf("%s,%d,%d,%d", kind, r.Period, r.Frequency, r.MinLatency)
}

func parseRequest(text string) (r Request) {
	if _, err := fmt.Sscanf(text, "memory,%d,%d,%d", &r.Period, &r.Frequency, &r.MinLatency); err == nil {
		r.Memory = true
	} else {
		_, _ = fmt.Sscanf(text, "time,%d,%d", &r.Period, &r.Frequency)
	}
	return r
}

func (r Request) events() perf.Request {
	return perf.Request{Memory: r.Memory, Period: r.Period, Frequency: r.Frequency, MinLatency: r.MinLatency,
		ClockFrequency: min(cmp.Or(r.Frequency, DefaultFrequency), MaxFrequency)}
}
