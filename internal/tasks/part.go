package tasks

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Part is a piece of a step, which one task does. Its result is some notes for task 0, and any files in its folder.
type Part struct {
	Number int
	Folder string
	stamp  string
}

const (
	manifestName = "manifest"
	notesName    = "notes"
)

// manifest is written last, and makes a part finished. Its checksums stand in for syncing the files.
type manifest struct {
	Stamp   string
	Lasting bool
	Files   map[string]fileSum // by path in the part
}

type fileSum struct {
	Size int64
	CRC  uint32
}

func partFolder(attempt string, step Step, number int) string {
	return filepath.Join(attempt, fmt.Sprint(step.Name, "-", number))
}

// Finish stores the notes, which gob has to be able to encode. Lasting says that a later attempt may reuse the part.
func (p Part) Finish(notes any, lasting bool) error {
	file, err := os.Create(filepath.Join(p.Folder, notesName))
	if err != nil {
		return err
	}
	if err := cmp.Or(gob.NewEncoder(file).Encode(notes), file.Close()); err != nil {
		return err
	}
	m := manifest{p.stamp, lasting, map[string]fileSum{}}
	err = fs.WalkDir(os.DirFS(p.Folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			m.Files[name], err = sumOf(filepath.Join(p.Folder, name))
		}
		return err
	})
	if err != nil {
		return err
	}
	return writeJSON(filepath.Join(p.Folder, manifestName), m)
}

// ReadNotes gives the notes of a finished part.
func ReadNotes[Notes any](folder string) (notes Notes, err error) {
	file, err := os.Open(filepath.Join(folder, notesName))
	if err != nil {
		return notes, err
	}
	defer file.Close()
	if err := gob.NewDecoder(bufio.NewReader(file)).Decode(&notes); err != nil {
		return notes, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return notes, nil
}

// PlaceFiles gives the files of a finished part the same names in another folder.
func PlaceFiles(folder, into string) error {
	m, err := readManifest(folder)
	delete(m.Files, notesName)
	for name := range m.Files {
		err = cmp.Or(err, linkOrCopy(filepath.Join(folder, name), filepath.Join(into, name)))
	}
	return err
}

func readManifest(folder string) (m manifest, err error) {
	err = readJSON(filepath.Join(folder, manifestName), &m)
	return m, err
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func sumOf(path string) (fileSum, error) {
	file, err := os.Open(path)
	if err != nil {
		return fileSum{}, err
	}
	defer file.Close()
	sum := crc32.New(castagnoli)
	size, err := io.Copy(sum, file)
	return fileSum{size, sum.Sum32()}, err
}

// checkPart makes sure that all of a part can be seen from here. It opens each file, since NFS may have a stale size otherwise.
func checkPart(folder string) error {
	refresh(folder)
	m, err := readManifest(folder)
	if err != nil {
		return err
	}
	for name, sum := range m.Files {
		path := filepath.Join(folder, name)
		refresh(path)
		if info, err := os.Stat(path); err != nil {
			return err
		} else if info.Size() != sum.Size {
			return fmt.Errorf("%s has %d bytes, not %d", path, info.Size(), sum.Size)
		}
	}
	return nil
}

// copyPart takes a part that is finished, lasting, of the same input and undamaged. Otherwise it leaves nothing.
func copyPart(from, to, stamp string) bool {
	m, err := readManifest(from)
	if err != nil || m.Stamp != stamp || !m.Lasting {
		return false
	}
	sound := true
	for name, want := range m.Files {
		path := filepath.Join(to, name)
		if sound = filepath.IsLocal(name) && linkOrCopy(filepath.Join(from, name), path) == nil; sound {
			sum, err := sumOf(path)
			sound = err == nil && sum == want
		}
		if !sound {
			break
		}
	}
	if sound && writeJSON(filepath.Join(to, manifestName), m) == nil {
		return true
	}
	_ = os.RemoveAll(to) // or doing the part tells
	return false
}

func hasLastingPart(attempt string) bool {
	return slices.ContainsFunc(subfolders(attempt), func(folder string) bool {
		m, err := readManifest(folder)
		return err == nil && m.Lasting
	})
}

func linkOrCopy(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil || os.Link(from, to) == nil {
		return err
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return cmp.Or(err, target.Close())
}
