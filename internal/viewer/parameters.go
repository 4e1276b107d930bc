package viewer

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/viewer/index"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

type badRequest struct{ why string }

func (b badRequest) Error() string { return b.why }

// parameters reads a query. It remembers the first fault, and gives values that are in range whatever it finds.
type parameters struct {
	values url.Values
	fault  error
}

func (p *parameters) fail(format string, values ...any) {
	if p.fault == nil {
		p.fault = badRequest{fmt.Sprintf(format, values...)}
	}
}

func (p *parameters) ifSound(answer func() (any, error)) (any, error) {
	if p.fault != nil {
		return nil, p.fault
	}
	return answer()
}

func (p *parameters) text(name string) string {
	if p.values.Get(name) == "" {
		p.fail("%s is missing", name)
	}
	return p.values.Get(name)
}

func (p *parameters) parse(name, text string, least, most int64) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		p.fail("%s takes a whole number from %d to %d, not %.40q", name, least, most, text)
		return least
	}
	return n
}

func (p *parameters) number(name string, least, most int64) int64 {
	return p.parse(name, p.text(name), least, most)
}

// optional gives the least for one that is left out.
func (p *parameters) optional(name string, least, most int64) int64 {
	if !p.values.Has(name) {
		return least
	}
	return p.number(name, least, most)
}

func (p *parameters) time(name string) int64 { return p.number(name, 0, lanes.MaxTime) }

func (p *parameters) timeRange() (from, until int64) {
	from = p.time("from")
	return from, p.number("until", from+1, lanes.MaxTime)
}

// oneOf gives the first choice for one that is left out.
func (p *parameters) oneOf(name string, choices ...string) string {
	if text := p.values.Get(name); slices.Contains(choices, text) {
		return text
	} else if p.values.Has(name) {
		p.fail("%s takes one of %s, not %.40q", name, strings.Join(choices, ", "), text)
	}
	return choices[0]
}

func (p *parameters) list(name string, most int) []string {
	text := p.values.Get(name)
	if strings.Count(text, ",") >= most {
		p.fail("%s takes at most %d", name, most)
	} else if text != "" {
		return strings.Split(text, ",")
	}
	return nil
}

func (p *parameters) lane(text string) index.LaneID {
	id, err := index.ParseLane(text)
	if err != nil {
		p.fail("%.80v", err)
	}
	return id
}
