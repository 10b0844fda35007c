package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/pod"
)

const (
	// MaxGrace is the longest grace that an order may give.
	MaxGrace = 24 * time.Hour
	// maxPodQuery is more than a namespace and a name.
	maxPodQuery = 1024
)

// Operator carries out what is ordered by hand. No call waits for a pod to end: clients
// poll for that.
type Operator interface {
	Evictor
	Drainer
}

// Evictor evicts single pods.
type Evictor interface {
	// Evict returns once the eviction has begun, or has been refused.
	Evict(ctx context.Context, order EvictionOrder, caller local.Caller) (Eviction, error)
	Departure(uid string) Departure
}

// EvictionOrder is the body of POST /v1/evictions.
type EvictionOrder struct {
	// Pod is NAME, NAMESPACE/NAME, or a UID or the start of one.
	Pod string `json:"pod"`
	// Grace defaults to the pod's own. Zero becomes a second.
	Grace *time.Duration `json:"gracePeriodNanoseconds,omitempty"`
	// Force kills at once, and asks no disruption budget.
	Force bool `json:"force,omitempty"`
	// Drain says that the order is part of a drain, and void once the node is open again.
	Drain bool `json:"drain,omitempty"`
}

// Eviction is the answer of POST /v1/evictions.
type Eviction struct {
	pod.Ref
	GraceSeconds float64 `json:"graceSeconds"`
	DryRun       bool    `json:"dryRun"`
}

// Departure is the answer of GET /v1/evictions/{uid}.
type Departure struct {
	// Gone means that the pod has no process, and has been cleared away.
	Gone bool `json:"gone"`
}

// Validate says what is wrong with an order, whichever pod it names.
func (o EvictionOrder) Validate() error {
	switch {
	case len(o.Pod) > maxPodQuery:
		return fmt.Errorf("the pod's name is over %d bytes", maxPodQuery)
	case o.Grace == nil:
	case *o.Grace < 0 || *o.Grace > MaxGrace:
		return fmt.Errorf("--grace-period %s: it must be from 0s to %s", *o.Grace, MaxGrace)
	case o.Force && *o.Grace > 0:
		return errors.New("--force kills at once, so it takes no --grace-period but 0")
	}
	return nil
}

func (r Routes) addByHand(mux *http.ServeMux) {
	mux.Handle("POST /v1/evictions", answer(func(request *http.Request) (any, error) {
		var order EvictionOrder
		if err := decode(request, &order); err != nil {
			return nil, err
		}
		if err := order.Validate(); err != nil {
			return nil, &Error{http.StatusBadRequest, err.Error()}
		}
		return r.Operator.Evict(request.Context(), order, callerOf(request))
	}))
	mux.Handle("GET /v1/evictions/{uid}", answer(func(request *http.Request) (any, error) {
		return r.Operator.Departure(request.PathValue("uid")), nil
	}))
	r.addDrain(mux)
}

// Evict begins an eviction. The refusal of a disruption budget is an [Error] with code 429.
func (c Client) Evict(ctx context.Context, order EvictionOrder) (Eviction, error) {
	return call[Eviction](ctx, c, callTimeout, http.MethodPost, "/v1/evictions", order)
}

// Departure asks whether an evicted pod is gone.
func (c Client) Departure(ctx context.Context, uid string) (Departure, error) {
	return call[Departure](ctx, c, callTimeout, http.MethodGet, "/v1/evictions/"+url.PathEscape(uid), nil)
}
