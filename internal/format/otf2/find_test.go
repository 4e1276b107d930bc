package otf2_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// arrange changes the current folder by steps such as "mv a b".
func arrange(t *testing.T, steps, otherArchive string) {
	for step := range strings.SplitSeq(steps, ";") {
		switch words := append(strings.Fields(step), ""); words[0] {
		case "mv":
			must(t, os.Rename(words[1], words[2]))
		case "cp":
			write(t, words[2], read(t, words[1]))
		case "ln":
			must(t, os.Symlink(words[1], words[2]))
		case "mkdir":
			must(t, os.Mkdir(words[1], 0o777))
		case "text":
			write(t, words[1], []byte("some words\n"))
		case "fifo":
			must(t, syscall.Mkfifo(words[1], 0o666))
		case "cd":
			t.Chdir(words[1])
		case "other":
			write(t, words[1]+".otf2", read(t, otherArchive+"/traces.otf2"))
			write(t, words[1]+".def", read(t, otherArchive+"/traces.def"))
			must(t, os.CopyFS(words[1], os.DirFS(otherArchive+"/traces")))
		}
	}
}

func TestEveryNameOfAnArchive(t *testing.T) {
	original, other := written(t, ring), written(t, communicators)
	want := succeed(t, "dump", original)
	for _, c := range []struct{ steps, names, refusal string }{
		{"", ". ./ .. ../copy/ traces.otf2 traces.def traces traces/ traces/0.evt traces/3.def traces/../traces.def", ""},
		{"cd traces", ". .. 0.evt 3.def ../traces.otf2", ""},
		{"text scorep.cfg; text profile.cubex; text traces.marker; text traces.0.thumb", ". scorep.cfg profile.cubex traces.marker traces.0.thumb", ""},
		{"cp traces.otf2 ._traces.otf2; cp traces.def ._traces.def; text notes.def; text notes.otf2; fifo pipe.otf2; fifo tube.def", ".", ""},
		{"mv traces.otf2 a.b.otf2; mv traces.def a.b.def; mv traces a.b", ". a.b.otf2 a.b.def a.b a.b/0.evt", ""},
		{"mv traces.otf2 7.otf2; mv traces.def 7.def; mv traces 7", ". 7.otf2 7.def 7 7/0.def", ""},
		{"mv traces.otf2 run.otf2", ". run.otf2 traces.def traces traces/0.evt", ""},
		{"mv traces.otf2 anchor; fifo pipe", ". anchor traces.def traces/3.def", ""},
		{"mv traces.otf2 traces.OTF2", ". traces.OTF2 traces.def traces", ""},
		{"mv traces.otf2 run.otf2; mv traces run", ". run.otf2 traces.def", ""},
		{"mv traces.otf2 run.otf2; mv traces.def run.def", ". run.otf2 run.def traces traces/0.evt", ""},
		{"mv traces events; mkdir plots; other second", "traces.otf2 traces.def events events/ events/3.def", ""},
		{"mv traces events; other second; mv second.otf2 a; mv second.def b", "traces.otf2", "has no event files"},
		{"mv traces events; other second; mv second ../away", "traces.otf2 second.otf2", "has no event files"},
		{"cp traces.otf2 backup.otf2", ". backup.otf2 traces.def", ""},
		{"ln traces.otf2 one.otf2; ln traces.otf2 two.otf2", ". one.otf2", ""},
		{"ln copy ../link; ln copy/traces ../events; ln copy/traces/0.evt ../rank; ln copy/traces.def ../d.def; cd ..", "link link/ link/traces events rank d.def", ""},
		{"mkdir ../far; ln ../copy/traces.otf2 ../far/a.otf2; ln a.otf2 ../far/b.otf2; cd ../far", ". a.otf2 b.otf2", ""},
		{"mkdir ../store; mv traces.otf2 ../store/1; mv traces.def ../store/2; ln ../store/1 traces.otf2; ln ../store/2 traces.def", ". traces.otf2 traces.def traces", ""},
		{"other second", "traces.otf2 traces.def traces traces/0.evt", ""},
		{"other second; mv traces.otf2 run.otf2", "run.otf2 traces", ""},
		{"other second", ". ..", "holds 2 runs"},
		{"other second; mv traces.otf2 a.otf2; mv second.otf2 b.otf2", "a.otf2", "unclear whether it belongs with"},
		{"other second; mv second.def gone", "second.otf2", "second.def"},
		{"text notes.txt", "notes.txt", "is not a run folder"},
	} {
		t.Run(c.steps, func(t *testing.T) {
			t.Chdir(copied(t, original))
			arrange(t, c.steps, other)
			for _, name := range strings.Fields(c.names) {
				if c.refusal != "" {
					refused(t, name, c.refusal)
				} else if got := rankscope("dump", name); got != want {
					t.Errorf("dump %s: exit %d: %s", name, got.code, got.stderr)
				}
			}
		})
	}
}

// Permissions do not hold root back, so this also looks for changes.
func TestInputIsOnlyRead(t *testing.T) {
	folder := written(t, ring)
	list := func(mode fs.FileMode) (all []string) {
		must(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
			must(t, err)
			all = append(all, fmt.Sprint(path, info.Size(), info.ModTime()))
			return os.Chmod(path, mode)
		}))
		return all
	}
	before := list(0o555)
	defer func() { sameLines(t, list(0o755), before) }()
	if r := reportOf(t, folder, "--match"); r.Matched != 6 || len(r.Warnings) > 0 {
		t.Errorf("%+v", r)
	}
	succeed(t, "dump", folder)
}
