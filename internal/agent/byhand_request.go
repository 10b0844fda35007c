package agent

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/pod"
)

const (
	// requestPatience allows for a manager that is slow to answer.
	requestPatience = 3 * askTimeout
	answerPoll      = 20 * time.Millisecond
)

// askers passes the cause of a manager's refusal to those who asked for the eviction.
type askers struct {
	// waiting maps the channel of each to the UID that it asked about.
	waiting sync.Map
}

func (s *askers) listen(uid string) (refusal <-chan error, stop func()) {
	c := make(chan error, 1)
	s.waiting.Store(c, uid)
	return c, func() { s.waiting.Delete(c) }
}

func (s *askers) refuse(uid string, cause error) {
	for key, asked := range s.waiting.Range {
		if c, ok := key.(chan error); ok && asked == uid {
			select {
			case c <- cause:
			default:
			}
		}
	}
}

// request has the loop begin an eviction, and returns once nothing can refuse it.
func (a *agent) request(ctx context.Context, ref pod.Ref, request eviction.Request) (dryRun bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestPatience)
	defer cancel()
	refusal, stop := a.askers.listen(ref.UID)
	defer stop()
	asked := time.Now()
	if earlier, underway := a.ledger.underwayFor(ref.UID); underway {
		asked = earlier.Time
	}

	// The loop takes the second, which names no pod, only when it has acted on the first.
	for _, next := range []eviction.Request{request, {}} {
		select {
		case a.requests <- next:
		case <-ctx.Done():
			return false, failure(http.StatusServiceUnavailable, "the agent is stopping, or its loop has stalled")
		}
	}
	for a.ledger.refusable(ref.UID) {
		select {
		case <-time.After(answerPoll):
		case <-ctx.Done():
			return false, failure(http.StatusServiceUnavailable, "there is no answer yet to the eviction of %q, which may still begin", ref.String())
		}
	}

	if record, begun := a.ledger.evictionSince(ref.UID, asked); begun {
		return record.DryRun, nil
	}
	select {
	case cause := <-refusal:
		return false, failure(http.StatusTooManyRequests, "the eviction of %q was refused: %v", ref.String(), cause)
	default:
	}
	if _, listed := a.roster.Get(ref.UID); !listed {
		return false, failure(http.StatusNotFound, "%q has ended by itself", ref.String())
	}
	return false, failure(http.StatusConflict, "%q changed meanwhile, and was not evicted", ref.String())
}

// refusable reports whether an eviction awaits its manager's answer.
func (l *ledger) refusable(uid string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unconfirmed[uid]
}

// evictionSince finds an eviction that is confirmed, be it real or pretended.
func (l *ledger) evictionSince(uid string, since time.Time) (journal.Record, bool) {
	for _, record := range l.records() {
		if record.UID == uid && record.Action == journal.Evict && !record.Time.Before(since) {
			return record, true
		}
	}
	return journal.Record{}, false
}

// leaving returns the pods whose real eviction has begun and not finished.
func (l *ledger) leaving() (refs []pod.Ref) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, record := range l.underway {
		if !record.DryRun {
			refs = append(refs, record.Ref)
		}
	}
	return refs
}
