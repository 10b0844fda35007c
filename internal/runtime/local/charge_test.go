package local

import (
	"context"
	"errors"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"
)

func TestStuckChecksHoldUpOnlyTheirUsersChargedPods(t *testing.T) {
	var checker chargeChecker
	slots := semaphore.NewWeighted(checksPerUser)
	slots.TryAcquire(checksPerUser)
	checker.slots.Store(uint32(1000), slots)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := checker.check(ctx, []string{"/"}, 1000); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a further check should wait, but: %v", err)
	}
	if err := errors.Join(checker.check(ctx, nil, 1000), checker.check(t.Context(), []string{"/"}, 0)); err != nil {
		t.Error(err)
	}
}
