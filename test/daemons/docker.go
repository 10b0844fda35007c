package daemons

import (
	"cmp"
	"maps"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// DockerSocket is where Docker listens.
const DockerSocket = "/run/docker.sock"

// DockerRoot is Docker's default data root.
const DockerRoot = "/var/lib/docker"

const dockerClientHome = "/run/docker-client"

// DockerConfigFile is Docker's daemon.json. It may be rewritten before a Restart.
const DockerConfigFile = "/run/docker.json"

// DockerConfig describes a dockerd. Every field has a usable zero value.
type DockerConfig struct {
	// Root is the data root, DockerRoot by default.
	Root string
	// Settings add to or replace the keys of daemon.json: "runtimes" or "live-restore", say.
	// Without the latter, containers end with a Stop or a Restart.
	Settings map[string]any
	// MinAPIVersion has Docker 29 refuse older versions of the API.
	MinAPIVersion string
	// Containerd is one to share with CRI. By default Docker gets its own, with no images.
	Containerd *Containerd
}

// StartDocker starts dockerd, with overlay2 and the cgroupfs driver, and loads HogImage. The
// docker command runs outside the node's limits.
func StartDocker(t testing.TB, n *nodetest.Node, config DockerConfig) *Engine {
	t.Helper()
	return startDockerd(t, n, "dockerd", nil, config, object{
		"storage-driver": "overlay2",
		// By default in /etc, which is read-only.
		"deprecated-key-path": "/run/docker-key.json",
	})
}

// StartDocker29 is StartDocker for Docker 29, with its own client and buildx. It keeps its images in
// containerd, where an image's id is the digest of its manifest, and not what Load returns.
func StartDocker29(t testing.TB, n *nodetest.Node, config DockerConfig) *Engine {
	t.Helper()
	equip(t, n, "../client29/bin/docker", "../client29/bin/docker-buildx")
	n.WriteFile(dockerClientHome+"/config.json", string(encode(t, object{"cliPluginsExtraDirs": []string{node.ToolsDir + "/client29/bin"}})))
	clientEnv := []string{pathWith("client29"), "DOCKER_CONFIG=" + dockerClientHome}
	// Debian's runc has no time namespaces.
	return startDockerd(t, n, "dockerd29", clientEnv, config, object{"ip6tables": false, "features": object{"time-namespaces": false}})
}

func startDockerd(t testing.TB, n *nodetest.Node, program string, clientEnv []string, config DockerConfig, own object) *Engine {
	t.Helper()
	equip(t, n, "docker", program)
	e := &Engine{
		Name: "docker", Socket: DockerSocket, Root: cmp.Or(config.Root, DockerRoot),
		Containerd: config.Containerd, client: node.Command{Env: clientEnv, Uncharged: true},
	}
	if e.Containerd == nil {
		e.Containerd = startEmptyContainerd(t, n, ContainerdConfig{})
	}
	settings := object{
		"containerd": ContainerdSocket, "data-root": e.Root,
		"exec-opts": []string{"native.cgroupdriver=cgroupfs"},
		"bridge":    "none", "iptables": false, "ip-forward": false, "ip-masq": false, "userland-proxy": false,
	}
	if config.MinAPIVersion != "" {
		settings["min-api-version"] = config.MinAPIVersion
	}
	maps.Copy(settings, own)
	maps.Copy(settings, config.Settings)
	n.WriteFile(DockerConfigFile, string(encode(t, settings)))
	return e.start(launch(t, n, node.Cmd(program, "--config-file", DockerConfigFile), e.ping))
}
