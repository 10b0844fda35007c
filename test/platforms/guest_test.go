//go:build daemons

package platforms

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	// remoteAddress is where, on the node, QEMU leads to the guest's remote.
	remoteAddress = "127.0.0.1:8000"
	// secondDisk is blank at boot.
	secondDisk = "/dev/vdb"
	console    = "/run/console.log"
)

// guest is a running Debian 13. All that it can reach is the loopback of its node.
type guest struct {
	*testing.T
	node     *nodetest.Node
	registry *daemons.Registry
}

// newNode returns a node with room for QEMU and its snapshot, and with what it boots.
func newNode(t *testing.T) *nodetest.Node {
	t.Helper()
	image, share := os.Getenv("EVICTD_TEST_GUEST"), os.Getenv("EVICTD_TEST_SHARE")
	if image == "" || share == "" {
		nodetest.Skip(t, "there is no guest: use make test-platforms")
	}
	n := daemons.NewNode(t, node.Config{Memory: 5 * node.GiB, Disks: []node.Disk{{Size: 8 * node.GiB}}})
	for dir, target := range map[string]string{image: "/run/image", share: "/run/share", "../vm": "/run/vm"} {
		nodetest.Check(t, n.Share(dir, target))
	}
	return n
}

// slowClock tells the kernel that its counter runs at 8 GHz, so a second in the guest takes about
// three. Periodic work then leaves some of the processor, and daemons meet their own deadlines.
// Timers go by the periodic tick, since those of the hardware would all fire early.
const slowClock = "tsc_early_khz=8000000 tsc=reliable clocksource=tsc highres=off nohz=off"

// boot takes further words for the kernel, and further forwards into the guest in QEMU's words.
func boot(t *testing.T, n *nodetest.Node, kernelWords string, forwards ...string) guest {
	t.Helper()
	g := guest{T: t, node: n, registry: daemons.StartRegistry(t, n)}
	n.Run(node.Cmd("truncate", "--size=2G", "/var/lib/second"))
	network := strings.Join(append([]string{"user,id=net,ipv6=off", "tcp:" + remoteAddress + "-:80"}, forwards...), ",hostfwd=")
	qemu := n.Start(node.Command{
		// With two emulated processors this kernel has panicked at boot.
		Args: []string{
			"/run/vm/boot", "/run/image", "/run/share", console, "-cpu", "Nehalem", "-smp", "1", "-m", "2048",
			"-netdev", network, "-device", "virtio-net-pci,netdev=net,romfile=",
			"-drive", "file=/var/lib/second,format=raw,if=none,id=second,cache=unsafe", "-device", "virtio-blk-pci,drive=second",
		},
		// No engine starts but the one that the test asks for.
		Env: []string{"TMPDIR=/var/lib", "APPEND=systemd.unit=suite.service net.ifnames=0 systemd.default_timeout_start_sec=300 " + kernelWords},
	})
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the console:\n%s", n.ReadFile(console))
			g.hold(qemu)
		}
	})
	nodetest.Eventually(t, func() error {
		if !qemu.Running() {
			t.Fatalf("QEMU exited with status %d", qemu.Wait())
		}
		// QEMU accepts a connection before the guest has a network, and then retries slowly.
		client := n.HTTPClient("tcp", remoteAddress)
		client.Timeout = 5 * time.Second
		_, err := bodyOf(client.Post("http://guest/run", "", nil))
		return err
	})
	t.Log(g.run(`echo "Debian $(</etc/debian_version), Linux $(uname -r), $(systemctl --version | sed -n 1p), up after $(cut -d. -f1 /proc/uptime) s"`))
	g.want("cgroup2fs", "stat --file-system --format=%T /sys/fs/cgroup")
	g.relay(daemons.RegistryHost)
	return g
}

// hold lets a developer look around a guest in which a test has failed.
func (g guest) hold(qemu *nodetest.Process) {
	if os.Getenv("HOLD") == "" || !qemu.Running() {
		return
	}
	fmt.Printf("The guest stays until you interrupt. With the PID of its QEMU:\n"+
		"  nsenter --net --target PID curl --data-binary 'evictd status' http://%s/run\n", remoteAddress)
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(interrupted)
	<-interrupted
}

// relay makes an address on the guest's loopback lead to the same port of the node's.
func (g guest) relay(address string) {
	g.Helper()
	_, port, _ := strings.Cut(address, ":")
	g.run("systemd-run --socket-property=ListenStream=" + address + " /usr/lib/systemd/systemd-socket-proxyd 10.0.2.2:" + port)
}

func (g guest) client() *http.Client { return g.node.HTTPClient("tcp", remoteAddress) }

func bodyOf(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, body)
	}
	return strings.TrimSpace(string(body)), err
}

// try runs a script as root, which stops at its first failure, and returns its output.
func (g guest) try(script string) (string, error) {
	output, err := bodyOf(g.client().Post("http://guest/run", "text/plain", strings.NewReader(script)))
	if err != nil {
		err = fmt.Errorf("%s: %w", script, err)
	}
	return output, err
}

func (g guest) run(script string) string {
	g.Helper()
	output, err := g.try(script)
	nodetest.Check(g, err)
	return output
}

func (g guest) want(output, script string) {
	g.Helper()
	if got := g.run(script); got != output {
		g.Fatalf("%s printed %q, want %q", script, got, output)
	}
}

func (g guest) number(script string) int64 {
	g.Helper()
	number, err := strconv.ParseInt(g.run(script), 10, 64)
	nodetest.Check(g, err)
	return number
}

func (g guest) write(path, text string) {
	g.Helper()
	g.run(fmt.Sprintf("install -D -m 644 /dev/stdin %s <<'END OF FILE'\n%s\nEND OF FILE", path, text))
}

// await polls slowly, since each question takes the guest's only processor from what is awaited.
func (g guest) await(check func() error) {
	g.Helper()
	pace := time.NewTicker(3 * time.Second)
	defer pace.Stop()
	nodetest.Eventually(g, func() error {
		err := check()
		if err != nil {
			<-pace.C
		}
		return err
	})
}

// installContainerd puts the containerd of the tools under Debian's unit.
func (g guest) installContainerd() {
	g.Helper()
	g.run("install /share/containerd /share/containerd-shim-runc-v2 /usr/bin/")
}
