package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
)

// This file shows the call tree.

type numberedNode struct {
	profile.Node
	id int
}

// treeTable takes the whole tree, or for text a part of it.
func treeTable(p *profile.Profile, nodes []profile.Node) table {
	rows := make([]numberedNode, len(nodes))
	for i, node := range nodes {
		rows[i] = numberedNode{node, i}
	}
	columns := []column[numberedNode]{
		{key: "id", value: func(n numberedNode) cell { return number(n.id) }},
		{key: "parent", value: func(n numberedNode) cell {
			if n.Parent < 0 {
				return unknown
			}
			return number(n.Parent)
		}},
		{key: "depth", value: func(n numberedNode) cell { return number(n.Depth) }},
		{title: "Call path", key: "name", left: true, value: func(n numberedNode) cell {
			name := words(p.Regions[n.Region].Name)
			name.text = indentation(n.Depth) + name.text
			return name
		}},
	}
	meanSelf := rowColumn{title: "Mean self", value: func(r profile.Row) cell { return duration(r.Self / time.Duration(len(p.Ranks))) }}
	calls := callsColumn
	calls.key = "calls"
	for _, c := range slices.Concat(ifTimed(p, shareColumn(p)), []rowColumn{calls}, ifTimed(p, meanSelf, minColumn, meanColumn, maxColumn),
		[]rowColumn{timeColumn(p), selfTimeColumn(p)}, spreadColumns(p)) {
		columns = append(columns, column[numberedNode]{title: c.title, key: c.key, value: func(n numberedNode) cell { return c.value(n.Row) }})
	}
	return tableOf[numberedNode]{columns, rows}
}

// indentation gives a deep level by its number, to leave room for the name.
func indentation(depth int) string {
	const mostLevels = 8
	if depth <= mostLevels {
		return strings.Repeat("  ", depth)
	}
	return fmt.Sprintf("%*s ", 2*mostLevels+3, fmt.Sprintf("[%d]", depth))
}

type nodeJSON struct {
	Name   string `json:"name"`
	Parent *int   `json:"parent"`
	Depth  int    `json:"depth"`
	Calls  int64  `json:"calls"`
	timesJSON
}

func treeToJSON(p *profile.Profile) []nodeJSON {
	if p.Tree == nil {
		return nil
	}
	return each(p.Tree, func(n profile.Node) nodeJSON {
		return nodeJSON{p.Regions[n.Region].Name, nullIf(n.Parent < 0, n.Parent), n.Depth, n.Calls, timesToJSON(p, n.Row)}
	})
}
