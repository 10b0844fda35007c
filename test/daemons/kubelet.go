package daemons

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"
	summary "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	// KubeletConfigFile is where kubeadm puts it. It may be rewritten before a Restart.
	KubeletConfigFile = "/var/lib/kubelet/config.yaml"
	// StaticPodDir takes the manifests of static pods. Their mirrors are named NAME-node.
	StaticPodDir = clusterDir + "manifests"
)

// A kubelet refuses 127.0.0.0/8, so the loopback device gets an address kept for documentation.
const nodeAddress = "192.0.2.1"

// KubeletReadOnly is where, on the node, the kubelet answers anybody in plain HTTP.
const KubeletReadOnly = nodeAddress + ":10255"

// kubeletSysctls are the machine-wide settings that a kubelet writes unless it finds these values.
var kubeletSysctls = map[string]string{
	"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
	"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
}

func (c *Cluster) prepareForKubelet() {
	c.t.Helper()
	n := c.Node
	for name, value := range kubeletSysctls {
		if path := "/proc/sys/" + name; n.Exists(path) {
			nodetest.Check(c.t, n.Override(path, value+"\n"))
		}
	}
	limit, err := n.MemoryLimit()
	nodetest.Check(c.t, err)
	_, afterTotal, _ := strings.Cut(n.ReadFile("/proc/meminfo"), "\n")
	nodetest.Check(c.t, n.Override("/proc/meminfo", fmt.Sprintf("MemTotal: %14d kB\n%s", limit/node.KiB, afterTotal)))
	nodetest.Check(c.t, n.Do(addNodeAddress))

	// A kubelet takes its pods' logs to be on the disk of its own directory.
	var logs unix.Statfs_t
	nodetest.Check(c.t, n.Do(func() error { return unix.Statfs("/var/log", &logs) }))
	if logs.Type == unix.TMPFS_MAGIC {
		n.Run(node.Cmd("mkdir", "-p", "/var/lib/log"))
		nodetest.Check(c.t, n.Mount("/var/lib/log", "/var/log", "", unix.MS_BIND, ""))
	}
	n.Run(node.Cmd("mkdir", "-p", StaticPodDir))
}

func addNodeAddress() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo:node")
	if err != nil {
		return err
	}
	if err := request.SetInet4Addr(netip.MustParseAddr(nodeAddress).AsSlice()); err != nil {
		return err
	}
	return unix.IoctlIfreq(socket, unix.SIOCSIFADDR, request)
}

func kubeletConfig(extra object) object {
	config := object{
		"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
		"address": nodeAddress, "readOnlyPort": 10255,
		"tlsCertFile": clusterDir + "kubelet.crt", "tlsPrivateKeyFile": clusterDir + "kubelet.key",
		"authentication": object{"x509": object{"clientCAFile": clusterDir + "ca.crt"}},

		"containerRuntimeEndpoint": "unix://" + ContainerdSocket, "cgroupDriver": "cgroupfs",
		"staticPodPath": StaticPodDir, "volumePluginDir": clusterDir + "volumes",
		"resolvConf": "", "makeIPTablesUtilChains": false, "failCgroupV1": false, "failSwapOn": false,
		"evictionHard": object{}, "imageGCHighThresholdPercent": 100,
		// Both for a machine without CAP_SYS_RESOURCE.
		"oomScoreAdj": 0, "featureGates": object{"KubeletInUserNamespace": true},
	}
	maps.Copy(config, extra)
	return config
}

func (c *Cluster) launchKubelet(extra map[string]any) *Daemon {
	c.t.Helper()
	c.Node.WriteFile(KubeletConfigFile, string(encode(c.t, kubeletConfig(extra))))
	return launch(c.t, c.Node, node.Cmd("kubelet", "--config="+KubeletConfigFile, "--kubeconfig="+clusterDir+"kubelet.conf",
		"--node-ip="+nodeAddress, "--v=2"), c.answers("127.0.0.1:10248", "/healthz"))
}

// Summary returns the kubelet's /stats/summary, whose figures can be 10 s old, and those of
// volumes a minute.
func (c *Cluster) Summary() summary.Summary {
	c.t.Helper()
	var figures summary.Summary
	// It fails until the kubelet has sampled everything once.
	nodetest.Eventually(c.t, func() error {
		body, err := fetch(c.Node.HTTPClient("tcp", KubeletReadOnly), "http://kubelet/stats/summary")
		if err != nil {
			return err
		}
		return json.Unmarshal(body, &figures)
	})
	return figures
}
