package extra

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rankscope/rankscope/internal/trace"
)

// Facts are documents in JSON. A string of OTF2 has to fit in a chunk, so each is cut into strings with consecutive
// numbers, and a property gives the first of those and their count.
const (
	// Version rises when an older reader would misread an archive.
	Version = "1"

	// These two are properties of the anchor, and the next two of each rank's location group.
	VersionProperty = "RANKSCOPE::VERSION"
	RunProperty     = "RANKSCOPE::RUN"     // a Run
	ProcessProperty = "rankscope::process" // a trace.Process, without its command
	CommandProperty = "rankscope::command" // its command, which most ranks share

	// The largest documents.
	MaxRun     = 128 << 20
	MaxProcess = 32 << 20

	pieceSize = 16 << 10
)

// Run has what the definitions of OTF2 lack of trace.Definitions. Its times, and those of processes, are in ticks.
type Run struct {
	Command         []string
	Started, Origin time.Time
	Ending          *trace.Ending
	Stop            *trace.Stop
	ClockOrigin     int64
	Untimed         bool
	Totals          bool         // the processes have theirs
	Absent          []trace.Rank // their locations only keep the others' numbers right
	Warnings        []string

	Regions map[trace.RegionID]trace.Region // those that their definition does not give exactly
	Sites   []trace.Site
	Metrics []trace.MetricDefinition
	Names   map[trace.ObjectID]string
	Lists   [][]trace.Rank
	Groups  map[trace.ObjectID][]int // one or two of the Lists
}

// Marshal makes a document. It leaves out fields that are zero, and writes a percent sign or a byte that is not UTF-8
// as in a URL.
func Marshal(facts any) (string, error) {
	text, err := json.Marshal(plain(reflect.ValueOf(facts)))
	return string(text), err
}

func plain(v reflect.Value) any {
	switch v.Kind() {
	case reflect.String:
		return escape(v.String())
	case reflect.Pointer:
		return plain(v.Elem())
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = plain(v.Index(i))
		}
		return items
	case reflect.Map:
		entries := map[string]any{}
		for key, value := range v.Seq2() {
			entries[fmt.Sprintf("%d", key.Interface())] = plain(value)
		}
		return entries
	case reflect.Struct:
		if moment, is := reflect.TypeAssert[time.Time](v); is {
			return moment.UTC()
		}
		fields := map[string]any{}
		for field, value := range v.Fields() {
			if !value.IsZero() {
				fields[field.Name] = plain(value)
			}
		}
		return fields
	}
	return v.Interface()
}

func escape(text string) string {
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == '%' || r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, "%%%02X", text[0])
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

// Pieces cuts a document into strings, between characters.
func Pieces(document string) (pieces []string) {
	for len(document) > pieceSize {
		cut := pieceSize
		for !utf8.RuneStart(document[cut]) {
			cut--
		}
		pieces, document = append(pieces, document[:cut]), document[cut:]
	}
	return append(pieces, document)
}

// Reference is the value of a property whose document is in these strings.
func Reference(first uint64, count int) string { return fmt.Sprintf("%d+%d", first, count) }

// Unmarshal reads the document, of at most `limit` bytes, to which a property refers.
func Unmarshal(reference string, text func(id uint32) string, limit int, facts any) error {
	var first, count uint32
	if _, err := fmt.Sscanf(reference, "%d+%d", &first, &count); err != nil {
		return errors.New("the property that points to them is missing or malformed")
	}
	var document []byte
	for i := range count {
		piece := text(first + i)
		if piece == "" {
			return fmt.Errorf("string %d is missing", first+i)
		} else if len(document)+len(piece) > limit {
			return fmt.Errorf("they take more than %d MiB", limit>>20)
		}
		document = append(document, piece...)
	}
	if err := json.Unmarshal(document, facts); err != nil {
		return err
	}
	unescape(reflect.ValueOf(facts))
	return nil
}

func unescape(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if text, err := url.PathUnescape(v.String()); err == nil {
			v.SetString(text)
		}
	case reflect.Pointer:
		unescape(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			unescape(v.Index(i))
		}
	case reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		for key, entry := range v.Seq2() {
			value.Set(entry)
			unescape(value)
			v.SetMapIndex(key, value)
		}
	case reflect.Struct:
		if moment, is := reflect.TypeAssert[*time.Time](v.Addr()); !is {
			for _, value := range v.Fields() {
				unescape(value)
			}
		} else if !moment.IsZero() {
			*moment = moment.Local()
		}
	}
}
