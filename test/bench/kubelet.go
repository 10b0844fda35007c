package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/contest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	// kubeletPeriod is the time between two rounds of its eviction manager, which has no setting.
	kubeletPeriod = 10 * time.Second
	// kubeletRoom is for the kubelet, containerd, the shims and the images.
	kubeletRoom = 384 * node.MiB
	// podStartRoom is what a daemon may take to start a pod or container.
	podStartRoom = 96 * node.MiB
	// podSettling is how long a new pod keeps its worker in the kubelet busy, which a kill would wait for.
	podSettling = 3500 * time.Millisecond
)

// firstToGo puts the hog at the head of the kubelet's ranking, however old its figures are.
const firstToGo = `{"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "hog"}, "value": -10}`

// measureNotified times the kubelet where it can be fast, and so has the machine to itself.
func measureNotified(j *job) {
	a := newArena(j, memory, kubeletRoom)
	a.enterKubelet(true)
	a.timeReaction(memoryObeys+by+kubeletNotified, j.Trials, false)
	a.timeReaction(memoryIgnores+by+kubeletNotified, j.SlowTrials, true)
}

// measureKubelet times the kubelet as shipped. Its trials are mostly waiting, so the nodes
// run side by side once all have started.
func measureKubelet(j *job) {
	var starting sync.Mutex
	var started, done sync.WaitGroup
	contests := []struct {
		name        string
		resource    resource
		ignoresTerm bool
	}{{memoryObeys, memory, false}, {memoryIgnores, memory, true}, {diskObeys, disk, false}, {diskIgnores, disk, true}}
	started.Add(len(contests))
	for _, c := range contests {
		done.Go(func() {
			j.do(c.name, func(j *job) {
				var a *arena
				func() {
					defer started.Done()
					starting.Lock()
					defer starting.Unlock()
					a = newArena(j, c.resource, kubeletRoom)
					a.enterKubelet(false)
				}()
				started.Wait()
				a.timeReaction(c.name+by+kubelet, j.SlowTrials, c.ignoresTerm)
			})
		})
	}
	done.Wait()
}

// pods runs hogs and bystanders as pods of a kubelet.
type pods struct {
	*arena
	cluster *daemons.Cluster
	// agent is nil where the kubelet is the contender.
	agent *agenttest.Agent
	// standing has the names of the bystanders. No name is used twice.
	standing map[string]bool
	named    int
}

// enterKubelet makes the kubelet the contender.
func (a *arena) enterKubelet(notified bool) *pods {
	p := &pods{arena: a, standing: map[string]bool{}}
	p.cluster = daemons.StartCluster(a.job, a.node, daemons.ClusterConfig{Kubelet: map[string]any{
		"evictionHard":            map[string]string{a.resource.signal(): fmt.Sprint(a.threshold)},
		"kernelMemcgNotification": notified,
		// Zero would mean five minutes, in which no hog is admitted.
		"evictionPressureTransitionPeriod": "1ms",
	}})
	p.cluster.Apply(firstToGo)
	if a.resource == memory {
		a.gauge = contest.MemoryGauge(a.job, a.node, contest.KubeletCaches)
	}
	if !notified {
		a.period, a.warm = kubeletPeriod, true
	}
	a.contender, a.startRoom = p, podStartRoom
	p.muster()
	return p
}

func newPod(name string, args ...string) corev1.Pod {
	return corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			NodeName: daemons.NodeName, HostNetwork: true, RestartPolicy: corev1.RestartPolicyNever,
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Containers:  []corev1.Container{{Name: "main", Image: daemons.HogImage, Args: args}},
		},
	}
}

// newBystander stays within its request. Else it would go before a hog whose last figure is zero.
func (p *pods) newBystander(name string, args ...string) corev1.Pod {
	pod, requested := newPod(name, args...), corev1.ResourceMemory
	if p.resource == disk {
		requested = corev1.ResourceEphemeralStorage
	}
	pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{requested: *quantity.NewQuantity(2*bystanderSize, quantity.BinarySI)}
	return pod
}

func create(j *job, cluster *daemons.Cluster, pods ...corev1.Pod) {
	var manifests strings.Builder
	for _, pod := range pods {
		j.check(json.NewEncoder(&manifests).Encode(pod))
	}
	command := cluster.Command("create", "--validate=false", "--filename", "-")
	command.Stdin = strings.NewReader(manifests.String())
	cluster.Node.Run(command)
}

// printed reads a pod's log from the disk, which costs the cluster nothing.
func printed(n *nodetest.Node, pod, text string) error {
	return n.Do(func() error {
		logs, _ := filepath.Glob("/var/log/pods/default_" + pod + "_*/main/0.log") // The pattern is sound.
		for _, path := range logs {
			if log, _ := os.ReadFile(path); strings.Contains(string(log), text) {
				return nil
			}
		}
		return fmt.Errorf("pod %s has not printed %q", pod, text)
	})
}

// launch starts a pod and returns its name. Until its next round the kubelet refuses pods for
// the last race's pressure, so it may take several.
func (p *pods) launch(pod corev1.Pod, ready string) string {
	role := pod.Name
	p.check(node.Within(longestRace, func() error {
		p.named++
		pod.Name = fmt.Sprint(role, "-", p.named)
		create(p.job, p.cluster, pod)
		for range longestRace / time.Second {
			if node.Within(time.Second, func() error { return printed(p.node, pod.Name, ready) }) == nil {
				return nil
			}
			if status := p.status(pod.Name); status.Phase == corev1.PodFailed {
				return fmt.Errorf("pod %s failed: %s", pod.Name, status.Message)
			}
		}
		return fmt.Errorf("pod %s does not start", pod.Name)
	}))
	return pod.Name
}

func (p *pods) status(name string) corev1.PodStatus {
	var pod corev1.Pod
	p.cluster.Get(&pod, "pod", name)
	return pod.Status
}

func (p *pods) start(h hog) func() bool {
	pod := newPod("hog", h.flags(p.resource)...)
	pod.Spec.PriorityClassName = "hog"
	name := p.launch(pod, "ready")
	if p.agent != nil {
		awaitListed(p.job, p.agent, name)
		return func() bool { return wasEvicted(p.agent, name) }
	}
	time.Sleep(podSettling)
	return func() bool {
		return node.Eventually(func() error {
			if !strings.Contains(p.cluster.Kubelet.Log(), `pod is evicted successfully" pod="default/`+name+`"`) {
				return fmt.Errorf("the kubelet does not say that it evicted %s", name)
			}
			return nil
		}) == nil
	}
}

func (p *pods) muster() (killed int) {
	var ended []string
	if p.agent != nil { // It deletes its victims.
		ended = p.agent.Evicted()
	}
	var all corev1.PodList
	p.cluster.Get(&all, "pods", "--field-selector=status.phase!=Pending,status.phase!=Running")
	for _, pod := range all.Items {
		ended = append(ended, pod.Name)
	}
	for _, name := range ended {
		if p.standing[name] {
			delete(p.standing, name)
			killed++
		}
	}
	var missing []corev1.Pod
	for range bystanders - len(p.standing) {
		p.named++
		missing = append(missing, p.newBystander(fmt.Sprint("bystander-", p.named), fmt.Sprintf("--%s=%d", p.resource, bystanderSize)))
	}
	if len(missing) > 0 {
		create(p.job, p.cluster, missing...)
	}
	for _, pod := range missing {
		// One that is refused for pressure is tried again by itself.
		if node.Within(kubeletPeriod, func() error { return printed(p.node, pod.Name, "holding") }) != nil && p.status(pod.Name).Phase == corev1.PodFailed {
			pod.Name = p.launch(pod, "holding")
		}
		nodetest.Eventually(p.job, func() error { return printed(p.node, pod.Name, "holding") })
		p.standing[pod.Name] = true
	}
	return killed
}
