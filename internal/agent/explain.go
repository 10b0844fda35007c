package agent

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/pod"
)

const (
	// evictionsExplained bounds the past evictions of one name, and headShown each line of the node.
	evictionsExplained = 3
	headShown          = 10
)

// Explain implements [api.Explainer].
func (a *agent) Explain(ctx context.Context, query string) (inspect.Explanation, error) {
	explanation := inspect.Explanation{Places: []inspect.Place{}, Next: []inspect.Line{}}
	explanation.Evictions, explanation.Earlier = pastEvictions(a.ledger.records(), query)

	var living pod.Ref
	if query != "" {
		var refs []pod.Ref
		for _, entry := range a.roster.List() {
			refs = append(refs, entry.Pod.Ref)
		}
		var err error
		living, err = findPod(query, refs)
		if failed, ok := errors.AsType[*apierror.Error](err); ok && failed.Code == http.StatusNotFound {
			if len(explanation.Evictions) > 0 {
				return explanation, nil
			}
			return explanation, failure(failed.Code, "the history has no such eviction, and %s", failed.Message)
		} else if err != nil {
			return explanation, err
		}
	}

	summary, entries := a.measured(ctx, reportAge)
	status, pods := a.describe(&summary, entries), podsOf(entries)
	if i := slices.IndexFunc(status.Pods, func(p inspect.Pod) bool { return p.UID == living.UID }); i >= 0 {
		explanation.Pod = &status.Pods[i]
	} else if query != "" && len(explanation.Evictions) == 0 {
		return explanation, failure(http.StatusNotFound, "%s has just ended", living)
	}
	for _, signal := range byNearness(status.Folded()) {
		lineup := func(pods []pod.Pod) []eviction.Rank { return a.lineup(signal.Signal, &summary, pods) }
		switch watched := len(signal.Thresholds) > 0; {
		case query == "" && watched:
			explanation.Next = append(explanation.Next, inspect.Line{Signal: signal.Signal, Ranking: lineup(pods)[:min(len(pods), headShown)]})
		case explanation.Pod != nil && (watched || signal.Signal != eviction.AllocatableMemoryAvailable):
			place := placeOf(living.UID, signal.Signal, pods, lineup)
			place.Watched = watched
			explanation.Places = append(explanation.Places, place)
		}
	}
	return explanation, nil
}

// pastEvictions returns the latest evictions that the query names, or with none the very last.
func pastEvictions(records []journal.Record, query string) (latest []inspect.PastEviction, earlier int) {
	matches := slices.DeleteFunc(slices.Clone(records), func(r journal.Record) bool {
		_, err := findPod(query, []pod.Ref{r.Ref})
		return r.Action != journal.Evict || query != "" && err != nil
	})
	slices.SortStableFunc(matches, func(a, b journal.Record) int { return a.Time.Compare(b.Time) })
	shown := evictionsExplained
	if query == "" {
		shown = 1
	}
	earlier, latest = max(len(matches)-shown, 0), []inspect.PastEviction{}
	for _, record := range matches[earlier:] {
		past := inspect.PastEviction{Record: record, Removals: []journal.Record{}}
		if !record.PressureSince.IsZero() && record.Signal.Condition() == eviction.DiskPressure {
			for _, r := range records {
				if r.Action != journal.Evict && !r.Time.Before(record.PressureSince) && !r.Time.After(record.Time) {
					past.Removals = append(past.Removals, r)
				}
			}
		}
		latest = append(latest, past)
	}
	return latest, earlier
}

// pressureSince returns when the condition arose that an eviction answers, if it answers one.
func pressureSince(action eviction.Action, conditions []eviction.Condition) time.Time {
	for _, condition := range conditions {
		if action.Reason != nil && condition.Type == action.Signal.Condition() && condition.Status == eviction.True {
			return wall(condition.Since).Add(-time.Millisecond) // It may have been rounded up.
		}
	}
	return time.Time{}
}
