package eviction

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// entry is one pod in a ranking.
type entry struct {
	pod     *pod.Pod
	tracked stats.Instant
	request int64

	// known means that usage is a measurement, and partial that it is only a lower bound.
	known, partial bool
	usage          stats.Usage
	byKind         map[string]int64
	// elsewhere is the bytes of usage that lie outside its directories, which no request covers.
	elsewhere int64
	// relief is what its eviction does against the shortfall.
	relief int64
	// rate is how fast the pod grows just now, or did when it was frozen.
	rate   int64
	growth growth
	// forecast is what lasting growth will add within the horizon.
	forecast int64

	// terminating means that the pod is being stopped with a grace, and so ranks first.
	terminating bool
	// alreadyLeaving means that evicting the pod for this threshold would not end it any sooner.
	alreadyLeaving bool
	// needed means that it is one of the set that gives relief.
	needed bool
	// passedOver is why the pod is no candidate, if it is none.
	passedOver Fate
}

func (e *entry) candidate() bool { return e.passedOver == "" }
func (e *entry) frees() int64    { return max(e.usage.Amount-e.usage.Kept, 0) }
func (e *entry) excess() int64   { return e.usage.Amount - e.elsewhere - e.request }
func (e *entry) above() bool     { return e.excess() > 0 }

// growsByRight reports whether others make room for the pod's growth.
func (e *entry) growsByRight() bool { return !e.above() && e.elsewhere == 0 }

// growthStays reports whether most of what the pod has gained would stay after it.
func (e *entry) growthStays() bool {
	return e.growth.Gained > 0 && e.usage.Kept-e.usage.Borrowed-e.growth.KeptFrom > e.growth.Gained/2
}

// rank returns every pod, first to go first.
func (p *pass) rank(o *observation, account *account) []*entry {
	entries := make([]entry, len(p.Pods))
	ranking := make([]*entry, len(p.Pods))
	gains := cursor{pods: account.Pods}
	for i := range p.Pods {
		e := &entries[i]
		e.pod = &p.Pods[i]
		switch o.pool.Resource {
		case Memory:
			e.request = e.pod.Requests.Memory
		case Storage:
			e.request = e.pod.Requests.EphemeralStorage
		case Inodes, PIDs: // These cannot be requested.
		}
		p.describeUsage(e, o, &gains)
		p.describeEligibility(e, o.Threshold.hard())
		ranking[i] = e
	}
	slices.SortFunc(ranking, compareRank)
	return ranking
}

func (p *pass) describeUsage(e *entry, o *observation, gains *cursor) {
	measured := p.Summary.Pods[e.pod.UID]
	usage, byKind, partial := o.usage(measured)
	e.usage.Time, e.usage.Failed, e.tracked = usage.Time, usage.Failed, measured.Tracked
	// A walk that was asked for may take longer than a usage lives.
	e.known = !usage.Failed && (p.within(o.usageLifetime(measured), usage.Time) || o.askedAt != 0 && usage.Time >= o.askedAt)
	if !e.known {
		return
	}
	e.usage, e.byKind, e.partial = usage, byKind, partial
	if written := o.elsewhere(measured).Bytes; o.pool.Resource == Storage && written >= Storage.noise() {
		e.elsewhere = written
	}
	e.relief = e.frees()
	e.rate = max(o.rate(usage.Growth), p.frozenFor(e.pod.UID, o.pool).Growth, p.confirmedSuspicion(e.pod.UID, o))
	if e.growth, _ = gains.growthOf(e.pod.UID); e.growth.lasting(p.Now) {
		e.forecast = e.growth.over(o.pool.Resource.traits().horizon, p.Now)
	}
}

func (p *pass) describeEligibility(e *entry, hard bool) {
	evicted, inGrace := slices.Contains(p.state.Evicted, e.pod.UID), p.victimInGrace(e.pod.UID)
	switch {
	case !e.pod.Evictable():
		e.passedOver = FateProtected
	case evicted && p.policy.DryRun:
		e.terminating, e.alreadyLeaving = true, true
	case inGrace.graceUnforced():
	case evicted && inGrace == nil:
		e.passedOver = FateLeaving
	case evicted || e.pod.Terminating:
		e.terminating, e.alreadyLeaving = true, !hard
	}
	if e.candidate() {
		e.passedOver = p.setback(e.pod.UID, hard)
	}
}

// compareRank is a total order on pods with distinct UIDs. It stops at the first difference, as it is most of the
// cost of a Step among many pods.
func compareRank(a, b *entry) int {
	switch {
	case a.candidate() != b.candidate():
		return trueFirst(a.candidate(), b.candidate())
	case a.known != b.known:
		return trueFirst(a.known, b.known)
	case a.terminating != b.terminating:
		return trueFirst(a.terminating, b.terminating)
	case a.above() != b.above():
		return trueFirst(a.above(), b.above())
	case a.pod.Priority != b.pod.Priority:
		return cmp.Compare(a.pod.Priority, b.pod.Priority)
	case a.excess() != b.excess():
		return cmp.Compare(b.excess(), a.excess())
	}
	return strings.Compare(a.pod.UID, b.pod.UID)
}

func trueFirst(a, b bool) int { return cmp.Compare(when(b, 1), when(a, 1)) }

// report gives the pod's place before any choice is made.
func (e *entry) report(now stats.Instant) Rank {
	rank := Rank{Ref: e.pod.Ref, Priority: e.pod.Priority, Request: e.request, UsageByKind: e.byKind, Relief: e.relief, Fate: FateUndecided}
	if e.known {
		rank.Usage = &e.usage.Amount
	}
	if rank.Gained = e.growth.gain(now); rank.Gained > 0 {
		rank.GainedOver = now.Sub(e.growth.FirstRise)
	}
	switch {
	case !e.candidate():
		rank.Fate = e.passedOver
	case e.alreadyLeaving:
		rank.Fate = FateLeaving
	case !e.known:
		rank.Fate = FateUnknown
	}
	return rank
}
