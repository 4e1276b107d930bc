package native

import (
	"fmt"
	"os"
	"time"
)

// Notes writes what a keeper sees of a process into the header of its live file.
type Notes struct{ file *os.File }

// OpenNotes opens a rank's live file.
func OpenNotes(path string) (*Notes, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	start, err := readAt(file, 0, preambleSize, "the magic number and version")
	if err != nil || string(start[:len(magic)]) != magic || order.Uint32(start[8:]) != Version || order.Uint32(start[12:]) == 0 {
		file.Close()
		return nil, fmt.Errorf("%s is not a rank's live file", path)
	}
	return &Notes{file}, nil
}

// Alive notes that the process was alive at a time. Readers do without a note that cannot be written.
func (n *Notes) Alive(at time.Time) { _, _ = n.file.WriteAt(encode(at.UnixNano()), notesOffset) }

// Died notes when the process was seen to be gone.
func (n *Notes) Died(at time.Time) { _, _ = n.file.WriteAt(encode(at.UnixNano()), notesOffset+8) }

func (n *Notes) Close() { n.file.Close() }
