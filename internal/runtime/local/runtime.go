// Package local is the runtime that needs nothing but Linux. A pod is a process
// that asked to be one, with its descendants, a cgroup and a scratch directory.
package local

import (
	"context"
	"path"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/systemd"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	maxPods       = 4096
	recordVersion = 1
	// podPrefix starts the names of a pod's cgroup and scratch directory.
	podPrefix = "pod-"
)

// record is what finds a pod again after a restart.
type record struct {
	Pod     pod.Pod   `json:"pod"`
	Owner   uint32    `json:"owner"`
	Charge  []string  `json:"charge,omitempty"`
	Started time.Time `json:"started"`
	Cgroup  string    `json:"cgroup"`
	// Scope means that the cgroup is the service manager's to remove.
	Scope bool `json:"scope,omitempty"`
	// PID is that of the command, or zero if it is not known.
	PID int `json:"pid,omitempty"`
}

type podState int

const (
	starting podState = iota
	live
	// ended pods have no process, and may still have scratch space.
	ended
)

type localPod struct {
	record
	// state and group are guarded by the runtime's mutex.
	state podState
	group *cgroups.Group

	// removing is held by whoever is deleting the remains.
	removing     sync.Mutex
	failedBefore bool
}

// Runtime is safe for concurrent use.
type Runtime struct {
	env runtime.Env
	// bus has systemd make the pods' cgroups. It is nil where the runtime makes them itself.
	bus             *systemd.Bus
	scratchInMemory bool
	unable          error
	// joining lets one pod start at a time, which bounds the threads that it takes.
	joining sync.Mutex
	charges chargeChecker

	mu   sync.Mutex
	pods map[string]*localPod
}

// release closes the cgroups of the pods, which run on.
func (r *Runtime) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.pods {
		if p.group != nil {
			p.group.Close()
		}
	}
}

func (r *Runtime) recordDir() string            { return filepath.Join(r.env.RunDir, "pods") }
func (r *Runtime) recordPath(uid string) string { return filepath.Join(r.recordDir(), uid+".json") }
func (r *Runtime) scratchDir() string           { return filepath.Join(r.env.StateDir, "scratch") }
func (r *Runtime) scratchPath(uid string) string {
	return filepath.Join(r.scratchDir(), podPrefix+uid)
}

func (r *Runtime) cgroupPath(uid string) string {
	return path.Join(r.env.Settings().NodeCgroup, runtime.LocalSlice, podPrefix+uid+".scope")
}

// enrol makes a pod live. The caller holds r.mu.
func (r *Runtime) enrol(p *localPod, group *cgroups.Group) {
	p.state, p.group = live, group
	directories := []stats.Directory{{Path: r.scratchPath(p.Pod.UID), Kind: "scratch"}}
	for _, charged := range p.Charge {
		directories = append(directories, stats.Directory{Path: charged, Kind: "charged", Kept: true, Owner: p.Owner})
	}
	// The retries of "evictd run", its status and the reason that it prints all go by an eviction.
	described := p.Pod
	described.Indivisible = true
	r.env.Put(runtime.Entry{
		Pod: described, Started: p.Started, User: &p.Owner,
		Target: stats.Target{
			UID: p.Pod.UID, Started: p.Started, Cgroups: cgroups.Set{group}, Directories: directories,
			ScratchInMemory: r.scratchInMemory, Ancestor: p.PID,
		},
	})
}

func (r *Runtime) find(uid string) (*localPod, *cgroups.Group) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.pods[uid]
	if p == nil || p.state != live {
		return p, nil
	}
	return p, p.group
}

// Stop implements [runtime.Runtime]. Nothing restarts a local pod.
func (r *Runtime) Stop(_ context.Context, victim runtime.Victim) error {
	if _, group := r.find(victim.Pod.UID); group != nil && victim.Grace > 0 {
		return group.Signal(unix.SIGTERM)
	}
	return nil
}

// Remove implements [runtime.Runtime].
func (r *Runtime) Remove(ctx context.Context, victim runtime.Victim) error {
	return r.remove(ctx, victim.Pod.UID)
}

// Status implements [runtime.Runtime]. Its error says why no pod could be started.
func (r *Runtime) Status() runtime.Status { return runtime.Status{Err: r.unable} }

// Resync implements [runtime.Runtime]. No setting that a reload changes bears on a local pod.
func (*Runtime) Resync() {}

// Warnings implements [runtime.Runtime].
func (*Runtime) Warnings() []string { return nil }
