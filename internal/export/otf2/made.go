package otf2

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/rankscope/rankscope/internal/format/otf2/extra"
)

// made tells our archives from Score-P's, whose files have the same names.
func made(folder string) bool {
	const largestAnchor = 4096 // that we write
	file, err := os.OpenFile(filepath.Join(folder, "traces.otf2"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	anchor, _ := io.ReadAll(io.LimitReader(file, largestAnchor))
	return bytes.Contains(anchor, []byte(extra.VersionProperty))
}
