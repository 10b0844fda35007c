package docker

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/types/image"

	"github.com/evictd/evictd/internal/gc"
)

func noPulls(t *testing.T) gc.Pulls {
	t.Helper()
	usage, err := gc.OpenUsage(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return usage.Pulls("docker")
}

func TestPullRecordOnlyMakesARegistryWorthAsking(t *testing.T) {
	for name, c := range map[string]struct {
		tags, record, seen string
		built, local, asks bool
	}{
		"no record":                     {tags: "app:1", local: true},
		"no record, but seen":           {tags: "app:1", seen: "app:1"},
		"a record":                      {tags: "app:1", record: "docker.io/library/app", asks: true},
		"a record without the port":     {tags: "registry.example:5000/app:1", record: "registry.example/app", asks: true},
		"a record without dot or port":  {tags: "registry:5000/app:1", record: "docker.io/registry/app", asks: true},
		"a record of another":           {tags: "mine:1", record: "docker.io/library/app", local: true},
		"built":                         {tags: "app:1", record: "docker.io/library/app", built: true, local: true},
		"seen, and tagged alongside":    {tags: "app:1 app:mine", record: "docker.io/library/app", seen: "app:1", asks: true},
		"seen, and tagged as elsewhere": {tags: "app:1 mine:1", record: "docker.io/library/app", seen: "app:1", local: true},
	} {
		d := &daemon{pulls: noPulls(t)}
		details := image.InspectResponse{ID: "sha256:aa", RepoTags: strings.Fields(c.tags)}
		if c.record != "" {
			details.Identity = &image.Identity{Pull: []image.PullIdentity{{Repository: c.record}}}
		}
		if c.built {
			details.Identity.Build = []image.BuildIdentity{{Ref: "build"}}
		}
		if c.seen != "" {
			d.pulls.Note(time.Now(), details.ID, c.seen)
		}
		if local, confirm := d.originInContainerd(details); local != c.local || (confirm != nil) != c.asks {
			t.Errorf("%s: local is %t, and a registry is asked: %t", name, local, confirm != nil)
		}
	}
}

func TestPullThatFindsAnImageUpToDateMakesItYoung(t *testing.T) {
	d := serveFaults(t, func(r *http.Request) any {
		if strings.HasSuffix(r.URL.Path, "/images/json") {
			return []image.Summary{{ID: "sha256:aa", RepoTags: []string{"app:1"}}, {ID: "sha256:bb", RepoTags: []string{"other:1"}}}
		}
		return image.InspectResponse{ID: "sha256:aa"}
	})
	began := time.Now()
	d.notePull(t.Context(), "app:1", began)
	if images, err := d.images(t.Context(), d.host.Load(), nil); err != nil || images[0].Pulled.Before(began) || !images[1].Pulled.IsZero() {
		t.Errorf("got %+v, %v", images, err)
	}
}

func TestPullIsNotCreditedToAnImageThatTookTheNameSince(t *testing.T) {
	pulled := time.Unix(100, 0)
	for tagged, want := range map[time.Time]bool{pulled.Add(-time.Millisecond): true, pulled.Add(time.Millisecond): false, {}: false} {
		d := serveFaults(t, func(*http.Request) any {
			return image.InspectResponse{ID: "sha256:aa", Metadata: image.Metadata{LastTagTime: tagged}}
		})
		d.host.Load().snapshotter, d.pulls = true, noPulls(t)
		if d.notePull(t.Context(), "app:1", pulled); d.pulls.Seen("sha256:aa", "app:1") != want {
			t.Errorf("tagged at %v: seen is %t", tagged, !want)
		}
	}
}
