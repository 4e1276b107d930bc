package export

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// ValidText writes each byte that is not UTF-8 as \xff, so that names which differ only there stay apart.
func ValidText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var text strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&text, `\x%02x`, s[0])
		} else {
			text.WriteString(s[:size])
		}
		s = s[size:]
	}
	return text.String()
}
