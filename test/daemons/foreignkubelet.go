package daemons

import (
	"testing"

	"github.com/evictd/evictd/test/node/nodetest"
)

// For a kubelet that the test runs itself, such as one in a guest.
const (
	// KubeletAddress is the one in the kubelet's certificate. The node has it on loopback.
	KubeletAddress = nodeAddress
	// CredentialsDir has ca.crt, and for NodeName kubelet.conf, kubelet.crt and kubelet.key.
	CredentialsDir = clusterDir
)

// StartControlPlane starts a cluster with no kubelet and no containerd. Its API server listens on
// every address of the node.
func StartControlPlane(t testing.TB, n *nodetest.Node) *Cluster {
	t.Helper()
	equip(t, n, "etcd", "kube-apiserver")
	nodetest.Check(t, n.Do(addNodeAddress))
	c := &Cluster{Node: n, t: t}
	c.writeCredentials()
	c.Etcd = c.launchEtcd()
	c.Etcd.await()
	c.APIServer = c.launchAPIServer([]string{"--bind-address=0.0.0.0"})
	c.APIServer.await()
	c.ControllerManager, c.Scheduler = c.launchControllerManager(), c.launchScheduler()
	c.ControllerManager.await()
	c.Scheduler.await()
	return c
}

// AwaitNode waits until a pod can be scheduled on NodeName.
func (c *Cluster) AwaitNode() {
	c.t.Helper()
	c.awaitSchedulable(NodeName)
}
