package eviction

import (
	"slices"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// ownerMemory is how long after its last eviction an owner is forgotten.
const ownerMemory = 2 * longestBackoff

// owner is a run of evictions of one owner's pods.
type owner struct {
	Name  string        `json:"name"`
	First stats.Instant `json:"first"`
	Last  stats.Instant `json:"last"`
	// Replacements counts the victims that came after the first had gone.
	Replacements int `json:"replacements,omitempty"`
}

// replaced returns the run of evictions that a pod came in answer to, if any. Pods that
// were there before it are no replacements, so several of one owner can go in a row.
func (p *pass) replaced(by *pod.Pod) *owner {
	i := slices.IndexFunc(p.state.Owners, func(o owner) bool { return o.Name == by.Owner })
	if i >= 0 && p.Summary.Pods[by.UID].Tracked >= p.state.Owners[i].First {
		return &p.state.Owners[i]
	}
	return nil
}

// backsOff reports whether evicting the pod now would only go round in a loop.
func (p *pass) backsOff(from *pod.Pod) bool {
	if o := p.replaced(from); o != nil && p.within(backoff(o.Replacements), o.Last) {
		return true
	}
	// A replacement may come before the eviction that it answers is over.
	return from.Owner != "" && slices.ContainsFunc(p.state.Victims, func(v victim) bool {
		return v.Owner == from.Owner && v.Began <= p.Summary.Pods[from.UID].Tracked
	})
}

func (p *pass) attribute(v *victim, to *pod.Pod) {
	v.Owner, v.Replacement = to.Owner, p.replaced(to) != nil
}

func (p *pass) noteOwner(v *victim) {
	if v.Owner == "" {
		return
	}
	o := findOrAdd(&p.state.Owners, owner{Name: v.Owner, First: v.Began}, func(o owner) bool { return o.Name == v.Owner })
	o.Last = p.Now
	if v.Replacement {
		o.Replacements++
	}
}
