package docker

import (
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	api "github.com/moby/moby/api/types/container"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/pod"
)

// serveFaults returns a daemon whose requests are answered with JSON, or a failure for nil.
func serveFaults(t *testing.T, answer func(*http.Request) any) *daemon {
	t.Helper()
	d, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/_ping" {
			w.Header().Set("Api-Version", "1.44")
		} else if body := answer(r); body != nil {
			_ = json.NewEncoder(w).Encode(body)
		} else {
			http.Error(w, "injected", http.StatusInternalServerError)
		}
	})
	d.host.Store(&host{root: t.TempDir()})
	d.pulls = noPulls(t)
	return d
}

func runningSince(id string, started time.Time) api.InspectResponse {
	return api.InspectResponse{
		ID: id, Name: id, Config: &api.Config{}, State: &api.State{Status: api.StateRunning, StartedAt: started.Format(time.RFC3339Nano)},
		HostConfig: &api.HostConfig{RestartPolicy: api.RestartPolicy{Name: api.RestartPolicyUnlessStopped}},
	}
}

func TestOneContainersFaultHidesNoOtherAndIsWarnedOf(t *testing.T) {
	var stuck atomic.Value
	var waits, volumeLookups atomic.Int32
	d := serveFaults(t, func(r *http.Request) any {
		switch id := path.Base(path.Dir(r.URL.Path)); id {
		case "containers":
			var listed []api.Summary
			for name := range strings.FieldsSeq("new uncontained first second") {
				listed = append(listed, api.Summary{ID: name, Names: []string{name}, State: api.StateRunning})
			}
			return listed
		case "volumes":
			if volumeLookups.Add(1) == 1 {
				return nil
			}
			return struct{}{}
		case stuck.Load():
			waits.Add(1)
			<-r.Context().Done()
			return nil
		default:
			details := runningSince(id, time.Unix(1, 0))
			details.Mounts = []api.MountPoint{{Type: "volume", Name: "data", Driver: "local", Source: "/data", RW: true}}
			return details
		}
	})
	d.cgroupOf = func(_ int, id string) (string, error) {
		if id == "uncontained" {
			return "", errors.New("no cgroup")
		}
		return "/" + id, nil
	}
	list := func(wantWaits int32) {
		t.Helper()
		listing, err := d.List(t.Context())
		if err != nil || len(listing.Pods) != 2 || len(listing.Warnings) != 3 || waits.Load() != wantWaits {
			t.Fatalf("after %d waits: got %+v, %v", waits.Load(), listing, err)
		}
		for i, want := range []string{"docker/new will not be evicted", "docker/uncontained will not be evicted", "docker/first is not charged"} {
			if !strings.HasPrefix(listing.Warnings[i], want) {
				t.Errorf("got the warning %q, want %q", listing.Warnings[i], want)
			}
		}
		for _, found := range listing.Pods {
			for _, directory := range found.Directories {
				if directory.Path == "/data" {
					t.Errorf("%s is charged for a volume that another writes to", found.Name)
				}
			}
		}
	}
	stuck.Store("new")
	list(1)
	d.stuck["new"] = time.Now().Add(time.Hour)
	list(1)
	stuck.Store("second")
	d.changed.Store("second", true)
	list(2)

	stuck.Store("")
	d.stuck["new"] = time.Time{}
	if listing, err := d.List(t.Context()); err != nil || !slices.ContainsFunc(listing.Pods, func(f container.Found) bool { return f.ID == "new" }) {
		t.Errorf("after the pause: got %+v, %v", listing, err)
	}
}

func TestRetriedStopSparesARunStartedByHand(t *testing.T) {
	for name, c := range map[string]struct {
		namespace     string
		told, stopped bool
		restarts      int
	}{
		"Docker, by hand":          {namespace: dockerNamespace, told: true},
		"Docker, at its own start": {namespace: dockerNamespace, stopped: true},
		"Podman, by hand":          {namespace: podmanNamespace},
		"Podman, by policy":        {namespace: podmanNamespace, restarts: 1, stopped: true},
	} {
		victim := runtime.Victim{Pod: pod.Ref{Namespace: c.namespace}, Handle: runtime.Handle{ID: "victim", Started: time.Unix(1, 0)}}
		var down, back, stopped atomic.Bool
		down.Store(!c.told)
		d := serveFaults(t, func(r *http.Request) any {
			switch {
			case down.Load():
				return nil
			case r.Method == http.MethodPost:
				stopped.Store(back.Load())
				down.Store(true)
				return struct{}{}
			case back.Load():
				details := runningSince(victim.ID, time.Unix(2, 0))
				details.RestartCount = c.restarts
				return details
			default:
				return runningSince(victim.ID, victim.Started)
			}
		})
		err := d.Stop(t.Context(), victim)
		if _, victim.Acknowledged = errors.AsType[runtime.AcknowledgedError](err); err == nil {
			t.Fatalf("%s: the outage went unnoticed", name)
		}
		back.Store(true)
		down.Store(false)
		if err := d.Stop(t.Context(), victim); stopped.Load() != c.stopped || !c.stopped && err != nil {
			t.Errorf("%s: the new run was stopped: %t, %v", name, stopped.Load(), err)
		}
	}
}

func TestJobsOfOneSecondKeepTheirOrder(t *testing.T) {
	created := map[string]time.Time{"b": time.Unix(7, 1e8), "a": time.Unix(7, 9e8)}
	d := serveFaults(t, func(r *http.Request) any {
		switch id := path.Base(path.Dir(r.URL.Path)); id {
		case "containers":
			return []api.Summary{{ID: "a", Names: []string{"a"}, Created: 7}, {ID: "b", Names: []string{"b"}, Created: 7}}
		case "a", "b":
			details := runningSince(id, created[id])
			details.Created, details.State.Status = created[id].Format(time.RFC3339Nano), api.StateExited
			return details
		default:
			return []struct{}{}
		}
	})
	d.env.Settings = func() *runtime.Settings { return &runtime.Settings{Disposable: []string{"*"}} }
	inventory, err := d.Inventory(t.Context())
	if err != nil || len(inventory.Dead) != len(created) {
		t.Fatalf("got %+v, %v", inventory, err)
	}
	for _, dead := range inventory.Dead {
		if !dead.Created.Equal(created[dead.ID]) {
			t.Errorf("%s was created at %v, want %v", dead.ID, dead.Created, created[dead.ID])
		}
	}
}

func TestVictimThatIsNoLongerDisposableIsNotRemoved(t *testing.T) {
	for pattern, want := range map[string]bool{"job": true, "other": false} {
		var removed atomic.Bool
		d := serveFaults(t, func(r *http.Request) any {
			removed.CompareAndSwap(false, r.Method == http.MethodDelete)
			details := runningSince("job", time.Unix(1, 0))
			details.State.Status = api.StateExited
			return details
		})
		d.env.Settings = func() *runtime.Settings { return &runtime.Settings{Disposable: []string{pattern}} }
		victim := runtime.Victim{Pod: pod.Ref{Name: "job"}, Handle: runtime.Handle{ID: "job", Disposable: true}}
		if err := d.Remove(t.Context(), victim); err != nil || removed.Load() != want {
			t.Errorf("with the pattern %q it is removed: %t, %v", pattern, removed.Load(), err)
		}
	}
}

func TestCgroupThatCouldNotBeReadIsLookedForAgain(t *testing.T) {
	d := serveFaults(t, func(r *http.Request) any {
		if path.Base(path.Dir(r.URL.Path)) == "containers" {
			return []api.Summary{{ID: "web", Names: []string{"web"}, State: api.StateRunning}}
		}
		details := runningSince("web", time.Unix(1, 0))
		details.HostConfig.RestartPolicy.Name = api.RestartPolicyAlways
		return details
	})
	for i, c := range []struct {
		fault   error
		cgroups int
	}{{nil, 1}, {errors.New("too many open files"), 0}, {nil, 1}} {
		d.cgroupOf = func(int, string) (string, error) { return "/web", c.fault }
		if listing, err := d.List(t.Context()); err != nil || len(listing.Pods) != 1 || len(listing.Pods[0].Cgroups) != c.cgroups {
			t.Fatalf("list %d: got %+v, %v", i, listing, err)
		}
	}
}
