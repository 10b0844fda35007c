package systemd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	listInterval = 2 * time.Second
	// hurriedInterval is the least time between lists when a threshold is near.
	hurriedInterval = 100 * time.Millisecond
)

type heldPod struct {
	match
	id    uint64
	found stats.Instant
	entry runtime.Entry
}

// Runtime is safe for concurrent use.
type Runtime struct {
	env runtime.Env
	// bus is nil on a host without systemd, where only cgroups can be opted in.
	bus  *Bus
	boot uuid.UUID
	// localPods is the cgroup of the local runtime's pods, which no rule reaches.
	localPods       string
	listDue, busDue wait.Signal

	// listing is held for the whole of a list, which alone changes held.
	listing sync.Mutex
	held    map[string]*heldPod

	mu       sync.Mutex
	stopping map[string]bool
	// stoppingAt is when that was asked, since a name may since have passed to a new pod.
	stoppingAt stats.Instant
	busErr     error
	// dependents has, for each unit that may be evicted, the others that would stop with it.
	dependents map[string][]string
}

// Resync implements [runtime.Runtime]. A pod that no rule matches is no candidate by the time it returns.
func (r *Runtime) Resync() {
	r.list(func() []runtime.SystemdPod { return r.env.Settings().SystemdPods })
}

// observe lists sooner while a threshold is near, so that a unit which has just started is ranked.
func (r *Runtime) observe(seen runtime.Observation) {
	if slices.ContainsFunc(seen.Measure, func(m eviction.Measurement) bool { return m.UID == "" && m.MaxAge < time.Second }) {
		r.listDue.Send()
		r.busDue.Send()
	}
}

// Run implements [runtime.Runtime].
func (r *Runtime) Run(ctx context.Context) {
	var asking sync.WaitGroup
	if r.bus != nil {
		asking.Go(func() { r.followDependents(ctx) })
		asking.Go(func() {
			repeat(ctx, r.busDue, 5*hurriedInterval, func() {
				asked := stats.Now()
				stopping, err := r.bus.stopping(ctx)
				r.mu.Lock()
				defer r.mu.Unlock()
				r.stopping, r.stoppingAt, r.busErr = stopping, asked, err
			})
		})
	}
	repeat(ctx, r.listDue, hurriedInterval, r.Resync)
	asking.Wait()
	r.list(func() []runtime.SystemdPod { return nil }) // This closes the pods' cgroups.
}

func repeat(ctx context.Context, due wait.Signal, least time.Duration, do func()) {
	for do(); wait.Sleep(ctx, least) == nil && due.Wait(ctx, listInterval-least) == nil; {
		do()
	}
}

// Status implements [runtime.Runtime]. The pods come from the cgroup tree, and so are never stale.
func (r *Runtime) Status() runtime.Status {
	if r.bus == nil && slices.ContainsFunc(r.env.Settings().SystemdPods, func(rule runtime.SystemdPod) bool { return rule.Unit != "" }) {
		return runtime.Status{Err: errors.New("units cannot be pods, since systemd is not running or the agent is not root")}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return runtime.Status{Err: r.busErr}
}

// list reads the rules under its lock, or a slow list could undo a reload.
func (r *Runtime) list(rules func() []runtime.SystemdPod) {
	r.listing.Lock()
	defer r.listing.Unlock()
	r.mu.Lock()
	stopping, stoppingAt := r.stopping, r.stoppingAt
	r.mu.Unlock()

	held := map[string]*heldPod{}
	for _, m := range findMatches(r.env.Hierarchy, rules(), r.bus != nil, r.localPods) {
		p := r.hold(m)
		if p == nil {
			continue
		}
		held[m.cgroup] = p
		if entry := r.describe(p, stopping[m.unit] && p.found < stoppingAt); !entry.Same(p.entry) {
			p.entry = entry
			r.env.Put(entry)
		}
	}
	for cgroup, p := range r.held {
		if held[cgroup] != p {
			r.env.Pods.Delete(p.entry.Pod.UID)
			p.entry.Target.Cgroups[0].Close()
		}
	}
	r.held = held
}

// hold returns the pod in a matched cgroup, or nil if it has no process.
func (r *Runtime) hold(m match) *heldPod {
	group, err := r.env.Hierarchy.Open(m.cgroup)
	if err != nil {
		return nil
	}
	id, err := group.ID()
	if empty, emptyErr := group.Empty(); empty || errors.Join(err, emptyErr) != nil {
		group.Close()
		return nil
	}
	if p := r.held[m.cgroup]; p != nil && p.id == id {
		group.Close()
		p.match = m
		return p
	}
	// A restarted unit has a new cgroup, and so is a new pod.
	p := &heldPod{match: m, id: id, found: stats.Now(), entry: runtime.Entry{Started: time.Now().UTC(), Handle: runtime.Handle{ID: m.unit}, Supervised: m.unit != ""}}
	p.entry.Pod.UID = uuid.NewSHA1(r.boot, fmt.Appendf(nil, "%s %d", m.cgroup, id)).String()
	p.entry.Pod.Protected = isVital(m.cgroup) || group.HoldsVitalProcess()
	p.entry.Target = stats.Target{UID: p.entry.Pod.UID, Cgroups: cgroups.Set{group}, OutsideAllocatable: true}
	return p
}

func (r *Runtime) describe(p *heldPod, stopping bool) runtime.Entry {
	entry := p.entry
	entry.Pod = pod.Pod{
		Ref: pod.Ref{Name: p.name(), Namespace: Name, UID: entry.Pod.UID}, Runtime: Name,
		Priority: p.rule.Priority, QoS: pod.MemoryQoS(p.rule.Requests, pod.Resources{}), Requests: p.rule.Requests,
		GracePeriod: p.rule.GracePeriod, Protected: entry.Pod.Protected, Terminating: stopping,
	}
	entry.Target.Directories = nil
	for _, directory := range p.charged() {
		entry.Target.Directories = append(entry.Target.Directories,
			stats.Directory{Path: directory, Kind: "charged", Kept: true, Resolve: true})
	}
	return entry
}

// Stop implements [runtime.Runtime]. The handle's ID is the unit, if the pod is one.
func (r *Runtime) Stop(ctx context.Context, victim runtime.Victim) error {
	entry, listed := r.env.Pods.Get(victim.Pod.UID)
	if !listed || victim.Stopped {
		return nil
	}
	// Units are stopped by name, which is this pod's only while its cgroup has a process.
	empty, err := entry.Target.Cgroups.Empty()
	switch {
	case empty || err != nil:
		return err
	case entry.Pod.Terminating:
		return nil // A second job would cancel the rest of a restart.
	case victim.ID != "":
		if err = r.bus.stop(ctx, victim.ID); err == nil {
			return nil
		}
	}
	if victim.Grace > 0 { // A unit still gets its warning if systemd fails.
		err = errors.Join(err, entry.Target.Cgroups.Signal(unix.SIGTERM))
	}
	return err
}

// Remove implements [runtime.Runtime]. Nothing of a unit's is ever deleted.
func (r *Runtime) Remove(context.Context, runtime.Victim) error {
	r.Resync()
	return nil
}
