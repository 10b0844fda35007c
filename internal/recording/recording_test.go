package recording

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const mi = 1 << 20

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func settingsAt(threshold int64) *Settings {
	return &Settings{Policy: eviction.Policy{Thresholds: []eviction.Threshold{{Signal: eviction.NodeFsAvailable, Value: eviction.Value{Quantity: threshold}}}}}
}

// episode records a writer that is frozen for a reclaim that does not help, and then evicted,
// among idle pods. The recorder runs only afterwards, so that many pods overflow it.
func episode(t *testing.T, idle int) []byte {
	recorder := NewRecorder(filepath.Join(t.TempDir(), "recordings"), "node", "1.0.0", slog.New(slog.DiscardHandler))
	pods := []pod.Pod{{Ref: pod.Ref{Name: "writer", Namespace: "ci", UID: "w"}}}
	for i := range idle {
		pods = append(pods, pod.Pod{Ref: pod.Ref{Name: fmt.Sprint("idle", i), UID: fmt.Sprint(i)}})
	}
	settings, path := settingsAt(100*mi), ""
	var state eviction.State
	var outcomes []eviction.Outcome
	var written, growth int64 = 0, 200 * mi
	for i := range 100 {
		now := stats.Instant(time.Hour).Add(time.Duration(i) * 50 * time.Millisecond)
		written += growth / 20
		trend := stats.Trend{Known: true, Recent: growth, Sustained: growth}
		input := eviction.Input{Now: now, Pods: pods, Garbage: true, Outcomes: outcomes, Summary: stats.Summary{
			Filesystems: []stats.Filesystem{{Name: "nodefs", Bytes: stats.Reading{Time: now, Available: 300*mi - written, Capacity: 300 * mi, Decline: trend}}},
			Pods:        map[string]stats.Pod{},
		}}
		for _, p := range pods {
			disk := stats.Disk{Time: now, Repeated: true}
			if p.UID == "w" {
				disk.Devices = []stats.DeviceUsage{{Bytes: stats.Usage{Time: now, Amount: written, Growth: trend}}}
			}
			input.Summary.Pods[p.UID] = stats.Pod{Disk: disk}
		}
		next, decision := eviction.Step(settings.Policy, state, input)
		if current := recorder.Add(Step{settings, state, input, decision}); current != "" {
			path = current
		}
		state, outcomes = next, nil
		if i == 30 {
			outcomes = []eviction.Outcome{{Kind: eviction.Reclaimed}}
		}
		for _, action := range decision.Actions {
			if growth = 0; action.Kind == eviction.Evict {
				written, pods, outcomes = 0, pods[1:], []eviction.Outcome{{Kind: eviction.Stopped, UID: "w"}, {Kind: eviction.Removed, UID: "w"}}
			}
		}
		if idle > 0 && len(pods) == idle {
			break
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	recorder.Run(ctx)
	packed, err := os.ReadFile(path)
	check(t, err)
	return packed
}

func kinds(events []Event) (kinds []string) {
	for _, event := range events {
		if event.Kind != "verdict" {
			kinds = append(kinds, event.Kind)
		}
	}
	return kinds
}

var wholeTimeline = []string{"condition", "reclaim", "freeze", "evict", "condition"}

func TestSameSettingsReplayExactly(t *testing.T) {
	for _, other := range []*Settings{nil, settingsAt(100 * mi)} {
		result, err := Replay(bytes.NewReader(episode(t, 0)), other)
		check(t, err)
		if !result.Exact || result.Truncated || result.PartedAt != nil || !slices.Equal(kinds(result.Replayed), wholeTimeline) {
			t.Errorf("got %+v", result)
		}
	}
}

func TestRecordingThatBeginsInAFreezeReplaysExactly(t *testing.T) {
	result, err := Replay(bytes.NewReader(episode(t, 2200)), nil)
	check(t, err)
	if !result.Exact || !slices.Equal(kinds(result.Replayed), []string{"condition", "evict"}) {
		t.Errorf("got %d steps, exact %v, with %q", result.Steps, result.Exact, kinds(result.Replayed))
	}
}

func TestStepsThatActAreTheLastToBeDropped(t *testing.T) {
	result, err := Replay(bytes.NewReader(episode(t, 1100)), nil)
	check(t, err)
	if !result.Exact || !slices.Equal(kinds(result.Replayed), wholeTimeline[:4]) {
		t.Errorf("got %d steps, exact %v, with %q", result.Steps, result.Exact, kinds(result.Replayed))
	}
}

func TestRoomForABurstOfStepsIsGivenBack(t *testing.T) {
	recorder := NewRecorder(t.TempDir(), "node", "1.0.0", slog.New(slog.DiscardHandler))
	now := stats.Instant(time.Hour)
	add := func(count int, apart time.Duration) {
		for range count {
			now = now.Add(apart)
			recorder.Add(Step{Input: eviction.Input{Now: now}})
		}
	}
	add(1000, time.Millisecond)
	if len(recorder.held) != 1000 {
		t.Fatalf("holds %d Steps of the burst", len(recorder.held))
	}
	add(20, 2*time.Second)
	if held, room := len(recorder.held), cap(recorder.held); held != 16 || room > 100 {
		t.Errorf("holds %d Steps in room for %d", held, room)
	}
}

func TestWhatFollowsTheFirstDifferenceIsHypothetical(t *testing.T) {
	result, err := Replay(bytes.NewReader(episode(t, 0)), settingsAt(200*mi))
	check(t, err)
	if result.Exact || result.PartedAt == nil || !slices.Contains(kinds(result.Replayed), "evict") {
		t.Fatalf("got %+v", result)
	}
	for _, event := range result.Replayed {
		if event.Hypothetical != event.Time.After(*result.PartedAt) {
			t.Errorf("they part at %s, but got %+v", result.PartedAt, event)
		}
	}
}

func TestEveryTruncationReplaysAsFarAsItGoes(t *testing.T) {
	packed, steps := episode(t, 0), 0
	for length := 0; length < len(packed); length += 97 {
		result, err := Replay(bytes.NewReader(packed[:length]), nil)
		if err != nil && steps > 0 || err == nil && (!result.Truncated || !result.Exact || result.Steps < steps || len(result.Warnings) > 0) {
			t.Fatalf("%d of %d bytes: %+v, %v", length, len(packed), result, err)
		}
		steps = result.Steps
	}
	if steps < 50 {
		t.Errorf("nearly all of it gave only %d steps", steps)
	}
}

func TestReplaySaysWhyAFileIsNoRecording(t *testing.T) {
	packed := func(text string) string {
		var out bytes.Buffer
		packer := gzip.NewWriter(&out)
		_, err := packer.Write([]byte(text))
		check(t, err)
		check(t, packer.Close())
		return out.String()
	}
	for text, want := range map[string]string{
		"":                              "it is empty",
		`{"time": "a line of history"}`: "not a recording",
		packed("some other archive"):    "not a recording",
		packed(`{"format":"evictd recording","version":2,"agent":"9.0"}`): "format version 2, and this evictd reads version 1; use evictd 9.0",
	} {
		if _, err := Replay(strings.NewReader(text), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestVersion1RecordingOpensWhole(t *testing.T) {
	file, err := os.Open("testdata/recording-v1.jsonl.gz")
	check(t, err)
	defer func() { check(t, file.Close()) }()
	result, err := Replay(file, nil)
	check(t, err)
	if result.Truncated || result.Steps < 90 || !slices.Equal(kinds(result.Recorded), wholeTimeline) || !slices.Equal(kinds(result.Replayed), wholeTimeline) {
		t.Errorf("got %+v", result)
	}
}

func TestOnlyTheOldestOfItsOwnFilesArePruned(t *testing.T) {
	directory := t.TempDir()
	name := func(i int) string { return time.Unix(int64(i), 0).UTC().Format(nameLayout) }
	names := []string{"0-kept.jsonl.gz"}
	for i := range keptFiles + 5 {
		names = append(names, name(i))
	}
	for _, name := range names {
		check(t, os.WriteFile(filepath.Join(directory, name), nil, 0o600))
	}
	prune(directory, name(keptFiles+4))
	if entries, _ := os.ReadDir(directory); len(entries) != keptFiles+1 || entries[0].Name() != names[0] || entries[1].Name() != name(5) {
		t.Errorf("left %v", entries)
	}
}
