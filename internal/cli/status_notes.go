package cli

import (
	"fmt"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/sys/draw"
)

// obstacles says what stands in the way of recovery.
func obstacles(status inspect.Status, now time.Time) (notes []draw.Text) {
	for _, signal := range status.Signals {
		for _, threshold := range signal.Thresholds {
			if threshold.Met {
				notes = append(notes, draw.Join(" ", urgencyOf(signal).Of(string(signal.Signal)+":"), draw.Plain.Of(describeMet(signal, threshold, now))))
			}
		}
	}
	for _, condition := range status.Conditions {
		if condition.ClearsAt != nil {
			notes = append(notes, draw.Join(" ", draw.Yellow.Of(string(condition.Type)+":"),
				draw.Plain.Of("no threshold is met; the transition period ends in "+lapse(condition.ClearsAt.Sub(now))+".")))
		}
	}
	return notes
}

func describeMet(signal inspect.Signal, threshold inspect.Threshold, now time.Time) string {
	resource, reason := signal.Signal.Resource(), threshold.Reason
	switch {
	case threshold.TripsAt != nil:
		return fmt.Sprintf("the soft threshold is met, and trips in %s, when its grace period ends.", lapse(threshold.TripsAt.Sub(now)))
	case reason == nil:
		return "there is no reading, so the " + threshold.Kind + " threshold stays met."
	}
	text := figure(resource, &reason.Shortfall) + " more is needed"
	if threshold.MinimumReclaim > 0 {
		text += ", with the minimum reclaim of " + figure(resource, &threshold.MinimumReclaim)
	}
	text += "; " + reason.Verdict + "."
	// For a filesystem, drawUnowned gives this amount.
	if reason.Unowned != nil && reason.Mount == "" {
		text += " " + figure(resource, reason.Unowned) + " in use on the node belongs to no pod."
	}
	return text
}

func drawUnowned(page *draw.Page, unowned inspect.Unowned, now time.Time) {
	text := figure(unowned.Resource, unowned.Amount) + " in use on " + unowned.Mount + " belongs to no pod."
	if unowned.Amount == nil {
		text = "An unknown part of " + unowned.Mount + " belongs to no pod."
	} else if unowned.Resource == eviction.Inodes {
		text = figure(unowned.Resource, unowned.Amount) + " inodes in use on " + unowned.Mount + " belong to no pod."
	}
	switch age := now.Sub(unowned.Measured); {
	case unowned.Withheld:
		text += " Root can see in which directories."
	case len(unowned.Directories) == 0:
	case !unowned.Measured.IsZero() && age > 5*time.Second:
		text += " The largest directories, " + lapse(age) + " ago:"
	default:
		text += " The largest directories:"
	}
	page.Sayf(0, "%s", text)
	for _, heap := range unowned.Directories {
		line := draw.Join(" ", draw.Plain.Of(figure(unowned.Resource, &heap.Amount)).Pad(len("1023.9Mi")), draw.Cyan.Of(heap.Path))
		if heap.Rest {
			line = draw.Join(" ", line, draw.Dim.Of("(the rest)"))
		}
		page.Wrap(2, line)
	}
	if unowned.Partial != "" {
		page.Wrap(2, draw.Yellow.Of("This list is partial: "+unowned.Partial+"."))
	}
}

func warningsOf(status inspect.Status) (warnings []string) {
	for _, p := range status.Pods {
		if p.StorageError != "" {
			warnings = append(warnings, fmt.Sprintf("the storage of %s is unknown: %s", p.Ref, p.StorageError))
		}
	}
	for _, source := range status.Sources {
		if source.Error != "" {
			warnings = append(warnings, source.Name+": "+source.Error)
		}
	}
	if status.OOMKills > 0 {
		warnings = append(warnings, fmt.Sprintf("kills by the kernel's OOM killer since the agent started: %d", status.OOMKills))
	}
	return append(warnings, status.Warnings...)
}
