package launch

import (
	"slices"
	"syscall"
	"time"
)

// grace is how long a job has to end after SIGTERM.
const grace = 5 * time.Second

// terminate ends the command, all that descends from it, and the job's other ranks on this host.
//
// Our process group would be the wrong target: it holds the user's pipeline, and launchers take their ranks out of it.
// So processes are found by descent, and remembered, since they lose it when a script above them ends. SIGTERM stops
// at a launcher, which needs its daemons and connections to end the ranks on other hosts. SIGKILL goes to all.
func terminate(command process, ranks []process) {
	children := childrenByParent()
	job := family([]process{command}, children, nil)
	strays := slices.DeleteFunc(ranks, func(rank process) bool {
		return slices.ContainsFunc(job, func(p process) bool { return p.pid == rank.pid })
	})
	for _, p := range family(append([]process{command}, strays...), children, func(p process) bool { return isLauncher(p.Name) }) {
		p.signal(syscall.SIGTERM, syscall.SIGCONT)
	}
	job = append(job, strays...)
	over := func() bool {
		job = family(job, childrenByParent(), nil)
		return len(job) == 0
	}
	if await(grace, over) {
		return
	}
	await(grace, func() bool { // a process may be stuck in the kernel
		done := over()
		for _, p := range job {
			p.signal(syscall.SIGKILL)
		}
		return done
	})
}

// family lists those of the roots that still live and their descendants, parents first, but none below a leaf.
func family(roots []process, children map[int][]process, isLeaf func(process) bool) (members []process) {
	listed := map[int]bool{}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		if p := queue[0]; !listed[p.pid] && p.lives() {
			listed[p.pid], members = true, append(members, p)
			if now, _ := findProcess(p.pid); isLeaf == nil || !isLeaf(now) { // it may have become another program
				queue = append(queue, children[p.pid]...)
			}
		}
	}
	return members
}
