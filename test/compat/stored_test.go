package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func fetch(a *agenttest.Agent, route string) (answer json.RawMessage) {
	a.Decode(route, &answer)
	return answer
}

// The checkpoint is judged by what the agent does, as the JSON of the core's state is private.
func TestAgentCarriesOnFromAReleasesCrash(t *testing.T) {
	EachRelease(t, func(t *testing.T, release Release) {
		// After a minute unwatched, a soft threshold's grace would start afresh.
		const down = 15 * time.Second
		n := nodetest.New(t, node.Config{})
		n.Start(pidBallast).WaitOutput("holding")
		a := restore(t, n, release, down)

		// The history file, and the checkpoint's records: one unsaved and one under way.
		WantWhole(t, release.Read("mid-eviction/history.json"), fetch(a.Agent, "/v1/history"))
		// The pods' records, the reservation, and the change of the drain that was waiting.
		WantWhole(t, release.Read("mid-eviction/status.json"), fetch(a.Agent, "/v1/status"),
			".version", ".cgroups", ".signals", ".sources", ".warnings", ".unowned", ".conditions[].since", ".conditions[].clearsAt",
			".pods[].memory", ".pods[].ephemeralStorage", ".pods[].inodes", ".pods[].tasks")

		before, now := decode[agenttest.Status](t, release.Read("mid-eviction/status.json")), a.Status()
		carriedOn := func(timer string, was, is *time.Time) {
			if was == nil || is == nil || is.Sub(was.Add(a.shift)).Abs() > down/2 {
				t.Errorf("%s began at %v, and now at %v in a boot that is %s later", timer, was, is, a.shift)
			}
		}
		for i, condition := range before.Conditions {
			carriedOn(condition.Type, &condition.Since, &now.Conditions[i].Since)
		}
		carriedOn("the soft threshold's grace", before.Signal("pid.available").Thresholds[0].MetSince, now.Signal("pid.available").Thresholds[0].MetSince)

		nodetest.Eventually(t, func() error {
			if keeper := a.Status().Pods[0]; keeper.EphemeralStorage == nil || *keeper.EphemeralStorage < node.MiB {
				return fmt.Errorf("%s is not charged with %s", keeper.Name, chargedDir)
			}
			return nil
		})
		if !n.Exists(a.Scratch("keeper") + "/work") {
			t.Error("a live pod has lost its scratch directory")
		}
		agenttest.WantUnharmed(t, a.pods["keeper"])
		if !a.pods["lingerer"].Running() {
			t.Error("the victim has lost the rest of its grace")
		}
	})
}

func TestReleasesTimersRunOutWhileTheAgentIsDown(t *testing.T) {
	EachRelease(t, func(t *testing.T, release Release) {
		a := restore(t, nodetest.New(t, node.Config{}), release, 2*time.Hour)
		if status := a.pods["lingerer"].Wait(); status != 137 {
			t.Errorf("the victim ended with %d, want it killed", status)
		}
		a.AwaitPods("keeper")
		a.WantEvicted("writer", "unwanted", "lingerer")
		a.AwaitCondition("DiskPressure", "False")
		agenttest.WantUnharmed(t, a.pods["keeper"])
	})
}

func TestReleasesStateDirectoryOpensWholeAfterAReboot(t *testing.T) {
	EachRelease(t, func(t *testing.T, release Release) {
		start := func(scene string) *agenttest.Agent {
			n := nodetest.New(t, node.Config{})
			plant(t, n, release, scene, agenttest.StateDir)
			a := agenttest.Start(t, n)
			lines := bytes.Split(bytes.TrimSpace(release.Read(scene+"/node"+agenttest.StateDir+"/history.jsonl")), []byte("\n"))
			WantWhole(t, fmt.Appendf(nil, "[%s]", bytes.Join(lines, []byte(","))), fetch(a, "/v1/history"), "[].version")
			return a
		}
		start("cluster")
		status := decode[map[string]json.RawMessage](t, fetch(start("mid-eviction"), "/v1/status"))
		WantWhole(t, dataOf[json.RawMessage](t, release.Read("mid-eviction/node"+agenttest.StateDir+"/drain.json")), status["drained"])
	})
}

func TestPodThatAReleaseFrozeIsThawed(t *testing.T) {
	EachRelease(t, func(t *testing.T, release Release) {
		n := nodetest.New(t, node.Config{})
		file := release.Glob("frozen/node" + runDir + "/frozen/*")[0]
		mark := dataOf[struct {
			Cgroup string
			ID     uint64
		}](t, release.Read(file))
		var id uint64
		inCgroup(t, n, mark.Cgroup, func(group *cgroups.Group) (err error) {
			if id, err = group.ID(); err != nil {
				return err
			}
			return group.Freeze()
		})
		// The kernel chooses a cgroup's identity, so that one figure cannot be as it was stored.
		n.WriteFile(strings.TrimPrefix(file, "frozen/node"), strings.Replace(string(release.Read(file)), fmt.Sprint(":", mark.ID), fmt.Sprint(":", id), 1))

		agenttest.Start(t, n)
		var frozen bool
		inCgroup(t, n, mark.Cgroup, func(group *cgroups.Group) (err error) {
			frozen, err = group.Frozen()
			return err
		})
		if frozen {
			t.Error("the pod stays frozen")
		}
	})
}

// What is decided again may differ, and so may the way in which verdicts are told.
func TestReleasesRecordingsReplayToTheirEnd(t *testing.T) {
	type replay struct {
		Node, Agent string
		From, To    time.Time
		Steps, Gaps int
		Truncated   bool
		Warnings    []string
		Recorded    []struct {
			Time time.Time
			Kind string
			Pod  map[string]string
		}
	}
	EachRelease(t, func(t *testing.T, release Release) {
		read := func(text []byte) replay {
			r := decode[replay](t, text)
			for i := range slices.Backward(r.Recorded) {
				if r.Recorded[i].Kind == "verdict" {
					r.Recorded = slices.Delete(r.Recorded, i, i+1)
				}
			}
			return r
		}
		n := nodetest.New(t, node.Config{})
		for _, file := range release.Glob("*/node" + agenttest.StateDir + "/recordings/*") {
			scene, _, _ := strings.Cut(file, "/")
			want, err := json.Marshal(read(release.Read(scene + "/replay-" + strings.TrimSuffix(path.Base(file), ".jsonl.gz") + ".json")))
			check(t, err)
			n.WriteFile("/run/recording", string(release.Read(file)))
			WantWhole(t, want, read([]byte(n.Run(node.Cmd("evictd", "replay", "-o", "json", "/run/recording")))))
		}
	})
}
