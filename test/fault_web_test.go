package test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// faultClients opens connections that each send a text and then neither send nor read.
func faultClients(t *testing.T, n *nodetest.Node, network, address string, count int, texts ...string) (conns []net.Conn) {
	t.Helper()
	t.Cleanup(func() {
		for _, conn := range conns {
			_ = conn.Close()
		}
	})
	// A socket whose backlog is full refuses at once, so this goes on from where it failed.
	nodetest.Eventually(t, func() error {
		return n.Do(func() error {
			for len(conns) < count {
				conn, err := net.Dial(network, address)
				if err != nil {
					return err
				}
				_, _ = io.WriteString(conn, texts[len(conns)%len(texts)]) // The agent may have hung up already.
				conns = append(conns, conn)
			}
			return nil
		})
	})
	return conns
}

func TestSlowAndNumerousClients(t *testing.T) {
	// The agent keeps 1024 of root's connections on the socket, and 128 over TCP.
	const clients, kept, keptTCP = 1300, 1024, 128
	const (
		silent     = ""
		halfHeader = "GET /metrics HTTP/1.1\r\nHost: evi"
		halfBody   = "POST /v1/admit HTTP/1.1\r\nHost: evictd\r\nContent-Length: 100\r\n\r\n{"
		idle       = "GET /healthz HTTP/1.1\r\nHost: evictd\r\n\r\n"
	)
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, "--eviction-hard=memory.available<240Mi")
	leaker := faultLeaker(a, "leaker")
	// The agent may have yet to open the parent of its first pod, which it keeps.
	const parentCgroup = 4
	descriptors, goroutines := faultMetric(t, a, "process_open_fds")+parentCgroup, faultMetric(t, a, "go_goroutines")

	conns := faultClients(t, n, "tcp", "127.0.0.1:10290", clients, idle, halfBody, silent, halfHeader)
	conns = append(conns, faultClients(t, n, "unix", agenttest.Socket, clients, idle, halfBody)...)
	// These ask for more than a socket holds, and read none of it.
	unread := strings.Repeat("GET /metrics HTTP/1.1\r\nHost: evictd\r\n\r\n", 30)
	conns = append(conns, faultClients(t, n, "unix", agenttest.Socket, 8, unread)...)
	nodetest.Eventually(t, func() error {
		if open := faultMetric(t, a, "process_open_fds"); open > descriptors+kept+keptTCP || open < kept {
			return fmt.Errorf("the agent has %v descriptors open", open)
		}
		return nil
	})
	t.Logf("resident with %d clients: %.0f MiB", len(conns), faultMetric(t, a, "process_resident_memory_bytes")/node.MiB)

	response, err := n.HTTPClient("tcp", "127.0.0.1:10290").Get("http://evictd/healthz")
	nodetest.Check(t, err)
	nodetest.Check(t, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		t.Errorf("/healthz answers %s", response.Status)
	}
	n.Run(node.Cmd("evictd", "admit", "--strict"))
	faultWantLeakerEvicted(t, a, leaker)

	// The newest client that never finishes its header is hung up on.
	last := conns[clients-1]
	nodetest.Check(t, last.SetReadDeadline(time.Now().Add(node.Patience())))
	if _, err := io.ReadAll(last); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("a client may take for ever over its header")
	}

	for _, conn := range conns {
		_ = conn.Close()
	}
	nodetest.Eventually(t, func() error {
		if open, running := faultMetric(t, a, "process_open_fds"), faultMetric(t, a, "go_goroutines"); open > descriptors || running > goroutines {
			return fmt.Errorf("%v descriptors and %v goroutines, from %v and %v", open, running, descriptors, goroutines)
		}
		return nil
	})

	faultClients(t, n, "unix", agenttest.Socket, 8, halfBody, unread, silent)
	a.Stop()
}
