package kube

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// The deletion of an owner's next pod is put off by a time that doubles between these two.
	firstRefusalDelay   = 5 * time.Second
	longestRefusalDelay = 5 * time.Minute
	// ownerMemory is how long after its last deletion an owner is forgotten.
	ownerMemory = 2 * longestRefusalDelay
)

// judge puts a pod that has just been bound to the node through admission. If the API server
// does not confirm that it is yet to start, it is admitted.
func (r *Runtime) judge(ctx context.Context, arrival description) {
	if arrival.pod.Critical() {
		return
	}
	current, _ := r.client.getPod(ctx, arrival.pod.Ref)
	if current == nil || current.Status.Phase != corev1.PodPending || current.DeletionTimestamp != nil {
		return
	}
	answer := r.config.Admit(arrival.pod)
	if answer.Admit {
		return
	}
	r.mu.Lock()
	due := r.owners.refuse(arrival.pod.Owner, time.Now())
	r.mu.Unlock()
	v := r.victims.condemn(verdict{Pod: arrival.pod.Ref, Message: "Pod was rejected: " + answer.Message, Disrupted: true}, due, nil)
	r.events.record(podEvent(arrival.pod, corev1.EventTypeWarning, reasonEvicted, answer.Message))
	select {
	case <-v.tried:
		v.markDown()
	case <-v.down:
	case <-ctx.Done():
	}
}

// refusedOwners keeps an owner that replaces its pods at once from doing so in a hot loop. A
// pod that is not deleted is not replaced, and meanwhile its containers are kept down.
type refusedOwners map[string]refusalRound

type refusalRound struct {
	// due is when the pods of the round are deleted, and delay how long after its first.
	due   time.Time
	delay time.Duration
}

// refuse returns when to delete a pod of the owner.
func (owners refusedOwners) refuse(owner string, now time.Time) time.Time {
	maps.DeleteFunc(owners, func(_ string, round refusalRound) bool { return now.Sub(round.due) > ownerMemory })
	round, known := owners[owner]
	switch {
	case owner == "":
		return now
	case !known:
		round.due = now
	case now.After(round.due):
		round.delay = min(max(2*round.delay, firstRefusalDelay), longestRefusalDelay)
		round.due = now.Add(round.delay)
	}
	owners[owner] = round
	return round.due
}
