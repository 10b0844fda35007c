package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/proposal"
	"github.com/evictd/evictd/internal/recording"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/internal/sys/rundir"
)

const (
	// maxRecordingsNamed is as many as an agent keeps. Unasked, init replays only the latest few.
	maxRecordingsNamed = 64
	recordingsReplayed = 5
	// podsNamed keeps a line short.
	podsNamed = 5
)

// drawAgentsPast goes on without whatever it cannot get, since the settings are good all the same.
func drawAgentsPast(ctx context.Context, page *draw.Page, proposed proposal.Proposal, given proposal.Given) {
	agent, stateDir := api.Client(given.Socket), given.StateDir
	if !given.Chooses("socket") && !given.Chooses("runDir") {
		agent = api.Client(rundir.ClientSocket())
	}
	hints, err := agent.Storage(ctx)
	running := err == nil
	if running {
		if !given.Chooses("stateDir") {
			stateDir = cmp.Or(hints.StateDir, stateDir)
		}
		if status, err := agent.Status(ctx, inspect.StatusQuery{}); err == nil {
			drawLivePods(page, proposed, status.Pods)
		}
	}
	paths, err := recording.List(stateDir)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		page.Sayf(0, "The agent's recordings were not replayed: %v", err)
	case len(paths) == 0 && running:
		page.Sayf(0, "It has recorded no episode to try the settings on.")
	case len(paths) > recordingsReplayed:
		page.Sayf(0, "These are the last %d of its %d recordings. To try others, name them.", recordingsReplayed, len(paths))
	}
	if err := drawRecordings(page, proposed, paths[max(len(paths)-recordingsReplayed, 0):]); err != nil {
		page.Sayf(0, "warning: %v", err)
	}
}

func drawLivePods(page *draw.Page, proposed proposal.Proposal, pods []inspect.Pod) {
	var evictable int
	var spared []string
	for _, p := range pods {
		if !p.Evictable() {
			continue
		}
		if evictable++; !proposed.Amend(p.Pod).Evictable() {
			spared = append(spared, p.String())
		}
	}
	text := fmt.Sprintf("The running agent may evict %d of its %d pods.", evictable, len(pods))
	if spared != nil {
		text += " These settings would protect " + draw.Abridged(spared, podsNamed) + "."
	}
	page.Sayf(0, "%s", text)
}

// drawRecordings returns the faults of those that it could not replay.
func drawRecordings(page *draw.Page, proposed proposal.Proposal, paths []string) (failures error) {
	settings := &recording.Settings{Policy: proposed.Settings.Policy, WorkingSet: proposed.Settings.WorkingSet, CountSwap: proposed.Settings.CountSwap}
	var caveats []string
	for _, path := range paths {
		var result recording.Result
		err := withinReplayHeap(func() (err error) {
			result, err = replayFile(path, settings, proposed.Amend)
			return err
		})
		if errors.Is(err, errReplayTooLarge) { // It runs on, and leaves no room for another.
			return errors.Join(failures, fmt.Errorf("%s: %w", path, err))
		} else if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		page.Gap()
		page.Linef("%s, from %s:", path, result.From.Local().Format(time.DateTime))
		page.Sayf(2, "The agent evicted %s.", victimsOf(result.Recorded, result.From))
		page.Sayf(2, "These settings would have evicted %s.", victimsOf(result.Replayed, result.From))
		caveats = append(caveats, "after the first action that differs, the readings are still those of what really happened")
		caveats = append(caveats, result.Warnings...)
		if proposed.Settings.TrimLogsTo > 0 {
			caveats = append(caveats, "trimming logs is not replayed, and may have spared a pod")
		}
	}
	page.Gap()
	slices.Sort(caveats)
	for _, caveat := range slices.Compact(caveats) {
		page.Sayf(0, "note: %s", caveat)
	}
	return failures
}

// victimsOf names each pod once, with the time at which it was first evicted or lost a process.
func victimsOf(events []recording.Event, from time.Time) string {
	var victims []string
	named := map[string]bool{}
	extents := map[eviction.ActionKind]string{eviction.Evict: "", eviction.KillProcess: " (one process, if that is enough)"}
	for _, event := range events {
		extent, harms := extents[eviction.ActionKind(event.Kind)]
		if harms && event.Pod != nil && !named[event.Pod.UID] {
			named[event.Pod.UID] = true
			victims = append(victims, fmt.Sprintf("%s%s at +%.1fs", event.Pod, extent, event.Time.Sub(from).Seconds()))
		}
	}
	return cmp.Or(draw.Abridged(victims, podsNamed), "nobody")
}
