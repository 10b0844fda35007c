package cri

import (
	"context"
	"time"

	eventsapi "github.com/containerd/containerd/api/services/events/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// containerdNamespace holds what containerd runs for CRI. Docker's is another.
	containerdNamespace = "k8s.io"
	// pollInterval is for a runtime without events. It is the kubelet's own.
	pollInterval = time.Second
	// An event precedes the change in CRI's lists, so it is announced again several times, with a backoff.
	relists, firstRelist, lastRelist = 7, 25 * time.Millisecond, 2 * time.Second
)

// Watch calls changed whenever a list might differ, and once when it is connected. It
// returns when the connection breaks or the context ends.
//
// It follows containerd's own events, and polls any other runtime. CRI's GetContainerEvents is
// not safe for a second subscriber. Before containerd 2.0 each event goes to only one, so the
// kubelet would miss it (containerd issue 7318). Since then, a subscriber that stops reading,
// as a hung agent does, blocks the start and stop of every container.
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
	events, broken := wait.NewSignal(), make(chan error, 1)
	go func() {
		for {
			if _, err := stream.Recv(); err != nil {
				broken <- err
				return
			}
			events.Send()
		}
	}()

	for left, backoff := relists, wait.Backoff(firstRelist, lastRelist); ; {
		changed()
		var again <-chan time.Time
		if left > 0 {
			again = time.After(backoff())
		}
		select {
		case <-events:
			left, backoff = relists, wait.Backoff(firstRelist, lastRelist)
		case <-again:
			left--
		case err := <-broken:
			if status.Code(err) == codes.Unimplemented {
				return wait.Poll(ctx, pollInterval, func() bool { changed(); return false })
			}
			return err
		}
	}
}
