package monitor

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/monitor/census"
	"github.com/evictd/evictd/stats"
)

const (
	// causesKept is how many are named for one signal.
	causesKept = 5
	// censusAge is how old the figures of the host's processes may get while a threshold is near.
	censusAge = 500 * time.Millisecond
	// quickCensusPods is the number of pods past which a census, which lists each one's processes, outlasts a kill.
	quickCensusPods = 128
)

// inAHurry reports whether a pod may be about to be stopped, or is being. A census only names causes, and would compete
// for the processors. Once a decision has found no pod to stop, the cause is what matters.
func inAHurry(decision eviction.Decision, request eviction.Measurement) bool {
	return request.MaxAge < censusAge && !slices.ContainsFunc(decision.Thresholds, func(t eviction.ThresholdStatus) bool {
		return t.Reason != nil && (t.Reason.Nobody || t.Reason.Code == eviction.CodeWatching)
	})
}

// leastGain leaves out what any program gains and loses as it runs.
func leastGain(resource eviction.Resource) int64 {
	if resource.Unit() == eviction.Count {
		return 2
	}
	return 1 << 20
}

// Causes returns who has been using up a signal's resource, the largest gain first. While a threshold is met, it also
// names the services and commands that hold most memory or PIDs. It never waits.
func (m *Monitor) Causes(signal eviction.Signal, summary *stats.Summary, ranking []eviction.Rank, met bool) []eviction.Cause {
	resource := signal.Resource()
	var causes []eviction.Cause
	switch filesystem, onDisk := summary.Filesystem(signal.Filesystem()); {
	case onDisk:
		causes = m.Writers.Causes(filesystem.Device, resource)
	case signal == eviction.AllocatableMemoryAvailable: // Only pods count against it.
	case resource == eviction.Memory:
		causes = holders(m.Census.Memory())
	case resource == eviction.PIDs:
		causes = holders(m.Census.Tasks())
	}
	for _, rank := range ranking {
		if rank.Gained < leastGain(resource) {
			continue
		}
		name := rank.String()
		i := slices.IndexFunc(causes, func(c eviction.Cause) bool { return c.Kind == eviction.CausePod && c.Name == name })
		if i < 0 {
			i, causes = len(causes), append(causes, eviction.Cause{Kind: eviction.CausePod, Name: name})
		}
		causes[i].Gained = max(causes[i].Gained, rank.Gained)
	}

	for i := range causes {
		if causes[i].Signal = signal; causes[i].Gained < leastGain(resource) {
			causes[i].Gained = 0
		}
	}
	causes = slices.DeleteFunc(causes, func(c eviction.Cause) bool { return c.Gained == 0 && (!met || c.Holds < leastGain(resource)) })
	slices.SortFunc(causes, func(a, b eviction.Cause) int {
		return cmp.Or(cmp.Compare(b.Gained, a.Gained), cmp.Compare(b.Holds, a.Holds), cmp.Compare(a.Name, b.Name))
	})
	return slices.Clone(causes[:min(len(causes), causesKept)])
}

func holders(found []census.Holder) (causes []eviction.Cause) {
	for _, h := range found {
		causes = append(causes, eviction.Cause{Kind: h.Kind, Name: h.Name, PID: h.PID, Gained: h.Gained, Holds: h.Amount})
	}
	return causes
}

func (m *Monitor) podCgroups() (paths []string) {
	for _, entry := range append(m.config.Pods.Departed(), m.config.Pods.List()...) {
		for _, group := range entry.Target.Cgroups {
			paths = append(paths, group.Path())
		}
	}
	return paths
}
