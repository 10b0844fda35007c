package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
)

const (
	// MaxGrace is the longest grace that an order may give.
	MaxGrace = 24 * time.Hour
	// maxPodQuery is more than a namespace and a name.
	maxPodQuery = 1024
)

// Evictor evicts single pods.
type Evictor interface {
	// Evict returns once the eviction has begun, or has been refused.
	Evict(ctx context.Context, order evictor.Order, caller peer.Caller) (evictor.Receipt, error)
	Departure(uid string) evictor.Departure
}

// ValidateOrder says what is wrong with an order, whichever pod it names.
func ValidateOrder(o evictor.Order) error {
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
		var order evictor.Order
		if err := decode(request, &order); err != nil {
			return nil, err
		}
		if err := ValidateOrder(order); err != nil {
			return nil, &apierror.Error{Code: http.StatusBadRequest, Message: err.Error()}
		}
		return r.Evictor.Evict(request.Context(), order, callerOf(request))
	}))
	mux.Handle("GET /v1/evictions/{uid}", answer(func(request *http.Request) (any, error) {
		return r.Evictor.Departure(request.PathValue("uid")), nil
	}))
	r.addDrain(mux)
}

// Evict begins an eviction. The refusal of a disruption budget is an [Error] with code 429.
func (c Client) Evict(ctx context.Context, order evictor.Order) (evictor.Receipt, error) {
	return call[evictor.Receipt](ctx, c, callTimeout, http.MethodPost, "/v1/evictions", order)
}

// Departure asks whether an evicted pod is gone.
func (c Client) Departure(ctx context.Context, uid string) (evictor.Departure, error) {
	return call[evictor.Departure](ctx, c, callTimeout, http.MethodGet, "/v1/evictions/"+url.PathEscape(uid), nil)
}
