//go:build guest

package service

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

// stallNode has a disk larger than its memory, so that a file can be read round and round.
func stallNode(t *testing.T) *nodetest.Node {
	return nodetest.New(t, node.Config{Memory: 256 * node.MiB, Disks: []node.Disk{{Size: node.GiB}}})
}

var stallFlags = []string{"--eviction-hard", "memory.available<20Mi", "--eviction-soft", "memory.stall>5%", "--eviction-soft-grace-period", "memory.stall=4s"}

func TestCauseOfAStallGoesWhileMemoryLooksAvailable(t *testing.T) {
	n := stallNode(t)
	agent := agenttest.Start(t, n, stallFlags[:2]...)
	bystander := agent.Run("bystander", "-- hog --memory 20Mi").WaitOutput("holding")
	thrasher := agent.Run("thrasher", "--priority 100 -- hog --reread 400Mi")
	awaitStall(t, func() string { return n.ReadFile("/sys/fs/cgroup/memory.pressure") })
	if status := agent.Status(); status.Condition("MemoryPressure") != "False" || status.Signal("memory.stall").Signal != "" {
		t.Fatalf("stalls are watched by default, or memory does not look available: %+v", status)
	}
	agent.Stop()

	agent = agenttest.Start(t, n, stallFlags...)
	if status := thrasher.Wait(); status != 137 || !strings.Contains(thrasher.Stderr(), "memory.stall") {
		t.Fatalf("status %d: %s", status, thrasher.Stderr())
	}
	nodetest.Eventually(t, func() error {
		if stall := agent.Status().Signal("memory.stall"); stall.Available == nil || stall.Thresholds[0].Met {
			return errors.New("the stall has not ended")
		}
		return nil
	})
	agent.WantEvicted("thrasher")
	if !bystander.Running() {
		t.Error("the bystander died")
	}
}

func TestStallAgainstAPodsOwnLimitEvictsNothing(t *testing.T) {
	n := stallNode(t)
	agent := agenttest.Start(t, n, stallFlags...)
	agent.Run("bystander", "-- hog --memory 40Mi").WaitOutput("holding")
	limited := agent.Run("limited", "--limit memory=48Mi -- hog --reread 150Mi")
	awaitStall(t, func() string { return n.ReadFile("/sys/fs/cgroup/memory.pressure") })
	nodetest.Throughout(t, 12*time.Second, func() error {
		if len(agent.Evicted()) > 0 || !limited.Running() {
			return errors.New("a pod died")
		}
		return nil
	})
	awaitStall(t, func() string { return n.ReadFile("/sys/fs/cgroup/memory.pressure") })
}

// The kernel refuses triggers at the root of a cgroup namespace, so this test has
// the whole guest, cut down to size by huge pages.
func TestStallOfTheWholeHost(t *testing.T) {
	const settings = "{evictionSoft: {memory.stall: 5%}, evictionSoftGracePeriod: {memory.stall: 4s}}"
	install(t).subtest("under the unit", settings, func(s installed) {
		// While the host itself reclaims, every stall counts. A full cache makes it do so, and so does fragmentation.
		const boost = "/proc/sys/vm/watermark_boost_factor"
		factor := s.read(boost)
		s.Cleanup(func() { s.write(boost, factor) })
		s.write(boost, "0")
		s.write("/proc/sys/vm/drop_caches", "3")

		bystander := s.startPod(podUser, "bystander", "-- hog --memory 20Mi")
		limited := s.startPod(podUser, "limited", "--limit memory=48Mi -- hog --reread 150Mi")
		awaitStall(s.T, func() string { return s.read("/proc/pressure/memory") })
		nodetest.Eventually(s, func() error {
			if strings.Contains(s.metrics(), "evictd_stall_wakeups_total 0\n") {
				return errors.New("the kernel's trigger has not woken the agent")
			}
			return nil
		})
		if status := s.status(); status.Condition("MemoryPressure") != "False" {
			s.Fatalf("a pod at its own limit raised pressure: %+v", status)
		}
		s.write(limited.cgroupFile("cgroup.kill"), "1")

		// Compaction for the huge pages is a real stall, for which the node would refuse the thrasher.
		s.reload("{}")
		const left, hugePage = 400 * node.MiB, 2 * node.MiB
		s.Cleanup(func() { s.write("/proc/sys/vm/nr_hugepages", "0") })
		s.write("/proc/sys/vm/drop_caches", "3")
		s.write("/proc/sys/vm/nr_hugepages", fmt.Sprint((s.available("memory.available")-left)/hugePage))
		file := s.available("memory.available") + 200*node.MiB
		// With read(2), kswapd keeps up, and the kernel reports a stall of only 2 to 5%.
		thrasher := s.startPod(podUser, "thrasher", fmt.Sprint("--priority 100 -- hog --mapped --reread ", file))
		s.reload("%s", settings)
		thrasher.wantEvicted("memory.stall")
		s.awaitEvictions("thrasher")
		bystander.wantRunning()
	})
}

// awaitStall waits until the kernel's ten-second average is above the tests' threshold.
func awaitStall(t *testing.T, pressure func() string) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		var average float64
		text := pressure()
		if _, err := fmt.Sscanf(text, "some avg10=%f", &average); err != nil || average <= 6 {
			return errors.New("no stall: " + text)
		}
		return nil
	})
}
