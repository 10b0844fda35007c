package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Result is how a replay compares with what was recorded.
type Result struct {
	Node  string    `json:"node"`
	Agent string    `json:"agent"`
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Steps int       `json:"steps"`
	// Truncated means that the recording ends early, and Gaps counts the places at which the
	// agent had no time to record.
	Truncated bool `json:"truncated"`
	Gaps      int  `json:"gaps"`

	// Exact means that every decision came out the same, to the last figure.
	Exact bool `json:"exact"`
	// PartedAt is the time of the first action that differs, or nil if none does.
	PartedAt *time.Time `json:"partedAt"`
	Recorded []Event    `json:"recorded"`
	Replayed []Event    `json:"replayed"`
	Warnings []string   `json:"warnings"`
}

// Replay decides again on each recorded input, with the recorded settings if other is nil.
func Replay(file io.Reader, other *Settings) (Result, error) { return ReplayAmended(file, other, nil) }

// ReplayAmended is Replay with each pod as amend, if not nil, returns it.
func ReplayAmended(file io.Reader, other *Settings, amend func(pod.Pod) pod.Pod) (Result, error) {
	r, err := newReader(file)
	if err != nil {
		return Result{}, err
	}
	result := Result{Node: r.header.Node, Agent: r.header.Agent, Exact: true, Warnings: []string{}}
	recorded, replayed := newTimeline(), newTimeline()
	var state eviction.State
	var last stats.Summary
	for f, input, ok := r.next(); ok; f, input, ok = r.next() {
		result.To, last = r.header.Booted.Add(time.Duration(input.Now)), input.Summary
		if result.Steps++; result.Steps == 1 {
			result.From = result.To
		} else if f.State != nil {
			result.Gaps++
		}
		if f.State != nil && result.PartedAt == nil {
			state = *f.State
		}
		policy := r.settings.Policy
		if other != nil {
			policy = other.Policy
			// These two decide which outcomes were recorded, and not who is evicted.
			policy.DryRun, policy.BeforeEvictionTimeout = r.settings.Policy.DryRun, r.settings.Policy.BeforeEvictionTimeout
		}
		if amend != nil {
			input.Pods = slices.Clone(input.Pods)
			for i, recorded := range input.Pods {
				input.Pods[i] = amend(recorded)
			}
		}
		hypothetical := result.PartedAt != nil
		if hypothetical {
			// The recorded outcomes are those of other actions, and the recording has a new
			// victim live on. A dry run counts it as relief on its way.
			policy.DryRun, input.Outcomes = true, nil
		}

		var decision eviction.Decision
		state, decision = eviction.Step(policy, state, input)
		again := outlineOf(decision)
		result.Exact = result.Exact && sameJSON(again, f.Outline)
		if !hypothetical && !slices.EqualFunc(again.Actions, f.Outline.Actions, sameAction) {
			result.PartedAt = new(result.To)
		}
		recorded.add(result.To, f.Outline, false)
		replayed.add(result.To, again, hypothetical)
	}
	if result.Steps == 0 {
		return Result{}, errors.Join(errors.New("it is cut off before its first step"), r.broken)
	}

	result.Recorded, result.Replayed, result.Truncated = recorded.end(), replayed.end(), r.broken != nil
	if r.broken != nil && !errors.Is(r.broken, io.ErrUnexpectedEOF) {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the recording is damaged after step %d: %v", result.Steps, r.broken))
	}
	if other != nil {
		result.Warnings = append(result.Warnings, cannotReplay(r.settings, *other, &last)...)
	}
	return result, nil
}

func sameAction(a, b eviction.Action) bool {
	return a.Kind == b.Kind && a.Pod.UID == b.Pod.UID && a.Grace == b.Grace && a.Target == b.Target
}

func sameJSON(a, b outline) bool {
	first, _ := json.Marshal(a) // Plain data.
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}

// cannotReplay names the settings that would have needed other readings.
func cannotReplay(recorded, other Settings, summary *stats.Summary) (warnings []string) {
	if recorded.WorkingSet != other.WorkingSet || recorded.CountSwap != other.CountSwap {
		warnings = append(warnings, "memory was counted in another way when this was recorded, and is replayed as it was counted")
	}
	signals := eviction.Signals(summary)
	for _, threshold := range other.Policy.Thresholds {
		// The threshold on allocatable memory is a copy that most hosts have no use for.
		if signal := threshold.Signal; !slices.Contains(signals, signal) && signal != eviction.AllocatableMemoryAvailable {
			warnings = append(warnings, fmt.Sprintf("the recording has no readings of %s, so its %s threshold is left out", signal, threshold.Kind()))
		}
	}
	return warnings
}
