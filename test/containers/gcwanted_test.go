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

// awaitGCWarning waits until status has the text among its warnings, or no longer has it.
func awaitGCWarning(t *testing.T, a *agenttest.Agent, text string, want bool) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		if warnings := a.Status().Warnings; strings.Contains(strings.Join(warnings, "\n"), text) != want {
			return fmt.Errorf("the warnings are %q, and the history is %+v", warnings, a.History())
		}
		return nil
	})
}

const twoStages = `FROM ` + daemons.HogImage + ` AS first
RUN ["/bin/hog", "--wait-signal", "--disk", "8Mi", "--exit"]
FROM ` + daemons.HogImage + `
RUN ["/bin/hog", "--wait-signal", "--exit"]
COPY --from=first /tmp /made
`

func TestMarksSpareTheStagesOfABuild(t *testing.T) {
	onImageHosts(t, scope{needs: dockerd, contact: true}, func(t *testing.T, h *imageHost) {
		// An old image with no name stands for a stage in the builder's cache.
		h.engine.Load(daemons.Image{Name: "localhost/cached:1", Layers: []daemons.Layer{{Size: 4 * node.MiB}}})
		cached := h.engine.CLI("image", "inspect", "--format={{.Id}}", "localhost/cached:1")
		h.engine.CLI("save", "--output=/tmp/cached.tar", cached)
		h.engine.CLI("rmi", cached)
		h.engine.CLI("load", "--input=/tmp/cached.tar")
		unused := h.pull("unused", daemons.Layer{Size: 4 * node.MiB})
		a := h.agent(anyImageAge, noDiskThresholds, "--image-gc-high-threshold=70", "--image-gc-low-threshold=68")

		h.WriteFile("/tmp/context/Dockerfile", twoStages)
		command := h.engine.Command("build", "--network=none", "--tag=localhost/app:1", "/tmp/context")
		command.Env = append(command.Env, "DOCKER_BUILDKIT=0")
		build := h.Start(command)
		finishStep := func() { h.engine.CLI("kill", "--signal=USR1", h.engine.CLI("ps", "--quiet")) }
		build.WaitOutput("ready")
		agenttest.WantText(t, h.Run(node.Cmd("evictd", "gc", "--dry-run")), "1 image perhaps needed by a build")
		finishStep()
		nodetest.Eventually(t, func() error {
			if output := build.Stdout(); strings.Count(output, "ready") < 2 {
				return fmt.Errorf("the build has printed:\n%s", output)
			}
			return nil
		})

		// The one image that may go is not enough for the low mark.
		h.fillTo(270)
		awaitRemovals(t, a, "remove-image", 1)
		report := h.Run(node.Cmd("evictd", "gc"))
		if finishStep(); build.Wait() != 0 || !h.store.HasImage("localhost/app:1") {
			t.Fatalf("the history is %+v, and the build printed:\n%s", a.History(), build.Stdout()+build.Stderr())
		}
		agenttest.WantText(t, report, "Nothing to remove.", "2 images perhaps needed by a build")
		if h.Run(node.Cmd("evictd", "gc")); len(h.present(unused, cached)) > 0 {
			t.Errorf("after the build %q are left", h.present(unused, cached))
		}
	})
}

func TestStagesOfPodmansBuildAreNoGarbage(t *testing.T) {
	onImageHosts(t, scope{needs: libpod, contact: true}, func(t *testing.T, h *imageHost) {
		h.agent(anyImageAge)
		h.WriteFile("/tmp/context/Dockerfile", `FROM scratch AS first
COPY Dockerfile /made
FROM scratch
COPY hog /
RUN ["/hog", "--wait-file", "/cues/go", "--exit"]
COPY --from=first /made /
`)
		h.Run(node.Shell("mkdir /run/cues; cp $(command -v hog) /tmp/context/"))
		build := h.Start(h.engine.Command("build", "--network=none", "--volume=/run/cues:/cues", "--tag=localhost/app:1", "/tmp/context")).WaitOutput("ready")
		agenttest.WantText(t, h.Run(node.Cmd("evictd", "gc")), "Nothing to remove.", "2 images perhaps needed by a build")
		if h.WriteFile("/run/cues/go", ""); build.Wait() != 0 {
			t.Errorf("the build failed: %s", build.Stderr())
		}
	})
}

func TestTinyImagesStayAndAYoungOneGoesBeforeAPod(t *testing.T) {
	onImageHosts(t, scope{}, testTinyAndYoungImages)
}

func TestTinyImagesOfCRIStayAndAYoungOneGoesBeforeAPod(t *testing.T) {
	testTinyAndYoungImages(t, newCRIImageHost(t))
}

func testTinyAndYoungImages(t *testing.T, h *imageHost) {
	var tiny []string
	for i := range 5 {
		tiny = append(tiny, h.registry.Push(daemons.Image{Name: fmt.Sprint("tiny:", i), Bare: true, Layers: []daemons.Layer{{Size: 16 * node.KiB}}}))
		h.store.Pull(tiny[i])
	}
	idle := []string{"--disk", "60Mi", "--fallocate"}
	if h.engine != nil {
		h.engine.WaitOutput(h.engine.Run(slices.Concat([]string{"--name=idle", daemons.HogImage}, idle)...), "holding")
	} else {
		h.containerd.WaitOutput(h.containerd.RunPod(daemons.Pod{Name: "idle", Containers: []daemons.Container{{Args: idle}}}).Containers[0], "holding")
	}

	a := h.agent(anyImageAge, noDiskThresholds)
	h.fillTo(120)
	const futile = "(5) stay, since removing them cannot help"
	awaitGCWarning(t, a, futile, true)
	agenttest.WantText(t, strings.Join(strings.Fields(h.Run(node.Cmd("evictd", "status"))), " "), "high mark", futile)
	h.Run(node.Shell("rm /var/lib/filler*"))
	awaitGCWarning(t, a, futile, false)
	h.wantImages(tiny...)
	a.Stop()

	// On Docker the threshold trips in mid-pull, before there is an image. That costs a wait, so once is enough.
	flags := []string{noMarks, fmt.Sprintf("--eviction-hard=imagefs.available<%d", h.Space("/var/lib").Available-10*node.MiB)}
	if h.engine != nil {
		a = h.agent(flags...)
	}
	young := h.pull("young", daemons.Layer{Size: 30 * node.MiB})
	if h.engine == nil {
		a = h.agent(flags...)
	}
	first := awaitRemovals(t, a, "remove-image", 1)[0]
	agenttest.WantText(t, first.Name+first.Message, young, "but goes before any pod")
	awaitRelief(t, a, "imagefs.available")
	a.WantEvicted()
	h.wantImages(tiny...)
}

func TestThinImageAndItsBaseGoBeforeAPod(t *testing.T) {
	onImageHosts(t, scope{}, func(t *testing.T, h *imageHost) {
		base := h.pull("base", daemons.Layer{Size: 30 * node.MiB})
		h.WriteFile("/tmp/context/Dockerfile", "FROM "+base+"\nCOPY Dockerfile /\n")
		command := h.engine.Command("build", "--network=none", "--tag=localhost/thin:1", "/tmp/context")
		command.Env = append(command.Env, "DOCKER_BUILDKIT=0")
		h.Run(command)

		a := h.agent(anyImageAge, noMarks, "--collect-local-images", fmt.Sprintf("--eviction-hard=imagefs.available<%d", h.Space("/var/lib").Available+15*node.MiB))
		awaitRemovals(t, a, "remove-image", 2)
		awaitRelief(t, a, "imagefs.available")
		if left := h.present(base, "localhost/thin:1"); len(left) > 0 {
			t.Errorf("%q are left", left)
		}
	})
}
