package footprint

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestSummaryGivesEarlierSizesWithTheirTimeAndThenRenewsThem(t *testing.T) {
	t.Parallel() // It only waits.
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	a.Hold("web", "-- hog")
	storage := func() *v1alpha1.FsStats {
		var summary v1alpha1.Summary
		a.Decode("/stats/summary", &summary)
		return summary.Pods[0].EphemeralStorage
	}
	scratch := a.Scratch("web") // This asks for the status, which sizes the pod anew.
	first := storage()
	// Too little to look like a decline, for which the agent would size the pod by itself.
	n.Run(node.Cmd("fallocate", "--length=16KiB", scratch+"/file"))

	// A size is due again after 10 s, and its time is given in whole seconds.
	time.Sleep(time.Until(first.Time.Add(11 * time.Second)))
	if due := storage(); *due.UsedBytes != *first.UsedBytes || !due.Time.Equal(&first.Time) {
		t.Errorf("got %d bytes as of %s, want the earlier %d as of %s", *due.UsedBytes, due.Time, *first.UsedBytes, first.Time)
	}
	nodetest.Eventually(t, func() error {
		if now := storage(); int64(*now.UsedBytes) < 16*node.KiB || !now.Time.After(first.Time.Time) {
			return fmt.Errorf("got %d bytes as of %s", *now.UsedBytes, now.Time)
		}
		return nil
	})
}
