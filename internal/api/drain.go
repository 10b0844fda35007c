package api

import (
	"context"
	"net/http"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/sys/peer"
)

// Drainer closes the node to new pods, and opens it again. The evicting is the client's.
type Drainer interface {
	SetDrained(ctx context.Context, drained bool, caller peer.Caller) (admit.Drain, error)
	Drain() admit.Drain
}

func (r Routes) addDrain(mux *http.ServeMux) {
	mux.Handle("GET /v1/drain", answer(func(*http.Request) (any, error) { return r.Drainer.Drain(), nil }))
	for pattern, drained := range map[string]bool{"POST /v1/drain": true, "POST /v1/undrain": false} {
		mux.Handle(pattern, answer(func(request *http.Request) (any, error) {
			return r.Drainer.SetDrained(request.Context(), drained, callerOf(request))
		}))
	}
}

// Close closes the node to new pods.
func (c Client) Close(ctx context.Context) (admit.Drain, error) {
	return call[admit.Drain](ctx, c, callTimeout, http.MethodPost, "/v1/drain", nil)
}

// Open undoes Close.
func (c Client) Open(ctx context.Context) (admit.Drain, error) {
	return call[admit.Drain](ctx, c, callTimeout, http.MethodPost, "/v1/undrain", nil)
}

// Drain returns what stands between the node and being drained.
func (c Client) Drain(ctx context.Context) (admit.Drain, error) {
	return call[admit.Drain](ctx, c, callTimeout, http.MethodGet, "/v1/drain", nil)
}
