package gc

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/pod"
)

// verdict says whether a dead container goes, and why or why not.
type verdict struct {
	Container
	remove bool
	keep
}

// planContainers returns a verdict for each container, oldest first. If thorough, nothing is kept of a pod that
// has ended. The limits apply in the order of the kubelet's evictContainers
// (pkg/kubelet/kuberuntime/kuberuntime_gc.go).
func (p Policy) planContainers(dead []Container, evicted func(uid string) bool, thorough bool, now time.Time) []verdict {
	verdicts := make([]verdict, len(dead))
	for i, container := range dead {
		verdicts[i].Container = container
	}
	slices.SortFunc(verdicts, func(a, b verdict) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })

	var counted []*verdict
	for i := range verdicts {
		switch v := &verdicts[i]; {
		case !v.Disposable && evicted(v.Pod.UID):
			v.keep = keep{why: "its pod was evicted, and is kept for its owner", group: "evicted, and kept for the owner", remedy: "removing the pod with the runtime's own command"}
		case p.MinContainerAge > 0 && now.Sub(v.Created) < p.MinContainerAge:
			group := fmt.Sprintf("newer than the minimum age of %s", p.MinContainerAge)
			v.keep = keep{why: "it is " + group, group: group, remedy: "evictd gc later, or a lower --minimum-container-ttl-duration"}
		case v.Sandbox:
			v.remove, v.why = true, "it has stopped, and has no container"
		case thorough && v.PodEnded:
			v.remove, v.why = true, "its pod has ended"
		default:
			v.keep = keep{why: "it is among the dead containers to keep", group: "among the dead to keep", remedy: "--maximum-dead-containers=0"}
			counted = append(counted, v)
		}
	}

	if p.MaxDeadPerContainer >= 0 {
		counted, _ = keepNewest(counted, int(p.MaxDeadPerContainer), instanceOf,
			fmt.Sprintf("it is beyond the %d dead to keep of each container", p.MaxDeadPerContainer))
	}
	if limit := int(p.MaxDead); limit >= 0 && len(counted) > limit {
		why := fmt.Sprintf("it is beyond the %d dead containers to keep in all", limit)
		_, groups := keepNewest(counted, len(counted), instanceOf, why)
		counted, _ = keepNewest(counted, max(1, limit/groups), instanceOf, why)
		keepNewest(counted, limit, func(*verdict) group { return group{} }, why)
	}
	return verdicts
}

// group is what the instances of one container have in common.
type group struct {
	pod  pod.Ref
	name string
}

func instanceOf(v *verdict) group {
	if v.Group != "" {
		return group{name: v.Group}
	}
	return group{v.Pod, v.Name}
}

// keepNewest marks all but the newest few of each group for removal, and returns the rest in order.
func keepNewest(oldestFirst []*verdict, few int, groupOf func(*verdict) group, why string) (kept []*verdict, groups int) {
	newer := map[group]int{}
	for _, v := range slices.Backward(oldestFirst) {
		if newer[groupOf(v)] < few {
			kept = append(kept, v)
		} else {
			v.remove, v.why = true, why
		}
		newer[groupOf(v)]++
	}
	slices.Reverse(kept)
	return kept, len(newer)
}
