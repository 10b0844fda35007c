package wait

import (
	"context"
	"errors"
)

// ErrPending is the result of a call that has not returned.
var ErrPending = errors.New("there is no answer yet")

// Call is a function that runs in its own goroutine, so that a caller can stop waiting for it.
type Call[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// Go starts a call.
func Go[T any](f func() (T, error)) *Call[T] {
	c := &Call[T]{done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.value, c.err = f()
	}()
	return c
}

// Result never waits.
func (c *Call[T]) Result() (value T, err error) {
	select {
	case <-c.done:
		return c.value, c.err
	default:
		return value, ErrPending
	}
}

// Wait returns the Result once the call has returned or the context has ended.
func (c *Call[T]) Wait(ctx context.Context) (T, error) {
	select {
	case <-c.done:
	case <-ctx.Done():
	}
	return c.Result()
}
