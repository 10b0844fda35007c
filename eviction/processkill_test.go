package eviction

import (
	"testing"
	"time"

	"github.com/evictd/evictd/pod"
)

func TestSingleProcessKill(t *testing.T) {
	const a = "grower"
	for _, test := range []struct {
		name, scope     string
		grower          tenant
		beside          int64
		change          func(*world)
		killed, evicted []string
		exhausted       bool
	}{
		{name: "off", grower: tenant{process: gi}, evicted: []string{a}},
		{name: "each leak costs a process", scope: OfEvictablePods, grower: tenant{process: gi}, killed: []string{a, a, a}},
		{name: "a pod of small processes goes whole", scope: OfEvictablePods, grower: tenant{process: 10 * mi}, killed: []string{a}, evicted: []string{a}},
		{name: "a hook gets a whole victim", scope: OfAllPods, grower: tenant{process: gi}, evicted: []string{a},
			change: func(w *world) { w.policy.BeforeEvictionTimeout = time.Second }},
		{name: "a soft threshold gives its grace", scope: OfAllPods, grower: tenant{process: gi}, evicted: []string{a}, change: func(w *world) { w.soften(time.Second) }},
		{name: "a dry run", scope: OfAllPods, grower: tenant{process: gi, protected: true}, exhausted: true, change: func(w *world) { w.policy.DryRun = true }},
		{name: "protected", scope: OfEvictablePods, grower: tenant{process: gi, protected: true}, exhausted: true},
		{name: "protected, with all", scope: OfAllPods, grower: tenant{process: gi, protected: true}, killed: []string{a, a, a}},
		{name: "protected, with small processes", scope: OfAllPods, grower: tenant{process: mi, protected: true}, killed: []string{a}, exhausted: true},
		{name: "the kernel would take another", scope: OfAllPods, grower: tenant{process: gi, protected: true}, beside: 20 * gi, exhausted: true},
		{name: "the kernel would take a protected one", scope: OfAllPods, grower: tenant{process: gi, protected: true}, beside: 20 * gi, killed: []string{a, a, a},
			change: func(w *world) { w.tenant("steady").protected = true }},
		{name: "critical", scope: OfAllPods, grower: tenant{process: gi, priority: pod.CriticalPriority}, exhausted: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.grower.name, test.grower.used, test.grower.growth = a, 2*gi, 100*mi
			w := newWorld(t, MemoryAvailable, 500*mi, 700*mi, &test.grower, &tenant{name: "steady", used: test.beside + mi, protected: test.beside == 0})
			if w.policy.SingleProcessKill = test.scope; test.change != nil {
				test.change(w)
			}
			for end := w.now.Add(30 * time.Second); w.now < end && !w.exhausted; {
				w.run(100 * time.Millisecond)
			}
			w.want(KillProcess, test.killed...)
			w.want(Evict, test.evicted...)
			if w.exhausted != test.exhausted {
				t.Errorf("exhausted is %v", w.exhausted)
			}
		})
	}
}

func TestProcessThatWillNotDieCostsItsPod(t *testing.T) {
	w := newWorld(t, MemoryAvailable, 500*mi, 600*mi, &tenant{name: "grower", used: 2 * gi, growth: 50 * mi, immortal: true})
	w.policy.SingleProcessKill = OfEvictablePods
	w.run(6*time.Second).want(KillProcess, "grower")
	w.want(Evict)
	w.run(2*time.Second).want(Evict, "grower")
}

func TestSteadyVictimGoesWhole(t *testing.T) {
	w := newWorld(t, MemoryAvailable, 500*mi, 400*mi, &tenant{name: "steady", used: 2 * gi, process: gi})
	w.policy.SingleProcessKill = OfAllPods
	w.run(5 * time.Second).want(KillProcess)
	w.want(Evict, "steady")
}

func TestProtectedBurstThatFitsKeepsItsProcess(t *testing.T) {
	database := &tenant{name: "database", used: 2 * gi, growth: 50 * mi, process: gi, protected: true}
	w := newWorld(t, MemoryAvailable, 500*mi, 700*mi, database)
	w.policy.SingleProcessKill = OfAllPods
	w.run(10 * time.Second)
	database.growth = 0
	w.run(time.Minute).want(KillProcess)
}
