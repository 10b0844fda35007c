//go:build daemons

package containers

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func (h engineHost) awaitFree(bytes int64) {
	h.t.Helper()
	nodetest.Eventually(h.t, func() error {
		if free := h.Node.Space("/var/lib").Available; free < bytes {
			return fmt.Errorf("%d bytes are free, want %d", free, bytes)
		}
		return nil
	})
}

func TestDockerStorageLimitRemovesOnlyTheDisposable(t *testing.T) {
	onEngines(t, scope{contact: true}, func(t *testing.T, h engineHost) {
		const limited = "--label evictd/limit.ephemeral-storage=4Mi "
		h.hold("labelled", limited+"--label evictd/disposable --volume /data", "--dir /data --disk 8Mi")
		h.hold("ci-1", limited, "--disk 16Mi")
		h.hold("auto", limited+"--rm --volume /data", "--dir /data --disk 16Mi")
		h.hold("kept", limited, "--disk 8Mi")
		h.CLI("pause", "kept")
		h.hold("database", limited+"--volume tables:/data", "--dir /data --disk 8Mi")
		labelled, auto, free := h.volumeOf("labelled"), h.volumeOf("auto"), h.Node.Space("/var/lib").Available

		a := h.agent("--disposable-containers=ci-*")
		awaitEngineVictims(t, a, "labelled", "ci-1", "auto", "kept")
		for _, name := range []string{"labelled", "ci-1", "auto"} {
			h.WaitState(name, daemons.Gone)
		}
		h.WaitState("kept", "exited")
		h.awaitFree(free + 30*node.MiB)
		h.wantData(labelled, 8)
		nodetest.Eventually(t, func() error {
			if h.Node.Exists(auto) {
				return fmt.Errorf("--rm left %s", auto)
			}
			return nil
		})
		h.wantState("running", "database")
		if strings.Contains(a.Stderr(), "cannot clear away") {
			t.Errorf("the agent complains:\n%s", a.Stderr())
		}
	})
}

func TestDockerKeptWriterIsStoppedAndNoBystanderFollows(t *testing.T) {
	onEngines(t, scope{}, func(t *testing.T, h engineHost) {
		h.hold("small", "--rm", "--disk 1Mi")
		h.hold("steady", "", "--disk 24Mi")
		release := h.waiting("writer", "--volume spool:/data", "--dir /data --disk 400Mi --disk-rate "+agenttest.Pace(30*node.MiB))
		a := h.agent(h.diskBelow(30))
		a.AwaitPods("small", "steady", "writer")

		release()
		awaitEngineVictims(t, a, "writer")
		h.WaitState("writer", "exited")
		a.AwaitNobody("nodefs.available")
		nodetest.Throughout(t, time.Second, func() error {
			if evicted := a.Evicted(); len(evicted) != 1 {
				return fmt.Errorf("evicted %q", evicted)
			}
			return nil
		})
		h.wantState("running", "small", "steady")
		h.wantData(h.volumeOf("writer"), 20)
	})
}

func TestDockerRanksOnlyThePodsOnTheFullDevice(t *testing.T) {
	eachEngine(t, scope{}, func(t *testing.T, e engine) {
		volumes := e.root + "/volumes"
		h := e.host(t, node.Disk{}, node.Disk{Path: volumes, Size: 64 * node.MiB})
		h.hold("elsewhere", "--rm", "--disk 48Mi")
		h.hold("filler", "--rm --label evictd/priority=1000 --volume /data", "--dir /data --disk 32Mi")

		a := h.agent("--filesystem=volumes="+volumes, "--eviction-hard=volumes.available<32Mi")
		awaitEngineVictims(t, a, "filler")
		a.AwaitCondition("DiskPressure", "False")
		h.wantState("running", "elsewhere")
		record := a.History()[0]
		for _, rank := range record.Reason.Ranking {
			if rank.Name == "elsewhere" && rank.Usage != nil && *rank.Usage > 0 {
				t.Errorf("a pod is charged for another device: %+v", rank)
			}
		}
		if record.Signal != "volumes.available" {
			t.Errorf("the signal is %s", record.Signal)
		}
	})
}

func TestDockerLayoutIsFollowed(t *testing.T) {
	eachEngine(t, scope{}, func(t *testing.T, e engine) {
		h := e.host(t, node.Disk{}, node.Disk{Path: "/mnt/moved"})
		a := h.agent()
		await := func(mount string) {
			t.Helper()
			nodetest.Eventually(t, func() error {
				if got := a.Status().Signal("imagefs.available").Mount; !strings.HasPrefix(got, mount) {
					return fmt.Errorf("imagefs is on %q, want %s", got, mount)
				}
				return nil
			})
		}
		await("/var/lib")
		h.Stop()
		moved := daemons.DockerConfig{Root: "/mnt/moved/engine", Containerd: h.Containerd}
		if h.has(containerdStore) { // Its data root has no images.
			h.Containerd.Stop()
			moved = daemons.DockerConfig{Containerd: daemons.StartContainerd(t, h.Node, daemons.ContainerdConfig{Root: "/mnt/moved/containerd"})}
		}
		e.start(t, h.Node, moved)
		await("/mnt/moved")
	})
}

func TestStoppedDatabaseSurvivesAFullDisk(t *testing.T) {
	onEngines(t, scope{}, func(t *testing.T, h engineHost) {
		h.hold("database", "--volume /data", "--dir /data --disk 16Mi --exit")
		h.hold("job", "--label evictd/disposable --volume results:/data", "--dir /data --disk 8Mi --exit")
		h.WaitState("database", "exited")
		h.WaitState("job", "exited")
		tables, results := h.volumeOf("database"), h.volumeOf("job")

		a := h.agent(h.diskBelow(-50), "--minimum-image-ttl-duration=0s", "--collect-local-images")
		h.WaitState("job", daemons.Gone) // So the collector has been at work.
		a.AwaitNobody("nodefs.available")
		h.wantState("exited", "database")
		h.wantData(tables, 16)
		h.wantData(results, 8)
		if !h.HasImage(daemons.HogImage) {
			t.Error("the database's image is gone")
		}
	})
}

func TestDockerLogHogIsChargedAndItsTailKept(t *testing.T) {
	onEngines(t, scope{contact: true}, func(t *testing.T, h engineHost) {
		h.hold("bystander", "--rm", "--disk 2Mi")
		options := "--rm"
		if h.Name == "docker" {
			options += " --log-opt max-size=5m --log-opt max-file=10"
		}
		h.script("chatty", options, `yes "$(printf %01000d 0)" | head -n 24000; printf 'last \033[2Jwords\n'; exec sleep 600`)
		nodetest.Eventually(t, func() error {
			// Podman fails on a line that conmon has only begun to write.
			last, err := h.TryCLI("logs", "--tail", "1", "chatty")
			if err == nil && !strings.Contains(last, "words") {
				return fmt.Errorf("the log ends in %.40q", last)
			}
			return err
		})
		free := h.Node.Space("/var/lib").Available

		a := h.agent(h.diskBelow(-10))
		awaitEngineVictims(t, a, "chatty")
		h.WaitState("chatty", daemons.Gone)
		h.awaitFree(free + 22*node.MiB)
		a.AwaitCondition("DiskPressure", "False")
		h.wantState("running", "bystander")
		if rank := a.History()[0].Reason.Ranking[0]; rank.Name != "chatty" || rank.UsageByKind["logs"] < 22*node.MiB {
			t.Errorf("the logs are not charged: %+v", rank)
		}

		tailFor := func(user int) string {
			var records []struct{ LogTail string }
			nodetest.Check(t, json.Unmarshal([]byte(h.Node.Run(node.Cmd("evictd", "history", "-o", "json", "--socket", agenttest.Socket).As(user))), &records))
			return records[0].LogTail
		}
		nodetest.Eventually(t, func() error {
			if tail := tailFor(0); !strings.HasSuffix(tail, "0\nlast \033[2Jwords\n") || len(tail) > 4<<10 {
				return fmt.Errorf("the tail is %q", tail)
			}
			return nil
		})
		if tail := tailFor(1000); tail != "" {
			t.Errorf("a user is shown %q", tail)
		}
	})
}
