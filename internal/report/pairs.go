package report

import (
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

func pairTable(p *profile.Profile) table {
	return tableOf[profile.Pair]{rows: p.Messages, columns: []column[profile.Pair]{
		{title: "From", key: "from", value: func(m profile.Pair) cell { return number(m.From) }},
		{title: "To", key: "to", value: func(m profile.Pair) cell { return number(m.To) }},
		{title: "Messages", key: "count", value: func(m profile.Pair) cell { return count(m.Count) }},
		{title: "Bytes", key: "bytes", value: func(m profile.Pair) cell { return knownSize(m.Bytes, m.Unsized) }},
		{title: "Mean size", value: func(m profile.Pair) cell { return knownSize(m.Bytes/max(1, m.Count), m.Unsized) }},
	}}
}

// matrix shows bytes from each rank to each. Where there are too many for the screen, it sums over
// blocks of neighbouring ranks.
func matrix(corner string, ranks int, pairs []profile.Pair) table {
	const mostColumns = 8
	perBlock := (ranks + mostColumns - 1) / mostColumns
	type block struct {
		name string
		sums [mostColumns]*trace.Messages // nil where there was no message
	}
	var blocks []*block
	for first := 0; first < ranks; first += perBlock {
		blocks = append(blocks, &block{name: units.Span(first, min(first+perBlock, ranks)-1, "-")})
	}
	for _, m := range pairs {
		sum := &blocks[int(m.From)/perBlock].sums[int(m.To)/perBlock]
		if *sum == nil {
			*sum = new(trace.Messages)
		}
		(*sum).Bytes += m.Bytes
		(*sum).Unsized += m.Unsized
	}
	columns := []column[*block]{{title: corner, value: func(b *block) cell { return words(b.name) }}}
	for i, to := range blocks {
		title := to.name
		if len(title) > 8 {
			title, _, _ = strings.Cut(title, "-")
			title += "-"
		}
		columns = append(columns, column[*block]{title: title, value: func(b *block) cell {
			if b.sums[i] == nil {
				return cell{text: "."}
			}
			return knownSize(b.sums[i].Bytes, b.sums[i].Unsized)
		}})
	}
	return tableOf[*block]{columns, blocks}
}
