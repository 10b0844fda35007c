package inspect

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/pod"
)

const (
	// evictionsExplained bounds the past evictions of one name, and headShown each line of the node.
	evictionsExplained = 3
	headShown          = 10
)

// Explanation is the answer of GET /v1/explain.
type Explanation struct {
	// Evictions has the latest that match, oldest first. Earlier counts the others.
	Evictions []PastEviction `json:"evictions"`
	Earlier   int            `json:"earlier"`
	// ProcessKills has the latest records of a pod's loss of one process that match, oldest first.
	ProcessKills []journal.Record `json:"processKills,omitempty"`
	// Pod is the living pod that was named, if any, and Places are its own.
	Pod    *Pod    `json:"pod"`
	Places []Place `json:"places"`
	// Next has the heads of the lines if no pod was named, the nearest threshold first.
	Next []Line `json:"next"`
	// Causes are those of [Status], if no pod was named.
	Causes []eviction.Cause `json:"causes"`
}

// PastEviction is a record, with what led up to it.
type PastEviction struct {
	journal.Record
	// Removals are those between the start of the disk pressure and the eviction.
	Removals []journal.Record `json:"removals"`
	// LogWithheld means that there is a log tail, which only root may see.
	LogWithheld bool `json:"logWithheld,omitempty"`
}

// Explain says why a pod was evicted, or where it stands. With no query it explains the node.
func (n *Inspector) Explain(ctx context.Context, query string) (Explanation, error) {
	explanation := Explanation{Places: []Place{}, Next: []Line{}, Causes: []eviction.Cause{}}
	records := n.History()
	explanation.Evictions, explanation.Earlier = pastEvictions(records, query)
	explanation.ProcessKills, _ = latestOf(records, journal.KillProcess, query)
	onRecord := len(explanation.Evictions)+len(explanation.ProcessKills) > 0

	var living pod.Ref
	if query != "" {
		entry, err := n.Controller.Pods.Find(query)
		living = entry.Pod.Ref
		if failed, ok := errors.AsType[*apierror.Error](err); ok && failed.Code == http.StatusNotFound {
			if onRecord {
				return explanation, nil
			}
			return explanation, apierror.New(failed.Code, "the history has no such eviction, and %s", failed.Message)
		} else if err != nil {
			return explanation, err
		}
	}

	summary, entries := n.measured(ctx, reportAge)
	status, pods := n.describe(&summary, entries), runtime.PodsOf(entries)
	if i := slices.IndexFunc(status.Pods, func(p Pod) bool { return p.UID == living.UID }); i >= 0 {
		explanation.Pod = &status.Pods[i]
	} else if query != "" && !onRecord {
		return explanation, apierror.New(http.StatusNotFound, "%s has just ended", living)
	}
	if query == "" {
		explanation.Causes = n.causes(status.Folded(), &summary, pods)
	}
	for _, signal := range byNearness(status.Folded()) {
		lineup := func(pods []pod.Pod) []eviction.Rank { return n.lineup(signal.Signal, &summary, pods) }
		switch watched := len(signal.Thresholds) > 0; {
		case query == "" && watched:
			explanation.Next = append(explanation.Next, Line{Signal: signal.Signal, Ranking: lineup(pods)[:min(len(pods), headShown)]})
		case explanation.Pod != nil && (watched || signal.Signal != eviction.AllocatableMemoryAvailable):
			place := placeOf(living.UID, signal.Signal, pods, lineup)
			place.Watched = watched
			explanation.Places = append(explanation.Places, place)
		}
	}
	return explanation, nil
}

// latestOf returns the latest records of an action that the query names, or with none the very last.
func latestOf(records []journal.Record, action, query string) (latest []journal.Record, earlier int) {
	matches := slices.DeleteFunc(slices.Clone(records), func(r journal.Record) bool {
		_, err := runtime.Find(query, []pod.Ref{r.Ref})
		return r.Action != action || query != "" && err != nil
	})
	slices.SortStableFunc(matches, func(a, b journal.Record) int { return a.Time.Compare(b.Time) })
	shown := evictionsExplained
	if query == "" {
		shown = 1
	}
	earlier = max(len(matches)-shown, 0)
	return matches[earlier:], earlier
}

func pastEvictions(records []journal.Record, query string) (latest []PastEviction, earlier int) {
	matches, earlier := latestOf(records, journal.Evict, query)
	latest = []PastEviction{}
	for _, record := range matches {
		past := PastEviction{Record: record, Removals: []journal.Record{}}
		if !record.PressureSince.IsZero() && record.Signal.Condition() == eviction.DiskPressure {
			for _, r := range records {
				if !slices.Contains([]string{journal.Evict, journal.KillProcess, journal.Restart}, r.Action) && !r.Time.Before(record.PressureSince) && !r.Time.After(record.Time) {
					past.Removals = append(past.Removals, r)
				}
			}
		}
		latest = append(latest, past)
	}
	return latest, earlier
}
