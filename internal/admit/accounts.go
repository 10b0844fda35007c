package admit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/admit/quota"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/pod"
)

// syncTimeout is how long an admission waits for a daemon's first list of its pods.
const syncTimeout = time.Second

// rules are empty where an API server has applied its own to every pod.
func (a *Admitter) rules() admission.Rules {
	if a.Runtimes.First(func(i *runtime.Instance) bool { return !i.Orchestrated }) == nil {
		return admission.Rules{}
	}
	return a.Settings().Admission
}

// charged lists the pods that count against a quota. A local pod's namespace is its user's
// free choice, so it is charged to the user instead.
func (a *Admitter) charged() (running []quota.Running) {
	for _, entry := range a.Pods.List() {
		// The store lags behind a pod's end, and the next pod may be waiting for its place.
		if ended, _ := entry.Target.Cgroups.Empty(); ended {
			continue
		}
		switch {
		case entry.Instance.Orchestrated:
		case entry.User != nil:
			running = append(running, quota.Running{Pod: entry.Pod, Account: admission.UserAccount(*entry.User)})
		default:
			running = append(running, quota.Running{Pod: entry.Pod, Account: namespaceOf(entry.Pod)})
		}
	}
	return running
}

func namespaceOf(p pod.Pod) admission.Account {
	return admission.Account{Namespace: cmp.Or(p.Namespace, "default")}
}

// checkDaemons says why a namespace may have pods that the store lacks.
func (a *Admitter) checkDaemons(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	for _, instance := range a.Runtimes.All {
		if instance.Orchestrated {
			continue
		}
		_ = wait.Poll(ctx, syncTimeout/50, func() bool { return !instance.Status().Pending })
		if status := instance.Status(); status.Stale {
			return fmt.Errorf("cannot check the quota, as the pods of %s are not known: %w", instance.Label, status.Err)
		}
	}
	return nil
}

// Quotas returns where each namespace and user that a quota bounds stands.
func (a *Admitter) Quotas() []quota.Standing { return a.book.Standings(a.rules()) }

// resized returns the running pod that has the ID, as it would be after the change.
func (a *Admitter) resized(id string, change Resize) (admission.Candidate, bool) {
	running := a.charged()
	i := slices.IndexFunc(running, func(p quota.Running) bool { return strings.HasPrefix(p.Pod.UID, id+"-") })
	if i < 0 {
		return admission.Candidate{}, false
	}
	p := running[i].Pod
	if change.Limit > 0 {
		if p.Requests.Memory == p.Limits.Memory {
			p.Requests.Memory = change.Limit // The limit stood in for it.
		}
		p.Limits.Memory = change.Limit
	}
	if change.Request > 0 {
		p.Requests.Memory = change.Request
	}
	p.QoS = pod.MemoryQoS(p.Requests, p.Limits)
	return admission.Candidate{Pod: p, Fixed: true}, true
}
