package kube

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/runtime"
)

// announceProcessKill gives each kill an Event of its own, as the pod's status shows at most an exit with 137.
func (r *Runtime) announceProcessKill(news runtime.News) {
	entries := append(r.env.Pods.List(), r.env.Pods.Departed()...)
	i := slices.IndexFunc(entries, func(e runtime.Entry) bool { return e.Pod.UID == news.Pod.UID && e.Pod.Runtime == Name })
	if i < 0 {
		return
	}
	// The agent's own message names a process by the host's id, and has the phrases that alerts take for an eviction.
	news.Record.Message = ""
	e := podEvent(entries[i].Pod, corev1.EventTypeWarning, report.ReasonProcessKilled,
		"evictd killed one of the pod's processes, as its growth was using up the node's "+string(news.Record.Signal.Resource())+".")
	e.series, e.once = fmt.Sprint("process ", news.Pod.UID, " ", news.Record.Time.UnixMilli()), true
	r.events.attach(e.series, news.Record)
	r.events.record(e)
}
