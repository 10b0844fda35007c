package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/sys/apierror"
)

const (
	// collectBacklog is how many items may wait for a slow client. Past that it is cut off,
	// as it must not hold up the collector.
	collectBacklog = 1 << 16
	// collectPulse is how often the agent shows that it is still at work, and collectSilence
	// how long either end waits for the other.
	collectPulse   = 5 * time.Second
	collectSilence = 30 * time.Second
)

// Collector collects garbage by hand.
type Collector interface {
	Collect(ctx context.Context, preview bool, progress func(gc.Item))
}

// collectRequest is the body of POST /v1/gc.
type collectRequest struct {
	DryRun bool `json:"dryRun"`
}

// collectLine is one line of the answer of POST /v1/gc. An empty one is a sign of life.
type collectLine struct {
	Item *gc.Item `json:"item,omitempty"`
	Done bool     `json:"done,omitempty"`
}

func (r Routes) collect(w http.ResponseWriter, request *http.Request) {
	var asked collectRequest
	err := decode(request, &asked)
	if uid := callerOf(request).UID; uid != 0 && int64(uid) != int64(os.Geteuid()) {
		err = &apierror.Error{Code: http.StatusForbidden, Message: "only root may collect garbage"}
	}
	if err != nil {
		fail(w, err)
		return
	}

	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	items := make(chan *gc.Item, collectBacklog)
	go func() {
		defer close(items)
		r.Collector.Collect(ctx, asked.DryRun, func(item gc.Item) {
			select {
			case items <- &item:
			default:
				cancel()
			}
		})
	}()

	w.Header().Set("Content-Type", "application/x-ndjson")
	control := http.NewResponseController(w)
	for line := (collectLine{}); ctx.Err() == nil; {
		_ = control.SetWriteDeadline(time.Now().Add(collectSilence)) // Without it, the server's own holds.
		if json.NewEncoder(w).Encode(line) != nil || control.Flush() != nil || line.Done {
			return
		}
		select {
		case item, more := <-items:
			line = collectLine{item, !more}
		case <-time.After(collectPulse):
			line = collectLine{}
		case <-ctx.Done():
		}
	}
}

// Collect has the agent collect garbage, and calls progress as it goes. It takes as long as
// the agent shows signs of life.
func (c Client) Collect(ctx context.Context, dryRun bool, progress func(gc.Item)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(collectSilence, cancel)
	defer silence.Stop()
	response, err := send(ctx, c, 0, http.MethodPost, "/v1/gc", collectRequest{dryRun})
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	for decoder := json.NewDecoder(response.Body); ; silence.Reset(collectSilence) {
		var line collectLine
		err := decoder.Decode(&line)
		switch silence.Stop(); {
		case err != nil:
			return fmt.Errorf("the agent broke off; the history has what it removed: %w", err)
		case line.Done:
			return nil
		case line.Item != nil:
			progress(*line.Item)
		}
	}
}
