package dumpi

import (
	"fmt"
	"strconv"

	"github.com/rankscope/rankscope/internal/trace"
)

// OpenWithin opens a trace with so much memory for the sizes of messages.
func OpenWithin(path string, memory int) (trace.Run, error) { return open(path, memory) }

// Spelled is a record with all its values written out, in lists that are flattened.
type Spelled struct {
	Name      string
	Arguments map[string][]string
}

// Spell reads a rank's records.
func Spell(path string) (records []Spelled, err error) {
	file, size, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	layout, err := readSections(file, size, version{})
	if err != nil {
		return nil, err
	}
	s := newScanner(file, layout, layout.end)
	for s.next() {
		spelled := Spelled{s.name, map[string][]string{}}
		for f, value := range s.arguments() {
			spelled.Arguments[f.name] = spell(f, value, f.depth, isText(s.name, f.name))
		}
		records = append(records, spelled)
	}
	return records, s.err
}

// isText tells strings from the one list of bytes.
func isText(function, argument string) bool {
	return function != "MPI_Type_create_darray" || argument != "distribs"
}

func spell(f *field, b raw, depth int, isText bool) (values []string) {
	switch {
	case depth == 1 && f.width == 1 && isText:
		return []string{strconv.Quote(string(b[4:]))}
	case depth > 0:
		at := 4
		if depth == f.depth {
			at += f.spare
		}
		for range b.int(0) {
			end := f.skip(b, at, depth-1)
			values, at = append(values, spell(f, b[at:end], depth-1, isText)...), end
		}
		return values
	case f.status:
		s := status(b)
		return []string{fmt.Sprint(s.bytes()), fmt.Sprint(s[8]), fmt.Sprint(s.source()), fmt.Sprint(s.tag()), fmt.Sprint(s[9])}
	}
	var value int64
	switch f.width {
	case 1:
		value = int64(b[0])
	case 2:
		value = int64(b.handle(0))
	case 4:
		value = int64(b.int(0))
	default:
		value = b.long(0)
	}
	return []string{fmt.Sprint(value)}
}
