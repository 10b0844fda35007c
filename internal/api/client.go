package api

import (
	"bytes"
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
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/sys/apierror"
)

const (
	// admitTimeout is how long a hung agent can hold up a new pod.
	admitTimeout = 5 * time.Second
	// callTimeout allows for the service manager and for disks as well.
	callTimeout = 30 * time.Second
)

// Client calls the agent at the path of its socket.
type Client string

// Status returns the node's signals, conditions and pods.
func (c Client) Status(ctx context.Context) (inspect.Status, error) {
	return call[inspect.Status](ctx, c, callTimeout, http.MethodGet, "/v1/status", nil)
}

// History returns the past evictions and removals, oldest first.
func (c Client) History(ctx context.Context) ([]journal.Record, error) {
	return call[[]journal.Record](ctx, c, callTimeout, http.MethodGet, "/v1/history", nil)
}

// Admit asks whether the node would take a pod.
func (c Client) Admit(ctx context.Context, application admit.Application) (admit.Admission, error) {
	return call[admit.Admission](ctx, c, admitTimeout, http.MethodPost, "/v1/admit", application)
}

// Start asks admission and, if it is given, makes the calling process a pod.
func (c Client) Start(ctx context.Context, spec local.Spec) (admit.Started, error) {
	return call[admit.Started](ctx, c, callTimeout, http.MethodPost, "/v1/pods", spec)
}

// End reports that a pod's command has exited, and asks whether it was evicted.
func (c Client) End(ctx context.Context, uid string) (admit.Ended, error) {
	return call[admit.Ended](ctx, c, callTimeout, http.MethodPost, "/v1/pods/"+url.PathEscape(uid)+"/end", nil)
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

// send returns an answer of status 200, whose body the caller closes.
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
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", string(socket))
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
