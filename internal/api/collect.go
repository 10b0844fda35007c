package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/evictd/evictd/internal/gc"
)

const (
	// collectBacklog is how many items may wait for a slow client. Past that it is cut off,
	// as it must not hold up the collector.
	collectBacklog = 1 << 16
	// heartbeatInterval is how often the agent shows that it is still at work, and heartbeatTimeout
	// how long either end waits for the other.
	heartbeatInterval = 5 * time.Second
	heartbeatTimeout  = 30 * time.Second
)

// collectRequest is the body of POST /v1/gc.
type collectRequest struct {
	DryRun bool `json:"dryRun"`
}

// collectLine is one line of the answer of POST /v1/gc. An empty one is a heartbeat.
type collectLine struct {
	Item *gc.Item `json:"item,omitempty"`
	Done bool     `json:"done,omitempty"`
	// Left comes with Done.
	Left []gc.Remainder `json:"left,omitempty"`
}

func (r Routes) collect(req request, asked collectRequest) (any, error) {
	if req.Context().Err() != nil {
		return nil, errStopping
	}
	return stream(func(w http.ResponseWriter, encode func(any) error) {
		r.streamCollection(req.Context(), asked.DryRun, w, encode)
	}), nil
}

func (r Routes) streamCollection(ctx context.Context, dryRun bool, w http.ResponseWriter, encode func(any) error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	items := make(chan *gc.Item, collectBacklog)
	var left []gc.Remainder
	go func() {
		defer close(items)
		left = r.Collect(ctx, dryRun, func(item gc.Item) {
			select {
			case items <- &item:
			default:
				cancel()
			}
		})
	}()

	w.Header().Set("Content-Type", "application/x-ndjson")
	control := http.NewResponseController(w)
	for line := (collectLine{}); ; {
		_ = control.SetWriteDeadline(time.Now().Add(heartbeatTimeout)) // Without it, the server's own holds.
		if encode(line) != nil || control.Flush() != nil || line.Done {
			return
		}
		select {
		case item, more := <-items:
			if line = (collectLine{Item: item}); !more {
				line = collectLine{Done: true, Left: left}
			}
		case <-time.After(heartbeatInterval):
			line = collectLine{}
		case <-ctx.Done():
		}
		if ctx.Err() != nil { // The collection was cut short, so it is not done.
			return
		}
	}
}

// Collect has the agent collect garbage, calls progress as it goes, and returns what was left. It takes as long as
// the agent sends heartbeats.
func (c Client) Collect(ctx context.Context, dryRun bool, progress func(gc.Item)) ([]gc.Remainder, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(heartbeatTimeout, cancel)
	defer watchdog.Stop()
	response, err := send(ctx, c, 0, http.MethodPost, "/v1/gc", collectRequest{dryRun})
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	for decoder := json.NewDecoder(response.Body); ; watchdog.Reset(heartbeatTimeout) {
		var line collectLine
		err := decoder.Decode(&line)
		switch watchdog.Stop(); {
		case err != nil:
			return nil, fmt.Errorf("the agent broke off; the history has what it removed: %w", err)
		case line.Done:
			return line.Left, nil
		case line.Item != nil:
			progress(*line.Item)
		}
	}
}
