//go:build daemons

package containers

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// startWithLimits starts an agent whose reservations do not lapse within a test.
func startWithLimits(t *testing.T, n *nodetest.Node, settings string, flags ...string) *agenttest.Agent {
	t.Helper()
	n.WriteFile("/run/limits.yaml", settings+"\nquotaReservationPeriod: 1h\n")
	a := agenttest.Start(t, n, append(flags, "--config=/run/limits.yaml")...)
	nodetest.Eventually(t, func() error {
		health, err := a.Get("/healthz?verbose")
		if strings.Contains(health, "[-]runtime/") {
			return fmt.Errorf("the agent is not connected:\n%s", health)
		}
		return err
	})
	return a
}

// awaitCharged waits until the pods that run in a namespace use that much, with none reserved.
func awaitCharged(t *testing.T, a *agenttest.Agent, namespace string, pods, memoryMiB, hostPorts int64) {
	t.Helper()
	want := map[string]int64{"pods": pods, "memory": memoryMiB * node.MiB, "ephemeral-storage": 0, "hostPorts": hostPorts}
	nodetest.Eventually(t, func() error {
		var status struct {
			Quotas []struct {
				Namespace string
				Used      map[string]int64
				Reserved  int
			}
		}
		a.Decode("/v1/status", &status)
		for _, quota := range status.Quotas {
			if quota.Namespace == namespace && quota.Reserved == 0 && maps.Equal(quota.Used, want) {
				return nil
			}
		}
		return fmt.Errorf("the quotas are %+v, want %v in %s", status.Quotas, want, namespace)
	})
}

func wantLimitRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a refusal with %q", err, text)
	}
}

func TestLimitsAtTheNRIGate(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	c := daemons.StartContainerd(t, n, daemons.ContainerdConfig{})
	const settings = `
limitRanges: [{defaultLimit: {memory: 32Mi}, max: {memory: 96Mi}, allowedHostPorts: [8000-8999]}]
quotas: [{namespace: default, pods: 2, memory: 128Mi, hostPorts: 2}]`
	a := startWithLimits(t, n, settings, "--runtime=cri", "--nri-gate")
	try := func(p daemons.Pod) error {
		_, err := c.TryRunPod(p)
		return err
	}

	both := []*cri.PortMapping{{HostPort: 8053, ContainerPort: 53}, {HostPort: 8053, ContainerPort: 53, Protocol: cri.Protocol_UDP}, {ContainerPort: 22}}
	web := c.RunPod(daemons.Pod{Name: "web", Ports: both, Containers: []daemons.Container{{Name: "limited", MemoryLimit: 64 * node.MiB}, {Name: "plain"}}})
	awaitCharged(t, a, "default", 1, 96, 2)
	if spec := c.Ctr("containers", "info", "--spec", web.Containers[1]); !strings.Contains(spec, fmt.Sprintf(`"limit": %d`, 32*node.MiB)) {
		t.Errorf("the container lacks the default limit:\n%s", spec)
	}

	wantLimitRefusal(t, try(daemons.Pod{Name: "ssh", Ports: []*cri.PortMapping{{HostPort: 22, ContainerPort: 22}}}), "host port 22/TCP")
	wantLimitRefusal(t, try(daemons.Pod{Name: "port", Ports: both[:1]}), "hostPorts: 1 more requested, 2 used, 2 allowed")
	job := c.RunPod(daemons.Pod{Name: "job"})
	wantLimitRefusal(t, try(daemons.Pod{Name: "third"}), "pods: 1 more requested, 2 used, 2 allowed")
	_, err := c.TryRunContainer(job, daemons.Container{Name: "huge", MemoryLimit: 100 * node.MiB})
	wantLimitRefusal(t, err, `has a limit of 100Mi on memory, and the maximum is 96Mi`)
	_, err = c.TryRunContainer(job, daemons.Container{Name: "large", MemoryLimit: 48 * node.MiB})
	wantLimitRefusal(t, err, "memory: 48Mi more requested, 96Mi used, 128Mi allowed")
	c.RunPod(daemons.Pod{Name: "kubelets", Labels: map[string]string{"io.kubernetes.pod.uid": "1"}, Containers: []daemons.Container{{MemoryLimit: 200 * node.MiB}}})

	// The new agent knows the pod's containers too.
	a.Stop()
	a = startWithLimits(t, n, settings, "--runtime=cri", "--nri-gate")
	resize := func(id string, mebibytes int64) error {
		_, err := c.Runtime.UpdateContainerResources(t.Context(), &cri.UpdateContainerResourcesRequest{
			ContainerId: id, Linux: &cri.LinuxContainerResources{MemoryLimitInBytes: mebibytes * node.MiB},
		})
		return err
	}
	wantLimitRefusal(t, resize(web.Containers[1], 65), "memory: 33Mi more requested, 96Mi used")
	nodetest.Check(t, resize(web.Containers[1], 64))
	awaitCharged(t, a, "default", 2, 128, 2)

	_, err = c.Runtime.StopPodSandbox(t.Context(), &cri.StopPodSandboxRequest{PodSandboxId: web.ID})
	nodetest.Check(t, err)
	c.RunPod(daemons.Pod{Name: "next", Ports: both[:1], Containers: []daemons.Container{{MemoryLimit: 96 * node.MiB}}})
	awaitCharged(t, a, "default", 2, 96, 1)
}
