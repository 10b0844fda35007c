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

	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/pod"
)

const (
	reasonEvicted      = report.ReasonEvicted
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
	// owner is the pod's controller, as KIND/NAME.
	owner string
	// once marks what can happen to a pod only once. Its Event has the same name after a restart of the agent.
	once bool
}

// victimEvent is the one Event of an evicted pod.
func victimEvent(p pod.Pod, message string) event {
	e := podEvent(p, corev1.EventTypeWarning, reasonEvicted, message)
	e.series, e.once = victimSeries(p.UID), true
	return e
}

func victimSeries(uid string) string { return "victim " + uid }

// podEvent is in one series with those of the owner's other pods.
func podEvent(p pod.Pod, kind, reason, message string) event {
	return event{
		series: reason + " " + cmp.Or(p.Owner, p.UID), kind: kind, reason: reason, message: message,
		owner: strings.Replace(p.Owner, "/"+p.Namespace+"/", "/", 1),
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
	key         string
	latest      event
	name        string
	first, last time.Time
	// record may come before the event itself, or after it, and is never changed in place.
	record *report.Record
	// count is how many there were.
	count int32
	// revision counts the changes, and sent is the last that the API server knows of.
	revision, sent int
}

func (s *series) unsent() bool { return s.count > 0 && s.sent != s.revision }

// eventRecorder is safe for concurrent use, and never makes its caller wait for the network.
type eventRecorder struct {
	client *client
	log    *slog.Logger
	due    wait.Signal
	// taken is given each Event that the API server has taken.
	taken func(*corev1.Event)

	mu     sync.Mutex
	series map[string]*series
}

func newEventRecorder(c *client, log *slog.Logger) *eventRecorder {
	return &eventRecorder{client: c, log: log, due: wait.NewSignal(), series: map[string]*series{}}
}

func (r *eventRecorder) record(e event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, now := r.seriesOf(e.series), time.Now()
	if s.count == 0 {
		s.name, s.first = e.name(now), now
	} else if e.once {
		return
	}
	s.latest, s.last, s.count, s.revision = e, now, s.count+1, s.revision+1
	r.due.Send()
}

// attach gives a series its record, or a later one of the same time. It makes no Event by itself.
func (r *eventRecorder) attach(key string, record report.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.seriesOf(key)
	if s.record != nil {
		record.Time = s.record.Time
	}
	s.record, s.revision = &record, s.revision+1
	r.due.Send()
}

// seriesOf needs r.mu held.
func (r *eventRecorder) seriesOf(key string) *series {
	maps.DeleteFunc(r.series, func(_ string, s *series) bool { return time.Since(s.last) > seriesMemory && !s.unsent() })
	if r.series[key] == nil {
		if len(r.series) >= seriesKept {
			delete(r.series, r.leastNeeded().key)
		}
		r.series[key] = &series{key: key, last: time.Now()}
	}
	return r.series[key]
}

// oldestFirst needs r.mu held.
func (r *eventRecorder) oldestFirst() []*series {
	return slices.SortedFunc(maps.Values(r.series), func(a, b *series) int { return a.last.Compare(b.last) })
}

// leastNeeded keeps a flood of refusals from pushing out a victim's event that is yet to be sent. It needs r.mu held.
func (r *eventRecorder) leastNeeded() *series {
	all := r.oldestFirst()
	return all[max(slices.IndexFunc(all, func(s *series) bool { return !s.latest.once || !s.unsent() }), 0)]
}

func (r *eventRecorder) run(ctx context.Context) {
	serve(ctx, r.due, eventInterval, r.flush)
	// A node that is going away may have evicted a moment ago.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
	defer cancel()
	_ = r.flush(ctx)
}

func (r *eventRecorder) flush(ctx context.Context) error {
	r.mu.Lock()
	unsent := slices.DeleteFunc(r.oldestFirst(), func(s *series) bool { return !s.unsent() })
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
		case refusedForGood(err):
			r.log.Warn("the API server does not take an event", "reason", snapshot.latest.reason, "about", snapshot.latest.about.Name, "error", err)
		case err != nil:
			return err
		}
		r.mu.Lock()
		s.sent = snapshot.revision
		r.mu.Unlock()
	}
	return nil
}

func (r *eventRecorder) send(ctx context.Context, s series) error {
	e, annotations := s.latest, map[string]string{}
	maps.Copy(annotations, e.annotations)
	if s.record != nil {
		record := *s.record
		record.Owner = e.owner
		annotations[report.RecordAnnotation] = record.Encode()
	}
	whole := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: s.name, Namespace: cmp.Or(e.about.Namespace, metav1.NamespaceDefault), Annotations: annotations},
		InvolvedObject: e.about, Type: e.kind, Reason: e.reason, Message: e.message,
		Count: s.count, FirstTimestamp: metav1.NewTime(s.first), LastTimestamp: metav1.NewTime(s.last),
		Source: corev1.EventSource{Component: component, Host: r.client.node}, ReportingController: component, ReportingInstance: r.client.node,
	}
	patch := object{
		"metadata": object{"annotations": annotations}, "involvedObject": e.about, "message": e.message, "count": s.count, "lastTimestamp": whole.LastTimestamp,
	}
	err := r.client.putEvent(ctx, whole, patch, s.sent > 0)
	if err == nil {
		r.taken(whole)
	}
	return err
}

// putEvent patches an Event, or makes it whole. It tries first what is likelier to work.
func (c *client) putEvent(ctx context.Context, whole *corev1.Event, patch object, exists bool) error {
	update := func() error {
		return call(ctx, c.patch(types.MergePatchType, patch).Namespace(whole.Namespace).Resource("events").Name(whole.Name), nil)
	}
	if exists {
		if err := update(); !apierrors.IsNotFound(err) {
			return err
		}
	}
	// Encoding sets the object's kind for a moment, and others may be reading it.
	err := call(ctx, c.rest.Post().Namespace(whole.Namespace).Resource("events").Body(whole.DeepCopy()), nil)
	if apierrors.IsAlreadyExists(err) { // The answer to an earlier attempt was lost.
		return update()
	}
	return err
}

func refusedForGood(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsNotFound(err) || apierrors.IsBadRequest(err)
}

// namespaceGone takes the error of putEvent.
func namespaceGone(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
