package stats

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/trend"
)

const (
	// crowd is the number of pods past which reading them all takes longer than a kill.
	crowd = 128
	// mostMovers is how many pods are read ahead of a crowd.
	mostMovers = 32
	// crowdAge is how old the figures of the rest may get meanwhile, unless somebody is waiting.
	crowdAge = 500 * time.Millisecond
)

type mover struct {
	reader *podReader
	groups cgroups.Set
	// known and growth are the usage and its rate at the last reading.
	known, growth int64
	// drift is how far those figures may be out.
	drift int64
}

// measureMovers reads again the few pods of a crowd whose memory has moved most, which one
// number from each cgroup shows. So a hog's rate is known without a second reading of all.
// The others keep their figures, and the times of those. It reports whether the movers are being
// followed, and needs p.mu held.
func (p *Provider) measureMovers(maxAge time.Duration) bool {
	now := Now()
	// Alone in a ranking, a mover would go before pods that ought to go first.
	allKnown := p.cgroupsLane.ended != 0 && now.Sub(p.cgroupsLane.ended) <= trend.SustainedWindow
	// A pod that causes a stall churns its pages, and hardly moves.
	if len(p.pods) <= crowd || !allKnown || p.accounting.Stall {
		return false
	}
	if !p.moversLane.start(now, maxAge) {
		return true
	}
	pods, accounting := make([]mover, 0, len(p.pods)), p.accounting
	for _, reader := range p.pods {
		pods = append(pods, mover{
			reader: reader, groups: reader.target.Cgroups, known: reader.latest.Cgroup.Usage, growth: reader.latest.Memory.Growth.Recent,
		})
	}
	go func() {
		began := Now()
		movers := findMovers(pods)
		samples := make([]cgroupSample, len(movers))
		for i, m := range movers {
			samples[i] = samplePod(m.groups, accounting)
		}
		p.mu.Lock()
		p.moversLane.finish(began)
		for i, m := range movers {
			m.reader.record(samples[i], p.accounting, true)
		}
		p.podsChanged = p.podsChanged || len(movers) > 0
		p.mu.Unlock()
		p.changed()
	}()
	return true
}

// giveWay lets the agent's loop in now and then, since short system calls keep the processor.
func giveWay(pod int) {
	if pod%16 == 15 {
		runtime.Gosched()
	}
}

// findMovers includes a pod that was growing and has stopped, whose rate is due to fall.
func findMovers(pods []mover) (movers []mover) {
	for i, m := range pods {
		giveWay(i)
		var usage int64
		for _, group := range m.groups {
			own, _ := group.MemoryUsage() // A group that has gone is a move too.
			usage += own
		}
		if m.drift = max(usage-m.known, m.known-usage) + max(m.growth, 0); m.drift > 0 {
			movers = append(movers, m)
		}
	}
	slices.SortFunc(movers, func(a, b mover) int { return cmp.Compare(b.drift, a.drift) })
	return movers[:min(len(movers), mostMovers)]
}
