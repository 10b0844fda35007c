//go:build daemons

package containers

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// runOnTerminal returns all that a command shows on a pseudo-terminal.
func runOnTerminal(t *testing.T, n *nodetest.Node, command node.Command) string {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	nodetest.Check(t, err)
	defer func() { _ = screen.Close() }()
	nodetest.Check(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	nodetest.Check(t, err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	nodetest.Check(t, err)
	command.Stdout, command.Stderr = terminal, terminal
	if status := n.Start(command).Wait(); status != 0 {
		t.Errorf("%s exited with %d", command, status)
	}
	nodetest.Check(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // It ends with EIO.
	return string(shown)
}

func TestGCCommandAndWhatDockerOnlyGivesUpByOptIn(t *testing.T) {
	onImageHosts(t, scope{}, func(t *testing.T, h *imageHost) {
		docker := h.engine
		images := h.pullEach(2*node.MiB, "unused", "kept")
		const local = "localhost/built:1"
		docker.Load(daemons.Image{Name: local, Layers: []daemons.Layer{{Size: node.MiB}}})
		docker.WaitState(docker.Run("--name=database", daemons.HogImage, "--exit"), "exited")
		for _, name := range []string{"job1", "job2"} {
			docker.WaitState(docker.Run("--name="+name, "--label=evictd/disposable", daemons.HogImage, "--exit"), "exited")
		}
		if docker.has(buildKit) {
			h.Run(node.Shell(`mkdir /tmp/build; cd /tmp/build; head -c 2000000 /dev/urandom >file; printf 'FROM scratch\nCOPY file /\n' >Dockerfile`))
			build := docker.Command("build", "--tag=cached", "/tmp/build")
			build.Env = append(build.Env, "DOCKER_BUILDKIT=1")
			h.Run(build)
			docker.CLI("rmi", "cached")
		}
		hasCache := func() bool {
			return docker.has(buildKit) && !strings.Contains(docker.CLI("system", "df", "--format={{.Type}}:{{.TotalCount}}"), "Build Cache:0")
		}

		a := h.agent(anyImageAge, "--keep-images=*/kept", "--minimum-container-ttl-duration=1h")
		preview := h.Run(node.Cmd("evictd", "gc", "--dry-run"))
		agenttest.WantText(t, preview, "would remove image "+images[0]+", up to", "spared image "+images[1]+`: the keep list has "*/kept"`,
			"spared image "+local+": it came from no registry", "spared image "+daemons.HogImage+": it is in use",
			"spared container "+docker.Name+"/job1: it is newer than the minimum age", "Dry run: 1 would be removed.")
		if h.wantImages(images...); len(a.History()) > 0 || strings.Contains(preview, "\x1b") {
			t.Errorf("the dry run printed %q, and the history is %+v", preview, a.History())
		}
		agenttest.WantExit(t, h.Start(node.Cmd("evictd", "gc").As(1000)), 1, "only root")
		a.Stop()

		a = h.agent(anyImageAge, "--keep-images=*/kept")
		if first := awaitRemovals(t, a, "remove-container", 1)[0]; first.Name != "job1" || docker.State("job2") != "exited" {
			t.Errorf("its period took %s, and job2 is %s", first.Name, docker.State("job2"))
		}
		agenttest.WantText(t, runOnTerminal(t, h.Node, node.Cmd("evictd", "gc")),
			"\r\x1b[K[1 removed, ", "removing image "+images[0], "\r\x1b[Kremoved image "+images[0]+", freed ", "removed container "+docker.Name+"/job2", "Removed 2, which freed ")
		agenttest.WantText(t, h.Run(node.Cmd("evictd", "history")), "remove-image", " "+images[0], "manual")
		if h.wantImages(images[1], local); docker.State("database") != "exited" || hasCache() != docker.has(buildKit) {
			t.Errorf("the database is %s, and the build cache is there: %t", docker.State("database"), hasCache())
		}
		a.Stop()

		h.agent(anyImageAge, "--keep-images=*/kept", "--collect-local-images", "--collect-build-cache")
		var report struct {
			Items []struct{ Kind, Name, Outcome string }
			Freed int64
		}
		nodetest.Check(t, json.Unmarshal([]byte(h.Run(node.Cmd("evictd", "gc", "-o", "json"))), &report))
		agenttest.WantText(t, fmt.Sprint(report.Items), "{image "+local+" removed}")
		least := int64(node.MiB)
		if docker.has(buildKit) {
			agenttest.WantText(t, fmt.Sprint(report.Items), "{build-cache ")
			least += node.MiB
		}
		if report.Freed < least || docker.HasImage(local) || hasCache() {
			t.Errorf("the report is %+v, and the build cache is there: %t", report, hasCache())
		}

		docker.Stop()
		agenttest.WantExit(t, h.Start(node.Cmd("evictd", "gc")), 1, "failed on runtime docker")
	})
}
