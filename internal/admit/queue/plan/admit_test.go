package plan

import (
	"slices"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	mi    = 1 << 20
	start = stats.Instant(time.Hour)
)

func nodeWith(freeMi int64) Node {
	return Node{Now: start, Memory: Room{Known: true, Free: freeMi * mi, Usable: 960 * mi}, Storage: Room{Known: true, Free: 100 * mi, Usable: 1000 * mi}}
}

func holding(kind Kind, sizeMi, residentMi int64) *Pod {
	return &Pod{Kind: kind, Started: start, Size: sizeMi * mi, Memory: Memory{Resident: residentMi * mi, Peak: residentMi * mi}}
}

func requesting(memoryMi int64) *Waiter {
	return &Waiter{Requests: pod.Resources{Memory: memoryMi * mi}, Size: memoryMi * mi}
}

func with[T any](value *T, change func(*T)) *T {
	change(value)
	return value
}

func TestAdmit(t *testing.T) {
	guessing := func(age time.Duration) *Pod { return &Pod{Started: start.Add(-age), Guess: 800 * mi} }
	nested := func() *Waiter { return with(requesting(400), func(w *Waiter) { w.Nested = true }) }
	storing := &Waiter{Requests: pod.Resources{EphemeralStorage: 200 * mi}}
	for name, c := range map[string]struct {
		node    Node
		pods    []*Pod
		waiters []*Waiter
		want    []Hold
	}{
		"as many as fit":                       {nodeWith(900), nil, []*Waiter{requesting(400), requesting(400), requesting(400)}, []Hold{"", "", HoldMemory}},
		"a request counts before it is used":   {nodeWith(890), []*Pod{holding(Job, 600, 10)}, []*Waiter{requesting(400)}, []Hold{HoldMemory}},
		"and not twice once it is":             {nodeWith(500), []*Pod{holding(Job, 400, 400)}, []*Waiter{requesting(400)}, []Hold{""}},
		"that of a pod that did not queue too": {nodeWith(890), []*Pod{holding(Other, 600, 10)}, []*Waiter{requesting(400)}, []Hold{HoldMemory}},
		"a small job does not starve a large":  {nodeWith(500), []*Pod{holding(Job, 400, 400)}, []*Waiter{requesting(800), requesting(10)}, []Hold{HoldMemory, HoldOrder}},
		"but passes one that no job's end helps": {
			nodeWith(300), []*Pod{holding(Job, 100, 100)}, []*Waiter{requesting(800), requesting(10)}, []Hold{HoldMemory, ""},
		},
		"an estimate beyond the node runs alone": {nodeWith(900), nil, []*Waiter{{Size: 5000 * mi}, requesting(10)}, []Hold{"", HoldMemory}},
		"a new job keeps its guess":              {nodeWith(900), []*Pod{guessing(0)}, []*Waiter{requesting(400)}, []Hold{HoldMemory}},
		"which shrinks while it stays small":     {nodeWith(900), []*Pod{guessing(time.Minute)}, []*Waiter{requesting(400)}, []Hold{""}},
		"but never to nothing":                   {nodeWith(900), []*Pod{guessing(time.Hour)}, []*Waiter{requesting(800)}, []Hold{HoldMemory}},
		"nobody starts beside a paused job": {
			nodeWith(500), []*Pod{with(holding(Job, 1, 1), func(p *Pod) { p.PausedAt = start })}, []*Waiter{requesting(10)}, []Hold{HoldPaused},
		},
		"or while a threshold is met": {*with(new(nodeWith(900)), func(n *Node) { n.Met = eviction.PIDAvailable }), nil, []*Waiter{requesting(10)}, []Hold{HoldPressure}},
		"unknown holds nobody back":   {Node{Now: start}, nil, []*Waiter{requesting(9000), storing}, []Hold{"", ""}},
		"storage that jobs hold":      {nodeWith(900), []*Pod{{Storage: 500 * mi}}, []*Waiter{new(*storing), requesting(1)}, []Hold{HoldStorage, HoldOrder}},
		"an absent client is passed":  {nodeWith(900), nil, []*Waiter{{Absent: true, Size: 900 * mi}, requesting(800)}, []Hold{HoldAbsent, ""}},
		"a quota holds up its own user alone": {
			nodeWith(900), nil, []*Waiter{{OverQuota: true}, {}, {User: 1}}, []Hold{HoldQuota, HoldOrder, ""},
		},
		"the jobs of a job that holds their room take turns": {
			nodeWith(300), nil, []*Waiter{nested(), nested()}, []Hold{"", HoldMemory},
		},
		"and are not starved": {
			nodeWith(200), []*Pod{holding(Job, 100, 100)}, []*Waiter{nested(), requesting(10)}, []Hold{HoldMemory, HoldOrder},
		},
		"a job that is starting keeps its room": {
			nodeWith(900), nil, []*Waiter{requesting(600), with(requesting(600), func(w *Waiter) { w.Starting = true })}, []Hold{HoldMemory, ""},
		},
	} {
		Admit(c.node, c.pods, c.waiters)
		var got []Hold
		for _, w := range c.waiters {
			got = append(got, w.Hold)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRoomEndsAtTheHighestThreshold(t *testing.T) {
	reading := func(available int64) stats.Reading {
		return stats.Reading{Time: start, Available: available, Capacity: 1000}
	}
	summary := stats.Summary{Memory: reading(800), Allocatable: reading(300), Filesystems: []stats.Filesystem{
		{Name: "nodefs", Device: 1, Bytes: reading(500)}, {Name: "imagefs", Device: 1, Bytes: reading(500)}, {Name: "data", Device: 2, Bytes: reading(500)},
	}}
	var thresholds []eviction.ThresholdStatus
	for signal, value := range map[eviction.Signal]int64{
		eviction.MemoryAvailable: 200, eviction.AllocatableMemoryAvailable: 100, eviction.NodeFsAvailable: 100, eviction.ImageFsAvailable: 150, "data.available": 400,
	} {
		thresholds = append(thresholds, eviction.ThresholdStatus{Threshold: eviction.Threshold{Signal: signal, Value: eviction.Value{Quantity: value}}})
	}
	want := Node{Now: start, Memory: Room{true, 200, 800, eviction.AllocatableMemoryAvailable}, Storage: Room{true, 350, 850, eviction.NodeFsAvailable}}
	if got := NodeOf(&summary, thresholds, start); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
