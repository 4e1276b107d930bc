package otf2

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
	"unique"
)

const (
	longestText   = 16 << 10
	mostArguments = 1000 // in a ProgramBegin, which has to fit in a chunk
)

// texts numbers the strings of an archive.
type texts struct {
	all []string
	ids map[string]uint64
}

// id gives the number of a text's visible form.
func (t *texts) id(text string) uint64 {
	if t.ids == nil {
		t.all, t.ids = []string{""}, map[string]uint64{"": 0}
	}
	text = visible(text)
	id, known := t.ids[text]
	if !known {
		id = uint64(len(t.all))
		t.all, t.ids[text] = append(t.all, text), id
	}
	return id
}

// visible is what other tools get of a text. They stop at a NUL, fail on what is not UTF-8 and print control
// characters as they are, so all those are spelled out.
func visible(text string) string {
	if len(text) <= longestText && utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	var shown strings.Builder
	for len(text) > 0 {
		if shown.Len() > longestText-100 {
			return shown.String() + "…"
		}
		r, size := utf8.DecodeRuneInString(text)
		if isControl(r) || r == utf8.RuneError && size == 1 {
			for _, b := range []byte(text[:size]) {
				fmt.Fprintf(&shown, `\x%02x`, b)
			}
		} else {
			shown.WriteString(text[:size])
		}
		text = text[size:]
	}
	return shown.String()
}

func isControl(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }

func joinCommand(command []string) string {
	words := make([]string, min(len(command), 1+mostArguments))
	for i := range words {
		words[i] = visible(command[i])
	}
	return strings.Join(words, "\x00")
}

// namePrograms numbers the words of each rank's command, which events refer to.
func (a *archive) namePrograms(commands []unique.Handle[string]) {
	programs := map[unique.Handle[string]][]uint64{{}: {a.texts.id("")}}
	for rank, command := range commands {
		if programs[command] == nil {
			for word := range strings.SplitSeq(command.Value(), "\x00") {
				programs[command] = append(programs[command], a.texts.id(word))
			}
		}
		a.ranks[rank].program = programs[command]
	}
}
