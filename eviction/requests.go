package eviction

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictd/evictd/pod"
)

// Request is an order to evict a pod, whatever the node has left: an operator's, or the job queue's.
type Request struct {
	UID string
	// With no Grace the pod is killed at once, whatever its disruption budget says and even
	// if it is being evicted with a grace already. Any other can only shorten a running grace.
	Grace time.Duration
	// Why is the message of the record.
	Why string
	// Signal is that of the record. Empty means Manual.
	Signal Signal `json:",omitempty"`
}

func (p *pass) grantRequests() {
	for _, request := range p.Requests {
		i := slices.IndexFunc(p.Pods, func(listed pod.Pod) bool { return listed.UID == request.UID })
		if i < 0 || !p.Pods[i].Evictable() {
			continue
		}
		if j := slices.IndexFunc(p.state.Victims, func(v victim) bool { return v.Pod.UID == request.UID }); j >= 0 {
			p.shortenGrace(&p.state.Victims[j], request)
			continue
		}
		// Waiting on a disk makes the eviction last until the pod has been cleared away.
		v := victim{Pod: p.Pods[i].Ref, Watch: NodeFsAvailable, Grace: max(request.Grace, 0), ByHand: true}
		signal, verdict := cmp.Or(request.Signal, Manual), "it was asked for"
		if signal != Manual {
			verdict = "the job queue gave it up"
		}
		if signal.Resource() == Memory {
			v.Watch = signal
		}
		v.Pool, v.Lowest = v.Watch.pool(&p.Summary), initialLowest(v.Watch.latest(&p.Summary))
		if v.Grace > 0 {
			v.askBudget(&p.Pods[i])
		}
		p.begin(v, &Reason{Signal: signal, Code: CodeRequested, Verdict: "evicting " + v.Pod.String() + ": " + verdict, Ranking: []Rank{}}, request.Why)
	}
}

func (p *pass) shortenGrace(v *victim, request Request) {
	switch {
	case !v.inGrace():
	case request.Grace <= 0:
		v.Progress, v.Asking = p.Now, false
		p.act(Action{Kind: Stop, Pod: v.Pod, Why: "Its grace was cut short. " + request.Why})
	case !v.Asking && request.Grace < v.Grace-p.Now.Sub(v.Began):
		v.Began, v.Grace = p.Now, request.Grace
	}
}

// graceUnforced reports whether there is a victim that has the grace of a request, or whose budget has yet to
// answer. A hard threshold then ranks it as any other pod, and kills it only if it would have anyway.
func (v *victim) graceUnforced() bool { return v != nil && (v.ByHand || v.Asking) && v.inGrace() }
