//go:build daemons

package cluster

import (
	"fmt"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// awaitRequests waits until the agent lists just these pods, with these memory requests in MiB.
func (f *fixture) awaitRequests(want map[string]int64) {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		var status struct{ Pods []pod.Pod }
		f.agent.Decode("/v1/status", &status)
		got := map[string]int64{}
		for _, p := range status.Pods {
			got[p.Name] = p.Requests.Memory / node.MiB
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the requests are %v, want %v", got, want)
		}
		return nil
	})
}

func requestsFollowTheKubelet(t *testing.T, f *fixture) {
	f.startAgent()
	f.Apply(`{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "heavy"},
		"handler": "runc", "overhead": {"podFixed": {"memory": "4Mi"}}}`)
	withSidecarAndOverhead := func(p *corev1.Pod) {
		sidecar := hogPod("", "", requestingMemory("8Mi")).Spec.Containers[0]
		sidecar.Name, sidecar.RestartPolicy = "sidecar", new(corev1.ContainerRestartPolicyAlways)
		p.Spec.InitContainers, p.Spec.RuntimeClassName = []corev1.Container{sidecar}, new("heavy")
	}
	atPodLevel := func(p *corev1.Pod) {
		p.Spec.Resources = &hogPod("", "", requestingMemory("40Mi")).Spec.Containers[0].Resources
	}
	f.create(hogPod("parts", "", requestingMemory("16Mi"), withSidecarAndOverhead), hogPod("whole", "", requestingMemory("16Mi"), atPodLevel))
	f.WaitReady("parts")
	f.awaitRequests(map[string]int64{"parts": 16 + 8 + 4, "whole": 40})

	// The smaller request counts only once the kubelet has applied it.
	for _, request := range []int64{64, 32} {
		f.Kubectl("patch", "pod", "parts", "--subresource=resize", "--patch",
			fmt.Sprintf(`{"spec": {"containers": [{"name": "main", "resources": {"requests": {"memory": "%dMi"}}}]}}`, request))
		f.awaitPod("parts", "resized", func(p corev1.Pod) bool {
			return p.Status.ContainerStatuses[0].AllocatedResources.Memory().Value() == request*node.MiB
		})
		f.awaitRequests(map[string]int64{"parts": request + 8 + 4, "whole": 40})
	}
	f.wantUntouched("parts", "whole")
	if evicted := f.agent.Evicted(); len(evicted) > 0 {
		t.Errorf("evicted %v", evicted)
	}
}
