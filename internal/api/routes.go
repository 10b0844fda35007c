// Package api is the agent's HTTP: the routes, who may call them, what a caller may cost the
// agent, and a client.
package api

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/evictd/evictd/internal/admit"
	jobs "github.com/evictd/evictd/internal/admit/queue"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/internal/usage/owners"
)

// Reporter answers questions about the node.
type Reporter interface {
	Status(ctx context.Context, query inspect.StatusQuery) inspect.Status
	Summary(ctx context.Context) v1alpha1.Summary
	History() []journal.Record
	// Explain takes a pod as [evictor.Order] does, or "" for the node.
	Explain(ctx context.Context, query string) (inspect.Explanation, error)
	// Storage leaves out the pods whose directories the caller may not know of.
	Storage(caller peer.Caller) owners.Hints
}

// Gate lets pods in and out, and cordons the node. The evicting in a drain is the client's.
type Gate interface {
	Apply(ctx context.Context, application admit.Application) (admit.Admission, error)
	Start(ctx context.Context, request admit.StartRequest, caller peer.Caller) (admit.Started, error)
	Wait(ctx context.Context, request admit.QueueRequest, caller peer.Caller) (jobs.Place, error)
	Interrupt(uid string, caller peer.Caller)
	End(ctx context.Context, uid string, caller peer.Caller) (admit.Ended, error)
	SetDrained(ctx context.Context, drained bool, caller peer.Caller) (admit.Drain, error)
	Drain() admit.Drain
}

// Evictor evicts single pods.
type Evictor interface {
	// Evict returns once the eviction has begun, or has been denied. It checks that a
	// caller who is no admin owns the pod.
	Evict(ctx context.Context, order evictor.Order, caller peer.Caller) (evictor.Receipt, error)
	Departure(uid string) evictor.Departure
}

// Routes is what stands behind the agent's HTTP.
type Routes struct {
	Health   func() inspect.Health
	Metrics  http.Handler
	Reporter Reporter
	Gate     Gate
	Evictor  Evictor
	Collect  func(ctx context.Context, preview bool, progress func(gc.Item)) []gc.Remainder
	Events   *events.Buffer
}

// role is the least that a caller must be.
type role int

const (
	// anyone includes callers over TCP. Only its routes are on that listener.
	anyone role = iota
	// user is whoever can connect to the socket.
	user
	// admin is root or the agent's own user.
	admin
)

type route struct {
	pattern string
	role    role
	queue   queue
	// handle returns a value to send as JSON, or a stream.
	handle func(Routes, request) (any, error)
	// denied is the answer to a caller who lacks the role.
	denied error
}

var (
	errDrainDenied   = fmt.Errorf("%w: only root may drain or undrain the node", apierror.ErrForbidden)
	errCollectDenied = apierror.New(http.StatusForbidden, "only root may collect garbage")
)

var table = []route{
	{"GET /healthz", anyone, quickQueue, Routes.healthz, nil},
	{"GET /readyz", anyone, quickQueue, Routes.readyz, nil},
	{"GET /metrics", anyone, reportQueue, Routes.metrics, nil},
	{"GET /stats/summary", user, reportQueue, Routes.summary, nil},
	{"GET /v1/status", user, reportQueue, Routes.status, nil},
	{"GET /v1/explain", user, reportQueue, Routes.explain, nil},
	{"GET /v1/history", user, reportQueue, Routes.history, nil},
	{"GET /v1/storage", user, reportQueue, Routes.storage, nil},
	{"GET /v1/events", user, reportQueue, Routes.events, nil},
	{"POST /v1/admit", user, quickQueue, withBody(Routes.admit), nil},
	{"POST /v1/pods", user, quickQueue, withBody(Routes.start), nil},
	{"POST /v1/pods/{uid}/end", user, endQueue, Routes.end, nil},
	{"POST /v1/pods/{uid}/interrupt", user, quickQueue, Routes.interrupt, nil},
	{"POST /v1/queue", user, quickQueue, withBody(Routes.wait), nil},
	{"POST /v1/evictions", user, quickQueue, withBody(Routes.evict), nil},
	{"GET /v1/evictions/{uid}", user, quickQueue, Routes.departure, nil},
	{"GET /v1/drain", user, reportQueue, Routes.drain, nil},
	{"POST /v1/drain", admin, quickQueue, Routes.cordon, errDrainDenied},
	{"POST /v1/undrain", admin, quickQueue, Routes.uncordon, errDrainDenied},
	{"POST /v1/gc", admin, quickQueue, withBody(Routes.collect), errCollectDenied},
}

// Patterns lists the method and path of every route.
func Patterns() (patterns []string) {
	for _, route := range table {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}

// Public returns the routes for anyone who can reach the TCP listener.
func (r Routes) Public() *http.ServeMux { return r.mux(anyone) }

// Control returns the routes of the socket, whose callers are known.
func (r Routes) Control() *http.ServeMux { return r.mux(admin) }

func (r Routes) mux(highest role) *http.ServeMux {
	mux := http.NewServeMux()
	for _, route := range table {
		if route.role <= highest {
			mux.Handle(route.pattern, endpoint{route, r})
		}
	}
	return mux
}
