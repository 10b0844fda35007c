package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/pod"
)

// Request is an operator's order to evict a pod, whatever the node has left.
type Request struct {
	UID string
	// With no Grace the pod is killed at once, whatever its disruption budget says and even
	// if it is being evicted with a grace already.
	Grace time.Duration
	// Why is the message of the record.
	Why string
}

func (p *pass) grantRequests() {
	for _, request := range p.Requests {
		i := slices.IndexFunc(p.Pods, func(listed pod.Pod) bool { return listed.UID == request.UID })
		if i < 0 || !p.Pods[i].Evictable() {
			continue
		}
		if j := slices.IndexFunc(p.state.Victims, func(v victim) bool { return v.Pod.UID == request.UID }); j >= 0 {
			if v := &p.state.Victims[j]; v.inGrace() && request.Grace <= 0 {
				v.Progress, v.Asking = p.Now, false
				p.act(Action{Kind: Stop, Pod: v.Pod, Why: "Its grace was cut short by hand. "})
			}
			continue
		}
		// Waiting on a disk makes the eviction last until the pod has been cleared away.
		v := victim{Pod: p.Pods[i].Ref, Watch: NodeFsAvailable, Grace: max(request.Grace, 0)}
		v.Pool, v.Lowest = v.Watch.pool(&p.Summary), v.Watch.latest(&p.Summary).Available
		if v.Grace > 0 {
			v.askFirst(&p.Pods[i])
		}
		p.begin(v, &Reason{Signal: Manual, Verdict: "evicting " + v.Pod.String() + ": it was asked for", Ranking: []Rank{}}, request.Why)
	}
}
