package gc

import (
	"context"
	"errors"
	"slices"
	"time"
)

// An inquiry is waited for until it is this old. Under pressure an eviction is waiting.
const inquiryPatience, pressedInquiryPatience = 15 * time.Second, 2 * time.Second

var errUnanswered = errors.New("there is no answer yet")

// inquiry is one call of an image's Confirm. It outlasts the sweep that began it.
type inquiry struct {
	// names are those that the answer holds for.
	names []string
	began time.Time
	// pause is how long a failure stands, and repeated means that the last inquiry failed.
	pause    time.Duration
	repeated bool
	// err is set before answered is closed.
	answered chan struct{}
	err      error
}

// answer never waits.
func (q *inquiry) answer() error {
	select {
	case <-q.answered:
		return q.err
	default:
		return errUnanswered
	}
}

// inquire returns the inquiry that stands for an image, and begins one if none does.
func (s *sweep) inquire(image Image) *inquiry {
	key := imageItem(image, "").key()
	s.source.mu.Lock()
	defer s.source.mu.Unlock()
	next := &inquiry{names: slices.Sorted(slices.Values(image.Names)), began: time.Now(), pause: firstRetry, answered: make(chan struct{})}
	if last := s.source.inquiries[key]; last != nil && slices.Equal(last.names, next.names) {
		due := time.Since(last.began) >= last.pause || last.began.Before(s.asked)
		if err := last.answer(); err == nil || errors.Is(err, errUnanswered) || !due {
			return last
		}
		next.pause, next.repeated = min(2*last.pause, rarestRetry), true
	}
	s.source.inquiries[key] = next
	go func() {
		next.err = image.Confirm(s.life)
		if close(next.answered); next.err == nil {
			s.source.rouse() // The sweep may have given up on it.
		}
	}()
	return next
}

// await returns the answer, if it comes in time. An eviction never waits for a registry that
// has failed before.
func (s *sweep) await(ctx context.Context, q *inquiry) error {
	patience := inquiryPatience
	if s.occasion == underPressure {
		if patience = pressedInquiryPatience; q.repeated {
			return q.answer()
		}
	}
	select {
	case <-q.answered:
	case <-time.After(time.Until(q.began.Add(patience))):
	case <-ctx.Done():
	}
	return q.answer()
}
