package inspect

import (
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/pod"
)

// Explanation is the answer of GET /v1/explain.
type Explanation struct {
	// Evictions has the latest that match, oldest first. Earlier counts the others.
	Evictions []PastEviction `json:"evictions"`
	Earlier   int            `json:"earlier"`
	// Pod is the living pod that was named, if any, and Places are its own.
	Pod    *Pod    `json:"pod"`
	Places []Place `json:"places"`
	// Next has the heads of the lines if no pod was named, the nearest threshold first.
	Next []Line `json:"next"`
}

// PastEviction is a record, with what led up to it.
type PastEviction struct {
	journal.Record
	// Removals are those between the start of the disk pressure and the eviction.
	Removals []journal.Record `json:"removals"`
	// LogWithheld means that there is a log tail, which only root may see.
	LogWithheld bool `json:"logWithheld,omitempty"`
}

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
