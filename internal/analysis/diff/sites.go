package diff

// An edit moves lines and a rebuild moves addresses, so a site cannot be known by either. What lasts is
// the MPI function, the function and file that call it, and the order of the calls there. So the sites of
// one calling function are lined up as diff(1) lines up text: of all pairings that keep the order, the one
// is taken whose pairs are most alike. What is left over is tried again with less in common.

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
)

// site is one side's calls from one place.
type site struct {
	region trace.Region
	Amount
	ranks int64
	row   int // or unpaired
}

const unpaired = -1

func (r *Result) sites() (rows []Row) {
	depth, placed := r.commonDetail()
	var known []*site // for each row, its latest
	shared := false
	for side, s := range r.Sides {
		sites := sitesOf(s, depth, placed)
		pair(known, sites)
		for _, site := range sites {
			if site.row == unpaired {
				site.row, rows, known = len(rows), append(rows, r.newRow(site.region)), append(known, nil)
			} else if site.Frames[0] != (trace.Frame{}) {
				shared = true
			}
			rows[site.row].Amounts[side], known[site.row] = site.Amount, site
		}
	}
	if !shared || depth == 0 {
		return nil
	}
	return rows
}

// commonDetail gives how many frames all sides keep, and whether all know more of a frame than its function.
func (r *Result) commonDetail() (depth int, placed bool) {
	depths, placed := []int{}, true
	for _, s := range r.Sides {
		deepest, hasPlaces := 0, false
		for _, row := range s.Sites {
			if frames := s.Frames(row.Site); row.Site != trace.NoSite && s.Regions[row.Region].Paradigm == trace.MPI {
				deepest, hasPlaces = max(deepest, len(frames)), hasPlaces || frames[0].Line > 0 || frames[0].Module != ""
			}
		}
		depths, placed = append(depths, deepest), placed && hasPlaces
	}
	return slices.Min(depths), placed
}

// sitesOf joins the sites that differ only in detail which another side lacks.
func sitesOf(s Side, depth int, placed bool) (sites []*site) {
	byKey := map[string]*site{}
	for _, row := range s.Sites {
		region, frames := s.Regions[row.Region], s.Frames(row.Site)
		if region.Paradigm != trace.MPI {
			continue
		}
		if frames = frames[:min(len(frames), max(depth, 1))]; !placed {
			frames = []trace.Frame{{Function: frames[0].Function}}
		}
		key := fmt.Sprintf("%q %#v", region.Name, frames)
		if byKey[key] == nil {
			byKey[key] = &site{region, Amount{Present: true, Frames: frames}, int64(len(s.Ranks)), unpaired}
			sites = append(sites, byKey[key])
		}
		byKey[key].Add(row.Totals)
	}
	return sites
}

// Folders differ from one checkout to the next, and a rebuilt program often has a new name.
func fileOf(f trace.Frame) string { return path.Base(f.File) }

// A round pairs sites whose frames have the same keys, if it accepts them.
type round struct {
	key    func(call string, f trace.Frame) string
	accept func(a, b *site) bool
}

var rounds = []round{
	{func(_ string, f trace.Frame) string { return fileOf(f) + "\x00" + f.Function },
		func(a, b *site) bool { return a.region.Name == b.region.Name }},
	// Calls changed places, or the function is in another file, or one build has no lines.
	{func(call string, f trace.Frame) string { return call + "\x00" + cmp.Or(f.Function, fileOf(f)) },
		func(a, b *site) bool { return likeness(a, b) > sameCall || fileOf(a.Frames[0]) != fileOf(b.Frames[0]) }},
	// The function has another name, or the call was moved to another.
	{func(call string, f trace.Frame) string { return call + "\x00" + fileOf(f) },
		func(a, b *site) bool { return likeness(a, b) >= sameCall+samePlace }},
}

// A call that is put in takes the line of the one that it pushes down. So the place counts for less than the
// calls and bytes together, but for more than a second pair of sites that have nothing in common.
const sameCall, samePlace, sameCount, sameBytes = 2, 3, 2, 2

func likeness(a, b *site) int {
	score := sameCall
	if comparePlaces(a, b) == 0 {
		score += samePlace
	}
	agree := func(x, y int64) bool { return x == y || x*b.ranks == y*a.ranks }
	if agree(a.Calls, b.Calls) {
		score += sameCount
		if agree(a.Sent+a.Received, b.Sent+b.Received) {
			score += sameBytes
		}
	}
	return score
}

func comparePlaces(a, b *site) int {
	return slices.CompareFunc(a.Frames, b.Frames, func(f, g trace.Frame) int {
		return cmp.Or(cmp.Compare(f.Line, g.Line), cmp.Compare(f.Offset, g.Offset))
	})
}

// pair gives sites the rows of the known ones that they are taken to be.
func pair(known, sites []*site) {
	taken := make([]bool, len(known))
	for _, round := range rounds {
		groups := map[string][2][]*site{}
		for which, all := range [][]*site{known, sites} {
			for _, s := range all {
				if which == 0 && taken[s.row] || which == 1 && s.row != unpaired {
					continue
				}
				var key strings.Builder
				for _, f := range s.Frames {
					key.WriteString(round.key(s.region.Name, f) + "\x01")
				}
				group := groups[key.String()]
				group[which] = append(group[which], s)
				groups[key.String()] = group
			}
		}
		for _, group := range groups {
			align(group[0], group[1], round.accept, func(old, s *site) { s.row, taken[old.row] = old.row, true })
		}
	}
}

// maxCells bounds the table of one alignment. It allows 2,000 sites in one function.
const maxCells = 1 << 22

func inOrder(a, b *site) int {
	return cmp.Or(comparePlaces(a, b), strings.Compare(a.region.Name, b.region.Name),
		strings.Compare(a.Frames[0].File, b.Frames[0].File), strings.Compare(a.Frames[0].Module, b.Frames[0].Module))
}

// align finds the pairs that keep the order and have the greatest likeness in all.
func align(old, sites []*site, accept func(a, b *site) bool, join func(old, s *site)) {
	slices.SortStableFunc(old, inOrder)
	slices.SortStableFunc(sites, inOrder)
	if len(old)*len(sites) > maxCells {
		alignUnmoved(old, sites, join)
		return
	}
	// best[i][j] is the greatest for old[i:] and sites[j:].
	best := make([][]int32, len(old)+1)
	best[len(old)] = make([]int32, len(sites)+1)
	paired := func(i, j int) int32 {
		if accept(old[i], sites[j]) {
			return int32(likeness(old[i], sites[j])) + best[i+1][j+1]
		}
		return -1
	}
	for i := range slices.Backward(old) {
		best[i] = make([]int32, len(sites)+1)
		for j := range slices.Backward(sites) {
			best[i][j] = max(paired(i, j), best[i+1][j], best[i][j+1])
		}
	}
	for i, j := 0, 0; i < len(old) && j < len(sites); {
		switch best[i][j] {
		case paired(i, j):
			join(old[i], sites[j])
			i, j = i+1, j+1
		case best[i+1][j]:
			i++
		default:
			j++
		}
	}
}

// alignUnmoved pairs only sites that are at the same place.
func alignUnmoved(old, sites []*site, join func(old, s *site)) {
	for len(old) > 0 && len(sites) > 0 {
		order := inOrder(old[0], sites[0])
		if order == 0 {
			join(old[0], sites[0])
		}
		if order <= 0 {
			old = old[1:]
		}
		if order >= 0 {
			sites = sites[1:]
		}
	}
}
