package kube

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

// victimAPI is an API server with one pod, which names each request in a word or two.
type victimAPI struct {
	*Runtime
	pod *corev1.Pod
	// refusals are by a request's name, less +fail.
	refusals map[string]metav1.Status

	mu       sync.Mutex
	requests []string
	notes    string
}

var (
	forbidden    = metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: "no annotations"}
	wrongUID     = metav1.Status{Code: http.StatusConflict, Reason: metav1.StatusReasonConflict, Details: &metav1.StatusDetails{Kind: "Pod"}}
	budgetRace   = metav1.Status{Code: http.StatusConflict, Reason: metav1.StatusReasonConflict, Details: &metav1.StatusDetails{Group: "policy"}}
	budgetIsUsed = metav1.Status{Code: http.StatusTooManyRequests, Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: budgetCause, Message: "no"}}}}
)

func newVictimAPI(t *testing.T, setting string, edits ...func(*corev1.Pod)) *victimAPI {
	t.Helper()
	api := &victimAPI{refusals: map[string]metav1.Status{"book": wrongUID}, pod: &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "b", UID: "6f1c", ResourceVersion: "7"},
		Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}},
	}}
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	api.Runtime = idleRuntime(t, server.URL)
	api.env.Settings().EvictedPods = setting
	api.reportWatch(nil)
	api.change(t, edits...)
	return api
}

func (api *victimAPI) change(t *testing.T, edits ...func(*corev1.Pod)) {
	for _, edit := range edits {
		edit(api.pod)
	}
	api.podChanged(t.Context(), nil)(watch.Modified, api.pod)
}

func (api *victimAPI) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	has := func(text string) bool { return strings.Contains(string(body), text) }
	name := strings.ToLower(request.Method)
	switch {
	case has("dryRun"):
		name = "ask"
	case has("evictd-keeps-the-pod"):
		name = "book"
	case has("Eviction"):
		name = "evict"
	case has(`"reason":null`):
		name = "unmark"
	case has(`"phase":"Failed"`) && has(evictedAnnotation):
		name = "mark+fail"
	case has(evictedAnnotation):
		name = "mark"
	case has(`"reason":"Evicted"`):
		name = "reason"
	}
	api.mu.Lock()
	defer api.mu.Unlock()
	api.requests = append(api.requests, name)
	w.Header().Set("Content-Type", "application/json")
	var answer any = api.pod
	if refusal, refused := api.refusals[strings.TrimSuffix(name, "+fail")]; refused {
		refusal.Kind, refusal.APIVersion, refusal.Status = "Status", "v1", metav1.StatusFailure
		w.WriteHeader(int(refusal.Code))
		answer = refusal
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (api *victimAPI) victim(grace time.Duration) runtime.Victim {
	return runtime.Victim{
		Pod: pod.Ref{Namespace: "a", Name: "b", UID: "6f1c"}, Grace: grace, Message: "Why. ", Disrupted: true,
		Annotate: func(sentence string) { api.notes += sentence },
	}
}

func (api *victimAPI) want(t *testing.T, requests string) {
	t.Helper()
	api.mu.Lock()
	defer api.mu.Unlock()
	if got := strings.Join(api.requests, " "); got != requests {
		t.Errorf("the requests were %q, want %q", got, requests)
	}
}

func ownedBy(kind string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Controller: new(true)}} }
}

func runningOnce(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyNever }
func annotated(p *corev1.Pod)   { p.Annotations = map[string]string{evictedAnnotation: "now"} }
func terminating(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) }
func withPreStop(p *corev1.Pod) {
	p.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{}}
}

func markedFailed(p *corev1.Pod) {
	annotated(p)
	p.Status.Phase, p.Status.Reason = corev1.PodFailed, reasonEvicted
}

func endedWith(code int32, reason string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		markedFailed(p)
		p.Status.Reason, p.Status.Conditions = reason, []corev1.PodCondition{{Type: corev1.PodReady, Reason: "PodFailed"}}
		p.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
	}
}

type edits = []func(*corev1.Pod)

func TestEachKindOfVictimIsStoppedInItsOwnWay(t *testing.T) {
	type refusals = map[string]metav1.Status
	for _, c := range []struct {
		name, setting string
		pod           edits
		grace         time.Duration
		refusals      refusals
		want          string
		denied        bool
	}{
		{"a kill", "keep", nil, 0, nil, "ask mark+fail", false},
		{"a kill leaves a Job's phase to the kubelet", "keep", edits{runningOnce, ownedBy("Job")}, 0, nil, "ask mark", false},
		{"a kill under an old policy", "keep", nil, 0, refusals{"mark": forbidden}, "ask mark+fail reason delete", false},
		{"a kill of a terminating pod", "keep", edits{terminating}, 0, nil, "reason delete", false},
		{"a kill at the end of a grace", "keep", edits{markedFailed}, 0, nil, "", false},
		{"a bare pod's grace", "keep", nil, time.Minute, nil, "ask book mark+fail", false},
		{"a ReplicaSet's grace", "keep", edits{ownedBy("ReplicaSet")}, time.Minute, nil, "ask reason evict", false},
		{"a Job's grace", "keep", edits{runningOnce, ownedBy("Job")}, time.Minute, nil, "ask book mark", false},
		{"a Job's grace with a hook", "keep", edits{runningOnce, ownedBy("Job"), withPreStop}, time.Minute, nil, "ask reason evict", false},
		{"a Job's grace that outlasts the booking", "keep", edits{runningOnce, ownedBy("Job")}, time.Hour, nil, "ask reason evict", false},
		{"an operator's pod", "keep", edits{ownedBy("Cluster")}, time.Minute, nil, "ask reason evict", false},
		{"a StatefulSet's pod", "keep", edits{ownedBy("StatefulSet")}, time.Minute, nil, "ask reason evict", false},
		{"a DaemonSet's pod", "keep", edits{ownedBy("DaemonSet"), runningOnce}, time.Minute, nil, "ask reason evict", false},
		{"a grace that has begun", "keep", edits{markedFailed}, time.Minute, nil, "", false},
		{"a pod that annotates itself", "keep", edits{annotated}, time.Minute, nil, "ask book mark+fail", false},
		{"a grace under an old policy", "keep", nil, time.Minute, refusals{"mark": forbidden}, "ask book mark+fail reason delete", false},
		{"a budget that forbids", "keep", nil, time.Minute, refusals{"ask": budgetIsUsed}, "ask", true},
		{"a budget that another node has just used", "keep", nil, time.Minute, refusals{"book": budgetIsUsed}, "ask book", true},
		{"a budget that cannot be written", "keep", nil, time.Minute, refusals{"book": budgetRace}, "ask book", true},
		{"a webhook that takes no dry run", "keep", nil, time.Minute, refusals{"ask": forbidden}, "ask evict reason", false},
		{"deleting with a grace", "delete", nil, time.Minute, nil, "ask reason evict", false},
		{"deleting is refused after all", "delete", nil, time.Minute, refusals{"evict": budgetIsUsed}, "ask reason evict unmark", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			api := newVictimAPI(t, c.setting, c.pod...)
			maps.Copy(api.refusals, c.refusals)
			if err := api.Stop(t.Context(), api.victim(c.grace)); (err != nil) != c.denied {
				t.Errorf("got %v, want a denial: %v", err, c.denied)
			}
			api.want(t, c.want)
			if _, fellBack := c.refusals["mark"]; fellBack != strings.Contains(api.notes, "could not be kept: no annotations") {
				t.Errorf("the record has %q", api.notes)
			}
		})
	}
}

func TestKeptVictimIsVerifiedOrDeleted(t *testing.T) {
	for _, c := range []struct {
		name      string
		pod       edits
		processes bool
		want, why string
	}{
		{"confirmed", edits{endedWith(137, reasonEvicted)}, false, "", ""},
		{"exited with 0", edits{endedWith(0, "")}, false, "", ""},
		{"deleted by another", edits{markedFailed, terminating}, true, "", ""},
		{"ignored", edits{markedFailed}, false, "reason delete", "did not report its end"},
		{"overwritten", edits{annotated}, false, "mark+fail reason delete", "did not report its end"},
		{"without its reason", edits{endedWith(137, "")}, false, "reason delete", "dropped the reason"},
		{"still running", edits{endedWith(137, reasonEvicted)}, true, "reason delete", "still has processes"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			api := newVictimAPI(t, "keep", c.pod...)
			if !c.processes {
				check(t, os.WriteFile(api.env.Settings().RootDir+"/kubepods/pod6f1c/cgroup.events", []byte("populated 0\n"), 0o600))
			}
			check(t, api.confirmKept(t.Context(), api.victim(0), 500*time.Millisecond))
			if api.want(t, c.want); !strings.Contains(api.notes, c.why) || c.why == "" && api.notes != "" {
				t.Errorf("the record has %q, want %q", api.notes, c.why)
			}
		})
	}
}

func TestOutageIsNotHeldAgainstAKeptVictim(t *testing.T) {
	api := newVictimAPI(t, "keep", markedFailed)
	api.reportWatch(errors.New("no answer"))
	ctx, cancel := context.WithTimeout(t.Context(), 4*revivalInterval)
	defer cancel()
	if err := api.confirmKept(ctx, api.victim(0), time.Nanosecond); err == nil {
		t.Error("it was confirmed without the API server")
	}
	api.want(t, "")
}

func TestVictimOfAnOutageIsMarkedAfterIt(t *testing.T) {
	api := newVictimAPI(t, "keep")
	clear(api.pods) // The agent has just started.
	victim := api.victim(0)
	victim.Stopped = true
	check(t, api.Stop(t.Context(), victim))
	api.want(t, "get mark+fail")
}

func TestMarkedPodIsListedUntilTheKubeletHasEndedIt(t *testing.T) {
	api := newVictimAPI(t, "keep", annotated)
	limit := api.env.Settings().RootDir + "/kubepods/pod6f1c/pids.max"
	check(t, os.WriteFile(limit, []byte("9"), 0o600))
	var got []string
	for _, edit := range (edits{annotated, markedFailed, endedWith(137, reasonEvicted)}) {
		api.change(t, edit)
		api.forbidStarts("6f1c", api.parents()())
		pids, _ := os.ReadFile(limit)
		switch entry, listed := api.env.Pods.Get("6f1c"); {
		case !listed:
			got = append(got, "gone")
		case entry.Pod.Terminating:
			got = append(got, "terminating "+string(pids))
		default:
			got = append(got, "running "+string(pids))
		}
	}
	if want := []string{"running 9", "terminating 0", "gone"}; !slices.Equal(got, want) {
		t.Errorf("the pod was %q, want %q", got, want)
	}
}
