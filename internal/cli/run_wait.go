package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/admit/queue"
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	waitForever = "forever"
	// outageLimit is how long a job that is in the queue waits for the agent to come back.
	outageLimit = time.Minute
	outageRetry = 250 * time.Millisecond
	// placeInterval spaces the lines about a job's place, which end up in CI logs.
	placeInterval = 2 * time.Second
)

// waitFlag is --wait, with or without a duration.
type waitFlag struct {
	set, limited bool
	limit        time.Duration
}

func (*waitFlag) Type() string { return "duration" }

func (w *waitFlag) String() string {
	if w.limited {
		return w.limit.String()
	}
	return ""
}

func (w *waitFlag) Set(text string) (err error) {
	if w.set, w.limited = true, text != waitForever; !w.limited {
		return nil
	}
	if w.limit, err = time.ParseDuration(text); err != nil || w.limit < 0 {
		return errors.New("write a duration such as 30s or 2h, or --wait alone for no limit")
	}
	return nil
}

// waiter is a job's side of the queue. The agent drops its ticket when this process ends.
type waiter struct {
	waitFlag
	client  api.Client
	strict  bool
	request admit.QueueRequest
	// began is the start of the present wait. queued means that the agent has answered at some time.
	began  time.Time
	queued bool
	// shown is the place that was last printed.
	shown   queue.Place
	shownAt time.Time
}

func newWaiter(flag waitFlag, client api.Client, strict bool, spec local.Spec, command []string) *waiter {
	// A command line may hold a secret, so only its hash is sent.
	hash := sha256.Sum256([]byte(strings.Join(command, "\x00")))
	return &waiter{
		waitFlag: flag, client: client, strict: strict, began: time.Now(),
		request: admit.QueueRequest{Spec: spec, Ticket: uuid.NewString(), Command: fmt.Sprintf("%x", hash[:12])},
	}
}

// requeue begins a new wait for a job that was evicted. It keeps its time of arrival.
func (w *waiter) requeue() {
	w.request.Ticket, w.request.Retry, w.began, w.shown = uuid.NewString(), true, time.Now(), queue.Place{}
}

// awaitTurn returns the ticket with which the job may start, or none if it is to go ahead without one.
func (w *waiter) awaitTurn(ctx context.Context) (ticket string, err error) {
	for answered := time.Now(); ; {
		place, err := w.client.Wait(ctx, w.request)
		switch {
		case unreachable(err) && w.queued && time.Since(answered) < outageLimit:
			place = queue.Place{AskAgain: outageRetry, Why: "the agent does not answer"}
		case api.Unavailable(err) && !w.strict:
			return "", nil
		case err != nil:
			return "", err
		case place.Refusal != nil:
			warn("%s", describeVerdict(*place.Refusal))
			return "", exitError(exitRejected)
		case place.Granted:
			if w.queued, w.request.Arrived = true, place.Arrived; w.shown.Place > 0 {
				warn("starting after %s in the queue", lapse(time.Since(w.began)))
			}
			return w.request.Ticket, nil
		default:
			w.queued, w.request.Arrived, answered = true, place.Arrived, time.Now()
			w.show(place)
		}
		if w.limited {
			left := w.limit - time.Since(w.began)
			if place.AskAgain = min(place.AskAgain, left); left <= 0 {
				warn("the job did not start within --wait=%s: %s", w.limit, place.Why)
				return "", exitError(exitRejected)
			}
		}
		if err := wait.Sleep(ctx, place.AskAgain); err != nil {
			return "", err
		}
	}
}

func (w *waiter) show(place queue.Place) {
	if (place.Place != w.shown.Place || place.Hold != w.shown.Hold) && time.Since(w.shownAt) >= placeInterval {
		w.shown, w.shownAt = place, time.Now()
		warn("waiting at place %d of %d: %s", place.Place, place.Of, place.Why)
	}
}

// unreachable reports whether the agent is down, stopping or too busy, any of which may pass.
func unreachable(err error) bool {
	answered, ok := errors.AsType[*apierror.Error](err)
	return err != nil && (!ok || answered.Code == http.StatusServiceUnavailable)
}
