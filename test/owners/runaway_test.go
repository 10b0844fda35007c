package owners

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// The idle pods hold enough to end the shortage, and rank first.
func TestWriterToAHostPathIsStoppedAlone(t *testing.T) {
	for _, kind := range []string{"ext4", "xfs", "btrfs"} {
		t.Run(kind, func(t *testing.T) {
			n := newNode(t, kind)
			a := start(t, n)
			idle := []*nodetest.Process{a.Hold("idle-1", "-- hog --disk 60Mi"), a.Hold("idle-2", "-- hog --disk 60Mi")}
			writer := a.Run("writer", "--priority 100 -- hog --disk max --disk-rate "+agenttest.Pace(50*node.MiB)+" --dir "+shared+" --wait-file "+cue).WaitOutput("ready")
			n.Run(node.Cmd("sync", "-f", shared))
			a = a.Restart("--reserve-size=0", "--eviction-hard="+a.Below(signal, 40*node.MiB))
			if watched, _ := a.Metric("evictd_watched_filesystems"); watched != 0 {
				t.Error("a calm node is watched")
			}

			n.WriteFile(cue, "")
			agenttest.WantVictim(t, writer, signal)
			a.AwaitNobody(signal)
			a.WantEvicted("writer")
			agenttest.WantUnharmed(t, idle...)
			if strings.Contains(writer.Stdout(), "no space") {
				t.Error("the disk filled")
			}
			var kept int
			if _, _ = fmt.Sscan(n.Run(node.Cmd("du", "-sm", shared)), &kept); kept < 40 {
				t.Errorf("%d MiB of its files are left", kept)
			}
			agenttest.WantText(t, n.Run(node.Cmd("evictd", "explain", "writer")), "Runaway", "pod default/writer gained", shared+"/hog-")
		})
	}
}

func TestWorkerThatSpillsIsStoppedAndItsPodLives(t *testing.T) {
	n := newNode(t, "ext4")
	const config = "--config=/run/config.yaml"
	n.WriteFile("/run/config.yaml", "runtime: [systemd]\nsystemdPods: [{cgroup: /database}]\nsingleProcessKill: evictable\n")
	// With _exit the status is set before the file is released, which can take longer than the grace.
	n.WriteFile("/run/worker.pl", `use POSIX (); $| = 1; $SIG{TERM} = sub { unlink "`+shared+`/spill"; POSIX::_exit(3) }; sub nap { select undef, undef, undef, 0.02 }
		nap until -e "`+cue+`"; open F, ">", "`+shared+`/spill"; nap while syswrite F, "x" x (1<<20)`)
	a := start(t, n, config)
	database := n.Start(node.Shell(n.JoinScript("database") + `perl -e 'sleep 600' & perl /run/worker.pl || echo worker $?; kill $! && echo the other lived`))
	a.AwaitPods("database")
	a = a.Restart(config, "--reserve-size=0", "--eviction-hard="+a.Below(signal, 200*node.MiB))
	n.WriteFile(cue, "")
	agenttest.WantExit(t, database, 0, "worker 3", "the other lived")
	a.WantEvicted()
	nodetest.Eventually(t, func() error {
		if history := n.Run(node.Cmd("evictd", "history", "--action=kill-process")); !strings.Contains(history, `"perl", was killed`) {
			return fmt.Errorf("the history is:\n%s", history)
		}
		return nil
	})
}

func TestPodsThatAreChargedForOneDirectoryAreToldApart(t *testing.T) {
	n := newNode(t, "ext4")
	a := start(t, n)
	quiet := script(a, "quiet", "--charge "+shared, "echo holding; while :; do echo line >>"+shared+"/log; sleep 0.05; done").WaitOutput("holding")
	writer := a.Run("writer", "--priority 100 --charge "+shared+" -- hog --disk max --disk-rate 50Mi --dir "+shared+" --wait-file "+cue).WaitOutput("ready")
	a = a.Restart("--reserve-size=0", "--eviction-hard="+a.Below(signal, 200*node.MiB))
	n.WriteFile(cue, "")
	agenttest.WantVictim(t, writer, signal)
	a.AwaitNobody(signal)
	a.WantEvicted("writer")
	agenttest.WantUnharmed(t, quiet)
}

func TestWriterOfEmptyFilesIsStopped(t *testing.T) {
	n := nodetest.New(t, node.Config{Disks: []node.Disk{{Inodes: 16384}}})
	n.Run(node.Cmd("mkdir", shared))
	a := start(t, n)
	idle := a.Hold("idle", "-- hog --inodes 3000")
	writer := a.Run("writer", "--priority 100 -- hog --inodes max --inodes-rate 2000 --dir "+shared+" --wait-file "+cue).WaitOutput("ready")
	a = a.Restart("--reserve-size=0", "--eviction-hard="+a.Below("nodefs.inodesFree", 3000))
	n.WriteFile(cue, "")
	agenttest.WantVictim(t, writer, "nodefs.inodesFree")
	a.AwaitNobody("nodefs.inodesFree")
	a.WantEvicted("writer")
	agenttest.WantUnharmed(t, idle)
	if strings.Contains(writer.Stdout(), "no space") {
		t.Error("the inodes ran out")
	}
}

func TestWritesElsewhereDoNotCountAgainstAStorageLimit(t *testing.T) {
	n := newNode(t, "ext4")
	a := startWatching(t, n)
	writer := a.Hold("writer", "--priority 2000000000 --limit ephemeral-storage=8Mi -- hog --disk 32Mi --dir "+shared)
	awaitCause(t, a, "writer", 32, 33)
	status := a.Status()
	if storage := *status.Pods[0].EphemeralStorage; storage > node.MiB || len(status.Warnings) > 0 {
		t.Errorf("its ephemeral storage is %d, with warnings %q", storage, status.Warnings)
	}
	agenttest.WantUnharmed(t, writer)
}
