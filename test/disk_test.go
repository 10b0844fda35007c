package test

import (
	"fmt"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// halfDisk is met once about 100Mi of a node's default disk is in use.
const halfDisk = "--eviction-hard=nodefs.available<120Mi"

func TestNobodyDiesForWhatIsNoPods(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, halfDisk)
	first, second := a.Hold("first", "-- hog --disk 1Mi"), a.Hold("second", "-- hog --disk 1Mi")
	n.Run(node.Cmd("hog", "--dir", "/var/lib", "--disk", "150Mi", "--disk-rate", agenttest.Pace(100*node.MiB), "--exit"))

	a.AwaitCondition("DiskPressure", "True")
	if unowned := a.AwaitNobody("nodefs.available").Unowned; unowned == nil || *unowned < 150*node.MiB {
		t.Errorf("the unowned bytes are not given: %v", unowned)
	}
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "status")), "in use on /var/lib belongs to no pod")
	agenttest.WantExit(t, a.Run("newcomer", "-- true"), 75, "DiskPressure")
	a.WantEvicted()
	agenttest.WantUnharmed(t, first, second)
}

func TestLargePodGoesWhateverItsPriority(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{}))
	tiny := a.Hold("tiny", "-- hog --disk 92Ki")
	large := a.Hold("large", "--priority 1000 -- hog --disk 140Mi --fallocate")

	a = a.Restart(halfDisk)
	agenttest.WantVictim(t, large, "nodefs.available")
	a.WantEvicted("large")
	agenttest.WantUnharmed(t, tiny)
	record := a.AwaitSettled()
	if *record.Freed < 139*node.MiB || record.Reason.Mount != "/var/lib" || record.Reason.Shortfall < 20*node.MiB {
		t.Errorf("the record lacks the bytes freed, the mount or the shortfall: %+v, %+v", record, record.Reason)
	}
	if ranking := record.Reason.Ranking; len(ranking) != 2 || ranking[0].Name != "tiny" || ranking[0].Fate == "victim" ||
		ranking[1].Fate != "victim" || ranking[1].UsageByKind["scratch"] < 140*node.MiB {
		t.Errorf("the record lacks the runner-up or the usage by kind: %+v", ranking)
	}
}

func TestPodWithoutStatisticsDoesNotGoBeforeAHog(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	n.Run(node.Cmd("mkdir", "/var/lib/work"))
	unknown := a.Hold("unknown", "--charge /var/lib/work -- hog")
	n.Run(node.Shell("rmdir /var/lib/work; ln -s /var/lib /var/lib/work"))
	greedy := a.Hold("greedy", "--priority 1000 -- hog --disk 140Mi --fallocate")
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "status")), "the storage of default/unknown is unknown")

	a = a.Restart(halfDisk)
	agenttest.WantVictim(t, greedy, "nodefs.available")
	a.WantEvicted("greedy")
	agenttest.WantUnharmed(t, unknown)
	if first := a.History()[0].Reason.Ranking[0]; first.Name != "unknown" || first.Usage == nil || *first.Usage > node.MiB || first.Fate == "victim" {
		t.Errorf("the pod should be ranked by what could be measured of it, and spared: %+v", first)
	}
}

func TestUnlinkedFileIsCharged(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	honest := a.Hold("honest", "-- hog --disk 50Mi")
	hider := a.Hold("hider", "-- hog --disk 80Mi --unlink")

	a = a.Restart(halfDisk)
	agenttest.WantVictim(t, hider, "nodefs.available")
	a.WantEvicted("hider")
	agenttest.WantUnharmed(t, honest)
	if first := a.History()[0].Reason.Ranking[0]; first.UsageByKind["unlinked"] < 80*node.MiB {
		t.Errorf("the file is not charged: %+v", first)
	}
	if left := n.Space("/var/lib").Available; left < 150*node.MiB {
		t.Errorf("only %d bytes are free", left)
	}
}

func TestReclaimGoesOnToTheMinimum(t *testing.T) {
	// Of 200Mi, the threshold is 20Mi and the target 30Mi. Both nodes start with 16Mi free.
	config := node.Config{Disks: []node.Disk{{Size: 200 * node.MiB, Tmpfs: true}}}
	flags := []string{"--eviction-hard=nodefs.available<10%", "--eviction-minimum-reclaim=nodefs.available=5%", "--eviction-pressure-transition-period=0s"}
	t.Run("by evicting", func(t *testing.T) {
		n := nodetest.New(t, config)
		a := agenttest.Start(t, n, "--eviction-hard=")
		var pods []*nodetest.Process
		for i := range 3 {
			pods = append(pods, a.Hold(fmt.Sprint("pod-", i), fmt.Sprintf("--priority %d -- hog --disk 8Mi", i)))
		}
		n.Run(node.Cmd("fallocate", "-l", "160MiB", "/var/lib/filler"))
		a = a.Restart(flags...)
		agenttest.WantVictim(t, pods[1], "nodefs.available")
		a.AwaitCondition("DiskPressure", "False")
		a.WantEvicted("pod-0", "pod-1")
		agenttest.WantUnharmed(t, pods[2])
	})
	t.Run("or status says what is needed", func(t *testing.T) {
		n := nodetest.New(t, config)
		n.Run(node.Cmd("fallocate", "-l", "184MiB", "/var/lib/filler"))
		a := agenttest.Start(t, n, flags...)
		a.AwaitCondition("DiskPressure", "True")
		n.Run(node.Cmd("truncate", "-s", "176MiB", "/var/lib/filler"))
		agenttest.WantText(t, n.Run(node.Cmd("evictd", "status")), "(MET)", "nodefs.available: 6Mi more is needed")
		n.Run(node.Cmd("truncate", "-s", "168MiB", "/var/lib/filler"))
		a.AwaitCondition("DiskPressure", "False")
	})
}

func TestPercentageThresholdStopsAtItsCap(t *testing.T) {
	// Free space on a tmpfs costs nothing, but used space does, so the large disk cannot be
	// filled to 300Gi free. Its threshold shows the cap instead.
	n := nodetest.New(t, node.Config{Disks: []node.Disk{
		{Size: 100 * node.MiB, Tmpfs: true},
		{Path: "/mnt/small", Size: 20 * node.MiB, Tmpfs: true},
		{Path: "/mnt/huge", Size: 4096 * node.GiB, Tmpfs: true},
	}})
	n.Run(node.Cmd("fallocate", "-l", "93MiB", "/var/lib/filler"))
	a := agenttest.Start(t, n, "--filesystem=small=/mnt/small", "--filesystem=huge=/mnt/huge",
		"--eviction-hard=nodefs.available<10%:4Mi,small.available<10%:4Mi,huge.available<10%:20Gi")
	a.AwaitCondition("DiskPressure", "False")
	for signal, want := range map[string]float64{"nodefs": 4 * node.MiB, "small": 2 * node.MiB, "huge": 20 * node.GiB} {
		if got, _ := a.Metric(`evictd_threshold_bytes{kind="hard",signal="` + signal + `.available"}`); got != want {
			t.Errorf("the threshold of %s is %v, want %v", signal, got, want)
		}
	}
	n.Run(node.Cmd("fallocate", "-l", "19MiB", "/mnt/small/filler"))
	a.AwaitCondition("DiskPressure", "True")
}

func TestOnlyPodsOnTheStarvedDeviceAreRanked(t *testing.T) {
	for signal, flag := range map[string]string{"nodefs.available": "--root-dir=/mnt/data", "data.available": "--filesystem=data=/mnt/data"} {
		t.Run(signal, func(t *testing.T) {
			n := nodetest.New(t, node.Config{Disks: []node.Disk{{}, {Path: "/mnt/data", Size: 128 * node.MiB}}})
			a := agenttest.Start(t, n, flag, "--eviction-hard="+signal+"<64Mi")
			elsewhere := a.Hold("elsewhere", "-- hog --disk 100Mi --fallocate")
			writer := a.Run("writer", "--priority 1000 -- hog --dir /mnt/data --unlink --disk max --disk-initial 24Mi --disk-rate "+agenttest.Pace(16*node.MiB))

			agenttest.WantVictim(t, writer, signal)
			a.WantEvicted("writer")
			agenttest.WantUnharmed(t, elsewhere)
			if mount := a.History()[0].Reason.Mount; mount != "/mnt/data" {
				t.Errorf("the record names the mount %q", mount)
			}
		})
	}
}

func TestPodOverItsStorageLimitGoesWithNoPressure(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{}))
	within := a.Hold("within", "--limit ephemeral-storage=40Mi -- hog --disk 32Mi --fallocate")
	over := a.Run("over", "--limit ephemeral-storage=16Mi -- hog --disk 24Mi")

	agenttest.WantExit(t, over, 137, "Pod ephemeral local storage usage exceeds the total limit of containers 16Mi")
	a.WantEvicted("over")
	agenttest.WantUnharmed(t, within)
	if status := a.Status().Condition("DiskPressure"); status != "False" {
		t.Errorf("DiskPressure is %s", status)
	}
}

func TestHealthyNodeWalksNothing(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{}))
	for i := range 3 {
		a.Hold(fmt.Sprint("pod-", i), "-- hog --inodes 20 --disk 64Ki")
	}
	nodetest.Throughout(t, 2*time.Second, func() error {
		if walks, present := a.Metric("evictd_disk_walks_total"); walks != 0 || !present {
			return fmt.Errorf("%v walks, present %t", walks, present)
		}
		return nil
	})
	a.Status()
	if walks, _ := a.Metric("evictd_disk_walks_total"); walks < 3 {
		t.Errorf("the counter misses the walks that status asks for: %v", walks)
	}
}
