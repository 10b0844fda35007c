package eviction

import (
	"cmp"
	"slices"

	"github.com/evictd/evictd/stats"
)

// processLosses counts the shortages that have cost a pod a process. Kills within longestWait of a shortage's first
// are part of it, however many they are.
type processLosses struct {
	// Lineage outlasts a restart of the pod's container, which its UID may not.
	Lineage   string `json:"lineage"`
	Shortages int    `json:"shortages"`
	// Last is when the latest shortage had its first kill.
	Last stats.Instant `json:"last"`
}

func (p *pass) lineageOf(uid string) string { return cmp.Or(p.Summary.Pods[uid].Lineage, uid) }

func (p *pass) noteProcessLoss(lineage string) {
	l := findOrAdd(&p.state.ProcessLosses, processLosses{Lineage: lineage}, func(l processLosses) bool { return l.Lineage == lineage })
	if !p.within(longestWait, l.Last) {
		l.Shortages, l.Last = l.Shortages+1, p.Now
	}
}

// keepsLosingProcesses reports whether one more kill would only go round in a loop, as when a supervisor replaces a
// worker that leaks.
func (p *pass) keepsLosingProcesses(uid string) bool {
	return slices.ContainsFunc(p.state.ProcessLosses, func(l processLosses) bool {
		return l.Lineage == p.lineageOf(uid) && l.Shortages >= maxProcessShortages && !p.within(longestWait, l.Last)
	})
}

func (p *pass) forgetProcessLosses() {
	p.state.ProcessLosses = slices.DeleteFunc(p.state.ProcessLosses, func(l processLosses) bool { return !p.within(ownerMemory, l.Last) })
}
