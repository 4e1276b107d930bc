// Package probe holds the C library that records a rank from inside its process: the sources, the
// generator of its wrappers, and the per-user cache in which it is built.
package probe

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed c
var handWritten embed.FS

const (
	wrappersName   = "wrappers.gen.c"
	allocatorsName = "preload.c" // a library of its own
)

// sources returns the probe's files by name, generated ones included.
func sources() (map[string][]byte, error) {
	rows, names := wrappers()
	files := map[string][]byte{
		"table.gen.h": []byte(generateHeader(rows, names)),
		wrappersName:  []byte(generateWrappers(rows, names)),
	}
	entries, err := fs.ReadDir(handWritten, "c")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if files[entry.Name()], err = handWritten.ReadFile("c/" + entry.Name()); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// EntryHeader is entry.h, which declares what libraries of timers may call in the probe.
//
//go:embed c/entry.h
var EntryHeader string

// WriteSources writes all that is needed to compile the probe into an existing folder.
func WriteSources(dir string) error {
	files, err := sources()
	if err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o666); err != nil {
			return err
		}
	}
	return nil
}
