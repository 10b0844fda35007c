// Package evictor is the one owner of an eviction, whatever the runtime. The core decides who
// goes and when. The evictor stores each such decision as a record with a phase, and attempts
// the phases in turn until the pod has gone, across failures and restarts.
package evictor

import (
	"cmp"
	"context"
	"log/slog"
	goruntime "runtime"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/evictor/freezer"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/hooks"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

// Config is what an evictor works with.
type Config struct {
	Pods     *runtime.Store
	Runtimes *runtime.Set
	Freezer  *freezer.Freezer
	History  *journal.History
	// RunDir has the checkpoint, which holds for the boot that BootID names.
	RunDir, BootID string
	// Images is told of a victim's images, which are kept for when it comes back.
	Images *gc.Usage
	// MakeRoom lets a daemon write on a disk that is full.
	MakeRoom func()
	// ForgetTrends drops the rates that were measured with a victim running.
	ForgetTrends func()
	// WriterOf returns where a pod has lately written most, and which process may have done so.
	WriterOf func(uid string) (pid int, path string)
	// Draining reports whether an order that is part of a drain still holds.
	Draining func() bool
	// Hooks returns those that are in effect, and CallHook publishes an event and runs one with it.
	Hooks    func() []hooks.Hook
	CallHook func(context.Context, hooks.Hook, events.Event) eviction.HookStatus
	// Wake asks the controller for a Step.
	Wake    wait.Signal
	Spawn   func(func())
	Metrics *metrics.Metrics
	Publish func(events.Event)
	Log     *slog.Logger
}

// Evictor is safe for concurrent use, but Feed, Apply and Checkpoint are the controller's alone.
type Evictor struct {
	Config
	life context.Context
	// unthawed has the UIDs of the pods whose thaw failed, to be tried at each Step.
	unthawed []string
	saved    stats.Instant
	// takenOver is a file of an earlier release, to be removed once the checkpoint has its content.
	takenOver string
	hookSlots chan struct{}

	mu      sync.Mutex
	records map[string]*record
	// changed is broadcast when an eviction is announced, denied or finished.
	changed sync.Cond
	// dirty means that the checkpoint lacks a change to the records.
	dirty   bool
	saveErr error
	// These wait for the next Step, and fed has the orders that are in the present one.
	outcomes    []eviction.Outcome
	orders, fed []order
	rejected    map[string]*record
	rejections  []eviction.Rejection
}

// Feed adds to a Step's input what has come in since the last.
func (e *Evictor) Feed(input *eviction.Input) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, o := range e.orders {
		input.Requests = append(input.Requests, o.Request)
	}
	input.Outcomes, input.Rejections = append(input.Outcomes, e.outcomes...), e.rejections
	e.fed, e.orders, e.outcomes, e.rejections = e.orders, nil, nil, nil
}

// Apply acts on a Step's decision. All its evictions are stored before the first begins, so that
// a restart finishes each; the checkpoint is in memory, and does not hold up a kill. It returns
// what is to be published of the decision, which may start hooks and so comes after the acting.
func (e *Evictor) Apply(state *eviction.State, decision eviction.Decision, dryRun bool) (announce func()) {
	for _, finished := range decision.Finished { // Its worker may end without a thaw.
		e.unthawed = append(e.unthawed, finished.Pod.UID)
	}
	e.unthawed = slices.DeleteFunc(e.unthawed, func(uid string) bool { return e.Freezer.Thaw(uid) == nil })
	var announcements []func()
	for _, settled := range state.Settled() {
		announcements = append(announcements, func() { e.amend(settled) })
	}
	var down []*runtime.Instance
	if len(decision.Actions) > 0 { // Before the lock, which a runtime may take while it holds its own.
		down = slices.DeleteFunc(slices.Clone(e.Runtimes.All), func(i *runtime.Instance) bool { return !i.Status().Stale })
	}
	e.mu.Lock()
	ordered := make(map[string]*record, len(e.fed))
	for _, o := range e.fed {
		ordered[o.UID] = e.underway(o.UID)
	}
	// A Step may finish a pod's eviction and begin another, or finish one that it has just carried on.
	finish := func(evictedAgain bool) {
		for _, finished := range decision.Finished {
			again := func(a eviction.Action) bool { return a.Kind == eviction.Evict && a.Pod.UID == finished.Pod.UID }
			if slices.ContainsFunc(decision.Actions, again) == evictedAgain {
				announcements = append(announcements, e.finish(finished))
			}
		}
	}
	finish(true)
	stopping := map[string]bool{}
	for _, action := range decision.Actions {
		if r := e.intend(action, dryRun); r != nil {
			stopping[r.UID], ordered[r.UID] = true, r
			r.Unreachable = r.Unreachable || slices.ContainsFunc(down, r.belongsTo)
			announcements = append(announcements, func() { e.announceStop(r, action) })
		}
	}
	finish(false)
	e.mu.Unlock()
	if len(stopping) > 0 {
		e.saveBriefly(state)
	}
	actions := gainersFirst(decision)
	freezeOrThaw := func(ofVictims bool) {
		for _, action := range actions {
			if (action.Kind == eviction.Freeze || action.Kind == eviction.Thaw) && stopping[action.Pod.UID] == ofVictims {
				announcements = append(announcements, e.freezeOrThaw(action))
			}
		}
	}
	// A victim is frozen before its hook starts, and not after its worker has thawed it.
	freezeOrThaw(true)
	if e.startWorkers(dryRun) {
		goruntime.Gosched() // Or the kill may wait for the controller's processor.
	}
	freezeOrThaw(false)
	for _, action := range decision.Actions {
		if action.Kind == eviction.KillProcess {
			e.Spawn(func() { e.killProcess(action) })
		}
	}
	return func() {
		for _, announce := range announcements {
			announce()
		}
		for _, o := range e.fed {
			o.taken <- ordered[o.UID]
		}
	}
}

// intend records what an action asks of an eviction, and leaves it for a new worker. It needs e.mu held.
func (e *Evictor) intend(action eviction.Action, dryRun bool) *record {
	uid := action.Pod.UID
	r := e.underway(uid)
	switch {
	case action.Kind == eviction.Delete:
		e.intendDeletion(action)
		return nil
	case action.Kind == eviction.Evict, action.Kind == eviction.Stop && r == nil:
		r = &record{Eviction: Eviction{Record: journal.Record{Time: time.Now().UTC(), Action: journal.Evict, Ref: action.Pod, DryRun: dryRun}}}
		e.add(r)
	case action.Kind != eviction.Stop:
		return nil
	}
	hook := cmp.Or(action.Hook, r.hookStatus())
	if r.Message += action.Why; action.Reason != nil {
		r.Signal, r.Reason, r.GraceSeconds = action.Signal, journal.Abridge(action.Reason), action.Grace.Seconds()
	}
	if r.setHookStatus(hook); action.Hook == "" {
		r.abandonHook()
	}
	if r.asked = action.Ask; r.Phase.stopped() { // The core has not heard, as after a restart.
		e.reportProgress(r)
		return r
	}

	entry, listed := e.Pods.Get(uid)
	if listed {
		r.adopt(entry)
	}
	switch {
	case action.Hook == eviction.HookRunning && r.Phase == BeforeEviction: // Its worker goes on.
		return r
	case action.Hook == eviction.HookRunning:
		r.enter(BeforeEviction)
	case action.Ask && !dryRun:
		r.enter(Asking)
	case action.Grace > 0:
		r.enter(Terminating)
	case r.Phase != Killing:
		r.enter(Killing)
		// As with the kubelet, a pod that passes its own limit was not disrupted: a Job counts it as failed.
		overLimit := r.Signal == eviction.PodStorageLimit || r.Signal == eviction.ContainerStorageLimit || r.Signal == eviction.VolumeLimit
		r.Disrupted, r.Killed = !overLimit && !entry.Pod.Terminating, listed && entry.Pod.Evictable() && !dryRun
	}
	r.grace, r.confirmed, r.denial = action.Grace, false, nil
	r.stopWorker()
	return r
}

// add replaces any earlier record of the pod, such as that of a kill which it outlived.
func (e *Evictor) add(r *record) {
	if earlier := e.records[r.UID]; earlier != nil {
		earlier.stopWorker()
	}
	r.retry = wait.NewSignal()
	e.records[r.UID], e.dirty = r, true
}

// underway returns the eviction that the core is waiting for, or nil. It needs e.mu held.
func (e *Evictor) underway(uid string) *record {
	if r := e.records[uid]; r != nil && !r.Finished {
		return r
	}
	return nil
}

// finish puts an eviction in the history, and returns its announcement. What is left of it goes on.
func (e *Evictor) finish(finished eviction.Finished) (announce func()) {
	r := e.underway(finished.Pod.UID)
	if r == nil {
		return func() {}
	}
	if r.abandonHook(); finished.Survived {
		r.Message += "It could not be ended in time. "
	}
	if r.Finished, r.Freed, e.dirty = true, finished.Freed, true; !finished.Refused {
		e.History.Add(r.Record)
	}
	if r.idle || r.Phase == BeforeEviction || r.Phase == Asking || r.Phase == Terminating {
		e.drop(r)
	}
	e.changed.Broadcast()
	record := r.Record
	return func() { e.announceEnd(record, finished) }
}

func (e *Evictor) drop(r *record) {
	r.stopWorker()
	delete(e.records, r.UID)
	e.dirty = true
}

// Link notes what led up to an eviction: its recording, and the start of the pressure.
func (e *Evictor) Link(uid, recording string, pressureSince time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := e.underway(uid); r != nil {
		r.Recording, r.PressureSince = recording, pressureSince
	}
}

// instanceOf returns an empty instance if the pod's runtime is not known, or is no longer named.
func (e *Evictor) instanceOf(of Eviction) *runtime.Instance {
	return cmp.Or(e.Runtimes.First(of.belongsTo), &runtime.Instance{})
}
