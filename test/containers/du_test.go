//go:build daemons

package containers

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestDuNamesAllThatAnEngineKeeps(t *testing.T) {
	onEngines(t, scope{contact: true}, func(t *testing.T, h engineHost) {
		n, e, copies := h.Node, h.Engine, h.copies()
		fillEngine(n, e)
		u := agenttest.Du(t, n, "--watch=0s")

		web, data := u.Want("container", "web", 13), u.Want("volume", "data", 9)
		if web.State != "running" || web.Parts["layer"]/node.MiB != 10 || web.Parts["logs"]/node.MiB != 3 || data.Frees() != 0 {
			t.Errorf("what is in use: %+v, %+v", web, data)
		}
		if !strings.Contains(web.Advice, "--trim-container-logs") || u.Want("container", "done", 7).Advice != "" {
			t.Errorf("only a large log is to be trimmed: %+v", u.Owners)
		}
		deeper := agenttest.Du(t, n, "--watch=0s", "--owner=web").Want("directory", "layer:/tmp", 10).Remedy
		if file := agenttest.ParseUsage(t, n.Run(node.Shell(deeper+" -o json --watch=0s"))).Owners[0]; deeper != "evictd du --owner web layer:/tmp" ||
			!strings.HasPrefix(file.Name, "layer:/tmp/hog-") || file.Bytes/node.MiB != 10 {
			t.Errorf("%s gives %+v", deeper, file)
		}
		if inUse := u.Want("image", "localhost/web:1", 4*copies); inUse.Frees() != 0 {
			t.Errorf("an image that is in use: %+v", inUse)
		}
		u.Want("shared-layers", "localhost/old:1, localhost/web:1", 12*copies)
		u.Want("deleted", "leaky", 8)
		for _, o := range u.Owners {
			if o.Bytes > node.MiB && slices.Contains([]string{"runtime", "directory", "overhead", "unseen"}, o.Kind) {
				t.Errorf("it has no name: %+v", o)
			}
		}

		for _, spare := range []struct {
			kind, name  string
			size, frees int64
		}{
			{"container", "web", 13, 3}, {"container", "done", 7, 7}, {"volume", "anonymous volumes", 2, 2},
			{"volume", "forgotten", 5, 5}, {"image", "localhost/old:1", 6 * copies, 6 * copies},
		} {
			o := u.Want(spare.kind, spare.name, spare.size)
			if o.Frees() != spare.frees {
				t.Errorf("want %d MiB reclaimable: %+v", spare.frees, o)
			}
			wantRemedyWorks(t, n, e, o)
		}
		if h.has(buildKit) {
			wantBuildCacheNamed(t, n, e)
		}

		e.Kill()
		u = agenttest.Du(t, n, "--watch=0s")
		u.Want("volume", "data", 9)
		if web := u.Want("container", "web", 10); web.State != "running" {
			t.Errorf("with the daemon down: %+v", web)
		}
	})
}

func fillEngine(n *nodetest.Node, e *daemons.Engine) {
	base := daemons.Layer{Name: "base", Size: 12 * node.MiB}
	e.Load(daemons.Image{Name: "localhost/web:1", Layers: []daemons.Layer{base, {Size: 4 * node.MiB}}})
	e.Load(daemons.Image{Name: "localhost/old:1", Layers: []daemons.Layer{base, {Size: 6 * node.MiB}}})
	e.WaitOutput(e.Run("--name=web", "localhost/web:1", "--disk=10Mi"), "holding")
	e.WaitOutput(e.Run("--name=db", "--volume=data:/data", daemons.HogImage, "--dir=/data", "--disk=9Mi"), "holding")
	e.WaitOutput(e.Run("--name=leaky", daemons.HogImage, "--disk=8Mi", "--unlink"), "holding")
	for _, words := range []string{
		"--name=done --volume=/data IMAGE --disk=7Mi", "--name=gone --volume=/data IMAGE --disk=2Mi", "--rm --volume=forgotten:/data IMAGE --disk=5Mi",
	} {
		e.CLI(strings.Fields("run --network=none " + strings.Replace(words, "IMAGE", daemons.HogImage+" --exit --dir=/data", 1))...)
	}
	e.CLI("rm", "gone")
	n.Run(node.Shell("head -c 3M /dev/zero >>$(find " + e.Root + " -name '*.log' -path '*" + e.CLI("inspect", "--format={{.Id}}", "web") + "*')"))
}

// wantRemedyWorks runs a row's remedy, which must free what the row says.
func wantRemedyWorks(t *testing.T, n *nodetest.Node, e *daemons.Engine, o agenttest.Owner) {
	t.Helper()
	before, remedy := n.Space("/var/lib").Available, e.Command()
	remedy.Args = node.Shell("yes | { " + o.Remedy + "; }").Args
	n.Run(remedy)
	nodetest.Eventually(t, func() error {
		if freed := n.Space("/var/lib").Available - before; max(freed-*o.Reclaimable, *o.Reclaimable-freed) > node.MiB/2 {
			return fmt.Errorf("%s freed %d bytes, not %d", o.Remedy, freed, *o.Reclaimable)
		}
		return nil
	})
}

func wantBuildCacheNamed(t *testing.T, n *nodetest.Node, e *daemons.Engine) {
	t.Helper()
	n.WriteFile("/tmp/build/Dockerfile", "FROM "+daemons.HogImage+` AS first
RUN ["/bin/hog", "--disk", "15Mi", "--exit"]
FROM scratch
COPY --from=first /bin/hog /hog`)
	build := e.Command("build", "--network=host", "--tag=built:1", "/tmp/build")
	build.Env = append(build.Env, "DOCKER_BUILDKIT=1")
	n.Run(build)
	u := agenttest.Du(t, n, "--watch=0s")
	cache := u.Find("build-cache", "build cache")
	if cache.Bytes < 15*node.MiB || u.Find("image", "built:1").Bytes < node.MiB {
		t.Fatalf("after a build: %+v", u.Owners)
	}
	wantRemedyWorks(t, n, e, cache)
}

func TestDuFindsContainerdWhereverItIs(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	c := daemons.StartContainerd(t, n, daemons.ContainerdConfig{Root: "/var/lib/elsewhere"})
	c.Load(daemons.Image{Name: "localhost/spare:1", Layers: []daemons.Layer{{Size: 5 * node.MiB}}})
	if spare := agenttest.Du(t, n, "--watch=0s").Want("image", "localhost/spare:1", 10); spare.Remedy != "crictl rmi localhost/spare:1" {
		t.Errorf("the image: %+v", spare)
	}
	sandbox := c.RunPod(daemons.Pod{Name: "web", Containers: []daemons.Container{{Args: []string{"--disk=6Mi"}}}})
	c.WaitOutput(sandbox.Containers[0], "holding")
	c.Pause()
	defer c.Resume()
	u := agenttest.Du(t, n, "--watch=0s")
	if web := u.Want("pod", "web", 6); web.State != "running" {
		t.Errorf("the pod: %+v", web)
	}
	agenttest.WantText(t, strings.Join(u.Warnings, "\n"), "did not answer")
}
