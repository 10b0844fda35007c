package daemons

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// NodeName is the name of the cluster's first Node, and the node's host name.
const NodeName = "node"

// AdminKubeconfig may do anything.
const AdminKubeconfig = clusterDir + "admin.conf"

const clusterDir = "/run/kubernetes/"

// ClusterConfig describes a cluster. Every field has a usable zero value.
type ClusterConfig struct {
	// Kubelet adds to or replaces the top-level keys of the KubeletConfiguration. By default
	// the kubelet has no eviction thresholds and collects no images.
	Kubelet map[string]any
	// APIServerFlags are added to the API server's own.
	APIServerFlags []string
	Containerd     ContainerdConfig
}

// Cluster is a Kubernetes of one Node, or of two. Pods need "hostNetwork: true", and then reach the API
// server with their service accounts as they would anywhere. They can run HogImage, or any
// image given to Containerd.Load.
//
// Only the kubelet and containerd count against the node's memory and PIDs. The control plane
// and kubectl are outside its limits, and keep nothing on its disks.
type Cluster struct {
	Node       *nodetest.Node
	Containerd *Containerd

	Etcd, APIServer, ControllerManager, Scheduler, Kubelet *Daemon

	t         testing.TB
	authority *authority
}

// StartCluster starts Kubernetes and containerd, and returns once a pod can be scheduled. The
// node needs a disk on /var/lib. Unless /var/log has one too, it is moved onto that disk, and
// /proc/meminfo is overridden so that the kubelet takes the node's limit for its capacity.
func StartCluster(t testing.TB, n *nodetest.Node, config ClusterConfig) *Cluster {
	t.Helper()
	equip(t, n, "etcd", "kube-apiserver", "kubelet")
	c := &Cluster{Node: n, t: t}
	c.writeCredentials()
	c.Etcd = c.launchEtcd()
	c.Etcd.await()
	c.APIServer = c.launchAPIServer(config.APIServerFlags)
	c.prepareForKubelet()
	c.Containerd = StartContainerd(t, n, config.Containerd)
	// The others would back off for longer than this takes.
	c.APIServer.await()
	c.Kubelet = c.launchKubelet(config.Kubelet)
	c.ControllerManager, c.Scheduler = c.launchControllerManager(), c.launchScheduler()
	c.Kubelet.await()
	c.ControllerManager.await()
	c.Scheduler.await()
	c.awaitSchedulable(NodeName)
	return c
}

func (c *Cluster) writeCredentials() {
	c.t.Helper()
	ca := newAuthority(c.t, c.Node)
	c.authority = ca
	ca.issue("apiserver", "apiserver", "system:masters", apiAddress)
	ca.issue("accounts", "accounts", "none")
	ca.issue("kubelet", "system:node:"+NodeName, "system:nodes", nodeAddress)
	ca.issue("scheduler", "system:kube-scheduler", "none")
	ca.issue("controllers", "controllers", "system:masters")
	ca.issue("admin", "admin", "system:masters")
	for _, name := range []string{"kubelet", "scheduler", "controllers", "admin"} {
		c.writeKubeconfig(name, object{"client-certificate": clusterDir + name + ".crt", "client-key": clusterDir + name + ".key"})
	}
}

func (c *Cluster) writeKubeconfig(name string, user object) string {
	c.t.Helper()
	path := clusterDir + name + ".conf"
	c.Node.WriteFile(path, string(encode(c.t, object{
		"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": []object{{"name": "test", "cluster": object{"server": APIServerURL, "certificate-authority": clusterDir + "ca.crt"}}},
		"users":    []object{{"name": name, "user": user}},
		"contexts": []object{{"name": "test", "context": object{"cluster": "test", "user": name}}},
	})))
	return path
}

// Kubeconfig writes a kubeconfig for a ServiceAccount that exists, and returns its path in the
// node. Its token is bound to no pod or node, unless flags of "kubectl create token" say so.
func (c *Cluster) Kubeconfig(namespace, account string, flags ...string) string {
	c.t.Helper()
	token := c.Kubectl(append([]string{"create", "token", "--namespace", namespace, "--duration", "24h", account}, flags...)...)
	return c.writeKubeconfig(fmt.Sprintf("%s.%s.%s", namespace, account, token[len(token)-8:]), object{"token": token})
}

func (c *Cluster) awaitSchedulable(name string) {
	c.t.Helper()
	nodetest.Check(c.t, node.Within(4*node.Patience(), func() error { return c.schedulable(name) }))
}

func (c *Cluster) schedulable(name string) error {
	var self corev1.Node
	if err := c.TryGet(&self, "node", name); err != nil {
		return err
	}
	// Those of pressure may be what the test has asked for.
	if slices.ContainsFunc(self.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNotReady }) {
		return errors.New("the node is not ready")
	}
	// A pod is refused without the first, and does not start without the second.
	_, err := c.TryKubectl("get", "serviceaccount/default", "configmap/kube-root-ca.crt")
	return err
}

// answers returns a check that a GET of plain HTTP on the node succeeds.
func (c *Cluster) answers(address, path string) func() error {
	return func() error {
		_, err := fetch(c.Node.HTTPClient("tcp", address), "http://"+address+path)
		return err
	}
}
