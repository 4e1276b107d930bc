package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"
)

func modeOf(name string) fs.FileMode {
	if path.Base(path.Dir(name)) == "bin" {
		return 0o755
	}
	return 0o644
}

// tarball puts a tree into a top folder, with root as its owner.
func tarball(top string, files tree, date time.Time) ([]byte, error) {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	var err error
	add := func(kind byte, name string, mode fs.FileMode, content []byte) {
		headerErr := archive.WriteHeader(&tar.Header{Typeflag: kind, Name: name, Mode: int64(mode), Size: int64(len(content)),
			ModTime: date, Uname: "root", Gname: "root", Format: tar.FormatGNU})
		_, writeErr := archive.Write(content)
		err = errors.Join(err, headerErr, writeErr)
	}
	made := map[string]bool{}
	for _, name := range files.names() {
		parts, folder := strings.Split(top+"/"+name, "/"), ""
		for _, part := range parts[:len(parts)-1] {
			if folder += part + "/"; !made[folder] {
				made[folder] = true
				add(tar.TypeDir, folder, 0o755, nil)
			}
		}
		add(tar.TypeReg, top+"/"+name, modeOf(name), files[name])
	}
	err = errors.Join(err, archive.Close())
	return compressed(data.Bytes()), err
}

func compressed(content []byte) []byte {
	var data bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&data, gzip.BestCompression) // none of these can fail in memory
	_, _ = packer.Write(content)
	_ = packer.Close()
	return data.Bytes()
}

func zipped(top string, files tree, date time.Time) ([]byte, error) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, name := range files.names() {
		header := &zip.FileHeader{Name: top + "/" + name, Method: zip.Deflate, Modified: date}
		header.SetMode(modeOf(name))
		entry, err := archive.CreateHeader(header)
		if err == nil {
			_, err = entry.Write(files[name])
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return data.Bytes(), err
}
