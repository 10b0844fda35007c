// Package kube runs beside a kubelet. It follows the node's pods into the store, evicts them
// through the API server, and reports pressure as conditions, taints and events.
package kube

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// component is how the agent signs its requests and events.
const component = "evictd"

// Config is what the runtime works with.
type Config struct {
	// Kubeconfig is empty in a pod.
	Kubeconfig, NodeName string
	Hierarchy            cgroups.Hierarchy
	NodeCgroup, RunDir   string
	Pods                 *runtime.Store
	CRI                  *cri.Client
	// Used is told of the images that containers have.
	Used func(images ...string)
	// Settings returns those that are in effect.
	Settings func() Settings
	// Admit judges a pod that has just arrived.
	Admit func(pod.Pod) admission.Verdict
	// Disk returns the last measurement of a pod.
	Disk func(uid string) stats.Disk
	// Moved is called when a daemon has first answered, and when the layout has changed.
	Moved func()
	Log   *slog.Logger
}

// Settings are what a reload can change.
type Settings struct {
	RootDir              string
	MemoryTaintEffect    string
	ProtectingNamespaces []string
	DryRun               bool
}

// Runtime is safe for concurrent use. While the API server does not answer, the pods stay as
// they were last seen and can still be killed.
type Runtime struct {
	config  Config
	client  *client
	health  health
	node    *nodeReporter
	events  *eventRecorder
	victims *victims

	// podsDue asks for a look at the pods' cgroups, and containersDue for a list from CRI.
	podsDue, containersDue nudge
	// sizing means that every pod's disk usage is wanted, and stale that all entries are out of date.
	sizing, stale atomic.Bool
	// seen belongs to the caller of Observe.
	seen observed

	mu sync.Mutex
	// pods is keyed by the UID of the API object.
	pods map[string]*heldPod
	// files is keyed by the UID that the kubelet gave.
	files map[string]files
	// cutOff means that the API server cannot be reached.
	cutOff bool
	owners refusedOwners
}

// New returns a runtime that contacts nobody until it runs.
func New(config Config) (*Runtime, error) {
	c, err := newClient(config.Kubeconfig, config.NodeName)
	if err != nil {
		return nil, err
	}
	r := &Runtime{
		config: config, client: c, podsDue: newNudge(), containersDue: newNudge(), pods: map[string]*heldPod{},
		files: map[string]files{}, owners: refusedOwners{},
	}
	r.health.faults[podWatch], r.health.faults[containerList] = errNoAnswerYet, errNoAnswerYet
	dryRun := func() bool { return config.Settings().DryRun }
	r.events = newEventRecorder(c, dryRun, config.Log)
	r.node = &nodeReporter{client: c, events: r.events, health: &r.health, due: newNudge()}
	r.victims = newVictims(r, dryRun)
	return r, nil
}

// Run works until the context ends. Conditions and taints stay as they are then, so that a
// restart does not open the node.
func (r *Runtime) Run(ctx context.Context) {
	pods := stream[*corev1.PodList]{
		client: r.client, resource: "pods", field: "spec.nodeName", newList: func() *corev1.PodList { return &corev1.PodList{} },
		listed: r.replacePods, report: r.reportWatch,
	}
	var lanes sync.WaitGroup
	pods.changed = r.podChanged(ctx, &lanes)
	r.victims.resume()
	r.containersDue.send()
	for _, lane := range []func(context.Context){pods.run, r.followCgroups, r.followContainers, r.node.run, r.events.run, r.victims.run} {
		lanes.Go(func() { lane(ctx) })
	}
	lanes.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.pods {
		r.release(p)
	}
}

func (r *Runtime) reportWatch(err error) {
	first := r.health.set(podWatch, err)
	r.mu.Lock()
	changed := r.cutOff != (err != nil)
	r.cutOff = err != nil
	r.mu.Unlock()
	if changed {
		r.Resync()
	}
	if first {
		r.config.Moved()
	}
}

// Resync describes every pod anew, as is due when the settings have changed.
func (r *Runtime) Resync() {
	r.stale.Store(true)
	r.podsDue.send()
}

// Answered reports whether the API server and the container runtime have been asked, with any result.
func (r *Runtime) Answered() bool { return r.health.answered() }

// Check says what is wrong with the connection to the API server, if anything.
func (r *Runtime) Check() error { return r.health.fault(podWatch, nodeWatch, nodeReport) }

// CheckContainers says what is wrong with the connection to the container runtime, if anything.
func (r *Runtime) CheckContainers() error { return r.health.fault(containerList) }

// Layout returns where the kubelet and the container runtime keep things.
func (r *Runtime) Layout() runtime.Layout { return r.health.currentLayout() }

// Warnings says what an operator would not expect of the pods.
func (r *Runtime) Warnings() []string {
	warnings := append(r.podWarnings(), r.victims.warnings()...)
	if err := r.CheckContainers(); err != nil && !errors.Is(err, errNoAnswerYet) {
		warnings = append(warnings, fmt.Sprintf("the layers of new containers are not counted: %v", err))
	}
	return warnings
}
