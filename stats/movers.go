package stats

import (
	"cmp"
	"runtime"
	"slices"
	"time"
)

const (
	// manyPods is the number of pods past which reading them all takes longer than a kill.
	manyPods = 128
	// maxMovers is how many pods are read ahead of the rest.
	maxMovers = 32
	// leastMove is the change in bytes, or its rate, below which a pod counts as quiet.
	leastMove = 1 << 20
	// manyPodsMaxAge is how old the other pods' figures may get meanwhile, unless somebody is waiting.
	manyPodsMaxAge = 500 * time.Millisecond
	// staleFigure is the age past which a pod's usage says little of its place in a ranking.
	staleFigure = 10 * time.Second
)

// measureMovers reads the movers: the few among many pods whose memory usage has changed most. That gives a hog's
// rate without two readings of every pod. It reports whether movers are being followed, and needs p.mu held.
func (p *Provider) measureMovers(maxAge time.Duration) bool {
	// A pod that causes a stall replaces its pages while its usage stays level, so it is no mover.
	if len(p.pods) <= manyPods || p.accounting.Stall {
		return false
	}
	now := Now()
	// A search for movers takes longer the more pods there are, so those that it has found do not wait for the next.
	if growers := p.lateGrowers(now, maxAge); len(growers) > 0 && p.growersPacer.start(now, 0) {
		go p.samplePods(growers, p.accounting, &p.growersPacer)
	}
	if p.moversPacer.start(now, maxAge) {
		go p.samplePods(p.podProbes(), p.accounting, &p.moversPacer)
	}
	return true
}

// lateGrowers returns the pods that grow and whose figure is older than maxAge, or that have moved and lack a rate.
func (p *Provider) lateGrowers(now Instant, maxAge time.Duration) (growers []podProbe) {
	for _, r := range p.pods {
		last := &r.latest.Memory
		if last.Growth.Recent >= leastMove && now.Sub(last.Time) >= maxAge || r.moved && !last.Growth.Known && !last.Failed {
			growers = append(growers, podProbe{reader: r, groups: r.target.Cgroups, drift: last.Growth.Recent})
		}
	}
	return largestDrifts(growers)
}

// yieldProcessor lets the agent's loop run, since a goroutine keeps its processor through short system calls.
func yieldProcessor(pod int) {
	if pod%16 == 15 {
		runtime.Gosched()
	}
}

// findMovers includes a pod that has stopped growing, since its recorded rate is out of date. It leaves each pod's
// present usage in its probe.
func findMovers(pods []podProbe) (movers []podProbe) {
	for i := range pods {
		yieldProcessor(i)
		m := &pods[i]
		var usage int64
		for _, group := range m.groups {
			own, _ := group.MemoryUsage() // A group that has gone counts as a change too.
			usage += own
		}
		if m.drift, m.known = max(usage-m.known, m.known-usage)+max(m.growth, 0), usage; m.drift > 0 {
			movers = append(movers, *m)
		}
	}
	return largestDrifts(movers)
}

func largestDrifts(pods []podProbe) []podProbe {
	slices.SortFunc(pods, func(a, b podProbe) int { return cmp.Compare(b.drift, a.drift) })
	return pods[:min(len(pods), maxMovers)]
}

// stale reports whether a figure of that time says little of the pod's place in a ranking.
func stale(figure, now Instant) bool { return figure == 0 || now.Sub(figure) > staleFigure }

// overtaken needs p.mu held.
func (p *Provider) overtaken(now Instant) (behind Overtaken) {
	behind.Cgroups = len(p.pods) > manyPods && stale(p.cgroupsPacer.ended, now)
	behind.Disk = slices.ContainsFunc(p.allWalks.waiting, func(r *podReader) bool {
		return r.queue == &p.allWalks && r.batched && stale(r.latest.Disk.Time, now)
	})
	return behind
}
