package systemd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	listPeriod = 2 * time.Second
	// hurriedPeriod is the least time between lists when a threshold is near.
	hurriedPeriod = 100 * time.Millisecond
)

// Config is what the runtime works with.
type Config struct {
	Hierarchy cgroups.Hierarchy
	// Bus is nil on a host without systemd, where only cgroups can be opted in.
	Bus  *Bus
	Pods *runtime.Store
	// LocalPods is the cgroup of the local runtime's pods, which no rule reaches.
	LocalPods string
}

type heldPod struct {
	match
	id    uint64
	found stats.Instant
	entry runtime.Entry
}

// Runtime is safe for concurrent use.
type Runtime struct {
	config Config
	boot   uuid.UUID
	// Each of the two lanes, the cgroup tree and the bus, has its own signal to hurry.
	hurry [2]chan struct{}

	// listing is held for the whole of a list, which alone changes held.
	listing sync.Mutex
	held    map[string]*heldPod

	mu       sync.Mutex
	rules    []runtime.SystemdPod
	stopping map[string]bool
	// stoppingAt is when that was asked, since a name may since have passed to a new pod.
	stoppingAt stats.Instant
	busErr     error
	// units maps the UID of each pod that is a unit to its name.
	units map[string]string
}

// New returns a runtime that has no rules yet.
func New(config Config) (*Runtime, error) {
	bootID, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return nil, err
	}
	return &Runtime{
		config: config, boot: uuid.NewSHA1(uuid.Nil, bootID),
		hurry: [2]chan struct{}{make(chan struct{}, 1), make(chan struct{}, 1)},
	}, nil
}

// SetRules replaces the rules. A pod that none matches any more is no candidate
// by the time it returns.
func (r *Runtime) SetRules(rules []runtime.SystemdPod) {
	r.mu.Lock()
	r.rules = rules
	r.mu.Unlock()
	r.list()
}

// Hurry asks for a list soon, so that a unit which has just started is ranked.
func (r *Runtime) Hurry() {
	for _, hurry := range r.hurry {
		select {
		case hurry <- struct{}{}:
		default:
		}
	}
}

// Run keeps the store up to date until the context ends.
func (r *Runtime) Run(ctx context.Context) {
	var lanes sync.WaitGroup
	if r.config.Bus != nil {
		lanes.Go(func() {
			repeat(ctx, r.hurry[1], 5*hurriedPeriod, func() {
				asked := stats.Now()
				stopping, err := r.config.Bus.stopping(ctx)
				r.mu.Lock()
				defer r.mu.Unlock()
				r.stopping, r.stoppingAt, r.busErr = stopping, asked, err
			})
		})
	}
	repeat(ctx, r.hurry[0], hurriedPeriod, r.list)
	lanes.Wait()
}

func repeat(ctx context.Context, hurry <-chan struct{}, least time.Duration, do func()) {
	for {
		do()
		select {
		case <-ctx.Done():
			return
		case <-time.After(least):
		}
		select {
		case <-ctx.Done():
			return
		case <-hurry:
		case <-time.After(listPeriod - least):
		}
	}
}

// Close lets go of the pods, which run on.
func (r *Runtime) Close() { r.SetRules(nil) }

// Check says what is wrong with the connection to systemd, if anything.
func (r *Runtime) Check() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, rule := range r.rules {
		if rule.Unit != "" && r.config.Bus == nil {
			return errors.New("units cannot be pods, since systemd is not running or the agent is not root")
		}
	}
	return r.busErr
}

func (r *Runtime) list() {
	r.listing.Lock()
	defer r.listing.Unlock()
	r.mu.Lock()
	rules, stopping, stoppingAt := r.rules, r.stopping, r.stoppingAt
	r.mu.Unlock()

	held, units := map[string]*heldPod{}, map[string]string{}
	var changed []runtime.Entry
	for _, m := range findMatches(r.config.Hierarchy, rules, r.config.Bus != nil, r.config.LocalPods) {
		p := r.hold(m)
		if p == nil {
			continue
		}
		held[m.cgroup], units[p.entry.Pod.UID] = p, m.unit
		if entry := r.describe(p, stopping[m.unit] && p.found < stoppingAt); !entry.Same(p.entry) {
			p.entry = entry
			changed = append(changed, entry)
		}
	}

	r.mu.Lock()
	r.units = units
	r.mu.Unlock()
	for _, entry := range changed {
		r.config.Pods.Put(entry)
	}
	for cgroup, p := range r.held {
		if held[cgroup] != p {
			r.config.Pods.Delete(p.entry.Pod.UID)
			p.entry.Target.Cgroups[0].Close()
		}
	}
	r.held = held
}

// hold returns the pod in a matched cgroup, or nil if it has no process.
func (r *Runtime) hold(m match) *heldPod {
	group, err := r.config.Hierarchy.Open(m.cgroup)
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
	p := &heldPod{match: m, id: id, found: stats.Now(), entry: runtime.Entry{Started: time.Now().UTC(), Manager: r, Supervised: m.unit != ""}}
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

// Dismiss implements [runtime.Manager].
func (r *Runtime) Dismiss(ctx context.Context, dismissal runtime.Dismissal) error {
	uid, graceful := dismissal.UID, dismissal.Grace > 0
	entry, ok := r.config.Pods.Get(uid)
	if !ok {
		return nil
	}
	r.mu.Lock()
	unit := r.units[uid]
	r.mu.Unlock()
	// Units are stopped by name, which is this pod's only while its cgroup has a process.
	switch empty, err := entry.Target.Cgroups.Empty(); {
	case empty || err != nil:
		return err
	case entry.Pod.Terminating:
		return nil // A second job would cancel the rest of a restart.
	case unit != "":
		if err = r.config.Bus.stop(ctx, unit); err != nil && graceful {
			// The unit still gets its warning if systemd refuses.
			err = errors.Join(err, entry.Target.Cgroups.Signal(unix.SIGTERM))
		}
		return err
	case graceful:
		return entry.Target.Cgroups.Signal(unix.SIGTERM)
	default:
		return nil
	}
}

// Remove implements [runtime.Manager]. Nothing of a unit's is ever deleted.
func (r *Runtime) Remove(context.Context, string) error {
	r.list()
	return nil
}
