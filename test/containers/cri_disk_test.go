//go:build daemons

package containers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestCRIDiskHogIsRemovedOnlyIfDisposable(t *testing.T) {
	h := newCRIHost(t)
	bystander := h.hold("bystander", "--disk 1Mi", "evictd/disposable=true")
	growth := "--disk max --disk-rate " + agenttest.Pace(40*node.MiB)
	job, releaseJob := h.waiting("job", growth, "evictd/disposable=true")
	database, releaseDatabase := h.waiting("database", growth)
	a := h.agent()
	free := h.Node.Space("/var/lib").Available
	a = a.Restart(criFlags("--eviction-hard="+criBelow(a, "nodefs.available", 40), "--minimum-container-ttl-duration=0s")...)

	releaseJob()
	h.awaitSandbox(job, daemons.Gone)
	h.awaitFree("/var/lib", free-2*node.MiB)
	if !h.Node.Exists("/run/signals/job/go") {
		t.Error("a host path went with the pod")
	}
	a.AwaitCondition("DiskPressure", "False")

	releaseDatabase()
	h.awaitSandbox(database, "SANDBOX_NOTREADY")
	a.AwaitNobody("nodefs.available")
	nodetest.Throughout(t, time.Second, func() error {
		if state := h.State(database.Containers[0]); state != "exited" {
			return fmt.Errorf("the database is %s", state)
		}
		return nil
	})
	a.WantEvicted("job", "database")
	h.wantRunning(bystander)
	if !h.Node.Exists(h.Status(database.Containers[0]).GetLogPath()) {
		t.Error("the log of a pod that is kept has gone")
	}
}

func TestCRILogHogIsChargedAndItsTailKept(t *testing.T) {
	h := newCRIHost(t)
	writer := h.hold("writer", "--disk 50Mi", "evictd/disposable=true")
	talker := h.hold("talker", "--log 30Mi", "evictd/disposable=true")
	log := h.Status(talker.Containers[0]).GetLogPath()
	h.Node.WriteFile(log+".notes", "not the runtime's")
	free := h.Node.Space("/var/log").Available

	a := h.agent("--root-dir=/var/log", fmt.Sprintf("--eviction-hard=nodefs.available<%d", free+15*node.MiB))
	h.awaitSandbox(talker, daemons.Gone)
	h.awaitFree("/var/log", free+29*node.MiB)
	a.WantEvicted("talker")
	h.wantRunning(writer)
	if h.Node.Exists(log) || !h.Node.Exists(log+".notes") {
		t.Error("want the log removed, and nothing beside it")
	}
	if ranking := a.History()[0].Reason.Ranking; ranking[0].UsageByKind["logs"] < 30*node.MiB {
		t.Errorf("the log is not charged: %+v", ranking)
	}
	var records []struct{ LogTail string }
	a.Decode("/v1/history", &records)
	if tail := records[0].LogTail; !strings.HasSuffix(strings.TrimSpace(tail), "holding") || len(tail) > 4<<10 {
		t.Errorf("want a bounded tail with the last line, got %d bytes: %q", len(tail), tail)
	}
}

// containerd cannot stop a container while another takes every block that is freed.
func TestCRIRecoversFromWritersThatTakeEveryBlock(t *testing.T) {
	h := newCRIHost(t)
	bystander := h.hold("bystander", "")
	hog := h.hold("hog", "--disk 60Mi", "evictd/disposable=true")
	a := h.agent("--dry-run")
	a.AwaitPods("bystander", "hog")
	filler := h.Node.Start(node.Shell("until [ -e /run/stop ]; do cat /dev/zero >>/var/lib/filler || echo full; sleep 0.05; done 2>/dev/null")).WaitOutput("full")

	a = a.Restart(criFlags("--eviction-hard=nodefs.available<20Mi")...)
	a.AwaitPods("bystander")
	h.Node.WriteFile("/run/stop", "")
	agenttest.WantExit(t, filler, 0)
	h.Node.Run(node.Cmd("truncate", "--size=-4M", "/var/lib/filler"))
	h.awaitSandbox(hog, daemons.Gone)
	h.awaitFree("/var/lib", 55*node.MiB)
	h.wantRunning(bystander)
}
