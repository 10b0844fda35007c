//go:build daemons

package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// The shipped manifests, as the node sees them, and the account that they make.
const (
	shippedDir     = "/run/shipped"
	agentNamespace = "evictd"
	agentAccount   = "evictd"
)

// fixture is a cluster with the shipped RBAC and admission policy, on which subtests take turns.
type fixture struct {
	*daemons.Cluster
	// t is the subtest whose turn it is. The cluster, the node and the agent fail that one.
	t          *relay
	kubeconfig string
	// agent is the last to have been started.
	agent *agenttest.Agent
}

// relay passes failures to the running subtest, and keeps clean-ups for the end of the whole test.
type relay struct {
	testing.TB
	whole *testing.T
}

func (r *relay) Cleanup(f func()) { r.whole.Cleanup(f) }

func newFixture(t *testing.T, machine node.Config, config daemons.ClusterConfig) *fixture {
	t.Helper()
	f := &fixture{t: &relay{t, t}}
	f.Cluster = daemons.StartCluster(f.t, daemons.NewNode(f.t, machine), config)
	shipped, err := filepath.Abs("../../deploy/kubernetes")
	nodetest.Check(t, err)
	nodetest.Check(t, f.Node.Share(shipped, shippedDir))
	f.Kubectl("apply", "-f", shippedDir+"/namespace.yaml", "-f", shippedDir+"/rbac.yaml", "-f", shippedDir+"/policy.yaml")
	f.bindToken()
	nodetest.Eventually(t, func() error {
		if _, err := f.TryKubectl("--kubeconfig", f.kubeconfig, "label", "--dry-run=server", "node", daemons.NodeName, "a=b"); err == nil {
			return errors.New("the admission policy is not in force")
		}
		return nil
	})
	f.Node.WriteFile(cueDir+"/.keep", "")
	return f
}

func (f *fixture) bindToken() {
	f.kubeconfig = f.Kubeconfig(agentNamespace, agentAccount, "--bound-object-kind=Node", "--bound-object-name="+daemons.NodeName)
}

// run runs a subtest, and then clears away its agent and what it made in the default namespace.
func (f *fixture) run(name string, test func(*testing.T, *fixture)) {
	whole := f.t.whole
	whole.Run(name, func(t *testing.T) {
		f.t.TB = t
		defer func() { f.t.TB = whole }()
		defer f.reset()
		test(t, f)
	})
}

func (f *fixture) reset() {
	if f.agent != nil && f.agent.Running() {
		f.agent.Stop()
	}
	if f.agent != nil && f.t.Failed() {
		f.t.Logf("the agent's log:\n%s", f.agent.Stderr())
	}
	f.agent = nil
	if !f.APIServer.Running() {
		f.restartAPIServer()
	}
	f.Kubectl("delete", "replicasets,daemonsets,poddisruptionbudgets,events", "--all", "--wait=false")
	for _, p := range f.pods() {
		if len(p.Finalizers) > 0 {
			f.Kubectl("patch", "pod", p.Name, "--type=merge", "--patch", `{"metadata": {"finalizers": null}}`)
		}
	}
	f.Node.Run(node.Cmd("find", agenttest.StateDir+"/", filepath.Dir(agenttest.Socket)+"/", cueDir, daemons.StaticPodDir, "-mindepth", "1", "-delete"))
	f.relieveDisk()
	nodetest.Eventually(f.t, func() error {
		// A controller may yet replace a pod, and the kubelet would wait two seconds for a container.
		left := f.Kubectl("delete", "pods", "--all", "--grace-period=1", "--wait=false", "--output=name")
		if running := f.killContainers(); strings.Contains(left, "pod/") || running > 0 {
			return fmt.Errorf("%d containers and these pods are left: %s", running, left)
		}
		return nil
	})
	f.Kubectl("patch", "node", daemons.NodeName, "--type=merge", "--patch", `{"spec": {"taints": null}}`)
}

// agentFlags turn every threshold off, and let a condition fall as soon as its cause has gone.
// A later --eviction-hard adds to these.
func (f *fixture) agentFlags(more ...string) []string {
	return slices.Concat([]string{
		"--runtime=kubernetes", "--kubeconfig=" + f.kubeconfig, "--container-runtime-endpoint=unix://" + daemons.ContainerdSocket,
		"--eviction-hard=memory.available<0%,nodefs.available<0%,nodefs.inodesFree<0%,imagefs.available<0%,imagefs.inodesFree<0%",
		"--eviction-pressure-transition-period=0s", "--reserve-size=0", "--keep-images=" + daemons.HogImage,
	}, more)
}

// startAgent starts the real binary with the shipped permissions, in place of any that runs.
func (f *fixture) startAgent(flags ...string) *agenttest.Agent {
	f.t.Helper()
	if f.agent != nil && f.agent.Running() {
		f.agent.Stop()
	}
	f.agent = agenttest.Start(f.t, f.Node, f.agentFlags(flags...)...)
	return f.agent
}

// ballast is a file of no pod.
const ballast = "/var/lib/ballast"

// diskThreshold is met once the bytes are written.
func (f *fixture) diskThreshold(bytes int64) string {
	return fmt.Sprintf("nodefs.available<%d", f.Node.Space("/var/lib").Available-bytes)
}

// pressDisk meets a threshold of up to 64 MiB in a way that no eviction can undo.
func (f *fixture) pressDisk() { f.Node.Run(node.Cmd("fallocate", "--length", "96MiB", ballast)) }

func (f *fixture) relieveDisk() {
	nodetest.Check(f.t, f.Node.Do(func() error { return os.RemoveAll(ballast) }))
}

// podMemoryThreshold is met once the pods together use the bytes, whatever the daemons do.
func (f *fixture) podMemoryThreshold(bytes int64) string {
	limit, err := f.Node.MemoryLimit()
	nodetest.Check(f.t, err)
	return fmt.Sprintf("allocatableMemory.available<%d", limit-bytes)
}
