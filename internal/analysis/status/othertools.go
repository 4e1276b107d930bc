package status

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/trace"
)

// explainOtherTool judges a trace that another tool wrote. Such a tool holds its events in a buffer, so the last in
// a file says nothing of where the rank stopped, nor of who stopped first.
func (d *diagnosis) explainOtherTool() {
	s := d.s
	short := d.ranksWhere(func(r *rank) bool { return r.State != trace.Finished })
	if len(short) == 0 {
		s.Verdict, s.Headline = Finished, "Finished: the trace has every rank to its end."
		return
	}
	s.Verdict, s.Headline = Unknown, fmt.Sprintf("The trace lacks the end of %s.", ranks(short))
	s.Findings = []findings.Finding{{Kind: "unfinished_ranks", Rank: &short[0], Text: fmt.Sprintf(
		"The job was killed, or its files were not copied whole. %s does not keep where a rank stopped or for whom it waited: "+
			"`rankscope dump` shows the calls that were written. `rankscope run` keeps both, traced or not.", s.Format)}}
}
