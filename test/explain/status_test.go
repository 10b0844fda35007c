package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/hungfs"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestStatusSaysWhatBlocksRecoveryAndWhereTheBytesAre(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, "--eviction-soft=nodefs.available<150Mi", "--eviction-soft-grace-period=nodefs.available=1h")
	a.Hold("tenant", "-- hog --disk 30Mi --fallocate")
	const odd = "/var/lib/日本\x1b[2J"
	n.Run(node.Cmd("mkdir", "-p", "/var/lib/app/old/dumps", odd))
	n.Run(node.Cmd("fallocate", "-l", "10MiB", odd+"/file"))
	n.Run(node.Shell("fallocate -l 20MiB /tmp/elsewhere; ln -s /tmp /var/lib/link"))
	hung := hungfs.Mount(t, n, "/var/lib/hung")
	hung.Hang()
	defer hung.Resume()

	wantNone(t, evictd(n, 0, "status"), "belongs to no pod", "(MET)")
	agenttest.WantText(t, evictd(n, 0, "status", "--directories"), `10Mi /var/lib/日本\x1b[2J`)

	n.Run(node.Cmd("fallocate", "-l", "70MiB", "/var/lib/app/old/dumps/core"))
	var text string
	nodetest.Eventually(t, func() error {
		if text = evictd(n, 0, "status"); !strings.Contains(text, "The largest directories: 70Mi /var/lib/app/old/dumps 10Mi") {
			return fmt.Errorf("the directories are not given: %s", text)
		}
		return nil
	})
	agenttest.WantText(t, text, "DiskPressure True", "soft 150Mi (MET)", "when its grace period ends", "in use on /var/lib belongs to no pod")
	wantNone(t, text, "\x1b", "scratch", "/var/lib/link", "partial")
	if stuck := hung.Stuck(); stuck > 0 {
		t.Errorf("%d calls went to the hung mount", stuck)
	}
	agenttest.WantText(t, evictd(n, 1000, "status"), "belongs to no pod. Root can see in which directories")
	wantNone(t, evictd(n, 1000, "status", "--directories", "-o", "json"), "dumps")

	n.Run(node.Cmd("rm", "/var/lib/app/old/dumps/core"))
	nodetest.Eventually(t, func() error {
		if text := evictd(n, 0, "status"); !strings.Contains(text, "DiskPressure: no threshold is met; the transition period ends in") {
			return fmt.Errorf("the transition period is not given: %s", text)
		}
		return nil
	})
}
