package daemons

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// PodmanSocket is where Podman's API service listens.
const PodmanSocket = "/run/podman/podman.sock"

const podmanHome = "/run/podman"

// PodmanConfig describes a Podman. Its zero value is usable.
type PodmanConfig struct {
	// Root is the graph root, /var/lib/containers/storage by default.
	Root string
}

// The default ulimits are above what a machine without CAP_SYS_RESOURCE can grant.
const containersConf = `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
log_driver = "k8s-file"
netns = "none"

[network]
network_backend = "cni"
network_config_dir = "` + podmanHome + `/networks"

[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "` + node.ToolsDir + `/bin/runc"
conmon_path = ["` + node.ToolsDir + `/bin/conmon"]
`

const storageConf = `[storage]
driver = "overlay"
graphroot = %q
runroot = "/run/containers/storage"
`

// StartPodman starts Podman's API service, and loads HogImage. The podman command works on the
// storage itself, inside the node's limits, whether or not the service runs.
func StartPodman(t testing.TB, n *nodetest.Node, config PodmanConfig) *Engine {
	t.Helper()
	equip(t, n, "podman")
	e := &Engine{Name: "podman", Socket: PodmanSocket, Root: cmp.Or(config.Root, "/var/lib/containers/storage")}
	e.client.Env = []string{"HOME=" + podmanHome, "TMPDIR=/tmp"}
	for variable, content := range map[string]string{
		"CONTAINERS_CONF":            containersConf,
		"CONTAINERS_STORAGE_CONF":    fmt.Sprintf(storageConf, e.Root),
		"CONTAINERS_REGISTRIES_CONF": fmt.Sprintf("[[registry]]\nlocation = %q\ninsecure = true\n", RegistryHost),
	} {
		n.WriteFile(podmanHome+"/"+variable, content)
		e.client.Env = append(e.client.Env, variable+"="+podmanHome+"/"+variable)
	}
	n.WriteFile(podmanHome+"/.config/containers/policy.json", `{"default": [{"type": "insecureAcceptAnything"}]}`)
	n.WriteFile(podmanHome+"/networks/cni.lock", "")
	return e.start(launch(t, n, e.Command("system", "service", "--time", "0", "unix://"+PodmanSocket), e.ping))
}
