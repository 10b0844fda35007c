package agenttest

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/test/node/nodetest"
)

// Status is the agent's status.
type Status struct {
	Conditions []struct {
		Type, Status string
		Since        time.Time
	}
	Signals []Signal
	Pods    []struct {
		Name, Namespace, UID                    string
		Evicting, Protected                     bool
		Memory, EphemeralStorage, Inodes, Tasks *int64
	}
	Sources  []struct{ Name, Error string }
	OOMKills int64
	Warnings []string
	Missing  []struct{ Feature, Cause, Why string }
	Causes   []Cause
}

// Cause is who has been using up a resource.
type Cause struct {
	Signal, Kind, Name, Path string
	Gained                   int64
}

// Signal is one signal of a Status.
type Signal struct {
	Signal, Mount, Device string
	Available, Capacity   *int64
	Thresholds            []struct {
		Kind              string
		Met, Tripped      bool
		MetSince, TripsAt *time.Time
		Reason            *Reason
	}
}

// Reason is the figures behind a choice.
type Reason struct {
	Mount, Verdict  string
	Nobody          bool
	Shortfall, Need int64
	Unowned         *int64
	Ranking         []struct {
		Name, Fate  string
		Usage       *int64
		UsageByKind map[string]int64
	}
}

// Record is one entry of the history.
type Record struct {
	Time                                          time.Time
	Action, Name, Namespace, UID, Signal, Message string
	Freed                                         *int64
	DryRun                                        bool
	GraceSeconds                                  float64
	Reason                                        *Reason
}

// Condition returns "True", "False" or "Unknown".
func (s Status) Condition(name string) string {
	for _, condition := range s.Conditions {
		if condition.Type == name {
			return condition.Status
		}
	}
	return ""
}

// Signal returns the named signal, or the zero value if the node has none such.
func (s Status) Signal(name string) Signal {
	if i := slices.IndexFunc(s.Signals, func(signal Signal) bool { return signal.Signal == name }); i >= 0 {
		return s.Signals[i]
	}
	return Signal{}
}

// Status fetches the status.
func (a *Agent) Status() (status Status) {
	a.t.Helper()
	a.Decode("/v1/status", &status)
	return status
}

// History fetches the history.
func (a *Agent) History() (records []Record) {
	a.t.Helper()
	a.Decode("/v1/history", &records)
	return records
}

// AwaitSettled returns the first record, once it says what was freed.
func (a *Agent) AwaitSettled() (record Record) {
	a.t.Helper()
	nodetest.Eventually(a.t, func() error {
		history := a.History()
		if len(history) == 0 || history[0].Freed == nil {
			return fmt.Errorf("the history does not say what was freed: %+v", history)
		}
		record = history[0]
		return nil
	})
	return record
}

// Evicted returns the names of the evicted pods, in order.
func (a *Agent) Evicted() (names []string) {
	a.t.Helper()
	for _, record := range a.History() {
		if record.Action == "evict" {
			names = append(names, record.Name)
		}
	}
	return names
}

// WantEvicted fails the test unless just these pods have been evicted, in this order.
func (a *Agent) WantEvicted(names ...string) {
	a.t.Helper()
	if got := a.Evicted(); !slices.Equal(got, names) {
		body, _ := a.Get("/v1/history")
		a.t.Fatalf("evicted %q, want %q\n%s", got, names, body)
	}
}

// AwaitCondition waits until a condition has the status.
func (a *Agent) AwaitCondition(name, status string) {
	a.t.Helper()
	nodetest.Eventually(a.t, func() error {
		if got := a.Status().Condition(name); got != status {
			return fmt.Errorf("%s is %s, want %s", name, got, status)
		}
		return nil
	})
}
