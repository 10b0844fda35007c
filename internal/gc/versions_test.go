package gc

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// version is a local image that was built and that arrived so many minutes ago.
func version(names string, built, arrived int) Image {
	return Image{ID: names, Names: strings.Fields(names), Bytes: 20, Local: true, Created: ago(built), Pulled: ago(arrived)}
}

func TestWhichVersionsAreBeyondTheNewestTwo(t *testing.T) {
	for name, c := range map[string]struct {
		images []Image
		want   string
	}{
		"deployments":         {[]Image{version("app:9", 4, 4), version("app:10", 3, 3), version("app:11", 2, 2), version("app:12", 1, 1), version("tool:1", 9, 9)}, "app:9,app:10"},
		"other spellings":     {[]Image{version("app:1", 3, 3), version("docker.io/library/app:2", 2, 2), version("library/app:3", 1, 1), version("team/app:0", 9, 9)}, "app:1"},
		"reproducible builds": {[]Image{version("app:1", 99, 3), version("app:2", 99, 2), version("app:3", 99, 1)}, "app:1"},
		"a rollback":          {[]Image{version("app:1", 4, 0), version("app:2", 3, 3), version("app:3", 2, 2), version("app:4", 1, 1)}, "app:2"},
		"no order":            {[]Image{version("app:1", 1, 1), version("app:2", 1, 1), version("app:3", 1, 1)}, ""},
		"latest":              {[]Image{version("app:latest", 3, 3), version("app:2", 2, 2), version("app:3", 1, 1)}, ""},
		"several tags":        {[]Image{version("app:1", 2, 2), version("app:2 app:stable app:main", 1, 1)}, ""},
		"another repository":  {[]Image{version("app:1 backup:1", 3, 3), version("app:2", 2, 2), version("app:3", 1, 1)}, ""},
		"an unreadable name":  {[]Image{version("app:1 NOT", 3, 3), version("app:2", 2, 2), version("app:3", 1, 1)}, ""},
		"pulled ones":         {[]Image{version("app:1", 3, 3), {Names: []string{"app:2"}, Created: noon, Pulled: noon}, version("app:3", 1, 1)}, ""},
	} {
		rankVersions(c.images)
		var beyond []string
		for _, image := range c.images {
			if (Policy{KeepLocalVersions: 2}).superseded(image) {
				beyond = append(beyond, image.ID)
			}
		}
		if got := strings.Join(beyond, ","); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestOldVersionsGoOnlyByOptInAndHoweverMuchRoomThereIs(t *testing.T) {
	for _, c := range []struct {
		keep         int32
		localImages  bool
		period, more string
	}{
		{0, false, "", ""},
		{2, false, "app:3", "app:3"},
		{2, true, "app:3", "app:3"},
		{0, true, "", "tool:1 app:3 app:4 app:5"},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost(t, 900, "")
			h.images = []Image{version("app:1", 5, 5), version("app:2", 4, 4), version("app:3", 3, 3), version("app:4", 2, 2), version("app:5", 1, 1), version("tool:1", 9, 9)}
			h.images[0].InUse = true
			h.change(func(p *Policy) {
				p.KeepLocalVersions, p.LocalImages, p.KeepImages = c.keep, c.localImages, []string{"app:2"}
			})
			go h.Run(t.Context())
			time.Sleep(time.Minute)
			h.wantAsked(t, c.period)
			h.Collect(t.Context(), false, func(Item) {})
			h.wantAsked(t, c.more)
		})
	}
}

func TestOldVersionOfUnknownOriginGoesOnlyForRoomAndNeedsNoRegistry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost(t, 900, "")
		h.images = []Image{version("app:1", 2, 2), version("app:2", 1, 1)}
		for i := range h.images {
			h.images[i].Local, h.images[i].Confirm = false, func(context.Context) error { return errors.New("unauthorized") }
		}
		h.change(func(p *Policy) { p.KeepLocalVersions = 1 })
		go h.Run(t.Context())
		time.Sleep(time.Minute)
		h.wantAsked(t, "")
		h.reclaim(t, 999)
		h.wantAsked(t, "app:1")
	})
}
