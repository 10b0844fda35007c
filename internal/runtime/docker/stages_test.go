package docker

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	api "github.com/moby/moby/api/types/container"

	"github.com/evictd/evictd/internal/gc"
)

func TestWhichImagesMayBeStages(t *testing.T) {
	const never = 1000 * time.Hour
	for name, c := range map[string]struct {
		// These are the ages of an image that never had a name, of one with a tag, and of a container's exit.
		stage, tagged, exit time.Duration
		state               api.ContainerState
		madeFrom, log, want string
	}{
		"no build":                      {stage: time.Hour, tagged: never},
		"between two steps":             {stage: time.Minute, tagged: 2 * time.Minute, want: "cached stage"},
		"another build has finished":    {stage: 2 * time.Minute, tagged: time.Minute, want: "stage"},
		"a date in the future":          {stage: -time.Hour, tagged: never},
		"a long step":                   {stage: time.Hour, tagged: never, exit: never, state: api.StateRunning, madeFrom: "sha256:aa", log: "none", want: "cached stage"},
		"a long step is committed":      {stage: time.Hour, tagged: never, exit: time.Minute, state: api.StateExited, madeFrom: "sha256:aa", log: "none", want: "cached stage"},
		"a step that failed long ago":   {stage: time.Hour, tagged: never, exit: time.Hour, state: api.StateExited, madeFrom: "sha256:aa", log: "none"},
		"a service whose tag has moved": {stage: time.Hour, tagged: never, exit: never, state: api.StateRunning, madeFrom: "app:1", log: "none"},
		"a service that was run by ID":  {stage: time.Hour, tagged: never, exit: never, state: api.StateRunning, madeFrom: "sha256:aa", log: "local"},
	} {
		now := time.Now()
		d := serveFaults(t, func(*http.Request) any {
			return json.RawMessage(fmt.Sprintf(`{"State": {"FinishedAt": %q}, "Config": {"Image": %q}, "HostConfig": {"LogConfig": {"Type": %q}}}`,
				now.Add(-c.exit).Format(time.RFC3339Nano), c.madeFrom, c.log))
		})
		images := []gc.Image{{ID: "cached", Created: now.Add(-never)}, {ID: "stage", Created: now.Add(-c.stage)}, {ID: "tagged", Created: now.Add(-c.tagged)}}
		d.markStages(t.Context(), images, map[string]bool{"cached": true, "stage": true}, []listedForGC{{listed: listed{ID: "c", State: c.state}, Image: "sha256:aa"}})
		var stages []string
		for _, image := range images {
			if image.Stage {
				stages = append(stages, image.ID)
			}
		}
		if got := strings.Join(stages, " "); got != c.want {
			t.Errorf("%s: the stages are %q, want %q", name, got, c.want)
		}
	}
}
