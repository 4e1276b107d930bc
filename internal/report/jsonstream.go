package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"iter"
	"strconv"
	"strings"
)

// A document that may be larger than is good to hold twice is built of these, and written as it is built.
// Any other value goes through encoding/json, on one line.
type (
	// object keeps its keys in order. It takes one line unless it holds another object or a list.
	object []field
	// list has a line for each item.
	list iter.Seq[any]
	// literal is written as it is.
	literal string
)

type field struct {
	key   string
	value any
}

func listOf[T any](items []T, convert func(T) any) list {
	return func(yield func(any) bool) {
		for _, item := range items {
			if !yield(convert(item)) {
				return
			}
		}
	}
}

func plainList[T any](items []T) list { return listOf(items, func(item T) any { return item }) }

type jsonStream struct {
	*bufio.Writer
	scratch bytes.Buffer
	encoder *json.Encoder
	err     error
}

func writeJSON(w io.Writer, document object) error {
	s := &jsonStream{Writer: bufio.NewWriterSize(w, 64<<10)}
	s.encoder = json.NewEncoder(printableJSON{&s.scratch})
	s.encoder.SetEscapeHTML(false)
	s.value(document, 0)
	s.text("\n")
	if s.err != nil {
		return s.err
	}
	return s.Flush()
}

func (s *jsonStream) text(text string) {
	if s.err == nil {
		_, s.err = s.WriteString(text)
	}
}

func (s *jsonStream) line(depth int) { s.text("\n" + strings.Repeat("  ", depth)) }

func (s *jsonStream) value(value any, depth int) {
	switch v := value.(type) {
	case object:
		s.object(v, depth)
	case list:
		separator := "["
		for item := range v {
			s.text(separator)
			s.line(depth + 1)
			if s.value(item, depth+1); s.err != nil {
				return
			}
			separator = ","
		}
		if separator == "[" {
			s.text("[")
		} else {
			s.line(depth)
		}
		s.text("]")
	case literal:
		s.text(string(v))
	case int64:
		s.text(strconv.FormatInt(v, 10))
	default:
		if s.scratch.Reset(); s.err == nil {
			s.err = s.encoder.Encode(v)
		}
		s.text(strings.TrimSuffix(s.scratch.String(), "\n"))
	}
}

func (s *jsonStream) object(o object, depth int) {
	nested := false
	for _, f := range o {
		switch f.value.(type) {
		case object, list:
			nested = true
		}
	}
	s.text("{")
	for i, f := range o {
		if i > 0 {
			s.text(",")
		}
		if nested {
			s.line(depth + 1)
		} else if i > 0 {
			s.text(" ")
		}
		s.text(`"` + f.key + `": `)
		s.value(f.value, depth+1)
	}
	if nested {
		s.line(depth)
	}
	s.text("}")
}
