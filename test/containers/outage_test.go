//go:build daemons

package containers

import (
	"testing"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
)

func TestAgentThatStartsWhileTheDaemonIsDownGuessesNothing(t *testing.T) {
	h := newDockerHost(t, daemons.DockerConfig{})
	h.hold("victim", "--label evictd/disposable --label evictd/grace-period=1h", "--ignore-term")
	a := h.agent()
	a.AwaitPods("victim")
	h.Node.Start(node.Cmd("evictd", "evict", "victim"))
	h.WaitOutput("victim", "got SIGTERM")
	a.Stop()

	h.Kill()
	a = h.agent()
	a.AwaitCondition("DiskPressure", "Unknown")
	if imagefs := a.Status().Signal("imagefs.available"); imagefs.Available != nil {
		t.Errorf("imagefs is taken to be %s", imagefs.Mount)
	}
	if records := a.History(); len(records) != 1 || records[0].Freed != nil {
		t.Errorf("the eviction is not still under way: %+v", records)
	}
}
