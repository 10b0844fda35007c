package controller

import (
	"log/slog"
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/metrics"
)

func TestChoiceOfNobodyIsToldOncePerCodeAndOutlastsWaiting(t *testing.T) {
	const leak, small = eviction.CodeUnownedGrowth, eviction.CodeTooLittleToFree
	tripped := func(reason *eviction.Reason) []eviction.ThresholdStatus {
		return []eviction.ThresholdStatus{{Met: true, Tripped: true, Reason: reason}}
	}
	nobody := func(code eviction.Code, verdict string) []eviction.ThresholdStatus {
		return tripped(&eviction.Reason{Nobody: true, Code: code, Verdict: verdict})
	}
	var told eviction.Code
	n := newTransitions(slog.New(slog.DiscardHandler), func(event events.Event) {
		if event.Type == events.Idle {
			told += event.Reason.Code
		}
	})
	var idle []metrics.Idle
	for i, step := range []struct {
		name           string
		thresholds     []eviction.ThresholdStatus
		told, standing eviction.Code
	}{
		{"no choice yet", tripped(&eviction.Reason{Code: eviction.CodeWatching}), "", ""},
		{"the choice", nobody(leak, "gained 10Mi"), leak, leak},
		{"other amounts", nobody(leak, "gained 11Mi"), "", leak},
		{"a measurement", tripped(&eviction.Reason{Code: eviction.CodeMeasuring}), "", leak},
		{"no reading", tripped(nil), "", leak},
		{"the same choice", nobody(leak, "gained 12Mi"), "", leak},
		{"another code", nobody(small, ""), small, small},
		{"an eviction", tripped(&eviction.Reason{Code: eviction.CodeRunaway}), "", ""},
		{"the choice anew", nobody(small, ""), small, small},
		{"the pressure ends", []eviction.ThresholdStatus{{}}, "", ""},
		{"it returns", nobody(small, ""), small, small},
		{"a reload drops the threshold", nil, "", ""},
	} {
		decision := eviction.Decision{Thresholds: step.thresholds}
		told = ""
		n.report(decision, idle)
		idle = idleAfter(idle, decision)
		var standing eviction.Code
		for _, each := range idle {
			standing += each.Code
		}
		if told != step.told || standing != step.standing {
			t.Errorf("step %d, %s: told %q with %q standing, want %q and %q", i, step.name, told, standing, step.told, step.standing)
		}
	}
}
