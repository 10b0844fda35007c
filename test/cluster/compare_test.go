//go:build daemons

package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// TestAgainstKubelet gives the kubelet and the agent the same pods and the same threshold.
func TestAgainstKubelet(t *testing.T) {
	f := newFixture(t, node.Config{}, daemons.ClusterConfig{Kubelet: map[string]any{"volumeStatsAggPeriod": "1s"}})
	f.Kubectl("create", "priorityclass", "high", "--value=1000")
	f.run("summary", compareSummaries)
	// Last, and with no clearing up, as it leaves the kubelet with a threshold.
	f.step("victims", compareVictims)
}

// differs fails the test unless the manual lists a difference under that name.
func differs(t *testing.T, name, how string) {
	t.Helper()
	manual, err := os.ReadFile("../../docs/kubelet.md")
	nodetest.Check(t, err)
	if !strings.Contains(string(manual), "\n| "+name+" |") {
		t.Errorf("docs/kubelet.md does not list the difference %q: %s", name, how)
	}
	t.Logf("%s: %s", name, how)
}

// rivals use about 340Mi together, and each of the three keys of the ranking decides one place.
// Getting down to 220Mi takes both large and important, and does not take small.
func rivals() []*corev1.Pod {
	return []*corev1.Pod{
		hogPod("within", "--memory 160Mi"+onCue, requestingMemory("200Mi")),
		hogPod("important", "--memory-initial 96Mi", requestingMemory("8Mi"), func(p *corev1.Pod) { p.Spec.PriorityClassName = "high" }),
		// Not best-effort, as a restarted kubelet puts running pods through admission.
		hogPod("small", "--memory-initial 16Mi", requestingMemory("8Mi")),
		hogPod("large", "--memory-initial 64Mi", requestingMemory("8Mi")),
	}
}

func compareVictims(t *testing.T, f *fixture) {
	threshold := f.podMemoryThreshold(220 * node.MiB)
	pods := rivals()
	f.launch(pods...)
	f.giveCue()
	f.WaitOutput("within", "holding")
	agent := f.startAgent("--eviction-hard=" + threshold)
	agent.AwaitCondition("MemoryPressure", "True")
	f.awaitGone("large", "important")
	agent.AwaitCondition("MemoryPressure", "False")
	ours := agent.Evicted()
	agent.Stop()
	f.wantUntouched("within", "small")

	// The kubelet ranks on old figures, and puts a pod with none first. So the pressure comes
	// once it has measured the others, from the pod whose place does not depend on its size.
	f.Kubectl("delete", "pod", "within")
	f.Node.Run(node.Cmd("rm", cueDir+"/go"))
	f.launch(pods[0], pods[1], pods[3])
	f.restartKubeletWith(threshold)
	nodetest.Eventually(t, func() error {
		figures := figuresOf(f.Summary())
		for name, least := range map[string]int64{"within": 1, "important": 96 * node.MiB, "small": 16 * node.MiB, "large": 64 * node.MiB} {
			if figures[name+" working set"].value < least {
				return fmt.Errorf("the kubelet has not measured %s", name)
			}
		}
		return nil
	})
	f.giveCue()
	last := f.awaitPod("important", "evicted", func(p corev1.Pod) bool {
		// The hog obeys SIGTERM, so it ends as Succeeded.
		return disruptionOf(p).Reason == corev1.PodReasonTerminationByKubelet && p.Status.Phase != corev1.PodRunning
	})
	f.wantUntouched("within")
	theirs := f.evictedByKubelet()

	if want := []string{"large", "small", "important"}; !slices.Equal(theirs, want) {
		t.Fatalf("the kubelet evicted %v, want %v", theirs, want)
	}
	differs(t, "Bystanders", fmt.Sprintf("the kubelet evicted %v, and the agent %v", theirs, ours))
	if needed := slices.DeleteFunc(theirs, func(name string) bool { return name == "small" }); !slices.Equal(ours, needed) {
		t.Errorf("the agent evicted %v, want the kubelet's order without the bystander: %v", ours, needed)
	}
	differs(t, "The victim's object", fmt.Sprintf("the kubelet left it %s, and the agent deleted it", last.Status.Phase))
}

func (f *fixture) restartKubeletWith(threshold string) {
	var config map[string]any
	nodetest.Check(f.t, json.Unmarshal([]byte(f.Node.ReadFile(daemons.KubeletConfigFile)), &config))
	signal, value, _ := strings.Cut(threshold, "<")
	config["evictionHard"] = map[string]string{signal: value}
	f.Node.WriteFile(daemons.KubeletConfigFile, f.encode(config))
	f.Kubelet.Restart()
}

func (f *fixture) evictedByKubelet() (names []string) {
	var events corev1.EventList
	f.Get(&events, "events", "--field-selector=source=kubelet,reason=Evicted")
	// Timestamps are in seconds, but an event's name ends in its time in nanoseconds.
	stamp := func(e corev1.Event) string { return strings.TrimPrefix(e.Name, e.InvolvedObject.Name) }
	slices.SortFunc(events.Items, func(a, b corev1.Event) int { return cmp.Compare(stamp(a), stamp(b)) })
	for _, event := range events.Items {
		names = append(names, event.InvolvedObject.Name)
	}
	return names
}
