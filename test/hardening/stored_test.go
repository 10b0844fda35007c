package hardening

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func awaitSetAside(t *testing.T, a *agenttest.Agent, file string) {
	t.Helper()
	a.WaitOutput("set aside as " + file + ".corrupt-")
	a.Node.Run(node.Shell("test -e " + file + ".corrupt-*"))
}

func runDirectory(n *nodetest.Node) string {
	return strings.TrimSpace(n.Run(node.Shell("echo /run/evictd/state-*")))
}

func TestIrregularStateFileDoesNotHangTheStart(t *testing.T) {
	for kind, plant := range map[string]string{"FIFO": "mkfifo", "directory": "mkdir", "device": "ln -s /dev/zero"} {
		t.Run(kind, func(t *testing.T) {
			n := nodetest.New(t, node.Config{})
			a := agenttest.Start(t, n)
			job := a.Hold("job", "-- hog")
			uid, run := a.PodUID("job"), runDirectory(n)
			a.Stop()
			files := []string{
				agenttest.StateDir + "/history.jsonl", agenttest.StateDir + "/images.json", agenttest.StateDir + "/drain.json",
				run + "/checkpoint.json", run + "/reservations.json", run + "/drain.json", run + "/pods/" + uid + ".json",
				"/run/evictd/frozen/" + uid + ".json", "/run/evictd/frozen/.draft-" + uid + ".json",
			}
			for _, file := range files {
				n.Run(node.Shell(fmt.Sprintf("mkdir -p %s; rm -f %[2]s; %[3]s %[2]s", path.Dir(file), file, plant)))
			}

			a = agenttest.Start(t, n)
			for _, file := range files {
				awaitSetAside(t, a, file)
			}
			a.Hold("next", "-- hog")
			agenttest.WantUnharmed(t, job)
		})
	}
}

func TestFIFODoesNotHangAWrite(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	job := a.Hold("job", "-- hog")
	history := agenttest.StateDir + "/history.jsonl"
	files := []string{runDirectory(n) + "/.draft-checkpoint.json", history}
	nodetest.Eventually(t, func() error { // The agent's own draft may be there for a moment.
		_, err := n.Node.Run(node.Cmd("mkfifo", files[0]))
		return err
	})
	n.Run(node.Cmd("mkfifo", history))

	n.Run(node.Cmd("evictd", "evict", "job"))
	agenttest.WantExit(t, job, 137)
	for _, file := range files {
		awaitSetAside(t, a, file)
	}
	nodetest.Eventually(t, func() error {
		_, err := n.Node.Run(node.Cmd("grep", `"name":"job"`, history))
		return err
	})
}
