package cri

import (
	"context"
	"time"

	eventsapi "github.com/containerd/containerd/api/services/events/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// containerdNamespace holds what containerd runs for CRI. Docker's is another.
	containerdNamespace = "k8s.io"
	// pollPeriod is for a runtime without events. It is the kubelet's own.
	pollPeriod = time.Second
	// An event precedes the change in CRI's lists, so it is announced again after pauses
	// that double from the first to the last.
	firstEcho, lastEcho = 25 * time.Millisecond, 2 * time.Second
)

// Watch calls changed whenever a list might differ, and once when it is connected. It
// returns when the connection breaks or the context ends.
//
// It follows containerd's own events, and polls any other runtime. CRI's
// GetContainerEvents is not safe for a second subscriber: before containerd 2.0 each
// event goes to only one, so that the kubelet would miss it, and since then one that
// stops reading, as a hung agent does, blocks the start and stop of every container.
func (c *Client) Watch(ctx context.Context, changed func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var filters []string
	for _, topic := range []string{"/containers/create", "/containers/delete", "/tasks/start", "/tasks/delete"} {
		filters = append(filters, `namespace=="`+containerdNamespace+`",topic=="`+topic+`"`)
	}
	stream, err := eventsapi.NewEventsClient(c.runtimeConn).Subscribe(ctx, &eventsapi.SubscribeRequest{Filters: filters})
	if err != nil {
		return err
	}
	events, broken := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		for {
			if _, err := stream.Recv(); err != nil {
				broken <- err
				return
			}
			select {
			case events <- struct{}{}:
			default:
			}
		}
	}()

	for pause := firstEcho; ; {
		changed()
		var echo <-chan time.Time
		if pause <= lastEcho {
			echo = time.After(pause)
		}
		select {
		case <-events:
			pause = firstEcho
		case <-echo:
			pause *= 2
		case err := <-broken:
			if status.Code(err) == codes.Unimplemented {
				return poll(ctx, changed)
			}
			return err
		}
	}
}

func poll(ctx context.Context, changed func()) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollPeriod):
			changed()
		}
	}
}
