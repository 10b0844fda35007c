// Package kube runs beside a kubelet. It follows the node's pods into the store, evicts them
// through the API server, and reports pressure as conditions, taints and events.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/sys/wait"
)

// component is how the agent signs its requests and events.
const component = "evictd"

// Runtime is safe for concurrent use. While the API server does not answer, the pods stay as
// they were last seen and can still be killed.
type Runtime struct {
	env        runtime.Env
	nodeCgroup string
	cri        *cri.Client
	client     *client
	health     health
	node       *nodeReporter
	events     *eventRecorder
	reporters

	criSocket, imageSocket *movableSocket
	// placement is nil before the first check. fileCheck belongs to the goroutine that checks.
	placement atomic.Pointer[placement]
	fileCheck *wait.Call[error]

	// podsDue asks for a look at the pods' cgroups, and containersDue for a list from CRI.
	podsDue, containersDue wait.Signal
	// sizing means that every pod's disk usage is wanted, and stale that all entries are out of date.
	sizing, stale atomic.Bool
	// rejecting means that admission might reject a pod, or in a dry run say that it would.
	rejecting atomic.Bool
	gate      gate
	// seen belongs to the caller of observe.
	seen observed

	mu sync.Mutex
	// pods is keyed by the UID of the API object.
	pods map[string]*heldPod
	// files is keyed by the UID that the kubelet gave.
	files map[string]files
	// disconnected means that the API server cannot be reached.
	disconnected bool
}

// Run works until the context ends. Conditions and taints stay as they are then, so that a
// restart does not open the node.
func (r *Runtime) Run(ctx context.Context) {
	pods := stream[*corev1.PodList]{
		client: r.client, resource: "pods", field: "spec.nodeName", newList: func() *corev1.PodList { return &corev1.PodList{} },
		listed: r.replacePods, report: r.reportWatch,
	}
	var workers sync.WaitGroup
	pods.changed = r.podChanged(ctx, &workers)
	r.containersDue.Send()
	for _, worker := range []func(context.Context){pods.run, r.followCgroups, r.followContainers, r.node.run, r.events.run, r.status.run, r.renewer.run} {
		workers.Go(func() { worker(ctx) })
	}
	workers.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.pods {
		r.release(p)
	}
}

func (r *Runtime) reportWatch(err error) {
	first := r.health.set(podWatch, err)
	r.mu.Lock()
	changed := r.disconnected != (err != nil)
	r.disconnected = err != nil
	r.mu.Unlock()
	if changed {
		r.Resync()
	}
	if first {
		r.containersDue.Send()
		r.env.Monitor.Relayout()
	}
}

// Resync describes every pod anew, as is due when the settings have changed.
func (r *Runtime) Resync() {
	r.status.due.Send()
	r.stale.Store(true)
	r.podsDue.Send()
	r.containersDue.Send()
}

// Status implements [runtime.Runtime]. Its error is the API server's.
func (r *Runtime) Status() runtime.Status {
	faults, layout := r.health.read()
	err := cmp.Or(faults[podWatch], faults[nodeWatch], faults[nodeReport])
	return runtime.Status{Err: err, Pending: slices.Contains(faults[:], runtime.ErrNotSynced), Stale: err != nil, Layout: layout, Misplaced: r.misplaced()}
}

// checkContainers says what is wrong with the connection to the container runtime, if anything.
func (r *Runtime) checkContainers() error { return r.health.fault(containerList) }

// checkImages also keeps the collector from a runtime that may not be the kubelet's.
func (r *Runtime) checkImages() error { return cmp.Or(r.checkContainers(), r.misplaced()) }

// Warnings says what an operator would not expect of the pods.
func (r *Runtime) Warnings() []string {
	warnings := r.podWarnings()
	if err := r.checkContainers(); err != nil && !errors.Is(err, runtime.ErrNotSynced) {
		warnings = append(warnings, fmt.Sprintf("the layers of new containers are not counted: %v", err))
	}
	if err := r.misplaced(); err != nil && !errors.Is(err, runtime.ErrNotSynced) {
		warnings = append(warnings, fmt.Sprintf("not ready, and evicting nobody for disk or inodes: %v", err))
	}
	return warnings
}
