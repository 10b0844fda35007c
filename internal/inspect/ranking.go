package inspect

import (
	"cmp"
	"math"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Place is where a living pod stands in one line.
type Place struct {
	Signal eviction.Signal `json:"signal"`
	// Watched means that there is a threshold to make the line move.
	Watched bool `json:"watched"`
	// Place counts from 1 among the Of pods that can be evicted. It is 0 for another.
	Place int           `json:"place"`
	Of    int           `json:"of"`
	Rank  eviction.Rank `json:"rank"`
	// ByRequest and ByPriority are null where no such change would move the pod back.
	ByRequest  *Move `json:"byRequest"`
	ByPriority *Move `json:"byPriority"`
}

// Move is a value that would give a pod another place, just behind the pod named.
type Move struct {
	Value  int64   `json:"value"`
	Place  int     `json:"place"`
	Behind pod.Ref `json:"behind"`
}

func (n *Inspector) lineup(signal eviction.Signal, summary *stats.Summary, pods []pod.Pod) []eviction.Rank {
	return eviction.Lineup(signal, n.Controller.Snapshot().State, eviction.Input{Now: stats.Now(), Summary: *summary, Pods: pods})
}

// byNearness sorts signals by the share of their capacity that is left above a threshold.
func byNearness(signals []Signal) []Signal {
	margin := func(s Signal) float64 {
		least := math.Inf(1)
		for _, t := range s.Thresholds {
			if t.Value != nil && s.Available != nil {
				least = min(least, float64(*s.Available-*t.Value)/float64(max(*s.Capacity, 1)))
			}
		}
		if s.Met() {
			least-- // Minimum reclaim keeps a threshold met above its value.
		}
		return least
	}
	slices.SortStableFunc(signals, func(a, b Signal) int { return cmp.Compare(margin(a), margin(b)) })
	return signals
}

// placeOf finds what would move a pod by ranking it again, changed.
func placeOf(uid string, signal eviction.Signal, pods []pod.Pod, lineup func([]pod.Pod) []eviction.Rank) Place {
	indexIn := func(ranking []eviction.Rank) int {
		return slices.IndexFunc(ranking, func(r eviction.Rank) bool { return r.UID == uid })
	}
	ranking := lineup(pods)
	at := indexIn(ranking)
	place := Place{Signal: signal, Rank: ranking[at]}
	for _, rank := range ranking {
		if rank.Fate == eviction.FateUndecided || rank.Fate == eviction.FateUnknown {
			place.Of++
		}
	}
	if at < place.Of {
		place.Place = at + 1
	}
	if place.Rank.Fate != eviction.FateUndecided {
		return place
	}

	// after returns the new place, and the pod that is then just ahead.
	after := func(change func(*pod.Pod)) (int, eviction.Rank) {
		changed := slices.Clone(pods)
		change(&changed[slices.IndexFunc(pods, func(p pod.Pod) bool { return p.UID == uid })])
		moved := indexIn(lineup(changed))
		return moved + 1, ranking[moved]
	}
	if usage := *place.Rank.Usage; usage > place.Rank.Request {
		const mebibyte = 1 << 20
		request := (usage+usage/4)/mebibyte*mebibyte + mebibyte
		if to, ahead := after(func(p *pod.Pod) { p.Requests = pod.Resources{Memory: request, EphemeralStorage: request} }); to > place.Place {
			place.ByRequest = &Move{Value: request, Place: to, Behind: ahead.Ref}
		}
	}
	if to, ahead := after(func(p *pod.Pod) { p.Priority = pod.CriticalPriority - 1 }); to > place.Place {
		place.ByPriority = &Move{Value: min(int64(ahead.Priority)+1, pod.CriticalPriority-1), Place: to, Behind: ahead.Ref}
	}
	return place
}
