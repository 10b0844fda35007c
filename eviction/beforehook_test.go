package eviction

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/evictd/evictd/stats"
)

const hookTimeout = time.Minute

// dumpWorld has a hog that is about to take memory below a threshold of 1Gi, and a hook that never ends by itself.
func dumpWorld(t *testing.T, growth int64, others ...*tenant) *world {
	w := newWorld(t, MemoryAvailable, gi, gi+growth/10, append(others, &tenant{name: "hog", used: 5 * gi, growth: growth, grace: 20 * time.Second})...)
	w.policy.BeforeEvictionTimeout = hookTimeout
	return w
}

func (w *world) untilHook() *world {
	w.t.Helper()
	for range 10_000 {
		if w.step(); len(w.of(Evict)) > 0 {
			return w
		}
		w.pass(w.last.Next)
	}
	w.t.Fatal("nobody is evicted")
	return w
}

func (w *world) endHook(status HookStatus) *world {
	w.outcomes = append(w.outcomes, Outcome{Kind: HookEnded, UID: "hog", Hook: status})
	return w.run(0)
}

// wantHook checks all the news of the hook, and a part of the messages.
func (w *world) wantHook(text string, statuses ...HookStatus) {
	w.t.Helper()
	var got []HookStatus
	var said string
	for _, action := range w.actions {
		if action.Hook != "" {
			got, said = append(got, action.Hook), said+action.Why
		}
	}
	if !slices.Equal(got, statuses) || !strings.Contains(said, text) || w.exhausted {
		w.t.Fatalf("the hook is %q, want %q; the message is %q, want %q; exhausted: %v", got, statuses, said, text, w.exhausted)
	}
}

func TestSlowGrowerRunsUntilItsHookEnds(t *testing.T) {
	for status, text := range map[HookStatus]string{HookSucceeded: "hook ran. ", HookFailed: "hook failed. ", HookTimedOut: "hook timed out. "} {
		w := dumpWorld(t, 10*mi, &tenant{name: "bystander", used: gi, request: 2 * gi}).untilHook().run(30 * time.Second)
		w.wantHook("", HookRunning)
		if reason := w.last.Thresholds[0].Reason; reason.Code != CodeAwaitingHook || w.last.Next < shortestPause {
			t.Errorf("the verdict is %q, and the pause %s", reason.Verdict, w.last.Next)
		}
		if w.endHook(status); !w.tenant("hog").gone {
			t.Error("the hog has outlived its hook")
		}
		w.run(time.Minute).wantHook(text, HookRunning, status)
		w.want(Freeze)
		w.want(Evict, "hog")
	}
}

func TestGrowerIsFrozenForItsHookWithHalfTheRoomLeft(t *testing.T) {
	for _, growth := range []int64{20 * mi, 200 * mi, gi, 4 * gi} {
		w := dumpWorld(t, growth).untilHook().run(hookTimeout)
		w.want(Freeze, "hog")
		if w.wantHook("", HookRunning); w.available() < 500*mi {
			t.Errorf("at %dMi a second, %dMi is left", growth/mi, w.available()/mi)
		}
		// Even if nothing is heard of the hook.
		w.run(2*reactionTime).wantHook("timed out. The pod was frozen for the last", HookRunning, HookTimedOut)
	}
}

func TestHookIsSkippedWithTooLittleLeft(t *testing.T) {
	const short = "skipped, as too little was left of memory.available"
	dumpWorld(t, 10*mi).setAvailable(31*mi).untilHook().wantHook(short, HookSkipped)
	dumpWorld(t, 4*gi).setAvailable(300*mi).untilHook().wantHook(short, HookSkipped)
	w := dumpWorld(t, 10*mi)
	w.policy.Thresholds[0].Backstop.Quantity = gi - 20*mi
	if w.untilHook().wantHook(short, HookSkipped); !w.tenant("hog").gone {
		t.Error("the kill has waited")
	}
}

func TestHookIsCutShort(t *testing.T) {
	withDisk := func(w *world, available int64) {
		w.adjust = func(in *Input) { in.Summary.Filesystems[0].Bytes.Available = available }
	}
	for name, c := range map[string]struct {
		happen func(*world)
		why    string
	}{
		"it takes the memory itself": {func(w *world) { w.hostGrowth = 300 * mi }, "too little was left of memory.available"},
		"its dump fills a disk":      {func(w *world) { withDisk(w, gi-1) }, "too little was left of nodefs.available"},
		"another pod needs the room": {func(w *world) { w.tenant("other").growth = gi }, "too little was left of memory.available"},
		"a freeze fails":             {func(w *world) { w.cannotHold, w.tenant("hog").growth = true, gi }, "the pod could not be frozen"},
		"the reading is lost":        {func(w *world) { w.blind = true }, "there was no reading of memory.available"},
		"the agent restarts":         {(*world).restart, "the agent was restarted"},
		"the node thrashes": {func(w *world) {
			w.adjust = func(in *Input) { in.Summary.Stall = stats.Reading{Time: in.Now, Capacity: stats.StallScale} }
		}, "memory.stall could not wait"},
	} {
		t.Run(name, func(t *testing.T) {
			w := dumpWorld(t, 10*mi, &tenant{name: "other", used: mi, request: 100 * gi, priority: 1})
			w.policy.Thresholds = append(w.policy.Thresholds,
				Threshold{Signal: NodeFsAvailable, Value: Value{Quantity: gi}}, Threshold{Signal: MemoryStall, Value: Value{Fraction: 0.5}})
			c.happen(w.untilHook().run(time.Second))
			w.run(3*time.Second).wantHook("cut short, as "+c.why, HookRunning, HookCutShort)
			w.want(Evict, "hog")
			if w.want(Stop, "hog"); !w.tenant("hog").gone || w.tenant("other").frozen {
				t.Errorf("the actions are %+v", w.actions)
			}
		})
	}
}

func TestHookIsCutShortIfItsVictimGrowsThoughFrozen(t *testing.T) {
	w := dumpWorld(t, 4*gi).untilHook()
	w.want(Freeze, "hog")
	w.tenant("hog").frozen = false // As within one long system call.
	for !w.tenant("hog").gone {
		if w.pass(w.last.Next); w.available() < gi/4 {
			t.Fatalf("%dMi is left", w.available()/mi)
		}
		w.step()
	}
	w.wantHook("too little was left", HookRunning, HookCutShort)
}

func TestWhatAHookGivesBackIsNotFreedByItsVictim(t *testing.T) {
	w := dumpWorld(t, 10*mi).untilHook()
	hog := w.tenant("hog")
	hog.growth = 0
	held, available := hog.used, w.available()
	w.setAvailable(available - 200*mi).run(time.Second).setAvailable(available).endHook(HookSucceeded).run(time.Second)
	if len(w.finished) != 1 || *w.finished[0].Freed != held {
		t.Errorf("the evictions are %+v, want one that freed %d", w.finished, held)
	}
}

func TestGraceFollowsTheHookInFull(t *testing.T) {
	w := dumpWorld(t, 2*mi).soften(time.Second)
	w.tenant("hog").ignoresTerm = true
	w.untilHook().run(40 * time.Second).endHook(HookSucceeded).run(19 * time.Second)
	if stops := w.of(Stop); len(stops) != 1 || stops[0].Grace != 20*time.Second {
		t.Fatalf("the stops are %+v", stops)
	}
	if w.run(time.Second).wantHook("ran", HookRunning, HookSucceeded); !w.tenant("hog").gone {
		t.Error("the hog has outlived its grace")
	}
}

func TestHardThresholdTakesTheGraceAndLeavesTheHook(t *testing.T) {
	w := dumpWorld(t, 10*mi).soften(time.Second)
	w.policy.Thresholds = append(w.policy.Thresholds, Threshold{Signal: MemoryAvailable, Value: Value{Quantity: 900 * mi}})
	w.untilHook().run(20*time.Second).wantHook("Its grace was cut short", HookRunning, HookRunning)
	if w.endHook(HookSucceeded); w.last.Actions[0].Grace != 0 || !w.tenant("hog").gone {
		t.Errorf("the actions are %+v", w.last.Actions)
	}
}

func TestHookOfAnEvictionByHand(t *testing.T) {
	order := func(w *world, grace time.Duration) *world {
		w.requests = []Request{{UID: "hog", Grace: grace}}
		return w.run(0)
	}
	order(dumpWorld(t, 0), 0).wantHook("skipped, as the pod was to be killed at once", HookSkipped)

	w := dumpWorld(t, 0)
	w.tenant("hog").budget = Refused
	order(w, time.Second).wantHook("skipped, as the eviction went through the pod's disruption budget", HookSkipped)

	w = order(dumpWorld(t, 0), time.Second).run(10 * time.Second)
	w.want(Stop)
	if order(w, 0); !w.tenant("hog").gone {
		t.Error("force has waited for the hook")
	}
	w.endHook(HookSucceeded).run(2*hookTimeout).want(Stop, "hog")
}

func TestPodIsFrozenForItsHookIfItMayNotGrowAtAll(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, gi, 100*gi, &tenant{name: "hog", used: 2 * gi, limit: gi, growth: mi})
	w.policy.BeforeEvictionTimeout = hookTimeout
	w.untilHook().want(Freeze, "hog")

	w = newWorld(t, NodeFsAvailable, 10*gi, 10*gi, &tenant{name: "hog", used: gi, kept: gi, growth: 20 * mi})
	w.policy.BeforeEvictionTimeout = hookTimeout
	w.run(7*time.Minute).untilHook().want(Freeze, "hog")
}

func TestDryRunHasNoHook(t *testing.T) {
	w := dumpWorld(t, gi)
	w.policy.DryRun = true
	w.untilHook().wantHook("")
}

func TestHookNeverExhaustsANodeThatLastsWithoutIt(t *testing.T) {
	var hooks int
	rapid.Check(t, func(r *rapid.T) {
		plain := anyWorld(t, r)
		hooked := *plain
		hooked.tenants, hooked.policy.BeforeEvictionTimeout = nil, 2*time.Second
		for _, original := range plain.tenants {
			original.immortal = false // With one that grows, the node lasts only by luck.
			hooked.tenants = append(hooked.tenants, new(*original))
		}
		// Growth that nobody can stop would fill either node in the end.
		if plain.run(12 * time.Second); plain.exhausted || plain.hostGrowth > 0 || slices.ContainsFunc(plain.tenants, func(t *tenant) bool { return t.rate() > ki }) {
			return
		}
		if hooked.run(20 * time.Second).exhausted {
			r.Fatalf("exhausted after %+v", hooked.actions)
		}
		hooks += len(slices.DeleteFunc(hooked.actions, func(a Action) bool { return a.Hook != HookRunning }))
	})
	if hooks == 0 {
		t.Error("no world led to a hook")
	}
}
