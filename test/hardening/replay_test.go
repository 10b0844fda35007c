package hardening

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/recording"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// replay runs on a node of 512 MiB, so that a replay that needs more meets the OOM killer.
func replay(t *testing.T, file string) *nodetest.Process {
	t.Helper()
	n := nodetest.New(t, node.Config{Memory: 512 * node.MiB})
	n.WriteFile("/var/lib/recording", file)
	return n.Start(node.Cmd("evictd", "replay", "/var/lib/recording"))
}

// gzipped returns one member. Several in a row are read as one stream.
func gzipped(t *testing.T, text string) string {
	t.Helper()
	var member strings.Builder
	compressor := gzip.NewWriter(&member)
	_, err := compressor.Write([]byte(text))
	nodetest.Check(t, errors.Join(err, compressor.Close()))
	return member.String()
}

func TestSmallRecordingCannotExhaustMemory(t *testing.T) {
	header, elements := gzipped(t, `{"format":"evictd recording","version":1}`+"\n"), gzipped(t, strings.Repeat("{},", 50_000))
	var accumulating strings.Builder
	for i := range 200 {
		accumulating.WriteString(gzipped(t, fmt.Sprintf(`{"usage":{"%d":{"Disk":{"Devices":[`, i)) + elements + gzipped(t, "{}]}}}}\n"))
	}
	for name, steps := range map[string]string{
		"five million pods":      gzipped(t, `{"pods":[`) + strings.Repeat(elements, 100) + gzipped(t, "{}]}\n"),
		"usage that accumulates": accumulating.String(),
	} {
		t.Run(name, func(t *testing.T) {
			agenttest.WantExit(t, replay(t, header+steps), 2, "/var/lib/recording", "limit of 192 MiB")
		})
	}
}

// fullNode has the most pods that a node holds, with the longest names, and a disk that is short.
func fullNode(now stats.Instant) eviction.Input {
	long, steady := strings.Repeat("n", 249), stats.Trend{Known: true}
	input := eviction.Input{Now: now, Summary: stats.Summary{
		Filesystems: []stats.Filesystem{{Name: "nodefs", Bytes: stats.Reading{Time: now, Available: 99 * node.MiB, Capacity: 81 * node.GiB, Decline: steady}}},
		Pods:        map[string]stats.Pod{},
	}}
	for i := range 4096 {
		uid := fmt.Sprintf("%036d", i)
		input.Pods = append(input.Pods, pod.Pod{Ref: pod.Ref{Name: fmt.Sprint(long, i), Namespace: long, UID: uid}})
		devices := []stats.DeviceUsage{{Bytes: stats.Usage{Time: now, Amount: 20 * node.MiB, Growth: steady}}}
		input.Summary.Pods[uid] = stats.Pod{Disk: stats.Disk{Time: now, Repeated: true, Devices: devices}}
	}
	return input
}

func TestRecordingOfAFullNodeReplays(t *testing.T) {
	settings := &recording.Settings{Policy: eviction.Policy{Thresholds: []eviction.Threshold{
		{Signal: eviction.NodeFsAvailable, Value: eviction.Value{Quantity: 100 * node.MiB}},
	}}}
	recorder := recording.NewRecorder(t.TempDir(), "node", "1.0.0", slog.New(slog.DiscardHandler))
	var state eviction.State
	var path string
	for now := stats.Instant(time.Hour); len(state.Evicting()) == 0 && now < stats.Instant(2*time.Hour); now = now.Add(20 * time.Second) {
		step := recording.Step{Settings: settings, State: state, Input: fullNode(now)}
		state, step.Decision = eviction.Step(settings.Policy, state, step.Input)
		path = recorder.Add(step)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	recorder.Run(ctx)
	file, err := os.ReadFile(path)
	nodetest.Check(t, err)
	agenttest.WantExit(t, replay(t, string(file)), 0, "evict nnn", "exactly the same decisions")
}
