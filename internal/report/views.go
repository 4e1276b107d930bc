package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Views are the values of --by.
var Views = []string{"function", "rank", "site", "size", "pair", "tree", "code"}

func view(p *profile.Profile, by string) table {
	switch by {
	case "rank":
		return rankTable(p, p.Ranks)
	case "site":
		return siteTable(p, true)
	case "size":
		return sizeTable(p)
	case "pair":
		return pairTable(p)
	case "tree":
		return treeTable(p, p.Tree)
	case "code":
		return codeTable(p.Code)
	}
	return functionTable(p, p.Functions)
}

type rowColumn = column[profile.Row]

func onRank(c cell, rank trace.Rank) cell { return cell{text: fmt.Sprintf("%s (%d)", c.text, rank)} }

// timed blanks a cell that needs times, for a trace that has none.
func timed(p *profile.Profile, c cell) cell {
	if p.Untimed {
		return unknown
	}
	return c
}

// knownSize is a sum of bytes that lacks so many transfers of unknown size.
func knownSize(bytes, unsized int64) cell {
	switch {
	case unsized == 0:
		return size(bytes)
	case bytes == 0:
		return unknown
	}
	return cell{text: ">" + units.Bytes(bytes)}
}

func sent(t profile.Totals) cell     { return knownSize(t.Sent, t.UnsizedSent) }
func received(t profile.Totals) cell { return knownSize(t.Received, t.UnsizedReceived) }

// spreadColumns have a row's time over the ranks, in CSV.
func spreadColumns(p *profile.Profile) []rowColumn {
	return []rowColumn{
		{key: "min_time_ns", value: func(r profile.Row) cell { return timed(p, duration(r.Min)) }},
		{key: "min_rank", value: func(r profile.Row) cell { return timed(p, number(r.MinRank)) }},
		{key: "mean_time_ns", value: func(r profile.Row) cell { return timed(p, duration(r.Mean)) }},
		{key: "max_time_ns", value: func(r profile.Row) cell { return timed(p, duration(r.Max)) }},
		{key: "max_rank", value: func(r profile.Row) cell { return timed(p, number(r.MaxRank)) }},
	}
}

func timeColumn(p *profile.Profile) rowColumn {
	return rowColumn{key: "time_ns", value: func(r profile.Row) cell { return timed(p, duration(r.Time)) }}
}

func selfTimeColumn(p *profile.Profile) rowColumn {
	return rowColumn{key: "self_time_ns", value: func(r profile.Row) cell { return timed(p, duration(r.Self)) }}
}

// totalColumns are those that functions and sites have in CSV.
func totalColumns(p *profile.Profile) []rowColumn {
	return slices.Concat([]rowColumn{
		{key: "calls", value: func(r profile.Row) cell { return count(r.Calls) }},
		timeColumn(p),
		{key: "bytes_sent", value: func(r profile.Row) cell { return sent(r.Totals) }},
		{key: "bytes_received", value: func(r profile.Row) cell { return received(r.Totals) }},
	}, spreadColumns(p), []rowColumn{
		{key: "empty_polls", value: func(r profile.Row) cell {
			if !p.KnowsEmptyPolls(r) {
				return unknown
			}
			return count(r.EmptyPolls)
		}},
		{key: "sync_wait_ns", value: func(r profile.Row) cell {
			if !p.Synced() {
				return unknown
			}
			return duration(r.SyncWait)
		}},
		selfTimeColumn(p),
	})
}

func nameColumn(p *profile.Profile, title string) rowColumn {
	return rowColumn{title: title, key: "name", left: true, value: func(r profile.Row) cell { return words(p.Regions[r.Region].Name) }}
}

// shareOf counts the calls of all threads in the whole, so that shares never add up to over 100%.
func shareOf(p *profile.Profile, title string, part func(profile.Row) time.Duration) rowColumn {
	var whole time.Duration
	for _, rank := range p.Ranks {
		whole += rank.ThreadTime
	}
	return rowColumn{title: title, value: func(r profile.Row) cell { return share(profile.Share(part(r), whole)) }}
}

func shareColumn(p *profile.Profile) rowColumn {
	return shareOf(p, "Share", func(r profile.Row) time.Duration { return r.Time })
}

// ifTimed gives no columns for a trace with no times.
func ifTimed[Row any](p *profile.Profile, columns ...column[Row]) []column[Row] {
	if p.Untimed {
		return nil
	}
	return columns
}

var (
	callsColumn = rowColumn{title: "Calls", value: func(r profile.Row) cell { return count(r.Calls) }}
	minColumn   = rowColumn{title: "Min (rank)", value: func(r profile.Row) cell { return onRank(duration(r.Min), r.MinRank) }}
	meanColumn  = rowColumn{title: "Mean", value: func(r profile.Row) cell { return duration(r.Mean) }}
	maxColumn   = rowColumn{title: "Max (rank)", value: func(r profile.Row) cell { return onRank(duration(r.Max), r.MaxRank) }}
)

// functionTable makes room for self time where regions nest.
func functionTable(p *profile.Profile, rows []profile.Row) table {
	shares, spread := []rowColumn{shareColumn(p)}, []rowColumn{minColumn, meanColumn, maxColumn}
	if p.Has(trace.User) {
		shares, spread = append(shares, shareOf(p, "Self", func(r profile.Row) time.Duration { return r.Self })), spread[1:]
	}
	bytes := []rowColumn{
		{title: "Sent", value: func(r profile.Row) cell { return sent(r.Totals) }},
		{title: "Received", value: func(r profile.Row) cell { return received(r.Totals) }},
	}
	if p.WithoutMPI() && len(p.Sizes) == 0 {
		bytes = nil
	}
	return tableOf[profile.Row]{rows: rows, columns: slices.Concat([]rowColumn{nameColumn(p, "Function")},
		ifTimed(p, shares...), []rowColumn{callsColumn}, bytes, ifTimed(p, spread...), totalColumns(p))}
}

// waitTable splits the time of collectives, for a run with --sync.
func waitTable(p *profile.Profile, bySite bool) tableOf[profile.Row] {
	rows, columns := p.Functions, []rowColumn{nameColumn(p, "Collective")}
	if bySite {
		rows, columns = p.Sites, []rowColumn{siteColumn(p, " "), columns[0]}
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(r profile.Row) bool { return r.SyncWait == 0 })
	ranks := time.Duration(len(p.Ranks))
	return tableOf[profile.Row]{rows: rows, columns: slices.Concat(columns, []rowColumn{
		{title: "Mean waiting", value: func(r profile.Row) cell { return duration(r.SyncWait / ranks) }},
		{title: "Mean transfer", value: func(r profile.Row) cell { return duration((r.Time - r.SyncWait) / ranks) }},
		{title: "Waiting", value: func(r profile.Row) cell { return share(profile.Share(r.SyncWait, r.Time)) }},
	})}
}

func siteColumn(p *profile.Profile, separator string) rowColumn {
	return rowColumn{title: "Call site", left: true, value: func(r profile.Row) cell { return framesCell(p.Frames(r.Site), separator) }}
}

// framesCell gives each frame a line, and puts the separator between a frame's place and its function.
func framesCell(frames []trace.Frame, separator string) cell {
	var lines []string
	for _, f := range frames {
		place, function := units.Printable(f.Place()), units.Printable(f.Function)
		switch {
		case function == "":
			lines = append(lines, place)
		case f.Line == 0 && f.Module == "": // the source knows only the region around the call
			lines = append(lines, "in "+function)
		case f.Line == 0 && separator == " ": // the library's name would crowd out the function's
			lines = append(lines, fmt.Sprintf("%s (%#x)", function, f.Offset))
		default:
			lines = append(lines, place+separator+"in "+function)
		}
	}
	return cell{text: strings.Join(lines, "\n  from ")}
}

// siteTable has more columns in full, and makes room for them with a second line if any site is long.
func siteTable(p *profile.Profile, full bool) table {
	first := func(r profile.Row) trace.Frame { return p.Frames(r.Site)[0] }
	shown := slices.Concat([]rowColumn{siteColumn(p, " "), nameColumn(p, "Function")}, ifTimed(p, shareColumn(p)), []rowColumn{callsColumn})
	if full {
		const room = 28
		if slices.ContainsFunc(p.Sites, func(r profile.Row) bool {
			return first(r).Line == 0 || width(framesCell(p.Frames(r.Site), " ").text) > room
		}) {
			shown[0] = siteColumn(p, "\n    ")
		}
		shown = append(shown, rowColumn{title: "Bytes", value: func(r profile.Row) cell {
			return knownSize(r.Sent+r.Received, r.UnsizedSent+r.UnsizedReceived)
		}})
		shown = append(shown, ifTimed(p, minColumn)...)
	}
	shown = append(shown, ifTimed(p, maxColumn)...)
	return tableOf[profile.Row]{rows: p.Sites, columns: slices.Concat(shown, frameColumns(first), []rowColumn{
		{key: "callers", value: func(r profile.Row) cell {
			return words(strings.Join(each(p.Frames(r.Site)[1:], trace.Frame.String), "; "))
		}},
	}, totalColumns(p))}
}

func orUnknown[N int | uint64](n N) cell {
	if n == 0 {
		return unknown
	}
	return number(n)
}

func rankTable(p *profile.Profile, ranks []profile.Rank) table {
	usage := func(value func(*trace.Usage) cell) func(profile.Rank) cell {
		return func(r profile.Rank) cell {
			if r.Usage == nil {
				return unknown
			}
			return value(r.Usage)
		}
	}
	withoutMPI := p.WithoutMPI()
	return tableOf[profile.Rank]{rows: ranks, columns: []column[profile.Rank]{
		{title: "Rank", key: "rank", value: func(r profile.Rank) cell { return number(r.Rank) }},
		{title: "Host", key: "host", left: true, value: func(r profile.Rank) cell { return words(r.Host) }},
		{title: "CPUs", key: "cpus", left: true, value: usage(func(u *trace.Usage) cell { return words(units.Ranges(u.CPUs)) })},
		{title: "State", key: "state", left: true, value: func(r profile.Rank) cell { return words(string(r.State)) }},
		{title: "Time", key: "duration_ns", value: func(r profile.Rank) cell { return timed(p, duration(r.Span)) }},
		{title: "Work", key: "work_ns", value: func(r profile.Rank) cell { return timed(p, duration(r.Work())) }},
		{key: "mpi_time_ns", value: func(r profile.Rank) cell { return timed(p, duration(r.InMPI+r.Lifecycle)) }},
		{title: "In MPI", value: func(r profile.Rank) cell {
			if withoutMPI {
				return unknown
			}
			return timed(p, share(r.MPIShare()))
		}},
		{title: "Calls", key: "calls", value: func(r profile.Rank) cell { return count(r.Calls) }},
		{title: "Sent", key: "bytes_sent", value: func(r profile.Rank) cell { return sent(r.Totals) }},
		{title: "Received", key: "bytes_received", value: func(r profile.Rank) cell { return received(r.Totals) }},
		{key: "cpu_time_ns", value: usage(func(u *trace.Usage) cell { return duration(u.CPU) })},
		{key: "preemptions", value: usage(func(u *trace.Usage) cell { return count(u.Preemptions) })},
		{key: "position", value: func(r profile.Rank) cell {
			if r.Last == nil || r.State == trace.Finished {
				return unknown
			}
			where := map[bool]string{true: "in", false: "after"}[r.Last.Inside]
			return words(fmt.Sprintf("%s %s at %s", where, p.Regions[r.Last.Region].Name, p.Frames(r.Last.Site)[0].Place()))
		}},
	}}
}

func byWork(ranks []profile.Rank) []profile.Rank {
	return slices.SortedStableFunc(slices.Values(ranks), func(a, b profile.Rank) int { return cmp.Compare(b.Work(), a.Work()) })
}

var directions = map[trace.Direction]string{trace.Sent: "sent", trace.Received: "received"}

// sizeRange writes a class in powers of two, in which its bounds are round.
func sizeRange(class trace.SizeClass) string {
	least, most := class.Bounds()
	if least == most {
		return fmt.Sprintf("%d B", least)
	}
	if most < 1024 {
		return fmt.Sprintf("%d to %d B", least, most)
	}
	unit := (class - 1) / 10
	low := least >> (10 * unit)
	return fmt.Sprintf("%d to <%d %ciB", low, 2*low, " KMGTPE"[unit])
}

func sizeTable(p *profile.Profile) table {
	return tableOf[profile.Size]{rows: p.Sizes, columns: []column[profile.Size]{
		{title: "Function", key: "name", left: true, value: func(s profile.Size) cell { return words(p.Regions[s.Region].Name) }},
		{title: "Direction", key: "direction", left: true, value: func(s profile.Size) cell { return words(directions[s.Direction]) }},
		{title: "Size", value: func(s profile.Size) cell { return words(sizeRange(s.Class)) }},
		{key: "min_bytes", value: func(s profile.Size) cell { least, _ := s.Class.Bounds(); return size(least) }},
		{key: "max_bytes", value: func(s profile.Size) cell { _, most := s.Class.Bounds(); return size(most) }},
		{title: "Count", key: "count", value: func(s profile.Size) cell { return count(s.Count) }},
		{title: "Bytes", key: "bytes", value: func(s profile.Size) cell { return size(s.Bytes) }},
	}}
}

func frameColumns[Row any](of func(Row) trace.Frame) []column[Row] {
	return []column[Row]{
		{key: "file", value: func(row Row) cell { return words(of(row).File) }},
		{key: "line", value: func(row Row) cell { return orUnknown(of(row).Line) }},
		{key: "function", value: func(row Row) cell { return words(of(row).Function) }},
		{key: "module", value: func(row Row) cell { return words(of(row).Module) }},
		{key: "offset", value: func(row Row) cell { return orUnknown(of(row).Offset) }},
	}
}
