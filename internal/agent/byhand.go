package agent

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/pod"
)

// Evict implements [api.Evictor].
func (a *agent) Evict(ctx context.Context, order evictor.Order, caller peer.Caller) (evictor.Receipt, error) {
	entries := a.roster.List()
	refs := make([]pod.Ref, len(entries))
	for i, entry := range entries {
		refs[i] = entry.Pod.Ref
	}
	ref, err := findPod(order.Pod, refs)
	if err != nil {
		return evictor.Receipt{}, err
	}
	entry := entries[slices.Index(refs, ref)]
	if err := a.mayEvict(caller, entry, order); err != nil {
		return evictor.Receipt{}, err
	}

	// Only force may have no grace, which is what passes a disruption budget by.
	request, verb := eviction.Request{UID: ref.UID}, "Killed"
	if !order.Force {
		request.Grace, verb = cmp.Or(max(*cmp.Or(order.Grace, &entry.Pod.GracePeriod), 0), time.Second), "Evicted"
	}
	occasion := ""
	if order.Drain {
		occasion = ", to drain the node"
	}
	request.Why = fmt.Sprintf("%s by hand by %s%s. ", verb, caller.Name(), occasion)
	dryRun, err := a.request(ctx, ref, request)
	return evictor.Receipt{Ref: ref, GraceSeconds: request.Grace.Seconds(), DryRun: dryRun}, err
}

func (a *agent) mayEvict(caller peer.Caller, entry runtime.Entry, order evictor.Order) error {
	own := a.local != nil && a.local.Owns(caller.UID, entry.Pod.UID)
	switch {
	case !caller.Admin() && (!own || order.Drain):
		return fmt.Errorf("%w: only root may evict %q, which is not a local pod of yours", apierror.ErrForbidden, entry.Pod.String())
	case !entry.Pod.Evictable():
		return fmt.Errorf("%w: %q is never evicted, not even by force: %s", apierror.ErrForbidden, entry.Pod.String(), immunity(entry.Pod))
	case order.Drain && !a.drain.closed() && !a.current.Load().policy.DryRun:
		return failure(http.StatusConflict, "the node is no longer being drained")
	case entry.Recheck != nil:
		if err := entry.Recheck(); err != nil {
			return failure(http.StatusConflict, "%q cannot be evicted: %v", entry.Pod.String(), err)
		}
	}
	return nil
}

// immunity says why a pod is not evictable.
func immunity(p pod.Pod) string {
	switch {
	case p.Static:
		return "it is a static pod"
	case p.Critical():
		return "it is critical"
	default:
		return "it is protected"
	}
}

// Departure implements [api.Evictor].
func (a *agent) Departure(uid string) evictor.Departure {
	// After a restart, a pod is not listed until its runtime has answered.
	answered := !slices.ContainsFunc(a.followers, func(f follower) bool { return !f.Answered() })
	_, listed := a.roster.Get(uid)
	_, underway := a.ledger.underwayFor(uid)
	return evictor.Departure{Gone: answered && !listed && !underway}
}
