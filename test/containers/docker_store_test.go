//go:build daemons

package containers

import (
	"fmt"
	"slices"
	"testing"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestDockerTellsPulledImagesFromLocalOnes(t *testing.T) {
	onEngines(t, scope{contact: true}, func(t *testing.T, h engineHost) {
		registry := daemons.StartRegistry(t, h.Node)
		layers := []daemons.Layer{{Size: 4 * node.MiB}}
		pull := func(name string) string { return h.Pull(registry.Push(daemons.Image{Name: name, Layers: layers})) }
		pulled, retagged, used := pull("pulled:1"), pull("retagged:1"), pull("used:1")
		h.CLI("tag", retagged, daemons.RegistryHost+"/retagged:mine")
		h.CLI("tag", retagged, "localhost/third:1")
		h.CLI("tag", used, "localhost/second:1")
		h.CLI("create", "--name", "unstarted", "--network", "none", "--label", "evictd/disposable", used)
		// As on a host with no way to the registry that the name gives.
		const loaded = daemons.RegistryHost + "/loaded:1"
		h.Load(daemons.Image{Name: loaded, Layers: layers})
		await := func(gone ...string) {
			t.Helper()
			nodetest.Eventually(t, func() error {
				if i := slices.IndexFunc(gone, h.HasImage); i >= 0 {
					return fmt.Errorf("%s is still there", gone[i]) // Podman cannot list images during a removal.
				}
				return nil
			})
		}

		a := h.agent(h.diskBelow(-50), "--minimum-image-ttl-duration=0s")
		await(pulled)
		a.AwaitNobody("nodefs.available")
		if !h.HasImage(retagged) || !h.HasImage(loaded) {
			t.Fatalf("an image that cannot be pulled again is gone:\n%s", h.CLI("images"))
		}
		a.Stop()

		a = h.agent(h.diskBelow(-50), "--minimum-image-ttl-duration=0s", "--collect-local-images")
		await(retagged, loaded)
		a.AwaitNobody("nodefs.available")
		if !h.HasImage("localhost/second:1") || !h.HasImage(daemons.RegistryHost+"/used:1") {
			t.Errorf("an image in use has lost a name:\n%s", h.CLI("images"))
		}
		h.wantState("created", "unstarted")
	})
}

func TestDockerBuildCacheGoesByOptIn(t *testing.T) {
	onEngines(t, scope{needs: buildKit, contact: true}, func(t *testing.T, h engineHost) {
		h.Node.Run(node.Shell(`mkdir /tmp/context && cd /tmp/context && head -c 8M /dev/urandom >data && printf 'FROM scratch\nCOPY data /\n' >Dockerfile`))
		build := h.Command("build", "--tag", "localhost/built:1", "/tmp/context")
		build.Env = append(build.Env, "DOCKER_BUILDKIT=1")
		h.Node.Run(build)
		free := h.Node.Space("/var/lib").Available

		h.agent(h.diskBelow(-50), "--minimum-image-ttl-duration=0s", "--collect-build-cache")
		h.awaitFree(free + 7*node.MiB)
		if !h.HasImage("localhost/built:1") {
			t.Error("the built image is gone")
		}
	})
}
