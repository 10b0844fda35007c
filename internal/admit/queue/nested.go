package queue

import (
	"slices"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/admit/queue/plan"
	"github.com/evictd/evictd/internal/sys/process"
)

// jobOf returns the UID of the job in which a process runs, if any. It and withoutParents need q.mu held.
func (q *Queue) jobOf(pid int) string {
	identity, _ := process.Identify("/proc", pid)
	for uid, m := range q.members {
		if m.Role == roleJob && slices.ContainsFunc(m.entry.Target.Cgroups, func(g *cgroups.Group) bool { return g.Path() == identity.Cgroup }) {
			return uid
		}
	}
	return ""
}

// withoutParents leaves out the jobs that have jobs of their own. Such a one ends only after them, so
// they must wait neither for its end nor for its room.
func (q *Queue) withoutParents(pods []*plan.Pod) []*plan.Pod {
	parents := map[string]bool{}
	for _, t := range q.tickets {
		parents[t.Parent] = true
	}
	for _, m := range q.members {
		parents[m.parent] = parents[m.parent] || m.Role == roleJob
	}
	return slices.DeleteFunc(pods, func(p *plan.Pod) bool { return parents[p.UID] && !p.Paused() })
}
