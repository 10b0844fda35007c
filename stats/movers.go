package stats

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/sys/trend"
)

const (
	// manyPods is the number of pods past which reading them all takes longer than a kill.
	manyPods = 128
	// maxMovers is how many pods are read ahead of the rest.
	maxMovers = 32
	// manyPodsMaxAge is how old the other pods' figures may get meanwhile, unless somebody is waiting.
	manyPodsMaxAge = 500 * time.Millisecond
)

// measureMovers reads again the movers: the few among many pods whose memory usage has changed most. That gives a
// hog's rate without a second reading of every pod. It reports whether movers are being followed, and needs p.mu
// held.
func (p *Provider) measureMovers(maxAge time.Duration) bool {
	now := Now()
	// If only the movers had figures, they would be ranked ahead of pods that should go first.
	allKnown := p.cgroupsPacer.ended != 0 && now.Sub(p.cgroupsPacer.ended) <= trend.SustainedWindow
	// A pod that causes a stall replaces its pages while its usage stays level, so it is no mover.
	if len(p.pods) <= manyPods || !allKnown || p.accounting.Stall {
		return false
	}
	if p.moversPacer.start(now, maxAge) {
		go p.samplePods(p.podProbes(), p.accounting, true)
	}
	return true
}

// yieldProcessor lets the agent's loop run, since a goroutine keeps its processor through short system calls.
func yieldProcessor(pod int) {
	if pod%16 == 15 {
		runtime.Gosched()
	}
}

// findMovers includes a pod that has stopped growing, since its recorded rate is out of date.
func findMovers(pods []podProbe) (movers []podProbe) {
	for i, m := range pods {
		yieldProcessor(i)
		var usage int64
		for _, group := range m.groups {
			own, _ := group.MemoryUsage() // A group that has gone counts as a change too.
			usage += own
		}
		if m.drift = max(usage-m.known, m.known-usage) + max(m.growth, 0); m.drift > 0 {
			movers = append(movers, m)
		}
	}
	slices.SortFunc(movers, func(a, b podProbe) int { return cmp.Compare(b.drift, a.drift) })
	return movers[:min(len(movers), maxMovers)]
}
