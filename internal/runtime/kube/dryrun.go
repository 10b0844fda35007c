package kube

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

// witness reports whom a dry run would have evicted, and what the kubelet and the kernel did.
// The kubelet's own Events would be gone within the hour.
type witness struct {
	env    runtime.Env
	events *eventRecorder
	began  time.Time

	mu sync.Mutex
	// chosen has when each pod would have been evicted, by UID.
	chosen map[string]time.Time
	// reported has the time of the last OOM kill of each pod that was looked at, by UID.
	reported map[string]time.Time
}

func newWitness(env runtime.Env, events *eventRecorder, earlier []*corev1.Event) *witness {
	w := &witness{env: env, events: events, began: time.Now(), chosen: map[string]time.Time{}, reported: map[string]time.Time{}}
	for _, e := range earlier {
		if e.Reason == report.ReasonWouldEvict {
			w.chosen[string(e.InvolvedObject.UID)] = e.FirstTimestamp.Time
		}
	}
	return w
}

func (w *witness) reporting() bool { return w.env.Settings().ReportDryRun && w.env.DryRun() }

// hear implements [runtime.Parts.Hear].
func (r *Runtime) hear(news runtime.News) {
	switch {
	case news.Kind == runtime.ProcessKilled:
		r.announceProcessKill(news)
	case !news.DryRun && news.Kind != runtime.OOMKilled:
		// The Event has the message as it began. What is added later may quote an error of the host's.
		news.Record.Message = ""
		r.events.attach(victimSeries(news.Pod.UID), news.Record)
	case news.DryRun && news.Kind != runtime.Evicted && r.witness.reporting():
		entries := append(r.env.Pods.List(), r.env.Pods.Departed()...)
		i := slices.IndexFunc(entries, func(e runtime.Entry) bool { return e.Pod.UID == news.Pod.UID && e.Pod.Runtime == Name })
		if i >= 0 && news.Kind == runtime.Evicting {
			r.witness.wouldEvict(entries[i].Pod, news.Record)
		} else if i >= 0 {
			// Which container it was, and so whether it has a limit, shows only in the pod's status.
			r.witness.oomKill(entries[i].Pod, news.Record.Time, entries[i].Pod.Limits.Memory > 0)
		}
	}
}

// tell keeps the kubelet's phrases out of the Event's own message, as alerts match them.
func (w *witness) tell(p pod.Pod, series, reason, message string, record report.Record) {
	e := podEvent(p, corev1.EventTypeNormal, reason, "Dry run of evictd: "+message)
	e.series, e.once = series+" "+p.UID, true
	w.events.attach(e.series, record)
	w.events.record(e)
}

func (w *witness) wouldEvict(p pod.Pod, record report.Record) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, again := w.chosen[p.UID]; !again {
		w.forgetGone(w.chosen)
		w.chosen[p.UID] = record.Time
		w.tell(p, "chosen", report.ReasonWouldEvict, "the pod was left alone. It would have been stopped for "+string(record.Signal)+".", record)
	}
}

// oomKill passes over what may be a kill at the pod's own limit, unless the node was short. It tells of a
// pod's first kill, and of its first since it was chosen.
func (w *witness) oomKill(p pod.Pod, at time.Time, limited bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A container's status has whole seconds.
	follows := func(choice time.Time) bool { return !at.Before(choice.Truncate(time.Second)) }
	series, since := "killed", time.Time{}
	if choice, chosen := w.chosen[p.UID]; chosen && follows(choice) {
		series, since = "killed once chosen", choice.Truncate(time.Second)
	} else if limited && !slices.ContainsFunc(slices.Collect(maps.Values(w.chosen)), func(choice time.Time) bool {
		return follows(choice) && at.Sub(choice) <= report.Aftermath
	}) {
		return
	}
	if last, told := w.reported[p.UID]; !told || last.Before(since) {
		w.forgetGone(w.reported)
		w.reported[p.UID] = at
		w.tell(p, series, report.ReasonSawOOMKill, "the kernel ran out of memory and ended a process of the pod.", report.Record{Time: at.UTC()})
	}
}

// forgetGone needs w.mu held.
func (w *witness) forgetGone(times map[string]time.Time) {
	maps.DeleteFunc(times, func(uid string, at time.Time) bool {
		_, listed := w.env.Pods.Get(uid)
		return !listed && time.Since(at) > report.Aftermath
	})
}

// saw is given each version of a pod, with the phase of the one before.
func (w *witness) saw(object *corev1.Pod, p pod.Pod, before corev1.PodPhase) {
	if !w.reporting() {
		return
	}
	status := object.Status
	wasLive := before == corev1.PodRunning || before == corev1.PodPending
	if e, evicted := EvictionIn(object); evicted && wasLive && !e.ByAgent && !strings.HasPrefix(e.Message, RejectionPrefix) {
		record := report.Record{Time: time.Now().UTC().Truncate(time.Millisecond), Message: e.Message}
		w.tell(p, "taken", report.ReasonSawEviction, "the kubelet stopped the pod.", record)
	}
	specs := slices.Concat(object.Spec.Containers, object.Spec.InitContainers)
	for _, c := range slices.Concat(status.ContainerStatuses, status.InitContainerStatuses) {
		limited := object.Spec.Resources != nil && !object.Spec.Resources.Limits.Memory().IsZero() ||
			slices.ContainsFunc(specs, func(spec corev1.Container) bool {
				return spec.Name == c.Name && !spec.Resources.Limits.Memory().IsZero()
			})
		for _, end := range []*corev1.ContainerStateTerminated{c.LastTerminationState.Terminated, c.State.Terminated} {
			if end != nil && end.Reason == "OOMKilled" && !end.FinishedAt.Time.Before(w.began.Truncate(time.Second)) {
				w.oomKill(p, end.FinishedAt.Time, limited)
			}
		}
	}
}
