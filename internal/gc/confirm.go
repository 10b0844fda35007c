package gc

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/sys/wait"
)

// A registry's answer is awaited for less time under pressure, when an eviction waits for the sweep.
const confirmTimeout, pressureConfirmTimeout = 15 * time.Second, 2 * time.Second

// confirmation is the latest call of an image's Confirm. It outlasts the sweep that began it.
type confirmation struct {
	*wait.Call[struct{}]
	retry
	// names are those that the answer holds for.
	names        []string
	failedBefore bool
}

// confirm returns an image's confirmation. It asks the registries unless they have answered, are being asked, or
// failed a short while ago.
func (s *sweep) confirm(image Image) *confirmation {
	c, names := &s.source.stateOf(imageItem(image, "")).confirmation, slices.Sorted(slices.Values(image.Names))
	if c.Call == nil || !slices.Equal(c.names, names) {
		*c = confirmation{names: names}
	} else if _, err := c.Result(); err == nil || errors.Is(err, wait.ErrPending) || !c.due(s.requested) {
		return c
	}
	call := wait.Go(func() (struct{}, error) { return struct{}{}, image.Confirm(s.lifetime) })
	c.failedBefore, c.Call = c.Call != nil, call
	c.noteAttempt()
	go func() {
		if _, err := call.Wait(s.lifetime); err == nil {
			s.source.wake.Send() // The sweep may have stopped waiting.
		}
	}()
	return c
}

// awaitConfirmation returns the answer, if it comes in time. An eviction never waits for a
// registry that has failed before.
func (s *sweep) awaitConfirmation(ctx context.Context, c *confirmation) error {
	timeout := confirmTimeout
	if s.trigger == underPressure {
		if timeout = pressureConfirmTimeout; c.failedBefore {
			timeout = 0
		}
	}
	ctx, cancel := context.WithDeadline(ctx, c.lastAttempt.Add(timeout))
	defer cancel()
	_, err := c.Wait(ctx)
	return err
}
