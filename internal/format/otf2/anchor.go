package otf2

import (
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/internal/portable"
)

const anchorMagic = "OTF2\x00"

// anchor is the file that names an archive.
type anchor struct {
	major, minor                uint8 // of the library that wrote it
	eventChunk, definitionChunk int64
	definitions                 uint64
	creator                     string
	properties                  map[string]string
}

func (a *anchor) isByScoreP() bool { return strings.HasPrefix(a.creator, "Score-P") }

func isAnchor(start []byte) bool {
	return isChunk(start) && strings.HasPrefix(string(start[2:min(len(start), 7)]), anchorMagic)
}

func readAnchor(path string) (*anchor, error) {
	size, err := fileSize(path)
	switch {
	case err != nil:
		return nil, err
	case size == 0:
		return nil, fmt.Errorf("%s is empty", path)
	case size > maxChunk:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxChunk>>20)
	}
	f := fields{data: make([]byte, size+slack), end: int(size)}
	if err := portable.ReadAt(path, f.data[:size], 0); err != nil {
		return nil, unreadable(path, err)
	}
	if size >= 7 && !isAnchor(f.data) {
		return nil, &fault{path, 0, "it does not start as an anchor does"}
	}
	f.big = f.data[1] == bigEndian
	f.fixed(7)
	layout, format := f.u8(), f.u8()
	a := &anchor{major: f.u8(), minor: f.u8(), properties: map[string]string{}}
	f.u8()
	a.eventChunk, a.definitionChunk = int64(f.fixed(8)), int64(f.fixed(8))
	substrate, compression := f.u8(), f.u8()
	f.fixed(8) // the number of locations
	a.definitions = f.fixed(8)
	_, a.creator, _ = f.text(), f.text(), f.text()
	a.creator, _, _ = strings.Cut(a.creator, "\n") // APEX goes on with how it was built
	if layout >= 2 {
		for range f.count(f.fixed(4)) {
			name := f.text()
			a.properties[name] = f.text()
		}
	}
	switch {
	case f.bad:
		return nil, &fault{path, size, ""}
	case format > 2:
		return nil, fmt.Errorf("%s is of trace format %d, from OTF2 %d.%d, and rankscope reads formats 1 and 2", path, format, a.major, a.minor)
	case substrate == 2:
		return nil, fmt.Errorf("%s keeps its events in SION containers, which rankscope does not read. "+
			"Record the job again with SCOREP_TRACING_USE_SION=false", path)
	case substrate == 3:
		return nil, fmt.Errorf("%s was written with no file substrate, so it has no event files", path)
	case compression == 2:
		return nil, fmt.Errorf("%s says that its files are compressed with zlib, which rankscope does not read", path)
	case substrate != 1 || compression > 2:
		return nil, &fault{path, 28, "its substrate or compression is unknown"}
	case min(a.eventChunk, a.definitionChunk) < minChunk || max(a.eventChunk, a.definitionChunk) > maxChunk:
		return nil, &fault{path, 12, fmt.Sprintf("chunks have from %d bytes to %d MiB", minChunk, maxChunk>>20)}
	}
	return a, nil
}
