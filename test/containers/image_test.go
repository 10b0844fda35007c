//go:build daemons

package containers

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestRuntimesTakeTheAgentsImage(t *testing.T) {
	const name = "example.com/evictd:1.0"
	dir, agent := t.TempDir(), filepath.Join(nodetest.Binaries(t).Dir, "evictd")
	goCommand := func(architecture string, args ...string) {
		command := exec.Command("go", args...)
		command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+architecture)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, output)
		}
	}
	withImage := func(command node.Command, binaries ...string) node.Command {
		goCommand("", append(append([]string{"run", "-trimpath", "../../deploy/image", "-name", name}, binaries...), dir+"/image.tar")...)
		archive, err := os.ReadFile(dir + "/image.tar")
		nodetest.Check(t, err)
		command.Stdin, command.Uncharged = bytes.NewReader(archive), true
		return command
	}
	n := daemons.NewNode(t, node.Config{Disks: []node.Disk{{Size: 768 * node.MiB}}})
	version := strings.TrimSpace(n.Run(node.Cmd("evictd", "version")))
	c := daemons.StartContainerd(t, n, daemons.ContainerdConfig{})
	docker := daemons.StartDocker(t, n, daemons.DockerConfig{Containerd: c})

	n.Run(withImage(docker.Command("load"), agent))
	agenttest.WantText(t, docker.CLI("run", "--rm", "--network", "none", name, "version"), version)

	// Any program will do for an architecture that is not this machine's.
	foreign := map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]
	goCommand(foreign, "build", "-trimpath", "-o", dir+"/foreign", "../hog")
	n.Run(withImage(node.Cmd("ctr", "--namespace=k8s.io", "images", "import", "-"), dir+"/foreign", agent))
	agenttest.WantText(t, c.Ctr("images", "list", "name=="+name), "linux/amd64,linux/arm64")
	nodetest.Eventually(t, func() error {
		if !c.HasImage(name) {
			return errors.New("CRI does not list the image")
		}
		return nil
	})
	pod := c.RunPod(daemons.Pod{Name: "agent", Containers: []daemons.Container{{Image: name, Args: []string{"version"}}}})
	c.WaitOutput(pod.Containers[0], version)
}
