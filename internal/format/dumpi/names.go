package dumpi

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
)

// separators may stand between a prefix and a rank's number. DUMPI writes the first.
const separators = "-_."

func isMetaName(name string) bool { return strings.EqualFold(filepath.Ext(name), ".meta") }

// splitRankName takes "prefix-0012.bin" or "rank12.bin" apart. The stem is all before the number.
func splitRankName(name string) (stem string, rank int, isRank bool) {
	extension := filepath.Ext(name)
	if !strings.EqualFold(extension, ".bin") {
		return "", 0, false
	}
	name = strings.TrimSuffix(name, extension)
	stem = strings.TrimRight(name, "0123456789")
	number, err := strconv.ParseUint(name[len(stem):], 10, 31)
	return stem, int(number), err == nil
}

// newFileSet takes the path of a rank's file, and the stem of its name.
func newFileSet(path, stem string) *fileSet {
	folder, name := filepath.Split(path)
	s := &fileSet{prefix: folder + stem, stem: folder + stem, digits: len(name) - len(stem) - len(".bin")}
	if stem != "" && strings.IndexByte(separators, stem[len(stem)-1]) >= 0 {
		s.prefix = s.prefix[:len(s.prefix)-1]
	}
	return s
}

func withPrefix(byStem map[string]*fileSet, prefix string) *fileSet {
	for _, separator := range separators {
		if set := byStem[prefix+string(separator)]; set != nil {
			return set
		}
	}
	return byStem[prefix]
}

// nameOf gives the path that a rank's file would have.
func (s *fileSet) nameOf(rank trace.Rank) string {
	return fmt.Sprintf("%s%0*d.bin", s.stem, s.digits, rank)
}

func (s *fileSet) search(rank int) (int, bool) {
	return slices.BinarySearchFunc(s.files, rank, func(f rankPath, rank int) int { return f.rank - rank })
}

func (s *fileSet) has(rank int) bool {
	_, found := s.search(rank)
	return found
}

// startOf gives a file's start in Unix seconds, or 0.
func startOf(path string) int64 {
	if header := headerOf(path); header != nil {
		return header.started
	}
	return 0
}

func mayBeOneStart(a, b int64) bool {
	const skew = 10 // seconds
	return a == 0 || b == 0 || max(a-b, b-a) <= skew
}

// reunite puts files that were renamed back with the only trace that lacks their ranks and began when they did.
func reunite(sets []*fileSet) (kept []*fileSet) {
	if len(sets) < 2 || !slices.ContainsFunc(sets, func(s *fileSet) bool { return s.meta == nil }) {
		return sets
	}
	weight := func(s *fileSet) int {
		if s.meta != nil {
			return trace.MaxRanks
		}
		return len(s.files)
	}
	slices.SortStableFunc(sets, func(a, b *fileSet) int { return weight(b) - weight(a) })
	for _, set := range sets {
		if set.started = startOf(set.files[0].path); set.meta != nil {
			set.started, kept = cmp.Or(set.started, set.meta.started), append(kept, set)
			continue
		}
		var homes []*fileSet
		for _, other := range kept {
			if other.isStray || !mayBeOneStart(set.started, other.started) {
				continue
			}
			if other.hasRoomFor(set) {
				homes = append(homes, other)
			}
			set.isStray = set.isStray || set.strayedFrom(other)
		}
		if len(homes) != 1 {
			kept = append(kept, set)
			continue
		}
		for _, f := range set.files {
			at, _ := homes[0].search(f.rank)
			homes[0].files = slices.Insert(homes[0].files, at, f)
		}
	}
	return kept
}

func (s *fileSet) hasRoomFor(other *fileSet) bool {
	return !slices.ContainsFunc(other.files, func(f rankPath) bool {
		return s.has(f.rank) || s.meta != nil && s.meta.ranks > 0 && f.rank >= s.meta.ranks
	})
}

// strayedFrom holds for a single file that cannot be a whole run, or that has the size of the other set's first.
func (s *fileSet) strayedFrom(other *fileSet) bool {
	if len(s.files) > 1 || len(other.files) == 1 && other.meta == nil {
		return false
	} else if s.files[0].rank > 0 {
		return true
	}
	own, err := os.Stat(s.files[0].path)
	theirs, otherErr := os.Stat(other.files[0].path)
	return err == nil && otherErr == nil && len(other.files) > 1 && own.Size() == theirs.Size()
}

// firstStray looks beside the files for one that began when they did and is a part of no trace. It gives "" for none.
func (s *fileSet) firstStray() string {
	const mostTried = 256
	folder, placed := filepath.Dir(s.files[0].path), map[string]bool{}
	for _, set := range append(setsIn(folder, "", nil), s) {
		for _, f := range set.files {
			placed[f.path] = !set.isStray || set == s
		}
	}
	entries, _ := os.ReadDir(folder)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return placed[filepath.Join(folder, e.Name())] })
	started := startOf(s.files[0].path)
	for _, entry := range entries[:min(len(entries), mostTried)] {
		if path := filepath.Join(folder, entry.Name()); beginsAsDUMPI(path) && mayBeOneStart(startOf(path), started) {
			return path
		}
	}
	return ""
}
