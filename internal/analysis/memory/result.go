package memory

import (
	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/trace"
)

// Result says where the samples of the chosen ranks fell. Weights are CPU time in nanoseconds with the timer, and else samples.
type Result struct {
	*trace.Definitions
	Choice Choice
	Method trace.SampleMethod

	Compute, InMPI Amount // the method's samples outside MPI, with an address or not, and inside
	Lost           int64  // in the whole run
	Span           trace.Range
	LeftOut        []trace.Rank // chosen, but with no samples or another method's
	Complete       bool

	Tables
	Focus    *Focus // nil unless a variable was chosen
	Warnings []string
}

// Measured reports whether the method gives latencies and levels.
func (r *Result) Measured() bool { return r.Method != trace.Timer }

// Chosen gives the tables of the chosen variable if there is one, and else those of all.
func (r *Result) Chosen() *Tables {
	if r.Focus != nil {
		return &r.Focus.Tables
	}
	return &r.Tables
}

// Tables sum samples that have an address. Lists are largest first, except that Ranks is ascending.
type Tables struct {
	Total     Tally
	Variables []Variable
	Lines     []Place
	Functions []Place
	Ranks     []Rank
	Timers    []Timer // empty if no sample was in one
	Levels    []Level // empty with the timer

	// These are parts of Total's weight.
	Unoptimised, NoLine uint64
}

// Share is a weight's part of the total.
func (t *Tables) Share(weight uint64) float64 { return samples.Part(weight, t.Total.Weight) }

// LatencyShare is a sum of latencies' part of the total.
func (t *Tables) LatencyShare(latency uint64) float64 { return samples.Part(latency, t.Total.Latency) }

// Focus has the tables of one variable's samples. Variables is empty if it has none in the choice.
type Focus struct {
	ID trace.VariableID
	*trace.Variable
	Tables
	Ranges  [][]IndexRange // for each dimension, the fastest varying first; ascending
	Offsets IndexRange
}

// Amount is a number of samples, and what they stand for.
type Amount struct {
	Samples int64
	Weight  uint64
}

func (a *Amount) add(b Amount) { a.Samples, a.Weight = a.Samples+b.Samples, a.Weight+b.Weight }

// Tally sums some samples.
type Tally struct {
	Amount
	Chased, Distant Fraction // known for clock samples

	// Latency is in cycles, times weight. Timed is the weight of the samples that have one.
	Latency, Timed uint64
	MaxLatency     uint32
	// Each of these is of the samples that say.
	Stores, RAM, Remote, TLBMisses, Modified Fraction
	Snooped                                  bool // some sample tells of a snoop, without which Modified is unknown
}

// Fraction is the weight for which something holds, and that for which it is known whether it does.
type Fraction struct {
	Amount
	Known uint64
}

// Share is 0 if nothing is known.
func (f Fraction) Share() float64 { return samples.Part(f.Weight, f.Known) }

// Part is a kind of sample whose share of each row is given.
type Part struct {
	Key, Title string // in JSON and CSV; for people, if they are shown it
	Of         func(*Tally) Fraction
}

// Parts are in the order in which they are shown.
var Parts = []Part{
	{"store_share", "", func(t *Tally) Fraction { return t.Stores }},
	{"ram_share", "RAM", func(t *Tally) Fraction { return t.RAM }},
	{"remote_ram_share", "Remote", func(t *Tally) Fraction { return t.Remote }},
	{"tlb_miss_share", "TLB miss", func(t *Tally) Fraction { return t.TLBMisses }},
	{"snoop_modified_share", "HitM", func(t *Tally) Fraction {
		if !t.Snooped {
			return Fraction{}
		}
		return t.Modified
	}},
	{"chased_share", "", func(t *Tally) Fraction { return t.Chased }},
	{"distant_share", "", func(t *Tally) Fraction { return t.Distant }},
}

// Share is nil if none of the samples says.
func (t *Tally) Share(p Part) *float64 {
	if f := p.Of(t); f.Known > 0 {
		return new(f.Share())
	}
	return nil
}

// MeanLatency needs Timed.
func (t *Tally) MeanLatency() float64 { return float64(t.Latency) / float64(t.Timed) }

// Row is a tally, with the variable and line that have most of it.
type Row struct {
	Tally
	Variable                   *trace.Variable // nil if it has no samples
	Line                       trace.Frame
	VariableWeight, LineWeight uint64
}

// Variable has its own in Row.Variable.
type Variable struct {
	Row
	// Hot has a range for each dimension, or for a variable with no shape one of bytes. See histogram.hot.
	Hot []IndexRange
	// Element has the indices of one that stands out, or is nil. It has at least ElementWeight.
	Element       []int64
	ElementWeight uint64
}

// IndexRange includes its last index. Both ends were sampled.
type IndexRange struct {
	First, Last int64
	Amount
}

// Place is a line or a function.
type Place struct {
	Row
	Frame trace.Frame
	ID    int32 // the same for any choice
	// Source is a line's text, once ReadSources has found it.
	Source *string
}

// Rank has no samples in its row if none of them got an address.
type Rank struct {
	Row
	Rank           trace.Rank
	Host, Program  string
	PID            int
	Machine        *trace.Machine // nil if unknown
	Compute, InMPI Amount
	Lost           int64
	// Shares has the variables with 1% of its weight or more.
	Shares map[*trace.Variable]float64
}

// Timer is the innermost, or trace.NoTimer.
type Timer struct {
	Row
	Region trace.RegionID
}

// Level is 0 for samples that do not say.
type Level struct {
	Row
	Level  trace.Level
	Missed bool
}
