//go:build daemons

package cluster

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	keeping     = "--evicted-pods=keep"
	agentRunDir = "/run/evictd/"
)

func TestKeptVictims(t *testing.T) {
	machine := node.Config{Memory: 2 * node.GiB, PIDs: pidLimit, Disks: []node.Disk{{Size: node.GiB, Inodes: 100_000}}}
	f := newFixture(t, machine, daemons.ClusterConfig{})
	f.run("KilledPodsStayWhereTheirOwnersAllow", killedPodsStayWhereTheirOwnersAllow)
	f.run("GraceAndBudgetHold", graceAndBudgetHoldForKeptPods)
	f.run("RefusedPodStays", refusedPodStays)
	playUpstreamSuite(f)
}

func isKept(p corev1.Pod) bool {
	return p.Status.Phase == corev1.PodFailed && p.Status.Reason == "Evicted" && p.DeletionTimestamp == nil
}

// endOf is nil until the kubelet reports the end of the first container.
func endOf(p corev1.Pod) *corev1.ContainerStateTerminated {
	if len(p.Status.ContainerStatuses) == 0 {
		return nil
	}
	return p.Status.ContainerStatuses[0].State.Terminated
}

// awaitKept waits until a victim has lost its containers and its emptyDir, and is Failed and Evicted with the text.
func (f *fixture) awaitKept(name, text string) corev1.Pod {
	f.t.Helper()
	return f.awaitPod(name, "kept", func(p corev1.Pod) bool {
		return isKept(p) && strings.Contains(p.Status.Message, text) && endOf(p) != nil && len(f.containersOf(name)) == 0 &&
			!f.Node.Exists("/var/lib/kubelet/pods/"+string(p.UID)+"/volumes/kubernetes.io~empty-dir/scratch")
	})
}

func (f *fixture) recordOf(name string) agenttest.Record {
	f.t.Helper()
	history := f.agent.History()
	i := slices.IndexFunc(history, func(r agenttest.Record) bool { return r.Name == name })
	if i < 0 {
		f.t.Fatalf("%s is not in the history: %+v", name, history)
	}
	return history[i]
}

func (f *fixture) evictByHand(order string) {
	f.t.Helper()
	if code, answer := f.agent.Post(0, "/v1/evictions", order); code >= http.StatusMultipleChoices {
		f.t.Fatalf("%s: %d %s", order, code, answer)
	}
}

// awaitPodOf returns a ready pod with the label app, other than the one given.
func (f *fixture) awaitPodOf(app string, not corev1.Pod) (found corev1.Pod) {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		for _, found = range f.pods("--selector=app=" + app) {
			if found.UID != not.UID && conditionOf(found, corev1.PodReady).Status == corev1.ConditionTrue {
				return nil
			}
		}
		return fmt.Errorf("%s has no new pod that is ready", app)
	})
	return found
}

// jobOf fails with its first pod, and says whether it saw that pod killed.
func jobOf(p *corev1.Pod) *batchv1.Job {
	runningOnce(p)
	killed := &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: []int32{137}}
	return &batchv1.Job{
		TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"}, ObjectMeta: metav1.ObjectMeta{Name: p.Name},
		Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(0)), Template: replicaSetOf(p, 1).Spec.Template,
			PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{Action: batchv1.PodFailurePolicyActionFailJob, OnExitCodes: killed}}},
		},
	}
}

func killedPodsStayWhereTheirOwnersAllow(t *testing.T, f *fixture) {
	defer f.Kubectl("delete", "jobs,statefulsets", "--all", "--wait=false")
	const inLayer = "--ignore-term --disk-initial 24Mi"
	before, like := f.Node.Space("/var/lib").Available, replicaSetOf(hogPod("stateful", ""), 1)
	f.create(jobOf(hogPod("job", inLayer)), replicaSetOf(hogPod("replica", ""), 1), &appsv1.StatefulSet{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"}, ObjectMeta: like.ObjectMeta,
		Spec: appsv1.StatefulSetSpec{Selector: like.Spec.Selector, Template: like.Spec.Template},
	})
	f.launch(hogPod("always", inLayer), hogPod("on-failure", inLayer+" --dir /scratch", func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyOnFailure }))
	job, replica, stateful := f.awaitPodOf("job", corev1.Pod{}), f.awaitPodOf("replica", corev1.Pod{}), f.awaitPodOf("stateful", corev1.Pod{})
	kept := []string{"always", job.Name, "on-failure", replica.Name}
	f.startAgent(keeping).AwaitPods(append(kept, stateful.Name)...)
	phases := f.watchPods("{.object.metadata.name} {.object.status.phase} deleted={.object.metadata.deletionTimestamp}.")

	f.touch("always")
	f.touch("always")
	for _, name := range append(kept, stateful.Name) {
		f.evictByHand(`{"pod": "` + name + `", "force": true}`)
	}
	f.awaitNothingUnderway()
	for _, name := range kept {
		victim := f.awaitKept(name, "Killed by hand")
		if !neverRanAgain(victim) || disruptionOf(victim).Status != corev1.ConditionTrue {
			t.Errorf("want %s disrupted, and never run again: %s", name, f.encode(victim.Status))
		}
	}
	nodetest.Eventually(t, func() error {
		if lost := before - f.Node.Space("/var/lib").Available; lost > 16*node.MiB {
			return fmt.Errorf("%d bytes have not come back", lost)
		}
		return nil
	})
	f.Kubectl("wait", "job/job", `--for=jsonpath={.status.conditions[?(@.type=="Failed")].reason}=PodFailurePolicy`)
	f.awaitPodOf("replica", replica)
	f.awaitPodOf("stateful", stateful)
	if seen := phases(); strings.Contains(seen, stateful.Name+" Failed deleted=.") {
		t.Errorf("the StatefulSet saw its pod fail while it could still run:\n%s", seen)
	}
}

func graceAndBudgetHoldForKeptPods(t *testing.T, f *fixture) {
	defer f.Kubectl("delete", "jobs", "--all", "--wait=false")
	const polite = "--term-delay 1s"
	inPair := func(p *corev1.Pod) { p.Labels["app"] = "pair" }
	f.create(jobOf(hogPod("job", polite)))
	f.launch(hogPod("first", polite, inPair), hogPod("second", "", inPair), hogPod("stubborn", "--ignore-term"))
	f.Kubectl("create", "poddisruptionbudget", "pair", "--selector=app=pair", "--min-available=1")
	f.Kubectl("wait", "poddisruptionbudget/pair", "--for=jsonpath={.status.disruptionsAllowed}=1")
	job := f.awaitPodOf("job", corev1.Pod{}).Name
	a := f.startAgent(keeping)
	a.AwaitPods("first", job, "second", "stubborn")

	// The budget's controller has not heard of the first pod, as when two nodes ask at once.
	f.ControllerManager.Pause()
	defer f.ControllerManager.Resume()
	f.evictByHand(`{"pod": "first"}`)
	if code, answer := a.Post(0, "/v1/evictions", `{"pod": "second"}`); code != http.StatusTooManyRequests {
		t.Errorf("the budget's last disruption was given twice: %d %s", code, answer)
	}
	f.ControllerManager.Resume()
	f.evictByHand(`{"pod": "` + job + `", "gracePeriodNanoseconds": 60000000000}`)
	f.evictByHand(`{"pod": "stubborn", "gracePeriodNanoseconds": 3000000000}`)
	a.Signal(syscall.SIGKILL)
	a.Wait()
	f.startAgent(keeping)
	f.awaitNothingUnderway()

	// The kubelet takes the reason away from a pod that has exited with 0.
	f.awaitPod("first", "Failed after its shutdown", func(p corev1.Pod) bool {
		return p.Status.Phase == corev1.PodFailed && endOf(p) != nil && endOf(p).ExitCode == 0 &&
			strings.Contains(disruptionOf(p).Message, "Evicted by hand") && len(f.containersOf("first")) == 0
	})
	// As under the kubelet, the exit status decides for a pod that is never restarted.
	f.awaitPod(job, "Succeeded and Evicted", func(p corev1.Pod) bool {
		return p.Status.Phase == corev1.PodSucceeded && p.Status.Reason == "Evicted" && p.DeletionTimestamp == nil && len(f.containersOf(job)) == 0
	})
	if victim := f.awaitKept("stubborn", "Evicted by hand"); !neverRanAgain(victim) {
		t.Errorf("want it killed when its grace was over: %s", f.encode(victim.Status))
	}
	f.wantUntouched("second")
}

func refusedPodStays(_ *testing.T, f *fixture) {
	f.startAgent(keeping, "--eviction-hard="+f.diskThreshold(48*node.MiB))
	f.pressDisk()
	f.awaitStanding(underDiskPressure)
	f.create(hogPod("once", "", pastScheduler, runningOnce), hogPod("always", "", pastScheduler))
	f.awaitKept("once", "Pod was rejected")
	f.awaitKept("always", "Pod was rejected")
}
