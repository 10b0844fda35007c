package wait

import (
	"context"
	"errors"
	"testing"
)

func TestCallOutlastsACallerThatGivesUp(t *testing.T) {
	release := make(chan struct{})
	call := Go(func() (int, error) { <-release; return 7, nil })
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := call.Wait(ended); !errors.Is(err, ErrPending) {
		t.Errorf("got %v while the call runs", err)
	}
	close(release)
	for _, ctx := range []context.Context{t.Context(), ended} {
		if got, err := call.Wait(ctx); got != 7 || err != nil {
			t.Errorf("got %d, %v; want 7", got, err)
		}
	}
}
