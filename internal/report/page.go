package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/units"
)

// page has what the text of every analysis is made of.
type page struct {
	*bufio.Writer
	style style
	keep  func(fact) // if it is set, facts go to it whole and are not written
}

type fact struct{ Label, Text string }

func newPage(w io.Writer, o Options) page {
	return page{Writer: bufio.NewWriter(w), style: style{o.Colour}}
}

const labelWidth = 12

func (s page) fact(label, text string) {
	if s.keep != nil {
		s.keep(fact{label, text})
		return
	}
	fmt.Fprintf(s, "%s%s\n", s.style.heading(fmt.Sprintf("%-*s", labelWidth, label)), shorten(text, screenWidth-labelWidth))
}

// longFact takes further lines where fact would shorten.
func (s page) longFact(label, text string) {
	if s.keep != nil {
		s.fact(label, text)
		return
	}
	for _, line := range wrap(text, screenWidth-labelWidth) {
		s.fact(label, line)
		label = ""
	}
}

// wrap breaks a text into lines of a width, and makes it printable.
func wrap(text string, most int) []string {
	var lines []string
	for word := range strings.FieldsSeq(units.Printable(text)) {
		word = shorten(word, most)
		if last := len(lines) - 1; last >= 0 && width(lines[last])+1+width(word) <= most {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func (s page) findings(found []findings.Finding) {
	if len(found) == 0 {
		fmt.Fprintln(s, "\nNo findings.")
		return
	}
	s.numbered("Findings", 1, found)
}

func (s page) numbered(title string, first int, found []findings.Finding) {
	fmt.Fprintf(s, "\n%s\n", s.style.heading(title))
	for i, finding := range found {
		label := fmt.Sprintf("%d. ", first+i)
		for _, line := range wrap(finding.Text, screenWidth-len(label)) {
			fmt.Fprintln(s, label+line)
			label = strings.Repeat(" ", len(label))
		}
	}
}

// leftOut follows a table with how many rows it lacks, if any, and how to see them, as in "--top 0 shows all".
func (s page) leftOut(rows int, how string) {
	if rows > 0 {
		fmt.Fprintf(s, "… and %s more; %s.\n", units.Count(int64(rows)), how)
	}
}

// note writes a paragraph.
func (s page) note(text string) {
	for _, line := range wrap(text, screenWidth) {
		fmt.Fprintln(s, line)
	}
}

// next ends a first screen with the views that there are, and the command for one.
func (s page) next(views []string, command string) {
	fmt.Fprintln(s)
	s.pointTo("More, by "+strings.Join(views, ", ")+":", command)
}

func (s page) pointTo(label, command string) {
	if width(label)+1+width(command) > screenWidth {
		label += "\n "
	}
	fmt.Fprintf(s, "%s %s\n", label, command)
}

// distinct keeps the first of each name that is not empty.
func distinct(names []string) []string {
	kept := []string{}
	seen := map[string]bool{"": true}
	for _, name := range names {
		if !seen[name] {
			seen[name] = true
			kept = append(kept, name)
		}
	}
	return kept
}

func ranksFact(ranks, shown int, hosts []string) string {
	const mostHosts = 4
	text := fmt.Sprint(ranks)
	if shown < ranks {
		text += fmt.Sprintf(", of which %d shown here,", shown)
	}
	if len(hosts) == 0 {
		return strings.TrimSuffix(text, ",")
	}
	names := units.Printable(strings.Join(hosts[:min(len(hosts), mostHosts)], ", "))
	if len(hosts) > mostHosts {
		names += ", …"
	}
	return fmt.Sprintf("%s on %s (%s)", text, units.Plural(len(hosts), "host"), names)
}
