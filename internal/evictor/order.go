package evictor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/pod"
)

// Order is the body of POST /v1/evictions.
type Order struct {
	// Pod is NAME, NAMESPACE/NAME, or a UID or the start of one.
	Pod string `json:"pod"`
	// Grace defaults to the pod's own. Zero becomes a second.
	Grace *time.Duration `json:"gracePeriodNanoseconds,omitempty"`
	// Force kills at once, and asks no disruption budget.
	Force bool `json:"force,omitempty"`
	// Drain says that the order is part of a drain, and void once the node is open again.
	Drain bool `json:"drain,omitempty"`
}

// Receipt is the answer of POST /v1/evictions.
type Receipt struct {
	pod.Ref
	GraceSeconds float64 `json:"graceSeconds"`
	DryRun       bool    `json:"dryRun"`
}

// Departure is the answer of GET /v1/evictions/{uid}.
type Departure struct {
	// Gone means that the pod has no process, and has been cleared away.
	Gone bool `json:"gone"`
}

// orderTimeout allows for a disruption budget that is slow to answer.
const orderTimeout = 3 * askTimeout

// order is a request on its way through a Step. The eviction that it comes to, or nil, is sent on taken.
type order struct {
	eviction.Request
	taken chan *record
}

// Evict returns once the eviction has begun, or has been denied.
func (e *Evictor) Evict(ctx context.Context, order Order, caller peer.Caller) (Receipt, error) {
	entry, err := e.Pods.Find(order.Pod)
	if err == nil {
		err = e.authorize(caller, entry, order)
	}
	if err != nil {
		return Receipt{}, err
	}
	// Only force may have no grace, which is what bypasses a disruption budget.
	request, verb, occasion := eviction.Request{UID: entry.Pod.UID}, "Killed", ""
	if !order.Force {
		request.Grace, verb = cmp.Or(max(*cmp.Or(order.Grace, &entry.Pod.GracePeriod), 0), time.Second), "Evicted"
	}
	if order.Drain {
		occasion = ", to drain the node"
	}
	request.Why = fmt.Sprintf("%s by hand by %s%s. ", verb, caller.Name(), occasion)
	dryRun, err := e.request(ctx, entry.Pod.Ref, request)
	return Receipt{Ref: entry.Pod.Ref, GraceSeconds: request.Grace.Seconds(), DryRun: dryRun}, err
}

// EvictFor kills a pod for a reason that the core does not see, and returns once that has begun.
func (e *Evictor) EvictFor(ctx context.Context, ref pod.Ref, signal eviction.Signal, message string) error {
	_, err := e.request(ctx, ref, eviction.Request{UID: ref.UID, Why: message, Signal: signal})
	return err
}

func (e *Evictor) authorize(caller peer.Caller, entry runtime.Entry, order Order) error {
	own := entry.User != nil && *entry.User == caller.UID
	switch {
	case !caller.Admin() && (!own || order.Drain):
		return fmt.Errorf("%w: only root may evict %q, which is not a local pod of yours", apierror.ErrForbidden, entry.Pod.String())
	case !entry.Pod.Evictable():
		return fmt.Errorf("%w: %q is never evicted, not even by force: %s", apierror.ErrForbidden, entry.Pod.String(), entry.Immunity())
	case order.Drain && !e.Draining():
		return apierror.New(http.StatusConflict, "the node is no longer being drained")
	case entry.Recheck != nil:
		if err := entry.Recheck(); err != nil {
			return apierror.New(http.StatusConflict, "%q cannot be evicted: %v", entry.Pod.String(), err)
		}
	}
	return nil
}

// request has the next Step begin an eviction, and returns once nothing can deny it.
func (e *Evictor) request(ctx context.Context, ref pod.Ref, request eviction.Request) (dryRun bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()
	placed := order{request, make(chan *record, 1)}
	e.update(ctx, func() { e.orders = append(e.orders, placed) })
	e.Wake.Send()
	var r *record
	select {
	case r = <-placed.taken:
	case <-ctx.Done():
		e.update(e.life, func() { e.orders = slices.DeleteFunc(e.orders, func(o order) bool { return o == placed }) })
		return false, errors.New("the agent is stopping, or its loop has stalled")
	}

	var now record
	if r != nil {
		e.await(ctx, func() bool { return r.announced || r.Finished })
		now = e.read(r)
	}
	switch _, listed := e.Pods.Get(ref.UID); {
	case now.announced:
		return now.DryRun, nil
	case now.denial != nil:
		return false, apierror.New(http.StatusTooManyRequests, "the eviction of %q was refused: %v", ref.String(), now.denial)
	case ctx.Err() != nil:
		return false, fmt.Errorf("there is no answer yet to the eviction of %q, which may still begin", ref.String())
	case !listed:
		return false, apierror.New(http.StatusNotFound, "%q has ended by itself", ref.String())
	default:
		return false, apierror.New(http.StatusConflict, "%q changed meanwhile, and was not evicted", ref.String())
	}
}

// Departure says whether a pod has gone.
func (e *Evictor) Departure(uid string) Departure {
	// After a restart, a pod is not listed until its runtime has answered.
	pending := e.Runtimes.Pending()
	_, listed := e.Pods.Get(uid)
	e.mu.Lock()
	defer e.mu.Unlock()
	return Departure{Gone: !pending && !listed && e.underway(uid) == nil}
}
