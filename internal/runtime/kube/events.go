package kube

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/pod"
)

const (
	reasonEvicted      = "Evicted"
	reasonThresholdMet = "EvictionThresholdMet"
	reasonOverLimit    = "StorageLimitExceeded"

	// seriesMemory is how long after its last repeat an event is still counted on, as long as
	// the API server keeps one by default. At most seriesKept are.
	seriesMemory = time.Hour
	seriesKept   = 256
	// eventInterval is the least time between two rounds of sending, each of at most eventsPerRound.
	eventInterval  = time.Second
	eventsPerRound = 20
	// eventNameStem leaves room for the time in a name of 253 characters.
	eventNameStem = 200
)

// event is one occurrence. Those of one series are sent as one Event, which counts them and
// describes the latest.
type event struct {
	series                string
	about                 corev1.ObjectReference
	kind, reason, message string
	annotations           map[string]string
	// once marks what can happen to a pod only once. Its Event has the same name after a restart of the agent.
	once bool
}

// victimEvent is the one Event of an evicted pod.
func victimEvent(p pod.Pod, message string) event {
	e := podEvent(p, corev1.EventTypeWarning, reasonEvicted, message)
	e.series, e.once = "victim "+p.UID, true
	return e
}

// podEvent is in one series with those of the owner's other pods.
func podEvent(p pod.Pod, kind, reason, message string) event {
	return event{
		series: reason + " " + cmp.Or(p.Owner, p.UID), kind: kind, reason: reason, message: message,
		about: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Namespace, Name: p.Name, UID: types.UID(p.UID)},
	}
}

func (e event) name(now time.Time) string {
	stem := strings.TrimRight(e.about.Name[:min(len(e.about.Name), eventNameStem)], "-.")
	if e.once {
		return fmt.Sprintf("%s.%.8x", stem, sha256.Sum256([]byte(e.series)))
	}
	return fmt.Sprintf("%s.%x", stem, now.UnixNano())
}

// nodeEvent has the name for a UID, as the kubelet's do and as "kubectl describe" expects.
func nodeEvent(node, kind, reason, message string) event {
	return event{
		series: reason + " " + message, kind: kind, reason: reason, message: message,
		about: corev1.ObjectReference{Kind: "Node", Name: node, UID: types.UID(node)},
	}
}

type series struct {
	latest      event
	name        string
	first, last time.Time
	// count is how many there were, and sent how many the API server knows of.
	count, sent int32
}

// eventRecorder is safe for concurrent use, and never makes its caller wait for the network.
type eventRecorder struct {
	client *client
	log    *slog.Logger
	due    wait.Signal

	mu     sync.Mutex
	series map[string]*series
}

func newEventRecorder(c *client, log *slog.Logger) *eventRecorder {
	return &eventRecorder{client: c, log: log, due: wait.NewSignal(), series: map[string]*series{}}
}

func (r *eventRecorder) record(e event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(r.series, func(_ string, s *series) bool { return now.Sub(s.last) > seriesMemory })
	if r.series[e.series] == nil {
		if len(r.series) >= seriesKept {
			delete(r.series, r.leastNeeded().latest.series)
		}
		r.series[e.series] = &series{name: e.name(now), first: now}
	}
	s := r.series[e.series]
	if e.once && s.count > 0 {
		return
	}
	s.latest, s.last, s.count = e, now, s.count+1
	r.due.Send()
}

// oldestFirst needs r.mu held.
func (r *eventRecorder) oldestFirst() []*series {
	return slices.SortedFunc(maps.Values(r.series), func(a, b *series) int { return a.last.Compare(b.last) })
}

// leastNeeded keeps a flood of refusals from pushing out a victim's event that is yet to be sent. It needs r.mu held.
func (r *eventRecorder) leastNeeded() *series {
	all := r.oldestFirst()
	return all[max(slices.IndexFunc(all, func(s *series) bool { return !s.latest.once || s.sent > 0 }), 0)]
}

func (r *eventRecorder) run(ctx context.Context) { serve(ctx, r.due, eventInterval, r.flush) }

func (r *eventRecorder) flush(ctx context.Context) error {
	r.mu.Lock()
	unsent := slices.DeleteFunc(r.oldestFirst(), func(s *series) bool { return s.sent == s.count })
	r.mu.Unlock()
	if len(unsent) > eventsPerRound {
		unsent = unsent[:eventsPerRound]
		r.due.Send()
	}
	for _, s := range unsent {
		r.mu.Lock()
		snapshot := *s
		r.mu.Unlock()
		switch err := r.send(ctx, snapshot); {
		case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsNotFound(err), apierrors.IsBadRequest(err):
			r.log.Warn("the API server does not take an event", "reason", snapshot.latest.reason, "about", snapshot.latest.about.Name, "error", err)
		case err != nil:
			return err
		}
		r.mu.Lock()
		s.sent = snapshot.count
		r.mu.Unlock()
	}
	return nil
}

func (r *eventRecorder) send(ctx context.Context, s series) error {
	e, namespace := s.latest, cmp.Or(s.latest.about.Namespace, metav1.NamespaceDefault)
	update := func() error {
		patch := object{
			"metadata": object{"annotations": e.annotations}, "involvedObject": e.about,
			"message": e.message, "count": s.count, "lastTimestamp": metav1.NewTime(s.last),
		}
		return call(ctx, r.client.patch(types.MergePatchType, patch).Namespace(namespace).Resource("events").Name(s.name), nil)
	}
	if s.sent > 0 {
		if err := update(); !apierrors.IsNotFound(err) {
			return err
		}
	}
	err := call(ctx, r.client.rest.Post().Namespace(namespace).Resource("events").Body(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: s.name, Namespace: namespace, Annotations: e.annotations},
		InvolvedObject: e.about, Type: e.kind, Reason: e.reason, Message: e.message,
		Count: s.count, FirstTimestamp: metav1.NewTime(s.first), LastTimestamp: metav1.NewTime(s.last),
		Source: corev1.EventSource{Component: component, Host: r.client.node}, ReportingController: component, ReportingInstance: r.client.node,
	}), nil)
	if apierrors.IsAlreadyExists(err) { // The answer to an earlier attempt was lost.
		return update()
	}
	return err
}
