package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/sys/apierror"
)

// Explainer says why pods were evicted, and which would be.
type Explainer interface {
	// Explain takes a pod as [Order] does, or "" for the node.
	Explain(ctx context.Context, query string) (inspect.Explanation, error)
}

func (r Routes) explain(request *http.Request) (any, error) {
	query := request.URL.Query().Get("pod")
	if len(query) > maxPodQuery {
		return nil, &apierror.Error{Code: http.StatusBadRequest, Message: fmt.Sprintf("the pod's name is over %d bytes", maxPodQuery)}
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
func (c Client) Explain(ctx context.Context, query string) (inspect.Explanation, error) {
	// Enough to be refused for its length, and not so much as to overflow the header.
	query = query[:min(len(query), maxPodQuery+1)]
	return call[inspect.Explanation](ctx, c, callTimeout, http.MethodGet, "/v1/explain?pod="+url.QueryEscape(query), nil)
}
