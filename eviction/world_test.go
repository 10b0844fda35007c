package eviction

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	ki = int64(1) << 10
	mi = int64(1) << 20
	gi = int64(1) << 30

	silent = "silent"

	nodeDevice = 7
	boot       = stats.Instant(time.Hour)
)

// tenant is a pod in a world.
type tenant struct {
	name                        string
	priority                    int32
	request, used, kept, growth int64
	limit                       int64
	grace                       time.Duration

	protected, terminating, ignoresTerm, immortal bool
	// A tenant's measurement fails, never comes, or shows a growth that is off by some percent.
	unreadable, unmeasured bool
	misreadPercent         int64
	// A tenant's measurement takes walkTime, and what it leaves is deleted at drainRate.
	walkTime         time.Duration
	drainRate        int64
	tracked, started stats.Instant
	// holdsOn is a tenant whose usage stays after it, though the measurement does not say so.
	holdsOn bool
	// failedStops is how many stops fail before one works.
	failedStops int
	// swing, if set, is how much it grows before it falls back.
	swing, swung int64

	// process is what its largest process holds when that is killed. With none, such a kill is declined.
	process int64
	// imposed is a protection that no user asked for.
	imposed, indivisible bool

	owner      string
	partLimits []pod.PartLimit
	parts      []stats.Part
	// budget is how the tenant's manager answers when asked: Accepted, Refused or silent.
	// With none it is not asked.
	budget OutcomeKind

	frozen, gone bool
}

// world is a node with one scarce resource, on which decisions take effect.
type world struct {
	t       testing.TB
	policy  Policy
	signal  Signal
	tenants []*tenant

	capacity, host, hostGrowth int64
	// pastDecline is in the node's rate, though nothing is declining by it any more.
	pastDecline int64
	// sudden means that the decline has only just begun.
	sudden bool
	// garbage is part of host, and takes reclaimTime to remove.
	garbage     int64
	reclaimTime time.Duration
	blind       bool
	cannotHold  bool
	morePods    bool
	// adjust changes each input, for what a tenant cannot express.
	adjust func(*Input)

	now        stats.Instant
	reclaimDue stats.Instant
	state      State
	outcomes   []Outcome
	requests   []Request
	last       Decision
	actions    []Action
	finished   []Finished
	exhausted  bool
}

// newWorld returns a node that has the given amount left after its tenants, with a
// hard threshold on the signal.
func newWorld(t testing.TB, signal Signal, threshold, available int64, tenants ...*tenant) *world {
	w := &world{t: t, signal: signal, tenants: tenants, now: boot, capacity: 200 * gi}
	w.policy = Policy{Thresholds: []Threshold{{Signal: signal, Value: Value{Quantity: threshold}}}, MaxPodGrace: 30 * time.Second}
	w.host = w.available() - available
	return w
}

func (w *world) soften(grace time.Duration) *world {
	w.policy.Thresholds[0].Soft, w.policy.Thresholds[0].Grace = true, grace
	return w
}

func many(count int, like tenant) (tenants []*tenant) {
	for i := range count {
		one := like
		one.name = fmt.Sprintf("%s%03d", like.name, i)
		tenants = append(tenants, &one)
	}
	return tenants
}

func (t *tenant) rate() int64 {
	if t.frozen || t.gone {
		return 0
	}
	return t.growth
}

func (w *world) available() int64 {
	left := w.capacity - w.host
	for _, t := range w.tenants {
		left -= t.used
	}
	return max(left, 0)
}

func steady(rate int64) stats.Trend { return stats.Trend{Known: true, Recent: rate, Sustained: rate} }

func (w *world) input() Input {
	in := Input{Now: w.now, Outcomes: w.outcomes, Requests: w.requests, MorePods: w.morePods, Garbage: w.garbage > 0}
	in.Summary.Pods = map[string]stats.Pod{}
	decline := w.hostGrowth + w.pastDecline
	for _, t := range w.tenants {
		if t.gone {
			continue
		}
		decline += t.rate()
		in.Pods = append(in.Pods, pod.Pod{
			Ref: pod.Ref{Name: t.name, Namespace: "test", UID: t.name}, Priority: t.priority, GracePeriod: t.grace,
			Requests: pod.Resources{Memory: t.request, EphemeralStorage: t.request}, Limits: pod.Resources{EphemeralStorage: t.limit},
			Protected: t.protected, Terminating: t.terminating, Owner: t.owner, PartLimits: t.partLimits, Budgeted: t.budget != "",
			ProtectedOnRequest: t.protected && !t.imposed, Indivisible: t.indivisible,
		})
		began := w.now.Add(-t.walkTime)
		usage := stats.Usage{Time: began, Amount: t.used, Kept: t.kept, Growth: steady(t.rate() * (100 + t.misreadPercent) / 100)}
		disk := stats.Disk{Time: began, Took: t.walkTime, Repeated: true, Parts: t.parts, Devices: []stats.DeviceUsage{{Device: nodeDevice, Bytes: usage, Inodes: usage}}}
		if t.unreadable {
			usage, disk = stats.Usage{Time: w.now, Failed: true}, stats.Disk{Time: w.now, Error: "unreadable"}
		}
		in.Summary.Pods[t.name] = stats.Pod{Tracked: t.tracked, Started: t.started, Memory: usage, Tasks: usage, Disk: disk}
		if t.unmeasured {
			in.Summary.Pods[t.name] = stats.Pod{Tracked: t.tracked}
		}
	}

	plenty := stats.Reading{Time: w.now, Available: w.capacity, Capacity: w.capacity, Decline: steady(0)}
	pick := func(signal Signal) stats.Reading {
		switch {
		case signal != w.signal:
			return plenty
		case w.blind:
			return stats.Reading{}
		default:
			trend := steady(decline)
			if w.sudden {
				trend.Sustained /= 8
			}
			return stats.Reading{Time: w.now, Available: w.available(), Capacity: w.capacity, Decline: trend}
		}
	}
	in.Summary.Memory, in.Summary.Allocatable, in.Summary.PIDs = pick(MemoryAvailable), pick(AllocatableMemoryAvailable), pick(PIDAvailable)
	for _, name := range []string{"nodefs", "imagefs"} {
		in.Summary.Filesystems = append(in.Summary.Filesystems, stats.Filesystem{
			Name: name, Mount: "/var", Device: nodeDevice, Bytes: pick(NodeFsAvailable), Inodes: pick(NodeFsInodesFree),
		})
	}
	if w.adjust != nil {
		w.adjust(&in)
	}
	return in
}

func (w *world) tenant(name string) *tenant {
	return w.tenants[slices.IndexFunc(w.tenants, func(t *tenant) bool { return t.name == name })]
}

func (w *world) step() Decision {
	if w.reclaimDue != 0 && w.now >= w.reclaimDue {
		w.host, w.garbage, w.reclaimDue = w.host-w.garbage, 0, 0
		w.outcomes = append(w.outcomes, Outcome{Kind: Reclaimed})
	}
	w.state, w.last = Step(w.policy, w.state, w.input())
	w.outcomes, w.requests = nil, nil
	w.actions, w.finished = append(w.actions, w.last.Actions...), append(w.finished, w.last.Finished...)
	for _, action := range w.last.Actions {
		if !w.policy.DryRun {
			w.applyVerdict(action)
		}
	}
	return w.last
}

func (w *world) applyVerdict(action Action) {
	if action.Kind == Reclaim {
		w.reclaimDue = w.now.Add(w.reclaimTime)
	}
	if action.Pod.UID == "" {
		return
	}
	t := w.tenant(action.Pod.UID)
	if action.Hook == HookRunning {
		return
	}
	declined := action.Kind == KillProcess && !t.immortal && t.process < action.Target
	t.frozen = action.Kind == Freeze && !w.cannotHold || t.frozen && declined
	if action.Ask && t.budget != silent {
		w.outcomes = append(w.outcomes, Outcome{Kind: t.budget, UID: t.name})
	}
	switch {
	case action.Ask && t.budget != Accepted:
	case action.Kind == Freeze && w.cannotHold:
		w.outcomes = append(w.outcomes, Outcome{Kind: FreezeFailed, UID: t.name})
	case action.Kind == KillProcess && t.immortal:
	case declined:
		w.outcomes = append(w.outcomes, Outcome{Kind: ProcessSpared, UID: t.name})
	case action.Kind == KillProcess:
		t.used, w.outcomes = t.used-t.process, append(w.outcomes, Outcome{Kind: ProcessKilled, UID: t.name})
	case action.Kind == Freeze, action.Kind == Thaw, t.immortal, action.Grace > 0 && t.ignoresTerm:
	case t.failedStops > 0:
		t.failedStops, w.outcomes = t.failedStops-1, append(w.outcomes, Outcome{Kind: StopFailed, UID: t.name})
	case t.drainRate > 0:
		t.gone, w.outcomes = true, append(w.outcomes, Outcome{Kind: Stopped, UID: t.name})
	default:
		if t.gone = true; !t.holdsOn {
			t.used = t.kept
		}
		w.outcomes = append(w.outcomes, Outcome{Kind: Stopped, UID: t.name}, Outcome{Kind: Removed, UID: t.name})
	}
}

func (w *world) pass(d time.Duration) {
	w.now = w.now.Add(d)
	grown := func(rate int64) int64 { return min(rate*d.Microseconds()/1e6, w.available()) }
	w.host += grown(w.hostGrowth)
	for _, t := range w.tenants {
		if t.gone && t.drainRate > 0 && t.used > 0 {
			if t.used = max(t.used-t.drainRate*d.Microseconds()/1e6, 0); t.used == 0 {
				w.outcomes = append(w.outcomes, Outcome{Kind: Removed, UID: t.name})
			}
		}
		more := grown(t.rate())
		if t.used += more; t.kept > 0 {
			t.kept += more
		}
		if t.swung += more; t.swing > 0 && t.swung >= t.swing {
			t.used, t.swung = t.used-t.swung, 0
		}
	}
	w.exhausted = w.exhausted || w.available() == 0
}

// run steps at the pace that the decisions ask for, ending on a Step at the end of the period.
func (w *world) run(period time.Duration) *world {
	for end := w.now.Add(period); ; {
		if w.step(); w.now >= end {
			return w
		}
		w.pass(min(max(w.last.Next, time.Millisecond), end.Sub(w.now)))
	}
}

func (w *world) of(kind ActionKind) []Action {
	return slices.DeleteFunc(slices.Clone(w.actions), func(a Action) bool { return a.Kind != kind })
}

func (w *world) want(kind ActionKind, names ...string) {
	w.t.Helper()
	var got []string
	for _, action := range w.of(kind) {
		got = append(got, action.Pod.Name)
	}
	if !slices.Equal(got, names) {
		w.t.Fatalf("%s: got %q, want %q", kind, got, names)
	}
}

func (w *world) wantCondition(status Status) {
	w.t.Helper()
	for _, condition := range w.last.Conditions {
		if condition.Type == w.signal.Condition() && condition.Status != status {
			w.t.Fatalf("%s is %s after %s, want %s", condition.Type, condition.Status, w.now.Sub(boot), status)
		}
	}
}

func (w *world) setAvailable(available int64) *world {
	w.host += w.available() - available
	return w
}

// restart passes the state through its stored form.
func (w *world) restart() {
	w.t.Helper()
	text, err := w.state.MarshalJSON()
	if w.state = (State{}); err == nil {
		err = w.state.UnmarshalJSON(text)
	}
	if err != nil {
		w.t.Fatal(err)
	}
	w.state, w.outcomes = w.state.Restarted(), nil
}
