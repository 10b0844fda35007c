//go:build daemons

package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/stats"
	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// The tests here bring an agent to the moments that are worth keeping, and keep its files.

const midEvictionSettings = `evictionHard: {nodefs.available: 100Mi, memory.available: 20Mi}
evictionSoft: {memory.available: 250Mi, pid.available: 700}
evictionSoftGracePeriod: {memory.available: 1ms, pid.available: 1h}
evictionMaxPodGracePeriod: -1
evictionPressureTransitionPeriod: 1h
quotas: [{user: 1000, pods: 5, memory: 1Gi}, {namespace: ci, pods: 5, hostPorts: 5}]
quotaReservationPeriod: 1h
reserveSize: 0
`

const awaitedPod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "awaited", "namespace": "ci"}, "spec": {"containers": [{
  "name": "main", "image": "web", "ports": [{"containerPort": 80, "hostPort": 8080}],
  "resources": {"requests": {"memory": "64Mi", "ephemeral-storage": "1Mi"}}}]}}`

func TestCaptureInMidEviction(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	check(t, n.Override(bootIDFile, bootID))
	n.WriteFile(settingsFile, midEvictionSettings)
	n.WriteFile("/run/awaited.json", awaitedPod)
	n.Run(node.Cmd("install", "-d", "-o", "1000", chargedDir))
	a := agenttest.Start(t, n, "--config", settingsFile)

	// Pressure refuses new pods, so all come first.
	keeper := agenttest.RunCommand("keeper", "--namespace ci --priority 100 --grace-period 45s --charge "+chargedDir+
		" --request memory=32Mi,ephemeral-storage=8Mi --limit memory=128Mi,ephemeral-storage=16Mi -- sh -c")
	keeper.Args = append(keeper.Args, "echo unsaved work >$TMPDIR/work; exec hog")
	n.Start(keeper.As(1000)).WaitOutput("holding")
	writer := a.Run("writer", "-- hog --wait-signal --disk 150Mi --fallocate").WaitOutput("ready")
	lingerer := a.Run("lingerer", "--priority -5 --grace-period 1h -- hog --wait-signal --memory 250Mi --ignore-term").WaitOutput("ready")
	a.Hold("unwanted", "-- hog")
	n.Run(node.Cmd("evictd", "admit", "--strict", "-f", "/run/awaited.json"))

	writer.Signal(syscall.SIGUSR1)
	agenttest.WantVictim(t, writer, "nodefs.available")
	a.AwaitSettled()
	awaitRecordings(t, n)
	if code, answer := a.Post(0, "/v1/drain", ""); code != 200 {
		t.Fatal(answer)
	}

	// What the state directory does not take waits in the run directory.
	for _, file := range []string{"history.jsonl", "drain.json"} {
		nodetest.Eventually(t, func() error { return errorUnless(n.Exists(agenttest.StateDir+"/"+file), "no "+file) })
		check(t, n.MountReadOnly(agenttest.StateDir+"/"+file))
	}
	a.Post(0, "/v1/undrain", "")
	n.Run(node.Cmd("evictd", "evict", "unwanted"))

	lingerer.Signal(syscall.SIGUSR1)
	lingerer.WaitOutput("got SIGTERM")
	n.Start(pidBallast).WaitOutput("holding")
	a.AwaitCondition("PIDPressure", "True")
	a.AwaitPods("keeper", "lingerer")
	awaitRecordings(t, n)
	checkpoint := node.Shell("cat /run/evictd/*/checkpoint.json")
	before := n.Run(checkpoint)
	nodetest.Eventually(t, func() error { return errorUnless(n.Run(checkpoint) != before, "no later checkpoint") })
	a.WantEvicted("writer", "unwanted", "lingerer")

	for _, report := range []string{"status", "history"} {
		keep(t, "mid-eviction/"+report+".json", []byte(n.Run(node.Cmd("evictd", report, "-o", "json"))))
	}
	crash(a)
	clock, err := json.Marshal(moment{stats.Instant(0).Wall().UTC(), stats.Now()})
	check(t, err)
	keep(t, "mid-eviction/moment.json", clock)
	keepFiles(t, n, "mid-eviction", settingsFile, agenttest.StateDir, runDir)
}

// The agent freezes a writer that would fill the disk while a victim lingers in its grace.
func TestCaptureWithAFrozenPod(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, "--eviction-hard=nodefs.available<0%", "--eviction-soft=nodefs.available<100Mi",
		"--eviction-soft-grace-period=nodefs.available=1ms", "--eviction-max-pod-grace-period=-1", "--reserve-size=0")
	writer := a.Run("writer", "--priority 50 -- hog --wait-signal --disk 55Mi --disk-rate 30Mi --fallocate").WaitOutput("ready")
	mark := runDir + "/frozen/" + a.PodUID("writer") + ".json"
	size := n.Space("/var/lib").Available - 60*node.MiB
	a.Run("lingerer", fmt.Sprintf("--grace-period 1h -- hog --disk %[1]d --disk-initial %[1]d --fallocate --ignore-term", size)).WaitOutput("got SIGTERM")
	writer.Signal(syscall.SIGUSR1)
	nodetest.Eventually(t, func() error { return errorUnless(n.Exists(mark), "the writer is not frozen") })
	crash(a)
	keepFiles(t, n, "frozen", mark)
}

const growingPod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "leaker"}, "spec": {"hostNetwork": true,
  "containers": [{"name": "main", "image": "` + daemons.HogImage + `", "volumeMounts": [{"name": "cues", "mountPath": "/cues"}],
    "args": ["--memory", "200Mi", "--memory-rate", "100Mi", "--wait-file", "/cues/go"]}],
  "volumes": [{"name": "cues", "hostPath": {"path": "/run/cues", "type": "DirectoryOrCreate"}}]}}`

// A victim stays on the list for as long as the API server is down.
func TestCaptureInACluster(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	cluster := daemons.StartCluster(t, n, daemons.ClusterConfig{})
	cluster.Containerd.Load(daemons.Image{Name: "localhost/unused:1", Layers: []daemons.Layer{{Size: node.MiB}}})
	cluster.Apply(growingPod)
	cluster.WaitReady("leaker")
	limit, err := n.MemoryLimit()
	check(t, err)
	a := agenttest.Start(t, n, "--runtime=kubernetes", "--kubeconfig="+daemons.AdminKubeconfig, "--reserve-size=0",
		"--container-runtime-endpoint=unix://"+daemons.ContainerdSocket, "--minimum-image-ttl-duration=0s",
		fmt.Sprintf("--eviction-hard=allocatableMemory.available<%d", limit-128*node.MiB))
	a.AwaitPods("leaker")
	n.Run(node.Cmd("evictd", "gc"))

	cluster.APIServer.Kill()
	n.WriteFile("/run/cues/go", "")
	for _, wanted := range [][2]string{{"history.jsonl", "remove-image"}, {"history.jsonl", "logTail"}, {"images.json", "evicted"}} {
		nodetest.Eventually(t, func() error {
			stored, _ := n.Node.ReadFile(agenttest.StateDir + "/" + wanted[0])
			return errorUnless(strings.Contains(stored, wanted[1]), fmt.Sprintf("%s has no %s: %s", wanted[0], wanted[1], stored))
		})
	}
	awaitRecordings(t, n)
	crash(a)
	keepFiles(t, n, "cluster", agenttest.StateDir, runDir+"/*/checkpoint.json")
}

func errorUnless(holds bool, complaint string) error {
	if holds {
		return nil
	}
	return errors.New(complaint)
}

func crash(a *agenttest.Agent) {
	a.Signal(syscall.SIGKILL)
	a.Wait()
}

// awaitRecordings waits until there are recordings, and each has a step to replay.
func awaitRecordings(t *testing.T, n *nodetest.Node) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		output, err := n.Node.Run(node.Shell("for file in " + agenttest.StateDir + "/recordings/*; do evictd replay -o json $file; done"))
		return errors.Join(err, errorUnless(strings.Contains(output, `"truncated": false`), "no recording has ended"))
	})
}

// keepFiles keeps the files at or beneath the patterns under their paths in the node, and what
// the release makes of each recording.
func keepFiles(t *testing.T, n *nodetest.Node, scene string, patterns ...string) {
	t.Helper()
	for file := range strings.FieldsSeq(n.Run(node.Shell("find " + strings.Join(patterns, " ") + " -type f ! -name '.*'"))) {
		keep(t, scene+"/node"+file, []byte(n.ReadFile(file)))
		if name, isRecording := strings.CutSuffix(path.Base(file), ".jsonl.gz"); isRecording {
			keep(t, scene+"/replay-"+name+".json", []byte(n.Run(node.Cmd("evictd", "replay", "-o", "json", file))))
		}
	}
}
