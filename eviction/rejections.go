package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Rejection is a pod that a scheduler bound to the node and that admission then turned away.
type Rejection struct {
	Pod pod.Ref
	// Owner is as in [pod.Pod].
	Owner string
}

// rejectedOwner is when the owner's rejected pods are next deleted, and the wait before that.
type rejectedOwner struct {
	Name  string        `json:"name"`
	Due   stats.Instant `json:"due"`
	Delay time.Duration `json:"delay,omitempty"`
}

// deleteRejected backs off from an owner that replaces each deleted pod at once, as a ReplicaSet
// does. A pod that has not been deleted is not replaced.
func (p *pass) deleteRejected() {
	p.state.Rejected = slices.DeleteFunc(p.state.Rejected, func(o rejectedOwner) bool { return p.Now.Sub(o.Due) > ownerMemory })
	for _, rejection := range p.Rejections {
		action := Action{Kind: Delete, Pod: rejection.Pod}
		if i := slices.IndexFunc(p.state.Rejected, func(o rejectedOwner) bool { return o.Name == rejection.Owner }); i >= 0 {
			o := &p.state.Rejected[i]
			if p.Now > o.Due {
				o.Delay = min(max(2*o.Delay, firstBackoff/2), longestBackoff)
				o.Due = p.Now.Add(o.Delay)
			}
			action.Grace = o.Due.Sub(p.Now)
		} else if rejection.Owner != "" {
			p.state.Rejected = append(p.state.Rejected, rejectedOwner{Name: rejection.Owner, Due: p.Now})
		}
		p.act(action)
	}
}
