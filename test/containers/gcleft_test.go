//go:build daemons

package containers

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

type gcRemainder struct {
	Kind, Remedy string
	Count        int
	Size         int64
}

// leftByGC runs "evictd gc", and returns what it left by kind and reason.
func (h *imageHost) leftByGC() map[string]gcRemainder {
	h.t.Helper()
	var report struct {
		Left []struct {
			gcRemainder
			Why string
		}
	}
	nodetest.Check(h.t, json.Unmarshal([]byte(h.Run(node.Cmd("evictd", "gc", "-o", "json"))), &report))
	left := map[string]gcRemainder{}
	for _, remainder := range report.Left {
		left[remainder.Kind+" "+remainder.Why] = remainder.gcRemainder
	}
	return left
}

func TestGCSaysWhatItLeftAndTheRemediesTakeIt(t *testing.T) {
	onImageHosts(t, scope{contact: true}, func(t *testing.T, h *imageHost) {
		const unrelated = "localhost/tool:1"
		h.engine.Load(daemons.Image{Name: unrelated, Bare: true, Layers: []daemons.Layer{{Size: node.MiB}}})
		var versions []string
		for i := range 4 {
			versions = append(versions, fmt.Sprint("localhost/app:", 8+i))
			h.engine.Load(daemons.Image{Name: versions[i], Bare: true, Layers: []daemons.Layer{{Size: node.MiB}}})
		}
		for _, name := range []string{"job", "database"} {
			h.engine.WaitState(h.engine.Run("--name="+name, daemons.HogImage, "--disk", "2Mi", "--exit"), "exited")
		}
		h.engine.CLI("run", "--rm", "--network=none", "--volume=orphan:/tmp", daemons.HogImage, "--disk", "3Mi", "--exit")
		want := map[string]gcRemainder{
			"container stopped, and not disposable":       {Remedy: "containerRules", Count: 2, Size: 4 * node.MiB},
			"volume used by no container":                 {Remedy: h.engine.Name + " volume rm", Count: 1, Size: 3 * node.MiB},
			"image from no registry, with newer versions": {Remedy: "--keep-local-image-versions", Count: 3, Size: 3 * node.MiB},
			"image from no registry":                      {Remedy: "--collect-local-images", Count: 2, Size: 2 * node.MiB},
		}
		if h.engine.has(buildKit) {
			h.build("cached", "scratch")
			h.engine.CLI("rmi", "cached")
			want["build-cache used by no build"] = gcRemainder{Remedy: "--collect-build-cache", Count: 1, Size: 1}
		}

		const settings = "imageMinimumGCAge: 0s\n"
		h.WriteFile("/run/evictd.yaml", settings)
		a := h.agent("--config=/run/evictd.yaml")
		left := h.leftByGC()
		for what, least := range want {
			got := left[what]
			if !strings.Contains(got.Remedy, least.Remedy) || got.Size < least.Size || got.Count != least.Count && got.Kind != "build-cache" {
				t.Errorf("%s: %+v, want %+v, among %+v", what, got, least, left)
			}
		}
		if len(a.History()) > 0 {
			t.Errorf("with no opt-in the history is %+v", a.History())
		}

		h.WriteFile("/run/evictd.yaml", settings+`keepLocalImageVersions: 2
collectLocalImages: true
containerRules: [{name: database, protected: true}, {name: "*", disposable: true}]
`)
		a.Signal(syscall.SIGHUP)
		awaitRemovals(t, a, "remove-image", 2)
		report := h.Run(node.Cmd("evictd", "gc"))
		agenttest.WantText(t, report, "removed container "+h.engine.Name+"/job", "Left in docker:", "1 container stopped, and not disposable, 2", ": database\n",
			"1 volume used by no container, 3", "3 images among the newest 2 of a local repository")
		if h.wantImages(versions[2], versions[3], unrelated); len(h.present(versions[:2]...)) > 0 || h.engine.State("database") != "exited" {
			t.Errorf("the history is %+v", a.History())
		}
	})
}

func TestRulesKeepADeadContainerOfCRI(t *testing.T) {
	h := newCRIImageHost(t)
	c, exited := h.containerd, map[string]string{}
	for _, name := range []string{"job", "kept"} {
		exited[name] = c.RunPod(daemons.Pod{Name: name, Containers: []daemons.Container{{Args: []string{"--exit"}}}}).Containers[0]
		c.WaitState(exited[name], "exited")
	}
	h.WriteFile("/run/evictd.yaml", "maxDeadContainers: 0\ncontainerRules: [{name: kept, disposable: false}]\n")
	h.agent("--config=/run/evictd.yaml")
	left := h.leftByGC()
	if c.State(exited["job"]) != daemons.Gone || c.State(exited["kept"]) != "exited" || left["container stopped, and kept by a label or a rule"].Count != 1 {
		t.Errorf("they are %s and %s, and it left %+v", c.State(exited["job"]), c.State(exited["kept"]), left)
	}
}
