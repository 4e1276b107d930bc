package perfdata

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/rankscope/rankscope/internal/format/samplenames"
	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/symbol"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/x86"
)

// file is a program or library that processes had mapped. It is opened when a sample first comes near it.
type file struct {
	path      string
	isMPI     bool
	layout    *symbol.Layout // nil unless the file that ran is there
	problem   string         // why not, with the cure
	unchecked bool           // no build id vouches for it
	used      bool           // a sample is in it

	code      *x86.Code
	codeTried bool

	instructions map[uint64]trace.InstructionID // by ELF address, or without a layout by offset in the file
	objects      map[uint64][]member            // by where they start
}

type fileKey struct {
	path, buildID string
	inode         uint64
	generation    uint32
}

func (n *names) fileOf(m *perf.Mapping) *file {
	key := fileKey{m.Path, m.BuildID, m.Inode, m.Generation}
	if f := n.files[key]; f != nil {
		return f
	}
	f := &file{path: strings.TrimSuffix(m.Path, perf.Deleted), isMPI: samplenames.IsMPI(m.Path),
		instructions: map[uint64]trace.InstructionID{}, objects: map[uint64][]member{}}
	n.files[key], n.opened = f, append(n.opened, f)
	buildID := cmp.Or(m.BuildID, n.buildIDs[m.Path])
	layout, err := symbol.OpenLayout(f.path)
	cure := "put back the file that ran, or record again"
	if err == nil {
		if err = n.checkUnchanged(layout.Module(), m, buildID); err == nil {
			f.layout, f.unchecked = layout, buildID == ""
			return f
		}
		layout.Close()
	} else if errors.Is(err, fs.ErrNotExist) {
		err, cure = fmt.Errorf("%s is gone", f.path), "put it back, or read the recording on the host that made it"
	} else if errors.Is(err, fs.ErrPermission) {
		cure = "get the right to read it"
	}
	f.problem = fmt.Sprintf("samples in %s have no names or lines, because %v; %s", path.Base(f.path), err, cure)
	return f
}

// checkUnchanged goes by the build id. perf has none for a pipe, nor if it was killed; then the file must be the very one
// that was mapped, and not have been written since.
func (n *names) checkUnchanged(now symbol.Module, m *perf.Mapping, buildID string) error {
	padded := func(id string) string { return (id + strings.Repeat("00", longestBuildID))[:2*longestBuildID] }
	switch {
	case buildID != "" && padded(buildID) == padded(now.BuildID):
		return nil
	case buildID != "":
		return fmt.Errorf("%s was rebuilt since the recording: its build id is %q, not %q", now.Path, now.BuildID, buildID)
	case strings.HasSuffix(m.Path, perf.Deleted) || now.ModTime > n.written.UnixNano() || !isSameFile(m):
		return fmt.Errorf("%s was rebuilt or replaced since the recording", now.Path)
	}
	return nil
}

// machineCode is nil for another processor's.
func (f *file) machineCode() *x86.Code {
	if !f.codeTried && f.layout != nil {
		f.code, _ = x86.Open(f.path)
	}
	f.codeTried = true
	return f.code
}

func (n *names) close() {
	n.namer.Close()
	for _, f := range n.opened {
		if f.layout != nil {
			f.layout.Close()
		}
		if f.code != nil {
			f.code.Close()
		}
	}
}

// problems tells only of files that have samples.
func (n *names) problems() []string {
	const most = 8
	var problems, unchecked []string
	for _, f := range n.opened {
		if f.used && f.problem != "" {
			problems = append(problems, f.problem)
		} else if f.used && f.unchecked {
			unchecked = append(unchecked, path.Base(f.path))
		}
	}
	if problems = append(problems, n.namer.Problems()...); len(problems) > most {
		problems = append(problems[:most-1], fmt.Sprintf("samples in %d more files have no names or lines", len(problems)-most+1))
	}
	if len(unchecked) > most {
		unchecked = append(unchecked[:most-1], "others")
	}
	// A table of build ids lacks only the libraries whose data alone was sampled, and every job has some of those.
	if len(unchecked) > 0 && len(n.buildIDs) == 0 {
		problems = append(problems, "the recording has no build id for "+strings.Join(unchecked, ", ")+
			", so only inodes and dates say that nothing was rebuilt. Record with --buildid-mmap")
	}
	return problems
}
