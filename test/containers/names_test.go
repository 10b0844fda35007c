//go:build daemons

package containers

import (
	"regexp"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
)

// hash matches the ID of a container, image or volume, short or whole, or that of an entry of the build cache.
var hash = regexp.MustCompile(`\b[0-9a-f]{12,}\b|\b[0-9a-z]{25}\b`)

// besideAName matches a hash that only tells apart two things of one name, or is labelled as a UID.
var besideAName = regexp.MustCompile(`\S \([0-9a-z]{12}\)|\w@sha256:[0-9a-f]{64}\b|UID\s+[0-9a-f-]+|"uid":"[^"]*"|"seq":\d+`)

func TestCommandsShowNamesAndNoHashes(t *testing.T) {
	const cache = "build-cache cached mount /cache from exec /bin/hog ("
	onImageHosts(t, scope{contact: true}, func(t *testing.T, h *imageHost) {
		e, wanted := h.engine, []string{"/moved@sha256:", "image untagged shop (", cache}
		switch {
		case e.has(containerdStore):
			wanted = []string{"/moved (", cache}
		case e.has(libpod):
			wanted = []string{"/moved:1 (", "image formerly localhost/shop:1 ("}
		}
		e.Run("--name=web", "--volume=/data", daemons.HogImage, "--disk=1Mi", "--dir=/data")
		e.WaitState(e.Run("--name=job", "--label=evictd/disposable", daemons.HogImage, "--exit"), "exited")
		// The second of each pair takes the tag from the first.
		h.pull("moved", daemons.Layer{Size: 1 << 10})
		h.pull("moved", daemons.Layer{Size: 2 << 10})
		e.Load(daemons.Image{Name: "localhost/shop:1", Labels: map[string]string{"org.opencontainers.image.title": "shop"}})
		e.Load(daemons.Image{Name: "localhost/shop:1"})
		if e.has(buildKit) {
			agenttest.WantExit(t, e.build("app", runHog("--mount=type=cache,target=/cache", "--exit")), 0)
		}
		a := h.agent(anyImageAge, "--collect-build-cache", "--keep-images=localhost/*")
		a.AwaitPods("web")
		summary, _ := a.Get("/stats/summary")
		agenttest.WantText(t, summary, `"/data"`)

		commands := h.Start(node.Shell(`exec 2>&1; evictd gc; evictd status; evictd explain web; ! evictd evict nobody
				evictd drain; evictd explain web; evictd history; evictd events`))
		agenttest.WantExit(t, commands, 0)
		shown := commands.Stdout()
		agenttest.WantText(t, shown, append(wanted, "container "+e.Name+"/job", "Evicted "+e.Name+"/web")...)
		if found := hash.FindAllString(besideAName.ReplaceAllString(shown, ""), -1); len(found) > 0 {
			t.Errorf("the commands show %q:\n%s", found, shown)
		}
	})
}
