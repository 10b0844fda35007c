// Package api is the agent's HTTP: the routes, who may call them, and a client.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/pod"
)

const (
	maxBody = 256 << 10
	// concurrentReports bounds the large answers that are being put together.
	concurrentReports = 4
)

// Reporter answers questions about the node.
type Reporter interface {
	Status(ctx context.Context, query inspect.StatusQuery) inspect.Status
	Summary(ctx context.Context) v1alpha1.Summary
	History() []journal.Record
}

// Gate lets pods in and out.
type Gate interface {
	Apply(ctx context.Context, application admit.Application) (admit.Admission, error)
	Start(ctx context.Context, spec local.Spec, caller peer.Caller) (admit.Started, error)
	End(ctx context.Context, uid string, caller peer.Caller) (admit.Ended, error)
}

// Routes is what stands behind the agent's HTTP.
type Routes struct {
	Health    func() inspect.Health
	Metrics   http.Handler
	Reporter  Reporter
	Explainer Explainer
	Gate      Gate
	Evictor   Evictor
	Drainer   Drainer
	Collector Collector
	Events    *events.Buffer
}

// Public returns the routes for anyone who can reach the TCP listener.
func (r Routes) Public() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", r.probe("the loop has stopped turning", func(h inspect.Health) bool { return h.Turning }))
	mux.HandleFunc("GET /readyz", r.probe("the first full reading is not in yet", func(h inspect.Health) bool { return h.Ready }))
	mux.Handle("GET /metrics", queued(make(chan struct{}, concurrentReports), r.Metrics))
	return mux
}

// Control returns the routes of the socket, whose callers are known.
func (r Routes) Control() *http.ServeMux {
	mux, reports := r.Public(), make(chan struct{}, concurrentReports)
	report := func(pattern string, produce func(context.Context) any) {
		mux.Handle(pattern, queued(reports, answer(func(request *http.Request) (any, error) { return produce(request.Context()), nil })))
	}
	report("GET /stats/summary", func(ctx context.Context) any { return r.Reporter.Summary(ctx) })
	mux.Handle("GET /v1/status", queued(reports, answer(r.status)))
	mux.Handle("GET /v1/explain", queued(reports, answer(r.explain)))
	report("GET /v1/history", func(ctx context.Context) any { return disclosed(ctx, r.Reporter.History()...) })

	mux.HandleFunc("GET /v1/events", r.events)
	mux.HandleFunc("POST /v1/gc", r.collect)
	r.addByHand(mux)
	mux.Handle("POST /v1/admit", answer(r.admit))
	mux.Handle("POST /v1/pods", answer(func(request *http.Request) (any, error) {
		var spec local.Spec
		if err := decode(request, &spec); err != nil {
			return nil, err
		}
		if err := errors.Join(spec.Validate(), mayClaim(callerOf(request), spec.Pod())); err != nil {
			return nil, err
		}
		return r.Gate.Start(request.Context(), spec, callerOf(request))
	}))
	mux.Handle("POST /v1/pods/{uid}/end", answer(func(request *http.Request) (any, error) {
		ended, err := r.Gate.End(request.Context(), request.PathValue("uid"), callerOf(request))
		if ended.Eviction != nil {
			ended.Eviction = &disclosed(request.Context(), *ended.Eviction)[0]
		}
		return ended, err
	}))
	return mux
}

// disclosed keeps the victims' logs from all but root.
func disclosed(ctx context.Context, records ...journal.Record) []journal.Record {
	records = append([]journal.Record{}, records...)
	if caller, known := ctx.Value(callerKey{}).(peer.Caller); !known || caller.UID != 0 {
		for i := range records {
			records[i].LogTail = ""
		}
	}
	return records
}

func mayClaim(caller peer.Caller, claimed pod.Pod) error {
	if claimed.Critical() && caller.UID != 0 {
		return fmt.Errorf("%w: only root may claim a critical priority (%d or more) or a static pod", apierror.ErrForbidden, pod.CriticalPriority)
	}
	return nil
}

func (r Routes) probe(failure string, passes func(inspect.Health) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		health, verdict := r.Health(), "ok"
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if !passes(health) {
			verdict = failure
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		if request.URL.Query().Has("verbose") {
			for _, source := range health.Sources {
				if source.Error == "" {
					_, _ = fmt.Fprintf(w, "[+]%s ok\n", source.Name)
				} else {
					_, _ = fmt.Fprintf(w, "[-]%s failed: %q\n", source.Name, source.Error)
				}
			}
		}
		_, _ = fmt.Fprint(w, verdict)
	}
}

func decode(request *http.Request, into any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, request.Body, maxBody))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil && decoder.More() {
		err = errors.New("there is more after the JSON value")
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &apierror.Error{Code: http.StatusRequestEntityTooLarge, Message: fmt.Sprintf("the request body is over %d bytes", maxBody)}
	} else if err != nil {
		return &apierror.Error{Code: http.StatusBadRequest, Message: "request body: " + err.Error()}
	}
	return nil
}

func answer(produce func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		if body, err := produce(request); err != nil {
			fail(w, err)
		} else {
			respond(w, http.StatusOK, body)
		}
	}
}

func fail(w http.ResponseWriter, err error) {
	respond(w, apierror.Code(err), apierror.Error{Message: err.Error()})
}

func respond(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}

// queued makes requests take turns at putting their answers together.
func queued(turns chan struct{}, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		select {
		case turns <- struct{}{}:
		case <-request.Context().Done():
			// net/http makes an empty 200 of a handler that writes nothing.
			fail(w, errors.New("the agent is stopping"))
			return
		}
		writer := &turnEnder{ResponseWriter: w, turns: turns}
		defer writer.end()
		next.ServeHTTP(writer, request)
	}
}

// turnEnder ends a turn when the answer starts to go out, so that a client which
// does not read it keeps nobody waiting.
type turnEnder struct {
	http.ResponseWriter
	turns chan struct{}
}

func (t *turnEnder) Write(body []byte) (int, error) {
	t.end()
	return t.ResponseWriter.Write(body)
}

func (t *turnEnder) end() {
	if t.turns != nil {
		<-t.turns
		t.turns = nil
	}
}
