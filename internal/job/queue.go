package job

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/evictd/evictd/internal/sys/plaintext"
)

const (
	// outageLimit is how long a job that is in the queue waits for the agent to come back.
	outageLimit = time.Minute
	outageRetry = 250 * time.Millisecond
	// placeInterval spaces the lines about a job's place, which end up in CI logs.
	placeInterval = 2 * time.Second
)

// waiter is a job's side of the queue. The agent drops its ticket when this process ends.
type waiter struct {
	order *Order
	agent *client
	body  object

	ticket  string
	arrived int64
	retry   bool
	// began is the start of the present wait. queued means that the agent has answered at some time.
	began  time.Time
	queued bool
	// These are of the place that was last printed.
	shownPlace int64
	shownHold  string
	shownAt    time.Time
}

func newWaiter(order *Order, agent *client) *waiter {
	return &waiter{order: order, agent: agent, ticket: newTicket(), began: time.Now()}
}

func newTicket() string {
	return strconv.FormatUint(rand.Uint64(), 16) + "-" + strconv.FormatUint(rand.Uint64(), 16)
}

// requeue begins a new wait for a job that was evicted. It keeps its time of arrival.
func (w *waiter) requeue() {
	w.ticket, w.retry, w.began, w.shownPlace, w.shownHold = newTicket(), true, time.Now(), 0, ""
}

func (w *waiter) request() object {
	w.body = w.order.open(w.body).text("ticket", w.ticket).text("command", w.order.Hash).number("arrived", w.arrived).toggle("retry", w.retry).close()
	return w.body
}

// awaitTurn returns the ticket with which the job may start, or none if it is to go ahead without one.
func (w *waiter) awaitTurn() (ticket string, err error) {
	for answered := time.Now(); ; {
		place, err := w.agent.post("/v1/queue", w.request())
		pause := time.Duration(place.member("askAgainNanoseconds").number())
		switch {
		case unreachable(err) && w.queued && time.Since(answered) < outageLimit:
			pause = outageRetry
		case unavailable(err) && !w.order.Strict:
			return "", nil
		case err != nil:
			return "", err
		case place.member("refusal") != nil:
			warn(describe(place.member("refusal")))
			return "", errRejected
		case place.member("granted").isTrue():
			if w.queued, w.arrived = true, place.member("arrived").number(); w.shownPlace > 0 {
				warn("starting after " + plaintext.Lapse(time.Since(w.began)) + " in the queue")
			}
			return w.ticket, nil
		default:
			w.queued, w.arrived, answered = true, place.member("arrived").number(), time.Now()
			w.show(place)
		}
		left := w.order.waitLimit - time.Since(w.began)
		if left <= 0 {
			why := place.member("why").text()
			if err != nil {
				why = "the agent does not answer"
			}
			warn("the job did not start within --wait=" + w.order.waitLimit.String() + ": " + why)
			return "", errRejected
		}
		time.Sleep(min(pause, left))
	}
}

func (w *waiter) show(place value) {
	number, hold := place.member("place"), place.member("hold")
	if (number.number() != w.shownPlace || string(hold) != w.shownHold) && time.Since(w.shownAt) >= placeInterval {
		w.shownPlace, w.shownHold, w.shownAt = number.number(), string(hold), time.Now()
		warn("waiting at place " + string(number) + " of " + string(place.member("of")) + ": " + place.member("why").text())
	}
}
