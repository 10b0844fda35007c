package agent

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/admit/quota"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// listPatience is how long an admission waits for a daemon's first list of its pods.
const listPatience = time.Second

// keepQuota opens the book, and shows it each change to the store.
func (a *agent) keepQuota(ctx context.Context, rosterChanged <-chan struct{}) {
	a.book = quota.Open(quota.Config{
		File: filepath.Join(a.dirs.run, "reservations.json"), Running: a.charged, Now: stats.Now, Log: a.Log.Logger,
	})
	a.workers.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-rosterChanged:
				a.book.Settle()
			}
		}
	})
}

// rules are empty where an API server has applied its own to every pod.
func (a *agent) rules() admission.Rules {
	if a.Settings.OnlyKubernetes() {
		return admission.Rules{}
	}
	return a.current.Load().settings.Admission
}

// charged lists the pods that count against a quota. A local pod's namespace is its user's
// free choice, so it is charged to the user instead.
func (a *agent) charged() (running []quota.Running) {
	for _, entry := range a.roster.List() {
		// The store lags behind a pod's end, and the next pod may be waiting for its place.
		if ended, _ := entry.Target.Cgroups.Empty(); ended {
			continue
		}
		switch entry.Pod.Runtime {
		case kube.Name:
		case local.Name:
			running = append(running, quota.Running{Pod: entry.Pod, Account: admission.UserAccount(entry.User)})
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
func (a *agent) checkDaemons(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	for _, f := range a.followers {
		if _, isGate := f.following.(nriFollower); isGate || f.name == kube.Name {
			continue
		}
		for !f.Answered() && ctx.Err() == nil {
			time.Sleep(listPatience / 50)
		}
		if err := f.Check(); err != nil {
			return fmt.Errorf("cannot check the quota, as the pods of %s are not known: %w", f.name, err)
		}
	}
	return nil
}

// resized returns the running pod that has the ID, as it would be after the change.
func (a *agent) resized(id string, change admit.Resize) (admission.Candidate, bool) {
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
