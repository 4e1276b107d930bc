package report

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rankscope/rankscope/internal/units"
)

// printableJSON escapes what an encoder leaves raw but could act on a terminal, such as U+009B. Each write is whole JSON.
type printableJSON struct{ io.Writer }

func (w printableJSON) Write(document []byte) (int, error) {
	for rest := document; len(rest) > 0; {
		plain := bytes.IndexFunc(rest, func(r rune) bool { return r > '~' && !unicode.IsGraphic(r) })
		if plain < 0 {
			plain = len(rest)
		}
		piece := rest[:plain:plain]
		if rest = rest[plain:]; len(rest) > 0 {
			r, size := utf8.DecodeRune(rest)
			for _, unit := range utf16.AppendRune(nil, r) {
				piece = fmt.Appendf(piece, `\u%04x`, unit)
			}
			rest = rest[size:]
		}
		if _, err := w.Writer.Write(piece); err != nil {
			return 0, err
		}
	}
	return len(document), nil
}

// inert keeps a spreadsheet from taking a user's text for a formula.
func inert(s string) string {
	s = units.Printable(s)
	if strings.IndexAny(strings.TrimLeft(s, " "), "=+-@") == 0 {
		return "'" + s
	}
	return s
}

var bareWord = regexp.MustCompile(`^[\pL\pN/._+=@,:%-]+$`)

// ShellWords writes a command so that it can be pasted into a shell.
func ShellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if !bareWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = units.Printable(word)
	}
	return strings.Join(quoted, " ")
}

// style marks text up for a terminal, or leaves it plain.
type style struct{ colour bool }

func (s style) heading(text string) string {
	if !s.colour {
		return text
	}
	return "\x1b[1m" + text + "\x1b[0m"
}
