//go:build daemons

package cluster

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// awaitEvicted waits until just these pods have been evicted, in any order, and returns their records by name.
func (f *fixture) awaitEvicted(names ...string) map[string]agenttest.Record {
	f.t.Helper()
	records := map[string]agenttest.Record{}
	nodetest.Eventually(f.t, func() error {
		if evicted := f.agent.Evicted(); !slices.Equal(slices.Sorted(slices.Values(evicted)), slices.Sorted(slices.Values(names))) {
			return fmt.Errorf("evicted %v, want %v", evicted, names)
		}
		return nil
	})
	for _, record := range f.agent.History() {
		records[record.Name] = record
	}
	return records
}

func hasEnded(p corev1.Pod) bool {
	return p.Status.Phase == corev1.PodFailed || p.Status.Phase == corev1.PodSucceeded
}

// touch has the kubelet sync a pod. A sync that follows another waits up to a second for the next look at the
// containers, and then restarts those that have died, even if the pod has been deleted meanwhile.
func (f *fixture) touch(pod string) {
	f.Kubectl("annotate", "--overwrite", "pod", pod, fmt.Sprintf("example.com/touched=%d", time.Now().UnixNano()))
}

func neverRanAgain(victim corev1.Pod) bool {
	restarts, end := victim.Status.ContainerStatuses[0].RestartCount, endOf(victim)
	// A kubelet that is slow to take in the eviction may try a restart, which must not get to run.
	return restarts == 0 && end.ExitCode == 137 || restarts == 1 && end.Reason == "StartError"
}

// watchPods returns a function that gives a line in the JSONPath format for each change since the call.
func (f *fixture) watchPods(format string) (lines func() string) {
	f.t.Helper()
	watcher := f.Node.Start(f.Command("get", "pods", "--watch", "--output-watch-events", "--output=jsonpath="+format+`{" "}{.type}{"\n"}`))
	watcher.WaitOutput("ADDED")
	return func() string {
		watcher.Signal(syscall.SIGTERM)
		watcher.Wait()
		return watcher.Stdout()
	}
}

// watchReason returns a check that a pod was seen as Evicted, with the text, while it was running and not yet deleted.
func (f *fixture) watchReason(name, text string) (check func()) {
	f.t.Helper()
	lines := f.watchPods("{.object.metadata.name} {.object.status.phase} deleted={.object.metadata.deletionTimestamp} {.object.status.reason}: {.object.status.message}")
	return func() {
		f.t.Helper()
		agenttest.WantText(f.t, lines(), name+" Running deleted= Evicted: "+text)
	}
}

// The finalizer keeps the evidence, and must stall nothing.
func hardEvictionOverridesBudget(t *testing.T, f *fixture) {
	a := f.startAgent("--eviction-hard=" + f.podMemoryThreshold(96*node.MiB))
	f.launch(hogPod("hog", "--memory 128Mi --ignore-term"+onCue, withFinalizer), hogPod("quiet", "", requestingMemory("32Mi")))
	f.forbidDisruption("hog")
	a.AwaitPods("hog", "quiet")
	wantReasonFirst := f.watchReason("hog", "The node was low on resource: memory. ")
	f.touch("hog")
	f.touch("hog")
	f.giveCue()

	victim := f.awaitPod("hog", "ended", func(p corev1.Pod) bool {
		f.touch("hog")
		return hasEnded(p)
	})
	if victim.DeletionTimestamp == nil || len(victim.Finalizers) != 1 || !neverRanAgain(victim) {
		t.Errorf("want the victim deleted, with its finalizer, killed and never run again: %s", f.encode(victim))
	}
	if condition := disruptionOf(victim); condition.Status != corev1.ConditionTrue || condition.Reason != "TerminationByEvictd" {
		t.Errorf("DisruptionTarget is %+v", condition)
	}
	wantReasonFirst()
	record := f.awaitEvicted("hog")["hog"]
	agenttest.WantText(t, record.Message, "The node was low on resource: memory. ", "Its disruption budget was overridden: The disruption budget hog needs")
	event := f.awaitEvent("hog", "Evicted", "The node was low on resource: memory. ")
	if notes := event.Annotations; notes["offending_containers"] != "main" || notes["offending_containers_usage"] == "" || notes["starved_resource"] != "memory" {
		t.Errorf("the event's annotations are %v", notes)
	}
	f.awaitEvent(daemons.NodeName, "EvictionThresholdMet", "Attempting to reclaim memory")
	a.AwaitPods("quiet")

	a.AwaitCondition("MemoryPressure", "False")
	f.create(hogPod("next", "--memory 128Mi"))
	f.awaitGone("next")
	if message := f.awaitEvicted("hog", "next")["next"].Message; strings.Contains(message, "budget") {
		t.Errorf("a pod without a budget has the record %q", message)
	}
	f.wantUntouched("quiet")
}

func softEvictionPassesOverBudget(t *testing.T, f *fixture) {
	f.launch(hogPod("guarded", "--memory-initial 64Mi"), hogPod("next", "--memory-initial 48Mi", withFinalizer))
	f.forbidDisruption("guarded")
	wantReasonFirst := f.watchReason("next", "The node was low on resource: memory. ")
	a := f.startAgent("--eviction-soft="+f.podMemoryThreshold(104*node.MiB), "--eviction-soft-grace-period=allocatableMemory.available=1s")

	victim := f.awaitPod("next", "ended", hasEnded)
	if reason, code := disruptionOf(victim).Reason, victim.Status.ContainerStatuses[0].State.Terminated.ExitCode; reason != "EvictionByEvictionAPI" || code == 137 {
		t.Errorf("the victim has the reason %q and exit code %d, want it asked to end through the Eviction API", reason, code)
	}
	wantReasonFirst()
	f.awaitEvicted("next")
	f.awaitEvent("next", "Evicted", "The node was low on resource: memory. ")
	a.WaitOutput("The disruption budget guarded needs")
	agenttest.WantText(t, f.Node.Run(node.Cmd("evictd", "events", "--field-selector=type=declined")), `"name":"guarded"`)
	agenttest.WantText(t, f.Node.Run(node.Cmd("evictd", "explain", "next")), "default/next was evicted", "against a soft threshold", "default/guarded")
	a.AwaitCondition("MemoryPressure", "False")
	f.wantUntouched("guarded")
	if events := f.events("Evicted"); len(events) != 1 {
		t.Errorf("want one Evicted event: %s", f.encode(events))
	}
}

func storageLimitsAreEnforced(t *testing.T, f *fixture) {
	a := f.startAgent()
	withIdleContainer := func(p *corev1.Pod) {
		idle := p.Spec.Containers[0]
		idle.Name, idle.Args = "idle", nil
		p.Spec.Containers = append(p.Spec.Containers, idle)
	}
	const toScratch = "--dir /scratch --disk 12Mi"
	f.create(
		hogPod("volume", toScratch, withScratchLimit("8Mi", ""), withFinalizer),
		hogPod("tmpfs", "--dir /scratch --disk 4Mi", withScratchLimit("8Mi", corev1.StorageMediumMemory), withStorageLimit("2Mi")),
		hogPod("whole", toScratch, withStorageLimit("8Mi")),
		hogPod("layer", "--disk 12Mi", withStorageLimit("8Mi"), withIdleContainer),
		hogPod("critical", toScratch, withScratchLimit("8Mi", ""), asCritical),
	)

	records := f.awaitEvicted("volume", "whole", "layer")
	for name, want := range map[string][2]string{
		"volume": {"emptydirfs.limit", `Usage of EmptyDir volume "scratch" exceeds the limit "8Mi". `},
		"whole":  {"ephemeralpodfs.limit", "Pod ephemeral local storage usage exceeds the total limit of containers 8Mi. "},
		"layer":  {"ephemeralcontainerfs.limit", `Container main exceeded its local ephemeral storage limit "8Mi". `},
	} {
		if records[name].Signal != want[0] {
			t.Errorf("%s was evicted for %s, want %s", name, records[name].Signal, want[0])
		}
		f.awaitEvent(name, "Evicted", want[1])
	}
	victim := f.awaitPod("volume", "ended", hasEnded)
	if disruptionOf(victim).Reason != "" {
		t.Errorf("want no DisruptionTarget for a pod's own fault: %s", f.encode(victim.Status))
	}
	// The kubelet reports the pod's end before it tears down the volumes.
	nodetest.Eventually(t, func() error {
		if volume := "/var/lib/kubelet/pods/" + string(victim.UID) + "/volumes/kubernetes.io~empty-dir/scratch"; f.Node.Exists(volume) {
			return fmt.Errorf("%s remains", volume)
		}
		return nil
	})

	f.awaitEvent("critical", "StorageLimitExceeded", `Usage of EmptyDir volume "scratch" exceeds the limit "8Mi". `)
	agenttest.WantText(t, strings.Join(a.Status().Warnings, "\n"), "default/critical may not be evicted")
	f.WaitOutput("tmpfs", "holding")
	a.AwaitPods("critical", "tmpfs")
	f.wantUntouched("critical", "tmpfs")
	f.awaitEvicted("volume", "whole", "layer")
}

func criticalStaticAndProtectedAreSpared(_ *testing.T, f *fixture) {
	annotated := func(key, value string) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Annotations = map[string]string{key: value} }
	}
	const large = "--memory-initial 32Mi"
	f.Node.WriteFile(daemons.StaticPodDir+"/static.json", f.encode(hogPod("static", large)))
	f.launch(hogPod("critical", large, asCritical), hogPod("protected", large, annotated("evictd/protected", "true")),
		hogPod("pretender", large, annotated("kubernetes.io/config.source", "file")))
	f.WaitOutput("static-node", "ready")

	a := f.startAgent("--protecting-namespaces=def*", "--eviction-hard="+f.podMemoryThreshold(136*node.MiB))
	f.awaitEvicted("pretender")
	a.AwaitPods("critical", "protected", "static-node")
	a = f.startAgent("--protecting-namespaces=def*", "--eviction-hard="+f.podMemoryThreshold(96*node.MiB))
	a.AwaitNobody("allocatableMemory.available")
	f.wantUntouched("critical", "protected", "static-node")

	f.startAgent("--protecting-namespaces=kube-system", "--eviction-hard="+f.podMemoryThreshold(96*node.MiB))
	f.awaitEvicted("pretender", "protected")
}

func terminatingPodGoesFirst(t *testing.T, f *fixture) {
	f.launch(hogPod("leaving", "--memory-initial 48Mi --ignore-term"), hogPod("larger", "--memory-initial 64Mi"))
	f.Kubectl("delete", "pod", "leaving", "--wait=false")
	threshold := f.podMemoryThreshold(104 * node.MiB)

	a := f.startAgent("--eviction-soft="+threshold, "--eviction-soft-grace-period=allocatableMemory.available=1ms")
	a.AwaitCondition("MemoryPressure", "True")
	nodetest.Throughout(t, time.Second, func() error {
		if evicted := a.Evicted(); len(evicted) > 0 {
			return fmt.Errorf("evicted %v while relief was on its way", evicted)
		}
		return nil
	})

	a = f.startAgent("--eviction-hard=" + threshold)
	f.awaitGone("leaving")
	a.AwaitCondition("MemoryPressure", "False")
	f.awaitEvicted("leaving")
	f.wantUntouched("larger")
}

// A kubelet that sees the containers' end before it has dealt with the deletion leaves them
// to its next collection, up to a minute later.
func layerThatTheKubeletLeavesIsRemoved(t *testing.T, f *fixture) {
	f.launch(hogPod("filler", "--disk-initial 64Mi", withFinalizer), hogPod("writer", "--dir /scratch --disk-initial 48Mi"))
	f.Kubelet.Pause()
	defer f.Kubelet.Resume()
	a := f.startAgent("--eviction-hard=" + f.diskThreshold(-24*node.MiB))
	f.awaitPod("filler", "deleted", func(p corev1.Pod) bool { return p.DeletionTimestamp != nil && f.running("filler") == 0 })
	f.Kubelet.Resume()
	a.AwaitCondition("DiskPressure", "False")
	f.awaitEvicted("filler")
	f.wantUntouched("writer")
	status := f.awaitPod("filler", "ended", hasEnded).Status.ContainerStatuses[0]
	if ended := status.State.Terminated; ended == nil || ended.Reason == "ContainerStatusUnknown" {
		t.Errorf("the victim's status was lost with its container: %s", f.encode(status))
	}
}

func dryRunChangesNothing(t *testing.T, f *fixture) {
	f.launch(hogPod("hog", "--memory-initial 64Mi"))
	before := len(f.Requests(agentNamespace, agentAccount))
	a := f.startAgent("--dry-run", "--eviction-hard="+f.podMemoryThreshold(48*node.MiB))
	f.awaitEvicted("hog")
	f.launch(hogPod("arrival", "", pastScheduler))
	a.WaitOutput("refusing a pod")
	f.wantUntouched("hog", "arrival")
	for _, request := range f.Requests(agentNamespace, agentAccount)[before:] {
		if !slices.Contains([]string{"get", "list", "watch"}, request.Verb) {
			t.Errorf("a dry run asked for %+v", request)
		}
	}
}

func evictionsBackOffPerOwner(t *testing.T, f *fixture) {
	a := f.startAgent()
	f.create(replicaSetOf(hogPod("loop", "--dir /scratch --disk 4Mi", withScratchLimit("1Mi", "")), 1))
	var history []agenttest.Record
	nodetest.Check(t, node.Within(2*node.Patience(), func() error {
		if history = a.History(); len(history) < 2 {
			return fmt.Errorf("evicted %v, want two pods", a.Evicted())
		}
		return nil
	}))
	if pause := history[1].Time.Sub(history[0].Time); pause < 10*time.Second {
		t.Errorf("the replacement was evicted after %v, want a pause of 10s", pause)
	}
	if f.awaitEvent(history[0].Name, "Evicted", "EmptyDir").Count != 1 || f.awaitEvent(history[1].Name, "Evicted", "EmptyDir").Count != 1 {
		t.Errorf("want an event for each victim: %s", f.encode(f.events("Evicted")))
	}
}
