package symbol

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/rankscope/rankscope/internal/portable"
)

// openModule opens the files that describe m: the module itself if it is unchanged, and its
// separate debug file if that is needed and can be found.
func openModule(m Module, roots []string) ([]*elfFile, error) {
	m.BuildID = strings.ToLower(m.BuildID)
	link := defaultLink(m.Path)
	f, err := openELF(m.Path)
	if err == nil {
		if stated, ok := f.debugLink(); ok {
			link = stated
		}
		if err = f.checkUnchanged(m); err != nil {
			f.close()
		}
	}
	if err != nil {
		// A checksum in a rebuilt file vouches for the wrong build; only the recorded id counts.
		debug := openFirst(debugFilePaths(m.Path, m.BuildID, link.name, roots), func(d *elfFile) bool {
			return m.BuildID != "" && d.buildID == m.BuildID
		})
		if debug == nil {
			return nil, err
		}
		return []*elfFile{debug}, nil
	}
	if f.hasDWARF() {
		return []*elfFile{f}, nil
	}
	debug := f.openDebugFile(roots)
	if debug == nil {
		return []*elfFile{f}, nil
	}
	return []*elfFile{f, debug}, nil
}

// openDebugFile opens f's separate debug file, or returns nil.
func (f *elfFile) openDebugFile(roots []string) *elfFile {
	link, stated := f.debugLink()
	if !stated {
		link = defaultLink(f.path)
	}
	return openFirst(debugFilePaths(f.path, f.buildID, link.name, roots), func(d *elfFile) bool {
		return d.isDebugFileOf(f, link)
	})
}

func (f *elfFile) checkUnchanged(m Module) error {
	const rebuilt = "%s was rebuilt since the run: "
	switch {
	case m.BuildID != "" && f.buildID == m.BuildID:
		return nil
	case m.BuildID != "":
		return fmt.Errorf(rebuilt+"its build id is %q, not %q", m.Path, f.buildID, m.BuildID)
	case f.stat.Size() != m.Size:
		return fmt.Errorf(rebuilt+"its size is %d bytes, not %d", m.Path, f.stat.Size(), m.Size)
	case f.stat.ModTime().UnixNano() != m.ModTime:
		return fmt.Errorf(rebuilt+"its modification time differs", m.Path)
	}
	return nil
}

// debugLink is a module's statement of which file holds its debug information.
type debugLink struct {
	name   string
	crc    uint32
	hasCRC bool
}

func defaultLink(module string) debugLink { return debugLink{name: filepath.Base(module) + ".debug"} }

func (f *elfFile) debugLink() (debugLink, bool) {
	name, rest, _ := bytes.Cut(f.contents(f.Section(".gnu_debuglink")), []byte{0})
	if len(name) == 0 || len(rest) < 4 {
		return debugLink{}, false
	}
	crc := f.ByteOrder.Uint32(rest[len(rest)-4:])
	return debugLink{name: filepath.Base(string(name)), crc: crc, hasCRC: true}, true
}

func (f *elfFile) isDebugFileOf(module *elfFile, link debugLink) bool {
	if os.SameFile(f.stat, module.stat) {
		return false
	}
	// Build ids spare reading the whole file, and stay true when dwz rewrites it.
	if f.buildID != "" && module.buildID != "" {
		return f.buildID == module.buildID
	}
	if !link.hasCRC {
		return false
	}
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, io.NewSectionReader(f.file, 0, f.stat.Size()))
	return err == nil && sum.Sum32() == link.crc
}

// debugFilePaths lists the conventional places of a module's debug file, best first.
func debugFilePaths(module, buildID, name string, roots []string) []string {
	paths := buildIDPaths(buildID, roots)
	for _, dir := range directoriesOf(module) {
		paths = append(paths, filepath.Join(dir, name), filepath.Join(dir, ".debug", name))
		for _, root := range roots {
			paths = append(paths, filepath.Join(root, dir, name))
		}
	}
	for _, root := range roots {
		paths = append(paths, filepath.Join(root, name))
	}
	return paths
}

func buildIDPaths(buildID string, roots []string) []string {
	if id, err := hex.DecodeString(buildID); err != nil || len(id) < 2 {
		return nil
	}
	var paths []string
	for _, root := range roots {
		paths = append(paths, filepath.Join(root, ".build-id", buildID[:2], buildID[2:]+".debug"))
	}
	return paths
}

// directoriesOf returns the directory of path, and that of the real file if links lead elsewhere.
func directoriesOf(path string) []string {
	if absolute, err := portable.Abs(path); err == nil {
		path = absolute
	}
	dirs := []string{filepath.Dir(path)}
	if target, err := filepath.EvalSymlinks(path); err == nil && filepath.Dir(target) != dirs[0] {
		dirs = append(dirs, filepath.Dir(target))
	}
	return dirs
}

// openSupplement opens the file into which dwz moved what f shares with other debug files, or
// returns nil.
func (f *elfFile) openSupplement(roots []string) *elfFile {
	nameBytes, id, _ := bytes.Cut(f.contents(f.Section(".gnu_debugaltlink")), []byte{0})
	if len(id) == 0 {
		return nil
	}
	name, buildID := string(nameBytes), hex.EncodeToString(id)
	paths := append(buildIDPaths(buildID, roots), name)
	for _, dir := range directoriesOf(f.path) {
		paths = append(paths, filepath.Join(dir, name))
	}
	// A debug package unpacked without root rights still names the system's directory.
	if _, belowRoot, ok := strings.Cut(name, "/.dwz/"); ok {
		for _, root := range roots {
			paths = append(paths, filepath.Join(root, ".dwz", belowRoot))
		}
	}
	return openFirst(paths, func(s *elfFile) bool { return s.buildID == buildID })
}

// openFirst returns the first of the files that opens and is wanted, or nil.
func openFirst(paths []string, wanted func(*elfFile) bool) *elfFile {
	for _, path := range paths {
		f, err := openELF(path)
		if err != nil {
			continue
		}
		if wanted(f) {
			return f
		}
		f.close()
	}
	return nil
}
