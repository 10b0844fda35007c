package docker

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/events"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

// restartRig is a restarter with a clock of its own, and a daemon that stops, starts and updates containers.
type restartRig struct {
	*restarter
	t        *testing.T
	clock    time.Time
	settings runtime.Settings
	decision runtime.Observation
	started  []string

	serving    sync.Mutex
	containers map[string]*api.InspectResponse
	refuses    bool
	// announces has an update's event come before its answer.
	announces bool
}

func newRestartRig(t *testing.T) *restartRig {
	t.Helper()
	g := &restartRig{
		t: t, clock: time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC), containers: map[string]*api.InspectResponse{},
		settings: runtime.Settings{ContainerRules: []runtime.ContainerRule{{Name: "db", Priority: new(int32(1))}, {Name: "*", Restart: new(true)}}},
		decision: runtime.Observation{Ready: true},
	}
	d, _ := serve(t, g.answer)
	d.host.Store(&host{})
	d.env = runtime.Env{
		Settings: func() *runtime.Settings { return &g.settings }, StateDir: t.TempDir(), Pods: runtime.NewStore(func() {}),
		Instance: &runtime.Instance{}, Log: slog.New(slog.DiscardHandler),
		Restarted: func(victim pod.Ref, _ string) { g.started = append(g.started, victim.Name) },
	}
	g.restarter = d.restarter
	g.restartAgent()
	return g
}

func (g *restartRig) restartAgent() {
	g.restarter = newRestarter(g.daemon)
	g.daemon.restarter, g.now = g.restarter, func() time.Time { return g.clock }
	g.load()
}

func (g *restartRig) answer(w http.ResponseWriter, r *http.Request) {
	g.serving.Lock()
	defer g.serving.Unlock()
	switch c, verb := g.containers[path.Base(path.Dir(r.URL.Path))], path.Base(r.URL.Path); {
	case verb == "_ping":
	case c == nil:
		w.WriteHeader(http.StatusNotFound)
	case verb == "start" && g.refuses:
		http.Error(w, "the port is taken", http.StatusInternalServerError)
	case verb == "start":
		c.State = runningSince(c.ID, g.clock).State
	case verb == "stop":
		c.State.Status = api.StateExited
	default:
		if verb == "update" {
			var change struct{ RestartPolicy api.RestartPolicy }
			_ = json.NewDecoder(r.Body).Decode(&change)
			c.HostConfig.RestartPolicy = change.RestartPolicy
			if g.announces {
				g.event(events.ActionUpdate, "", 0)
			}
		}
		_ = json.NewEncoder(w).Encode(c)
	}
}

// change edits a container, which it first runs if there is none.
func (g *restartRig) change(name string, edit func(*api.InspectResponse)) {
	g.serving.Lock()
	defer g.serving.Unlock()
	if g.containers[name] == nil {
		g.containers[name] = new(runningSince(name, g.clock.Add(-time.Minute)))
	}
	edit(g.containers[name])
}

func (g *restartRig) victim(name string) (victim runtime.Victim) {
	g.change(name, func(c *api.InspectResponse) {
		victim = runtime.Victim{
			Pod: pod.Ref{Name: name, Namespace: dockerNamespace, UID: name + c.State.StartedAt}, Signal: eviction.MemoryAvailable,
			Handle: runtime.Handle{ID: name, Started: timeOf(c.State.StartedAt), Restart: true},
		}
	})
	return victim
}

func (g *restartRig) evict(victim runtime.Victim) {
	g.t.Helper()
	if err := g.daemon.Stop(g.t.Context(), victim); err != nil {
		g.t.Fatal(err)
	}
	if err := g.noteStopped(g.t.Context(), victim); err != nil {
		g.t.Fatal(err)
	}
}

// after lets time pass, and wants just these containers started by the next step.
func (g *restartRig) after(lapse time.Duration, want string) {
	g.t.Helper()
	g.serving.Lock()
	g.clock, g.started = g.clock.Add(lapse), nil
	g.serving.Unlock()
	g.observe(g.decision)
	if g.step(g.t.Context()); strings.Join(g.started, " ") != want {
		g.t.Errorf("after %s it started %q, want %q; %q", lapse, g.started, want, g.warnings())
	}
}

func (g *restartRig) event(action events.Action, signal string, at time.Duration) {
	g.handleEvent(events.Message{Action: action, TimeNano: g.clock.Add(at).UnixNano(), Actor: events.Actor{ID: "web", Attributes: map[string]string{"signal": signal}}})
}

func TestVictimWaitsForTheNode(t *testing.T) {
	with := func(kind eviction.ConditionType, status eviction.Status) runtime.Observation {
		return runtime.Observation{Ready: true, Decision: eviction.Decision{Conditions: []eviction.Condition{{Type: kind, Status: status}}}}
	}
	g := newRestartRig(t)
	g.evict(g.victim("web"))
	for _, c := range []struct {
		node runtime.Observation
		want string
	}{
		{runtime.Observation{}, "once the node has been read"},
		{runtime.Observation{Ready: true, DryRun: true}, "after the dry run"},
		{runtime.Observation{Ready: true, Cordoned: true}, "after the drain"},
		{with(eviction.MemoryPressure, eviction.True), "once MemoryPressure is over"},
		{with(eviction.MemoryPressure, eviction.Unknown), "once MemoryPressure is over"},
		{with(eviction.PIDPressure, eviction.True), "once PIDPressure is over"},
	} {
		g.decision = c.node
		if g.after(time.Hour, ""); strings.Join(g.warnings(), "") != "docker/web was evicted, and is to be started again "+c.want {
			t.Errorf("the warnings are %q, want %q", g.warnings(), c.want)
		}
	}
	g.decision = with(eviction.DiskPressure, eviction.True)
	g.observe(g.decision)
	g.clock = g.clock.Add(2 * observationAge)
	if g.step(t.Context()); len(g.started) > 0 {
		t.Error("it was started on a stale decision")
	}
	writer := g.victim("writer")
	writer.Signal = eviction.NodeFsAvailable
	g.evict(writer)
	g.after(time.Hour, "web")
	g.after(time.Hour, "")
}

func TestBackoffDoublesUntilARunLasts(t *testing.T) {
	g := newRestartRig(t)
	wantBackoff := func(backoff time.Duration) {
		t.Helper()
		g.evict(g.victim("web"))
		g.after(backoff-time.Millisecond, "")
		g.restartAgent()
		g.after(time.Millisecond, "web")
	}
	for backoff := firstBackoff; backoff < 4*longestBackoff; backoff *= 2 {
		wantBackoff(min(backoff, longestBackoff))
	}
	g.after(longestBackoff, "")
	wantBackoff(firstBackoff)

	g.evict(g.victim("web"))
	g.lastStart = time.Time{} // The real clock's is monotonic.
	g.after(-24*time.Hour, "web")
}

func TestVictimsStartOneAtATimeByPriority(t *testing.T) {
	g := newRestartRig(t)
	g.evict(g.victim("cache"))
	g.evict(g.victim("db"))
	g.after(time.Minute, "db")
	g.after(startInterval-time.Millisecond, "")
	g.after(time.Millisecond, "cache")
}

func TestFailedStartIsShownAndTriedAgain(t *testing.T) {
	g := newRestartRig(t)
	g.evict(g.victim("web"))
	g.change("web", func(*api.InspectResponse) { g.refuses = true })
	if g.after(firstBackoff, ""); !strings.Contains(strings.Join(g.warnings(), ""), "the port is taken") {
		t.Errorf("the warnings are %q", g.warnings())
	}
	g.change("web", func(*api.InspectResponse) { g.refuses = false })
	g.after(firstBackoff, "")
	g.after(firstBackoff, "web")
}

func TestWhatSomebodyStoppedOrChangedIsNotStarted(t *testing.T) {
	type steps struct {
		before func(*restartRig, *runtime.Victim)
		after  func(*restartRig, *api.InspectResponse)
		want   string
	}
	for name, c := range map[string]steps{
		"no rule then":   {before: func(_ *restartRig, v *runtime.Victim) { v.Restart = false }},
		"by hand":        {before: func(_ *restartRig, v *runtime.Victim) { v.Signal = eviction.Manual }},
		"over its limit": {before: func(_ *restartRig, v *runtime.Victim) { v.Signal = eviction.PodStorageLimit }},
		"by hand, and taken over": {before: func(g *restartRig, v *runtime.Victim) {
			g.daemon.env.Put(runtime.Entry{Pod: pod.Pod{Ref: v.Pod}, Handle: v.Handle})
			g.observe(runtime.Observation{Decision: eviction.Decision{Actions: []eviction.Action{{Kind: eviction.Evict, Pod: v.Pod, Signal: eviction.Manual}}}})
		}},
		"being stopped":          {before: func(g *restartRig, _ *runtime.Victim) { g.event(events.ActionKill, "15", 0) }},
		"stopped during a hook":  {before: func(g *restartRig, _ *runtime.Victim) { g.event(events.ActionStop, "", 0) }},
		"stopped in another run": {before: func(g *restartRig, _ *runtime.Victim) { g.event(events.ActionKill, "15", -time.Hour) }, want: "web"},
		"told to reload":         {before: func(g *restartRig, _ *runtime.Victim) { g.event(events.ActionKill, "1", 0) }, want: "web"},
		"being stopped by Podman": {before: func(g *restartRig, _ *runtime.Victim) {
			g.change("web", func(c *api.InspectResponse) { c.State.Status = stateStopping })
		}},
		"paused": {before: func(g *restartRig, _ *runtime.Victim) {
			g.change("web", func(c *api.InspectResponse) { c.State.Status = api.StatePaused })
		}},
		"started and stopped":   {after: func(g *restartRig, c *api.InspectResponse) { c.State.StartedAt = g.clock.Format(time.RFC3339) }},
		"renamed":               {after: func(_ *restartRig, c *api.InspectResponse) { c.Name = "old" }},
		"updated":               {after: func(_ *restartRig, c *api.InspectResponse) { c.HostConfig.CpusetCpus = "0" }},
		"updated to no effect":  {after: func(g *restartRig, _ *api.InspectResponse) { g.event(events.ActionUpdate, "", 1) }},
		"updated by the agent":  {after: func(g *restartRig, _ *api.InspectResponse) { g.event(events.ActionUpdate, "", -1) }, want: "web"},
		"removed":               {after: func(g *restartRig, _ *api.InspectResponse) { clear(g.containers) }},
		"no longer under rules": {after: func(g *restartRig, _ *api.InspectResponse) { g.settings.ContainerRules = nil }},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRestartRig(t)
			victim := g.victim("web")
			if c.before != nil {
				c.before(g, &victim)
			}
			g.evict(victim)
			if g.after(0, ""); c.after != nil {
				g.change("web", func(details *api.InspectResponse) { c.after(g, details) })
			}
			if g.after(time.Minute, c.want); len(g.warnings()) > 0 {
				t.Errorf("the warnings are %q", g.warnings())
			}
		})
	}
}

func TestChangeDuringTheEvictionIsNotUndone(t *testing.T) {
	for policy, want := range map[api.RestartPolicyMode]string{api.RestartPolicyUnlessStopped: "web", api.RestartPolicyDisabled: ""} {
		g := newRestartRig(t)
		g.change("web", func(c *api.InspectResponse) { c.HostConfig.RestartPolicy.Name = api.RestartPolicyAlways })
		victim := g.victim("web")
		if err := g.daemon.Stop(t.Context(), victim); err != nil {
			t.Fatal(err)
		}
		g.change("web", func(c *api.InspectResponse) { c.HostConfig.RestartPolicy.Name = policy })
		g.evict(victim)
		g.after(time.Minute, want)
	}
}

// Two stops of one victim can overlap, and the slower change its policy when the eviction is over.
func TestAgentsOwnLateUpdateCancelsNoStart(t *testing.T) {
	for name, c := range map[string]struct {
		early bool
		at    time.Duration
		want  string
	}{
		"announced before the answer": {early: true, at: -time.Hour, want: "web"},
		"announced after the answer":  {want: "web"},
		"somebody else's, later":      {at: time.Nanosecond},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRestartRig(t)
			victim := g.victim("web")
			g.evict(victim)
			g.after(time.Second, "")
			g.change("web", func(details *api.InspectResponse) {
				details.HostConfig.RestartPolicy.Name, g.announces = api.RestartPolicyAlways, c.early
			})
			if err := g.daemon.Stop(t.Context(), victim); err != nil {
				t.Fatal(err)
			}
			g.event(events.ActionUpdate, "", c.at)
			g.after(time.Minute, c.want)
		})
	}
}

func TestStopDuringTheGraceIsNotUndone(t *testing.T) {
	const grace = 30 * time.Second
	type kill struct {
		signal string
		at     time.Duration
	}
	for name, c := range map[string]struct {
		// escalated means that the agent asks for a second stop, with no timeout.
		escalated bool
		kills     []kill
		want      string
	}{
		"the agent's alone":          {false, []kill{{"15", 0}, {"9", grace}}, "web"},
		"two of the agent's":         {true, []kill{{"15", 0}, {"9", grace}, {"15", grace}, {"9", grace}}, "web"},
		"a stop signal of SIGKILL":   {false, []kill{{"9", 0}, {"9", grace}}, "web"},
		"a reload":                   {false, []kill{{"15", 0}, {"1", time.Second}}, "web"},
		"docker stop":                {false, []kill{{"15", 0}, {"15", time.Second}}, ""},
		"docker stop and escalation": {true, []kill{{"15", 0}, {"15", time.Second}, {"15", grace}}, ""},
		"docker kill":                {false, []kill{{"15", 0}, {"9", time.Second}}, ""},
	} {
		for _, late := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", heard late: ", late), func(t *testing.T) {
				g := newRestartRig(t)
				victim := g.victim("web")
				victim.Grace = grace
				if err := g.daemon.Stop(t.Context(), victim); err != nil {
					t.Fatal(err)
				}
				if c.escalated {
					g.noteOwnStop(victim, 0)
				}
				if late {
					g.evict(victim)
				}
				for _, k := range c.kills {
					g.event(events.ActionKill, k.signal, k.at)
				}
				g.evict(victim)
				g.after(time.Minute, c.want)
			})
		}
	}
}

func TestPendingRestartIsSavedOnceTheDiskTakesIt(t *testing.T) {
	g := newRestartRig(t)
	if err := os.Remove(g.daemon.env.StateDir); err != nil {
		t.Fatal(err)
	}
	g.evict(g.victim("web"))
	if g.after(0, ""); len(g.warnings()) != 2 {
		t.Errorf("the warnings are %q", g.warnings())
	}
	if err := os.Mkdir(g.daemon.env.StateDir, 0o700); err != nil {
		t.Fatal(err)
	}
	g.after(0, "")
	g.restartAgent()
	g.after(firstBackoff, "web")
}

func TestRestartsOfVersion1AreCarriedOn(t *testing.T) {
	g := newRestartRig(t)
	stored, err := os.ReadFile("testdata/restarts-v1.json")
	if err != nil || os.WriteFile(g.file, stored, 0o600) != nil {
		t.Fatal(err)
	}
	g.restartAgent()
	g.unsaved = true
	g.save()
	if again, err := os.ReadFile(g.file); string(again) != string(stored) {
		t.Errorf("it is written back as %s, %v", again, err)
	}
	g.change("web", func(c *api.InspectResponse) {
		c.State.Status = api.StateExited
		c.HostConfig.Resources = api.Resources{
			Memory: 1024, MemoryReservation: 512, MemorySwap: 2048, NanoCPUs: 1, CPUShares: 2, CPUQuota: 3, CPUPeriod: 4,
			CpusetCpus: "0", CpusetMems: "1", PidsLimit: new(int64(5)), BlkioWeight: 10,
		}
	})
	g.after(19*time.Second, "")
	g.after(time.Second, "web")
	g.change("web", func(c *api.InspectResponse) {
		if !c.HostConfig.RestartPolicy.IsAlways() {
			t.Errorf("its restart policy is %s", c.HostConfig.RestartPolicy.Name)
		}
	})
}
