package main

import (
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/trend"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
	"github.com/evictd/evictd/test/simulator/scenario"
)

const (
	// boot keeps every instant away from zero, which means "never".
	boot   = stats.Instant(time.Hour)
	device = 1
	// cgroupTime is how long reading one pod's cgroups takes.
	cgroupTime = 40 * time.Microsecond
)

// provider stands in for stats.Provider: the real trend code over readings that are noisy, late or
// missing. It lasts as long as one run of the agent.
type provider struct {
	*node
	summary stats.Summary
	listed  []pod.Pod
	gauge   trend.Gauge
	// reading means that one of the node is in flight.
	reading bool
	// Cgroups are read in one lane. On a disk each pod has its own, but for the small and steady, which
	// share the first to save time.
	lanes []*lane
	// arrived means that a measurement has come in since the agent last looked.
	arrived bool
}

type lane struct {
	pods         []*measuredPod
	cost         time.Duration
	busy         bool
	began, ended time.Duration
}

type measuredPod struct {
	*runningPod
	series trend.Series
}

func newProvider(n *node) *provider {
	absent := stats.Reading{Absent: true}
	p := &provider{node: n, lanes: []*lane{{}}}
	p.summary = stats.Summary{Memory: absent, Allocatable: absent, PIDs: absent, Stall: absent, Pods: map[string]stats.Pod{}}
	p.summary.Filesystems = []stats.Filesystem{{Name: "nodefs", Device: device, Bytes: absent, Inodes: absent}}
	*p.nodeReading() = stats.Reading{}
	p.followList()
	return p
}

func (p *provider) instant() stats.Instant { return boot.Add(p.now) }

func signalOf(resource scenario.Resource) eviction.Signal {
	return map[scenario.Resource]eviction.Signal{
		scenario.Memory: eviction.MemoryAvailable, scenario.Disk: eviction.NodeFsAvailable, scenario.Tasks: eviction.PIDAvailable,
	}[resource]
}

func (p *provider) nodeReading() *stats.Reading {
	switch p.Resource {
	case scenario.Memory:
		return &p.summary.Memory
	case scenario.Disk:
		return &p.summary.Filesystems[0].Bytes
	default:
		return &p.summary.PIDs
	}
}

func (p *provider) followList() {
	p.listed, p.listChanged = nil, false
	for _, l := range p.lanes {
		l.pods = slices.DeleteFunc(slices.Clone(l.pods), func(m *measuredPod) bool { return m.unlisted })
	}
	for _, running := range p.pods {
		if running.unlisted {
			delete(p.summary.Pods, running.uid)
			continue
		}
		listed := pod.Pod{
			Ref: pod.Ref{Name: running.uid, Namespace: "sim", UID: running.uid}, Priority: running.Priority, GracePeriod: 30 * time.Second,
			Requests:  pod.Resources{Memory: int64(running.Request), EphemeralStorage: int64(running.Request)},
			Protected: running.Protected, Terminating: running.terminating, Budgeted: running.Refuses,
		}
		if running.Replaced {
			listed.Owner = running.Name
		}
		p.listed = append(p.listed, listed)
		if _, tracked := p.summary.Pods[running.uid]; !tracked {
			p.track(running)
		}
	}
}

func (p *provider) track(running *runningPod) {
	p.summary.Pods[running.uid] = stats.Pod{Tracked: p.instant(), Started: boot.Add(running.Born - min(running.Age, time.Minute))}
	l := p.lanes[0]
	if running.WalkTime > 10*time.Millisecond || running.WalkTime > 0 && running.Curve.Shape != scenario.Steady {
		l = &lane{}
		p.lanes = append(p.lanes, l)
	}
	l.pods, l.cost = append(l.pods, &measuredPod{runningPod: running}), max(l.cost, running.WalkTime)+cgroupTime
}

// refresh starts a reading of the node.
func (p *provider) refresh() {
	if p.reading {
		return
	}
	p.reading = true
	began, available := p.now, int64(max(p.available()+p.Noise*(2*p.random.Float64()-1), 0))
	p.after(time.Duration(p.random.Int64N(int64(p.Lateness))), func() {
		p.reading, p.arrived = false, true
		reading := p.nodeReading()
		if p.random.Float64() < p.Missing {
			*reading = stats.Reading{}
			return
		}
		decline, drift := p.gauge.Record(began, available)
		*reading = stats.Reading{Time: boot.Add(began), Available: available, Capacity: int64(p.Capacity), Decline: stats.Trend(decline), Drift: drift}
	})
}

// measure paces the lanes as the real provider does: one call in flight, and a rest after a slow one
// unless a decision waits.
func (p *provider) measure(maxAge time.Duration) {
	for _, l := range p.lanes {
		rest := 2 * (l.ended - l.began)
		if l.busy || len(l.pods) == 0 || l.began != 0 && (p.now-l.began <= max(maxAge, trend.ShortestSpan) || maxAge > 0 && p.now-l.ended < rest) {
			continue
		}
		began, pods := p.now, l.pods
		follows := l.ended != 0 && began-l.ended <= trend.SustainedWindow+rest
		usages := make([]stats.Usage, len(pods))
		for i, m := range pods {
			held, kept := p.use(m.runningPod)
			if !follows {
				m.series.Reset()
			}
			usages[i] = stats.Usage{Time: boot.Add(began), Amount: int64(held), Kept: int64(kept), Growth: stats.Trend(m.series.Record(began, int64(held)))}
		}
		l.busy = true
		p.after(l.cost, func() {
			l.busy, l.began, l.ended, p.arrived = false, began, p.now, true
			for i, m := range pods {
				p.publish(m, usages[i])
			}
		})
	}
}

func (p *provider) publish(m *measuredPod, usage stats.Usage) {
	measured, tracked := p.summary.Pods[m.uid]
	switch {
	case !tracked:
		return
	case m.Unreadable:
		usage = stats.Usage{Time: usage.Time, Failed: true}
		measured.Disk = stats.Disk{Time: usage.Time, Error: "unreadable"}
	case p.Resource == scenario.Disk:
		measured.Disk = stats.Disk{Time: usage.Time, Took: m.WalkTime, Devices: append(measured.Disk.Devices[:0], stats.DeviceUsage{Device: device, Bytes: usage})}
	}
	measured.Memory, measured.Tasks = usage, usage
	p.summary.Pods[m.uid] = measured
}
