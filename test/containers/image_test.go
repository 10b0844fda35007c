//go:build daemons

package containers

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const agentImage = "example.com/evictd:1.0"

func goFor(t *testing.T, architecture string, args ...string) {
	t.Helper()
	command := exec.Command("go", args...)
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+architecture)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

// withAgentImage gives a command the archive as its input. The others are programs for further architectures.
func withAgentImage(t *testing.T, command node.Command, others ...string) node.Command {
	t.Helper()
	agent, path := filepath.Join(nodetest.Binaries(t).Dir, "evictd"), t.TempDir()+"/image.tar"
	goFor(t, "", slices.Concat([]string{"run", "-trimpath", "../../deploy/image", "-name", agentImage}, others, []string{agent, path})...)
	archive, err := os.ReadFile(path)
	nodetest.Check(t, err)
	command.Stdin, command.Uncharged = bytes.NewReader(archive), true
	return command
}

func TestEnginesTakeTheAgentsImage(t *testing.T) {
	onEngines(t, scope{contact: true}, func(t *testing.T, h engineHost) {
		h.Node.Run(withAgentImage(t, h.Command("load")))
		version := strings.TrimSpace(h.Node.Run(node.Cmd("evictd", "version")))
		agenttest.WantText(t, h.CLI("run", "--rm", "--network", "none", agentImage, "version"), version)
	})
}

func TestContainerdTakesTheAgentsImage(t *testing.T) {
	n := daemons.NewNode(t, node.Config{Disks: []node.Disk{{Size: 768 * node.MiB}}})
	version := strings.TrimSpace(n.Run(node.Cmd("evictd", "version")))
	c := daemons.StartContainerd(t, n, daemons.ContainerdConfig{})

	// Any program will do for an architecture that is not this machine's.
	foreign, program := map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH], t.TempDir()+"/foreign"
	goFor(t, foreign, "build", "-trimpath", "-o", program, "../hog")
	n.Run(withAgentImage(t, node.Cmd("ctr", "--namespace=k8s.io", "images", "import", "-"), program))
	agenttest.WantText(t, c.Ctr("images", "list", "name=="+agentImage), "linux/amd64,linux/arm64")
	nodetest.Eventually(t, func() error {
		if !c.HasImage(agentImage) {
			return errors.New("CRI does not list the image")
		}
		return nil
	})
	pod := c.RunPod(daemons.Pod{Name: "agent", Containers: []daemons.Container{{Image: agentImage, Args: []string{"version"}}}})
	c.WaitOutput(pod.Containers[0], version)
}
