//go:build daemons

package containers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// gated starts an agent on a node that is short of disk for good.
func (h criHost) gated() *agenttest.Agent {
	h.t.Helper()
	// Collection would hide a leak.
	a := h.agent("--nri-gate", "--eviction-hard=nodefs.available<99%", "--minimum-container-ttl-duration=1h")
	h.awaitSource(a, "runtime/nri", true)
	a.AwaitCondition("DiskPressure", "True")
	return a
}

func (h criHost) wantRefused(name string) {
	h.t.Helper()
	if _, err := h.TryRunPod(daemons.Pod{Name: name}); err == nil || !strings.Contains(err.Error(), "DiskPressure") {
		h.t.Fatalf("want %s refused for DiskPressure, got %v", name, err)
	}
}

// wantWholeLife starts, stops and removes a pod.
func (h criHost) wantWholeLife(name string) {
	h.t.Helper()
	sandbox := h.hold(name, "", "evictd/protected=true")
	_, err := h.Runtime.StopPodSandbox(context.Background(), &cri.StopPodSandboxRequest{PodSandboxId: sandbox.ID})
	nodetest.Check(h.t, err)
	_, err = h.Runtime.RemovePodSandbox(context.Background(), &cri.RemovePodSandboxRequest{PodSandboxId: sandbox.ID})
	nodetest.Check(h.t, err)
}

func TestCRIGateRejectsUnderPressureAndFailsOpen(t *testing.T) {
	h := newCRIHost(t)
	a := h.gated()
	h.wantRefused("first")
	if count, _ := a.Metric(`evictd_admission_rejections_total{reason="DiskPressure"}`); count != 1 {
		t.Errorf("%v refusals are counted", count)
	}
	kubelets := h.hold("kubelets", "", "io.kubernetes.pod.uid=1")
	critical := h.hold("critical", "", "evictd/priority=2000000000")

	h.Stop()
	h.awaitSource(a, "runtime/nri", false)
	h.Restart()
	h.awaitSource(a, "runtime/nri", true)
	h.wantRefused("second")

	a.Signal(syscall.SIGSTOP)
	late := h.hold("late", "", "evictd/protected=true")
	h.wantWholeLife("hung")
	a.Signal(syscall.SIGCONT)
	attempt := 0
	nodetest.Eventually(t, func() error {
		attempt++
		if _, err := h.TryRunPod(daemons.Pod{Name: fmt.Sprint("again-", attempt)}); err == nil {
			return fmt.Errorf("the gate has not come back after %d pods", attempt)
		}
		return nil
	})

	a.Signal(syscall.SIGKILL)
	a.Wait()
	h.wantWholeLife("dead")
	h.wantRunning(kubelets, critical, late)
}

// containerd now and then fails to undo a refused sandbox. A directory from which nothing
// can be deleted makes it fail every time.
func TestCRIGateLeavesNothingOfRejectedPods(t *testing.T) {
	h := newCRIHost(t)
	stopped := h.RunPod(daemons.Pod{Name: "stopped", Labels: criLabels("evictd/disposable=false")})
	_, err := h.Runtime.StopPodSandbox(context.Background(), &cri.StopPodSandboxRequest{PodSandboxId: stopped.ID})
	nodetest.Check(t, err)
	running := h.hold("running", "", "evictd/protected=true")
	traces := func() string {
		return fmt.Sprintf("%d sandboxes, shims %s\n%s%s", len(h.ListSandboxes()),
			h.Node.Run(node.Shell(`grep -ls '^containerd-shim' /proc/[0-9]*/comm || true`)), h.Ctr("containers", "list", "-q"), h.Ctr("snapshots", "list"))
	}
	before := traces()

	h.gated()
	h.wantRefused("undone")
	const sandboxes = "/var/lib/containerd/io.containerd.grpc.v1.cri/sandboxes"
	h.Node.Run(node.Cmd("chattr", "+a", sandboxes))
	h.wantRefused("leaked")
	// By name, as the first may have leaked too.
	if left := h.ListSandboxes(); !slices.ContainsFunc(left, func(s *cri.PodSandbox) bool { return s.GetMetadata().GetName() == "leaked" }) {
		t.Fatalf("the sandbox has not leaked: there are only %v", left)
	}
	h.Node.Run(node.Cmd("chattr", "-a", sandboxes))
	nodetest.Eventually(t, func() error {
		if now := traces(); now != before {
			return fmt.Errorf("there is now:\n%s\nand was before:\n%s", now, before)
		}
		return nil
	})
	h.wantRunning(running)
}
