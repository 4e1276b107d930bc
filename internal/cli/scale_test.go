package cli

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rankscope/rankscope/internal/format/native/nativetest"
)

func TestTextOfALargeRunFitsOneScreen(t *testing.T) {
	const ranks, steps = 1024, 10
	for _, c := range []struct {
		job     nativetest.Halo
		phrases map[string]string // by command
	}{
		{nativetest.Halo{Ranks: ranks, Steps: steps, Traced: true}, map[string]string{
			"report": "20,480", "report --by rank": "984 more", "report --by pair": "2,008 more", "waits": "1. Rank 512's work", "waits --by rank": "512"}},
		{nativetest.Halo{Ranks: ranks, Steps: steps, Hung: true}, map[string]string{
			"report": "Rank 512", "status": "Deadlock: ranks 0,512 were waiting for each other"}},
	} {
		dir := t.TempDir()
		if err := c.job.Write(dir); err != nil {
			t.Fatal(err)
		}
		for command, phrase := range c.phrases {
			var out strings.Builder
			code := Main(append(strings.Fields(command), dir), &out, &out)
			lines, widest := strings.Split(strings.ReplaceAll(out.String(), dir, "RUN"), "\n"), 0
			for _, line := range lines {
				widest = max(widest, utf8.RuneCountInString(line))
			}
			if code != 0 || len(lines) > 60 || widest > 100 || !strings.Contains(out.String(), phrase) {
				t.Errorf("%s exited %d with %d lines of %d, and should say %q:\n%s", command, code, len(lines), widest, phrase, &out)
			}
		}
	}
}
