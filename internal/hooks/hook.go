// Package hooks runs operators' commands and webhooks. Each gets an event as JSON, has a
// deadline, and runs beside the agent's loop, which never waits for one.
package hooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/events"
)

// Hook has a Command or a URL, and is for either Types or Reclaims.
type Hook struct {
	Name string
	// Types are the types of event that set it off.
	Types []string
	// Reclaims are the signals that it makes room on.
	Reclaims []eviction.Signal
	Command  []string
	URL      string
	Timeout  time.Duration
}

// ErrTimeout is the error of a hook that was ended at its deadline.
var ErrTimeout = errors.New("it did not finish")

// PrecedesEviction reports whether evictions wait for the hook.
func (h Hook) PrecedesEviction() bool { return slices.Contains(h.Types, events.BeforeEviction) }

// Call runs the hook, and returns by its deadline.
func (h Hook) Call(ctx context.Context, event events.Event) error {
	data, err := json.Marshal(event)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	if h.URL != "" {
		err = post(ctx, h.URL, data)
	} else {
		err = run(ctx, h.Command, append(data, '\n'))
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%w within %s", ErrTimeout, h.Timeout)
	default: // A command that the caller had killed has not failed.
		return cmp.Or(ctx.Err(), err)
	}
}

func post(ctx context.Context, address string, data []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(data))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	// A redirect would turn the POST into a GET, and send it where the operator did not.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // Without the URL, which is often the secret.
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	return nil
}
