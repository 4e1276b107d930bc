// Package otf2test puts exported archives before the tools of OTF2 itself.
package otf2test

import (
	"bytes"
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// run demands that a tool succeed and complain of nothing.
func run(t testing.TB, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil || stderr.Len() > 0 {
		t.Fatalf("%s on %s: %v\n%.3000s", args[0], args[len(args)-1], err, stderr.String())
	}
	return string(output)
}

func anchor(folder string) string { return filepath.Join(folder, "traces.otf2") }

// Print gives what otf2-print lists of an export, and demands that it have no warning.
func Print(t testing.TB, folder string, flags ...string) string {
	t.Helper()
	return run(t, append(append([]string{"otf2-print", "-Werror"}, flags...), anchor(folder))...)
}

// Python runs a script for each export, with that open in python3-otf2 as `trace`.
func Python(t testing.TB, script string, folders ...string) string {
	t.Helper()
	args := []string{"/usr/bin/python3", "-X", "utf8", "-c", "import collections, otf2, sys\nfor path in sys.argv[1:]:\n" +
		" with otf2.reader.open(path) as trace:" + strings.ReplaceAll("\n"+script, "\n", "\n  ")}
	for _, folder := range folders {
		args = append(args, anchor(folder))
	}
	return run(t, args...)
}

// rules are those of OTF2 that its library does not check, but that viewers rely on.
const rules = `clock = trace.definitions.clock_properties
counts, stacks, begun = collections.Counter(), collections.defaultdict(list), collections.defaultdict(set)
for location, e in trace.events:
    counts[location] += 1
    kind, stack, own = type(e).__name__, stacks[location], begun[location.group]
    where = (path, location.name, kind, e.time)
    assert clock.global_offset <= e.time <= clock.global_offset + clock.trace_length, where
    if kind == 'Enter':
        stack.append(e.region)
    elif kind == 'Leave':
        assert stack.pop() is e.region, where
    elif kind.endswith('CollectiveBegin'):
        stack.append(kind[:3])
    elif kind.endswith('CollectiveEnd'):
        assert stack.pop() == kind[:3], where
    elif kind in ('RmaWinCreate', 'RmaWinDestroy'):
        assert stack[-1] == 'Rma', where
    elif kind in ('MpiIsend', 'MpiIrecvRequest', 'NonBlockingCollectiveRequest'):
        own.add(e.request_id)
    elif kind in ('MpiIsendComplete', 'MpiIrecv', 'MpiRequestCancelled', 'NonBlockingCollectiveComplete'):
        own.add(-e.request_id)
for location in trace.definitions.locations:
    assert counts[location] == location.number_of_events and not stacks[location], (path, location.name)
for own in begun.values():
    assert all(abs(request) in own for request in own), path`

// Accept demands that otf2-print and python3-otf2 read these exports without complaint, and that the events keep the
// format's rules.
func Accept(t testing.TB, folders ...string) {
	t.Helper()
	for _, folder := range folders {
		Print(t, folder, "--silent")
	}
	Python(t, rules, folders...)
}
