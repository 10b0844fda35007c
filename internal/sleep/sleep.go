// Package sleep has a sleep that a context can end.
package sleep

import (
	"context"
	"time"
)

// For returns after the duration, or when the context ends.
func For(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
