package kube

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// A watch lasts between one and two watchPeriods, so that nodes do not renew theirs together.
	watchPeriod = 20 * time.Minute
	// The pause after a failure doubles from the first to the longest.
	firstRetry   = 250 * time.Millisecond
	longestRetry = 4 * time.Second
)

var errWatchEnded = errors.New("the connection was closed")

type list interface {
	apiruntime.Object
	metav1.ListInterface
}

// stream follows the objects of one resource that have the node's name in a field.
// It keeps none of them.
type stream[L list] struct {
	client          *client
	resource, field string
	newList         func() L
	// listed is given all the objects: at the start, and when changes have been missed.
	listed  func(L)
	changed func(watch.EventType, apiruntime.Object)
	// report is given each failure, and nil when a watch has begun.
	report func(error)

	// version is the last that was seen, and current that a watch can go on from it.
	version string
	current bool
}

func (s *stream[L]) run(ctx context.Context) {
	s.version = "0" // Any that the API server has cached.
	for backoff := wait.Backoff(firstRetry, longestRetry); ctx.Err() == nil; {
		began := time.Now()
		err := s.follow(ctx)
		if time.Since(began) > callTimeout {
			backoff = wait.Backoff(firstRetry, longestRetry)
		} else if err == nil {
			err = errWatchEnded
		}
		if err != nil && ctx.Err() == nil {
			s.report(fmt.Errorf("watch %s: %w", s.resource, err))
			wait.Sleep(ctx, backoff())
		}
	}
}

func (s *stream[L]) request() *rest.Request {
	selector := fields.OneTermEqualSelector(s.field, s.client.node).String()
	return s.client.rest.Get().Resource(s.resource).Param("fieldSelector", selector).Param("resourceVersion", s.version)
}

func (s *stream[L]) follow(ctx context.Context) error {
	if !s.current {
		all := s.newList()
		if err := call(ctx, s.request(), all); err != nil {
			// With no version the list is the newest, for which the API server may read all of etcd's pods.
			if versionInvalid(err) {
				s.version = ""
			}
			return err
		}
		s.version, s.current = all.GetResourceVersion(), true
		s.listed(all)
	}

	period := watchPeriod + rand.N(watchPeriod)
	ctx, cancel := context.WithTimeout(ctx, period+callTimeout)
	defer cancel()
	unanswered := time.AfterFunc(callTimeout, cancel)
	watcher, err := s.request().Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("timeoutSeconds", strconv.Itoa(int(period.Seconds()))).MaxRetries(0).Watch(ctx)
	unanswered.Stop()
	if err != nil {
		s.current = !versionInvalid(err)
		return err
	}
	defer watcher.Stop()
	s.report(nil)
	for event := range watcher.ResultChan() {
		changed, ok := event.Object.(metav1.Object)
		if event.Type == watch.Error || !ok {
			s.current = false
			return apierrors.FromObject(event.Object)
		}
		if s.version = changed.GetResourceVersion(); event.Type != watch.Bookmark {
			s.changed(event.Type, event.Object)
		}
	}
	return nil
}

// versionInvalid reports whether the version is too old, or too new, as after etcd was restored.
func versionInvalid(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// serve does the work after each signal, and again until it succeeds. Two rounds are at least
// the interval apart.
func serve(ctx context.Context, due wait.Signal, interval time.Duration, work func(context.Context) error) {
	due.Serve(ctx, func() {
		for backoff := wait.Backoff(firstRetry, longestRetry); work(ctx) != nil && ctx.Err() == nil; {
			wait.Sleep(ctx, backoff())
		}
		wait.Sleep(ctx, interval)
	})
}
