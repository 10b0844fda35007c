package judgement

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Evicting the database would free nothing, and the disk has 3 GiB left.
func TestDatabaseOutlivesABurstAcrossTheThreshold(t *testing.T) {
	for _, mebibytes := range []int{20, 80} {
		t.Run(fmt.Sprint(mebibytes, "Mi"), func(t *testing.T) {
			n := nodetest.New(t, node.Config{Disks: []node.Disk{{Size: 3300 * node.MiB}}})
			n.Run(node.Cmd("mkdir", "/var/lib/tables"))
			a := agenttest.Start(t, n, "--reserve-size=0")
			burst := mebibytes * node.MiB
			database := a.Run("database", fmt.Sprintf("--charge /var/lib/tables -- hog --dir /var/lib/tables --disk-initial 16Mi --disk %d --disk-rate %s --wait-file %s",
				16*node.MiB+burst, agenttest.Pace(burst), cue)).WaitOutput("ready")
			a = a.Restart("--reserve-size=0", "--eviction-hard="+a.Below("nodefs.available", int64(burst/2)))
			a.AwaitCondition("DiskPressure", "False")

			n.WriteFile(cue, "")
			a.AwaitSparing(func() error {
				if !strings.Contains(database.Stdout(), "holding") {
					return errors.New("the burst is not over")
				}
				return nil
			})
			a.AwaitCondition("DiskPressure", "True")
			a.AwaitNobody("nodefs.available")
			a.KeepsSparing(2 * time.Second)
			agenttest.WantUnharmed(t, database)
		})
	}
}

// The heaps swing together, so it is their rise that meets the threshold. They then grow far
// faster than the leaker, but gain nothing.
func TestLeakerGoesAndSwingingHeapsStay(t *testing.T) {
	n := nodetest.New(t, node.Config{Memory: node.GiB})
	a := agenttest.Start(t, n, "--eviction-hard=memory.available<300Mi", "--eviction-pressure-transition-period=0s")
	var heaps []*nodetest.Process
	for i := range 3 {
		const swinging = "--request memory=100Mi -- hog --swing --memory-initial 20Mi --memory 80Mi --wait-file " + cue
		heaps = append(heaps, a.Run(fmt.Sprint("heap-", i), swinging+" --memory-rate "+agenttest.Pace(200*node.MiB)).WaitOutput("ready"))
	}
	leaker := a.Run("leaker", "-- hog --memory-initial 400Mi --memory 670Mi --memory-rate "+agenttest.Pace(16*node.MiB)).WaitOutput("ready")

	n.WriteFile(cue, "")
	a.AwaitSparing(ended(leaker), "leaker")
	agenttest.WantVictim(t, leaker, "memory.available")
	a.AwaitCondition("MemoryPressure", "False")
	a.KeepsSparing(time.Second, "leaker")
	agenttest.WantUnharmed(t, heaps...)
	wantNoOOMKill(t, n)
}
