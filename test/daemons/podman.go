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

// PodmanRoot is Podman's default graph root.
const PodmanRoot = "/var/lib/containers/storage"

const podmanHome = "/run/podman"

// PodmanConfig describes a Podman. Its zero value is usable.
type PodmanConfig struct {
	// Root is the graph root, PodmanRoot by default.
	Root string
}

// The default ulimits are above what a machine without CAP_SYS_RESOURCE can grant.
const containersConf = `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
log_driver = "k8s-file"
netns = "none"

[network]
network_backend = %q
network_config_dir = "` + podmanHome + `/networks"

[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "` + node.ToolsDir + `/bin/runc"
conmon_path = [%q]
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
	return startPodman(t, n, config, fmt.Sprintf(containersConf, "cni", node.ToolsDir+"/bin/conmon"))
}

// StartPodman5 is StartPodman for Podman 5, with its own conmon.
func StartPodman5(t testing.TB, n *nodetest.Node, config PodmanConfig) *Engine {
	t.Helper()
	equip(t, n, "../podman5/bin/podman")
	settings := fmt.Sprintf(containersConf, "netavark", node.ToolsDir+"/podman5/bin/conmon")
	return startPodman(t, n, config, settings, pathWith("podman5"), "PODMAN_IGNORE_CGROUPSV1_WARNING=1")
}

func startPodman(t testing.TB, n *nodetest.Node, config PodmanConfig, settings string, env ...string) *Engine {
	t.Helper()
	e := &Engine{Name: "podman", Socket: PodmanSocket, Root: cmp.Or(config.Root, PodmanRoot)}
	e.client.Env = append([]string{"HOME=" + podmanHome, "TMPDIR=/tmp"}, env...)
	for variable, content := range map[string]string{
		"CONTAINERS_CONF":         settings,
		"CONTAINERS_STORAGE_CONF": fmt.Sprintf(storageConf, e.Root),
	} {
		n.WriteFile(podmanHome+"/"+variable, content)
		e.client.Env = append(e.client.Env, variable+"="+podmanHome+"/"+variable)
	}
	// A drop-in, as conda-forge's build always takes its own registries.conf, which names registries to search.
	n.WriteFile(podmanHome+"/.config/containers/registries.conf.d/test.conf",
		fmt.Sprintf("unqualified-search-registries = []\n[[registry]]\nlocation = %q\ninsecure = true\n", RegistryHost))
	n.WriteFile(podmanHome+"/.config/containers/policy.json", `{"default": [{"type": "insecureAcceptAnything"}]}`)
	// Podman 4.3 converts a pulled base there whatever TMPDIR says.
	nodetest.Check(t, n.Mount("tmpfs", "/var/tmp", "tmpfs", 0, ""))
	n.WriteFile(podmanHome+"/networks/cni.lock", "")
	return e.start(launch(t, n, e.Command("system", "service", "--time", "0", "unix://"+PodmanSocket), e.ping))
}
