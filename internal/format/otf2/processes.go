package otf2

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// process is a rank: a location group, with those of the accelerators that it used.
type process struct {
	threads []*location
	group   uint32
	model   trace.Process
	unread  error // why it is not among the recorded ranks, if its files are the cause
}

func threadKind(locationKind uint8) trace.ThreadKind {
	switch locationKind {
	case 2:
		return trace.DeviceStream
	case 3:
		return trace.MetricSource
	}
	return trace.CPUThread
}

// defineProcesses gives each location to a rank. The members of MPI's group of locations come first, in its order,
// and other processes follow in the order of their ids. It returns the rank of each location.
func (r *run) defineProcesses(g *globals) (map[uint64]trace.Rank, error) {
	byID := map[uint64]*location{}
	for _, d := range g.locations {
		if byID[d.id] == nil {
			l := &location{locationDef: d, thread: trace.Thread{Kind: threadKind(d.kind), Name: g.text(d.name)}}
			byID[d.id], r.locations = l, append(r.locations, l)
		}
	}
	slices.SortFunc(r.locations, func(a, b *location) int {
		return cmp.Or(cmp.Compare(a.thread.Kind, b.thread.Kind), cmp.Compare(a.group, b.group), cmp.Compare(a.id, b.id))
	})

	ranks, byGroup, byHost := map[uint64]trace.Rank{}, map[uint32]trace.Rank{}, map[string]trace.Rank{}
	join := func(l *location, rank trace.Rank) {
		ranks[l.id], r.processes[rank].threads = rank, append(r.processes[rank].threads, l)
	}
	begin := func(master *location) {
		rank, host := trace.Rank(len(r.processes)), g.host(master.group)
		r.processes = append(r.processes, &process{group: master.group, model: trace.Process{Rank: rank, Host: host}})
		r.definitions.Recorded = append(r.definitions.Recorded, rank)
		join(master, rank)
		if _, taken := byGroup[master.group]; !taken {
			byGroup[master.group] = rank
		}
		if _, taken := byHost[host]; !taken {
			byHost[host] = rank
		}
	}
	for _, id := range g.everyone[paradigmMPI].members {
		if _, placed := ranks[id]; placed || byID[id] == nil {
			r.processes = append(r.processes, nil)
		} else {
			begin(byID[id])
		}
	}
	for _, l := range r.locations {
		if _, placed := ranks[l.id]; placed {
			continue
		}
		const accelerator = 2
		group := g.locationGroups[l.group]
		isProcess := group.kind != accelerator && l.thread.Kind != trace.MetricSource
		if rank, known := byGroup[l.group]; known {
			join(l, rank)
		} else if isProcess || len(ranks) == 0 {
			begin(l)
		} else if rank, known := byGroup[group.creator]; known && group.kind == accelerator {
			join(l, rank)
		} else if rank, known := byHost[g.host(l.group)]; known {
			join(l, rank)
		} else {
			join(l, r.definitions.Recorded[0])
		}
	}
	if len(r.processes) > trace.MaxRanks {
		return nil, fmt.Errorf("%s has over %d ranks, which is more than rankscope reads", r.definitions.Path, trace.MaxRanks)
	}
	r.definitions.Ranks = len(r.processes)
	return ranks, nil
}

// dropUnreadRanks makes a missing rank of one whose files gave no event. As a rank that took no time, it would lower
// every mean. Where an export has the recorder's totals, those still stand.
func (r *run) dropUnreadRanks() {
	if r.extras != nil && r.extras.fault == nil && r.extras.run.Totals {
		return
	}
	r.definitions.Recorded = slices.DeleteFunc(slices.Clone(r.definitions.Recorded), func(rank trace.Rank) bool {
		p := r.processes[rank]
		p.unread = r.whyUnread(p.threads)
		return p.unread != nil
	})
}

func (r *run) whyUnread(threads []*location) error {
	if slices.ContainsFunc(threads, func(l *location) bool { return l.hasEvents }) {
		return nil
	}
	if i := slices.IndexFunc(threads, func(l *location) bool { return l.cut != nil }); i >= 0 {
		return threads[i].cut
	}
	if every(threads, func(l *location) bool { return l.size == noFile }) {
		return missingError(r.pathOf(threads[0], ".evt"))
	}
	return nil
}

// host names the node of shared memory above a location group, or failing that the node in which it lies.
func (g *globals) host(locationGroup uint32) string {
	const deepest = 64 // a tree may have been damaged into a loop
	group, defined := g.locationGroups[locationGroup]
	nearest, inTree := g.nodes[group.node]
	if !defined || !inTree {
		return ""
	}
	for id, level := group.node, 0; level < deepest; level++ {
		node, defined := g.nodes[id]
		if !defined {
			break
		}
		if g.isHost[id] || g.text(node.class) == "node" {
			return g.text(node.name)
		}
		id = node.parent
	}
	return g.text(nearest.name)
}

// finishProcess fills in what the rank's files showed. The first rank comes first.
func (r *run) finishProcess(p *process, usesMPI bool) {
	m := &p.model
	m.State, m.Trace, m.Command = trace.Finished, &trace.Extent{}, p.threads[0].command
	begun, cpuThreads := false, 0
	for _, l := range p.threads {
		l.thread.Ended = l.cut == nil
		m.Threads, m.Damage = append(m.Threads, l.thread), append(m.Damage, l.damage...)
		if l.cut != nil {
			m.State, m.Trace.Cut = trace.Unfinished, true
		}
		if !l.hasEvents {
			continue
		}
		l.begin, l.end = r.scale.time(l.earliest), r.scale.time(l.latest)
		if !begun || l.begin < m.Begin {
			m.Begin = l.begin
		}
		m.End, begun = max(m.End, l.end), true
		if l.thread.Kind == trace.CPUThread {
			cpuThreads++
		}
	}
	m.Concurrent = usesMPI && cpuThreads > 1 // no record tells the level of thread support
	if !r.definitions.Origin.IsZero() {
		m.Origin = r.definitions.Origin.Add(m.Begin.Sub(0))
	}
	if r.definitions.Producer == ezTrace {
		m.Host = "" // its one node has the name of the program
	}
	if first := r.processes[r.definitions.Recorded[0]]; p != first && begun {
		m.Clock = clockOf(p.threads[0].skew, first.threads[0].skew, m.Host != "" && m.Host == first.model.Host, r.scale)
	}
}
