// Package replay tests "evictd replay" on recordings that the real agent makes.
package replay

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestMain(m *testing.M) { nodetest.Main(m, node.Agent) }

type event struct {
	Time         time.Time
	Kind, Text   string
	Pod          struct{ Name string }
	Hypothetical bool
}

type result struct {
	Steps              int
	Exact, Truncated   bool
	PartedAt           *time.Time
	Recorded, Replayed []event
}

func evictions(events []event) []event {
	return slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.Kind != "evict" })
}

func TestReplayOfARealEviction(t *testing.T) {
	const settings = "--eviction-hard=memory.available<150Mi"
	n := nodetest.New(t, node.Config{})
	agent := agenttest.Start(t, n, settings)
	agent.Hold("bystander", "-- hog --memory 20Mi")
	agenttest.WantVictim(t, agent.Run("grower", "-- hog --memory max --memory-rate "+agenttest.Pace(128*node.MiB)), "memory.available")
	var records []struct{ Recording string }
	nodetest.Eventually(t, func() error {
		if agent.Decode("/v1/history", &records); len(records) != 1 || records[0].Recording == "" {
			return errors.New("the eviction names no recording")
		}
		return nil
	})
	agent.Stop()
	path := records[0].Recording

	run := func(status int, args ...string) string {
		t.Helper()
		process := n.Start(node.Cmd(append([]string{"evictd", "replay"}, args...)...))
		agenttest.WantExit(t, process, status)
		return process.Stdout() + process.Stderr()
	}
	replay := func(args ...string) (r result) {
		t.Helper()
		if err := json.Unmarshal([]byte(run(0, append(args, "-o", "json")...)), &r); err != nil {
			t.Fatal(err)
		}
		return r
	}

	whole := replay(path)
	if got := evictions(whole.Replayed); !whole.Exact || whole.Truncated || len(got) != 1 || got[0].Pod.Name != "grower" {
		t.Fatalf("with the recorded settings: %+v", whole)
	}
	agenttest.WantText(t, run(0, path, settings), "evict default/grower", "exactly the same decisions")

	earlier := replay(path, "--eviction-hard=memory.available<250Mi")
	if got := evictions(earlier.Replayed); earlier.Exact || earlier.PartedAt == nil || len(got) == 0 || got[0].Pod.Name != "grower" ||
		!got[0].Time.Before(evictions(whole.Recorded)[0].Time) {
		t.Errorf("with a higher threshold: %+v", earlier)
	}
	later := run(0, path, "--eviction-hard=memory.available<10Mi")
	agenttest.WantText(t, later, "They part at", "hypothetical")
	if strings.Count(later, "evict default/") != 1 {
		t.Errorf("with a threshold that was never reached:\n%s", later)
	}

	agenttest.WantExit(t, n.Start(node.Cmd("sh", "-c", `head -c $(($(wc -c <"$0") / 2)) "$0" >/tmp/half`, path)), 0)
	if half := replay("/tmp/half"); !half.Exact || !half.Truncated || half.Steps == 0 || half.Steps >= whole.Steps {
		t.Errorf("half of %d steps: %+v", whole.Steps, half)
	}
	n.Run(node.Cmd("sh", "-c", `gzip -dc "$0" | sed '1s/"version":1/"version":99/' | gzip >/tmp/newer`, path))
	agenttest.WantText(t, run(2, "/tmp/newer"), "/tmp/newer", "99")
	agenttest.WantText(t, run(2, agenttest.StateDir+"/history.jsonl"), "history.jsonl: it is not a recording")
}
