package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// startAfterAnEviction returns an agent under DiskPressure that has evicted ci/greedy and kept web.
func startAfterAnEviction(t *testing.T, flags ...string) *agenttest.Agent {
	t.Helper()
	a := agenttest.Start(t, nodetest.New(t, node.Config{}), append(flags, halfDisk)...)
	a.Hold("web", "--priority 7 -- hog --memory 32Mi --disk 4Mi")
	agenttest.WantVictim(t, a.Run("greedy", "--namespace ci -- hog --disk 140Mi --fallocate"), "nodefs.available")
	return a
}

// wantKeys checks the spelling of keys, which decoding into a struct does not.
func wantKeys(t *testing.T, objects []map[string]any, keys ...string) {
	t.Helper()
	if len(objects) == 0 {
		t.Errorf("nothing to have the keys %q", keys)
	}
	for _, object := range objects {
		for _, key := range keys {
			if _, ok := object[key]; !ok {
				t.Errorf("no key %q in %v", key, object)
			}
		}
	}
}

func TestListenerServesHealthAndMetricsOnly(t *testing.T) {
	a := startAfterAnEviction(t)
	get := func(path string, code int) string {
		t.Helper()
		response, err := a.Node.HTTPClient("tcp", "127.0.0.1:10290").Get("http://node" + path)
		nodetest.Check(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != code {
			t.Errorf("%s: %s, %v, want %d", path, response.Status, err, code)
		}
		return string(body)
	}

	if health, ready := get("/healthz", 200), get("/readyz", 200); health != "ok" || ready != "ok" {
		t.Errorf("pressure is not ill health, yet: %q and %q", health, ready)
	}
	agenttest.WantText(t, get("/healthz?verbose", 200), "[+]memory ok", "[+]nodefs ok", "[+]runtime/local ok")
	for _, private := range []string{"/stats/summary", "/v1/status", "/v1/history"} {
		get(private, 404)
	}
	metrics := get("/metrics", 200)
	if problems, err := promlint.New(strings.NewReader(metrics)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v, %v", problems, err)
	}
	agenttest.WantText(t, metrics, `evictd_evictions_total{signal="nodefs.available"} 1`, `evictd_evictions_total{signal="memory.available"} 0`,
		`evictd_condition{condition="DiskPressure"} 1`, `evictd_condition{condition="MemoryPressure"} 0`,
		`evictd_available_bytes{signal="memory.available"} `, `evictd_available_inodes{signal="nodefs.inodesFree"} `,
		"\nevictd_available_pids ", `evictd_admission_rejections_total{reason="DiskPressure"} 0`, "\nevictd_pods 1\n")
}

func TestSummaryIsTheKubeletsAndAgreesWithTheKernel(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, "--hostname-override=worker-1")
	a.Hold("web", "--namespace shop -- hog --memory 64Mi --disk 16Mi --fallocate --inodes 100 --pids 20")
	// A report may reuse figures from a moment ago, when the pod was still growing.
	nodetest.Eventually(t, func() error { return compareSummary(t, a) })
}

func compareSummary(t *testing.T, a *agenttest.Agent) (mismatches error) {
	t.Helper()
	n := a.Node
	body, err := a.Get("/stats/summary")
	nodetest.Check(t, err)
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.DisallowUnknownFields()
	var summary v1alpha1.Summary
	nodetest.Check(t, decoder.Decode(&summary))

	if summary.Node.NodeName != "worker-1" || len(summary.Pods) != 1 ||
		summary.Pods[0].PodRef != (v1alpha1.PodReference{Name: "web", Namespace: "shop", UID: a.PodUID("web")}) {
		t.Fatalf("the wrong node or pods: %s", body)
	}
	pod, space := summary.Pods[0], n.Space("/var/lib")
	if pod.Memory == nil || pod.EphemeralStorage == nil || pod.ProcessStats == nil {
		return fmt.Errorf("the pod has not been measured: %s", body)
	}
	near := func(name string, got uint64, want, margin int64) {
		if int64(got) < want-margin || int64(got) > want+margin {
			mismatches = errors.Join(mismatches, fmt.Errorf("%s is %d, want about %d", name, got, want))
		}
	}
	near("the node's free memory", *summary.Node.Memory.AvailableBytes, 512*node.MiB-n.MemoryUsed(), 48*node.MiB)
	near("the node's free bytes", *summary.Node.Fs.AvailableBytes, space.Available, node.MiB)
	near("the node's capacity", *summary.Node.Fs.CapacityBytes, space.Capacity, 0)
	near("the node's free inodes", *summary.Node.Fs.InodesFree, space.InodesFree, 2)
	near("the node's PID limit", uint64(*summary.Node.Rlimit.MaxPID), 1024, 0)
	near("the node's tasks", uint64(*summary.Node.Rlimit.NumOfRunningProcesses), n.PIDsUsed(), 8)
	near("the pod's memory", *pod.Memory.WorkingSetBytes, 72*node.MiB, 12*node.MiB)
	near("the pod's bytes", *pod.EphemeralStorage.UsedBytes, 16*node.MiB, 64*node.KiB)
	near("the pod's inodes", *pod.EphemeralStorage.InodesUsed, 102, 1)
	near("the pod's tasks", *pod.ProcessStats.ProcessCount, 28, 8)
	return mismatches
}

func TestStatusForPeopleAndScripts(t *testing.T) {
	a := startAfterAnEviction(t)
	text := strings.Join(strings.Fields(a.Node.Run(node.Cmd("evictd", "status").As(1000))), " ")
	agenttest.WantText(t, text, "DiskPressure True", "MemoryPressure False", "512Mi hard 100Mi", "hard 120Mi /var/lib", "same device as nodefs", "default/web 7")

	var status map[string]json.RawMessage
	nodetest.Check(t, json.Unmarshal([]byte(a.Node.Run(node.Cmd("evictd", "status", "-o", "json"))), &status))
	for list, keys := range map[string][]string{
		"conditions": {"type", "status"}, "signals": {"signal", "available", "capacity"}, "pods": {"name", "namespace", "uid"},
	} {
		var objects []map[string]any
		nodetest.Check(t, json.Unmarshal(status[list], &objects))
		wantKeys(t, objects, keys...)
	}
}

func TestHistorySurvivesARestart(t *testing.T) {
	a := startAfterAnEviction(t)
	n := a.Node
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "history")), "evict", "ci/greedy", "nodefs.available", "The node was low on resource")
	before := n.Run(node.Cmd("evictd", "history", "-o", "json"))
	var records []map[string]any
	nodetest.Check(t, json.Unmarshal([]byte(before), &records))
	wantKeys(t, records, "time", "action", "name", "namespace", "uid", "signal", "message", "freed", "dryRun")

	a.Stop()
	stored := n.Start(node.Cmd("evictd", "history", "--name=ci/greedy", "-o", "json"))
	if agenttest.WantExit(t, stored, 0, "no agent answers"); stored.Stdout() != before {
		t.Errorf("the history was:\n%s\nand with no agent is:\n%s", before, stored.Stdout())
	}
	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "history", "--state-dir", agenttest.StateDir).As(1000)), 1, "try sudo")
	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "history", "--socket=/run/other.sock")), 1, "none is listening")
	// As after a boot.
	n.Run(node.Cmd("rm", "-r", "/run/evictd"))
	agenttest.Start(t, n)
	if after := n.Run(node.Cmd("evictd", "history", "-o", "json")); after != before {
		t.Errorf("the history was:\n%s\nand is:\n%s", before, after)
	}
}

func TestEmptyListsAreNotNull(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agenttest.Start(t, n)
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "history", "-o", "json")), "[]")
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "status", "-o", "json")), `"pods": []`)
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "check", "-o", "json")), `"warnings": []`)
}

func TestJSONLog(t *testing.T) {
	a := startAfterAnEviction(t, "--log-format=json")
	a.Stop()
	evictions := 0
	for line := range strings.Lines(a.Stderr()) {
		var entry struct {
			Time                    time.Time
			Level, Msg, Pod, Signal string
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Time.IsZero() || entry.Level == "" {
			t.Errorf("not a log entry (%v): %s", err, line)
		}
		if entry.Msg == "evicting a pod" && entry.Pod == "ci/greedy" && entry.Signal == "nodefs.available" {
			evictions++
		}
	}
	if evictions != 1 {
		t.Errorf("the eviction is logged %d times:\n%s", evictions, a.Stderr())
	}
}

func TestVersionAgreesEverywhere(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	var report struct{ Version string }
	nodetest.Check(t, json.Unmarshal([]byte(n.Run(node.Cmd("evictd", "version", "-o", "json"))), &report))
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "version")), "evictd "+report.Version+" (go")
	if value, _ := agenttest.Start(t, n).Metric(`evictd_build_info{version="` + report.Version + `"}`); value != 1 || report.Version == "" {
		t.Errorf("the agent does not report the version %q", report.Version)
	}
}
