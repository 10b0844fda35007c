package eviction

import (
	"slices"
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
		{name: "the host takes more", scope: OfAllPods, grower: tenant{process: gi, protected: true}, exhausted: true, change: func(w *world) { w.hostGrowth = 150 * mi }},
		{name: "protected by the agent", scope: OfAllPods, grower: tenant{process: gi, protected: true, imposed: true}, exhausted: true},
		{name: "indivisible", scope: OfAllPods, grower: tenant{process: gi, indivisible: true}, evicted: []string{a}},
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
	// It leaves a fifth of the margin, at which any other pod would have gone.
	w.run(12 * time.Second)
	database.growth = 0
	w.run(time.Minute).want(KillProcess)
}

func TestProtectedPodWithinItsRequestHasRoomMadeForIt(t *testing.T) {
	database := &tenant{name: "database", request: 20 * gi, used: 4 * gi, growth: gi, process: gi, protected: true}
	w := newWorld(t, MemoryAvailable, 500*mi, 2*gi, database, &tenant{name: "batch", used: 3 * gi})
	w.policy.SingleProcessKill = OfAllPods
	w.run(3 * time.Second)
	database.growth = 0
	w.run(time.Minute).want(KillProcess)
	w.want(Evict, "batch")
}

func TestPodThatKeepsLosingProcessesGoesWhole(t *testing.T) {
	for name, c := range map[string]struct {
		period, whole time.Duration
		protected     bool
	}{
		"every ten seconds":   {period: 10 * time.Second, whole: 3 * time.Minute},
		"every five minutes":  {period: 5 * time.Minute, whole: 15 * time.Minute},
		"three times an hour": {period: 20 * time.Minute},
		"protected":           {period: time.Minute, protected: true},
	} {
		t.Run(name, func(t *testing.T) {
			leaker := &tenant{name: "leaker", used: 2 * gi, process: gi, protected: c.protected}
			w := newWorld(t, MemoryAvailable, 500*mi, 700*mi, leaker)
			w.policy.SingleProcessKill = OfAllPods
			var lasted time.Duration
			for round := 0; round < 6 || lasted < c.whole; round++ {
				lasted, leaker.growth = w.now.Sub(boot), 200*mi
				for next := w.now.Add(c.period); !leaker.gone && w.now < next; w.run(100 * time.Millisecond) {
					if len(w.of(KillProcess)) > round {
						leaker.growth = 0
						w.run(next.Sub(w.now))
					}
				}
				if w.restart(); leaker.gone {
					break
				}
			}
			if w.exhausted || leaker.gone != (c.whole > 0) || lasted < c.whole {
				t.Errorf("after %d kills in %s, evicted is %v and exhausted %v", len(w.of(KillProcess)), lasted, leaker.gone, w.exhausted)
			}
		})
	}
}

// frozenAtItsKill steps until a runaway, frozen while garbage is awaited, is to lose a process.
func frozenAtItsKill(t *testing.T, grower *tenant) *world {
	t.Helper()
	grower.name, grower.used, grower.growth = "grower", 2*gi, gi
	w := newWorld(t, MemoryAvailable, 500*mi, 2*gi, grower)
	w.policy.SingleProcessKill, w.morePods = OfEvictablePods, true
	for !grower.frozen && !w.exhausted {
		w.run(shortestPause)
	}
	w.morePods = false
	for range 100 {
		w.pass(shortestPause)
		if w.step(); len(w.of(KillProcess)) > 0 {
			break
		}
	}
	w.want(Freeze, "grower")
	w.want(KillProcess, "grower")
	return w
}

func TestDeclinedKillLeadsStraightToTheEviction(t *testing.T) {
	w := frozenAtItsKill(t, &tenant{process: mi})
	// What is known by now would not be enough to decide again.
	w.morePods = true
	w.pass(time.Millisecond)
	w.step()
	w.want(Thaw)
	w.want(Evict, "grower")
	if code := w.of(Evict)[0].Reason.Code; !slices.Contains([]Code{CodeRunaway, CodeRelief}, code) {
		t.Errorf("the ground is %q", code)
	}
}

func TestPodDoesNotPassForFrozenAfterItsKill(t *testing.T) {
	for _, grower := range []*tenant{{process: gi}, {immortal: true}} {
		w := frozenAtItsKill(t, grower)
		grower.growth = 0
		w.run(reactionTime).want(Thaw, "grower")
	}
}

func TestWriterOfLastingDataIsStoppedOnceBeforeItsPodGoes(t *testing.T) {
	for name, c := range map[string]struct {
		clearsUp, protected, ownScratch bool
		killed, evicted                 []string
	}{
		"it clears up":         {clearsUp: true, killed: []string{"database"}},
		"another writes on":    {killed: []string{"database"}, evicted: []string{"database"}},
		"an eviction frees it": {ownScratch: true, evicted: []string{"database"}},
		"the pod is protected": {protected: true},
	} {
		t.Run(name, func(t *testing.T) {
			database := &tenant{name: "database", used: 2 * gi, growth: 50 * mi, process: 2 * gi, protected: c.protected}
			w := newWorld(t, NodeFsAvailable, 500*mi, 700*mi, database)
			w.policy.SingleProcessKill = OfAllPods
			for range 2000 {
				if !c.ownScratch {
					database.kept = database.used
				}
				before, kills := database.used, len(w.of(KillProcess))
				if w.run(shortestPause); len(w.of(KillProcess)) == kills {
					continue
				}
				if c.clearsUp {
					database.growth = 0
				} else {
					database.used = before
				}
			}
			w.want(KillProcess, c.killed...)
			w.want(Evict, c.evicted...)
			if w.exhausted != c.protected {
				t.Errorf("exhausted is %v", w.exhausted)
			}
		})
	}
}

func TestRunawayLosesAProcessThatOnlyBuysTime(t *testing.T) {
	w := newWorld(t, MemoryAvailable, 300*mi, 400*mi, &tenant{name: "make", used: gi, growth: 40 * mi, process: 150 * mi})
	w.policy.SingleProcessKill = OfEvictablePods
	threshold := &w.policy.Thresholds[0]
	threshold.Backstop, threshold.Lead, threshold.MinimumReclaim = Value{Quantity: 100 * mi}, true, Value{Quantity: 100 * mi}
	w.run(7*time.Second).want(KillProcess, "make")
	w.want(Evict)
}
