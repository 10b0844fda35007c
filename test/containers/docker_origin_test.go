//go:build daemons

package containers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const inDoubt = ": no pull of it was seen, and no registry has confirmed it"

// build has BuildKit add a file to a base.
func (h *imageHost) build(tag, base string) {
	h.t.Helper()
	h.WriteFile("/tmp/context/Dockerfile", "FROM "+base+"\nCOPY Dockerfile /"+strings.ReplaceAll(tag, "/", "-")+"\n")
	build := h.engine.Command("build", "--quiet", "--tag", tag, "/tmp/context")
	build.Env = append(build.Env, "DOCKER_BUILDKIT=1")
	h.Run(build)
}

func TestDocker29KeepsLocalImagesThatWereABuildsBase(t *testing.T) {
	onImageHosts(t, scope{needs: containerdStore}, func(t *testing.T, h *imageHost) {
		awaitEngineHealth(t, h.agent(anyImageAge), true)
		const loaded, built, child = "localhost/loaded:1", "localhost/built:1", "localhost/child:1"
		h.engine.Load(daemons.Image{Name: loaded})
		h.build(built, loaded)
		h.build(child, built)
		// The agent sees this name pulled, and the registry has it, but neither for the image that it ends on.
		replaced := h.pull("replaced")
		h.engine.Load(daemons.Image{Name: replaced})
		h.registry.Withdraw(replaced) // Or BuildKit would take the registry's.
		h.build("localhost/other:1", replaced)
		h.registry.Push(daemons.Image{Name: "replaced:1"})
		for _, base := range []string{loaded, built, replaced} {
			var details struct{ Identity struct{ Pull []struct{} } }
			if h.engine.InspectImage(base, &details); len(details.Identity.Pull) == 0 {
				t.Fatalf("the daemon shows no pull of %s, so this tests nothing", base)
			}
		}

		report := h.Run(node.Cmd("evictd", "gc"))
		h.wantImages(loaded, built, child, replaced)
		agenttest.WantText(t, report, "spared image "+loaded+inDoubt, "spared image "+replaced+inDoubt, "it names another image there")
	})
}

func TestDocker29CollectsWhatARegistryWithAPortConfirms(t *testing.T) {
	onImageHosts(t, scope{needs: containerdStore}, func(t *testing.T, h *imageHost) {
		current, outdated, withdrawn, renamed := h.pull("current"), h.pull("outdated"), h.pull("withdrawn"), h.pull("renamed")
		h.registry.Push(daemons.Image{Name: "outdated:1", Labels: map[string]string{"version": "2"}})
		h.registry.Withdraw(withdrawn)
		mine := daemons.RegistryHost + "/renamed:mine"
		h.engine.CLI("tag", renamed, mine)
		twice := []string{h.pull("twice"), daemons.RegistryHost + "/twice:latest"}
		h.registry.Tag(twice[0], "latest")
		h.engine.Pull(twice[1])

		h.agent(anyImageAge)
		report := h.Run(node.Cmd("evictd", "gc"))
		if left := h.present(append(twice, current, outdated)...); len(left) > 0 {
			t.Errorf("%q are left after:\n%s", left, report)
		}
		h.wantImages(withdrawn, renamed, mine)
		agenttest.WantText(t, report, "spared image "+withdrawn+inDoubt, "ask for "+mine)
	})
}

func TestDocker29PullsThatWereSeenOutlastTheAgentAndTheRegistry(t *testing.T) {
	onImageHosts(t, scope{needs: containerdStore}, func(t *testing.T, h *imageHost) {
		layer := daemons.Layer{Size: 4 * node.MiB}
		unseen := h.pull("unseen", layer)
		h.registry.Withdraw(unseen)
		a := h.agent(anyImageAge)
		var byTag, byDigest string
		// Nothing shows when the agent has begun to follow events, so the pulls may need repeating.
		nodetest.Eventually(t, func() error {
			pinned := h.registry.Push(daemons.Image{Name: "pinned:1", Layers: []daemons.Layer{layer}})
			byTag, byDigest = h.pull("seen", layer), daemons.RegistryHost+"/pinned@"+h.registry.Digest(pinned)
			h.engine.Pull(byDigest)
			h.registry.Withdraw(byTag)
			h.registry.Withdraw(pinned)
			if preview := h.Run(node.Cmd("evictd", "gc", "--dry-run")); !strings.Contains(preview, "Dry run: 2 would be removed.") {
				return fmt.Errorf("the dry run printed:\n%s", preview)
			}
			return nil
		})
		a.Stop()

		h.registry.Hang()
		a = h.agent(anyImageAge, noMarks, h.engine.diskBelow(-50))
		a.AwaitNobody("nodefs.available")
		if left := h.present(byTag, byDigest); len(left) > 0 {
			t.Errorf("%q are left, and the history is %+v", left, a.History())
		}
		h.wantImages(unseen)
	})
}
