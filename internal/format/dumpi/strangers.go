package dumpi

import (
	"fmt"
	"math"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Nothing in a file names its run, so one of another run shows only by signs: in its times, or in its calls. A genuine
// trace may have either, since clocks can be wrong and calls can go unrecorded. So one sign gives a warning, and a file
// is left out only if it has both and most files have neither. Files are compared with a typical one of the whole
// trace, and then of their host.

// findStrangers takes the files, with nil for those that cannot be read. It says why some are to be left out.
func (r *run) findStrangers(files []*rankFile) map[int]error {
	const mostNamed = 3
	var all []int
	byHost := map[string][]int{}
	for i, f := range files {
		if f != nil {
			all, byHost[f.host] = append(all, i), append(byHost[f.host], i)
		}
	}
	groups := [][]int{all}
	for _, i := range all {
		if group := byHost[files[i].host]; group[0] == i && len(group) < len(all) {
			groups = append(groups, group)
		}
	}
	leftOut, doubted := map[int]error{}, map[int]bool{}
	for _, group := range groups {
		typical, disagreeing := typicalOf(files, group)
		for _, i := range group {
			f := files[i]
			inTime, inCalls := f.timeSign(typical), f.callSign(typical)
			switch {
			case inTime+inCalls == "" || doubted[i] || leftOut[i] != nil:
			case inTime != "" && inCalls != "" && 2*disagreeing < len(group):
				leftOut[i] = fmt.Errorf("%s is of another run than %s: %s, and %s", f.path, typical.path, inTime, inCalls)
			default:
				if inTime != "" && inCalls != "" {
					inTime += ", and "
				}
				if doubted[i] = true; len(doubted) <= mostNamed {
					r.add("%s may be of another run than %s, and then the figures mix the two: %s%s", f.path, typical.path, inTime, inCalls)
				}
			}
		}
	}
	if len(doubted) > mostNamed {
		r.add("%s may be of another run too", units.Plural(len(doubted)-mostNamed, "more file"))
	}
	return leftOut
}

// typicalOf tries a few files from all over a group, and takes the one that the fewest disagree with. Damage hides
// signs, so a file that has ended well comes before all others.
func typicalOf(files []*rankFile, group []int) (typical *rankFile, disagreeing int) {
	const tried = 5
	best := math.MaxInt
	for k := 0; k < min(tried, len(group)) && best > 0; k++ {
		candidate, count := files[group[k*len(group)/min(tried, len(group))]], 0
		for _, i := range group {
			if files[i].timeSign(candidate) != "" || files[i].callSign(candidate) != "" {
				count++
			}
		}
		score := count
		if !candidate.indexed || !candidate.whole {
			score += len(group)
		}
		if score < best {
			best, typical, disagreeing = score, candidate, count
		}
	}
	return typical, disagreeing
}

// timeSign says how the times of two files speak against one run, or gives "".
func (f *rankFile) timeSign(other *rankFile) string {
	const longestStart = 10 * time.Minute
	byDay, byWall := time.Duration(f.started-other.started)*time.Second, time.Duration(f.initialised-other.initialised)
	switch {
	case f.started == 0 || other.started == 0:
	case byDay.Abs() > longestStart:
		return "by their hosts' clocks they began " + units.Duration(byDay.Abs()) + " apart"
	// Hosts of one name are one host if both their clocks moved on alike. MPI_Init lies between the two readings.
	case f.host == other.host && f.missesInTime(other) && (byDay-byWall).Abs() <= 2*time.Second+byWall.Abs()/2:
		return "one had ended before the other began"
	}
	if !f.keepsPaceWith(other) {
		return "they did not reach the world's barriers and reductions together"
	}
	return ""
}

// missesInTime reports whether, if two ranks had one clock, one left MPI_Finalize before the other left MPI_Init.
func (f *rankFile) missesInTime(other *rankFile) bool {
	const margin = 10e6 // nanoseconds
	return f.hasFinalize && other.hasInit && f.last+margin < other.initialised ||
		other.hasFinalize && f.hasInit && other.last+margin < f.initialised
}

// keepsPaceWith reports whether one offset between two clocks fits the first and last meeting, allowing for drift.
func (f *rankFile) keepsPaceWith(other *rankFile) bool {
	const margin = 1e9 // nanoseconds
	if f.meetings < 2 || f.meetings != other.meetings || f.untimed+other.untimed > 0 || !f.hasAllMeetings() || !other.hasAllMeetings() {
		return true
	}
	between := func(g *rankFile) (least, most int64) {
		last, _ := g.meeting(g.meetings - 1)
		return last.from - g.early[0].until, last.until - g.early[0].from
	}
	least, most := between(f)
	otherLeast, otherMost := between(other)
	return float64(max(least, otherLeast)-min(most, otherMost)) <= margin+mostDrift*float64(most)
}

func (f *rankFile) hasAllMeetings() bool {
	return f.footer != nil && f.whole && len(f.process.Damage) == 0 && !f.hides(barrier, reducesAll)
}

// callSign says how the calls in two files speak against one run, or gives "". Commands may differ within a run.
func (f *rankFile) callSign(other *rankFile) string {
	switch {
	case f.worldSize >= 0 && other.worldSize >= 0 && f.worldSize != other.worldSize:
		return fmt.Sprintf("MPI_Comm_size gave %d and %d", f.worldSize, other.worldSize)
	case f.meetings != other.meetings && f.hasAllMeetings() && other.hasAllMeetings() &&
		f.process.State == trace.Finished && other.process.State == trace.Finished:
		return fmt.Sprintf("they have %d and %d barriers and reductions on the world", f.meetings, other.meetings)
	}
	return ""
}
