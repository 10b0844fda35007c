package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/node/internal/wire"
)

// ErrClosed is returned by a node that has been closed.
var ErrClosed = errors.New("node is closed")

// Do calls f on a thread that has the node's mounts and network but is under none of its limits.
// What f opens stays usable afterwards, and must be closed before the node is. Goroutines that
// f starts are on the host. So are process ids: read and write cgroup.procs with a command.
func (n *Node) Do(f func() error) error {
	return onSpareThread(func() error {
		if err := n.withInit(wire.Join); err != nil {
			return err
		}
		return f()
	})
}

func (n *Node) withInit(f func(init int) error) error {
	n.use.RLock()
	defer n.use.RUnlock()
	if n.init == 0 {
		return ErrClosed
	}
	return f(n.init)
}

// onSpareThread calls f on a thread that ends with it, so f may change the thread at will.
func onSpareThread(f func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread never ends, and /proc/self describes it. Holding it forces another.
			defer runtime.UnlockOSThread()
			result <- onSpareThread(f)
			return
		}
		err := errors.New("function left through runtime.Goexit")
		defer func() { result <- err }()
		err = f()
	}()
	return <-result
}

// ReadFile reads a file of the node.
func (n *Node) ReadFile(path string) (content string, err error) {
	err = n.Do(func() error {
		data, err := os.ReadFile(path)
		content = string(data)
		return err
	})
	return content, err
}

// WriteFile writes a file of the node that anyone may read, making its directory if need be.
func (n *Node) WriteFile(path, content string) error {
	switch filepath.Base(path) {
	case "cgroup.procs", "cgroup.threads", "tasks":
		return fmt.Errorf("write %s: the id would name a process of the host; use a command", path)
	}
	return n.Do(func() error {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		return os.WriteFile(path, []byte(content), 0o644)
	})
}

// Exists reports whether the node has anything at path.
func (n *Node) Exists(path string) bool {
	return n.Do(func() error {
		_, err := os.Lstat(path)
		return err
	}) == nil
}

// Dial connects to a unix socket or a numeric loopback address of the node. The peer sees
// user 0 and process 0.
func (n *Node) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = n.Do(func() error {
		// Without the fallback race, the socket is made by this goroutine.
		dialer := net.Dialer{FallbackDelay: -1}
		conn, err = dialer.DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// HTTPClient returns a client that sends every request to the address, whatever host its URL names.
func (n *Node) HTTPClient(network, address string) *http.Client {
	return &http.Client{
		Timeout: Patience(),
		Transport: &http.Transport{
			DisableKeepAlives: true,
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return n.Dial(ctx, network, address)
			},
		},
	}
}
