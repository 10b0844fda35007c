//go:build daemons

package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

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

// Case 35, under a hard threshold. The finalizer keeps the evidence, and must stall nothing.
func hardEvictionOverridesBudget(t *testing.T, f *fixture) {
	a := f.startAgent("--eviction-hard=" + f.podMemoryThreshold(96*node.MiB))
	f.launch(hogPod("hog", "--memory 128Mi --ignore-term"+onCue, withFinalizer), hogPod("quiet", "", requesting("memory", "32Mi")))
	f.forbidDisruption("hog")
	a.AwaitPods("hog", "quiet")
	f.giveCue()

	victim := f.awaitPod("hog", "ended", hasEnded)
	status := victim.Status.ContainerStatuses[0]
	if victim.DeletionTimestamp == nil || len(victim.Finalizers) != 1 || status.RestartCount != 0 || status.State.Terminated.ExitCode != 137 {
		t.Errorf("want the victim deleted, with its finalizer, killed and never restarted: %s", f.encode(victim))
	}
	if condition := disruptionOf(victim); condition.Status != corev1.ConditionTrue || condition.Reason != "TerminationByEvictd" {
		t.Errorf("DisruptionTarget is %+v", condition)
	}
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

// Case 35, under a soft threshold.
func softEvictionPassesOverBudget(t *testing.T, f *fixture) {
	f.launch(hogPod("guarded", "--memory-initial 64Mi"), hogPod("next", "--memory-initial 48Mi", withFinalizer))
	f.forbidDisruption("guarded")
	a := f.startAgent("--eviction-soft="+f.podMemoryThreshold(104*node.MiB), "--eviction-soft-grace-period=allocatableMemory.available=1s")

	victim := f.awaitPod("next", "ended", hasEnded)
	if reason, code := disruptionOf(victim).Reason, victim.Status.ContainerStatuses[0].State.Terminated.ExitCode; reason != "EvictionByEvictionAPI" || code == 137 {
		t.Errorf("the victim has the reason %q and exit code %d, want it asked to end through the Eviction API", reason, code)
	}
	f.awaitEvicted("next")
	f.awaitEvent("next", "Evicted", "The node was low on resource: memory. ")
	a.WaitOutput("The disruption budget guarded needs")
	a.AwaitCondition("MemoryPressure", "False")
	f.wantUntouched("guarded")
	if events := f.events("Evicted"); len(events) != 1 {
		t.Errorf("want one Evicted event: %s", f.encode(events))
	}
}
