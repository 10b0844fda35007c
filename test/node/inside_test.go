package node_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestNodeCannotChangeTheHostsFiles(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	for _, dir := range []string{"/run", "/tmp", "/mnt", "/dev/shm", "/var/lib", "/var/log"} {
		path := filepath.Join(dir, n.Name())
		n.WriteFile(path, dir)
		expect(t, "content", n.Run(node.Cmd("cat", path)), dir)
		if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("stat %s on the host: %v, want it absent", path, err)
		}
	}
	for _, path := range []string{"/", "/etc", "/dev", node.BinDir, "/proc/sys/vm/swappiness"} {
		var fs syscall.Statfs_t
		nodetest.Check(t, n.Do(func() error { return syscall.Statfs(path, &fs) }))
		expect(t, path+" is read-only", fs.Flags&syscall.MS_RDONLY != 0, true)
	}
	if err := n.Node.WriteFile("/tmp/cgroup.procs", ""); err == nil {
		t.Error("wrote a list of processes from outside the node")
	}
}

func TestSocketsOfTheNodeAreReachable(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	for network, address := range map[string]string{"unix": "/run/test.sock", "tcp": "127.0.0.1:80"} {
		var listener net.Listener
		nodetest.Check(t, n.Do(func() (err error) {
			listener, err = net.Listen(network, address)
			if socket, ok := listener.(*net.UnixListener); ok {
				socket.SetUnlinkOnClose(false) // It is closed on the host.
			}
			return err
		}))
		server := httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(
			func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, network) })}}
		server.Start()
		t.Cleanup(server.Close)

		response, err := n.HTTPClient(network, address).Get("http://node/")
		nodetest.Check(t, err)
		body, err := io.ReadAll(response.Body)
		nodetest.Check(t, errors.Join(err, response.Body.Close()))
		expect(t, "answer", string(body), network)
	}
	expect(t, "listening in the node", strings.Contains(n.ReadFile("/proc/1/net/tcp"), "0100007F:0050"), true)
}

func TestOverrideChangesOnlyTheNodesView(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	for _, content := range []string{"MemTotal: 1000 kB\n", "MemTotal: 1 kB\n"} {
		nodetest.Check(t, n.Override("/proc/meminfo", content))
		expect(t, "meminfo", n.Run(node.Cmd("cat", "/proc/meminfo").As(1000)), content)
	}
	host, err := os.ReadFile("/proc/meminfo")
	nodetest.Check(t, err)
	expect(t, "the host's is whole", strings.Contains(string(host), "MemFree"), true)
}

func TestDirectoryCanBeReadOnlyForAWhile(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	n.WriteFile("/var/lib/state/file", "old")
	nodetest.Check(t, n.MountReadOnly("/var/lib/state"))
	if err := n.Node.WriteFile("/var/lib/state/file", "new"); !errors.Is(err, syscall.EROFS) {
		t.Errorf("got %v, want %v", err, syscall.EROFS)
	}
	expect(t, "content", n.ReadFile("/var/lib/state/file"), "old")
	nodetest.Check(t, n.Unmount("/var/lib/state"))
	n.WriteFile("/var/lib/state/file", "new")
}
