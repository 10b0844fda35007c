package agent

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/runtime/roster"
	"github.com/evictd/evictd/pod"
)

// Evict implements [api.Evictor].
func (a *agent) Evict(ctx context.Context, order api.EvictionOrder, caller local.Caller) (api.Eviction, error) {
	entries := a.roster.List()
	refs := make([]pod.Ref, len(entries))
	for i, entry := range entries {
		refs[i] = entry.Pod.Ref
	}
	ref, err := findPod(order.Pod, refs)
	if err != nil {
		return api.Eviction{}, err
	}
	entry := entries[slices.Index(refs, ref)]
	if err := a.mayEvict(caller, entry, order); err != nil {
		return api.Eviction{}, err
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
	request.Why = fmt.Sprintf("%s by hand by %s%s. ", verb, nameOf(caller), occasion)
	dryRun, err := a.request(ctx, ref, request)
	return api.Eviction{Ref: ref, GraceSeconds: request.Grace.Seconds(), DryRun: dryRun}, err
}

func (a *agent) mayEvict(caller local.Caller, entry roster.Entry, order api.EvictionOrder) error {
	own := a.local != nil && a.local.Owns(caller.UID, entry.Pod.UID)
	switch {
	case !administers(caller) && (!own || order.Drain):
		return fmt.Errorf("%w: only root may evict %q, which is not a local pod of yours", local.ErrForbidden, entry.Pod.String())
	case !entry.Pod.Evictable():
		return fmt.Errorf("%w: %q is never evicted, not even by force: %s", local.ErrForbidden, entry.Pod.String(), immunity(entry.Pod))
	case order.Drain && !a.drain.closed() && !a.current.Load().policy.DryRun:
		return failure(http.StatusConflict, "the node is no longer being drained")
	case entry.Recheck != nil:
		if err := entry.Recheck(); err != nil {
			return failure(http.StatusConflict, "%q cannot be evicted: %v", entry.Pod.String(), err)
		}
	}
	return nil
}

// administers includes the user of an agent that is not root's, who can do all that it can.
func administers(caller local.Caller) bool {
	return caller.UID == 0 || int64(caller.UID) == int64(os.Geteuid())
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

// nameOf goes by what the kernel says of the caller, and so is not misled by its environment.
func nameOf(caller local.Caller) string {
	name := userName(strconv.FormatUint(uint64(caller.UID), 10))
	// The login's user stays the same through sudo. A process with no login has -1, unsigned.
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/loginuid", caller.PID))
	if login, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 32); err == nil && login != int64(caller.UID) {
		name += " (logged in as " + userName(strconv.FormatInt(login, 10)) + ")"
	}
	return name
}

func userName(id string) string {
	if known, err := user.LookupId(id); err == nil {
		return known.Username
	}
	return "user " + id
}

// Departure implements [api.Evictor].
func (a *agent) Departure(uid string) api.Departure {
	// After a restart, a pod is not listed until its runtime has answered.
	answered := !slices.ContainsFunc(a.followers, func(f follower) bool { return !f.Answered() })
	_, listed := a.roster.Get(uid)
	_, underway := a.ledger.underwayFor(uid)
	return api.Departure{Gone: answered && !listed && !underway}
}
