package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// idleRuntime does not run. Its cgroups are plain files, in which the pod 6f1c has a process.
func idleRuntime(t *testing.T, server string) *Runtime {
	t.Helper()
	dir := t.TempDir()
	check(t, os.MkdirAll(dir+"/kubepods/pod6f1c", 0o700))
	for name, text := range map[string]string{
		"cgroup.controllers": "", "kubepods/cgroup.procs": "", "kubepods/pod6f1c/cgroup.events": "populated 1\n",
		"kubeconfig": fmt.Sprintf(`{"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}],
			"clusters": [{"name": "a", "cluster": {"server": %q}}]}`, server),
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	hierarchy, err := cgroups.Detect(dir)
	check(t, err)
	settings := &runtime.Settings{Kubeconfig: dir + "/kubeconfig", NodeName: "node", NodeCgroup: "/", RootDir: dir, CRISocket: dir + "/cri", ImageSocket: dir + "/cri"}
	parts, err := open(t.Context(), runtime.Env{
		Settings: func() *runtime.Settings { return settings }, Hierarchy: hierarchy, Pods: runtime.NewStore(func() {}), Instance: &runtime.Instance{},
		Monitor: idleAgent{}, Evictor: idleAgent{}, Log: slog.New(slog.DiscardHandler), StateDir: dir,
	})
	check(t, err)
	return parts.Runtime.(*Runtime)
}

type idleAgent struct {
	runtime.Monitor
	runtime.Evictor
}

func (idleAgent) Relayout()            {}
func (idleAgent) KeptDown(string) bool { return false }

const neverAsked = "http://127.0.0.1:0"

func TestStaticPodIsListedOnceWhenItsMirrorIsReplaced(t *testing.T) {
	r := idleRuntime(t, neverAsked)
	hear := r.podChanged(t.Context(), nil)
	wantListed := func(uid string) {
		t.Helper()
		if all := r.env.Pods.List(); len(all) != 1 || all[0].Pod.UID != uid || all[0].Pod.Terminating {
			t.Errorf("want %s alone, and not terminating: %+v", uid, all)
		}
	}
	mirror := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		UID: "old", Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "6f1c"}, DeletionTimestamp: new(metav1.Now()),
	}}
	hear(watch.Added, mirror)
	wantListed("old")
	hear(watch.Deleted, mirror)
	mirror.UID, mirror.DeletionTimestamp = "new", nil
	hear(watch.Added, mirror)
	wantListed("new")
}

func TestVictimThatWasDeletedByForceIsForgotten(t *testing.T) {
	r := idleRuntime(t, neverAsked)
	hear := r.podChanged(t.Context(), nil)
	forced := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "6f1c", DeletionTimestamp: new(metav1.Now())}}
	hear(watch.Added, forced)
	hear(watch.Deleted, forced)
	check(t, r.Remove(t.Context(), runtime.Victim{Pod: pod.Ref{UID: "6f1c"}}))
	if r.inspectPods(false); len(r.pods) > 0 {
		t.Errorf("still held: %v", r.pods)
	}
}

func TestVictimLosesItsPIDsOnlyOnceItIsDeleted(t *testing.T) {
	r := idleRuntime(t, neverAsked)
	hear, limit := r.podChanged(t.Context(), nil), r.env.Settings().RootDir+"/kubepods/pod6f1c/pids.max"
	check(t, os.WriteFile(limit, []byte("9"), 0o600))
	wantLimit := func(when, want string) {
		t.Helper()
		r.forbidStarts("6f1c", r.parents()())
		if got, err := os.ReadFile(limit); string(got) != want {
			t.Errorf("%s, pids.max is %q (%v), want %s", when, got, err, want)
		}
	}
	wantLimit("before the pod is listed", "9")
	victim := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "6f1c"}}
	hear(watch.Added, victim)
	wantLimit("before its deletion", "9")
	victim.DeletionTimestamp = new(metav1.Now())
	hear(watch.Modified, victim)
	wantLimit("after its deletion", "0")
}

func TestFinishedInitContainerIsChargedForItsLogsAlone(t *testing.T) {
	r := idleRuntime(t, neverAsked)
	charged := []stats.Directory{{Kind: stats.KindLayer, Name: "main"}, {Kind: stats.KindLogs, Name: "init"}, {Kind: stats.KindLayer, Name: "init"}}
	r.files["6f1c"] = files{directories: charged}
	exited := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
	for _, c := range []struct {
		state corev1.ContainerState
		want  []stats.Directory
	}{{corev1.ContainerState{}, charged}, {exited, charged[:2]}} {
		r.podChanged(t.Context(), nil)(watch.Modified, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{UID: "6f1c"},
			Spec:       corev1.PodSpec{InitContainers: []corev1.Container{{Name: "init"}}, Containers: []corev1.Container{{Name: "main"}}},
			Status: corev1.PodStatus{
				InitContainerStatuses: []corev1.ContainerStatus{{Name: "init", State: c.state}},
				ContainerStatuses:     []corev1.ContainerStatus{{Name: "main", State: c.state}},
			},
		})
		entry, _ := r.env.Pods.Get("6f1c")
		if got := entry.Target.Directories[1:]; !slices.Equal(got, c.want) { // The first is etc-hosts.
			t.Errorf("the pod is charged for %v, want %v", got, c.want)
		}
	}
}

func TestKillDoesNotWaitOutAKnownOutage(t *testing.T) {
	hung := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	t.Cleanup(hung.Close)
	r := idleRuntime(t, hung.URL)
	r.podChanged(t.Context(), nil)(watch.Added, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "6f1c"}})
	r.reportWatch(errors.New("no answer"))
	ctx, cancel := context.WithTimeout(t.Context(), callTimeout)
	defer cancel()
	err := r.Stop(ctx, runtime.Victim{Pod: pod.Ref{Namespace: "a", Name: "b", UID: "6f1c"}, Signal: eviction.Manual})
	if err == nil || ctx.Err() != nil {
		t.Errorf("want a failure before the caller's deadline: %v", err)
	}
}

func TestOnlyARefusedVersionLeadsToTheCostlyList(t *testing.T) {
	tooLarge := &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge}}}
	for _, c := range []struct {
		answer metav1.Status
		next   string
	}{
		{metav1.Status{Code: http.StatusTooManyRequests, Reason: metav1.StatusReasonTooManyRequests}, "7"},
		{metav1.Status{Code: http.StatusGatewayTimeout, Reason: metav1.StatusReasonTimeout}, "7"},
		{metav1.Status{Code: http.StatusGatewayTimeout, Reason: metav1.StatusReasonTimeout, Details: tooLarge}, ""},
		{metav1.Status{Code: http.StatusGone, Reason: metav1.StatusReasonExpired}, ""},
	} {
		c.answer.Kind, c.answer.APIVersion, c.answer.Status = "Status", "v1", metav1.StatusFailure
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(int(c.answer.Code))
			_ = json.NewEncoder(w).Encode(c.answer)
		}))
		pods := stream[*corev1.PodList]{
			client: idleRuntime(t, server.URL).client, resource: "pods", field: "spec.nodeName", version: "7",
			newList: func() *corev1.PodList { return &corev1.PodList{} },
		}
		if err := pods.follow(t.Context()); err == nil || pods.version != c.next {
			t.Errorf("after %+v the version is %q, want %q: %v", c.answer, pods.version, c.next, err)
		}
		server.Close()
	}
}
