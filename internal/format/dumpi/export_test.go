package dumpi

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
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

// RandomRecord gives a kind of record that means something, and arguments that are well formed and mostly small.
func RandomRecord(random *rand.Rand) (id uint16, arguments []byte) {
	all := kindsOf(version{1})
	k := &all[0]
	for does := action(1 + random.IntN(int(endsSplit))); k.action != does || random.IntN(4) > 0; {
		k = &all[random.IntN(kindCount)]
	}
	var add func(f *field, depth int)
	add = func(f *field, depth int) {
		value := []int64{0, 0, 0, 1, 1, 1, 2, 2, 3, -1, -3, 1<<31 - 1}[random.IntN(12)]
		switch {
		case depth > 0:
			count := random.IntN(4)
			arguments = binary.BigEndian.AppendUint32(arguments, uint32(count))
			for range count {
				add(f, depth-1)
			}
			return
		case f.status:
			for _, width := range []int{4, 4, 1, 1, 4} {
				add(&field{width: width}, 0)
			}
			return
		case f.width == 2:
			value = []int64{1, 2, 2, 2, 3, 4, 4, 5, 28}[random.IntN(9)]
		}
		arguments = append(arguments, binary.BigEndian.AppendUint64(nil, uint64(value))[8-f.width:]...)
	}
	for i := range k.fields {
		if f := &k.fields[i]; k.holds(f, arguments, hasStatuses) {
			add(f, f.depth)
		}
	}
	return k.id, arguments
}
