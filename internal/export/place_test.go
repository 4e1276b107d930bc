package export

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

var (
	file = Target{Name: "file", Write: func(_ context.Context, path string, _ Source) ([]string, error) {
		return nil, os.WriteFile(path, []byte("new"), 0o666)
	}}
	folder = Target{Name: "folder", Folder: []string{"part-*"}, Write: func(_ context.Context, path string, _ Source) ([]string, error) {
		return nil, errors.Join(os.Mkdir(path, 0o777), os.WriteFile(filepath.Join(path, "part-1"), []byte("new"), 0o666))
	}}
	failing = Target{Name: "failing", Write: func(_ context.Context, path string, _ Source) ([]string, error) {
		return nil, errors.Join(os.WriteFile(path, []byte("half"), 0o666), errors.New(path+": the disk is full"))
	}}
)

type files = map[string]string

// lay makes files, and a folder for a name that ends in a slash.
func lay(t *testing.T, content files) {
	for name, text := range content {
		err := os.MkdirAll(filepath.Dir(name), 0o777)
		if !strings.HasSuffix(name, "/") {
			err = errors.Join(err, os.WriteFile(name, []byte(text), 0o666))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// survey lists all files, and all folders that are empty.
func survey(t *testing.T) files {
	found := files{}
	if err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if inside, _ := os.ReadDir(path); !entry.IsDir() {
			data, _ := os.ReadFile(path)
			found[path] = string(data)
		} else if len(inside) == 0 && path != "." {
			found[path+"/"] = ""
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return found
}

func TestPuttingInPlace(t *testing.T) {
	for name, c := range map[string]struct {
		target        Target
		out           string
		force         bool
		before, after files // after is nil if nothing may change
		complaint     string
	}{
		"a new file":              {target: file, out: "x", after: files{"x": "new"}},
		"a new folder":            {target: folder, out: "x/", after: files{"x/part-1": "new"}},
		"an empty folder":         {target: folder, out: "x", before: files{"x/": ""}, after: files{"x/part-1": "new"}},
		"a file in the way":       {target: file, out: "x", before: files{"x": "old"}, complaint: "--force"},
		"a file replaced":         {target: file, out: "x", force: true, before: files{"x": "old"}, after: files{"x": "new"}},
		"an export in the way":    {target: folder, out: "x", before: files{"x/part-2": "old"}, complaint: "--force"},
		"an export replaced":      {target: folder, out: "x", force: true, before: files{"x/part-2": "old"}, after: files{"x/part-1": "new"}},
		"a folder for a file":     {target: folder, out: "x", force: true, before: files{"x": "old"}, after: files{"x/part-1": "new"}},
		"a file for a folder":     {target: file, out: "x", force: true, before: files{"x/a": "old"}, complaint: "is a folder"},
		"a folder of other files": {target: folder, out: "x", force: true, before: files{"x/thesis.tex": "old"}, complaint: "thesis.tex"},
		"the run":                 {target: folder, out: "run", force: true, before: files{"run/part-2": "old"}, complaint: "being read"},
		"a stranger further down": {target: folder, out: "x", force: true, before: files{"x/part-2/notes": "old"}, complaint: "part-2/notes"},
		"another tool's folder": {target: Target{Folder: folder.Folder, Made: func(string) bool { return false }}, out: "x", force: true,
			before: files{"x/part-2": "old"}, complaint: "no part of an earlier export"},
		"a slash after a file":  {target: file, out: "x/", complaint: "names a folder"},
		"the working directory": {target: folder, out: ".", force: true, before: files{"part-2": "old"}, complaint: "being read"},
		"no such folder":        {target: file, out: "a/x", complaint: "cannot write into a: no such file"},
		"a device":              {target: file, out: "/dev/null", complaint: "not a plain file"},
		"a failure":             {target: failing, out: "x", force: true, before: files{"x": "old"}, complaint: "x: the disk is full"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			lay(t, c.before)
			source := Source{Run: tt.New().Open()}
			_, err := c.target.To(t.Context(), c.out, c.force, source)
			if (err == nil) != (c.complaint == "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
				t.Errorf("error %v, want %q", err, c.complaint)
			}
			if c.after == nil {
				c.after = c.before
			}
			if have := survey(t); !maps.Equal(have, c.after) {
				t.Errorf("left %v, want %v", have, c.after)
			}
		})
	}
}

func TestInterruptionAndARivalLeaveNothingOfOurs(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	for _, c := range []struct {
		meanwhile func()
		complaint string
	}{{func() { lay(t, files{"x": "rival"}) }, "exists"}, {cancel, "interrupted"}} {
		slow := Target{Write: func(ctx context.Context, path string, source Source) ([]string, error) {
			c.meanwhile()
			return file.Write(ctx, path, source)
		}}
		_, err := slow.To(ctx, "x", c.complaint != "exists", Source{Run: tt.New().Open()})
		if have := survey(t); err == nil || !strings.Contains(err.Error(), c.complaint) || !maps.Equal(have, files{"x": "rival"}) {
			t.Errorf("error %v, left %v", err, have)
		}
	}
}
