package daemons

import (
	"fmt"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// SecondNodeName is the name of the Node that AddSecondNode registers.
const SecondNodeName = "second"

const (
	secondDisk   = "/mnt/second"
	secondRunDir = "/run/second/"
	secondCgroup = "/second"
)

const secondContainerdTOML = `
[grpc]
address = %q

[plugins."io.containerd.nri.v1.nri"]
disable = true
`

// AddSecondNode starts another kubelet and containerd, and returns once a pod can be scheduled there.
// They have a disk and a cgroup root of their own, and no eviction thresholds. They share the node's
// network, and its limits on memory and PIDs.
func (c *Cluster) AddSecondNode() {
	c.t.Helper()
	n := c.Node
	nodetest.Check(c.t, n.AddDisk(node.Disk{Path: secondDisk}))
	socket, file := secondRunDir+"containerd.sock", secondRunDir+"containerd.toml"
	n.WriteFile(file, fmt.Sprintf(containerdTOML, secondDisk+"/containerd", PauseImage, fmt.Sprintf(secondContainerdTOML, socket)))
	launchContainerd(c.t, n, socket, "--config", file, "--state", secondRunDir+"state").loadBaseImages()

	// A kubelet removes what it does not know from its cgroup root and its directory of logs.
	if n.Layout() == node.V2 {
		n.Run(node.Cmd("mkdir", n.CgroupRoot("")+secondCgroup))
	} else {
		n.Run(node.Shell(`for hierarchy in /sys/fs/cgroup/*/; do mkdir -p "$hierarchy` + secondCgroup + `"; done`))
	}
	const user = "second-kubelet"
	c.authority.issue(user, "system:node:"+SecondNodeName, "system:nodes", nodeAddress)
	kubeconfig := c.writeKubeconfig(user, object{"client-certificate": clusterDir + user + ".crt", "client-key": clusterDir + user + ".key"})
	config := kubeletConfig(object{
		"port": 10350, "readOnlyPort": 0, "healthzPort": 10348,
		"tlsCertFile": clusterDir + user + ".crt", "tlsPrivateKeyFile": clusterDir + user + ".key",
		"containerRuntimeEndpoint": "unix://" + socket, "cgroupRoot": secondCgroup, "podLogsDir": secondDisk + "/logs", "staticPodPath": "",
	})
	n.WriteFile(secondRunDir+"kubelet.yaml", string(encode(c.t, config)))
	launch(c.t, n, node.Cmd("kubelet", "--config="+secondRunDir+"kubelet.yaml", "--kubeconfig="+kubeconfig, "--root-dir="+secondDisk+"/kubelet",
		"--hostname-override="+SecondNodeName, "--node-ip="+nodeAddress, "--v=2"), c.answers("127.0.0.1:10348", "/healthz")).await()
	c.awaitSchedulable(SecondNodeName)
}
