package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// timingFile is what GPTLpr writes.
type timingFile struct {
	text     string
	headings []string
	threads  []timingTable
}

type timingTable []timingRow

type timingRow struct {
	label   string            // the mark, the indentation and the name
	figures map[string]string // by heading
}

var tablePattern = regexp.MustCompile(`(?ms)^Stats for thread \d+:\n( *)(   Called[^\n]*)\n(.*?)\n?^Overhead sum`)

// readTiming tells names from figures by where the headings begin, so it fails on columns that are out of line.
func readTiming(t *testing.T, path ...string) timingFile {
	t.Helper()
	file := timingFile{text: readFile(t, filepath.Join(path...))}
	for _, parts := range tablePattern.FindAllStringSubmatch(file.text, -1) {
		file.headings = strings.Fields(parts[2])
		width, table := len(parts[1]), timingTable{}
		for line := range strings.Lines(parts[3]) {
			row, figures := timingRow{strings.TrimRight(line[:width], " "), map[string]string{}}, strings.Fields(line[width:])
			if len(figures) != len(file.headings) {
				t.Fatalf("this row does not fit the headings %q:\n%s", file.headings, line)
			}
			for i, figure := range figures {
				row.figures[file.headings[i]] = figure
			}
			table = append(table, row)
		}
		file.threads = append(file.threads, table)
	}
	if len(file.threads) == 0 {
		t.Fatalf("there is no table in\n%s", file.text)
	}
	return file
}

func (f timingFile) expect(t *testing.T, text string) {
	t.Helper()
	if !strings.Contains(f.text, text) {
		t.Errorf("there is no %q in\n%s", text, f.text)
	}
}

// sketch gives each row's label, less a blank mark, with its calls and any recursions and bytes.
func (table timingTable) sketch() (lines []string) {
	for _, row := range table {
		line := strings.TrimPrefix(row.label, "  ") + " " + row.figures["Called"]
		if inner := row.figures["Recurse"]; inner != "-" {
			line += " recursing " + inner
		}
		if bytes := row.figures["AVG_MPI_BYTES"]; bytes != "-" {
			line += " " + bytes
		}
		lines = append(lines, line)
	}
	return lines
}

func expectLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
