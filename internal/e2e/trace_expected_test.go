package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
)

// dumpLine is an event as "rankscope dump" prints it.
type dumpLine struct {
	time         time.Duration
	rank, thread string
	kind         string
	fields       map[string]string
	text         string
}

func parseFields(words []string) map[string]string {
	fields := map[string]string{}
	for _, word := range words {
		key, value, _ := strings.Cut(word, "=")
		fields[key] = value
	}
	return fields
}

func parseSeconds(t *testing.T, text string) time.Duration {
	t.Helper()
	seconds, err := time.ParseDuration(text + "s")
	if err != nil {
		t.Fatal(err)
	}
	return seconds
}

func dumpLines(t *testing.T, dir string, flags ...string) (lines []dumpLine) {
	t.Helper()
	result := rankscope(append([]string{"dump", dir}, flags...)...).Run(t).MustSucceed(t)
	for text := range strings.Lines(result.Stdout) {
		if words := strings.Fields(text); words[0] != "#" {
			lines = append(lines, dumpLine{parseSeconds(t, words[0]), words[1], words[2], words[3], parseFields(words[4:]), text})
		}
	}
	return lines
}

// tracedJob is a program of testdata/traces. Most write down their events, in the format of expect.h.
type tracedJob struct {
	source string
	ranks  int
	args   []string
	polls  bool // it knows how many of its polls find nothing
}

// record traces the job, and returns the run folder, which is inside the job's working directory.
func (job tracedJob) record(t *testing.T, m mpitest.MPI) string {
	t.Helper()
	program := compileStrictly(t, m, filepath.Join("..", "traces", job.source))
	dir := filepath.Join(t.TempDir(), "run")
	command := runCommand(m, dir, m.Launcher(job.ranks, append([]string{program}, job.args...)...), "--trace")
	command.Dir, command.Timeout = filepath.Dir(dir), time.Minute
	command.Run(t).MustSucceed(t)
	return dir
}

// check traces the job, and demands that each rank have the events that it expects, and no others.
func (job tracedJob) check(t *testing.T, m mpitest.MPI) (dir string, lines []dumpLine) {
	t.Helper()
	dir = job.record(t, m)
	lines = dumpLines(t, dir)
	objects := newLabels()
	for rank := range job.ranks {
		expected := readFile(t, filepath.Join(dir, "..", fmt.Sprint("expected.", rank)))
		if err := job.compare(lines, fmt.Sprint(rank), slices.Collect(strings.Lines(expected)), objects); err != nil {
			t.Errorf("rank %d: %v", rank, err)
		}
	}
	checkTrace(t, dir, leftovers{})
	return dir, lines
}

func (job tracedJob) compare(lines []dumpLine, rank string, expected []string, objects labels) error {
	requests, calls := newLabels(), map[string]string{} // by thread
	for _, line := range lines {
		if line.rank != rank || line.kind == "polls" && !job.polls {
			continue
		}
		if line.kind == "enter" || line.kind == "polls" {
			calls[line.thread] = line.fields["region"]
		}
		if line.kind == "enter" || line.kind == "leave" {
			continue
		}
		if len(expected) == 0 {
			return fmt.Errorf("got a further event: %s", line.text)
		}
		words := strings.Fields(expected[0])
		want, got := parseFields(words[3:]), maps.Clone(line.fields)
		for _, key := range []string{"region", "site", "spent", "until"} {
			delete(got, key) // checkTrace has these.
		}
		for _, key := range []string{"object", "parent"} {
			if strings.HasPrefix(want[key], "@") {
				objects.apply(want, got, key)
			}
		}
		requests.apply(want, got, "request")
		if !slices.Equal(words[:3], []string{line.thread, calls[line.thread], line.kind}) || !maps.Equal(got, want) {
			return fmt.Errorf("in %s got\n%swant\n%swith labels, got %v", calls[line.thread], line.text, expected[0], got)
		}
		if slices.Contains([]string{"receive", "complete", "cancel", "abandon"}, line.kind) {
			delete(requests.taken, want["request"])
		}
		expected = expected[1:]
	}
	if len(expected) > 0 {
		return fmt.Errorf("the events end before %s", expected[0])
	}
	return nil
}

// labels ties a program's labels to a trace's numbers, one to one.
type labels struct {
	byNumber map[string]string
	taken    map[string]bool
}

func newLabels() labels { return labels{map[string]string{}, map[string]bool{}} }

// apply replaces the number under a key by its label. A new number gets the wanted label, if that is free.
func (l labels) apply(want, got map[string]string, key string) {
	label, number := want[key], got[key]
	if label == "" || number == "" || number == "world" {
		return
	}
	if l.byNumber[number] == "" && !l.taken[label] {
		l.byNumber[number], l.taken[label] = label, true
	}
	if got[key] = l.byNumber[number]; got[key] == "" {
		got[key] = "new:" + number
	}
}
