package cluster

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/runtime/kube"
)

// eventOf has a record if it is the agent's.
func eventOf(source, reason, node, name string, after time.Duration) corev1.Event {
	e := corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}, Reason: reason, Source: corev1.EventSource{Component: source, Host: node},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: "shop", Name: name, UID: types.UID(name)}, LastTimestamp: metav1.NewTime(noon.Add(after)),
	}
	if source == ByEvictd {
		e.Annotations = map[string]string{report.RecordAnnotation: report.Record{Time: noon.Add(after), Owner: "Job/import"}.Encode()}
	}
	return e
}

func TestDryRunIsHeldAgainstWhatOthersDid(t *testing.T) {
	chosen := func(name string) corev1.Event {
		return eventOf(ByEvictd, report.ReasonWouldEvict, "node-"+name, name, 900*time.Millisecond)
	}
	h, err := holding(t, map[string]any{
		"events": []corev1.Event{
			chosen("a"), eventOf(ByEvictd, report.ReasonSawEviction, "node-a", "a", 48*time.Hour),
			chosen("b"), eventOf(ByEvictd, report.ReasonSawOOMKill, "node-b", "b", 0),
			chosen("c"),
			chosen("d"), eventOf(ByEvictd, report.ReasonSawOOMKill, "node-d", "d", -time.Minute), eventOf(ByEvictd, report.ReasonSawOOMKill, "node-d", "late", time.Hour),
			chosen("e"), eventOf(ByEvictd, report.ReasonEvicted, "node-e", "e", time.Hour),
		},
		"kubelet": []corev1.Event{eventOf(ByKubelet, report.ReasonEvicted, "node-a", "a", 48*time.Hour), eventOf(ByKubelet, report.ReasonEvicted, "node-c", "other", time.Minute)},
	}).History(t.Context(), "", "")
	check(t, err)
	outcomes := map[string]OutcomeKind{}
	for _, e := range h.Entries {
		if e.DryRun {
			outcomes[e.Name] = e.Instead.Kind
		}
	}
	if got := fmt.Sprint(outcomes); got != "map[a:kubelet-evicted-it b:kernel-killed-it c:kubelet-evicted-another d:nothing e:evictd-evicted-it]" {
		t.Errorf("the outcomes are %s", got)
	}
	s := Summarize(h.Entries, h.Entries)
	if got := fmt.Sprint(s.WouldEvict, s.Evicted, s.KubeletEvicted, s.OOMKilled, s.Unforeseen, s.Workloads); got != "5 1 2 3 2 [{shop/Job/import 5 1}]" {
		t.Errorf("the summary is %s", got)
	}
}

func TestKeptPodStandsInForAnExpiredEvent(t *testing.T) {
	kept := func(name string, annotations map[string]string) corev1.Pod {
		return corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name), Annotations: annotations, CreationTimestamp: metav1.NewTime(noon)},
			Status:     corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted", Message: "from the status"},
		}
	}
	ours, crashed := map[string]string{"evictd/evicted-at": "noon"}, kept("crashed", nil)
	crashed.Status.Reason = ""
	h, err := holding(t, map[string]any{
		"events": []corev1.Event{eventOf(ByEvictd, report.ReasonEvicted, "node", "both", 0)}, "kubelet": forbidden,
		"pods": []corev1.Pod{kept("both", nil), kept("ours", ours), kept("theirs", nil), crashed},
	}).History(t.Context(), "shop", "")
	check(t, err)
	var got []string
	for _, e := range h.Entries {
		got = append(got, strings.TrimSpace(e.Name+" "+e.By+" "+e.Message))
	}
	if !slices.Equal(got, []string{"both evictd", "ours evictd from the status", "theirs kubelet from the status"}) || len(h.Gaps) != 1 {
		t.Errorf("the history is %q, with the gaps %q", got, h.Gaps)
	}
}

func TestForgedEventsBreakNothing(t *testing.T) {
	var events []corev1.Event
	for _, record := range []string{"{", `{"version":1,"time":"9999-12-31T23:59:59-23:00"}`, strings.Repeat(" ", 1<<20)} {
		e := eventOf(ByEvictd, report.ReasonEvicted, "node", fmt.Sprint("forged-", len(events)), 0)
		e.Annotations[report.RecordAnnotation], e.Message = record, strings.Repeat("a", 1<<20)
		events = append(events, e)
	}
	abroad := eventOf(ByEvictd, report.ReasonEvicted, "node", "etcd", 0)
	abroad.InvolvedObject.Namespace = "kube-system"
	h, err := holding(t, map[string]any{"events": append(events, abroad)}).History(t.Context(), "", "")
	check(t, err)
	text, err := json.Marshal(h.Entries)
	if err != nil || len(h.Entries) != 3 || len(text) > 4000 || len(h.Gaps) != 1 || !strings.HasSuffix(h.Gaps[0], ": 3") {
		t.Errorf("%d entries take %d bytes, with the gaps %q: %v", len(h.Entries), len(text), h.Gaps, err)
	}
}

func TestFullNodeIsAGap(t *testing.T) {
	entries := slices.Repeat([]Entry{{Node: "busy", recorded: true}}, report.RecordsRenewed)
	if len(gapsIn(entries[1:])) != 0 || len(gapsIn(entries)) != 1 {
		t.Errorf("the gaps are %q, and with one more record %q", gapsIn(entries[1:]), gapsIn(entries))
	}
}

func TestRefusedPodsThatAreKeptCountOnce(t *testing.T) {
	const why = "The node had condition: [DiskPressure]. "
	series := func(node, latest string, count int32) corev1.Event {
		e := eventOf(ByEvictd, report.ReasonEvicted, node, latest, 0)
		e.Annotations, e.Message, e.Count = nil, why, count
		return e
	}
	kept := func(node, name string) corev1.Pod {
		return corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "shop", Name: name, UID: types.UID(name), Annotations: map[string]string{"evictd/evicted-at": "noon"}, CreationTimestamp: metav1.NewTime(noon),
			},
			Spec:   corev1.PodSpec{NodeName: node},
			Status: corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted", Message: kube.RejectionPrefix + why},
		}
	}
	h, err := holding(t, map[string]any{
		"events": []corev1.Event{series("keeps", "c", 3), series("deletes", "z", 10)},
		"pods":   []corev1.Pod{kept("keeps", "a"), kept("keeps", "b"), kept("keeps", "c"), kept("expired", "d")},
	}).History(t.Context(), "", "")
	check(t, err)
	if got := Summarize(h.Entries, h.Entries).Refused; got != 3+10+1 {
		t.Errorf("%d were refused, want 14", got)
	}
}

func TestKilledProcessesAreListedAndAreNoEvictions(t *testing.T) {
	killed := func(after time.Duration) corev1.Event {
		return eventOf(ByEvictd, report.ReasonProcessKilled, "node", "make", after)
	}
	h, err := holding(t, map[string]any{
		"events":  []corev1.Event{eventOf(ByEvictd, report.ReasonWouldEvict, "node", "make", 0), killed(time.Second), killed(time.Minute)},
		"kubelet": []corev1.Event{}, "pods": []corev1.Pod{},
	}).History(t.Context(), "shop", "")
	check(t, err)
	if s := Summarize(h.Entries, h.Entries); s.ProcessesKilled != 2 || s.Evicted != 0 || s.Instead[Nothing] != 1 {
		t.Errorf("the summary is %+v", s)
	}
}
