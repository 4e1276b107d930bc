package dumpi_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// members is a JSON object that keeps its order.
type members struct {
	keys   []string
	values map[string]any
}

// parseInOrder gives members, a slice or a token. Numbers keep their spelling.
func parseInOrder(text io.Reader) any {
	decoder := json.NewDecoder(text)
	decoder.UseNumber()
	var next func() any
	next = func() any {
		token := must(decoder.Token())
		if _, nests := token.(json.Delim); !nests {
			return token
		}
		defer decoder.Token()
		items := []any{}
		for decoder.More() {
			items = append(items, next())
		}
		if token == json.Delim('[') {
			return items
		}
		object := members{values: map[string]any{}}
		for pair := range slices.Chunk(items, 2) {
			object.keys, object.values[pair[0].(string)] = append(object.keys, pair[0].(string)), pair[1]
		}
		return object
	}
	return next()
}

// expectWithin lets the document, a rank, a window and an epoch have further keys.
func expectWithin(t *testing.T, path string, got, want any) {
	switch want := want.(type) {
	case members:
		got, _ := got.(members)
		keys := slices.DeleteFunc(slices.Clone(got.keys), func(key string) bool {
			return (path == "" || strings.HasSuffix(path, "]")) && !slices.Contains(want.keys, key)
		})
		if !slices.Equal(keys, want.keys) {
			t.Errorf("%s has the keys %q, want %q", path, keys, want.keys)
		}
		for _, key := range want.keys {
			expectWithin(t, path+"."+key, got.values[key], want.values[key])
		}
	case []any:
		got, isList := got.([]any)
		if !isList || len(got) != len(want) {
			t.Fatalf("%s has %d items, want a list of %d", path, len(got), len(want))
		}
		for i := range want {
			expectWithin(t, fmt.Sprintf("%s[%d]", path, i), got[i], want[i])
		}
	default:
		if got != want {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	}
}

func TestRMAGivesTheRightAnswers(t *testing.T) {
	answers := must(filepath.Glob("testdata/*/rma.json.gz"))
	if len(answers) != 13 {
		t.Fatalf("there are answers for %q", answers)
	}
	for _, path := range answers {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			file := must(os.Open(path))
			defer file.Close()
			want := parseInOrder(must(gzip.NewReader(file)))
			got := succeed(t, "rma", filepath.Dir(path), "--by", "epoch", "--format", "json")
			expectWithin(t, "", parseInOrder(strings.NewReader(got)), want)
			if got := succeed(t, "rma", filepath.Dir(path), "--format", "json"); strings.Contains(got, `"fence_epochs"`) {
				t.Error("the summary lists epochs")
			}
		})
	}
}

// The programs' sleeps are of 300 ms or more. In fence_subcomm the odd ranks sleep together, and wait for nobody.
func TestRMANamesThePlantedStragglers(t *testing.T) {
	for name, want := range map[string][]int{"fence_basic": {2}, "fence_windows": {1}, "fence_get_only": {3}, "pscw": {1}, "lock": {3},
		"fence_subcomm": nil, "fence_then_lock": nil, "fence_proc_null": nil, "win_allocate": nil} {
		var document struct {
			Findings []struct {
				Kind string
				Rank int
			}
		}
		check(json.Unmarshal([]byte(succeed(t, "rma", "testdata/"+name, "--format", "json")), &document))
		var got []int
		for _, f := range document.Findings {
			if f.Kind == "straggler" {
				got = append(got, f.Rank)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has the stragglers %v, want %v", name, got, want)
		}
	}
}

// In each epoch of fence_windows, rank r puts 128 B to r+1 on window 0. On window 1 it gets 2 x 60 B from r+3, or in the
// fourth puts 7 B to r+2. On window 2 it makes r+1 accumulations of 80 B on rank 0, but none in the third.
func TestRMANarrows(t *testing.T) {
	for flags, want := range map[string]string{
		"fence_windows --window 1":                          "0,2,1,7 0,3,6,360 1,0,6,360 1,3,1,7 2,0,1,7 2,1,6,360 3,1,1,7 3,2,6,360",
		"fence_windows --window 1 --epochs 3":               "0,2,1,7 1,3,1,7 2,0,1,7 3,1,1,7",
		"fence_windows --window 0,2 --epochs 1-2 --ranks 2": "2,0,3,240 2,3,2,256",
		"lock --epochs 0-1 --ranks 1":                       "1,0,1,8 1,2,2,144",
		"pscw --epochs 4":                                   "",
		"conf_cpu_only --epochs 4 --ranks 1":                "1,0,1,16 1,2,3,384 1,3,2,128",
	} {
		rows := strings.Fields(succeed(t, strings.Fields("rma --by target --format csv testdata/"+flags)...))[1:]
		if slices.Sort(rows); strings.Join(rows, " ") != want {
			t.Errorf("%s gives %q, want %q", flags, rows, want)
		}
	}
}

func TestRMASaysWhatItCannotShow(t *testing.T) {
	for flags, want := range map[string]struct {
		code int
		says string
	}{
		"lammps":                       {0, "no one-sided calls"},
		"conf_cpu_only":                {0, "no wall times"},
		"win_allocate":                 {0, "does not have the creation of window 0"},
		"conf_wall_only":               {0, "MPI_Get"},
		"lock --by fence":              {0, "no closing fence"},
		"pscw --epochs 4":              {0, "chosen part of the trace has no one-sided calls"},
		"fence_windows --window 3":     {1, "the trace has 3 windows"},
		"fence_windows --epochs first": {2, "--epochs"},
		"fence_windows --by site":      {2, "fence"},
	} {
		if out, errs, code := command(strings.Fields("rma testdata/" + flags)...); code != want.code || !strings.Contains(out+errs, want.says) {
			t.Errorf("%s exits %d with %s%s; want %v", flags, code, out, errs, want)
		}
	}
}
