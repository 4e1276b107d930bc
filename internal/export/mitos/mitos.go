// Package mitos does the work of Mitos_merge_files, Mitos_post_process and their like, for the sdk's libmitos.
//
// A program's handlers append samples to the raw file of an output folder (raw.go). Merging joins those files.
// Post-processing presents one as a run, from which package memaxes fills the rest of the folder.
package mitos

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/export/memaxes"
	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/trace"
)

// libmitos knows these too.
const rawFile, resultEnding = "data/raw_samples", "result"

var subfolders = []string{"data", "hwdata", "src"}

// Do takes a task and its folder, and then its other arguments. Programs that were built with an older sdk ask for the same.
func Do(ctx context.Context, args []string) (messages []string, err error) {
	if len(args) < 2 {
		return nil, errors.New("only libmitos can ask for this")
	}
	switch task, folder, rest := args[0], args[1], args[2:]; task {
	case "merge":
		return nil, merge(folder)
	case "post-process":
		return postProcess(ctx, folder)
	case "copy-sources":
		return nil, copySources(folder, rest)
	case "rename-sources":
		return nil, renameSources(folder, rest)
	default:
		return nil, fmt.Errorf("this rankscope is older than the program's sdk, and cannot %s", task)
	}
}

// merge removes the parts only once the result has all their samples.
func merge(result string) error {
	parts, err := partsOf(result)
	if err != nil {
		return err
	} else if len(parts) == 0 {
		if _, err := os.Stat(filepath.Join(result, rawFile)); err == nil { // they have been merged already
			return nil
		}
		return fmt.Errorf("there is nothing to merge into %s. Give Mitos_create_output the same id, in the same folder", result)
	}
	for _, name := range subfolders {
		if err := os.MkdirAll(filepath.Join(result, name), 0o777); err != nil {
			return err
		}
	}
	err = portable.ReplaceFileWith(filepath.Join(result, rawFile), 0o666, func(w io.Writer) error {
		for _, part := range parts {
			if err := copyChunks(w, filepath.Join(part, rawFile)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, part := range parts {
		for _, name := range slices.Concat([]string{rawFile}, subfolders, []string{""}) {
			_ = os.Remove(filepath.Join(part, name)) // a folder stays if the program has put files of its own there
		}
	}
	return nil
}

func partsOf(result string) (parts []string, err error) {
	parent, prefix := filepath.Dir(result), strings.TrimSuffix(filepath.Base(result), resultEnding)
	entries, err := os.ReadDir(parent)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, "_") {
			if _, err := os.Stat(filepath.Join(parent, name, rawFile)); !errors.Is(err, fs.ErrNotExist) {
				parts = append(parts, filepath.Join(parent, name))
			}
		}
	}
	return parts, err
}

func postProcess(ctx context.Context, folder string) (messages []string, err error) {
	r, err := openRaw(filepath.Join(folder, rawFile))
	if err != nil {
		return nil, err
	}
	defer r.file.Close()
	count := r.definitions.Sampling.Count
	if count == 0 {
		return append(r.definitions.Warnings, folder+" has no samples: its regions were too short or could not be sampled, or no handler wrote any"), memaxes.WriteNone(folder)
	}
	if messages, err = memaxes.Write(ctx, folder, export.Source{Run: r, Within: trace.Whole}); err != nil {
		return nil, err
	}
	return append(messages, fmt.Sprintf("%s has %d of the program's samples, for MemAxes", folder, count)), nil
}

func copySources(folder string, files []string) error {
	for _, name := range files {
		data, err := os.ReadFile(name)
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, "src", filepath.Base(name)), data, 0o666)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// renameSources takes old and new values of the first column in turn.
func renameSources(folder string, pairs []string) error {
	names := map[string]string{}
	for i := 1; i < len(pairs); i += 2 {
		names[pairs[i-1]] = memaxes.Field(pairs[i])
	}
	path := filepath.Join(folder, memaxes.SamplesFile)
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return portable.ReplaceFileWith(path, 0o666, func(w io.Writer) error {
		rows := bufio.NewScanner(file)
		rows.Buffer(nil, 1<<24)
		for isHeader := true; rows.Scan(); isHeader = false {
			source, rest, _ := strings.Cut(rows.Text(), ",")
			if name, known := names[source]; known && !isHeader {
				source = name
			}
			fmt.Fprintf(w, "%s,%s\n", source, rest)
		}
		return rows.Err()
	})
}
