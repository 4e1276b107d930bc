package index

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/trace"
)

// The kinds of region, most important first.
const (
	kindMPI = iota
	kindOpenMP
	kindOther
)

// The viewer's regions are these two, then the trace's, then a polling loop for each of those that polls.
const (
	outside = iota
	untraced
	firstRegion
)

// regionsOf also gives, by the trace's region, the one for its polling loops.
func regionsOf(d *trace.Definitions) (regions []Region, loops []int32) {
	regions = []Region{outside: {"outside MPI", kindOther}, untraced: {"not traced", kindOther}}
	for _, r := range d.Regions {
		kind := uint8(kindMPI)
		if r.Paradigm != trace.MPI {
			if kind, regions[outside].Name = kindOther, "outside any region"; strings.HasPrefix(r.Name, "!$omp") {
				kind = kindOpenMP
			}
		}
		regions = append(regions, Region{r.Name, kind})
	}
	for i, r := range d.Regions {
		if f, _ := mpi.Lookup(r.Name); r.Paradigm == trace.MPI && f.Polls() {
			loops, regions = append(loops, int32(len(regions))), append(regions, Region{r.Name + " (polling loop)", kindMPI})
		} else {
			loops = append(loops, idOf(trace.RegionID(i)))
		}
	}
	return regions, loops
}

func idOf(region trace.RegionID) int32 {
	if region == trace.NoRegion {
		return untraced
	}
	return int32(region) + firstRegion
}

// LaneID is a letter and some numbers. protocol.ts lists those that the page knows.
type LaneID struct {
	letter  byte
	numbers [3]int
}

const (
	innermost   = 'c'
	onlyMPI     = 'm' // is not stored
	atDepth     = 'd'
	metric      = 'x'
	rate        = 'y'
	sends       = 's'
	receives    = 'r'
	collectives = 'g'
	waiting     = 'w'
	onPath      = 'p'
	fences      = 'f'
	epochs      = 'e'
)

var letters = map[byte]struct {
	numbers int
	stage   Stage
}{
	innermost: {2, Calls}, onlyMPI: {2, Calls}, atDepth: {3, Calls}, metric: {3, Calls}, rate: {3, Calls},
	sends: {1, Messages}, receives: {1, Messages}, collectives: {1, Messages},
	waiting: {2, Waits}, onPath: {2, Waits}, fences: {1, Windows}, epochs: {2, Windows},
}

func laneOf(letter byte, numbers ...int) (id LaneID) {
	id.letter = letter
	copy(id.numbers[:], numbers)
	return id
}

// ParseLane reads a name such as "d.3.0.1".
func ParseLane(text string) (id LaneID, err error) {
	parts := strings.SplitN(text, ".", len(id.numbers)+2)
	if len(parts[0]) == 1 && !slices.Contains([]byte{sends, receives, rate}, parts[0][0]) {
		id.letter = parts[0][0]
	}
	if len(parts) < 2 || len(parts)-1 != letters[id.letter].numbers {
		return id, fmt.Errorf("%q is no lane", text)
	}
	for i, part := range parts[1:] {
		n, err := strconv.ParseUint(part, 10, 31)
		if id.numbers[i] = int(n); err != nil {
			return id, fmt.Errorf("%q is no lane", text)
		}
	}
	return id, nil
}

func (id LaneID) String() string {
	text := []byte{id.letter}
	for _, n := range id.numbers[:letters[id.letter].numbers] {
		text = strconv.AppendInt(append(text, '.'), int64(n), 10)
	}
	return string(text)
}

func (id LaneID) stage() Stage { return letters[id.letter].stage }
func (id LaneID) rank() int    { return id.numbers[0] }
func (id LaneID) thread() int  { return id.numbers[1] }

// ofThread gives another lane of the same thread.
func (id LaneID) ofThread(letter byte) LaneID { return laneOf(letter, id.rank(), id.thread()) }

func (id LaneID) hasCalls() bool {
	return id.letter == innermost || id.letter == onlyMPI || id.letter == atDepth
}

// stored is the name in the file.
func (id LaneID) stored() string {
	if id.letter == onlyMPI {
		id.letter = innermost
	}
	return id.String()
}

func (id LaneID) place(start, end int64) Place { return Place{id.String(), start, end} }

func objectName(names map[trace.ObjectID]string, id trace.ObjectID) string {
	switch id {
	case trace.World:
		return "MPI_COMM_WORLD"
	case trace.NoObject:
		return "unknown"
	}
	return cmp.Or(names[id], fmt.Sprintf("#%x", uint64(id)))
}

// where says where a site is, or gives "".
func where(sites []trace.Site, site int64) string {
	if site < 0 || site >= int64(len(sites)) {
		return ""
	}
	var places []string
	for _, f := range sites[site].Frames {
		if f.Place() == (trace.Frame{}).Place() {
			places = append(places, "in "+f.Function)
		} else {
			places = append(places, f.String())
		}
	}
	return strings.Join(places, ", from ")
}
