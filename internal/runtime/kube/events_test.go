package kube

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	apiruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/evictd/evictd/pod"
)

// eventStore is an API server that has only Events.
type eventStore struct {
	url string

	mu       sync.Mutex
	events   map[string]*corev1.Event
	requests int
}

func newEventStore(t *testing.T) *eventStore {
	store, scheme := &eventStore{events: map[string]*corev1.Event{}}, apiruntime.NewScheme()
	check(t, corev1.AddToScheme(scheme))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		store.mu.Lock()
		defer store.mu.Unlock()
		store.requests++
		refuse := func(code int32, reason metav1.StatusReason) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(int(code))
			_ = json.NewEncoder(w).Encode(metav1.Status{TypeMeta: metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}, Status: metav1.StatusFailure, Code: code, Reason: reason})
		}
		body, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPatch {
			if stored := store.events[path.Base(r.URL.Path)]; stored == nil {
				refuse(http.StatusNotFound, metav1.StatusReasonNotFound)
			} else if err := json.Unmarshal(body, stored); err != nil {
				t.Error(err)
			}
			return
		}
		created := &corev1.Event{}
		if _, _, err := protobuf.NewSerializer(scheme, scheme).Decode(body, nil, created); err != nil {
			t.Error(err)
		}
		if store.events[created.Name] != nil {
			refuse(http.StatusConflict, metav1.StatusReasonAlreadyExists)
			return
		}
		store.events[created.Name] = created
	}))
	t.Cleanup(server.Close)
	store.url = server.URL
	return store
}

// counts has the count of each Event, by the name of what it is about.
func (s *eventStore) counts() map[string][]int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := map[string][]int32{}
	for _, e := range s.events {
		counts[e.InvolvedObject.Name] = append(counts[e.InvolvedObject.Name], e.Count)
	}
	return counts
}

func podOfJob(name string) pod.Pod {
	return pod.Pod{Ref: pod.Ref{Namespace: "shop", Name: name, UID: "uid-" + name}, Owner: "Job/shop/import"}
}

func TestEachVictimHasOneEventAndRefusalsShareOne(t *testing.T) {
	store := newEventStore(t)
	first, restarted := idleRuntime(t, store.url).events, idleRuntime(t, store.url).events
	for _, name := range []string{"a", "b", "b"} {
		first.record(victimEvent(podOfJob(name), "evicted"))
	}
	for _, name := range []string{"c", "d"} {
		first.record(podEvent(podOfJob(name), corev1.EventTypeWarning, reasonEvicted, "refused"))
	}
	check(t, first.flush(t.Context()))
	restarted.record(victimEvent(podOfJob("a"), "evicted"))
	check(t, restarted.flush(t.Context()))
	if got := fmt.Sprint(store.counts()); got != "map[a:[1] b:[1] d:[2]]" {
		t.Errorf("the events count %s", got)
	}
}

func TestFloodOfRefusalsIsPacedAndLosesNoVictim(t *testing.T) {
	store := newEventStore(t)
	recorder := idleRuntime(t, store.url).events
	recorder.record(victimEvent(podOfJob("victim"), "evicted"))
	for i := range 2 * seriesKept {
		recorder.record(podEvent(pod.Pod{Ref: podOfJob(fmt.Sprint("bare-", i)).Ref}, corev1.EventTypeWarning, reasonEvicted, "refused"))
	}
	<-recorder.due
	check(t, recorder.flush(t.Context()))
	if counts := store.counts(); len(counts) != eventsPerRound || counts["victim"] == nil || len(recorder.series) != seriesKept || len(recorder.due) == 0 {
		t.Errorf("%d are held, another round is due: %v, and one round sent %v", len(recorder.series), len(recorder.due) > 0, counts)
	}
}
