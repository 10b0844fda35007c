package docker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/image"

	"github.com/evictd/evictd/internal/runtime/container"
)

func TestRuncCreateIsToldFromOtherCommands(t *testing.T) {
	for line, want := range map[string]Creation{
		"--root /r --log /l --log-format json create --bundle /b --pid-file /p id": {id: "id", bundle: "/b", pidFile: "/p", log: "/l"},
		"--systemd-cgroup --log=/l create -b /b --no-pivot --preserve-fds 2 id":    {id: "id", bundle: "/b", log: "/l"},
		"--root create kill id 9": {},
		"delete create":           {},
		"exec id create":          {},
		"create --help":           {},
		"--version":               {},
		"--log":                   {},
	} {
		if got, creates := ParseCreation(strings.Fields(line)); got != want || creates != (want.id != "") {
			t.Errorf("%s: got %+v, %v", line, got, creates)
		}
	}
}

func TestOnlyPulledTagsCountAsFromARegistry(t *testing.T) {
	for name, c := range map[string]struct {
		tags, digests string
		tagged        time.Time
		want          bool
	}{
		"pulled":                     {tags: "host:5000/app:1 host:5000/app:2", digests: "host:5000/app@sha256:1", want: true},
		"loaded":                     {tags: "app:1"},
		"tag in another repository":  {tags: "app:1 mine:1", digests: "app@sha256:1"},
		"tag in the same repository": {tags: "app:1 app:mine", digests: "app@sha256:1", tagged: time.Unix(1, 0)},
	} {
		details := image.InspectResponse{
			RepoTags: strings.Fields(c.tags), RepoDigests: strings.Fields(c.digests), Metadata: image.Metadata{LastTagTime: c.tagged},
		}
		if got := new(host).fromRegistry(details); got != c.want {
			t.Errorf("%s: from a registry is %v", name, got)
		}
	}
}

func TestLayoutFollowsTheSnapshotter(t *testing.T) {
	h := &host{root: t.TempDir(), driver: "overlayfs", snapshotter: true}
	directory := filepath.Join(t.TempDir(), snapshotterPrefix+".overlayfs")
	if err := os.Mkdir(directory, 0o700); err != nil {
		t.Fatal(err)
	}
	var d daemon
	d.snapshots.Store(snapshotsOf(directory + "/snapshots/7/fs"))
	if got := d.layout(h); got.Root != h.root || got.Images != directory || got.Containers != directory {
		t.Errorf("got %+v", got)
	}
	if got := snapshotsOf("/srv/snapshots/docker/overlay2/abc/diff"); got != "" {
		t.Errorf("a layer of overlay2 is taken to be in the snapshotter %s", got)
	}
}

func TestOnlyWhatHasEndedForGoodIsDead(t *testing.T) {
	now := time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		state  api.ContainerState
		age    time.Duration
		policy api.RestartPolicyMode
		want   bool
	}{
		{api.StateExited, 0, "no", true},
		{api.StateExited, 0, "always", false},
		{api.StateExited, time.Minute, "always", true},
		{api.StateCreated, time.Minute, "", false},
		{api.StateCreated, 2 * time.Hour, "", true},
		{api.StatePaused, 2 * time.Hour, "", false},
		{api.StateRestarting, 2 * time.Hour, "always", false},
	} {
		then := now.Add(-c.age).Format(time.RFC3339Nano)
		details := api.InspectResponse{
			Created: then, State: &api.State{Status: c.state, FinishedAt: then}, HostConfig: &api.HostConfig{RestartPolicy: api.RestartPolicy{Name: c.policy}},
		}
		if got := hasEnded(details, now); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAVolumeThatWasSharedIsNotChargedLater(t *testing.T) {
	runs := map[string]*run{
		"a": {found: container.Found{ID: "a"}, volumes: []volume{{name: "own"}, {name: "shared"}}},
		"b": {found: container.Found{ID: "b"}, volumes: []volume{{name: "shared"}}},
	}
	withVolumes(runs)
	delete(runs, "b")
	if got := withVolumes(runs)[0].Directories; len(got) != 1 || got[0].Name != "own" || !got[0].Kept {
		t.Errorf("charged %+v, want its own volume alone, as kept", got)
	}
}
