package kube

import (
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/runtime"
)

func reportingRuntime(t *testing.T, server string, dryRun bool) *Runtime {
	r := idleRuntime(t, server)
	r.env.Settings().ReportDryRun, r.env.Settings().EventRetention = true, time.Hour
	r.env.DryRun = func() bool { return dryRun }
	r.openReporters()
	return r
}

// told lists the Events as "POD REASON".
func (s *eventStore) told() (lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.events {
		lines = append(lines, e.InvolvedObject.Name+" "+e.Reason)
	}
	slices.Sort(lines)
	return lines
}

func TestRecordJoinsTheVictimsEventInEitherOrder(t *testing.T) {
	store, began := newEventStore(t), time.Unix(1000, 0).UTC()
	r := reportingRuntime(t, store.url, false)
	early, late := podOfJob("early"), podOfJob("late")
	r.hear(runtime.News{Kind: runtime.Evicting, Pod: early.Ref, Record: report.Record{Time: began}})
	r.hear(runtime.News{Kind: runtime.Evicting, Pod: podOfJob("of-another-runtime").Ref})
	r.events.record(victimEvent(early, "evicted"))
	r.events.record(victimEvent(late, "evicted"))
	check(t, r.events.flush(t.Context()))
	r.hear(runtime.News{Kind: runtime.Evicting, Pod: late.Ref, Record: report.Record{Time: began}})
	for _, p := range []runtime.News{{Pod: early.Ref}, {Pod: late.Ref}} {
		r.hear(runtime.News{Kind: runtime.Evicted, Pod: p.Pod, Record: report.Record{Time: time.Now(), Freed: new(int64(7)), Message: "dial /run/host.sock"}})
	}
	check(t, r.events.flush(t.Context()))
	if len(store.events) != 2 {
		t.Errorf("the events are %q", store.told())
	}
	for _, e := range store.events {
		if got := e.Annotations[report.RecordAnnotation]; e.Count != 1 || got != `{"version":1,"time":"1970-01-01T00:16:40Z","owner":"Job/import","freed":7}` {
			t.Errorf("%s counts %d, with the record %s", e.Name, e.Count, got)
		}
	}
}

func TestNewestRecordsAreRenewedUntilTheyAreOld(t *testing.T) {
	store := newEventStore(t)
	r := reportingRuntime(t, store.url, false)
	r.events.record(nodeEvent("node", corev1.EventTypeWarning, reasonThresholdMet, "no record"))
	for i := range report.RecordsRenewed + 5 {
		victim := podOfJob(fmt.Sprint("pod-", i))
		r.events.attach(victimSeries(victim.UID), report.Record{})
		r.events.record(victimEvent(victim, "evicted"))
		check(t, r.events.flush(t.Context()))
	}
	kept := r.renewer.kept()
	if len(kept) != report.RecordsRenewed || kept[0].InvolvedObject.Name != "pod-5" {
		t.Fatalf("%d are kept, from %s on", len(kept), kept[0].Name)
	}
	for _, old := range kept[2:] {
		old.FirstTimestamp.Time = time.Now().Add(-2 * time.Hour)
	}
	r.renewer.save()

	delete(store.events, kept[0].Name)
	store.requests = 0
	r.openReporters()
	check(t, r.renewer.renew(t.Context()))
	expired, living := store.events[kept[0].Name], store.events[kept[1].Name]
	if expired == nil || living.Annotations[renewedAnnotation] == "" || living.Count != 1 || store.requests != 3 || len(r.renewer.kept()) != 2 {
		t.Errorf("after %d requests the expired one is %v, and the other %v", store.requests, expired, living)
	}

	r.env.DryRun, r.env.Settings().ReportDryRun = func() bool { return true }, false
	if check(t, r.renewer.renew(t.Context())); store.requests != 3 {
		t.Error("a dry run that does not report has renewed events")
	}
}

func TestStoredEventsOfVersion1AreRenewed(t *testing.T) {
	store, dir := newEventStore(t), t.TempDir()
	stored, err := os.ReadFile("testdata/kubernetes-events-v1.json")
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, renewedFile), stored, 0o600))
	r := openRenewer(idleRuntime(t, store.url).client, dir, func() time.Duration { return math.MaxInt64 }, slog.New(slog.DiscardHandler))
	check(t, r.renew(t.Context()))
	if e := store.events["web.0f3a6c1e9b2d4a57"]; e == nil || e.Namespace != "shop" || !strings.Contains(e.Annotations[report.RecordAnnotation], "memory.available") {
		t.Errorf("the event is %v", e)
	}
}

func TestDryRunTellsOfWhatOthersDid(t *testing.T) {
	store := newEventStore(t)
	r := reportingRuntime(t, store.url, true)
	show := func(name string, edit func(*corev1.Pod)) {
		p := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID("uid-" + name)},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}}, Status: corev1.PodStatus{Phase: corev1.PodRunning},
		}
		if name != "found" {
			r.podChanged(t.Context(), nil)(watch.Modified, p)
		}
		edit(p)
		r.podChanged(t.Context(), nil)(watch.Modified, p)
	}
	failed := func(message string) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			p.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: reasonEvicted, Message: message}
		}
	}
	disrupted := func(message string) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			p.Status.Phase, p.Spec.RestartPolicy = corev1.PodSucceeded, corev1.RestartPolicyAlways
			p.Status.Conditions = []corev1.PodCondition{
				{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonTerminationByKubelet, Message: message},
			}
		}
	}
	killed := func(ago time.Duration, limited bool) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			end := &corev1.ContainerStateTerminated{Reason: "OOMKilled", FinishedAt: metav1.NewTime(time.Now().Add(-ago))}
			p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", LastTerminationState: corev1.ContainerState{Terminated: end}}}
			if limited {
				p.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: *resource.NewQuantity(1, resource.BinarySI)}
			}
		}
	}
	show("evicted", failed("The node was low on resource: memory. "))
	show("found", failed("The node was low on resource: memory. "))
	show("refused", failed(RejectionPrefix))
	show("obedient", disrupted("The node was low on resource: memory. "))
	show("shut-down", disrupted("Pod was terminated in response to imminent node shutdown."))
	show("done", func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded })
	show("long-ago", killed(time.Hour, false))
	show("at-its-limit", killed(0, true))
	show("unlimited", killed(0, false))
	show("unlimited", killed(0, false))
	r.witness.wouldEvict(podOfJob("chosen"), report.Record{Time: time.Now()})
	show("chosen", killed(0, true))
	show("bystander", killed(0, true))
	r.env.Settings().ReportDryRun = false
	show("unreported", failed("The node was low on resource: memory. "))
	check(t, r.events.flush(t.Context()))
	want := []string{
		"bystander DryRunSawOOMKill", "chosen DryRunSawOOMKill", "chosen DryRunWouldEvict",
		"evicted DryRunSawKubeletEviction", "obedient DryRunSawKubeletEviction", "unlimited DryRunSawOOMKill",
	}
	if got := store.told(); !slices.Equal(got, want) {
		t.Errorf("the events are %q, want %q", got, want)
	}
}

func TestStatusIsWrittenOnlyOnAChangeAndNamesNoPod(t *testing.T) {
	patches := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		patches <- string(body)
	}))
	defer server.Close()
	r, standing := reportingRuntime(t, server.URL, false), report.Status{}
	r.env.Standing = func() (report.Status, bool) { return standing, true }
	want := func(when, text string) {
		t.Helper()
		tried, err := r.status.report(t.Context())
		check(t, err)
		got := ""
		if tried {
			got = <-patches
		}
		if tried != (text != "") || !strings.Contains(got, text) {
			t.Errorf("%s it sent %q, want %q", when, got, text)
		}
	}
	want("before it has seen the Node", "")
	r.status.saw(&corev1.Node{})
	want("at first", "EvictdIsEnforcing")
	want("with no change", "")
	r.status.saw(&corev1.Node{})
	want("once somebody has removed it", "EvictdIsEnforcing")
	r.podChanged(t.Context(), nil)(watch.Modified, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "a"}})
	standing.Warnings = []string{"shop/web is not protected"}
	want("with a warning", `[\"a pod is not protected\"]`)
	standing.NotReady = "the root is wrong"
	want("when it is not ready", `"status":"True"`)
	r.env.DryRun, r.env.Settings().ReportDryRun = func() bool { return true }, false
	want("on falling silent", `"$patch":"delete"`)
	want("while it is silent", "")
}

func TestEachKilledProcessHasAnEventOnItsPod(t *testing.T) {
	store := newEventStore(t)
	r, p := reportingRuntime(t, store.url, false), podOfJob("make")
	p.Runtime = Name
	r.env.Put(runtime.Entry{Pod: p})
	for i := range int64(2) {
		r.hear(runtime.News{Kind: runtime.ProcessKilled, Pod: p.Ref, Record: report.Record{Time: time.Unix(1000+i, 0), Freed: new(int64(7)), Message: "process 4242"}})
	}
	r.hear(runtime.News{Kind: runtime.ProcessKilled, Pod: podOfJob("of-another-runtime").Ref})
	check(t, r.events.flush(t.Context()))
	if told := store.told(); !slices.Equal(told, []string{"make ProcessKilled", "make ProcessKilled"}) {
		t.Errorf("the events are %q", told)
	}
	for _, e := range store.events {
		if record, err := report.ParseRecord(e.Annotations[report.RecordAnnotation]); err != nil || record.Freed == nil || record.Message != "" {
			t.Errorf("the record is %+v, %v", record, err)
		}
	}
}
