package dumpi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// warn says what the trace lacks.
func (r *run) warn() {
	r.warnOfRanks()
	r.warnOfNames()
	r.warnOfIgnored()
	if slices.ContainsFunc(r.ranks, (*rankFile).isTimed) {
		r.warnWhere(func(f *rankFile) bool { return f.untimed > 0 },
			"some calls were recorded without wall times, and are shown as taking none")
	}
	cause := "DUMPI does not record MPI-3 constructors such as MPI_Comm_split_type"
	if len(r.ranks) < r.definitions.Ranks || slices.ContainsFunc(r.ranks, func(f *rankFile) bool { return !f.whole }) {
		cause = "A split needs the files of all members, and some are missing or cut short. Also, " + cause
	}
	r.warnWhere(uses(func(o *object) bool { return o.party == nil && o.space == comms }),
		"the members of a communicator are unknown, so its messages have no peers and its collectives are not matched. "+cause)
	r.warnWhere(uses(func(o *object) bool { return o.party == nil && o.space != comms }),
		"the members of a window or file are unknown, so its operations have no targets and its collectives are not matched")
	r.warnWhere(uses(func(o *object) bool { return o.party != nil && o.flags&trace.Guessed != 0 }),
		"a window's creation is not in the trace, since DUMPI does not record MPI-3 calls such as MPI_Win_allocate. "+
			"It is taken to be on MPI_COMM_WORLD, and if it was not, its targets are wrong")
	r.warnOfHandles()
	r.warnWhere(func(f *rankFile) bool { return f.mail.outbox != nil && f.mail.outbox.memory < 0 },
		"too many messages were sent to keep their sizes, so later ones that were received without a status are of unknown size")
}

// warnOfHandles speaks up if a handle may stand for something other than the records say.
func (r *run) warnOfHandles() {
	const typeFree = 47
	r.warnWhere(func(f *rankFile) bool { return f.footer != nil && f.footer.ignored[typeFree] > 0 },
		"datatypes were freed in calls with no record. If later ones got their handles, sizes may be wrong")
	r.warnWhere(func(f *rankFile) bool { return f.hides(copies, selects, splits, laysGrid, cutsGrid, links, merges) },
		"communicators, windows or files were made in calls with no record. If they got the handles of earlier ones, "+
			"or other ranks did record those calls, peers may be wrong")
}

func uses(test func(*object) bool) func(*rankFile) bool {
	return func(f *rankFile) bool {
		return slices.ContainsFunc(f.objects, func(o *object) bool { return o.used && test(o) })
	}
}

func (r *run) add(format string, args ...any) {
	r.definitions.Warnings = append(r.definitions.Warnings, fmt.Sprintf(format, args...))
}

func (r *run) warnWhere(test func(*rankFile) bool, text string) {
	var ranks []trace.Rank
	for _, f := range r.ranks {
		if test(f) {
			ranks = append(ranks, f.process.Rank)
		}
	}
	if ranks != nil {
		r.add("%s: %s", units.Numbered("rank", ranks), text)
	}
}

// warnOfRanks speaks up if their number is in doubt.
func (r *run) warnOfRanks() {
	m, ranks := r.set.meta, r.definitions.Ranks
	told := slices.IndexFunc(r.ranks, func(f *rankFile) bool { return f.worldSize >= 0 })
	switch {
	case told >= 0 && int(r.ranks[told].worldSize) != ranks:
		r.add("the trace is read as one of %s, but MPI_Comm_size gave %d in %s", units.Plural(ranks, "rank"),
			r.ranks[told].worldSize, r.ranks[told].path)
	case told >= 0:
	case m == nil:
		r.add("there is no file %s.meta, so the run is taken to have had only the %s that the files' names imply",
			r.set.prefix, units.Plural(ranks, "rank"))
	case m.err != nil:
		r.add("%v, so the run is taken to have had only the %s that the files' names imply", m.err, units.Plural(ranks, "rank"))
	}
}

// warnOfNames speaks up if a file's name gives the wrong rank, or a missing rank may be there under another name.
func (r *run) warnOfNames() {
	isMisnamed := func(f *rankFile) bool { return f.worldRank >= 0 && f.worldRank != int32(f.process.Rank) }
	if i := slices.IndexFunc(r.ranks, isMisnamed); i >= 0 {
		f := r.ranks[i]
		r.warnWhere(isMisnamed, fmt.Sprintf("the file's name does not have the rank that MPI_Comm_rank gave, so ranks and peers "+
			"may be wrong. %s should be %s", f.path, r.set.nameOf(trace.Rank(f.worldRank))))
	}
	if len(r.set.files) == r.definitions.Ranks {
		return
	}
	if stray := r.set.firstStray(); stray != "" {
		lacking := 0
		for r.set.has(lacking) {
			lacking++
		}
		r.add("%s is a rank's file, but its name does not fit this trace, so it is left out. If it is rank %d's, name it %s",
			stray, lacking, r.set.nameOf(trace.Rank(lacking)))
	}
}

func (r *run) warnOfIgnored() {
	const mostNamed = 8
	var counts [counted]int64
	var ids []int
	for _, f := range r.ranks {
		for id := range counts {
			if f.footer != nil && f.footer.ignored[id] > 0 {
				if counts[id] == 0 {
					ids = append(ids, id)
				}
				counts[id] += int64(f.footer.ignored[id])
			}
		}
	}
	all := kindsOf(version{1})
	for _, id := range ids {
		if all[id].joint {
			r.noteUneven(id, counts[id])
		}
	}
	ids = slices.DeleteFunc(ids, func(id int) bool { return all[id].name == "" }) // MPI_Pcontrol never has a record
	slices.SortStableFunc(ids, func(a, b int) int { return int(counts[b] - counts[a]) })
	var parts []string
	for _, id := range ids[:min(len(ids), mostNamed)] {
		parts = append(parts, units.Count(counts[id])+" "+all[id].name)
	}
	if len(ids) > mostNamed {
		parts = append(parts, "and those of "+units.Plural(len(ids)-mostNamed, "more function"))
	}
	if parts != nil {
		r.add("DUMPI counted calls that it did not record, as dumpi.conf or MPI_Pcontrol(0) asked or because they were "+
			"made inside others. They are not in the figures: %s", strings.Join(parts, ", "))
	}
}

// noteUneven marks the ranks that lack records of a collective function, unless all lack as many. Their collectives are
// then numbered differently, which is no fault of the program.
func (r *run) noteUneven(id int, total int64) {
	for _, f := range r.ranks {
		if f.footer != nil && f.footer.ignored[id] > 0 && int64(f.footer.ignored[id])*int64(len(r.ranks)) != total {
			f.process.Gaps.Lost = true
		}
	}
}
