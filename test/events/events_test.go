// Package events tests the event stream and the hooks through the real binary.
package events

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestMain(m *testing.M) { nodetest.Main(m, node.Agent) }

type event struct {
	Seq                                            uint64
	Type, Name, Signal, Condition, Status, Message string
	Target                                         int64
	Freed                                          *int64
	Reason                                         struct{ Code string }
}

func parse(t *testing.T, text string) (events []event) {
	t.Helper()
	for line := range strings.Lines(text) {
		var e event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		events = append(events, e)
	}
	return events
}

func types(events []event) (types []string) {
	for _, e := range events {
		types = append(types, e.Type)
	}
	return types
}

const tight = "--eviction-hard=memory.available<200Mi"

func evictAGrower(t *testing.T, agent *agenttest.Agent, name string) {
	t.Helper()
	agenttest.WantVictim(t, agent.Run(name, "--request memory=1Mi -- hog --memory max --memory-rate "+agenttest.Pace(128*node.MiB)), "memory.available")
}

func TestEventsAreFollowedFilteredAndResumed(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agent := agenttest.Start(t, n, tight)
	all := n.Start(node.Cmd("evictd", "events", "--follow"))
	chosen := n.Start(node.Cmd("evictd", "events", "-f", "--field-selector", "type=evicted,name!=first"))
	evictAGrower(t, agent, "first")

	seen := parse(t, all.WaitOutput(`"type":"evicted"`).Stdout())
	order := slices.DeleteFunc(types(seen), func(kind string) bool { return !strings.HasPrefix(kind, "evict") && kind != "condition" })
	if !slices.Equal(order, []string{"condition", "evicting", "evicted"}) {
		t.Fatalf("got %+v", seen)
	}
	resumed := parse(t, n.Run(node.Cmd("evictd", "events", "--since", fmt.Sprint(seen[0].Seq))))
	if resumed[0].Seq != seen[1].Seq || !slices.Contains(types(resumed), "evicted") {
		t.Errorf("after the first of %+v came %+v", seen, resumed)
	}

	agent = agent.Restart(tight)
	evictAGrower(t, agent, "second")
	got := parse(t, chosen.WaitOutput("second").Stdout())
	if last := got[len(got)-1]; len(got) > 2 || last.Type != "evicted" || last.Freed == nil || last.Seq <= seen[len(seen)-1].Seq {
		t.Errorf("the filter gave %+v", got)
	}
	all.WaitOutput(`"type":"gap"`).WaitOutput("second")

	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "events", "--field-selector", "type=evictd")), 2, `did you mean "evicted"`)
	if _, err := agent.Get("/v1/events?since=yesterday"); err == nil {
		t.Error("a bad number was taken")
	}
}

func TestStoppedReaderHoldsUpNothingAndIsToldOfTheGap(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agent := agenttest.Start(t, n, tight, "--event-buffer-size=10", "--log-level=warn")
	reader := n.Start(node.Cmd("evictd", "events", "--follow"))
	evictAGrower(t, agent, "first")
	reader.WaitOutput("evicted").Signal(syscall.SIGSTOP)

	// Far more than the socket holds.
	application := fmt.Sprintf(`{"name": %q, "namespace": %[1]q, "qos": "BestEffort"}`, strings.Repeat("x", 250))
	for range 1000 {
		if _, answer := agent.Post(0, "/v1/admit", application); !strings.Contains(answer, "MemoryPressure") {
			t.Fatal(answer)
		}
	}
	evictAGrower(t, agent, "second")
	reader.Signal(syscall.SIGCONT)
	reader.WaitOutput(`"type":"gap"`).WaitOutput("second")
	kept := parse(t, n.Run(node.Cmd("evictd", "events", "--field-selector", "type=refused")))
	if kept = slices.DeleteFunc(kept, func(e event) bool { return e.Type == "gap" }); len(kept) != 10 {
		t.Errorf("the buffer has %d refusals, want 10", len(kept))
	}
}
