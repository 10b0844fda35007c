package eviction

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// usageLifetime is the age past which a pod's usage is no longer known.
const usageLifetime = 30 * time.Second

// entry is one pod in a ranking.
type entry struct {
	pod     *pod.Pod
	usage   stats.Usage
	byKind  map[string]int64
	tracked stats.Instant
	known   bool
	leaving bool
	refused bool
	request int64
	growth  int64
	fate    Fate
}

func (e *entry) candidate() bool { return e.pod.Evictable() && !e.leaving && !e.refused }
func (e *entry) frees() int64    { return max(e.usage.Amount-e.usage.Kept, 0) }
func (e *entry) relief() int64   { return sum(e.frees(), ahead(e.growth)) }
func (e *entry) excess() int64   { return e.usage.Amount - e.request }
func (e *entry) above() bool     { return e.excess() > 0 }

// rank returns every pod, first to go first.
func (p *pass) rank(w *watch) []*entry {
	entries := make([]entry, len(p.Pods))
	ranking := make([]*entry, len(p.Pods))
	for i := range p.Pods {
		e := &entries[i]
		e.pod, e.fate = &p.Pods[i], FateUndecided
		e.leaving = (e.pod.Terminating || slices.Contains(p.state.Evicted, e.pod.UID)) && p.unhurriedVictim(e.pod.UID) == nil
		e.refused = !w.Threshold.hard() && p.justRefused(e.pod.UID)
		switch w.pool.Resource {
		case Memory:
			e.request = e.pod.Requests.Memory
		case Storage:
			e.request = e.pod.Requests.EphemeralStorage
		case Inodes, PIDs: // These cannot be requested.
		}

		measured := p.Summary.Pods[e.pod.UID]
		usage, byKind := w.usage(measured)
		e.usage.Time, e.usage.Failed, e.tracked = usage.Time, usage.Failed, measured.Tracked
		// A walk that was asked for may take longer than a usage lives.
		e.known = !usage.Failed && (p.within(usageLifetime, usage.Time) || w.AskedAt != 0 && usage.Time >= w.AskedAt)
		if e.known {
			e.usage, e.byKind = usage, byKind
			e.growth = max(w.rate(usage.Growth), p.growthBeforeFreeze(e.pod.UID, w))
		}

		switch {
		case !e.pod.Evictable():
			e.fate = FateProtected
		case e.leaving:
			e.fate = FateLeaving
		case e.refused:
			e.fate = FateRefused
		case !e.known:
			e.fate = FateUnknown
		}
		ranking[i] = e
	}
	slices.SortFunc(ranking, goesBefore)
	return ranking
}

// goesBefore is a total order on pods with distinct UIDs.
func goesBefore(a, b *entry) int {
	return cmp.Or(
		trueFirst(a.candidate(), b.candidate()),
		trueFirst(a.known, b.known),
		trueFirst(a.above(), b.above()),
		cmp.Compare(a.pod.Priority, b.pod.Priority),
		cmp.Compare(b.excess(), a.excess()),
		cmp.Compare(a.pod.UID, b.pod.UID),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

func (e *entry) report() Rank {
	rank := Rank{
		Ref: e.pod.Ref, Priority: e.pod.Priority, Request: e.request,
		UsageByKind: e.byKind, Growth: e.growth, Relief: e.relief(), Fate: e.fate,
	}
	if e.known {
		rank.Usage = &e.usage.Amount
	}
	return rank
}
