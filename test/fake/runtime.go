package fake

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Call is one call that the evictor made to the runtime.
type Call struct {
	// Method is "Stop", "Remove" or "KeepDown".
	Method string
	runtime.Victim
	answer chan error
}

// Answer lets the call return.
func (c Call) Answer(err error) { c.answer <- err }

// Runtime has pods whose cgroups are plain files, so that nothing is ever signalled. Each call to
// it waits for the test's answer.
type Runtime struct {
	t     *testing.T
	env   runtime.Env
	mount string
	calls map[string]chan Call

	mu     sync.Mutex
	status runtime.Status
	ended  []pod.Ref
}

func (r *Runtime) call(ctx context.Context, method string, victim runtime.Victim) error {
	call := Call{method, victim, make(chan error, 1)}
	select {
	case r.calls[method] <- call:
	case <-ctx.Done():
	}
	select {
	case err := <-call.answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Await returns the next call of the method.
func (r *Runtime) Await(method string) Call {
	r.t.Helper()
	select {
	case call := <-r.calls[method]:
		return call
	case <-time.After(timeout):
		r.t.Fatalf("%s was not called", method)
		return Call{}
	}
}

// Add lists a pod that has a process, and whose name, UID and handle are all the name.
func (r *Runtime) Add(name string, edits ...func(*runtime.Entry)) pod.Ref {
	r.t.Helper()
	Check(r.t, os.MkdirAll(filepath.Join(r.mount, name), 0o700))
	for file, text := range map[string]string{"cgroup.events": "populated 1\n", "cgroup.procs": "", "cgroup.kill": "", "cgroup.freeze": "0\n"} {
		Check(r.t, os.WriteFile(filepath.Join(r.mount, name, file), []byte(text), 0o600))
	}
	group, err := r.env.Hierarchy.Open("/" + name)
	Check(r.t, err)
	r.t.Cleanup(group.Close)
	entry := runtime.Entry{
		Pod:    pod.Pod{Ref: pod.Ref{Name: name, Namespace: "default", UID: name}, Runtime: "fake", QoS: pod.BestEffort},
		Handle: runtime.Handle{ID: name}, Target: stats.Target{UID: name, Cgroups: cgroups.Set{group}},
	}
	for _, edit := range edits {
		edit(&entry)
	}
	r.env.Put(entry)
	return entry.Pod.Ref
}

// Write sets a file of the pod's cgroup.
func (r *Runtime) Write(name, file, text string) {
	r.t.Helper()
	Check(r.t, os.WriteFile(filepath.Join(r.mount, name, file), []byte(text), 0o600))
}

// Killed reports whether the pod's cgroup.kill has been written to.
func (r *Runtime) Killed(name string) bool {
	text, _ := os.ReadFile(filepath.Join(r.mount, name, "cgroup.kill"))
	return len(text) > 0
}

// Frozen reports whether the pod's cgroup.freeze is set.
func (r *Runtime) Frozen(name string) bool {
	text, _ := os.ReadFile(filepath.Join(r.mount, name, "cgroup.freeze"))
	return len(text) > 0 && text[0] == '1'
}

// End ends a pod's processes, and takes it out of the store.
func (r *Runtime) End(name string) {
	r.t.Helper()
	file, err := os.OpenFile(filepath.Join(r.mount, name, "cgroup.events"), os.O_WRONLY, 0)
	Check(r.t, err)
	_, err = file.WriteString("populated 0\n") // In place, so that no reader finds it empty.
	Check(r.t, errors.Join(err, file.Close()))
	r.env.Pods.Delete(name)
}

// SetStatus changes how the daemon is doing.
func (r *Runtime) SetStatus(status runtime.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// SetLeftovers gives the runtime ended pods to clear away.
func (r *Runtime) SetLeftovers(ended ...pod.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = ended
}

// Status implements [runtime.Runtime].
func (r *Runtime) Status() runtime.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.status
}

// Leftovers implements [runtime.Leftovers].
func (r *Runtime) Leftovers() []pod.Ref {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ended
}

// HasLeftovers implements [runtime.Leftovers].
func (r *Runtime) HasLeftovers() bool { return len(r.Leftovers()) > 0 }

// Stop implements [runtime.Runtime].
func (r *Runtime) Stop(ctx context.Context, v runtime.Victim) error { return r.call(ctx, "Stop", v) }

// Remove implements [runtime.Runtime].
func (r *Runtime) Remove(ctx context.Context, v runtime.Victim) error {
	return r.call(ctx, "Remove", v)
}

// Run implements [runtime.Runtime].
func (*Runtime) Run(context.Context) {}

// Resync implements [runtime.Runtime].
func (*Runtime) Resync() {}

// Warnings implements [runtime.Runtime].
func (*Runtime) Warnings() []string { return nil }
