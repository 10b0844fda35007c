package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/pod"
)

// Explainer says why pods were evicted, and which would be.
type Explainer interface {
	// Explain takes a pod as [EvictionOrder] does, or "" for the node.
	Explain(ctx context.Context, query string) (Explanation, error)
}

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

func (r Routes) explain(request *http.Request) (any, error) {
	query := request.URL.Query().Get("pod")
	if len(query) > maxPodQuery {
		return nil, &Error{http.StatusBadRequest, fmt.Sprintf("the pod's name is over %d bytes", maxPodQuery)}
	}
	explanation, err := r.Explainer.Explain(request.Context(), query)
	if callerOf(request).UID != 0 {
		for i := range explanation.Evictions {
			past := &explanation.Evictions[i]
			past.LogTail, past.LogWithheld = "", past.LogTail != ""
		}
	}
	return explanation, err
}

// Explain asks about a pod or, given "", about the node.
func (c Client) Explain(ctx context.Context, query string) (Explanation, error) {
	// Enough to be refused for its length, and not so much as to overflow the header.
	query = query[:min(len(query), maxPodQuery+1)]
	return call[Explanation](ctx, c, callTimeout, http.MethodGet, "/v1/explain?pod="+url.QueryEscape(query), nil)
}
