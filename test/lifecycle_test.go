package test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestPodsOutliveTheAgentAndAreFoundAgain(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"SIGTERM": syscall.SIGTERM, "SIGKILL": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			n := nodetest.New(t, node.Config{})
			const flag = "--eviction-hard=memory.available<256Mi"
			a := agenttest.Start(t, n, flag)
			bystander := a.Hold("bystander", "-- hog --memory 16Mi")
			sleeper := n.Start(agenttest.RunCommand("sleeper", "-- hog --wait-signal --memory 288Mi").As(1000)).WaitOutput("ready")
			uid := a.PodUID("sleeper")
			a.Signal(signal)
			a.Wait()

			a = agenttest.Start(t, n, flag)
			a.AwaitPods("bystander", "sleeper")
			agenttest.WantUnharmed(t, sleeper)
			sleeper.Signal(syscall.SIGUSR1)
			agenttest.WantVictim(t, sleeper, "memory.available")
			if history := a.History(); len(history) != 1 || history[0].UID != uid {
				t.Errorf("want the eviction of %s in %+v", uid, history)
			}
			agenttest.WantUnharmed(t, bystander)
		})
	}
}

func TestSIGTERMRemovesTheSocketInSpiteOfIdleClients(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	idle, err := n.Dial(t.Context(), "unix", agenttest.Socket)
	nodetest.Check(t, err)
	defer idle.Close()
	a.Stop()
	if n.Exists(agenttest.Socket) || strings.Contains(a.Stderr(), "leaving behind") {
		t.Errorf("the socket remains, or a worker did not end:\n%s", a.Stderr())
	}
	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "status")), 1, "cannot reach the agent")
}

func TestEndedPodsLeaveNothingBehind(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	cycle := func(count int) {
		n.Run(node.Shell(fmt.Sprintf(`for i in $(seq %d); do evictd run --strict --name job -- hog --disk 4Ki --exit; evictd status; done`, count)))
	}
	inventory := node.Shell(fmt.Sprintf(`ls /proc/%d/fd | wc -l; find /run/evictd /var/lib/evictd /sys/fs/cgroup -name 'pod-*' -o -path '*/pods/*'`, a.PID()))
	cycle(1)
	// The agent opens the pods' parent within a second of its being made.
	var descriptors int
	_, err := fmt.Sscan(n.Run(inventory), &descriptors)
	nodetest.Check(t, err)

	cycle(12)
	nodetest.Eventually(t, func() error {
		var now int
		left := strings.Fields(n.Run(inventory))
		if _, err := fmt.Sscan(left[0], &now); err != nil || len(left) > 1 || now >= descriptors+12 {
			return fmt.Errorf("the agent had %d descriptors, and has these and files: %q", descriptors, left)
		}
		return nil
	})
}

func TestSecondAgentIsRefused(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	pod := a.Hold("pod", "-- hog")
	for flags, text := range map[string]string{
		"":                                   "another agent is already using /var/lib/evictd",
		"--socket=/run/other.sock --listen=": "another agent is already using /var/lib/evictd",
		"--state-dir=/var/lib/other":         "another program is listening on " + agenttest.Socket,
		"--state-dir=/var/lib/other --socket=/run/other.sock": "--listen",
	} {
		agenttest.WantExit(t, n.Start(node.Cmd(strings.Fields("evictd "+flags)...)), 1, text)
	}
	a.AwaitPods("pod")
	agenttest.WantUnharmed(t, pod)
	if n.Exists("/run/other.sock") {
		t.Error("an agent that was refused has left its socket")
	}
}

func TestAgentWithoutRootObservesAndSaysWhatItCannotDo(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	user := func(words string) node.Command { return node.Cmd(strings.Fields("evictd " + words)...).As(1000) }
	agent := n.Start(user("--eviction-hard=memory.available<256Mi")).WaitOutput("can observe but cannot hold or evict local pods")
	agenttest.WantText(t, n.Run(user("status")), "memory.available", "512Mi", "takes root")
	agenttest.WantExit(t, n.Start(user("run --name job -- true")), 0, "unguarded", "takes root")
	agenttest.WantExit(t, n.Start(user("run --strict --name job -- true")), 1, "takes root")
	response, err := n.HTTPClient("tcp", "127.0.0.1:10290").Get("http://node/healthz")
	nodetest.Check(t, err)
	if response.Body.Close(); response.StatusCode != http.StatusOK {
		t.Errorf("/healthz: %s", response.Status)
	}

	n.Start(node.Cmd("hog", "--memory", "288Mi"))
	agent.WaitOutput("condition=MemoryPressure status=True")
	agenttest.WantExit(t, n.Start(user("admit")), 75)
	agent.Signal(syscall.SIGTERM)
	agenttest.WantExit(t, agent, 0)
}
