package kube

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	renewedFile    = "kubernetes-events.json"
	renewedVersion = 1
	// renewedAnnotation changes at each renewal. Only a write that changes something restarts an Event's time to live.
	renewedAnnotation = "evictd/renewed"
	// Rounds are between one and one and a half renewalPeriods apart. An Event lives for an hour by default.
	renewalPeriod = 30 * time.Minute
	renewalRetry  = time.Minute
)

// renewer keeps the newest Events that have a record from expiring, across restarts of the agent.
// With none it asks for nothing.
type renewer struct {
	client *client
	log    *slog.Logger
	path   string
	// retention is zero if nothing is to be renewed.
	retention func() time.Duration
	changed   wait.Signal

	mu sync.Mutex
	// events are oldest first. None is changed in place.
	events []*corev1.Event
}

func openRenewer(c *client, stateDir string, retention func() time.Duration, log *slog.Logger) *renewer {
	r := &renewer{client: c, log: log, path: filepath.Join(stateDir, renewedFile), retention: retention, changed: wait.NewSignal()}
	stored, err := jsonfile.Load[[]corev1.Event](r.path, renewedVersion)
	if err != nil {
		log.Warn("the events to renew are damaged; starting afresh and setting the file aside", "error", err)
	}
	for _, e := range stored[max(len(stored)-report.RecordsRenewed, 0):] {
		r.events = append(r.events, &e)
	}
	return r
}

// keep is given each Event that the API server has taken.
func (r *renewer) keep(e *corev1.Event) {
	if e.Annotations[report.RecordAnnotation] == "" || r.retention() == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.events, func(kept *corev1.Event) bool { return kept.Name == e.Name }); i >= 0 {
		r.events[i] = e
	} else {
		r.events = append(r.events[max(len(r.events)+1-report.RecordsRenewed, 0):], e)
	}
	r.changed.Send()
}

func (r *renewer) kept() []*corev1.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

func (r *renewer) forget(e *corev1.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = slices.DeleteFunc(r.events, func(kept *corev1.Event) bool { return kept == e })
	r.changed.Send()
}

func (r *renewer) run(ctx context.Context) {
	var saving sync.WaitGroup
	defer saving.Wait()
	saving.Go(func() {
		if r.changed.Serve(ctx, r.save); len(r.changed) > 0 {
			r.save()
		}
	})
	for ctx.Err() == nil {
		pause := renewalPeriod
		if r.renew(ctx) != nil {
			pause = renewalRetry
		}
		wait.Sleep(ctx, pause+rand.N(pause/2))
	}
}

func (r *renewer) save() {
	if err := jsonfile.Write(r.path, renewedVersion, r.kept()); err != nil {
		r.log.Warn("the newest events will not be renewed after a restart", "error", err)
	}
}

// renew makes again an Event that has expired meanwhile.
func (r *renewer) renew(ctx context.Context) error {
	for _, e := range r.kept() {
		retention := r.retention()
		if retention == 0 {
			return nil
		}
		if time.Since(e.FirstTimestamp.Time) > retention {
			r.forget(e)
			continue
		}
		touch := object{"metadata": object{"annotations": object{renewedAnnotation: time.Now().UTC().Format(time.RFC3339)}}}
		switch err := r.client.putEvent(ctx, e, touch, true); {
		case namespaceGone(err):
			r.forget(e)
		case refusedForGood(err):
			r.log.Warn("the API server does not renew an event", "reason", e.Reason, "about", e.InvolvedObject.Name, "error", err)
		case err != nil:
			return err
		}
		wait.Sleep(ctx, eventInterval/eventsPerRound)
	}
	return nil
}
