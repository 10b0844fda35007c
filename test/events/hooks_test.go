package events

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// receive serves webhooks on the node's loopback.
func receive(t *testing.T, n *nodetest.Node) (url string, bodies <-chan string) {
	var listener net.Listener
	if err := n.Do(func() (err error) { listener, err = net.Listen("tcp", "127.0.0.1:0"); return err }); err != nil {
		t.Fatal(err)
	}
	received := make(chan string, 100)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/works" {
			w.WriteHeader(http.StatusTeapot)
			return
		}
		body, _ := io.ReadAll(request.Body)
		received <- string(body)
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return "http://" + listener.Addr().String(), received
}

func awaitCount(t *testing.T, agent *agenttest.Agent, series string, want float64) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		if got, _ := agent.Metric(series); got != want {
			return fmt.Errorf("%s is %v, want %v", series, got, want)
		}
		return nil
	})
}

func TestHooksGetJSONAndHoldUpNothing(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	url, bodies := receive(t, n)
	n.WriteFile("/tmp/config.yaml", `
hooks:
  - {name: log, when: [condition, eviction], command: [tee, -a, "/tmp/seen; $(touch /tmp/shell)", /tmp/seen]}
  - {name: web, when: eviction, url: `+url+`/works}
  - {name: broken, when: eviction, url: `+url+`/s3cret}
  - {name: slow, when: eviction, command: [sh, -c, "sleep 1000 & echo $! >/tmp/child; wait"], timeout: 3s}
  - {name: hung, reclaims: memory.available, command: [sleep, 1000], timeout: 10m}
`)
	agent := agenttest.Start(t, n, tight, "--config=/tmp/config.yaml")
	evictAGrower(t, agent, "grower")

	awaitCount(t, agent, `evictd_hook_calls_total{hook="log"}`, 2)
	if seen := parse(t, n.ReadFile("/tmp/seen")); len(seen) != 2 || seen[0].Condition != "MemoryPressure" || seen[0].Status != "True" || seen[1].Name != "grower" {
		t.Errorf("the command got %+v", seen)
	}
	n.Run(node.Cmd("test", "!", "-e", "/tmp/shell"))
	awaitCount(t, agent, `evictd_hook_calls_total{hook="web"}`, 1)
	if got := parse(t, <-bodies)[0]; got.Type != "evicted" || got.Name != "grower" || got.Freed == nil {
		t.Errorf("the webhook got %+v", got)
	}
	awaitCount(t, agent, `evictd_hook_failures_total{hook="web"}`, 0)

	awaitCount(t, agent, `evictd_hook_failures_total{hook="slow"}`, 1)
	awaitGone(t, n, "/tmp/child")
	agent.WaitOutput("status 418").WaitOutput("did not finish within 3s")
	if shown := agent.Stderr() + n.Run(node.Cmd("evictd", "check", "--config=/tmp/config.yaml")); strings.Contains(shown, "s3cret") {
		t.Errorf("the webhook's path is shown in\n%s", shown)
	}
	agent.Stop()
}

func TestReclaimHookSparesThePods(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	n.WriteFile("/tmp/config.yaml", `
evictionSoft: {nodefs.available: 100Mi}
evictionSoftGracePeriod: {nodefs.available: 100ms}
hooks:
  - {name: prune, reclaims: [nodefs.available], command: [sh, -c, "cat >>/tmp/asked; sleep 1; rm -f /var/lib/cache"]}
`)
	agent := agenttest.Start(t, n, "--config=/tmp/config.yaml")
	pod := agent.Hold("pod", "-- hog --disk 80Mi")
	n.Run(node.Cmd("fallocate", "-l", "80M", "/var/lib/cache"))
	awaitCount(t, agent, `evictd_hook_calls_total{hook="prune"}`, 1)
	awaitCount(t, agent, `evictd_threshold_met{kind="soft",signal="nodefs.available"}`, 0)
	if asked := parse(t, n.ReadFile("/tmp/asked")); asked[0].Signal != "nodefs.available" || asked[0].Target != 100*node.MiB {
		t.Errorf("the hook got %+v", asked)
	}
	agenttest.WantUnharmed(t, pod)

	// What the hook cannot free costs the pod.
	n.Run(node.Cmd("fallocate", "-l", "80M", "/var/lib/data"))
	agenttest.WantVictim(t, pod, "nodefs.available")
	awaitCount(t, agent, `evictd_hook_calls_total{hook="prune"}`, 2)
}

func TestHungReclaimHookDoesNotHoldUpAHardDiskThreshold(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	n.WriteFile("/tmp/config.yaml", `hooks: [{name: hung, reclaims: nodefs.available, command: [sleep, 1000], timeout: 10m}]`)
	agent := agenttest.Start(t, n, "--config=/tmp/config.yaml", "--eviction-hard=nodefs.available<100Mi")
	pod := agent.Hold("pod", "-- hog --disk 80Mi")
	n.Run(node.Cmd("fallocate", "-l", "80M", "/var/lib/data"))
	agenttest.WantVictim(t, pod, "nodefs.available")
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "events")), "Running the hook hung.")
}
