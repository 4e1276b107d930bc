package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// ledger holds the figures of each row, by its name: a function, or a pair of ranks.
type ledger map[string]ledgerRow

// ledgerRow serves pairs too, whose bytes are all sent.
type ledgerRow struct{ count, sent, received int64 }

func pairName(from, to int) string { return fmt.Sprintf("messages from %d to %d", from, to) }

// readLedgers sums the files that a job's processes left, in the format of testdata/counts/ledger.h.
func readLedgers(t *testing.T, dir string) ledger {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "ledger.*"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no ledger in %s (%v)", dir, err)
	}
	sum := ledger{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if err := sum.add(line); err != nil {
				t.Fatalf("%s: %q: %v", path, line, err)
			}
		}
	}
	return sum
}

func (l ledger) add(line string) (err error) {
	var name string
	var entry ledgerRow
	if strings.HasPrefix(line, "message") {
		var from, to int
		_, err = fmt.Sscanf(line, "message %d %d %d %d", &from, &to, &entry.count, &entry.sent)
		name = pairName(from, to)
	} else {
		_, err = fmt.Sscanf(line, "function %s %d %d %d", &name, &entry.count, &entry.sent, &entry.received)
		name = strings.TrimSuffix(name, "_c") // Large-count forms take the base name.
	}
	sum := l[name]
	l[name] = ledgerRow{sum.count + entry.count, sum.sent + entry.sent, sum.received + entry.received}
	return err
}

// compare demands that the report have the ledger's rows, each once, and no others.
func (l ledger) compare(t *testing.T, r report) {
	t.Helper()
	missing := maps.Clone(l)
	match := func(name string, got ledgerRow) {
		t.Helper()
		if want, ok := missing[name]; !ok {
			t.Errorf("%s: got %+v, want no such row", name, got)
		} else if got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
		delete(missing, name)
	}
	for _, f := range r.Functions {
		match(f.Name, ledgerRow{f.Calls, f.BytesSent, f.BytesReceived})
	}
	for _, m := range r.Messages {
		match(pairName(m.From, m.To), ledgerRow{count: m.Count, sent: m.Bytes})
	}
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		t.Errorf("%s: got no row, want %+v", name, missing[name])
	}
}
