//go:build daemons

package platforms

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
)

// engine is Docker or Podman, as the words that run its client.
type engine string

func (e engine) start(g guest, w workload) {
	g.Helper()
	flags := "--restart=always"
	if w.disposable {
		flags = "--rm"
	}
	if w.hostPath != "" {
		flags += " --volume=" + w.hostPath + ":/host"
	}
	g.run(fmt.Sprintf("%s run --detach --name=%s %s %s %s", e, w.name, flags, w.image, w.args))
}

func (e engine) awaitDown(g guest, w workload) {
	g.Helper()
	want := "exited"
	if w.disposable {
		want = ""
	}
	g.await(func() error {
		if state := g.run(fmt.Sprintf("%s ps --all --filter=name=%s --format={{.State}}", e, w.name)); state != want {
			return fmt.Errorf("%s is %q, want %q", w.name, state, want)
		}
		return nil
	})
}

func (e engine) pull(g guest, image string) {
	g.Helper()
	g.run(fmt.Sprintf("%s pull %s", e, image))
}

func (e engine) hasImage(g guest, image string) bool {
	g.Helper()
	return slices.Contains(strings.Fields(g.run(string(e)+" images --format={{.Repository}}:{{.Tag}}")), image)
}

func (engine) agentLog(g guest) (string, error) { return g.try("journalctl --unit=evictd --lines=60") }

func TestDocker29(t *testing.T) {
	g := boot(t, newNode(t), "")
	g.installContainerd()
	// Debian's runc has no time namespaces.
	g.write("/etc/docker/daemon.json", `{"features": {"time-namespaces": false}}`)
	g.run("install /share/dockerd29 /usr/sbin/dockerd; mkdir /srv/uploads; systemctl start docker")
	g.want("systemd 2 [[driver-type io.containerd.snapshotter.v1]]", "docker info --format='{{.CgroupDriver}} {{.CgroupVersion}} {{.DriverStatus}}'")

	s := site{guest: g, platform: engine("docker"), rate: "20Mi", disk: "/", hostPath: "/srv/uploads", cgroup: `/system.slice/docker-\w+.scope`}
	s.startBystander()
	g.run(installPackage)
	g.adoptProposal("")
	s.runIncidents()
}

// The home directories have a disk of their own, and the test follows the advice that init gives.
func TestRootlessPodman(t *testing.T) {
	const asUser = "cd /; setpriv --reuid=dev --regid=dev --init-groups --reset-env env XDG_RUNTIME_DIR=/run/user/1000 "
	g := boot(t, newNode(t), "")
	g.write("/etc/containers/registries.conf.d/test.conf", fmt.Sprintf("[[registry]]\nlocation = %q\ninsecure = true", daemons.RegistryHost))
	g.run("mkfs.ext4 -q " + secondDisk + "; mount " + secondDisk + " /home; useradd --create-home --uid=1000 dev; install -d -o dev /home/dev/uploads")
	g.run("loginctl enable-linger dev; systemctl start user@1000; " + asUser + "systemctl --user enable --now podman.socket")
	g.Log(g.run("podman --version"))
	g.want("true systemd", asUser+"podman info --format='{{.Host.Security.Rootless}} {{.Host.CgroupManager}}'")

	s := site{
		guest: g, platform: engine(asUser + "podman"), rate: "10Mi", disk: "/home", hostPath: "/home/dev/uploads",
		cgroup: `/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-\w+.scope/container`,
	}
	const endpoint = "--docker-endpoint=unix:///run/user/1000/podman/podman.sock"
	const writable = "ReadWritePaths=-/home/dev/.local/share/containers/storage"
	g.run(installPackage)
	agenttest.WantText(t, g.run("evictd init 2>&1 >/dev/null"), endpoint)
	g.write("/etc/systemd/system/evictd.service.d/override.conf", "[Service]\n"+writable)
	g.run("systemctl daemon-reload")
	agenttest.WantText(t, g.adoptProposal(endpoint), writable)
	// At boot the agent starts before the user's runtime directory is mounted.
	g.run("systemctl stop user@1000 user-runtime-dir@1000; test ! -e /run/user/1000; systemctl restart evictd; systemctl start user@1000")
	s.startBystander()
	s.runIncidents()
}
