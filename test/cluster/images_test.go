//go:build daemons

package cluster

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func (f *fixture) awaitAvailable(percent int64) {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		if disk := f.Node.Space("/var/lib"); disk.Available*100 < disk.Capacity*percent {
			return fmt.Errorf("want %d%% available: %+v", percent, disk)
		}
		return nil
	})
}

// kubeletWith returns a flag by which the agent takes the kubelet for one of default settings, but for those given.
func (f *fixture) kubeletWith(settings string) string {
	const path = "/run/assumed-kubelet.yaml"
	f.Node.WriteFile(path, "kind: KubeletConfiguration\n"+settings)
	return "--kubelet-config=" + path
}

// Case 68: beside a kubelet of default settings, the shipped threshold lies before the kubelet's high mark.
func imagesAreCollectedBeforeAnyCondition(t *testing.T, f *fixture) {
	capacity := f.Node.Space("/var/lib").Capacity
	var images []string
	for i := range 7 {
		images = append(images, fmt.Sprintf("localhost/old:%d", i))
		// It is kept both packed and unpacked, and so takes 3%.
		f.Containerd.Load(daemons.Image{Name: images[i], Layers: []daemons.Layer{{Size: capacity * 3 / 200}}})
	}
	defer func() {
		f.Containerd.Ctr(append([]string{"images", "remove", "--sync"}, f.namesOf(images)...)...)
	}()
	var filled int64
	fillTo := func(permille int64) {
		more := f.Node.Space("/var/lib").Available - capacity*permille/1000
		f.Node.Run(node.Cmd("fallocate", "--offset", strconv.FormatInt(filled, 10), "--length", strconv.FormatInt(more, 10), ballast))
		filled += more
	}
	fillTo(250)
	flags := []string{
		"--config=" + shippedDir + "/config.yaml", "--runtime=kubernetes", "--kubeconfig=" + f.kubeconfig,
		"--keep-images=" + daemons.HogImage, "--minimum-image-ttl-duration=0s", "--reserve-size=0",
	}

	start := func(more ...string) {
		if f.agent != nil {
			f.agent.Stop()
		}
		f.agent = agenttest.Start(f.t, f.Node, slices.Concat(flags, more)...)
	}

	// This cluster's kubelet removes no image at all.
	start()
	nodetest.Eventually(t, func() error {
		if said := f.Node.Run(node.Cmd("evictd", "gc", "--dry-run")); !strings.Contains(said, "the kubelet's image collection is turned off") {
			return fmt.Errorf("the images are not spared: %s", said)
		}
		return nil
	})
	// Images that may not go yet are no pressure.
	for _, why := range [][2]string{{"", "--dry-run"}, {"imageGCHighThresholdPercent: 100", "--dry-run=false"}} {
		start("--eviction-hard=imagefs.available<28%", f.kubeletWith(why[0]), why[1])
		f.agent.AwaitCondition("DiskPressure", "False")
		nodetest.Throughout(t, time.Second, func() error {
			if i := slices.IndexFunc(images, func(name string) bool { return !f.Containerd.HasImage(name) }); i >= 0 {
				return fmt.Errorf("with %q, %s was removed", why, images[i])
			}
			if log := f.agent.Stderr(); strings.Contains(log, "condition=DiskPressure status=True") {
				return fmt.Errorf("with %q, the condition rose", why)
			}
			return nil
		})
	}

	start(f.kubeletWith(""))
	f.awaitStanding("")
	before := len(f.Requests(agentNamespace, agentAccount))

	fillTo(175) // Past the mark, but short of the threshold of 17%.
	f.awaitAvailable(22)
	fillTo(155) // Past both at once, as by one large pull.
	f.awaitAvailable(18)
	f.agent.AwaitCondition("DiskPressure", "False")
	for _, request := range f.Requests(agentNamespace, agentAccount)[before:] {
		if request.Verb == "patch" && request.Resource == "nodes" {
			t.Errorf("the node was tainted: %+v", request)
		}
	}
	if len(f.namesOf(images)) == 0 {
		t.Error("every image went, although the low mark was reached before")
	}
}

// namesOf returns every name, digests included, of the images that are left.
func (f *fixture) namesOf(images []string) (names []string) {
	for _, name := range images {
		if image := f.Containerd.Image(name); image != nil {
			names = append(append(append(names, image.Id), image.RepoTags...), image.RepoDigests...)
		}
	}
	return names
}
