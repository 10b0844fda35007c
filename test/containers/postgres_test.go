//go:build daemons

package containers

import (
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Evicting the database would free nothing, and the disk has 3 GiB left.
func TestPostgresOutlivesABulkLoadAcrossTheThreshold(t *testing.T) {
	// PostgreSQL refuses root, and a user who has no name.
	const nobody, data = 65534, "/var/lib/tables"
	n := daemons.NewNode(t, node.Config{Disks: []node.Disk{{Size: 3400 * node.MiB}}})
	if !n.Exists(node.ToolsDir + "/bin/postgres") {
		nodetest.Skip(t, "run test/tools first: postgres is missing")
	}
	n.Run(node.Cmd("initdb", "--no-sync", "--auth=trust", data).As(nobody))
	a := agenttest.Start(t, n, "--reserve-size=0")
	database := n.Start(agenttest.RunCommand("database", "--charge "+data+" -- postgres -D "+data+" -k /tmp -h 127.0.0.1").As(nobody))
	database.WaitOutput("ready to accept connections")
	a = a.Restart("--reserve-size=0", "--eviction-hard="+a.Below("nodefs.available", 30*node.MiB))
	a.AwaitCondition("DiskPressure", "False")

	// About 80 MB, with the write-ahead log.
	load := n.Start(node.Cmd("pgbench", "--host=/tmp", "--initialize", "--scale=5", "postgres").As(nobody))
	load.Wait()
	a.KeepsSparing(2 * time.Second)
	agenttest.WantExit(t, load, 0)
	a.AwaitCondition("DiskPressure", "True")
	a.AwaitNobody("nodefs.available")
	a.WantEvicted()
	agenttest.WantUnharmed(t, database)
}

func TestPostgresInAContainerOutlivesALeakAndALayerThatFills(t *testing.T) {
	onEngines(t, scope{}, func(t *testing.T, h engineHost) {
		wantServing := h.startPostgres()
		leak := h.waiting("leaker", "--restart always", "--memory max --memory-rate "+agenttest.Pace(200*node.MiB))
		fill := h.waiting("filler", "--rm", "--disk max --disk-rate "+agenttest.Pace(100*node.MiB))
		a := h.agent(h.diskBelow(150) + "," + h.memoryBelow(250))
		a.AwaitPods("filler", "leaker", "postgres")

		leak()
		awaitEngineVictims(t, a, "leaker")
		wantServing()
		fill()
		h.WaitState("filler", daemons.Gone)
		a.AwaitCondition("DiskPressure", "False")
		wantServing()
		awaitEngineVictims(t, a, "leaker", "filler")
		if kills := h.Node.OOMKills(); kills != 0 {
			t.Errorf("the kernel killed %d", kills)
		}
	})
}
