package findings

import (
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

const s, ms = time.Second, time.Millisecond

func waiting(span, wait time.Duration) *trace.Process {
	return tt.Process(span, tt.Spent(tt.Allreduce, wait))
}

func sending(count, size int64, class trace.SizeClass, spent time.Duration) *trace.Process {
	p := tt.Process(s, trace.Calls{Region: tt.Send, Count: count, Time: spent})
	p.Transfers = []trace.Transfers{{Region: tt.Send, Size: class, Count: count, Bytes: count * size}}
	return p
}

func withBulk(p *trace.Process) *trace.Process {
	p.Transfers = append(p.Transfers, trace.Transfers{Region: tt.Send, Size: 30, Count: 2, Bytes: 2e9})
	return p
}

func polling(count int64, spent time.Duration) *trace.Process {
	return tt.Process(s, trace.Calls{Region: tt.Test, Count: count + 1, Time: spent, EmptyPolls: count, EmptyPollTime: spent})
}

func scheduled(host string, cpu, runqueue time.Duration, preemptions int64, cpus ...int) *trace.Process {
	p := tt.Process(2 * s)
	p.Host, p.Usage = host, &trace.Usage{Span: 2 * s, CPU: cpu, Preemptions: preemptions, Runqueue: &runqueue, CPUs: cpus}
	if runqueue < 0 {
		p.Usage.Runqueue = nil
	}
	return p
}

func TestFindings(t *testing.T) {
	type ranks = []*trace.Process
	for name, c := range map[string]struct {
		ranks ranks
		kind  string // "" for no finding
		rank  trace.Rank
		says  string
	}{
		"balanced":                   {ranks: ranks{waiting(10*s, s), waiting(10*s, s/2)}},
		"imbalanced, but too short":  {ranks: ranks{waiting(10*ms, 9*ms), waiting(10*ms, 0)}},
		"imbalanced":                 {ranks{waiting(10*s, 6*s), waiting(10*s, 6*s), waiting(10*s, 0)}, "load_imbalance", 2, "10.0 s outside MPI against a mean of 6.00 s. The others wait most in MPI_Allreduce at app.c:7"},
		"late in turn":               {ranks{waiting(10*s, 5*s), waiting(10*s, 5*s)}, "time_in_mpi", 0, "MPI_Allreduce at app.c:7, 5.00 s on an average rank"},
		"many small messages":        {ranks{sending(100000, 8, 4, s/2)}, "small_messages", 0, "100,000 messages under 1 KiB (8 bytes on average)"},
		"many large messages":        {ranks: ranks{sending(100000, 1024, 11, s/3)}},
		"small messages beside bulk": {ranks: ranks{withBulk(sending(100000, 8, 4, s/3))}},
		"few small messages":         {ranks: ranks{sending(6000, 8, 4, s/3)}},
		"small messages, but cheap":  {ranks: ranks{sending(100000, 8, 4, s/20)}},
		"spinning":                   {ranks{polling(5000000, s/2)}, "busy_polling", 0, "5,000,000 calls that found nothing"},
		"polling between work":       {ranks: ranks{polling(1000000, s/50)}},
		"two ranks on one CPU":       {ranks{scheduled("a", s, s, 200, 3), scheduled("a", s, s, 200, 3)}, "shared_cores", 0, "ranks 0-1 on a can run only on CPU 3"},
		"the same, with no runqueue": {ranks{scheduled("a", s, -1, 200, 3), scheduled("a", s, -1, 200, 3)}, "shared_cores", 0, "only on CPU 3"},
		"the same, but asleep":       {ranks: ranks{scheduled("a", ms, 0, 1, 3), scheduled("a", ms, 0, 1, 3)}},
		"one CPU number, two hosts":  {ranks: ranks{scheduled("a", 17*s/10, 3*s/10, 200, 3), scheduled("b", 2*s, 0, 2, 3)}},
		"another program":            {ranks{scheduled("a", 2*s, 0, 2, 0), scheduled("a", s, s, 200, 1)}, "shared_cores", 1, "other threads or programs"},
		"another program, on all":    {ranks{scheduled("a", s, s, 200, 0), scheduled("a", s, s, 200, 1)}, "shared_cores", 0, "The same holds for 1 other rank."},
	} {
		p, err := profile.Choice{}.Compute(tt.New(c.ranks...).Open())
		if err != nil {
			t.Fatal(err)
		}
		found := Find(p)
		if c.kind == "" && len(found) == 0 {
			continue
		}
		if len(found) != 1 || found[0].Kind != c.kind || *found[0].Rank != c.rank || !strings.Contains(found[0].Text, c.says) {
			t.Errorf("%s: %+v", name, found)
		}
	}
}
