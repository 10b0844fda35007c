package limits

import (
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
)

const ranges = `
limitRanges:
  - {min: {memory: 8Mi}, defaultRequest: {memory: 16Mi}, defaultLimit: {memory: 48Mi, ephemeral-storage: 4Mi}, max: {memory: 64Mi}}
  - {namespace: web, allowedHostPorts: [443, 8000-8999]}
`

func TestLimitRangesAndHostPorts(t *testing.T) {
	h := newHost(t, node.Config{}, ranges)
	const plain = "containers: [{name: main}]"
	h.want(0, node.Cmd("evictd", "check", "--config", configFile), "limitRanges[1]", "allowedHostPorts=[443 8000-8999]")
	h.want(0, node.Cmd("evictd", "admit", "--strict"))
	h.want(0, admit("web/a", plain), `Container "main" is judged with the default memory limit of 48Mi`)
	h.want(0, admit("web/a", plain, "-o", "json"), `"defaults"`, `"bytes": 16777216`)
	h.want(75, admit("web/a", requesting("4Mi")), `limitRanges[0] (every pod): container "main" requests 4Mi of memory, and the minimum is 8Mi`)
	h.want(75, admit("web/a", plain+", initContainers: [{name: setup, resources: {limits: {memory: 1Gi}}}]"),
		`init container "setup" has a limit of 1Gi on memory, and the maximum is 64Mi`)
	h.want(75, agenttest.RunCommand("big", "--namespace other --limit memory=65Mi -- touch /tmp/ran"), "65Mi", "the maximum is 64Mi")
	if h.Node.Exists("/tmp/ran") {
		t.Error("a refused command ran")
	}

	const initPort = plain + ", initContainers: [{name: setup, ports: [{containerPort: 1, hostPort: 22}]}]"
	h.want(75, admit("web/a", initPort), "limitRanges[1] (namespace web): host port 22/TCP is not among the allowed ones, [443 8000-8999]")
	h.want(75, admit("web/a", "hostNetwork: true, containers: [{name: main, ports: [{containerPort: 53, protocol: UDP}]}]"), "53/UDP")
	h.want(0, admit("web/a", "containers: [{name: main, ports: [{containerPort: 22}, {containerPort: 1, hostPort: 8999}]}]"))
	h.want(0, admit("other/a", initPort))

	for reason, want := range map[string]float64{"LimitRange": 3, "HostPort": 2, "Quota": 0} {
		if got, present := h.Metric(`evictd_admission_rejections_total{reason="` + reason + `"}`); got != want || !present {
			t.Errorf("%v refusals for %s, want %v", got, reason, want)
		}
	}
}

func TestDefaultsTakeEffectOnALocalPod(t *testing.T) {
	h := newHost(t, node.Config{}, ranges)
	small := h.Hold("small", "-- hog --memory 4Mi")
	var status struct {
		Pods []struct{ Requests, Limits struct{ Memory int64 } }
	}
	h.Decode("/v1/status", &status)
	if p := status.Pods[0]; p.Requests.Memory != 16*node.MiB || p.Limits.Memory != 48*node.MiB {
		t.Errorf("the pod has %+v", p)
	}
	// The node has room for both, so only their limits can end them.
	agenttest.WantExit(t, h.Run("large", "-- hog --memory 96Mi"), 137)
	agenttest.WantExit(t, h.Run("writer", "-- hog --disk 8Mi"), 137, "was evicted", "4Mi")
	agenttest.WantUnharmed(t, small)
}

func TestDryRunRejectsAndLimitsNothing(t *testing.T) {
	h := newHost(t, node.Config{}, ranges+`quotas: [{user: "*", pods: 0}, {namespace: "*", pods: 0}]`, "--dry-run")
	h.want(0, admit("web/a", requesting("4Mi")), "dry run", "the minimum is 8Mi")
	h.want(0, admit("web/b", requesting("8Mi")), "dry run", "quotas[1]")
	agenttest.WantText(t, h.Hold("large", "-- hog --memory 96Mi").Stderr(), "dry run", "quotas[0]")
	if count, _ := h.Metric(`evictd_admission_rejections_total{reason="Quota"}`); count != 0 {
		t.Errorf("%v refusals were counted", count)
	}
}
