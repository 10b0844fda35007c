// Package wait has the ways in which the agent's goroutines wait: for a time, a condition, a
// signal, or the next attempt.
package wait

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Sleep returns after the duration, or with the context's error when that ends.
func Sleep(ctx context.Context, d time.Duration) error { return Signal(nil).Wait(ctx, d) }

// Poll checks the condition at once and after each interval, until it holds or the context ends.
func Poll(ctx context.Context, interval time.Duration, holds func() bool) error {
	return wait.PollUntilContextCancel(ctx, interval, true, func(context.Context) (bool, error) { return holds(), nil })
}

// Backoff returns the pauses between attempts, which double from the first to the longest.
// Jitter adds up to half, so that nodes do not retry together.
func Backoff(first, longest time.Duration) func() time.Duration {
	return wait.Backoff{Duration: first, Cap: longest, Factor: 2, Jitter: 0.5, Steps: math.MaxInt}.DelayFunc()
}

// Signal wakes one goroutine. Several that are sent before it looks count as one.
type Signal chan struct{}

// NewSignal returns a signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns on the signal or after the timeout, or with the context's error when that ends.
func (s Signal) Wait(ctx context.Context, timeout time.Duration) error {
	select {
	case <-ctx.Done():
	case <-s:
	case <-time.After(timeout):
	}
	return ctx.Err()
}

// Serve does the work after each signal, until the context ends.
func (s Signal) Serve(ctx context.Context, work func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s:
			work()
		}
	}
}
