package dumpi

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// streams reads a rank's file. The format has no index of times, so every reading starts at the beginning.
type streams struct {
	*rankFile
	source  *os.File
	regions *[kindCount]trace.RegionID
	faults  []string // that were not there when the trace was opened
}

func (s *streams) Process() *trace.Process { return s.process }
func (s *streams) Verify()                 {} // the survey has read every record
func (s *streams) Damage() []string        { return s.faults }
func (s *streams) Close() error            { return s.source.Close() }

func (s *streams) Events(thread int, _ trace.Time) iter.Seq[[]trace.Event] {
	return func(yield func([]trace.Event) bool) {
		d := newDecoder(s.source, s.rankFile, s.regions, s.laneEnds[thread])
		if d.arrivals = s.mail.inbox.follow(); !d.run(thread, yield) {
			return
		}
		lostAt := max(d.left, s.process.End)
		if d.at < d.scanner.end {
			fault := fmt.Sprintf("%s has changed since it was opened: at byte %d %v", s.path, d.at, cmp.Or(d.err, errCut))
			if lostAt = d.left; !slices.Contains(s.faults, fault) {
				s.faults = append(s.faults, fault)
			}
		} else if s.whole {
			return
		}
		d.place = place{trace.NoRegion, trace.NoSite}
		d.add(trace.Lost, lostAt).Received = int64(trace.EndOfTime)
		d.flush()
	}
}
