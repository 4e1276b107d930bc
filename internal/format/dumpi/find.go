package dumpi

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Find lists the traces that a file belongs to, or that lie directly in a folder, each by a path that Open takes:
// its .meta file, or with none its first rank's file.
func Find(path string) []string {
	var found []*fileSet
	if info, err := os.Stat(path); err != nil {
		return nil
	} else if info.IsDir() {
		found = setsInFolder(path)
	} else if set := setOf(path); set != nil {
		found = append(found, set)
	}
	var paths []string
	for _, set := range found {
		paths = append(paths, set.path())
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// fileSet is the files of one trace. It may lack the .meta or the others.
type fileSet struct {
	meta   *meta
	prefix string     // with its folder, and without the separator
	stem   string     // all of a path that comes before the number
	digits int        // of the number
	files  []rankPath // by rank
	copies []string   // further .meta files that name these files

	started int64 // by the first file's header, or 0; only where a folder has several sets
	isStray bool  // it is one file, and seems to come from another set in its folder
}

type rankPath struct {
	rank int // -1 if its name does not tell
	path string
}

func (s *fileSet) path() string {
	if s.meta != nil {
		return s.meta.path
	}
	return s.files[0].path
}

func (s *fileSet) holds(path string) bool {
	return s.path() == path || slices.Contains(s.copies, path) ||
		slices.ContainsFunc(s.files, func(f rankPath) bool { return f.path == path })
}

// setOf gives the trace that a file is a part of, or nil.
func setOf(path string) *fileSet {
	path = filepath.Clean(path)
	return orAtTarget(setBeside(path), path)
}

func setBeside(path string) *fileSet {
	var named *meta
	if _, _, isRank := splitRankName(filepath.Base(path)); !isRank && !isMetaName(path) {
		if beginsAsDUMPI(path) {
			return &fileSet{files: []rankPath{{-1, path}}}
		} else if named = readMeta(path); named.err != nil || named.prefix == "" {
			return nil
		}
	}
	sets := setsIn(filepath.Dir(path), path, named)
	if i := slices.IndexFunc(sets, func(s *fileSet) bool { return s.holds(path) }); i >= 0 {
		return sets[i]
	}
	return nil
}

// orAtTarget gives the trace at the target of a link, if more of it lies there than beside the link.
func orAtTarget(beside *fileSet, path string) *fileSet {
	if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return beside
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil || beside != nil && beside.meta != nil && len(beside.files) >= max(beside.meta.ranks, 1) {
		return beside
	}
	there := setBeside(target)
	if there != nil && (beside == nil || len(there.files) > len(beside.files) ||
		len(there.files) == len(beside.files) && beside.meta == nil && there.meta != nil) {
		return there
	}
	return beside
}

// setsInFolder leaves out strays, and a .meta with no other files, unless there is nothing else.
func setsInFolder(folder string) []*fileSet {
	var whole, bare []*fileSet
	for _, set := range setsIn(folder, "", nil) {
		if set.isStray {
			continue
		}
		if set = orAtTarget(set, set.path()); len(set.files) > 0 {
			whole = append(whole, set)
		} else {
			bare = append(bare, set)
		}
	}
	if whole == nil {
		return bare
	}
	return whole
}

// setsIn sorts a folder's files into traces. `named` is a file that the user named, and `odd` that file if it is
// a .meta by its content alone.
func setsIn(folder, named string, odd *meta) []*fileSet {
	const mostBare = 64 // other programs have .meta files too, by the thousand
	byStem := map[string]*fileSet{}
	var metaPaths []string
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || strings.HasPrefix(name, "._") {
			continue
		}
		if stem, rank, isRank := splitRankName(name); isRank {
			path := filepath.Join(folder, name)
			if byStem[stem] == nil {
				byStem[stem] = newFileSet(path, stem)
			}
			byStem[stem].files = append(byStem[stem].files, rankPath{rank, path})
		} else if isMetaName(name) {
			metaPaths = append(metaPaths, filepath.Join(folder, name))
		}
	}
	var metas []*meta
	for i, path := range metaPaths {
		if len(byStem) > 0 || i < mostBare || path == named {
			metas = append(metas, readMeta(path))
		}
	}
	if odd != nil {
		metas = append(metas, odd)
	}
	for _, set := range byStem {
		slices.SortStableFunc(set.files, func(a, b rankPath) int { return a.rank - b.rank })
	}
	return pair(byStem, metas)
}

// pair gives each .meta its files: those named like it, or else those that it names, or else the only ones left
// that were begun when it was.
func pair(byStem map[string]*fileSet, metas []*meta) (sets []*fileSet) {
	metas = slices.DeleteFunc(metas, func(m *meta) bool {
		set := withPrefix(byStem, strings.TrimSuffix(filepath.Base(m.path), filepath.Ext(m.path)))
		if set == nil || set.meta != nil || m.err != nil && !set.isDUMPI() {
			return m.err != nil
		}
		set.meta = m
		return true
	})
	metas = slices.DeleteFunc(metas, func(m *meta) bool {
		set := withPrefix(byStem, m.prefix)
		if set != nil && set.meta == nil {
			set.meta = m
		} else if set != nil && set.meta.started == m.started {
			set.copies = append(set.copies, m.path)
		} else {
			return false
		}
		return true
	})
	for _, stem := range slices.Sorted(maps.Keys(byStem)) {
		if set := byStem[stem]; set.meta != nil || set.isDUMPI() {
			sets = append(sets, set)
		}
	}
	sets = reunite(sets)
	orphans := slices.DeleteFunc(slices.Clone(sets), func(s *fileSet) bool { return s.meta != nil || s.isStray })
	if len(metas) == 1 && len(orphans) == 1 && mayBeOneStart(startOf(orphans[0].files[0].path), metas[0].started) {
		orphans[0].meta = metas[0]
		return sets
	}
	for _, m := range metas {
		sets = append(sets, &fileSet{meta: m})
	}
	return sets
}

// isDUMPI looks at the first few files that are not empty.
func (s *fileSet) isDUMPI() bool {
	tries := 4
	for _, f := range s.files {
		if info, err := os.Stat(f.path); err != nil || info.Size() == 0 {
			continue
		}
		if beginsAsDUMPI(f.path) {
			return true
		} else if tries--; tries == 0 {
			break
		}
	}
	return false
}

// headerOf gives nil for a file that has none.
func headerOf(path string) *sections {
	file, size, err := openRegular(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	if s, err := readSections(file, size, version{}); err == nil && s.version != (version{}) {
		return s
	}
	return nil
}

func beginsAsDUMPI(path string) bool {
	file, _, err := openRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return string(start) == magic
}
