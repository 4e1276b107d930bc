package calls

import (
	"testing"

	"github.com/rankscope/rankscope/internal/analysis/totals"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

// The totals have their own, faster form of the rules.
func TestPayloadIsWhatTheTotalsCount(t *testing.T) {
	for kind := trace.Send; kind <= trace.Abandon; kind++ {
		for op := range trace.Write + 1 {
			for _, flags := range []trace.Flags{0, trace.Failed, trace.Unreturned, trace.Assumed, trace.Unsized} {
				for variant := range 4 {
					e := trace.Event{Kind: kind, Op: op, Flags: flags, Region: tt.Send, Object: trace.World,
						Peer: trace.Rank(-(variant & 1)), Request: trace.RequestID(variant & 2)}
					if flags != trace.Unsized {
						e.Bytes, e.Received = 3, 5
					}
					run := tt.New(tt.Process(1))
					run.Add(0, 0, e)
					p, err := totals.Run{Run: run.Open(), Range: trace.Whole}.Process(0)
					if err != nil {
						t.Fatal(err)
					}
					var want [2]Bytes
					for _, moved := range p.Transfers {
						want[moved.Direction].Known += moved.Bytes
					}
					for _, moved := range p.Unsized {
						want[moved.Direction].Unsized = true
					}
					if sent, received := Payload(&e); [2]Bytes{sent, received} != want {
						t.Errorf("%+v has %v and %v, and in totals %v", e, sent, received, want)
					}
				}
			}
		}
	}
}
