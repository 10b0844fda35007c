//go:build daemons

package cluster

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node/nodetest"
)

// cueDir is where a test leaves the files that hogs wait for, under the same path in each pod.
const cueDir = "/run/cues"

// hogPod runs the hog with the words as its flags, in a container called main. It has an
// emptyDir called scratch on /scratch, and the label app=NAME.
func hogPod(name, words string, edits ...func(*corev1.Pod)) *corev1.Pod {
	p := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default", Labels: map[string]string{"app": name}},
		Spec: corev1.PodSpec{
			HostNetwork: true, AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64(300)),
			Containers: []corev1.Container{{
				Name: "main", Image: daemons.HogImage, Args: strings.Fields(words),
				VolumeMounts: []corev1.VolumeMount{{Name: "scratch", MountPath: "/scratch"}, {Name: "cues", MountPath: cueDir}},
			}},
			Volumes: []corev1.Volume{
				{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
				{Name: "cues", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: cueDir}}},
			},
		},
	}
	for _, edit := range edits {
		edit(p)
	}
	return p
}

// onCue are a hog's flags to wait for giveCue.
const onCue = " --wait-file " + cueDir + "/go"

func (f *fixture) giveCue() { f.Node.WriteFile(cueDir+"/go", "") }

func pastScheduler(p *corev1.Pod) { p.Spec.NodeName = daemons.NodeName }

// withFinalizer keeps the object, and so its last status, after its deletion.
func withFinalizer(p *corev1.Pod) { p.Finalizers = []string{"example.com/keep"} }

func asCritical(p *corev1.Pod) { p.Spec.PriorityClassName = "system-node-critical" }

func requestingMemory(amount string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(amount)}
	}
}

func withStorageLimit(amount string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse(amount)}
	}
}

func withScratchLimit(amount string, medium corev1.StorageMedium) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Volumes[0].EmptyDir = &corev1.EmptyDirVolumeSource{SizeLimit: new(resource.MustParse(amount)), Medium: medium}
	}
}

func replicaSetOf(p *corev1.Pod, replicas int32) *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "ReplicaSet"}, ObjectMeta: metav1.ObjectMeta{Name: p.Name},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: p.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: p.Labels}, Spec: p.Spec},
		},
	}
}

func (f *fixture) encode(object any) string {
	f.t.Helper()
	text, err := json.Marshal(object)
	nodetest.Check(f.t, err)
	return string(text)
}

func (f *fixture) create(objects ...any) {
	f.t.Helper()
	f.Apply(f.encode(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects}))
}

// launch creates pods, and waits until each hog holds what it takes before its cue.
func (f *fixture) launch(pods ...*corev1.Pod) {
	f.t.Helper()
	objects := make([]any, len(pods))
	for i, p := range pods {
		objects[i] = p
	}
	f.create(objects...)
	for _, p := range pods {
		f.WaitReady(p.Name)
		f.WaitOutput(p.Name, "ready")
	}
}

// forbidDisruption gives a pod that runs a budget that allows no eviction.
func (f *fixture) forbidDisruption(name string) {
	f.t.Helper()
	f.Kubectl("create", "poddisruptionbudget", name, "--selector=app="+name, "--min-available=1")
	f.Kubectl("wait", "poddisruptionbudget/"+name, "--for=jsonpath={.status.currentHealthy}=1")
}

func (f *fixture) pods(flags ...string) []corev1.Pod {
	f.t.Helper()
	var all corev1.PodList
	f.Get(&all, append([]string{"pods"}, flags...)...)
	return all.Items
}

// awaitPod waits until the pod of that name is as wanted.
func (f *fixture) awaitPod(name, wanted string, is func(corev1.Pod) bool) (p corev1.Pod) {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		err := f.TryGet(&p, "pod", name)
		if err == nil && !is(p) {
			err = fmt.Errorf("pod %s is not %s: %s", name, wanted, f.encode(p.Status))
		}
		return err
	})
	return p
}

func (f *fixture) awaitGone(names ...string) {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		for _, p := range f.pods() {
			if slices.Contains(names, p.Name) {
				return fmt.Errorf("pod %s is still there: %s", p.Name, f.encode(p.Status))
			}
		}
		return nil
	})
}

// wantUntouched fails the test if a pod has been deleted, marked or restarted.
func (f *fixture) wantUntouched(names ...string) {
	f.t.Helper()
	for _, name := range names {
		p := f.WaitReady(name)
		if p.DeletionTimestamp != nil || disruptionOf(p).Reason != "" || p.Status.Reason != "" || p.Status.ContainerStatuses[0].RestartCount > 0 || f.running(name) == 0 {
			f.t.Errorf("pod %s was touched: deleted at %v, %s", name, p.DeletionTimestamp, f.encode(p.Status))
		}
	}
}

func conditionOf(p corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range p.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func disruptionOf(p corev1.Pod) corev1.PodCondition { return conditionOf(p, corev1.DisruptionTarget) }

// containersOf asks containerd, and so works without the API server.
func (f *fixture) containersOf(pod string) []*cri.Container {
	return slices.DeleteFunc(f.Containerd.ListContainers(), func(c *cri.Container) bool { return c.GetLabels()["io.kubernetes.pod.name"] != pod })
}

func (f *fixture) running(pod string) int {
	return len(slices.DeleteFunc(f.containersOf(pod), func(c *cri.Container) bool { return c.GetState() != cri.ContainerState_CONTAINER_RUNNING }))
}

// killContainers returns how many of the default namespace were running.
func (f *fixture) killContainers() (running int) {
	for _, c := range f.Containerd.ListContainers() {
		if c.GetState() == cri.ContainerState_CONTAINER_RUNNING && c.GetLabels()["io.kubernetes.pod.namespace"] == "default" {
			running++
			_, _ = f.Containerd.Runtime.StopContainer(f.t.whole.Context(), &cri.StopContainerRequest{ContainerId: c.GetId()}) // It may have ended.
		}
	}
	return running
}

// events returns the agent's own that have the reason.
func (f *fixture) events(reason string) []corev1.Event {
	f.t.Helper()
	var all corev1.EventList
	f.Get(&all, "events", "--field-selector=source=evictd,reason="+reason)
	return all.Items
}

// awaitEvent waits for an event about an object, whose message has the text.
func (f *fixture) awaitEvent(about, reason, text string) (found corev1.Event) {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		events := f.events(reason)
		for _, found = range events {
			if found.InvolvedObject.Name == about && strings.Contains(found.Message, text) {
				return nil
			}
		}
		return fmt.Errorf("no %s event about %s says %q: %s", reason, about, text, f.encode(events))
	})
	return found
}

// standing returns the Node's taints, as KEY:EFFECT, and those of the agent's conditions that are not False.
func (f *fixture) standing() string {
	f.t.Helper()
	var self corev1.Node
	f.Get(&self, "node", daemons.NodeName)
	var words []string
	for _, taint := range self.Spec.Taints {
		words = append(words, taint.ToString())
	}
	for _, condition := range self.Status.Conditions {
		if strings.HasPrefix(string(condition.Type), "Evictd") && condition.Status != corev1.ConditionFalse {
			words = append(words, fmt.Sprintf("%s=%s", condition.Type, condition.Status))
		}
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func (f *fixture) standsAs(want string) func() error {
	return func() error {
		if got := f.standing(); got != want {
			return fmt.Errorf("the node has %q, want %q", got, want)
		}
		return nil
	}
}

func (f *fixture) awaitStanding(want string) {
	f.t.Helper()
	nodetest.Eventually(f.t, f.standsAs(want))
}
