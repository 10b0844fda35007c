package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	summary "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
)

const firstSummaryTime, summaryDiskAge = "first summary ms", "summary disk age ms"

// roomyNode is far from every default threshold, as a healthy node is.
var roomyNode = node.Config{Memory: 8 * node.GiB, PIDs: 30_000, Disks: []node.Disk{{Size: 16 * node.GiB}}}

// measureIdle runs the agent beside the kubelet on a full node, both with their default thresholds.
func measureIdle(j *job) {
	n := daemons.NewNode(j, roomyNode)
	cluster := daemons.StartCluster(j, n, daemons.ClusterConfig{Kubelet: map[string]any{"evictionHard": nil, "maxPods": j.Pods}})
	agent := agenttest.Start(j, n, "--runtime=kubernetes", "--kubeconfig="+daemons.AdminKubeconfig, "--hostname-override="+daemons.NodeName)
	wanted := make([]corev1.Pod, j.Pods)
	for i := range wanted {
		wanted[i] = newPod(fmt.Sprint("idle-", i))
	}
	create(j, cluster, wanted...)
	for _, pod := range wanted {
		j.check(node.Within(10*node.Patience(), func() error { return printed(n, pod.Name, "holding") }))
	}
	j.check(node.Within(4*node.Patience(), func() error {
		var waiting corev1.PodList
		if cluster.Get(&waiting, "pods", "--field-selector=status.phase!=Running"); len(waiting.Items) > 0 {
			return fmt.Errorf("%d pods are not reported as running", len(waiting.Items))
		}
		return nil
	}))
	j.Logf("the pods run")
	time.Sleep(j.Idle / 2)
	j.watchIdle(map[string]int{evictd: findProcess(j, n, "evictd", "--runtime"), kubelet: findProcess(j, n, "kubelet", "--config")}, j.Idle)

	callers := map[string]*http.Client{evictd: n.HTTPClient("unix", agenttest.Socket), kubelet: n.HTTPClient("tcp", daemons.KubeletReadOnly)}
	// Enough calls for the agent to have sized the pods again among them.
	for _, figure := range append([]string{firstSummaryTime}, slices.Repeat([]string{summaryTime}, (j.Trials+1)/2)...) {
		for _, name := range []string{evictd, kubelet} {
			j.timeSummary(figure, name, callers[name])
		}
	}
	agent.Stop()
}

// watchIdle takes the processor time and the resident memory of processes over the same period.
func (j *job) watchIdle(pids map[string]int, period time.Duration) {
	const samples = 10
	before, began := map[string]float64{}, time.Now()
	for name, pid := range pids {
		before[name] = cpuSeconds(j, pid)
	}
	for range samples {
		time.Sleep(period / samples)
		for name, pid := range pids {
			j.addFigure(idleMemory+by+name, residentMiB(pid))
		}
	}
	for name, pid := range pids {
		j.addFigure(idleCPU+by+name, 1000*(cpuSeconds(j, pid)-before[name])/time.Since(began).Seconds())
	}
}

// timeSummary calls at the start of a second, since the answer's times are in whole seconds.
func (j *job) timeSummary(figure, name string, client *http.Client) {
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	began := time.Now()
	response, err := client.Get("http://node/stats/summary")
	j.check(err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	answered := time.Now()
	j.check(err)

	var figures summary.Summary
	j.check(json.Unmarshal(body, &figures))
	var ages, diskAges []float64
	for _, pod := range figures.Pods {
		if pod.Memory != nil && pod.EphemeralStorage != nil {
			ages = append(ages, milliseconds(answered.Sub(pod.Memory.Time.Time)))
			diskAges = append(diskAges, milliseconds(answered.Sub(pod.EphemeralStorage.Time.Time)))
		}
	}
	if len(ages) < j.Pods {
		j.Fatalf("%s gave the memory and storage of %d pods, not %d", name, len(ages), j.Pods)
	}
	j.addFigure(figure+by+name, milliseconds(answered.Sub(began)))
	j.addFigure(summaryAge+by+name, median(ages))
	j.addFigure(summaryDiskAge+by+name, median(diskAges))
}
