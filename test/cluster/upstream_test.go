//go:build daemons

package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// scenario is one of those by which Kubernetes tests its kubelet, in test/e2e_node/eviction_test.go.
type scenario struct {
	name string
	// flags sets a threshold a margin below what is available before the pods come.
	flags func(*fixture) []string
	// pressure is the condition that must rise and clear, if any.
	pressure string
	// victims go in this order, if there is pressure.
	victims, spared []*corev1.Pod
	// standing pods are ready before the agent starts, and get their cue after that.
	standing bool
	// says is in each victim's message.
	says string
	also func(*testing.T, *fixture)
}

const (
	pidLimit    = 1024
	unusedImage = "localhost/unused:1"
)

// risen has the reason of the event by which each condition rises.
var risen = map[string]string{"MemoryPressure": "NodeHasInsufficientMemory", "DiskPressure": "NodeHasDiskPressure", "PIDPressure": "NodeHasInsufficientPID"}

func pods(all ...*corev1.Pod) []*corev1.Pod { return all }

func withHighPriority(p *corev1.Pod) { p.Spec.PriorityClassName = "high" }

func withGrace(seconds int64) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = &seconds }
}

func hard(threshold func(*fixture) string) func(*fixture) []string {
	return func(f *fixture) []string { return []string{"--eviction-hard=" + threshold(f)} }
}

func softDisk(f *fixture) []string {
	return []string{"--eviction-soft=" + f.diskThreshold(24*node.MiB), "--eviction-soft-grace-period=nodefs.available=500ms", "--eviction-max-pod-grace-period=2"}
}

func inodeMargin(f *fixture) string {
	return fmt.Sprintf("nodefs.inodesFree<%d", f.Node.Space("/var/lib").InodesFree-1500)
}

func pidMargin(f *fixture) string {
	return fmt.Sprintf("pid.available<%d", pidLimit-f.Node.PIDsUsed()-130)
}

func upstreamScenarios() []scenario {
	requestingStorage := func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("64Mi")}
	}
	// The kubelet enforces limits too, so no pod passes one before the agent runs.
	const over, under, toScratch = "--disk 101Mi --fallocate" + onCue, "--disk-initial 99Mi --fallocate", " --dir /scratch"
	return []scenario{{
		name: "Inodes", flags: hard(inodeMargin), pressure: "DiskPressure", says: "low on resource: inodes",
		victims: pods(hogPod("inode-hog", "--inodes 2500"+toScratch)),
	}, {
		name: "InodesWithUnusedImages", pressure: "DiskPressure", spared: pods(hogPod("many-files", "--inodes-initial 2000")),
		flags: func(f *fixture) []string {
			f.Containerd.Load(daemons.Image{Name: unusedImage, Layers: []daemons.Layer{{Files: 3000}}})
			// Beside this cluster's kubelet no image would go. The marks are off, or no condition would rise.
			return []string{"--eviction-hard=" + inodeMargin(f), "--minimum-image-ttl-duration=0s", "--image-gc-high-threshold=100", f.kubeletWith("")}
		},
		also: func(t *testing.T, f *fixture) {
			if f.Containerd.HasImage(unusedImage) {
				t.Error("the unused image is still there")
			}
		},
	}, {
		name: "AllocatableMemory", pressure: "MemoryPressure", says: "low on resource: memory",
		flags:   hard(func(f *fixture) string { return f.podMemoryThreshold(96 * node.MiB) }),
		victims: pods(hogPod("memory-hog", "--memory 128Mi")),
	}, {
		name: "HardDisk", pressure: "DiskPressure", says: "low on resource: ephemeral-storage",
		flags:   hard(func(f *fixture) string { return f.diskThreshold(24 * node.MiB) }),
		victims: pods(hogPod("disk-hog", "--disk 48Mi"+toScratch)),
	}, {
		name: "SoftDisk", flags: softDisk, pressure: "DiskPressure", says: "low on resource: ephemeral-storage",
		victims: pods(hogPod("soft-hog", "--disk 48Mi --ignore-term"+toScratch, withGrace(1))),
	}, {
		name: "SoftDiskWithLongGrace", flags: softDisk, pressure: "DiskPressure", says: "low on resource: ephemeral-storage",
		victims: pods(hogPod("slow-hog", "--disk 48Mi --ignore-term", withGrace(3600))),
		also: func(t *testing.T, f *fixture) {
			if record := f.recordOf("slow-hog"); record.GraceSeconds != 2 {
				t.Errorf("the grace was %v s, want the maximum of 2", record.GraceSeconds)
			}
			if notes := f.awaitEvent("slow-hog", "Evicted", "").Annotations; notes["offending_containers"] != "main" {
				t.Errorf("the event's annotations are %v", notes)
			}
		},
	}, {
		name: "StorageLimits", flags: func(*fixture) []string { return nil }, says: "100Mi",
		victims: pods(hogPod("volume-over", over+toScratch, withScratchLimit("100Mi", "")),
			hogPod("layer-over", over, withStorageLimit("100Mi")), hogPod("pod-over", over+toScratch, withStorageLimit("100Mi"))),
		spared: pods(hogPod("volume-under", under+toScratch, withScratchLimit("100Mi", "")),
			hogPod("layer-under", under, withStorageLimit("100Mi")), hogPod("pod-under", under+toScratch, withStorageLimit("100Mi"))),
		standing: true,
	}, {
		name: "PriorityUnderMemoryPressure", pressure: "MemoryPressure", says: "low on resource: memory", standing: true,
		flags:   hard(func(f *fixture) string { return f.podMemoryThreshold(120 * node.MiB) }),
		victims: pods(hogPod("memory-low", "--memory-initial 48Mi"), hogPod("memory-high", "--memory-initial 64Mi", withHighPriority)),
		spared:  pods(hogPod("memory-within", "--memory-initial 80Mi", requestingMemory("128Mi"))),
	}, {
		name: "PriorityUnderDiskPressure", pressure: "DiskPressure", says: "low on resource: ephemeral-storage", standing: true,
		flags:   hard(func(f *fixture) string { return f.diskThreshold(60 * node.MiB) }),
		victims: pods(hogPod("disk-low", "--disk-initial 24Mi"), hogPod("disk-high", "--disk-initial 32Mi", withHighPriority)),
		spared:  pods(hogPod("disk-within", "--disk-initial 48Mi", requestingStorage)),
	}, {
		name: "PriorityUnderPIDPressure", flags: hard(pidMargin), pressure: "PIDPressure", says: "low on resource: pids", standing: true,
		victims: pods(hogPod("pids-low", "--pids-initial 160"), hogPod("pids-high", "--pids-initial 200", withHighPriority)),
		spared:  pods(hogPod("pids-few", "")),
	}, {
		// Every scenario with pressure checks the condition.
		name: "DisruptionTarget", flags: hard(pidMargin), pressure: "PIDPressure", says: "low on resource: pids",
		victims: pods(hogPod("pid-hog", "--pids 200")),
	}}
}

func namesOf(all []*corev1.Pod) (names []string) {
	for _, p := range all {
		names = append(names, p.Name)
	}
	return names
}

// playUpstreamSuite leaves each scenario's victims, and looks at them all again in the end, when the
// kubelet has had time to put back a status of its own.
func playUpstreamSuite(f *fixture) {
	f.Kubectl("create", "priorityclass", "high", "--value=1000")
	f.launch(hogPod("bystander", "", runningOnce, requestingMemory("50Mi"), func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Limits = p.Spec.Containers[0].Resources.Requests
	}))
	var victims []string
	for _, s := range upstreamScenarios() {
		f.step(s.name, func(t *testing.T, f *fixture) {
			defer s.clearAway(f)
			s.play(t, f)
			victims = append(victims, namesOf(s.victims)...)
		})
	}
	f.step("VictimsStay", func(t *testing.T, f *fixture) {
		for _, p := range f.pods() {
			if isKept(p) {
				victims = slices.DeleteFunc(victims, func(name string) bool { return name == p.Name })
			}
		}
		if len(victims) > 0 {
			t.Errorf("no longer Failed and Evicted: %v", victims)
		}
	})
}

func (s scenario) play(t *testing.T, f *fixture) {
	flags, all := append(s.flags(f), keeping), slices.Concat(s.victims, s.spared)
	for _, p := range all {
		runningOnce(p)
	}
	if s.standing {
		f.launch(all...)
	}
	a, earlierShims := f.startAgent(flags...), f.Containerd.ShimsWithoutSandbox()
	if s.standing {
		f.giveCue()
	} else {
		f.create(all[0])
	}

	if len(s.victims) > 0 {
		f.awaitEvicted(namesOf(s.victims)...)
		f.awaitNothingUnderway()
		nodetest.Eventually(t, func() error {
			if left := slices.DeleteFunc(f.Containerd.ShimsWithoutSandbox(), func(id string) bool { return slices.Contains(earlierShims, id) }); len(left) > 0 {
				return fmt.Errorf("the shims of these sandboxes are left: %v", left)
			}
			return nil
		})
	}
	for _, name := range namesOf(s.victims) {
		victim := f.awaitKept(name, s.says)
		if condition := disruptionOf(victim); (condition.Status == corev1.ConditionTrue) != (s.pressure != "") {
			t.Errorf("%s has the DisruptionTarget %+v", name, condition)
		}
		f.awaitEvent(name, "Evicted", s.says)
	}
	if s.pressure != "" {
		f.awaitEvent(daemons.NodeName, risen[s.pressure], "")
		a.AwaitCondition(s.pressure, "False")
	}
	f.awaitStanding("")
	newcomer := "after-" + strings.ToLower(s.name)
	f.create(hogPod(newcomer, "", func(p *corev1.Pod) { p.Labels["newcomer"] = "true" }))
	nodetest.Eventually(t, func() error {
		if f.running(newcomer) == 0 {
			return fmt.Errorf("%s does not start", newcomer)
		}
		return nil
	})

	f.wantUntouched(append(namesOf(s.spared), "bystander")...)
	evicted, want, announced := a.Evicted(), namesOf(s.victims), []string{}
	if s.pressure == "" {
		slices.Sort(evicted)
		slices.Sort(want)
	}
	for _, event := range f.events("Evicted") {
		announced = append(announced, slices.Repeat([]string{event.InvolvedObject.Name}, int(event.Count))...)
	}
	if slices.Sort(announced); !slices.Equal(evicted, want) || !slices.Equal(announced, slices.Sorted(slices.Values(want))) {
		t.Errorf("evicted %v, with events for %v; want %v", evicted, announced, want)
	}
	if s.also != nil {
		s.also(t, f)
	}
}

// clearAway leaves the bystander and the victims.
func (s scenario) clearAway(f *fixture) {
	if f.agent != nil && f.agent.Running() {
		if f.agent.Stop(); f.t.Failed() {
			f.t.Logf("the agent's log:\n%s", f.agent.Stderr())
		}
	}
	f.Node.Run(node.Cmd("find", agenttest.StateDir+"/", agentRunDir, cueDir, "-mindepth", "1", "-delete"))
	f.Kubectl("delete", "events", "--all", "--wait=false")
	f.Kubectl("delete", "pods", "--selector=newcomer", "--wait=false")
	if len(s.spared) > 0 {
		f.Kubectl(append([]string{"delete", "pods"}, namesOf(s.spared)...)...)
	}
	// The next margin is measured without them.
	nodetest.Eventually(f.t, func() error {
		for _, name := range namesOf(s.spared) {
			if left := f.containersOf(name); len(left) > 0 {
				// Now and then the kubelet leaves a deleted pod's container to its next collection, a minute later.
				_, err := f.Containerd.Runtime.RemoveContainer(f.t.whole.Context(), &cri.RemoveContainerRequest{ContainerId: left[0].GetId()})
				return errors.Join(fmt.Errorf("%s still has a container", name), err)
			}
		}
		return nil
	})
}
