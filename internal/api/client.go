package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// admitTimeout is how long a hung agent can hold up a new pod.
	admitTimeout = 5 * time.Second
	// callTimeout allows for the service manager and for disks as well.
	callTimeout = 30 * time.Second
)

// Client calls the agent at the path of its socket.
type Client string

// History returns the past evictions and removals, oldest first.
func (c Client) History(ctx context.Context) ([]journal.Record, error) {
	return call[[]journal.Record](ctx, c, callTimeout, http.MethodGet, "/v1/history", nil)
}

// Admit asks whether the node would take a pod.
func (c Client) Admit(ctx context.Context, application admit.Application) (admit.Admission, error) {
	return call[admit.Admission](ctx, c, admitTimeout, http.MethodPost, "/v1/admit", application)
}

// Status returns the node's signals, conditions and pods, and what else the query asks for.
func (c Client) Status(ctx context.Context, query inspect.StatusQuery) (inspect.Status, error) {
	values := url.Values{"directories": {query.Directories}, "line": {string(query.Line)}}
	return call[inspect.Status](ctx, c, callTimeout, http.MethodGet, "/v1/status?"+values.Encode(), nil)
}

// Explain asks about a pod or, given "", about the node.
func (c Client) Explain(ctx context.Context, query string) (inspect.Explanation, error) {
	// Enough to get the error for its length, and not so much as to overflow the header.
	query = query[:min(len(query), maxPodQuery+1)]
	return call[inspect.Explanation](ctx, c, callTimeout, http.MethodGet, "/v1/explain?pod="+url.QueryEscape(query), nil)
}

// Evict begins an eviction. A disruption budget denies it with an [apierror.Error] of code 429.
func (c Client) Evict(ctx context.Context, order evictor.Order) (evictor.Receipt, error) {
	return call[evictor.Receipt](ctx, c, callTimeout, http.MethodPost, "/v1/evictions", order)
}

// Departure asks whether an evicted pod is gone.
func (c Client) Departure(ctx context.Context, uid string) (evictor.Departure, error) {
	return call[evictor.Departure](ctx, c, callTimeout, http.MethodGet, "/v1/evictions/"+url.PathEscape(uid), nil)
}

// Cordon closes the node to new pods.
func (c Client) Cordon(ctx context.Context) (admit.Drain, error) {
	return call[admit.Drain](ctx, c, callTimeout, http.MethodPost, "/v1/drain", nil)
}

// Uncordon undoes Cordon.
func (c Client) Uncordon(ctx context.Context) (admit.Drain, error) {
	return call[admit.Drain](ctx, c, callTimeout, http.MethodPost, "/v1/undrain", nil)
}

// Drain returns what stands between the node and being drained.
func (c Client) Drain(ctx context.Context) (admit.Drain, error) {
	return call[admit.Drain](ctx, c, callTimeout, http.MethodGet, "/v1/drain", nil)
}

// Unavailable reports whether an error says that the agent gave no verdict, as
// opposed to finding fault with the request.
func Unavailable(err error) bool {
	answered, ok := errors.AsType[*apierror.Error](err)
	return err != nil && (!ok || answered.Code >= http.StatusInternalServerError)
}

func call[T any](ctx context.Context, socket Client, timeout time.Duration, method, path string, body any) (result T, err error) {
	response, err := send(ctx, socket, timeout, method, path, body)
	if err != nil {
		return result, err
	}
	defer func() { _ = response.Body.Close() }()
	if err := json.NewDecoder(response.Body).Decode(&result); err != nil {
		return result, fmt.Errorf("read the agent's answer: %w", err)
	}
	return result, nil
}

// send returns an answer of status 200, whose body the caller closes. A timeout of 0 sets no limit.
func send(ctx context.Context, socket Client, timeout time.Duration, method, path string, body any) (*http.Response, error) {
	var text bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&text).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://evictd"+path, &text)
	if err != nil {
		return nil, err
	}
	client := http.Client{Timeout: timeout, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (conn net.Conn, err error) {
			// Another user can fill the backlog, and connect(2) then fails with EAGAIN.
			ctx, cancel := context.WithTimeout(ctx, cmp.Or(timeout, callTimeout))
			defer cancel()
			late := wait.Poll(ctx, 100*time.Microsecond, func() bool {
				conn, err = new(net.Dialer).DialContext(ctx, "unix", string(socket))
				return !errors.Is(err, syscall.EAGAIN)
			})
			return conn, cmp.Or(late, err)
		},
	}}
	response, err := client.Do(request)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("cannot reach the agent at %s: none is listening there; start evictd, or give --socket", socket)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach the agent at %s: %w", socket, errors.Unwrap(err))
	}
	if response.StatusCode != http.StatusOK {
		defer func() { _ = response.Body.Close() }()
		failure := &apierror.Error{Code: response.StatusCode, Message: "the agent answered " + response.Status}
		_ = json.NewDecoder(response.Body).Decode(failure) // The status is the message otherwise.
		return nil, failure
	}
	return response, nil
}
