package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/format"
)

// write gives work the place for its results. The file of -o is not touched until there is something to put
// in it, so a failure before that spares what it holds.
func (a *analysisFlags) write(command *cobra.Command, work func(out io.Writer) error) error {
	if a.output == "" {
		return work(command.OutOrStdout())
	}
	if err := a.spareRuns(); err != nil {
		return err
	}
	out := &lateFile{path: a.output}
	err := work(out)
	if out.file != nil {
		if closing := out.file.Close(); err == nil {
			err = closing
		}
	}
	return err
}

// spareRuns refuses an -o that would overwrite a file of any run.
func (a *analysisFlags) spareRuns() error {
	if run := format.RunOf(a.output); run != "" {
		return fmt.Errorf("%s is a part of the run %s, and is not overwritten. Give -o another name", a.output, run)
	}
	return nil
}

// lateFile is created by the first write.
type lateFile struct {
	path string
	file *os.File
}

func (f *lateFile) Write(data []byte) (n int, err error) {
	if f.file == nil {
		if f.file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666); err != nil {
			return 0, err
		}
	}
	return f.file.Write(data)
}
