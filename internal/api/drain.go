package api

import (
	"context"
	"net/http"
	"time"

	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/pod"
)

// Drainer closes the node to new pods, and opens it again. The evicting is the client's.
type Drainer interface {
	SetDrained(ctx context.Context, drained bool, caller local.Caller) (Drain, error)
	Drain() Drain
}

// DrainOrder says who closed the node, and when.
type DrainOrder struct {
	By    string    `json:"by"`
	Since time.Time `json:"since"`
}

// Drain is the answer of GET /v1/drain, POST /v1/drain and POST /v1/undrain.
type Drain struct {
	// Drained is null while the node is open, which it stays in a dry run.
	Drained *DrainOrder `json:"drained"`
	DryRun  bool        `json:"dryRun"`
	// Unsaved says why a reboot would undo the last change, if it would.
	Unsaved string `json:"unsaved,omitempty"`
	// Pods have yet to go, and Left are not a drain's to evict.
	Pods []pod.Ref `json:"pods"`
	Left []PodNote `json:"left"`
	// Silent has the runtimes that do not answer, and so may have pods that are not listed.
	Silent []Source `json:"silent"`
}

// PodNote says why a pod is still on the node.
type PodNote struct {
	pod.Ref
	Why string `json:"why"`
}

func (r Routes) addDrain(mux *http.ServeMux) {
	mux.Handle("GET /v1/drain", answer(func(*http.Request) (any, error) { return r.Operator.Drain(), nil }))
	for pattern, drained := range map[string]bool{"POST /v1/drain": true, "POST /v1/undrain": false} {
		mux.Handle(pattern, answer(func(request *http.Request) (any, error) {
			return r.Operator.SetDrained(request.Context(), drained, callerOf(request))
		}))
	}
}

// Close closes the node to new pods.
func (c Client) Close(ctx context.Context) (Drain, error) {
	return call[Drain](ctx, c, callTimeout, http.MethodPost, "/v1/drain", nil)
}

// Open undoes Close.
func (c Client) Open(ctx context.Context) (Drain, error) {
	return call[Drain](ctx, c, callTimeout, http.MethodPost, "/v1/undrain", nil)
}

// Drain returns what stands between the node and being drained.
func (c Client) Drain(ctx context.Context) (Drain, error) {
	return call[Drain](ctx, c, callTimeout, http.MethodGet, "/v1/drain", nil)
}
