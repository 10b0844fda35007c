package kube

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/runtime/roster"
	"github.com/evictd/evictd/stats"
)

// outagePatience is how long a kill waits for an API server that is known not to answer.
const outagePatience = 100 * time.Millisecond

// manager implements [roster.Manager] for one pod, which it still knows once it has left the node.
type manager struct {
	runtime *Runtime
	held    *heldPod
}

// Dismiss asks the Eviction API if there is a grace, and otherwise deletes the pod.
func (m manager) Dismiss(ctx context.Context, dismissal roster.Dismissal) error {
	r := m.runtime
	r.mu.Lock()
	p := *m.held
	containerCgroups, cutOff := r.files[p.id].cgroups, r.cutOff
	r.mu.Unlock()
	// The containers are measured while they are there.
	evicted := podEvent(p.pod, corev1.EventTypeWarning, reasonEvicted, dismissal.Message)
	evicted.annotations = r.offenders(p.description, containerCgroups, dismissal.Signal)

	if dismissal.Grace > 0 {
		err := r.client.evict(ctx, p.pod.Ref, dismissal.Grace)
		if err == nil {
			m.announce(evicted)
		}
		return err
	}
	// As with the kubelet, a pod that passes its own limit was not disrupted: a Job counts it as failed.
	disrupted := !strings.HasSuffix(string(dismissal.Signal), ".limit") && !p.pod.Terminating
	v := r.victims.condemn(verdict{Pod: p.pod.Ref, Message: dismissal.Message, Disrupted: disrupted}, time.Time{}, dismissal.Note)
	defer m.announce(evicted)
	if cutOff {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, outagePatience)
		defer cancel()
	}
	select {
	case <-v.tried:
		return v.firstErr
	case <-ctx.Done():
		return fmt.Errorf("delete the pod: %w", ctx.Err())
	}
}

func (m manager) announce(evicted event) {
	m.runtime.mu.Lock()
	defer m.runtime.mu.Unlock()
	if !m.held.announced {
		m.held.announced = true
		m.runtime.events.record(evicted)
	}
}

// Remove keeps a pod that was killed from coming back, and waits for the kubelet to clear it away.
func (m manager) Remove(ctx context.Context, uid string) error {
	r := m.runtime
	r.victims.keepDown(uid)
	r.mu.Lock()
	r.release(m.held)
	var paths []string
	for _, directory := range m.held.entry.Target.Directories {
		// Logs and etc-hosts, which has no name, stay until the kubelet's next collection.
		if directory.Kind != stats.KindLogs && directory.Name != "" {
			paths = append(paths, directory.Path)
		}
	}
	r.mu.Unlock()
	r.podsDue.send()
	return cri.AwaitCleared(ctx, paths)
}
