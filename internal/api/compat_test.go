package api

import (
	"encoding/json"
	"testing"

	"github.com/evictd/evictd/internal/admit"
	jobs "github.com/evictd/evictd/internal/admit/queue"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
	"github.com/evictd/evictd/test/compat"
)

func TestKeysOfRoutesAreStillOffered(t *testing.T) {
	compat.Offers(t, "keys-of-routes", compat.Keys(map[string]any{
		"GET /v1/status":          inspect.Status{},
		"GET /v1/history":         []journal.Record{},
		"GET /v1/explain":         inspect.Explanation{},
		"GET /v1/events":          events.Event{},
		"GET /v1/drain":           admit.Drain{},
		"GET /v1/evictions/{uid}": evictor.Departure{},
		"POST /v1/evictions":      evictor.Receipt{},
		"POST /v1/evictions body": evictor.Order{},
		"POST /v1/gc":             collectLine{},
		"POST /v1/gc body":        collectRequest{},
		"POST /v1/admit":          admit.Admission{},
		"POST /v1/admit body":     admit.Application{},
		"POST /v1/pods":           admit.Started{},
		"POST /v1/pods body":      admit.StartRequest{},
		"POST /v1/queue":          jobs.Place{},
		"POST /v1/queue body":     admit.QueueRequest{},
		"POST /v1/pods/{uid}/end": admit.Ended{},
		"a failure":               apierror.Error{},
	}))
}

func keysFilled(path string, value any) (lines []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			lines = append(lines, keysFilled(path+"."+key, inner)...)
		}
	case []any:
		for _, item := range value {
			lines = append(lines, keysFilled(path+"[]", item)...)
		}
	case nil:
	default:
		lines = []string{path}
	}
	return lines
}

// The type is the kubelet's, so what counts is which of its keys the agent fills.
func TestKeysOfTheSummaryAreStillOffered(t *testing.T) {
	now := stats.Now()
	reading, usage := stats.Reading{Time: now, Available: 1, Capacity: 2}, stats.Usage{Time: now, Amount: 1}
	summary := stats.Summary{Memory: reading, Allocatable: reading, PIDs: reading, Pods: map[string]stats.Pod{"uid": {
		Memory: usage, Tasks: usage, Disk: stats.Disk{Time: now, Parts: []stats.Part{
			{Kind: stats.KindLayer, Name: "app"}, {Kind: stats.KindLogs, Name: "app"}, {Kind: stats.KindVolume, Name: "data"},
		}},
	}}}
	for _, name := range []string{"nodefs", "imagefs", "containerfs"} {
		summary.Filesystems = append(summary.Filesystems, stats.Filesystem{Name: name, Bytes: reading, Inodes: reading})
	}
	entry := runtime.Entry{Pod: pod.Pod{Ref: pod.Ref{UID: "uid"}, Limits: pod.Resources{Memory: 2}}, Started: now.Wall()}
	var answer any
	text, err := json.Marshal(inspect.KubeletSummary("node", &summary, []runtime.Entry{entry}))
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	if err != nil {
		t.Fatal(err)
	}
	compat.Offers(t, "keys-of-summary", keysFilled("", answer))
}
