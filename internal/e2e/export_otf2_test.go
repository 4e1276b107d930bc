package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/export/otf2/otf2test"
)

// checkOTF2Export demands that OTF2's own tools accept the export of a trace, and that it reads as the trace does.
func checkOTF2Export(t *testing.T, dir string) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "otf2")
	rankscope("export", dir, "--to", "otf2", "-o", out).Run(t).MustSucceed(t)
	otf2test.Accept(t, out)
	for _, command := range [][]string{{"dump"}, {"report", "--format", "json", "--match"}, {"report", "--format", "json", "--from", "0"}} {
		lines := func(run string) []string {
			return strings.Split(rankscope(append(command, run)...).Run(t).MustSucceed(t).Stdout+"\n(the end)", "\n")
		}
		got := lines(out)
		for i, want := range lines(dir) {
			if got[i] != want {
				t.Fatalf("line %d of the export's %s is\n%s\nin place of\n%s", i+1, command, got[i], want)
			}
		}
	}
}
