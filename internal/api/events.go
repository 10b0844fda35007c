package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/evictd/evictd/internal/events"
)

// eventWriteTimeout is how long a reader may leave its connection full before it is cut off.
const eventWriteTimeout = 30 * time.Second

// EventQuery is the query of GET /v1/events.
type EventQuery struct {
	// Since is the number of the last event seen, or zero for all that are kept.
	Since         uint64
	FieldSelector string
	Follow        bool
}

func parseEventQuery(values url.Values) (query EventQuery, filter events.Filter, err error) {
	if query.Since, err = strconv.ParseUint(cmp.Or(values.Get("since"), "0"), 10, 64); err != nil {
		return query, filter, badRequest("since: it must be the seq of an event")
	}
	if query.Follow, err = strconv.ParseBool(cmp.Or(values.Get("follow"), strconv.FormatBool(values.Has("follow")))); err != nil {
		return query, filter, badRequest("follow: it must be true or false")
	}
	if filter, err = events.ParseFilter(values.Get("fieldSelector")); err != nil {
		return query, filter, badRequest("fieldSelector: %v", err)
	}
	return query, filter, nil
}

func (r Routes) events(req request) (any, error) {
	query, filter, err := parseEventQuery(req.URL.Query())
	return stream(func(w http.ResponseWriter, encode func(any) error) {
		w.Header().Set("Content-Type", "application/x-ndjson")
		control := http.NewResponseController(w)
		for seq := query.Since; ; {
			next, published := r.Events.After(seq)
			_ = control.SetWriteDeadline(time.Now().Add(eventWriteTimeout)) // Without it, the server's own holds.
			for _, event := range next {
				if seq = event.Seq; filter.Passes(event) && encode(event) != nil {
					return
				}
			}
			if len(next) > 0 {
				continue
			}
			if !query.Follow || control.Flush() != nil {
				return
			}
			select {
			case <-published:
			case <-req.Context().Done():
				return
			}
		}
	}), err
}

// Events calls each with every event, until it fails or the agent ends the stream. It
// reports whether the agent answered.
func (c Client) Events(ctx context.Context, query EventQuery, each func(events.Event) error) (answered bool, err error) {
	timeout := callTimeout
	if query.Follow {
		timeout = 0
	}
	values := url.Values{"since": {fmt.Sprint(query.Since)}, "fieldSelector": {query.FieldSelector}, "follow": {fmt.Sprint(query.Follow)}}
	response, err := send(ctx, c, timeout, http.MethodGet, "/v1/events?"+values.Encode(), nil)
	if err != nil {
		return false, err
	}
	defer func() { _ = response.Body.Close() }()
	for decoder := json.NewDecoder(response.Body); ; {
		var event events.Event
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return true, nil
		} else if err != nil {
			return true, fmt.Errorf("the agent broke off: %w", err)
		}
		if err := each(event); err != nil {
			return true, err
		}
	}
}
