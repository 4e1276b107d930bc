package otf2

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/portable"
)

// An archive's files share a stem: STEM.otf2, STEM.def and the folder STEM.

var (
	locationFile = regexp.MustCompile(`^[0-9]+\.(evt|def|snap)$`)
	companion    = regexp.MustCompile(`^(.+?)(\.def|\.marker|\.[0-9]+\.thumb)$`)
	sideFiles    = []string{"scorep.cfg", "scorep.filter", "scorep.log", "profile.cubex", "MANIFEST.md"}
)

// Find lists the traces that a file belongs to, or that lie directly in a folder, each by a path that Open takes.
func Find(path string) []string {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil
	case info.IsDir():
		return findByFolder(path)
	case isAnchor(startOf(path)):
		return []string{besideCompanions(path)}
	}
	var lacking []string // an anchor that should be there
	for _, path := range linkAndTarget(path) {
		if found := findByPart(path); found != nil && exists(found[0]) {
			return found
		} else if found != nil {
			lacking = found
		}
	}
	if lacking == nil && locationFile.MatchString(filepath.Base(path)) && isChunk(startOf(path)) {
		return []string{named(filepath.Dir(path)) + ".otf2"}
	}
	return lacking
}

// findByPart takes any file of an archive but a sound anchor.
func findByPart(path string) []string {
	folder, name := filepath.Dir(path), filepath.Base(path)
	switch {
	case locationFile.MatchString(name) && anchorsOfEvents(folder) != nil:
		return anchorsOfEvents(folder)
	case companion.MatchString(name):
		return anchorsOf(filepath.Join(folder, companion.FindStringSubmatch(name)[1]))
	case filepath.Ext(name) == ".otf2" && isChunk(startOf(withoutExtension(path)+".def")):
		return []string{path}
	case slices.Contains(sideFiles, name):
		if found := list(folder).anchors(); len(found) == 1 {
			return found
		}
	}
	return nil
}

func findByFolder(folder string) []string {
	l := list(folder)
	if found := l.anchors(); len(found) > 0 || l.eventFile == "" {
		return found
	}
	return Find(l.eventFile)
}

func anchorsOfEvents(folder string) []string {
	for _, folder := range linkAndTarget(folder) {
		if found := anchorsOf(named(folder)); found != nil {
			return found
		}
		stem, events := strayEvents(filepath.Dir(named(folder)))
		if stem != "" && events == named(folder) {
			return anchorsOf(stem)
		}
	}
	return nil
}

// eventFolder looks beside the targets of links too, and for a folder that no longer has the name of the definitions.
func eventFolder(stem, anchor string) string {
	for _, path := range slices.Concat(linkAndTarget(stem+".def"), linkAndTarget(anchor)) {
		if folder := withoutExtension(path); folder != path && exists(folder+"/.") {
			return folder
		}
	}
	if lacking, events := strayEvents(filepath.Dir(stem)); lacking == filepath.Clean(stem) {
		return events
	}
	return stem
}

// strayEvents pairs the only definitions in a folder that have no events by their name with the only events that have
// no definitions by theirs. Where there is not just one of each, it gives "".
func strayEvents(parent string) (stem, events string) {
	entries, _ := os.ReadDir(parent)
	var stems, folders []string
	for _, entry := range entries {
		path := filepath.Join(parent, entry.Name())
		switch bare, isDefinitions := strings.CutSuffix(path, ".def"); {
		case strings.HasPrefix(entry.Name(), "."):
		case isDefinitions && !exists(bare) && isChunk(startOf(path)):
			stems = append(stems, bare)
		case !entry.Type().IsRegular() && !exists(path+".def"):
			folders = append(folders, path)
		}
	}
	if len(stems) != 1 {
		return "", ""
	}
	folders = slices.DeleteFunc(folders, func(folder string) bool { return !exists(folder+"/.") || list(folder).eventFile == "" })
	if len(folders) != 1 {
		return "", ""
	}
	return stems[0], folders[0]
}

// anchorsOf gives the anchor that goes with a stem, or nil if no archive has that stem.
func anchorsOf(stem string) []string {
	own := stem + ".otf2"
	if isAnchor(startOf(own)) {
		return []string{own}
	}
	if !isChunk(startOf(stem + ".def")) {
		return nil
	}
	if !exists(own) {
		for _, anchor := range list(filepath.Dir(stem)).anchors() {
			if its, _ := stemOf(anchor); filepath.Base(its) == filepath.Base(stem) {
				return []string{anchor}
			}
		}
	}
	return []string{own}
}

// listing is what a folder has of archives. Unless an anchor is lacking, it opens only files named like their parts.
type listing struct {
	paired    []string // anchors, sound or not, that have definitions by their name
	loose     []string // the other anchors, none a copy of another
	orphans   []string // stems that have definitions, and no anchor by their name
	eventFile string   // any one
}

func list(folder string) *listing {
	l := &listing{}
	entries, _ := os.ReadDir(folder)
	var stems, anchors, others []string
	for _, entry := range entries {
		name := entry.Name()
		path := filepath.Join(folder, name)
		switch extension := filepath.Ext(name); {
		case entry.IsDir() || strings.HasPrefix(name, "._"):
		case extension == ".evt" && locationFile.MatchString(name):
			l.eventFile = path
		case extension == ".def":
			stems = append(stems, withoutExtension(path))
		case strings.EqualFold(extension, ".otf2"):
			anchors = append(anchors, path)
		default:
			others = append(others, path)
		}
	}
	stems = slices.DeleteFunc(stems, func(stem string) bool {
		isLocal := l.eventFile != "" && locationFile.MatchString(filepath.Base(stem)+".def")
		return isLocal || exists(stem+".otf2") || !isChunk(startOf(stem+".def")) || l.eventFile == "" && isNumberAlone(stem)
	})
	if len(stems) > 0 {
		anchors = append(anchors, others...)
	}
	taken := map[string]bool{}
	var unpaired []string
	for _, path := range anchors {
		stem := namesake(path)
		switch sound := isAnchor(startOf(path)); {
		case stem == "" && sound:
			unpaired = append(unpaired, path)
		case stem == "" || taken[portable.RealPath(stem+".def")]:
		case sound || filepath.Ext(path) == ".otf2" && isChunk(startOf(stem+".def")):
			taken[portable.RealPath(stem+".def")] = true
			l.paired = append(l.paired, besideCompanions(path))
		}
	}
	l.orphans = slices.DeleteFunc(stems, func(stem string) bool { return taken[portable.RealPath(stem+".def")] })
	for _, path := range unpaired {
		if copyIn(l.paired, path) == "" && copyIn(l.loose, path) == "" {
			l.loose = append(l.loose, path)
		}
	}
	return l
}

// isNumberAlone holds for the stem of a location's definitions, which has no folder of events.
func isNumberAlone(stem string) bool {
	return locationFile.MatchString(filepath.Base(stem)+".def") && !exists(stem)
}

// anchors has one for each archive. What is not whole is listed only where nothing is, for Open to say what it lacks.
func (l *listing) anchors() []string {
	if len(l.loose) > 0 && (len(l.orphans) > 0 || len(l.paired) == 0) {
		return append(l.paired, l.loose...)
	}
	if len(l.paired) > 0 {
		return l.paired
	}
	var absent []string
	for _, stem := range l.orphans {
		absent = append(absent, stem+".otf2")
	}
	return absent
}

// stemOf finds an anchor's companions: by its name, or else as the only ones beside it that no other anchor can have.
func stemOf(anchor string) (string, error) {
	if stem := namesake(anchor); stem != "" {
		return stem, nil
	}
	lack := fmt.Errorf("the definitions of %s are missing: there is no %s.def", anchor, withoutExtension(anchor))
	for _, path := range linkAndTarget(anchor) {
		l := list(filepath.Dir(path))
		switch original := copyIn(l.paired, path); {
		case original != "":
			return namesake(original), nil
		case len(l.orphans) == 1 && len(l.loose) <= 1:
			return l.orphans[0], nil
		case len(l.orphans) > 0:
			lack = fmt.Errorf("%w, and it is unclear whether it belongs with %s.def. Give the anchor the name of its definitions, with .otf2 for .def",
				lack, strings.Join(l.orphans, ".def or "))
			return "", lack
		}
	}
	return "", lack
}

// namesake gives the stem of the definitions that have an anchor's name, or "".
func namesake(anchor string) string {
	for _, path := range linkAndTarget(anchor) {
		for _, stem := range []string{withoutExtension(path), path} {
			if stem+".def" != path && exists(stem+".def") {
				return stem
			}
		}
	}
	return ""
}

// besideCompanions follows a link that stands alone, so that an archive has one name.
func besideCompanions(anchor string) string {
	if stem := namesake(anchor); stem != "" && !strings.HasPrefix(filepath.Clean(anchor), filepath.Clean(stem)) {
		paths := linkAndTarget(anchor)
		return paths[len(paths)-1]
	}
	return anchor
}

// copyIn finds the anchor that has the same bytes as another. Each archive has an id of its own in there.
func copyIn(anchors []string, anchor string) string {
	const enough = 4096
	start := readStart(anchor, enough)
	for _, other := range anchors {
		if bytes.Equal(start, readStart(other, enough)) {
			return other
		}
	}
	return ""
}

func startOf(path string) []byte { return readStart(path, 7) }

func readStart(path string, most int64) []byte {
	size, err := fileSize(path)
	start := make([]byte, min(size, most))
	if err != nil || portable.ReadAt(path, start, 0) != nil {
		return nil
	}
	return start
}

func linkAndTarget(path string) []string {
	if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
		return []string{path, target}
	}
	return []string{path}
}

// named spells a folder so that it ends in its name, which "." and ".." do not.
func named(folder string) string {
	if name := filepath.Base(folder); name == "." || name == ".." {
		return portable.RealPath(folder)
	}
	return filepath.Clean(folder)
}

func withoutExtension(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
