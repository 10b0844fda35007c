package compat

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/stats"
	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// What a captured node and a restored one have in common.
const (
	runDir       = "/run/evictd"
	settingsFile = "/run/settings.yaml"
	chargedDir   = "/var/lib/workspace"
	bootIDFile   = "/proc/sys/kernel/random/boot_id"
	bootID       = "00000000-0000-4000-8000-000000000001\n"
)

// pidBallast is no pod, and meets the soft threshold on PIDs.
var pidBallast = node.Cmd("hog", "--pids", "350", "--pids-initial", "350")

// moment is the captured node's clock when its agent was killed.
type moment struct {
	Booted time.Time     `json:"booted"`
	Now    stats.Instant `json:"now"`
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	check(t, json.Unmarshal(text, &value))
	return value
}

// dataOf returns what a small versioned file holds.
func dataOf[T any](t *testing.T, file []byte) T {
	t.Helper()
	return decode[struct{ Data T }](t, file).Data
}

// plant gives a node the files that a scene has beneath a directory.
func plant(t *testing.T, n *nodetest.Node, release Release, scene, dir string) {
	t.Helper()
	check(t, fs.WalkDir(release, scene+"/node"+dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			n.WriteFile(strings.TrimPrefix(name, scene+"/node"), string(release.Read(name)))
		}
		return err
	}))
}

// inCgroup calls use with a pod's cgroup in the node, which it makes if need be.
func inCgroup(t *testing.T, n *nodetest.Node, path string, use func(*cgroups.Group) error) {
	t.Helper()
	check(t, n.Do(func() error {
		hierarchy, err := cgroups.Detect(cgroups.DefaultMount)
		if err != nil {
			return err
		}
		slice, err := hierarchy.Create("/evictd.slice")
		if err != nil {
			return err
		}
		defer slice.Close()
		group, err := hierarchy.Create(path)
		if err != nil {
			return err
		}
		defer group.Close()
		return use(group)
	}))
}

// restored is the node of the mid-eviction scene, with today's agent.
type restored struct {
	*agenttest.Agent
	// pods has a process for each that was live, by name.
	pods map[string]*nodetest.Process
	// shift is how much later this node seems to have booted than the captured one.
	shift time.Duration
}

// restore starts the agent in the captured boot, some time after the release's agent was killed.
func restore(t *testing.T, n *nodetest.Node, release Release, after time.Duration) restored {
	t.Helper()
	if _, err := n.Node.Run(node.Cmd("unshare", "--time", "true")); err != nil {
		nodetest.Skip(t, fmt.Errorf("cannot make a time namespace: %w", err))
	}
	check(t, n.Override(bootIDFile, bootID))
	plant(t, n, release, "mid-eviction", "")
	n.Run(node.Shell("install -d -o 1000 " + chargedDir + "; fallocate -l 1M " + chargedDir + "/data"))

	r := restored{pods: map[string]*nodetest.Process{}}
	for _, pod := range decode[agenttest.Status](t, release.Read("mid-eviction/status.json")).Pods {
		cgroup := dataOf[struct{ Cgroup string }](t, release.Read("mid-eviction/node"+runDir+"/*/pods/"+pod.UID+".json")).Cgroup
		inCgroup(t, n, cgroup, func(*cgroups.Group) error { return nil })
		r.pods[pod.Name] = n.Start(node.Shell(fmt.Sprintf(
			"for dir in $(find /sys/fs/cgroup -path '*%s'); do echo $$ >$dir/cgroup.procs; done; exec hog --ignore-term", cgroup))).WaitOutput("holding")
	}

	then := decode[moment](t, release.Read("mid-eviction/moment.json"))
	offset := then.Now.Add(after).Sub(stats.Now()).Truncate(time.Second)
	r.shift = stats.Instant(0).Wall().Add(-offset).Sub(then.Booted)
	r.Agent = agenttest.StartAs(t, n, "unshare", "--time", "--fork", fmt.Sprintf("--monotonic=%d", offset/time.Second), "evictd", "--config", settingsFile)
	return r
}
