package dumpi

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// meta is what a .meta file says. The ranks' files can be read without it.
type meta struct {
	path    string
	ranks   int    // 0 if it does not say
	prefix  string // of the ranks' files when they were written, without a folder
	started int64
	version *version
	err     error // why it does not give the number of ranks
}

func readMeta(path string) *meta {
	m := &meta{path: path}
	values, err := readValues(path)
	if m.err = err; err != nil {
		return m
	}
	m.prefix = values["fileprefix"][strings.LastIndexAny(values["fileprefix"], `/\`)+1:]
	m.started, _ = strconv.ParseInt(values["startime"], 10, 34)
	if major, err := strconv.ParseUint(values["version"], 10, 8); err == nil {
		minor, _ := strconv.ParseUint(values["subversion"], 10, 8)
		patch, _ := strconv.ParseUint(values["subsubversion"], 10, 8)
		m.version = &version{uint8(major), uint8(minor), uint8(patch)}
	}
	if m.ranks, err = strconv.Atoi(values["numprocs"]); err != nil || m.ranks <= 0 {
		m.ranks, m.err = 0, fmt.Errorf("%s has no line such as numprocs=4", path)
	}
	return m
}

func readValues(path string) (map[string]string, error) {
	file, size, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > largestMeta {
		return nil, fmt.Errorf("%s has %d bytes, and the limit for a .meta file is %d", path, size, largestMeta)
	}
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, largestMeta), unicode.BOMOverride(transform.Nop)))
	values := map[string]string{}
	for line := range strings.FieldsFuncSeq(string(text), func(c rune) bool { return c == '\n' || c == '\r' }) {
		name, value, _ := strings.Cut(line, "=")
		values[strings.ToLower(strings.TrimSpace(name))] = strings.Trim(value, " \t\"")
	}
	return values, err
}
