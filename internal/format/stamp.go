package format

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/portable"
)

// RealPath is the same however the run was named.
func (l Location) RealPath() string { return portable.RealPath(l.Path) }

// Stamp changes when any of the run's files does, and takes no longer than listing them.
func (l Location) Stamp() string { return l.StampWith(nil) }

// StampWith takes an open run's Definitions.Sources, and so also covers files that lack their usual names and places.
func (l Location) StampWith(sources []string) string {
	digest := sha256.New()
	var list func(folder string, wanted func(name string) bool)
	list = func(folder string, wanted func(name string) bool) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if wanted != nil && !wanted(entry.Name()) {
				continue
			}
			path := filepath.Join(folder, entry.Name())
			if info, err := os.Stat(path); err == nil && !info.IsDir() {
				fmt.Fprintln(digest, entry.Name(), info.Size(), info.ModTime().UnixNano())
			} else if err == nil && wanted != nil {
				list(path, nil)
			}
		}
	}
	if info, err := os.Stat(l.Path); err == nil && info.IsDir() {
		list(l.Path, native.IsPart)
	} else {
		// An OTF2 archive's parts are named after its anchor, and a DUMPI trace's may have any name.
		stem := strings.TrimSuffix(filepath.Base(l.Path), filepath.Ext(l.Path))
		list(filepath.Dir(l.Path), func(name string) bool {
			return name == filepath.Base(l.Path) || name == stem || name == stem+".def" || strings.HasSuffix(name, ".bin")
		})
	}
	for _, path := range sources {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			list(path, nil)
		} else if err == nil {
			fmt.Fprintln(digest, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}
