package door

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	maxGrowth = 32 * node.MiB
	// maxRemainder allows for what Go never frees, such as its records of goroutines and spans.
	maxRemainder = 6 * node.MiB
)

// flood is many connections that each send a text and read nothing.
type flood struct {
	tcp   bool
	count int
	text  string
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: evictd\r\n\r\n" }

func post(path, body string, withheld int) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: evictd\r\nContent-Length: %d\r\n\r\n%s", path, len(body)+withheld, body)
}

func list(field string, count int) string {
	return post("/v1/admit", `{"name":"a","`+field+`":[`+strings.Repeat("{},", count-1)+"{}]}", 0)
}

// send opens the connections, and returns a function that closes them.
func (f flood) send(t *testing.T, a *agenttest.Agent) (stop func()) {
	t.Helper()
	var conns []net.Conn
	var writers sync.WaitGroup
	stop = func() {
		for _, conn := range conns {
			_ = conn.Close()
		}
		writers.Wait()
	}
	t.Cleanup(stop)
	// A socket whose backlog is full refuses at once, so this goes on from where it failed.
	nodetest.Eventually(t, func() error {
		for len(conns) < f.count {
			dial := func() (net.Conn, error) { return a.DialAs(user) }
			if f.tcp {
				dial = func() (net.Conn, error) { return a.Node.Dial(t.Context(), "tcp", tcpAddress) }
			}
			conn, err := dial()
			if err != nil {
				return err
			}
			conns = append(conns, conn)
			writers.Go(func() { _, _ = io.WriteString(conn, f.text) }) // The agent may not read, or may hang up.
		}
		return nil
	})
	return stop
}

// memory has the figures of /proc/PID/status, in bytes.
type memory struct{ resident, peak, anonymous, locked int }

func memoryOf(t *testing.T, a *agenttest.Agent) (m memory) {
	t.Helper()
	status := a.Node.ReadFile(fmt.Sprintf("/proc/%d/status", a.PID()))
	for key, into := range map[string]*int{"VmRSS:": &m.resident, "VmHWM:": &m.peak, "RssAnon:": &m.anonymous, "VmLck:": &m.locked} {
		_, rest, _ := strings.Cut(status, key)
		_, err := fmt.Sscan(rest, into)
		nodetest.Check(t, err)
		*into <<= 10
	}
	return m
}

func TestOneUserCannotGrowTheAgent(t *testing.T) {
	var manyLines strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&manyLines, "%x:\n", i)
	}
	longLine := "X: " + strings.Repeat("x", 8000) + "\r\n"
	follow := "GET /v1/events?follow&fieldSelector=" + strings.Repeat("uid=,", 200) + " HTTP/1.1\r\nHost: evictd\r\n\r\n"
	cases := map[string][]flood{
		"unread history":    {{false, 200, get("/v1/history")}},
		"unfinished bodies": {{false, 1000, post("/v1/admit", `{"name":"`+strings.Repeat("x", 250<<10), 100)}},
		"empty containers":  {{false, 64, list("containers", 87000)}, {false, 64, list("hostPorts", 87000)}, {false, 200, list("containers", 1000)}},
		"headers": {
			{false, 1000, "GET /healthz HTTP/1.1\r\n" + manyLines.String()}, {true, 1000, "GET /healthz HTTP/1.1\r\n" + manyLines.String()},
		},
		"everything at once": {
			{false, 200, get("/v1/history")}, {false, 200, strings.Repeat(get("/v1/status"), 50)}, {false, 300, follow},
			{false, 200, list("containers", 1000)}, {false, 200, "POST /v1/admit HTTP/1.1\r\nHost: evictd\r\n" + longLine + "Content-Length: 9\r\n\r\n{"},
			{false, 200, "POST /v1/pods/a/end HTTP/1.1\r\nHost: evictd\r\n" + longLine + "Content-Length: 9\r\n\r\n"}, {false, 200, ""},
			{true, 500, strings.Repeat(get("/metrics"), 50)}, {true, 500, "GET /healthz HTTP/1.1\r\nHost: evictd\r\n" + longLine + "Content-Length: 999999\r\n\r\n"},
		},
	}
	for name, floods := range cases {
		t.Run(name, func(t *testing.T) {
			a := startWithFullHistory(t)
			a.Node.Run(node.Shell("seq 20 | xargs -P 2 -I N evictd run --strict --name idle-N -- setsid --fork sleep infinity >/dev/null 2>&1"))
			before := memoryOf(t, a)
			if before.locked == 0 {
				nodetest.Skip(t, "the agent cannot lock its memory here")
			}
			var stops []func()
			for _, f := range floods {
				stops = append(stops, f.send(t, a))
			}

			peak := before.resident
			nodetest.Throughout(t, 3*time.Second, func() error {
				if peak = max(peak, memoryOf(t, a).resident); peak >= before.resident+maxGrowth {
					return fmt.Errorf("the agent grew from %d to %d MiB", before.resident/node.MiB, peak/node.MiB)
				}
				return nil
			})
			a.Node.Run(node.Cmd("evictd", "admit", "--strict"))
			a.Node.Run(node.Cmd("evictd", "status"))
			a.Node.Run(agenttest.RunCommand("other", "-- true").As(otherUser))
			response, err := a.Node.HTTPClient("tcp", tcpAddress).Get("http://evictd/healthz")
			nodetest.Check(t, err)
			nodetest.Check(t, response.Body.Close())
			if response.StatusCode != http.StatusOK {
				t.Errorf("/healthz answers %s", response.Status)
			}

			for _, stop := range stops {
				stop()
			}
			// Pages of the program's file stay once used, so this goes by the anonymous ones.
			var after memory
			nodetest.Eventually(t, func() error {
				if after = memoryOf(t, a); after.anonymous > before.anonymous+maxRemainder {
					return fmt.Errorf("the agent keeps %d MiB, from %d", after.anonymous/node.MiB, before.anonymous/node.MiB)
				}
				return nil
			})
			if after.peak > max(before.peak, before.resident+maxGrowth) {
				t.Errorf("the agent's peak is %d MiB, from %d", after.peak/node.MiB, before.resident/node.MiB)
			}
			t.Logf("resident %d KiB, peak %d KiB; anonymous %d KiB, then %d KiB", before.resident>>10, max(peak, after.peak)>>10, before.anonymous>>10, after.anonymous>>10)
		})
	}
}

func TestHundredsOfAUsersCommandsWorkBesideTheirFollowers(t *testing.T) {
	const commands = 300
	n := nodetest.New(t, node.Config{Memory: 1024 * node.MiB})
	a := agenttest.Start(t, n)
	flood{false, 100, get("/v1/events?follow")}.send(t, a)
	n.Run(node.Shell("seq 40 | xargs -P 40 -I N evictd run --strict --request memory=1Mi --name job-N -- true").As(user))
	n.Run(node.Cmd("evictd", "events").As(user))
	// Each of these keeps its slot, as the end of a pod that is slow to go does.
	flood{false, 100, post("/v1/pods/a/end", "", 9)}.send(t, a)

	// With the agent stopped, all are waiting at once when it goes on.
	a.Signal(syscall.SIGSTOP)
	var conns []net.Conn
	for range commands {
		conn, err := a.DialAs(user)
		nodetest.Check(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, post("/v1/admit", `{"name":"a","qos":"Burstable"}`, 0))
		nodetest.Check(t, errors.Join(err, conn.SetDeadline(time.Now().Add(node.Patience()))))
		conns = append(conns, conn)
	}
	a.Signal(syscall.SIGCONT)
	for _, conn := range conns {
		if answer, err := io.ReadAll(conn); err != nil || !strings.Contains(string(answer), `"admit":true`) {
			t.Fatalf("got %q, %v", answer, err)
		}
	}
}
