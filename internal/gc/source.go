package gc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// hungRest is how long a daemon that ran into a deadline is left alone.
	hungRest = 30 * time.Second
	// A refused removal is tried again after firstRetry, and then ever more rarely.
	firstRetry, rarestRetry = 10 * time.Second, 30 * time.Minute
	// yieldPause is how long other collection stays away once pressure has claimed a store.
	yieldPause = 100 * time.Millisecond
	// refusalsShown bounds the warnings about one store.
	refusalsShown = 5
)

var (
	errYielded = errors.New("pressure came first")
	errHung    = errors.New("it did not answer in time")
)

// Source is a store, and how it is to be collected.
type Source struct {
	Name  string
	Store Store
	// PressureOnly leaves periodic collection to another, such as the kubelet.
	PressureOnly bool
	// Check, which may be nil, fails while the daemon is down or hung. It must not wait.
	Check func() error
}

// source lets one sweep at a time work on a store, and remembers how the store answered.
type source struct {
	Source
	turn, wake chan struct{}
	// listTook is how long the last inventory took, or was waited for. It belongs to the holder of the turn.
	listTook time.Duration

	mu sync.Mutex
	// pressed counts the sweeps under pressure that have or want the turn, and yield ends any other.
	pressed int
	yield   context.CancelCauseFunc
	hungAt  time.Time
	// err is the daemon's last failure, and measureErr that of reading its disk.
	err, measureErr error
	// imageDevice is zero until it has been measured.
	imageDevice uint64
	// refusals, inquiries and pretended are keyed as items are.
	refusals  map[string]refusal
	inquiries map[string]*inquiry
	pretended map[string]bool
}

type refusal struct {
	item  Item
	at    time.Time
	pause time.Duration
}

func (s *source) check() error {
	if s.Check != nil {
		return s.Check()
	}
	return nil
}

func (s *source) usable() bool {
	s.mu.Lock()
	resting := time.Since(s.hungAt) < hungRest
	s.mu.Unlock()
	return !resting && s.check() == nil
}

// take waits for the turn. The context that it returns ends when pressure wants the store.
func (s *source) take(ctx context.Context) (_ context.Context, release func(), err error) {
	for {
		select {
		case s.turn <- struct{}{}:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
		s.mu.Lock()
		if s.pressed == 0 {
			yielding, yield := context.WithCancelCause(ctx)
			s.yield = yield
			s.mu.Unlock()
			return yielding, func() { yield(nil); <-s.turn }, nil
		}
		s.mu.Unlock()
		<-s.turn
		wait.Sleep(ctx, yieldPause)
	}
}

// seize takes the turn as soon as any removal under way is over.
func (s *source) seize(ctx context.Context, patience time.Duration) (release func(), ok bool) {
	press := func(change int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pressed += change; s.yield != nil {
			s.yield(errYielded)
		}
	}
	press(1)
	select {
	case s.turn <- struct{}{}:
		return func() { press(-1); <-s.turn }, true
	case <-time.After(patience):
		s.noteFailure(errHung)
	case <-ctx.Done():
	}
	press(-1)
	return nil, false
}

// noteFailure takes nil for a success, and reports whether a failure is news.
func (s *source) noteFailure(err error) (news bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	news, s.err = err != nil && s.err == nil, err
	if errors.Is(err, errHung) {
		s.hungAt = time.Now()
	} else if err == nil {
		s.hungAt = time.Time{}
	}
	return news
}

func (s *source) noteRefusal(item Item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals[item.key()] = refusal{item, time.Now(), min(max(2*s.refusals[item.key()].pause, firstRetry), rarestRetry)}
}

func (s *source) lastRefusal(item Item) refusal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusals[item.key()]
}

// pretend reports whether this is the first time that a dry run would remove the item.
func (s *source) pretend(item Item) (first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first, s.pretended[item.key()] = !s.pretended[item.key()], true
	return first
}

// forget drops what is remembered of the items that have gone.
func (s *source) forget(gone func(key string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.refusals, func(key string, _ refusal) bool { return gone(key) })
	maps.DeleteFunc(s.inquiries, func(key string, _ *inquiry) bool { return gone(key) })
	maps.DeleteFunc(s.pretended, func(key string, _ bool) bool { return gone(key) })
}

func (s *source) warnings() (warnings []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.refusals {
		warnings = append(warnings, fmt.Sprintf("%s did not remove the %s %s: %.300s", s.Name, r.item.Kind, r.item.Name, r.item.Error))
	}
	slices.Sort(warnings)
	warnings = warnings[:min(len(warnings), refusalsShown)]
	if err := cmp.Or(s.err, s.measureErr); err != nil {
		warnings = append(warnings, fmt.Sprintf("cannot collect the garbage of %s: %.300s", s.Name, err))
	}
	return warnings
}
