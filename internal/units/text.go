package units

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable spells out whatever in a user's text could act on a terminal, such as an escape sequence.
func Printable(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// Capital begins a sentence with a text of our own.
func Capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
