package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

const (
	// outagePatience is how long a kill waits for an API server that is known not to answer.
	outagePatience = 100 * time.Millisecond
	// echoPatience is how long a kill waits for the deletion to show on the watch.
	echoPatience = time.Second
	echoLook     = 2 * time.Millisecond
	// kubeletHeadStart covers the second between two of a kubelet's looks at the containers.
	// It removes their logs too, which the agent cannot.
	kubeletHeadStart = 2 * time.Second
)

// manager implements [runtime.Manager] for one pod, which it still knows once it has left the node.
type manager struct {
	runtime *Runtime
	held    *heldPod
}

// Dismiss asks the Eviction API if there is a grace, and otherwise deletes the pod.
func (m manager) Dismiss(ctx context.Context, dismissal runtime.Dismissal) error {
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
		if v.firstErr == nil {
			m.awaitEcho(ctx)
		}
		return v.firstErr
	case <-ctx.Done():
		return fmt.Errorf("delete the pod: %w", ctx.Err())
	}
}

// awaitEcho gives the kubelet, which has a watch like the agent's, time to hear of the deletion.
// If it saw the containers end first, it would restart them.
func (m manager) awaitEcho(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, echoPatience)
	defer cancel()
	for ; ctx.Err() == nil; wait.Sleep(ctx, echoLook) {
		m.runtime.mu.Lock()
		heard := m.held.pod.Terminating || m.held.deleted
		m.runtime.mu.Unlock()
		if heard {
			return
		}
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

// Remove keeps a pod that was killed from coming back, and waits until it is cleared away.
func (m manager) Remove(ctx context.Context, uid string) error {
	r := m.runtime
	r.victims.keepDown(uid)
	r.mu.Lock()
	r.release(m.held)
	id := m.held.id
	var paths []string
	for _, directory := range m.held.entry.Target.Directories {
		// Logs and etc-hosts, which has no name, stay until the kubelet's next collection.
		if directory.Kind != stats.KindLogs && directory.Name != "" {
			paths = append(paths, directory.Path)
		}
	}
	r.mu.Unlock()
	r.podsDue.send()

	ctx, cancel := context.WithCancel(ctx)
	removed := make(chan error, 1)
	go func() { removed <- r.removeLeftContainers(ctx, uid, id) }()
	err := cri.AwaitCleared(ctx, paths)
	cancel()
	if removeErr := <-removed; err != nil {
		return errors.Join(err, removeErr)
	}
	return nil
}

// removeLeftContainers makes up for a kubelet that saw a victim's containers end before it had
// dealt with the deletion, and so keeps them until its next collection, up to a minute later.
// It waits for the pod's last status, which the kubelet takes from those containers.
func (r *Runtime) removeLeftContainers(ctx context.Context, uid, id string) error {
	for r.active(uid) && ctx.Err() == nil {
		wait.Sleep(ctx, revivalLook)
	}
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(kubeletHeadStart):
		return r.config.CRI.RemoveDeadContainers(ctx, id)
	}
}
